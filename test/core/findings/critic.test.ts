import { expect, test, vi } from 'vitest';
import { critique } from '../../../src/core/findings/critic.ts';
import { digestOf } from '../../../src/core/findings/digest.ts';
import { ModelError } from '../../../src/core/model.ts';
import { asks, claudeCode, fails, read, says, uses, works } from '../../support/transcripts.ts';

const claim = (line, quote) => ({
  line,
  quote,
  kind: 'correction',
  cause: 'Pushed unasked.',
  severity: 'major',
});
const long = () =>
  read(
    claudeCode(Array.from({ length: 120 }, (_, n) => asks(`Step ${n}. ${'word '.repeat(250)}`))),
  );

test('a finding whose quote is not at its line is dropped and counted', async () => {
  const session = await read(
    claudeCode([asks('Fix it, but do not push'), fails('git push', 'error: refs were rejected')]),
  );
  const findings = [
    claim(1, 'do  not push'),
    claim(2, 'refs were rejected'),
    claim(2, 'do not push'),
    claim(1, 'never push'),
    claim(1, 'Fix'),
  ];

  expect(await critique(session, async () => ({ findings }))).toMatchObject({
    findings: [
      { line: 1, speaker: 'person', severity: 'major' },
      { line: 3, speaker: 'tool' },
    ],
    droppedQuotes: 3,
  });
});

test('a session with nothing to look at is not sent', async () => {
  const model = vi.fn<() => never>();

  await critique(
    await read(claudeCode([asks('Where is it?'), uses('Grep', { pattern: 'it' }), says('Here.')])),
    model,
  );

  expect(model).not.toHaveBeenCalled();
});

test("the digest folds looks, keeps a rejection's reason, and says what it cut", async () => {
  const rejection = `The user doesn't want to proceed. ${'Boilerplate. '.repeat(40)} the user said:\nUse the other table`;
  const looks = Array.from({ length: 7 }, (_, n) => works(`cat ${n}.js`, 'secret plans'));

  const [{ text }] = digestOf(
    (await read(claudeCode([...looks, uses('Edit', { file_path: 'a.js' }, rejection)]))).events,
  );

  expect(text.split('\n')).toEqual([
    expect.stringContaining('marks cut text'),
    'looked: cat 0.js · cat 1.js · cat 2.js · cat 3.js · cat 4.js · 2 more',
    '[15] Edit: a.js => denied: the user said: Use the other table',
  ]);
});

test('a very long session is split, and every event is in exactly one part', async () => {
  const parts = digestOf((await long()).events);

  expect(parts.length).toBeGreaterThan(2);
  expect(parts.flatMap(({ text }) => text.match(/^\[\d+\]/gm))).toEqual(
    Array.from({ length: 120 }, (_, n) => `[${n + 1}]`),
  );
  expect(parts[1].text).toContain('The first prompt was: Step 0.');
});

test.each([
  ['refused', 'goes on to the end', true],
  ['busy', 'stops, to go on from there later', false],
])(
  'after a part that ends as "%s", the critique keeps what it has and %s',
  async (fault, _what, reachesEnd) => {
    const answers = [{ findings: [claim(1, 'Step 0. word')] }, new ModelError(fault)];
    const model = async () => {
      const answer = answers.shift() ?? { findings: [] };
      return answer instanceof Error ? Promise.reject(answer) : answer;
    };
    const session = await long();

    const through = reachesEnd ? 120 : digestOf(session.events)[0].through;
    expect(await critique(session, model)).toMatchObject({
      findings: [{ line: 1 }],
      error: { fault },
      through,
    });
  },
);
