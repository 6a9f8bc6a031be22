import { expect, test } from 'vitest';
import { QUERIES } from '../../../src/core/ask/queries.ts';
import { trendsIn } from '../../../src/core/ask/rates.ts';
import { historyOf, modelOf } from '../../support/analysis.ts';
import { noticing } from '../../support/answers.ts';
import {
  asks,
  claudeCode,
  fails,
  failsThenWorks,
  jsonLines,
  says,
  sessions,
  uses,
  works,
} from '../../support/transcripts.ts';

const denied = (command) =>
  uses('Bash', { command }, "The user doesn't want to proceed with this tool use.");
const ask = async (name, transcripts, files = {}, input = {}, fields = {}) =>
  QUERIES[name].run(await historyOf(transcripts, files, fields), input);

test('an audit names a hook that crashes without holding a call up', async () => {
  const attachment = {
    type: 'hook_non_blocking_error',
    hookName: 'Stop',
    stderr: 'Error: no config',
  };
  const crash = jsonLines([{ type: 'attachment', sessionId: 's', uuid: 'u', attachment }]);

  const { data } = await ask('audit', [claudeCode([asks('Go.')], { sessionId: 's' }) + crash]);

  expect(data.problems.crashing).toEqual(['`Stop` crashed 1 time: `s:2` `Error: no config`']);
});

test('an audit finds each kind of fault, and leaves what is in order alone', async () => {
  const rule = '- Always keep the changelog in step with the code.';
  const lines = [
    'Run `pnpm test`, not `npm test`.',
    'Read `docs/gone.md`, `docs/here.md`, `docs/built.md` and `dist/app.js`.',
    'Check with `npm run lint`.',
    'Never run `make all`.',
    'Always run `make all` first.',
    rule,
    rule,
  ];
  const files = {
    'CLAUDE.md': lines.join('\n'),
    'AGENTS.md': 'Be brief.',
    'GEMINI.md': 'Be kind.',
    'docs/here.md': '',
    '.gitignore': 'built.md\n',
    'package.json': '{"scripts": {"test": "vitest"}}',
    '.harnessmith/rules.json': '[{"id": "idle", "block": "yarn"}]',
    '.claude/settings.json': '{"command": "$CLAUDE_PROJECT_DIR/hooks/gone.sh"}',
  };
  const transcripts = sessions(3, [
    ...failsThenWorks('npm test', 'pnpm test'),
    denied('docker ps'),
  ]);

  const { data } = await ask('audit', transcripts, files);

  const having = (...texts) => texts.map((text) => expect.stringContaining(text));
  expect(data.problems).toEqual({
    invalid: having('No agent runs'),
    misleading: [],
    ignored: having('`CLAUDE.md:1`: **`npm test` fails'),
    stale: having('`docs/gone.md`', '`npm run lint`'),
    contradictory: having('`CLAUDE.md:4` forbids `make all`, and `CLAUDE.md:5` asks'),
    duplicated: having('`CLAUDE.md:7` repeats `CLAUDE.md:6`'),
    neverLoaded: having('`AGENTS.md` is not loaded'),
    crashing: [],
    neverFiring: having('`hooks/gone.sh`', 'Claude Code does not run the guard', '`idle`'),
    denied: having('`docker ps` was denied all 3 times'),
  });
  expect(data.models).toMatchObject([{ sessions: 3, calls: 9, errorRate: 0.5, inputTokens: null }]);
});

const corrected = (text, details?) =>
  claudeCode([asks('Start over.'), says('Done.'), asks(text), says('Sorry.')], details);

test('with no model, corrections are only what was repeated word for word, and no copy counts', async () => {
  const forked = [asks('Go on.'), { ...works('ls'), id: 'x'.repeat(20) }, asks('Add a test.')];
  const transcripts = [
    corrected("Don't edit the generated types."),
    corrected("don't edit the generated types"),
    corrected('No, the generated types come from the schema.'),
    // The second is a fork, whose copies have new times.
    ...sessions(2, forked),
  ];

  expect((await ask('corrections', transcripts)).data.corrections).toMatchObject([
    { times: 2, sessions: 2, rule: null, citations: { length: 2 } },
  ]);
  expect(
    JSON.stringify(await ask('corrections', transcripts, {}, {}, { to: 'public' })),
  ).not.toMatch(/generated/);
});

test("with a model, corrections are the ledger's weaknesses that rest on people's words", async () => {
  const model = modelOf(
    noticing(/types/, 'Agents edit generated files', 'Leave generated files alone.'),
  );
  const transcripts = [
    ...['Not the types.', 'The types are generated.', 'Undo the types.'].map((it) => corrected(it)),
    ...sessions(3, failsThenWorks('npm test', 'pnpm test')),
  ];

  const { data } = await ask('corrections', transcripts, {}, {}, { model });

  expect(data.corrections).toMatchObject([
    { title: 'Agents edit generated files', state: 'ready', times: 3, sessions: 3 },
  ]);
});

test('tools and trends count a call once, and have the right denominators', async () => {
  const steps = [
    asks('Go.'),
    { ...fails('make', 'error: no'), id: 'x'.repeat(20) },
    works('ls'),
    denied('rm a'),
    says('Shall I?'),
    asks('No, stop.'),
    says('Done.'),
  ];
  const transcripts = [
    claudeCode(steps, { sessionId: 'root' }),
    claudeCode([steps[1]], { sessionId: 'root', agentId: 'a', isSidechain: true }),
  ];
  const history = await historyOf(transcripts);

  expect((await QUERIES.tools.run(history, {})).data.tools).toEqual([
    {
      tool: 'Bash',
      calls: 3,
      known: 2,
      errors: 1,
      errorRate: 1 / 2,
      denials: 1,
      denialRate: 1 / 3,
      p50Ms: 1000,
      p90Ms: 1000,
      p99Ms: 1000,
    },
  ]);
  expect((await QUERIES.tools.run(history, { since: '1h' })).data.tools).toEqual([]);
  expect(trendsIn(history.sessions, '').tallies).toEqual({
    corrections: { hits: 1, of: 1 },
    owner_questions: { hits: 1, of: 2 },
    tool_errors: { hits: 1, of: 2 },
    denials: { hits: 1, of: 3 },
    unfinished_subagents: { hits: 1, of: 1 },
  });
});
