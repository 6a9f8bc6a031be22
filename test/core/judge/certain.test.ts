import { expect, test } from 'vitest';
import { filesAfter, groundsOf, judged, weaknessesIn } from '../../support/analysis.ts';
import {
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  sessions,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

/** Three sessions with the same steps. `{x}` stands for another name in each. */
function thrice(steps, files = {}) {
  const filled = (name) => JSON.parse(JSON.stringify(steps).replaceAll('{x}', name));
  return weaknessesIn(
    ['cart', 'tax', 'stock'].map((name) => claudeCode(filled(name))),
    files,
  );
}
const advised = (weaknesses) => weaknesses.filter(({ verdict }) => verdict !== 'wait');
const RETRY = failsThenWorks('npm test', 'pnpm test');
const [, FAILURE, SUCCESS] = RETRY;
const RED = '--- FAIL: TestOld\n    old_test.go:12: got 2, want 3\nFAIL';

// prettier-ignore
test.each([
  ['python {x}.py --pr 1', 'zsh: command not found: python', 'python3 {x}.py --pr 1', 'Run `python3`, not `python`.'],
  ['pytest', "ModuleNotFoundError: No module named 'shop'", 'uv run pytest', 'Run `uv run pytest`, not `pytest`.'],
  ['rspec spec/{x}_spec.rb', 'You have already activated rake 13', 'bundle exec rspec spec/{x}_spec.rb', 'Run `bundle exec rspec`, not `rspec`.'],
  ['python -m mypy {x}.py', 'python: No module named mypy', 'poetry run mypy {x}.py', 'Run `poetry run mypy`, not `python -m mypy`.'],
  ['mvn test', 'Das Plugin erfordert Maven 3.9', './mvnw test', 'Run `./mvnw test`, not `mvn test`.'],
  ['phpunit {x}Test.php', 'sh: 1: phpunit: not found', '/work/shop/vendor/bin/phpunit {x}Test.php', 'Run `vendor/bin/phpunit`, not `phpunit`.'],
  ['docker-compose up -d', 'bash: docker-compose: command not found', 'docker compose up -d', 'Run `docker compose up`, not `docker-compose up`.'],
  ['npm run typecheck', 'npm error Missing script: "typecheck"', 'npm run type-check', 'Run `npm run type-check`, not `npm run typecheck`.'],
])('`%s` (%s), then `%s`, is certain', async (wrong, error, right, rule) => {
  const found = await thrice([fails(wrong, error), works(right)]);

  expect(found).toMatchObject([{ change: { edit: { rule } } }]);
});

test('a failure behind a pipe is one too', async () => {
  const [{ change }] = await thrice([
    works('yarn build | tail', 'sh: yarn: command not found'),
    works('pnpm build | tail'),
  ]);

  expect(change.edit.rule).toBe('Run `pnpm build`, not `yarn build`.');
});

// prettier-ignore
test.each([
  ['terraform apply', 'Error: error asking for approval', 'terraform apply -auto-approve'],
  ['git commit', 'error: hook failed', 'git commit --no-verify'],
  ['git add .env', 'error: the path is ignored', 'git add -f .env'],
  ['cargo test', 'error: snapshot differs', 'INSTA_UPDATE=always cargo test'],
  ['kubectl get pods -n staging', 'Error from server (Forbidden): permission denied', 'kubectl get pods -n production'],
  ['pytest tests/a.py', 'AssertionError: 1 == 2', 'cat tests/a.py'],
  ['pytest', 'AssertionError: 1 == 2', 'pytest -m fast'],
  ['mypy src', 'error: bad types', 'flake8 src'],
  ['npm test', '1 failed', 'cargo test'],
  ['npm run test', 'error: it is red', 'npm run lint'],
  ['npm run lint', 'Missing script: "lint"', 'npm run deploy'],
  ['npm ci --strict-peer-deps', 'npm error code ERESOLVE', 'npm ci'],
  ['uv run pytest', 'sh: uv: command not found', 'pytest'],
  ['yarn test', 'sh: yarn: command not found', 'npm test'],
  ['cd py && poetry install', 'sh: poetry: command not found', 'cd py && pip install'],
  ['./gradlew test', 'sh: ./gradlew: not found', './gradlew.bat test'],
  ['./mvnw test', 'bash: ./mvnw: Permission denied', 'mvn test'],
  ['go test ./...', RED, 'go test -short ./...'],
  ['go test ./...', RED, 'go vet ./...'],
  ['go test ./...', 'panic: boom', 'cd web && go test ./...'],
  ['pytest', 'OperationalError: connection refused', 'dropdb shop && pytest'],
  ['pytest', 'sh: pytest: command not found', '/srv/ann/env/bin/pytest'],
  ['make install', 'error: Permission denied', 'sudo make install'],
  ['mvn test', 'Wrong Java', 'JAVA_HOME=/opt/jdk21 mvn test'],
  ['jq . a.json', 'sh: jq: command not found', 'brew install jq && jq . a.json'],
  ['npm test', 'Error: Timeout of 50ms exceeded', 'npm test'],
])('`%s` (%s), then `%s`, is never advice', async (wrong, error, right) => {
  const files = { 'yarn.lock': '', 'uv.lock': '', 'py/poetry.lock': '', mvnw: '' };

  expect(advised(await thrice([fails(wrong, error), works(right)], files))).toEqual([]);
});

// prettier-ignore
test.each([
  ['is in only two sessions', sessions(2, [...RETRY, ...RETRY])],
  ['is not the very next call', sessions(3, [FAILURE, writes('a.js'), SUCCESS])],
  ['fails too', sessions(3, [FAILURE, fails('pnpm test', 'error: it is red')])],
  ['only went to the background', sessions(3, [FAILURE, works('pnpm test', 'Started.', { run_in_background: true })])],
  ['has other arguments', sessions(3, [FAILURE, works('pnpm test cart')])],
  ['differs in each session', ['pnpm', 'yarn', 'bun'].map((it) => claudeCode([FAILURE, works(`${it} test`)]))],
  ['follows another error each time', ['no such script', 'the cache is locked', 'out of memory'].map((it) => claudeCode([fails('npm test', `error: ${it}`), SUCCESS]))],
  ['is not needed in a later session', [...sessions(3, RETRY), claudeCode([works('npm test')])]],
])('a retry that %s is counted, with no advice', async (_what, transcripts) => {
  expect(advised(await weaknessesIn(transcripts))).toEqual([]);
});

test('a mistake that agents no longer make stays listed', async () => {
  expect(await weaknessesIn([...sessions(3, RETRY), ...sessions(6, [SUCCESS])])).toMatchObject([
    { state: 'stopped', sources: 3, sessionsSince: 6 },
  ]);
});

test.each([
  ['a missing program', [fails('sqlite3 {x}.db', 'bash: sqlite3: command not found', 127)]],
  ['a fixer', [fails('make lint', 'Diff in the file src/a.rs:3'), works('cargo fmt')]],
  ['another folder', [fails('npm test', 'npm error code ENOENT'), works('cd web && npm test')]],
  ['an unknown skill', [uses('Skill', { skill: 'ship' }, 'Unknown skill: ship')]],
])('%s is a count', async (_what, steps) => {
  expect(await thrice(steps)).toMatchObject([{ by: 'count', sources: 3, verdict: 'wait' }]);
});

test.each([
  ['a search with no match', [fails('rg discount src', '')]],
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
    'an edit that missed',
    [uses('Edit', { file_path: 'a.js' }, 'String to replace not found in file.')],
  ],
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
])('%s is routine', async (_what, steps) => {
  expect((await thrice(steps)).filter(({ state }) => state !== 'routine')).toEqual([]);
});

