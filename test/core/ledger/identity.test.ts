import { describe, expect, test } from 'vitest';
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
import { messagesLike } from '../../support/answers.ts';
import { fails, failsThenWorks, sessions, works } from '../../support/transcripts.ts';

const FILES = { 'AGENTS.md': '# Shop\n' };
const RULE = 'Cover each change with a test.';
const complaints = saying(
  'where are the tests?',
  'Bitte noch Tests schreiben',
  'you left the tests out, which Marta hates',
  'tests, please',
);
const others = saying('cover it', 'nothing checks this', 'prove that it works');
const locked = (count) => sessions(count, [fails('./sync', 'error: the ledger is locked')]);
const stored = (value) => JSON.parse(JSON.stringify(value));

async function round(transcripts, answers, { ledger, ...more } = {}) {
  const grounds = { ...(await groundsOf(transcripts, FILES)), ...more };
  const model = answers && modelOf(answers);
  return { ...(await judged(grounds, model, ledger && stored(ledger))), model };
}
const declined = ({ weaknesses: [{ identity }] }) => [stored({ ...identity, state: 'declined' })];
/** The changes that no decision holds for. */
const offered = ({ weaknesses }, [{ id }]) =>
  weaknesses.filter(({ change, keys }) => change && !keys.includes(id)).map(({ title }) => title);

test('an id depends on neither the title nor later occurrences', async () => {
  const [first] = await weaknessesIn(
    complaints.slice(0, 3),
    FILES,
    obeying({ add: RULE }, 'No tests'),
  );
  const [second] = await weaknessesIn(complaints, FILES, obeying({ add: RULE }, 'Untested work'));

  expect(second).toMatchObject({ id: first.id, title: 'Untested work', sources: 4 });
});

test.each([
  ['a count', locked, undefined],
  [
    'a certain fact',
    (count) => sessions(count, failsThenWorks('npm test', 'pnpm test')),
    undefined,
  ],
  ["the model's finding", locked, blaming({ command: './sync' }, { add: RULE })],
])('%s keeps its id when its first occurrences leave the window', async (_what, some, answers) => {
  const { ledger, weaknesses } = await round(some(3), answers);

  expect((await round(some(4), answers, { ledger })).weaknesses).toMatchObject([
    { id: weaknesses[0].id, sources: 4 },
  ]);
});

test('a count keeps its id when the model names it, and again under other signs', async () => {
  const transcripts = locked(3);
  const counted = await round(transcripts);
  const named = await round(transcripts, blaming({ command: './sync' }, { add: RULE }), {
    ledger: counted.ledger,
  });

  const renamed = await round(
    [...transcripts, ...locked(1)],
    blaming({ output: 'locked' }, { add: RULE }, 'Locks'),
    { ledger: named.ledger },
  );

  expect(renamed.weaknesses).toMatchObject([{ id: counted.weaknesses[0].id, sources: 4 }]);
});

describe.each(['with', 'without'])('%s a ledger, a declined weakness does not return', (how) => {
  async function after(first, transcripts, answers) {
    const decisions = declined(first);
    const ledger = how === 'with' ? first.ledger : undefined;
    return offered(await round(transcripts, answers, { ledger, decisions }), decisions);
  }
  const anew = obeying({ add: 'Finish with a test.' }, 'Untested work');

  test.each([
    ['the same messages', complaints],
    ['most of them', complaints.slice(1)],
    ['those and many more', [...complaints, ...others, ...saying('no test?', 'test it')]],
  ])('under another title, from %s', async (_what, transcripts) => {
    expect(await after(await round(complaints, obeying({ add: RULE })), transcripts, anew)).toEqual(
      [],
    );
  });

  test('from new failures that fit its signs', async () => {
    const first = await round(locked(3), blaming({ command: './sync' }, { add: RULE }));

    expect(
      await after(
        first,
        locked(3),
        blaming({ output: 'locked' }, { add: 'Wait for the lock.' }, 'Locks'),
      ),
    ).toEqual([]);
  });

  test('from new messages, if the editor names it', async () => {
    const first = await round(complaints, obeying({ add: RULE }));
    const sameAs = first.weaknesses[0].id;

    expect(await after(first, others, obeying({ add: 'Finish with a test.', sameAs }))).toEqual([]);
  });

  test('and hides nothing else', async () => {
    expect(await after(await round(complaints, obeying({ add: RULE })), others, anew)).toEqual([
      'Untested work',
    ]);
  });
});

test('the editor sees what was decided, and is not asked about it again', async () => {
  const decisions = declined(await round(complaints, obeying({ add: RULE }, 'No tests')));

  const { model } = await round(complaints, obeying({ add: RULE }, 'Untested work'), { decisions });

  expect(inputsOf(model, 'editor').join()).toContain('(declined): Untested work');
  expect(inputsOf(model, 'editor').join()).not.toMatch(/^## 1\./m);
});

test("what may be made public holds no person's words, even in a private repository", async () => {
  const quote = 'you left the tests out, which Marta hates';
  const answers = blaming({ command: quote, among: 'all calls' }, { add: RULE }, quote);
  const transcripts = [
    ...complaints,
    ...locked(3),
    ...sessions(3, [works(`git commit -m "${quote}"`)]),
  ];

  const [{ identity }] = await weaknessesIn(transcripts, FILES, answers);

  expect(identity.hashes).toHaveLength(3);
  expect(JSON.stringify(identity)).not.toContain('Marta');
});

test('the ledger holds no message', async () => {
  expect(JSON.stringify((await round(complaints, obeying({ add: RULE }))).ledger)).not.toContain(
    'Marta',
  );
});

test('after a merge, each new message is labelled once', async () => {
  const first = await round(complaints, obeying({ add: RULE }));
  const decisions = [
    { ...declined(first)[0], state: 'merged', at: '2036-01-01T00:00:00Z', isWatched: true },
  ];
  const answers = {
    label: (input) => ({ labels: [{ weakness: 1, messages: messagesLike(/cover it/, input) }] }),
  };

  const second = await round([...complaints, ...others], answers, {
    ledger: first.ledger,
    decisions,
  });
  const third = await round([...complaints, ...others], answers, {
    ledger: second.ledger,
    decisions,
  });

  expect([second, third].map(({ model }) => inputsOf(model, 'label').length)).toEqual([1, 0]);
  expect(third.weaknesses).toMatchObject([{ sources: 5 }]);
});

test('declining a count reaches no further than the command in its title', async () => {
  const error = 'error: the ledger is locked';
  const first = await round(locked(3));
  const later = sessions(3, [fails('npm test', error), works('pnpm test')]);

  const second = await round([...locked(3), ...later], undefined, { decisions: declined(first) });

  expect(offered(second, declined(first))).toHaveLength(1);
});

test('what a call that worked has printed is in no sign that may be made public', async () => {
  const sign = { command: 'node report.js', output: 'owes 4200', among: 'all calls' };
  const transcripts = [
    ...locked(3),
    ...sessions(3, [works('node report.js', 'The shop owes 4200')]),
  ];
  const answers = blaming(sign, { add: RULE });
  const first = await round(transcripts, answers);

  const second = await round(transcripts, answers, { decisions: declined(first) });

  expect(JSON.stringify(declined(first))).not.toContain('owes');
  expect(offered(first, [{ id: 'none' }])).toHaveLength(1);
  expect(offered(second, declined(first))).toEqual([]);
});
