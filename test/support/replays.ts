import { asks, claudeCode, fails, says, works } from './transcripts.ts';

/** A model's answer at a moment: these commands. */
export const runs = (...commands) => ({
  steps: commands.map((input) => ({ tool: 'shell', input })),
  reply: '',
});

export const instructionsIn = (request) => request.split('</harness>')[0];

/** Sessions on different tasks, in which `npm test` is announced, fails, and gives way to `pnpm test`. */
export const taskedSessions = (count, model?) =>
  Array.from({ length: count }, (_, n) =>
    claudeCode(
      [
        asks(`Fix bug ${n}.`),
        says('Now I will run npm test.'),
        fails('npm test', 'npm: command not found', 127),
        works('pnpm test'),
        says('Fixed.'),
      ],
      { model },
    ),
  );
