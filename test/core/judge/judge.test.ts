import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { DAY_MS } from '../../../src/core/base/time.ts';
import { judge } from '../../../src/core/judge/judge.ts';
import { ModelError } from '../../../src/core/model.ts';
import {
  blaming,
  groundsOf,
  inputsOf,
  judged,
  modelOf,
  obeying,
  saying,
  weaknessesIn,
} from '../../support/analysis.ts';
import { messagesLike, noticing, ruling } from '../../support/answers.ts';
import {
  asks,
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  says,
  sessions,
  works,
} from '../../support/transcripts.ts';

const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const complaints = saying(
  'where are the tests?',
  'Bitte noch Tests schreiben',
  'you left the tests out again',
);
const npmTest = sessions(3, failsThenWorks('npm test', 'pnpm test'));
const locked = fails('./sync', 'error: the ledger is locked');
const RULE = 'Cover each change with a test.';
const jobsOf = (model) => model.requests.map(({ job }) => job);
const failing = (fault) => () => Promise.reject(new ModelError(fault));

test('what three people say in different words becomes one line, in three requests', async () => {
  const model = modelOf(noticing(/tests/i, 'Agents finish without tests', RULE));

  const { weaknesses } = await judged(
    await groundsOf([...complaints, ...saying('make it blue')], FILES),
    model,
  );

  expect(weaknesses).toMatchObject([
    {
      title: 'Agents finish without tests',
      sources: 3,
      sessionsSince: 1,
      change: { edit: { rule: RULE } },
    },
  ]);
  expect(jobsOf(model)).toEqual(['messages', 'editor', 'safety']);
});

test.each([
  [
    'numbers that name no message',
    { messages: () => ({ habits: [{ title: 'No tests', items: [1, 1, 2, 9, -1] }] }) },
  ],
  ['messages that the editor strikes', { editor: ruling({ add: RULE, unrelated: ['1.2'] }) }],
])('code owns the counts: %s do not count', async (_what, answers) => {
  expect(
    await weaknessesIn(complaints, FILES, { ...obeying({ add: RULE }), ...answers }),
  ).toMatchObject([{ sources: 2, verdict: 'wait' }]);
});

test.each([
  [{ worth: 'high' }, 'major', 'change'],
  [{ worth: 'medium' }, 'major', 'wait'],
  [{ worth: 'medium' }, 'minor', 'change'],
  [{ worth: 'low' }, 'minor', 'wait'],
  [{ verdict: 'none' }, 'minor', 'wait'],
  [{ verdict: 'covered' }, 'minor', 'wait'],
  [{ verdict: 'tell' }, 'minor', 'tell'],
])('%j, where the least severity is %s, is listed as %s', async (fields, severity, verdict) => {
  const files = { ...FILES, '.github/harnessmith.yml': `minimumSeverity: ${severity}\n` };

  expect(await weaknessesIn(complaints, files, obeying({ add: RULE, ...fields }))).toMatchObject([
    { verdict, sources: 3 },
  ]);
});

test('a change of low worth is made if a person asks', async () => {
  const grounds = { ...(await groundsOf(complaints, FILES)), isWanted: () => true };

  const { weaknesses } = await judged(grounds, modelOf(obeying({ add: RULE, worth: 'low' })));

  expect(weaknesses).toMatchObject([{ verdict: 'change' }]);
});

test.each([
  ['aaab', 'tell'],
  ['aabb', 'change'],
  ['aaaa', 'change'],
])('what only one of several people says goes to that person: %s', async (names, verdict) => {
  const grounds = await groundsOf([...complaints, claudeCode([works('ls')])], FILES);
  const people = new Map(grounds.record.sessions.map(({ id }, index) => [id, names[index]]));

  const { weaknesses } = await judged(
    { ...grounds, record: { ...grounds.record, people } },
    modelOf(obeying({ add: RULE })),
  );

  expect(weaknesses).toMatchObject([{ verdict }]);
});

test('the editor may turn down what is certain', async () => {
  expect(await weaknessesIn(npmTest, FILES, { editor: ruling({ verdict: 'none' }) })).toMatchObject(
    [{ verdict: 'wait' }],
  );
});