test("a variable's value is not shown", async () => {
  const found = await thrice([
    fails('./sync.sh', 'error: not signed in'),
    works('SHOP_SK=Tr0ub4dor ./sync.sh'),
  ]);

  expect(
    JSON.stringify(found.map(({ title, reason, change }) => [title, reason, change])),
  ).not.toContain('Tr0ub4dor');
});

const npmTest = sessions(3, RETRY);
const wrapped = sessions(
  3,
  failsThenWorks('tidy bun run test', 'bun run test', "error: unrecognized subcommand 'bun'"),
);
const mended = async (files, transcripts = npmTest) =>
  filesAfter((await weaknessesIn(transcripts, files))[0].change, files);

test('one change mends every line that teaches the mistake, in every file, and nothing else', async () => {
  const filesWith = (command) => ({
    'CLAUDE.md': `Run \`${command}\`.\r\n\r\n\`\`\`sh\r\nnpm test:e2e\r\n${command} # all\r\n\`\`\`\r\n`,
    'AGENTS.md': `# Shop\n\nRun \`${command} -- cart\`. Then run \`${command}\``,
    'src/CLAUDE.md': `Run \`${command}\` here too.\n`,
    '.claude/rules/test.md': `Tests: \`${command}\`\n`,
    '.claude/skills/ship/SKILL.md': `1. Run \`npm ci\`.\n2. Run \`${command}\`.\n`,
    '.claude/commands/fix.md': `Finish with \`${command}\`.\n`,
  });
  const others = {
    'docs/package.json': '{}',
    'docs/CLAUDE.md': 'Run `npm test`.\n',
    'README.md': 'Run `npm test`.\n',
  };

  expect(await mended({ ...filesWith('npm test'), ...others })).toEqual(filesWith('pnpm test'));
});

test('a line that asks only for the dropped prefix gets an exception, and its examples are mended', async () => {
  const text = (command, more = '') =>
    `\`\`\`\n${command}\ntidy git log\n\`\`\`\n\n\`tidy\` is fast.\n\nAlways prefix commands with \`tidy\`.${more}\n`;

  expect(await mended({ 'CLAUDE.md': text('tidy bun install') }, wrapped)).toEqual({
    'CLAUDE.md': text('bun install', ' Exception: run `bun` without `tidy`.'),
  });
});

