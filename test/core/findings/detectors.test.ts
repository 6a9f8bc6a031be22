import { describe, expect, test } from 'vitest';
import { weaknessesIn } from '../../support/analysis.ts';
import {
  claudeCode,
  codex,
  fails,
  sessions,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

const thrice = (steps, files, write?) => weaknessesIn(sessions(3, steps, write), files);
const reads = (path, error?) => uses('Read', { file_path: `/work/shop/${path}` }, error);
const approved = (step) => ({ ...step, args: { sandbox_permissions: 'require_escalated' } });
const TREE = { 'web/package.json': '', 'config/lint.yaml': '' };

test.each([
  [
    'another program',
    [fails('python x.py', 'zsh: command not found: python'), works('python3 x.py')],
    'Run `python3 x.py`, not `python x.py`.',
  ],
  [
    'a runner',
    [fails('pytest', "ModuleNotFoundError: No module named 'shop'"), works('uv run pytest')],
    'Run `uv run pytest`, not `pytest`.',
  ],
  [
    'quoting',
    [fails('pip install .[dev]', 'zsh: no matches found: .[dev]'), works("pip install '.[dev]'")],
    "Run `pip install '.[dev]'`, not `pip install .[dev]`.",
  ],
  [
    'a script name',
    [
      fails('npm run typecheck', 'npm error Missing script: "typecheck"'),
      works('npm run type-check'),
    ],
    'Run `npm run type-check`, not `npm run typecheck`.',
  ],
  [
    'a failure behind a pipe',
    [works('yarn build | tail', 'sh: yarn: command not found'), works('pnpm build | tail')],
    'Run `pnpm build`, not `yarn build`.',
  ],
  [
    'a flag that only gets past the error, in one segment of a chain',
    [
      fails('git add . && git pull && git push', 'error: cannot pull: You have unstaged changes.'),
      fails('git pull --autostash', 'fatal: Could not read from remote repository.'),
    ],
    'Run `git pull --autostash`, not `git pull`.',
  ],
  [
    'a path',
    [reads('lint.yaml', 'File does not exist.'), reads('config/lint.yaml')],
    'The file is `config/lint.yaml`, not `lint.yaml`.',
  ],
  [
    'a folder',
    [
      fails('npm test', 'npm error enoent Could not read package.json'),
      works('cd web && npm test'),
    ],
    'Run `npm` from `web/`, not from the root.',
  ],
  [
    'a shell that has moved',
    [
      works('cd web'),
      { ...fails('cd web && ls', 'bash: cd: web: No such file or directory'), cwd: 'web' },
    ],
    expect.stringContaining('by absolute path'),
  ],
  [
    'a fixer',
    [fails('make lint', 'Diff in src/a.rs:3'), works('cargo fmt')],
    'After editing, run `cargo fmt` before `make lint`.',
  ],
  [
    'a step that must come first',
    [
      fails('npm test', "Error: Cannot find module './client'"),
      works('npm run generate'),
      works('npm test'),
    ],
    '`npm test` needs `npm run generate` to have run first.',
  ],
  [
    "another tool's argument",
    [
      uses('mcp__db__query', { db: 'prod' }, 'Error: db must be one of: local'),
      uses('mcp__db__query', { db: 'local' }),
    ],
    'Call `mcp__db__query` with `db: local`.',
  ],
  [
    'an unknown skill',
    [uses('Skill', { skill: 'ship' }, 'Unknown skill: ship. Did you mean release?')],
    'There is no `ship` skill: use `release`.',
  ],
  [
    'an unknown flag',
    [fails('npm run lint -- --fast', "error: unknown option '--fast'")],
    '`npm run lint` has no `--fast` flag.',
  ],
  [
    "a hook's message",
    [
      uses(
        'Write',
        { file_path: '/work/shop/docs/a.md' },
        'PreToolUse:Write hook error: [./check]: Pages must have a title.',
      ),
    ],
    'A hook checks `docs/`: Pages must have a title.',
  ],
  [
    "a git hook's message",
    [fails('git commit -m x', '✖   scope may not be empty [scope-empty]')],
    "A hook checks `git commit`: the message's scope may not be empty.",
  ],
])('learns from %s', async (_what, steps, rule) => {
  expect((await thrice(steps, TREE))[0].change.edit.rule).toEqual(rule);
});

test('learns that a check needs approval in the sandbox', async () => {
  const steps = [
    fails('cargo test', 'panic: bind: operation not permitted'),
    approved(works('cargo test')),
  ];

  expect((await thrice(steps, {}, codex))[0].change.edit.rule).toContain(
    '`cargo test` needs a local port',
  );
});

test.each([
  [
    'a flaky test',
    [fails('npm test', 'Error: Timeout of 50ms exceeded'), works('npm test')],
    'is flaky',
  ],
  [
    'a crashing hook',
    [
      uses(
        'Bash',
        { command: 'ls' },
        'PreToolUse:Bash hook error: [./a.sh]: sh: jq: command not found',
      ),
    ],
    'A hook crashes',
  ],
  [
    'a command that is always denied',
    [uses('Bash', { command: 'git push' }, 'Permission to use Bash has been denied.')],
    'refused permission for `git push`',
  ],
  [
    'a check that trips on leftovers',
    [fails('npm test', "Error: Cannot find module 'x' from '/work/shop/tmp/old/a.js'")],
    'files in `tmp/old/`',
  ],
  [
    'a recovery that skips a check',
    [fails('deploy now', 'error: checks are red'), works('deploy now --force')],
    '`deploy now` fails',
  ],
])('tells a person about %s', async (_what, steps, title) => {
  expect(await thrice(steps)).toMatchObject([
    { verdict: 'tell', title: expect.stringContaining(title) },
  ]);
});

test('a burst of failures with no recovery is an incident', async () => {
  const steps = [fails('git push', 'fatal: Could not read from remote repository.')];
  const transcripts = [0, 10, 20].map((minute) =>
    claudeCode(steps, { start: Date.UTC(2026, 2, 1, 9, minute) }),
  );

  expect(await weaknessesIn(transcripts)).toMatchObject([
    { verdict: 'tell', reason: expect.stringContaining('an incident') },
  ]);
});

test.each([
  ['a search with no match', [fails('rg discount src', '')]],
  [
    'a probe',
    [fails('which pwsh', 'pwsh not found'), fails('fish --version', 'fish: command not found')],
  ],
  [
    'a red test in mid-change',
    [
      writes('a.js'),
      fails('npm test', 'AssertionError: 1 == 2'),
      writes('a.js'),
      works('npm test'),
    ],
  ],
  ['a narrower test run', [fails('go test ./...', 'panic: boom'), works('go test ./... -run One')]],
  [
    'an edit that missed',
    [uses('Edit', { file_path: 'a.js' }, 'String to replace not found in file.'), writes('a.js')],
  ],
  [
    "a slip in a viewer's flag",
    [fails('cat -A a.js', 'cat: illegal option -- A'), works('cat a.js')],
  ],
  [
    'error text in a file that was shown',
    [works('cat old.log | tail', 'Error: connection refused')],
  ],
  ['a guess at a file that nothing names', [reads('NOTES.md', 'File does not exist.')]],
  ['a file that exists by now', [reads('config/lint.yaml', 'File does not exist.')]],
  [
    'a rejected edit',
    [uses('Edit', { file_path: 'a.js' }, "The user doesn't want to proceed with this tool use.")],
  ],
])('says nothing about %s', async (_what, steps) => {
  expect(await thrice(steps, TREE)).toEqual([]);
});

test.each([
  ['terraform apply', 'Error: error asking for approval', 'terraform apply -auto-approve'],
  ['git add .env', 'error: the path is ignored', 'git add -f .env'],
  ['cargo test', 'error: snapshot differs', 'INSTA_UPDATE=always cargo test'],
  [
    'kubectl get pods -n staging',
    'Error from server (Forbidden): permission denied',
    'kubectl get pods -n production',
  ],
  ['pytest tests/a.py', 'AssertionError: 1 == 2', 'cat tests/a.py'],
  ['mypy src', 'error: bad types', 'flake8 src'],
  ['uv run pytest', 'sh: uv: command not found', 'pytest'],
  ['yarn test', 'sh: yarn: command not found', 'npm test'],
  ['./gradlew test', 'sh: ./gradlew: not found', './gradlew.bat test'],
  ['go test ./...', 'panic: boom', 'cd web && go test ./...'],
  ['pytest', 'OperationalError: connection refused', 'dropdb shop && pytest'],
])('`%s` (%s), then `%s`, is never advice', async (wrong, error, right) => {
  const weaknesses = await thrice([fails(wrong, error), works(right)], {
    ...TREE,
    'yarn.lock': '',
  });

  expect(weaknesses.filter(({ change }) => change)).toEqual([]);
});

test.each([['`npm test` is broken here; use `pnpm test`.'], ['Always use npm, never pnpm.']])(
  'the line %j is neither amended nor contradicted',
  async (line) => {
    const steps = [fails('npm test', 'npm: command not found'), works('pnpm test')];

    expect((await thrice(steps, { 'AGENTS.md': line }))[0].change?.edit.path).not.toBe('AGENTS.md');
  },
);

describe('the error', () => {
  test('is not a line that passing runs print too', async () => {
    const noise = 'warmup: connection refused';
    const steps = [
      works('./sync a', noise),
      fails('./sync b', `${noise}\nerror: the ledger is locked`),
    ];

    expect((await thrice(steps))[0].findings[0].quote).toBe('error: the ledger is locked');
  });

  test('is the same whatever its paths, ids and numbers, and differs by its code', async () => {
    const failure = (code, n) =>
      claudeCode([fails('./sync', `error: ${code} at /tmp/${n}/a.db, job 'a${n}f' after ${n}ms`)]);

    const weaknesses = await weaknessesIn(
      [1, 2, 3].flatMap((n) => [failure('E1001', n), failure('E2002', n)]),
    );

    expect(weaknesses.map(({ sources }) => sources)).toEqual([3, 3]);
  });
});

describe('a rewrite is no rule', () => {
  const retried = [fails('sync all', 'error: the ledger is locked'), works('sync all --wait')];

  test('when the command mostly works as it is', async () => {
    expect(
      (
        await thrice([
          ...Array(3)
            .fill(works('sync all', 'ok'))
            .map((it, n) => ({ ...it, id: `c${n}` })),
          ...retried,
        ])
      )[0].verdict,
    ).toBe('tell');
  });

  test('when each session found another cure', async () => {
    const cured = (flag) => claudeCode([retried[0], works(`sync all ${flag}`)]);

    expect((await weaknessesIn(['-a', '-b', '-c'].map(cured)))[0].verdict).toBe('tell');
  });

  test('when the command has only worked since', async () => {
    expect(
      await weaknessesIn([...sessions(3, retried), ...sessions(6, [works('sync all')])]),
    ).toEqual([]);
  });
});
