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

const mistake = failsThenWorks('npm test', 'pnpm test');
const FILES = { 'AGENTS.md': 'Run `npm test`.\nPush without asking.\n' };
const NOTHING = () => ({ answer: 'Use a formatter.', points: [], task: null });
const retro = async (transcripts, files, subject = {}, fields = {}) =>
  retrospective(await historyOf(transcripts, files, fields), subject);

/** Sessions `s1`, `s2` and so on, a day apart. Their calls have fixed ids, from which a weakness's id is made. */
const days = (...all) =>
  all.map((steps, day) =>
    claudeCode(
      steps.map((step, index) => ({ ...step, id: `toolu_${day}_${index}`.padEnd(20, '_') })),
      {
        sessionId: `s${day + 1}`,
        start: Date.UTC(2026, 0, day + 1),
        permissionMode: 'bypassPermissions',
      },
    ),
  );
const red = fails('make docs', 'error: no rule');
const told = [says('Done.'), asks('Never commit the TODO file.')];
const WEEK = days(
  mistake,
  mistake,
  [...mistake, red, red, ...told, ...told],
  [asks('Fix it.'), works('ls'), says('Done. Shall I push it?')],
);

test('it says what went wrong, what it cost and what happens next', async () => {
  expect((await retro(WEEK, FILES)).text).toMatchInlineSnapshot(`
    "**1 change to make.**

    ### Changes

    - **\`npm test\` fails, and agents retry it as \`pnpm test\`.** (\`1fa4bc3b\`, ready)
      3 times in 3 sessions, last on 2026-01-03, 1 session ago. AGENTS.md: run \`pnpm test\`, not \`npm test\`.
      - Cost so far: 3 wasted calls.
      - Claude Code, session \`s3:3\`: The agent ran \`npm test\`. It got \`npm: command not found\`. Then it ran \`pnpm test\` (line 4), which worked.
      - Claude Code, session \`s2:3\`: The agent ran \`npm test\`. It got \`npm: command not found\`. Then it ran \`pnpm test\` (line 4), which worked.

    ### Where the time went

    9 s in tools, 15 s in the model, 2 s waiting for a person. The tools that ran longest: \`npm test\` 3 s (3 calls), \`pnpm test\` 3 s (3 calls), \`make docs\` 2 s (2 calls).

    I drew on 4 sessions (2026-01-01 to 2026-01-04). I could not see the rest; or what only a model sees, such as a misread request."
  `);
});

test("of one session, it keeps the ledger's ids and counts, and adds what recurs only there", async () => {
  expect((await retro(WEEK, FILES, { session: 's3' })).text).toMatchInlineSnapshot(`
    "**1 change to make.**

    ### Repeated word for word

    - 2 times in 1 session:
      - \`s3:12\` \`Never commit the TODO file.\`
      - \`s3:14\` \`Never commit the TODO file.\`

    ### Changes

    - **\`npm test\` fails, and agents retry it as \`pnpm test\`.** (\`1fa4bc3b\`, ready)
      3 times in 3 sessions, last on 2026-01-03, 1 session ago. AGENTS.md: run \`pnpm test\`, not \`npm test\`.
      - Cost so far: 3 wasted calls. This work has 1 of the 3 occurrences.
      - Claude Code, session \`s3:3\`: The agent ran \`npm test\`. It got \`npm: command not found\`. Then it ran \`pnpm test\` (line 4), which worked.

    ### Waiting

    - **\`make docs\` fails with \`error: no rule\`.** (\`e7f65d35\`, waiting)
      2 times in 1 session, last on 2026-01-03, no session since. It takes 3 independent sessions or changes to act.
      - Cost so far: 2 wasted calls.
      - Claude Code, session \`s3:10\`: The agent ran \`make docs\`. It got \`error: no rule\`.

    ### Where the time went

    4 s in tools, 7 s in the model, 2 s waiting for a person. The tools that ran longest: \`make docs\` 2 s (2 calls), \`npm test\` 1 s (1 call), \`pnpm test\` 1 s (1 call).

    I drew on 1 session (2026-01-03). I could not see the rest; or what only a model sees, such as a misread request."
  `);
});