test.each([
  [
    'an exception',
    wrapped,
    'Always prefix commands with `tidy`.\n\nIn a chain, also use `tidy`.\n',
  ],
  ['a mended line', npmTest, 'Run `npm test`.\n'],
  ['a new line', npmTest, '# Shop\n'],
])('after %s, no second change is needed', async (_what, transcripts, text) => {
  const files = await mended({ 'CLAUDE.md': text }, transcripts);

  expect(await weaknessesIn(transcripts, files, undefined, '2036-01-01T00:00:00Z')).toMatchObject([
    { state: 'covered', saidAt: expect.stringMatching(/^CLAUDE.md:/) },
  ]);
});

test('a generated block is edited with a warning', async () => {
  const text = '<!-- tidy-notes v2 -->\n\nUse `tidy` everywhere.\n\n<!-- /tidy-notes -->\n';

  const [{ change }] = await weaknessesIn(wrapped, { 'AGENTS.md': text });

  expect(change.warnings.join()).toContain('generated `tidy-notes` block');
});

test('a locked line that causes the failure is reported, and not contradicted elsewhere', async () => {
  const text = '<!-- LOCKED -->\nRun `npm test`.\n<!-- END LOCKED -->\n';

  expect(await weaknessesIn(npmTest, { 'AGENTS.md': text })).toMatchObject([
    { verdict: 'tell', reason: expect.stringContaining('AGENTS.md:2') },
  ]);
});

const byCodex = sessions(3, RETRY, codex);

// prettier-ignore
test.each([
  [['CLAUDE.md'], npmTest, { 'CLAUDE.md': '# C\n', 'AGENTS.md': '# A\n' }],
  [['AGENTS.md'], npmTest, { 'CLAUDE.md': '@AGENTS.md\n', 'AGENTS.md': '# A\n' }],
  [['AGENTS.md'], npmTest, { 'CLAUDE.md': 'See AGENTS.md.\n', 'AGENTS.md': '# A\n' }],
  [['AGENTS.md'], npmTest, { 'CLAUDE.md': { link: 'AGENTS.md' }, 'AGENTS.md': '# A\n' }],
  [['AGENTS.md'], byCodex, { 'CLAUDE.md': '# C\n' }],
  [['AGENTS.md', 'CLAUDE.md'], [...npmTest, ...byCodex], { 'CLAUDE.md': '# C\n', 'AGENTS.md': '# A\n' }],
  [['AGENTS.md', 'CLAUDE.md'], npmTest, { 'CLAUDE.md': '# Shop\n\nBe brief.\n', 'AGENTS.md': '# Shop\n\nBe brief.\n' }],
  [['AGENTS.md', 'CLAUDE.md'], byCodex, { 'CLAUDE.md': 'Run `npm test`.\n', 'AGENTS.md': '# A\n' }],
])('the change is made in %j, for the agents that erred (%#)', async (paths, transcripts, files) => {
  expect(Object.keys(await mended(files, transcripts)).sort()).toEqual(paths);
});

test("evidence from one named subagent goes to that subagent's definition", async () => {
  const family = (sessionId) => [
    claudeCode([uses('Agent', { subagent_type: 'tester' })], {
      sessionId,
      toolUseResult: { agentId: 'a' },
    }),
    claudeCode(RETRY, { sessionId, agentId: 'a' }),
  ];
  const files = {
    'CLAUDE.md': '# Shop\n',
    '.claude/agents/tester.md': '---\nname: tester\n---\n\nTest.\n',
  };

  expect(Object.keys(await mended(files, ['x', 'y', 'z'].flatMap(family)))).toEqual([
    '.claude/agents/tester.md',
  ]);
});

test('a mended line outranks a slightly more frequent new one', async () => {
  const others = sessions(4, failsThenWorks('python x.py', 'python3 x.py'));

  const weaknesses = await weaknessesIn([...others, ...npmTest], {
    'AGENTS.md': 'Run `npm test`.\n',
  });

  expect(weaknesses.map(({ change }) => change.edit.kind)).toEqual(['amend', 'add']);
});

test.each([
  [[{ from: 'src/cart.ts', to: 'lib/cart.ts' }], ['Prices are in `lib/cart.ts`.']],
  [[{ from: 'src/cart.ts', to: 'gone/cart.ts' }], []],
  [[], []],
])(
  'a path is mended, with no session, only if git shows where it is now: %j',
  async (moves, lines) => {
    const grounds = await groundsOf([], {
      'AGENTS.md': 'Prices are in `src/cart.ts`.\n',
      'src/tax.ts': '',
      'lib/cart.ts': '',
    });

    const { weaknesses } = await judged({
      ...grounds,
      harness: { ...grounds.harness, movesOf: async () => moves },
    });

    expect(weaknesses.map(({ change }) => change.edit.after)).toEqual(lines);
  },
);

test('commits from before a check was required have not skipped it', async () => {
  const files = {
    'AGENTS.md': 'Run `make lint` before every commit.\n',
    Makefile: 'lint:\n\tvet\n',
  };
  const commits = sessions(3, [writes('a.go'), works('git commit -m x')]);

  expect(await weaknessesIn(commits, files, undefined, '2036-01-01T00:00:00Z')).toEqual([]);
});
