import { expect, test } from 'vitest';
import { audit } from '../../../src/core/ask/audit.ts';
import { QUERIES } from '../../../src/core/ask/queries.ts';
import { retrospective } from '../../../src/core/ask/retrospective.ts';
import { historyOf, modelOf } from '../../support/analysis.ts';
import { messagesLike, noticing } from '../../support/answers.ts';
import {
  asks,
  claudeCode,
  fails,
  failsThenWorks,
  says,
  sessions,
  works,
} from '../../support/transcripts.ts';

const FILES = { 'AGENTS.md': '# Shop\n' };
const red = fails('make test', 'FAIL cart\n1 failed');
const badSession = claudeCode([
  asks('Add the discount. Never commit the TODO file.'),
  ...failsThenWorks('npm test', 'pnpm test'),
  red,
  red,
  red,
  works('git commit -am Discount'),
  says('Done.'),
  asks('I told you not to commit the TODO file!'),
]);
const NO_POINTS = () => ({ answer: 'Use a formatter.', points: [], task: null });

test.each([
  ['retro', (history) => retrospective(history, {})],
  ['audit', audit],
])('%s of one session leads with what the person had to repeat', async (_name, ask) => {
  const { text } = await ask(await historyOf([badSession], FILES));

  expect(text.split('\n')[0]).toBe(
    '**The person had to say this twice:** `Never commit the TODO file.` One line in `AGENTS.md` would say it for good: `- Never commit the TODO file.`',
  );
  expect(text).toContain('wrong\n\n- `npm test` fails, and agents retry it as `pnpm test`.');
  expect(text).toContain('`make test` failed 3 times.');
  expect(text).toContain('Where the time went');
});

test("with a model it offers the model's line, and in public it quotes nobody", async () => {
  const model = modelOf({
    ...noticing(/TODO/, 'Agents put notes into git', 'Leave working notes out of commits.'),
    retro: NO_POINTS,
  });
  const history = await historyOf([badSession], FILES, { model, to: 'public' });

  const { text } = await retrospective(history, {});

  expect(text.split('\n')[0]).toMatch(
    /twice:\*\* Agents need this change.*Leave working notes out of commits/,
  );
  expect(text).not.toContain('TODO');
});

const mixed = [
  ...sessions(5, failsThenWorks('npm test', 'pnpm test')),
  ...sessions(3, [
    ...failsThenWorks('python seed.py', 'python3 seed.py'),
    asks('use a branch next time'),
  ]),
];

test('with no model, the best match comes first, or it says that it cannot answer', async () => {
  const history = await historyOf(mixed, FILES);
  const leadFor = async (question) =>
    (await retrospective(history, { question })).text.split('\n')[0];

  expect(await leadFor('what is up with python?')).toContain('python3');
  expect(await leadFor('is the weather to blame?')).toContain('I cannot answer that');
});

test('a model answers a question from the casebook, in one request', async () => {
  const retro = (input) => {
    const items = messagesLike(/branch/, input);
    return {
      answer: 'Yes.',
      points: [{ cause: 'Nothing names the habit.', action: '', items }],
      task: null,
    };
  };
  const model = modelOf({ retro });

  const { text } = await retrospective(await historyOf(mixed, FILES, { model }), {
    question: 'Arbeiten sie auf main?',
  });

  expect(text).toMatch(/^\*\*Yes[^]*use a branch next time/);
  expect(model.requests).toHaveLength(1);
});

test('the casebook is offered to an agent, unless people are not quoted', async () => {
  const history = await historyOf(mixed, FILES);

  expect((await QUERIES.casebook.run(history, {})).text).toMatch(
    /npm test[^]*» use a branch next time \(3 times in 3 sessions\)/,
  );
  await expect(QUERIES.casebook.run({ ...history, to: 'public' }, {})).rejects.toThrow(
    'does not quote',
  );
});
