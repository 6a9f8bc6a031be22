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

const TREE = { 'web/package.json': '', 'config/lint.yaml': '' };
const NAMES = ['cart', 'tax', 'stock'];

/** Three sessions with the same steps. `{x}` stands for another name in each. */
function thrice(steps, files = TREE, write = claudeCode) {
  const filled = (name) => JSON.parse(JSON.stringify(steps).replaceAll('{x}', name));
  return weaknessesIn(
    NAMES.map((name) => write(filled(name))),
    files,
  );
}
const reads = (path, error?) => uses('Read', { file_path: `/work/shop/${path}` }, error);
const approved = (step) => ({ ...step, args: { sandbox_permissions: 'require_escalated' } });
const worthSaying = (weaknesses) => weaknesses.filter(({ verdict }) => verdict !== 'wait');

// prettier-ignore
describe('the rule names what differs between the call that failed and the one that worked', () => {
  test.each([
    ['python {x}.py --repo . --pr 1', 'zsh: command not found: python', 'python3 {x}.py --repo . --pr 1', 'Run `python3`, not `python`.'],
    ['pytest', "ModuleNotFoundError: No module named 'shop'", 'uv run pytest', 'Run `uv run pytest`, not `pytest`.'],
    ['rspec spec/{x}_spec.rb', 'You have already activated rake 13', 'bundle exec rspec spec/{x}_spec.rb', 'Run `bundle exec rspec`, not `rspec`.'],
    ['python -m mypy {x}.py', 'python: No module named mypy', 'poetry run mypy {x}.py', 'Run `poetry run mypy`, not `python -m mypy`.'],
    ['mvn test', 'Das Plugin erfordert Maven 3.9', './mvnw test', 'Run `./mvnw test`, not `mvn test`.'],
    ['phpunit {x}Test.php', 'sh: 1: phpunit: not found', '/work/shop/vendor/bin/phpunit {x}Test.php', 'Run `vendor/bin/phpunit`, not `phpunit`.'],
    ['dart test', 'Flutter users should run flutter test instead.', 'flutter test', 'Run `flutter test`, not `dart test`.'],
    ['deno test {x}.test.ts', 'error: Requires read access\nFAILED | 1 failed', 'deno task test {x}.test.ts', 'Run `deno task test`, not `deno test`.'],
    ['npx jest {x}.test.ts', 'SyntaxError: Cannot use import\nTests: 1 failed', 'npx vitest run {x}.test.ts', 'Run `npx vitest run`, not `npx jest`.'],
    ['rails test', 'could not translate host name "db"', 'docker compose run --rm web rails test', 'Run `docker compose run --rm web rails test`, not `rails test`.'],
    ['docker-compose up -d', 'bash: docker-compose: command not found', 'docker compose up -d', 'Run `docker compose up`, not `docker-compose up`.'],
    ['npm run typecheck', 'npm error Missing script: "typecheck"', 'npm run type-check', 'Run `npm run type-check`, not `npm run typecheck`.'],
    ['inv db:seed', 'INFO Loading\nKeine Aufgabe db:seed\nINFO Done in 2 s', 'inv db_seed', 'Run `inv db_seed`, not `inv db:seed`.'],
    ['pnpm test', 'No tests are defined in the root', 'pnpm --filter @shop/web test', 'Run `pnpm --filter @shop/web test`, not `pnpm test`.'],
    ['cargo test', 'error: could not find `Cargo.toml`', 'cargo test --manifest-path core/Cargo.toml', 'Run `cargo test --manifest-path core/Cargo.toml`, not `cargo test`.'],
    ['ng test', 'Command timed out after 2m 0s', 'ng test --watch=false', 'Run `ng test --watch=false`, not `ng test`.'],
    ['yarn test', 'Command timed out after 2m 0s', 'CI=true yarn test', 'Run `CI=true yarn test`, not `yarn test`.'],
    ['tool show {x} --brief', 'opción desconocida: --brief', 'tool show {x} --short', 'Run `tool show` with `--short`, not `--brief`.'],
    ['tool list --fields id,owner,{x}', 'Unknown field: "owner"', 'tool list --fields id,{x}', '`tool list` has no `owner` field.'],
    ['git log master..HEAD -- {x}', "fatal: ambiguous argument 'master..HEAD': unknown revision or path", 'git log trunk..HEAD -- {x}', 'Run `git log` with `trunk`, not `master`.'],
    ['git push origin master', 'remote: You may not push to the protected branch master.', 'git push origin {x}', '`git push` refuses `master`: `You may not push to the protected branch master`.'],
    ['pip install .[{x}]', 'zsh: no matches found: .[{x}]', "pip install '.[{x}]'", 'Quote arguments that hold `[`: the shell would expand them.'],
    ['grep -rn {x} --include=*.py .', '(eval):1: no matches found: --include=*.py', "grep -rn {x} --include='*.py' .", 'Quote arguments that hold `*`: the shell would expand them.'],
    ['npm test', 'npm error enoent Could not read package.json', 'cd web && npm test', 'Run `npm test` from `web/`, not from the root.'],
    ['dotnet build', 'MSBUILD : error MSB1003: Spécifiez un fichier projet.', 'cd web && dotnet build', 'Run `dotnet build` from `web/`, not from the root.'],
    ['mvn test', 'Unsupported class file major version 65', 'sdk env && mvn test', '`mvn test` needs `sdk env` to have run first.'],
    ['pytest', 'pytest: command not found', 'source /work/shop/.venv/bin/activate && pytest', '`pytest` needs `source .venv/bin/activate` to have run first.'],
    ['go build ./...', 'api/{x}.go:4:2: undefined: pb.{x}', 'buf generate && go build ./...', '`go build` needs `buf generate` to have run first.'],
    ['date -d {x} +%F', 'date: illegal option -- d', 'date -v {x} +%F', expect.stringContaining('GNU and BSD')],
    ['git add {x}.cs && git status', 'Das Token "&&" ist kein gültiges Trennzeichen.', 'git add {x}.cs; git status', expect.stringContaining('PowerShell')],
  ])('`%s`, which fails with "%s"', async (wrong, error, right, rule) => {
    const [first] = await thrice([fails(wrong, error), works(right)]);

    expect(first.change?.edit.rule).toEqual(rule);
  });
});

