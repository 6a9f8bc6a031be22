import { ruling } from './answers.ts';
import { asks, claudeCode, fails, says, sessions, works } from './transcripts.ts';

const notes = (count, subject) =>
  Array.from(
    { length: count },
    (_, n) => `- Note ${n} explains one more detail of ${subject}.\n`,
  ).join('');

export const TO = '.agents/on-demand/releasing.md';
export const POINTER = `Before you release, read \`${TO}\`.`;
export const ADVICE = 'Release with `make release TAG=<tag>`.';
export const releasing = (more = '') =>
  `## Releasing\n\n${ADVICE}\n${more}\n### Details\n\n${notes(130, 'a release')}`;
export const instructions = (section = releasing()) =>
  `# Shop\n\n${section}\n## Testing\n\nRun \`make test\`.\n\n${notes(400, 'the tests')}`;
export const MOVED = instructions(`## Releasing\n\n${POINTER}\n`);

export const testing = (count = 20, write?) =>
  sessions(count, [asks('Test it.'), works('make test'), says('Done.')], write);
export const badRelease = (options?) =>
  claudeCode(
    [asks('Ship it.'), fails('make release', 'Error: TAG is missing'), says('No.')],
    options,
  );
export const badReleases = () => [badRelease(), badRelease(), badRelease()];

/** A model that moves the first section that it is shown. */
export const moving = (fields = {}) => ({
  move: () => ({ moves: [{ section: 1, to: TO, pointer: POINTER, ...fields }] }),
});

/** A model that finds the bad releases, and the line that would have prevented them. */
export const citing = (saidAt) => ({
  failures: () => ({
    causes: [
      {
        title: 'Agents release with no tag',
        signs: [{ output: 'TAG is missing', among: 'failed calls' }],
      },
    ],
  }),
  editor: ruling({ verdict: 'tell', saidAt }),
});