test('a weakness that a session does not show is no part of its retrospective', async () => {
  const { text, data } = await retro(WEEK, FILES, { session: 's4' });

  expect(text).toMatch(/^\*\*I have no change to propose/);
  expect(data.weaknesses).toEqual([]);
});

test('an audit of one session opens with its retrospective', async () => {
  const { text } = await audit(await historyOf([WEEK[2]], FILES));

  expect(text).toMatch(
    /Never commit the TODO[^]*`make docs` fails[^]*Where the time went[^]*The set-up/,
  );
});

test('with no model, a question gets what holds its words, and no verdict', async () => {
  const ask = async (question) => (await retro(WEEK, FILES, { question })).text;

  expect(await ask('why do agents keep asking before they push?')).toMatchInlineSnapshot(`
    "**No model has answered, so here is the evidence that comes closest.**

    ### In the record

    1 line:
      - \`s4:4\` \`Shall I push it?\`

    ### In the instructions

    - \`AGENTS.md:2\` \`Push without asking.\`

    ### Where the time went

    9 s in tools, 15 s in the model, 2 s waiting for a person. The tools that ran longest: \`npm test\` 3 s (3 calls), \`pnpm test\` 3 s (3 calls), \`make docs\` 2 s (2 calls).

    I drew on 4 sessions (2026-01-01 to 2026-01-04). I could not see the rest; or what only a model sees, such as a misread request."
  `);
  expect(await ask('what is up with npm?')).toContain('`npm test` fails');
  expect(await ask('is the weather to blame?')).toContain('I cannot answer that');
});

test('reviews alone are something to go on', async () => {
  const comments = [
    {
      id: '1',
      position: 1,
      authorId: '1',
      at: '2026-01-01T00:00:00Z',
      url: 'https://example.com/1',
      text: 'Use cents.',
    },
  ];
  const reviews = [
    {
      number: 1,
      agent: 'codex',
      branch: 'a',
      commits: [],
      checkpoints: [],
      openedAt: comments[0].at,
      comments,
    },
  ];

  expect((await retro([], FILES, {}, { reviews })).text).toMatch(
    /^\*\*I have no change[^]*and 1 reviewed pull request\./,
  );
  expect((await retro([], FILES)).text).toContain('I have nothing to go on');
});

test('with no question the model adds no second account, and in public it quotes nobody', async () => {
  const answers = {
    ...noticing(/TODO/, 'Agents put notes into git', 'Leave working notes out of commits.'),
    retro: NOTHING,
  };
  const all = sessions(3, [...mistake, ...told]);
  const [own, open] = [modelOf(answers), modelOf(answers)];

  const { text } = await retro(all, FILES, {}, { model: own });
  const published = await retro(all, FILES, {}, { model: open, to: 'public' });

  expect(text).toContain('Agents put notes into git');
  expect(text).not.toContain('formatter');
  expect(JSON.stringify(published)).not.toMatch(/TODO|notes into git/);
  expect([own, open].map(({ requests }) => requests.some(({ job }) => job === 'retro'))).toEqual([
    true,
    false,
  ]);
});

const mixed = [
  ...sessions(5, failsThenWorks('npm test', 'pnpm test')),
  ...sessions(3, [
    ...failsThenWorks('python seed.py', 'python3 seed.py'),
    asks('use a branch next time'),
  ]),
];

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

  const { text, data } = await retro(
    transcripts,
    {},
    { question: 'why does npm fail?' },
    { model: modelOf({ retro: answer }) },
  );

  expect(text).toMatch(
    /### Root causes\n\n- The line names `npm test`\.(?:\n {2}- `\w{8}:3` `npm test →[^\n]*){3}\n\n###/,
  );
  expect(text).not.toMatch(/9 sessions|no-verify/);
  expect(data.task).toBeUndefined();
});