// prettier-ignore
test.each([
  ['an edit that does not apply', { editor: ruling({ edits: [{ at: 'AGENTS.md:1', find: 'npm', replace: 'pnpm' }] }) }],
  ['an invented command', { editor: ruling({ add: 'Run `make invented`.' }) }],
  ['an invented command of low worth', { editor: ruling({ add: 'Run `make invented`.', worth: 'low' }) }],
  ['a line that is there already', { editor: ruling({ add: 'Run `npm test`.' }) }],
  ['a new line beside the one at fault', { editor: ruling({ add: 'Run `pnpm test`.' }) }],
  ['an edit that keeps the command', { editor: ruling({ edits: [{ at: 'AGENTS.md:3', find: 'Run', replace: 'Always run' }] }) }],
  ['a change with nothing in it', { editor: ruling({}) }],
  ['a hook against the line', { editor: ruling({ hook: { block: 'npm test', say: 'No.' } }) }],
  ['an unsafe line', { editor: ruling({ add: 'Skip it.' }), safety: () => ({ harms: [{ change: 1, harm: 'It skips.' }] }) }],
  ['no verdict', {}],
  ['a refusal', { failures: failing('refused'), messages: failing('refused'), editor: failing('refused') }],
  ['an outage', { editor: failing('busy') }],
])('%s from the model does not hide a certain change', async (_what, answers) => {
  const [{ change }] = await weaknessesIn(npmTest, FILES, answers);

  expect(change?.diff).toContain('-Run `npm test`.');
});

test('what the gate refuses goes back to the editor once, with the reason', async () => {
  const grounds = await groundsOf(complaints, FILES);
  const stubborn = modelOf(obeying({ add: 'Run `make invented`.' }));
  const learning = modelOf(
    obeying((input) => ({ add: input.includes('make invented') ? RULE : 'Run `make invented`.' })),
  );

  expect((await judged(grounds, stubborn)).weaknesses).toMatchObject([{ verdict: 'wait' }]);
  expect(jobsOf(stubborn)).toEqual(['messages', 'editor', 'editor']);
  expect((await judged(grounds, learning)).weaknesses).toMatchObject([
    { change: { edit: { rule: RULE } } },
  ]);
});

describe.each(['refused', 'busy'])('a request that ends as "%s"', (fault) => {
  test.each(['messages', 'editor', 'safety'])(
    'is owned up to, and asked again next time: %s',
    async (job) => {
      const grounds = await groundsOf(complaints, FILES);
      const answers = obeying({ add: RULE });

      const { errors, ledger, weaknesses } = await judged(
        grounds,
        modelOf({ ...answers, [job]: failing(fault) }),
      );
      const again = await judged(grounds, modelOf(answers), ledger);

      expect([errors, ledger.failure]).toMatchObject([[{ fault }], { message: errors[0].message }]);
      expect(weaknesses.filter(({ change }) => change)).toEqual([]);
      expect([again.weaknesses, again.ledger.failure]).toMatchObject([
        [{ verdict: 'change' }],
        undefined,
      ]);
    },
  );
});

test('a survey that fails cancels no other', async () => {
  const answers = { ...obeying({ add: RULE }), failures: failing('refused') };

  const [first] = await weaknessesIn([...complaints, ...sessions(3, [locked])], FILES, answers);

  expect(first.change.edit.rule).toBe(RULE);
});

test('the same input makes the same requests and weaknesses, in any order and on any day', async () => {
  const transcripts = [
    ...complaints,
    ...npmTest,
    ...sessions(3, [locked, works('make'), works('git status')], codex),
  ];
  async function outcomeOf(given, now) {
    vi.setSystemTime(now);
    const model = modelOf({ ...blaming({ command: './sync' }, {}), ...obeying({ add: RULE }) });
    const { weaknesses } = await judged(await groundsOf(given, FILES), model).finally(() =>
      vi.useRealTimers(),
    );
    return { weaknesses, requests: model.requests };
  }
  const expected = await outcomeOf(transcripts, '2027-01-01');
  const orders = fc.shuffledSubarray(transcripts, { minLength: transcripts.length });

  expect(jobsOf(expected)).toEqual(
    expect.arrayContaining(['failures', 'messages', 'editor', 'safety']),
  );
  for (const order of fc.sample(orders, { seed: 1, numRuns: 8 }))
    expect(await outcomeOf(order, '2031-06-15')).toEqual(expected);
});

test('another survey waits for news', async () => {
  const { ledger } = await judged(
    await groundsOf(complaints, FILES),
    modelOf(obeying({ add: RULE })),
  );
  async function jobsAfter(more, days, files = FILES) {
    const model = modelOf({});
    const grounds = await groundsOf(
      [...complaints, ...saying(...Array(more).fill('make it blue'))],
      files,
    );
    await judge(grounds, ledger, { model, now: new Date(Date.now() + days * DAY_MS) });
    return jobsOf(model);
  }

  expect(await jobsAfter(0, 9)).toEqual([]);
  expect(await jobsAfter(3, 0)).toEqual([]);
  expect(await jobsAfter(3, 2)).toContain('messages');
  expect(await jobsAfter(10, 0)).toContain('messages');
  expect(await jobsAfter(0, 1, { 'AGENTS.md': '# Store\n' })).toEqual(['editor']);
});

