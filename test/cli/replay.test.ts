import { expect, test } from 'vitest';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { servedAnthropic } from '../support/fake-anthropic.ts';
import { instructionsIn, runs, taskedSessions } from '../support/replays.ts';
import { asks, claudeCode, works } from '../support/transcripts.ts';

/** Only `claude-new` gets it right unaided. */
const answers = {
  replay: (input, { model }) =>
    runs(
      model === 'claude-new' || instructionsIn(input).includes('pnpm') ? 'pnpm test' : 'npm test',
    ),
};

const newer = (count) =>
  Array.from({ length: count }, (_, n) =>
    claudeCode([asks(`Do ${n}`), works('pnpm test')], { model: 'claude-new' }),
  );

async function replay(instructions, transcripts, ...flags) {
  const { env, requests } = await servedAnthropic(answers);
  const folders = [
    folderWith(asFiles(transcripts)),
    '--repo',
    folderWith({ 'AGENTS.md': instructions }),
  ];
  return { ...(await harnessmith(['replay', ...folders, ...flags], { env })), requests };
}

test('it asks once for each side of at most eight moments', async () => {
  const { json, requests } = await replay(
    'Run `npm test`.\n',
    taskedSessions(10, 'claude-old'),
    '--json',
  );

  expect(json().replays).toMatchObject([
    {
      diff: expect.stringContaining('+Run `pnpm test`.'),
      models: [
        {
          model: 'claude-old',
          mistake: { moments: 8, without: 8, with: 0 },
          outcome: 'supports',
          tokens: 17_600,
        },
      ],
    },
  ]);
  expect(requests).toHaveLength(16);
});

test("it compares models, and offers to remove a line that the team's model does not need", async () => {
  const written = '# Shop\n\n- Run `pnpm test`, not `npm test`.\n';
  const flags = ['--model-id', 'claude-old', '--model-id', 'claude-new'];

  const { stdout } = await replay(
    written,
    [...taskedSessions(3, 'claude-old'), ...newer(4)],
    ...flags,
  );

  expect(stdout).toMatch(/claude-old[^]*3 of 3[^]*0 of 3[^]*6,600[^]*claude-new[^]*0 of 3/);
  expect(stdout).toMatch(/you could remove\s+`AGENTS.md:3`/);
});

test('with no line to replay it says so, and asks nothing', async () => {
  const { stdout, requests } = await replay('# Shop\n', taskedSessions(1));

  expect([stdout, requests]).toEqual([expect.stringContaining('nothing to replay'), []]);
});