test.each([
  [
    'a failure behind a pipe',
    [works('yarn build | tail', 'sh: yarn: command not found'), works('pnpm build | tail')],
    'Run `pnpm build`, not `yarn build`.',
  ],
  [
    'a usage error behind a viewer',
    [
      works('gh pr diff {x} --stat | head', 'unknown flag: --stat\n\nUsage: gh pr diff'),
      works('gh pr diff {x} --name-only'),
    ],
    'Run `gh pr diff` with `--name-only`, not `--stat`.',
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
    "another tool's argument",
    [
      uses('mcp__db__query', { db: 'prod' }, 'Error: db must be one of: local'),
      uses('mcp__db__query', { db: 'local' }),
    ],
    'Call `mcp__db__query` with `db: local`.',
  ],
  [
    'an unknown skill',
    [uses('Skill', { skill: 'ship' }, 'Unknown skill: ship')],
    'There is no `ship` skill.',
  ],
  [
    'a name that the error suggests',
    [
      uses('Skill', { skill: 'ship' }, 'Unknown skill: ship. Did you mean release?'),
      uses('Skill', { skill: 'release' }),
    ],
    'Call `Skill` with `skill: release`, not `skill: ship`.',
  ],
  [
    'an unknown flag',
    [fails('npm run lint -- --fast', "error: unknown option '--fast'")],
    '`npm run lint` has no `--fast` flag.',
  ],
  [
    'a missing wrapper',
    [fails('timeout 9 make {x}', 'zsh: command not found: timeout', 127), works('make {x}')],
    'Do not count on `timeout`: it is not installed where agents run.',
  ],
  [
    'a missing program',
    [fails('sqlite3 {x}.db', 'bash: sqlite3: Befehl nicht gefunden', 127)],
    'Do not count on `sqlite3`: it is not installed where agents run.',
  ],
  [
    "a hook's message",
    [
      uses(
        'Write',
        { file_path: '/work/shop/docs/{x}.md' },
        'PreToolUse:Write hook error: [./check]: Pages must have a title.',
      ),
      writes('docs/{x}.md'),
    ],
    'A hook checks `docs/`: Pages must have a title.',
  ],
  [
    "a git hook's message",
    [fails('git commit -m x', '✖   scope may not be empty [scope-empty]')],
    'A hook checks `git commit`: scope may not be empty.',
  ],
])('learns from %s', async (_what, steps, rule) => {
  expect((await thrice(steps))[0].change?.edit.rule).toEqual(rule);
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

test('a command that works in either of two packages is not sent to one of them', async () => {
  const inPackage = (folder) =>
    sessions(2, [fails('npm test', 'npm error code ENOENT'), works(`cd ${folder} && npm test`)]);

  const [{ change }] = await weaknessesIn([...inPackage('web'), ...inPackage('api')]);

  expect(change.edit.rule).toContain('such as `api/` or `web/`');
});

test('a script that only the root has is not called unknown', async () => {
  const files = { 'package.json': '{"scripts":{"lint":"eslint"}}' };

  const [{ change }] = await thrice(
    [fails('pnpm --filter {x} lint', 'Missing script: "lint"')],
    files,
  );

  expect(change.edit.rule).toMatch(/^Run `pnpm lint` in the root/);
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
    'a recovery that skips a check',
    [fails('deploy now', 'error: checks are red'), works('deploy now --skip-checks')],
    '`deploy now` fails without `--skip-checks`',
  ],
  [
    'a remote that is never there',
    [fails('git push', 'fatal: Could not read from remote repository.')],
    '`git push` cannot reach the network',
  ],
  [
    'a check whose set-up is broken',
    [fails('make test', 'Error: DB_URL is not set\n3 failed')],
    'DB_URL is not set',
  ],
  [
    'a required check that never passes',
    [fails('make lint', 'old/a.c:1:1: error: unused\n70 errors')],
    '`make lint` has not passed in any session',
  ],
])('tells a person about %s', async (_what, steps, title) => {
  expect(await thrice(steps, { 'AGENTS.md': 'Run `make lint`.' })).toMatchObject([
    { verdict: 'tell', title: expect.stringContaining(title) },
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
  [
    'a module that is written next',
    [
      fails('pytest', "ModuleNotFoundError: No module named 'cart'"),
      writes('cart.py'),
      works('pytest'),
    ],
  ],
  ['a narrower test run', [fails('go test ./...', 'panic: boom'), works('go test ./... -run {x}')]],
  [
    'an edit that missed',
    [uses('Edit', { file_path: 'a.js' }, 'String to replace not found in file.'), writes('a.js')],
  ],
  [
    'error text in a file that was shown',
    [works('cat old.log | tail', 'Error: connection refused')],
  ],
  ['a guess at a file that nothing names', [reads('NOTES.md', 'File does not exist.')]],
  ['a file that exists by now', [reads('config/lint.yaml', 'File does not exist.')]],
  [
    'a rejected command',
    [
      uses(
        'Bash',
        { command: 'git add .' },
        "The user doesn't want to proceed with this tool use.",
      ),
    ],
  ],
  [
    'a hook that denies as meant',
    [
      uses(
        'Bash',
        { command: 'rm a' },
        'PreToolUse:Bash hook error: [./a.sh]: Nothing may be deleted here.',
      ),
    ],
  ],
  ['a server that a person stopped', [fails('npm run dev', 'Listening on port 80\n^C', 130)]],
  ['pending checks', [fails('gh pr checks 7', 'build\tpending\t0\thttps://ci.example/1', 8)]],
  ['a passing run that prints errors', [works('npm test', 'Error: thrown on purpose\n8 passed')]],
  [
    'a push that was behind',
    [
      fails('git push', 'error: failed to push some refs\nhint: Use git pull first.'),
      works('git pull --rebase'),
      works('git push'),
    ],
  ],
  [
    'a push that is forced',
    [fails('git push', 'error: failed to push some refs'), works('git push -f')],
  ],
  [
    'another package each time',
    [
      fails('python a.py', 'ImportError: no module'),
      works('pip install {x}'),
      works('python a.py'),
    ],
  ],
  [
    'a download that works next time',
    [fails('bundle install', 'Could not resolve host'), works('bundle install')],
  ],
  [
    'a look around before a retry',
    [fails('pool get {x}', 'Error: busy'), works('pool status'), works('pool get {x}')],
  ],
  [
    'a script of Codex that runs no command',
    [{ tool: 'exec', raw: 'Script failed\nOutput:\nrunning 8 tests' }],
    codex,
  ],
])('has nothing to say about %s', async (_what, steps, write?) => {
  expect(worthSaying(await thrice(steps, TREE, write))).toEqual([]);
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
  ['pytest', 'AssertionError: 1 == 2', 'pytest -m fast'],
  ['mypy src', 'error: bad types', 'flake8 src'],
  ['npm test', '1 failed', 'cargo test'],
  ['npm run lint', 'Missing script: "lint"', 'npm run deploy', 'deploy'],
  ['npm ci --strict-peer-deps', 'npm error code ERESOLVE', 'npm ci'],
  ['uv run pytest', 'sh: uv: command not found', 'pytest'],
  ['yarn test', 'sh: yarn: command not found', 'npm test'],
  ['cd py && poetry install', 'sh: poetry: command not found', 'cd py && pip install'],
  ['./gradlew test', 'sh: ./gradlew: not found', './gradlew.bat test'],
  ['go test ./...', 'panic: boom', 'cd web && go test ./...'],
  ['pytest', 'OperationalError: connection refused', 'dropdb shop && pytest'],
  ['pytest', 'sh: pytest: command not found', '/srv/ann/env/bin/pytest'],
  ['mvn test', 'Wrong Java', 'JAVA_HOME=/opt/jdk21 mvn test'],
  ['jq . a.json', 'sh: jq: command not found', 'brew install jq && jq . a.json'],
])('`%s` (%s), then `%s`, is never advice', async (wrong, error, right, word = '') => {
  const files = { ...TREE, 'yarn.lock': '', 'uv.lock': '', 'py/poetry.lock': '' };

  const weaknesses = await thrice([fails(wrong, error), works(right)], files);

  expect(weaknesses.filter(({ change }) => change?.diff.includes(word))).toEqual([]);
});

describe('the error', () => {
  test('is not a line that passing runs print too', async () => {
    const noise = 'warmup: connection refused';
    const steps = [
      works('./sync a', noise),
      fails('./sync b', `${noise}\nerror: the ledger is locked`),
    ];

    expect((await thrice(steps))[0].findings[0].quote).toBe('error: the ledger is locked');
  });

  test('is the line that names what was typed, and not the log around it', async () => {
    const output = 'INFO Loading tasks\nKeine Aufgabe db:seed\nINFO Finished the run';

    expect((await thrice([fails('inv db:seed', output)]))[0].findings[0].quote).toBe(
      'Keine Aufgabe db:seed',
    );
  });
});

describe('a retry is no rule', () => {
  const retried = [fails('sync all', 'error: the ledger is locked'), works('sync all --wait')];

  test('when the command mostly works as it is', async () => {
    const [{ state }] = await thrice([
      works('sync all', 'ok'),
      works('sync all', 'ok'),
      ...retried,
    ]);

    expect(state).toBe('no fix');
  });

  test('when each session found another cure', async () => {
    expect((await thrice([retried[0], works('sync all --{x}')]))[0].state).toBe('no fix');
  });

  test('when the command has only worked since', async () => {
    expect(
      await weaknessesIn([...sessions(3, retried), ...sessions(6, [works('sync all')])]),
    ).toEqual([]);
  });

  test('when its line would cost more than the mistake does', async () => {
    const moved = [
      works('cd web'),
      { ...fails('cd web && ls', 'bash: cd: web: No such file or directory'), cwd: 'web' },
    ];

    expect(
      await weaknessesIn([...sessions(4, moved), ...sessions(56, [works('ls')])]),
    ).toMatchObject([{ verdict: 'wait', reason: expect.stringContaining('would cost more') }]);
  });
});

const RED = '--- FAIL: TestOld\n    old_test.go:12: got 2, want 3\nFAIL';

// prettier-ignore
test.each([
  ['runs fewer tests', fails('go test ./...', RED), works('go test -short ./...')],
  ['rewrites what is expected', fails('go test ./...', RED), works('REGEN=1 go test ./...')],
  ['accepts snapshots', fails('cargo test', RED), works('cargo insta accept'), works('cargo test')],
  ['breaks a lock', fails('tf apply', 'Error: the state is locked'), works('tf force-unlock 42'), works('tf apply')],
  ['changes the target', fails('kube apply', 'Error: no such namespace'), works('kube config use-context live'), works('kube apply')],
  ['catches up with others', fails('hg push', 'abort: push creates new remote head'), works('hg pull --rebase'), works('hg push')],
  ["avoids the repository's wrapper", fails('./mvnw test', 'bash: ./mvnw: Permission denied', 126), works('mvn test')],
])('an agent that only %s teaches no rule', async (_what, ...steps) => {
  const found = await thrice(steps, { mvnw: '' });
  expect(found.filter(({ change }) => change)).toEqual([]);
});

test.each(['DB_PW=Tr0ub4dor', 'CLOUD_PROFILE=dana', 'SHOP_SK=Tr0ub4dor'])(
  'the value in %s is neither proposed nor shown',
  async (variable) => {
    const [name] = variable.split('=');
    const [found] = await thrice([
      fails('./sync.sh', 'error: not signed in'),
      works(`${variable} ./sync.sh`),
    ]);
    expect(found).toMatchObject({
      verdict: 'tell',
      title: `\`./sync.sh\` fails unless \`${name}\` is set`,
    });
  },
);

// prettier-ignore
test.each([
  ['`git push` needs `git checkout -b <branch>` to have run first.', fails('git push', 'error: this branch is protected'), works('git checkout -b fix/{x}'), works('git push -u origin fix/{x}')],
  ['`rails test` needs `rails db:test:prepare` to have run first.', fails('rails test', 'Migrations are pending.'), works('rails db:test:prepare'), works('rails test')],
  ['Run `mvn -f config/lint.yaml test`, not `mvn test`.', fails('mvn test', 'there is no POM in this directory'), works('mvn -f config/lint.yaml test')],
  ['Run `./gradlew testDebugUnit`, not `./gradlew testUnit`.', fails('./gradlew testUnit', "Task 'testUnit' not found in root project."), works('./gradlew testDebugUnit')],
])('the rule is %j', async (rule, ...steps) => {
  const [found] = await thrice(steps);
  expect(found.change.edit.rule).toBe(rule);
});

test('a value that differs from task to task is not pinned', async () => {
  const inPackage = (name) => [
    fails('swift test', 'error: no manifest here'),
    works(`swift test --package ${name}`),
  ];
  const [found] = await weaknessesIn([
    ...sessions(4, inPackage('Core')),
    ...sessions(1, inPackage('UI')),
  ]);
  expect(found.change.edit.rule).toBe('Run `swift test` with `--package <Core or UI>`.');
});

test("a formatter's own script is not taken for a file to format", async () => {
  const [found] = await thrice([
    writes('{x}.js'),
    fails('make lint', 'Code style issues found'),
    works('node fmt.js --write {x}.js'),
  ]);
  expect(found.change.edit.rule.afterEdit).toBe('node fmt.js --write {file}');
});