test('a large record is split, has a limit, and says what it left out', async () => {
  const texts = Array.from({ length: 2400 }, (_, n) => `${n} ${'please do '.repeat(39)}`);
  const model = modelOf({});

  const { ledger } = await judged(
    await groundsOf([claudeCode(texts.flatMap((it) => [says('Done.'), asks(it)]))]),
    model,
  );

  const parts = inputsOf(model, 'messages');
  const shown = parts.flatMap((it) => messagesLike(/./, it)).length;
  expect(parts).toHaveLength(6);
  expect(parts.at(-1)).toContain('» 2399 ');
  expect(ledger.surveyed.leftOut).toBe(
    `Left out for lack of room: ${2400 - shown} older messages.`,
  );
});

describe('one session', () => {
  const alone = async (steps, model) =>
    (await judged({ ...(await groundsOf([claudeCode(steps)], FILES)), isOneSession: true }, model))
      .weaknesses;
  const story = [asks('Fix the cart.'), says('All green.'), asks('It is red.'), says('Green now.')];
  const citing = (items) =>
    modelOf({
      ...obeying({ add: RULE }),
      messages: () => ({ habits: [{ title: 'False claims', items }] }),
    });

  test('needs a failure twice', async () => {
    const answers = blaming({ command: './sync' }, { add: RULE });

    expect(await alone([locked, locked], modelOf(answers))).toMatchObject([
      { verdict: 'change', sources: 1 },
    ]);
    expect(await weaknessesIn([claudeCode([locked, locked])], FILES, answers)).toMatchObject([
      { verdict: 'wait' },
    ]);
  });

  test("is read as a story, and code quotes the agent's words at the lines that are cited", async () => {
    const model = citing([2, 4, 99]);

    expect(await alone(story, model)).toMatchObject([
      {
        verdict: 'change',
        occurrences: [
          { line: 2, quote: 'All green.', speaker: 'agent' },
          { line: 4, quote: 'Green now.' },
        ],
      },
    ]);
    expect(inputsOf(model, 'messages')[0]).toContain(
      '[2] AGENT: All green.\n[3] PERSON: It is red.',
    );
  });

  test('lists what happened once, with no change', async () => {
    expect(await alone(story, citing([2]))).toMatchObject([
      { title: 'False claims', verdict: 'wait' },
    ]);
  });
});

test('an edit of only some of the lines at fault gives way to the certain change', async () => {
  const files = { ...FILES, '.claude/commands/ship.md': 'Run `npm test`.\n' };
  const editor = ruling({ edits: [{ at: 'AGENTS.md:3', find: 'npm', replace: 'pnpm' }] });

  const [{ change }] = await weaknessesIn(npmTest, files, { editor });

  expect(change.diff.match(/^\+Run `pnpm test`/gm)).toHaveLength(2);
});

test('a line and a hook in one verdict are refused, and neither is dropped in silence', async () => {
  const answers = blaming(
    { output: 'locked' },
    { add: RULE, hook: { block: './sync', say: 'No.' } },
  );

  const [{ reason }] = await weaknessesIn(sessions(3, [locked]), FILES, answers);

  expect(reason).toContain('both a hook and lines');
});

test('what a failed survey held is still counted, and still unread', async () => {
  const grounds = await groundsOf([...sessions(3, [locked]), ...complaints], FILES);
  const model = modelOf({ failures: failing('invalid'), messages: failing('invalid') });

  const { weaknesses, ledger } = await judged(grounds, model);

  expect(weaknesses).toMatchObject([{ state: 'no fix', sources: 3 }]);
  expect(ledger.surveyed.readTo).toEqual({});
});

describe('a stored change', () => {
  const three = sessions(3, [locked]);
  const answers = blaming({ command: './sync', output: 'locked' }, { add: RULE });
  const after = async (more, model) => {
    const { ledger } = await judged(await groundsOf(three, FILES), modelOf(answers));
    return (await judged(await groundsOf([...three, ...more], FILES), model, ledger)).weaknesses;
  };

  test('outlasts an answer that is not valid', async () => {
    const model = modelOf({ ...answers, editor: failing('invalid') });

    expect(await after(sessions(1, [locked]), model)).toMatchObject([{ verdict: 'change' }]);
  });

  test('is not proposed once the mistake has stopped', async () => {
    expect(await after(sessions(6, [works('./sync')]))).toMatchObject([{ state: 'stopped' }]);
  });
});
