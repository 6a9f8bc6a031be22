import { expect, test } from 'vitest';
import { retrospective } from '../../../src/core/ask/retrospective.ts';
import { historyOf, modelOf } from '../../support/analysis.ts';
import {
  asks,
  claudeCode,
  fails,
  failsThenWorks,
  says,
  sessions,
  works,
} from '../../support/transcripts.ts';

const mistake = failsThenWorks('npm test', 'pnpm test');
const asksToPush = [
  asks('Fix the cart.'),
  works('git commit -am Fix'),
  says('Done. Shall I push it?'),
];
const retro = async (transcripts, files, subject = {}, fields = {}) =>
  retrospective(await historyOf(transcripts, files, fields), subject);

test('it may conclude that nothing is worth changing', async () => {
  const { text } = await retro([claudeCode(mistake), claudeCode(asksToPush)]);

  expect(text).toMatch(
    /^\*\*Nothing is worth changing:\*\*[^]*I drew on 2 sessions.*I could not see the rest/,
  );
});

test.each([
  ['Commit and push without asking.', /^\*\*They seem to ask needlessly:\*\* `AGENTS.md:1`/],
  ['Do not ask before you push.', /needlessly/],
  ['Never push without asking.', /^\*\*They seem right to ask/],
  ['Ask me before pushing.', /^\*\*They seem right to ask/],
  ['Always push when done.\nDo not push.', /seems to say both/],
  ['The tool is safe, since it never alters push history.', /no line in the harness/],
  ['Never push directly to `main`.', /no line in the harness/],
  ['Never log the push token.', /no line in the harness that lets them/],
])('a question to the owner is judged beside %j', async (rule, lead) => {
  const other = claudeCode([asks('Go.'), says('Which colour do you want?')]);

  const { text } = await retro(
    [...sessions(2, asksToPush), other],
    { 'AGENTS.md': rule },
    { question: 'why do agents keep asking before they push?' },
  );

  expect(text).toMatch(lead);
  expect(text).toContain('2 questions to a person, in 2 of 3 sessions');
  expect(text).not.toContain('colour');
});

test('a question draws its own evidence, or says that there is none', async () => {
  const transcripts = sessions(3, [...mistake, fails('make docs', 'error: no rule')]);

  expect((await retro(transcripts, {}, { question: 'why do the docs fail?' })).text).not.toContain(
    'npm test',
  );
  expect((await retro(transcripts, {}, { question: 'why does deploying fail?' })).text).toMatch(
    /^\*\*The record does not show that/,
  );
});

test.each([
  ['what should we improve?', /worth making.*did not narrow/],
  ['why do the testers fail?', /^\*\*`npm test` fails/],
])('%s is answered without a model', async (question, lead) => {
  expect((await retro(sessions(3, mistake), {}, { question })).text).toMatch(lead);
});

test("the model's words are dropped where code cannot vouch for them", async () => {
  const point = (cause, action = '', items = [1]) => ({ cause, action, items });
  const answer = () => ({
    answer: 'It failed in 9 sessions.',
    points: [
      point('The line names `npm test`.', 'Commit with `--no-verify`.'),
      point('Nothing shows this.', '', [99]),
      point('Agents run `yarn berry`.'),
    ],
    task: { name: 'fix', description: 'Fix things.', steps: ['Look.'], items: [1] },
  });
  const transcripts = sessions(3, [asks('Checkout total today!'), ...mistake.slice(1)]);

  const { text, data } = await retro(transcripts, {}, {}, { model: modelOf({ retro: answer }) });

  expect(text).toMatch(
    /### Root causes\n\n1\. The line names `npm test`\.(?:\n {3}- `\w{8}:3` `npm test →[^\n]*){3}\n\n###/,
  );
  expect(text).not.toMatch(/9 sessions|no-verify/);
  expect(data.task).toBeUndefined();
});
