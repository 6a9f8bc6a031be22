import { expect, test } from 'vitest';
import { commandsIn } from '../../src/guard/command.ts';
import { entriesFor, refusalOf } from '../../src/guard/rules.ts';

const run = (command) => ({ type: 'command', command });
const isBlocked = (block, command, unless?) =>
  Boolean(refusalOf([{ id: 'x', block, unless }], run(command), () => []));
const encoded = Buffer.from('git push -f', 'utf16le').toString('base64');

test.each([
  ['sudo', ['sudo -u app make', 'a | sudo tee x', 'nice sudo ls', 'sudo -v'], ['echo sudo']],
  ['sudo *', ['sudo make'], ['make']],
  ['timeout *', ['timeout 5 make'], ['make']],
  ['xargs -r', ['ls | xargs -r rm', 'xargs -rn 1 rm'], ['ls | xargs rm -r']],
  ['sudo pip install', ['sudo -H pip install x', 'sudo sh -c "pip install x"'], ['pip install']],
  ['sudo -u postgres psql', ['sudo -E -u postgres psql'], ['sudo -u app psql', 'psql']],
  ['timeout 60 go test', ['timeout 5m go test', 'timeout $T go test'], ['go test']],
  ['time make', ['time make', '/usr/bin/time -f %e make'], ['make']],
  ['env CI=1 make', ['CI=1 make', 'env CI=1 make'], ['make']],
  ['env', ['env | sort'], ['env CI=1 make']],
  [
    'make',
    ['sudo -k make', 'timeout --signal KILL 5 make', 'wsl -d Debian make'],
    ['command -v make'],
  ],
  [
    'git push -f',
    ['trim git push -f', 'trim raw git push -uf', 'cd web && trim -v sudo git push -f'],
    [
      'trim git push',
      'trim grep "git push -f"',
      'trim echo git push -f',
      'trim one two git push -f',
      'echo git push -f',
      'man git push -f',
      'ssh host git push -f',
    ],
  ],
  [
    'npm',
    ['trim npm ci'],
    ['which npm npx', 'brew install npm -q', 'pnpm add npm', 'tool npm', 'tool add npm yarn'],
  ],
  ['open', ['open a.html'], ['browser open a.html']],
  ['./deploy.sh', ['./deploy.sh'], ['shellcheck ./deploy.sh other.sh']],
  [
    'pip install',
    ['trim pip install a'],
    ['uv pip install a', 'trim uv pip install a', '$PY -m pip install a', 'box run pip install a'],
  ],
  [
    'trim bun',
    ['trim bun test', 'CI=1 trim bun run lint | tail'],
    ['bun test', 'trim git status', 'trim raw bun test'],
  ],
  ['pytest', ['pytest --version'], ['uv run pytest', 'python -m pytest']],

  [
    'pnpm run dev',
    ['pnpm --filter web run dev', 'pnpm -w run dev', 'pnpm dev'],
    ['pnpm add run dev'],
  ],
  ['npm -s run dev', ['npm run -s dev', 'npm --loglevel warn -s run-script dev'], ['npm run dev']],
  ['npm --prefix web run dev', ['npm --prefix web run dev'], ['npm --prefix api run dev']],

  ['rm -rf', ['rm -fr a', 'rm -r -f a', 'rm -vrf a'], ['rm -r a', 'rm -r -- -file']],
  ['git push -f', ['git push -uf origin', 'git -C web push -fu'], ['git push -ofast']],
  [
    'git commit -n',
    ['git commit -anm x', 'git commit -m go -qn'],
    ['git commit -am"no more"', 'git commit -uno', 'git commit -m "-not this"'],
  ],
  ['git status -uno', ['git status -uno'], ['git status -uall']],
  ['docker run -t', ['docker run -it a'], ['docker run a find -type f']],
  ['go test -c', ['go test -c'], ['go test -cover', 'go test -race']],
  ['find -a', ['find . -a'], ['find . -name x']],
  ['./tool -v', ['./tool -v'], ['./tool -verify']],

  [
    'yarn add',
    ['YARN.CMD add a', 'yarn.ps1 add', String.raw`C:\bin\yarn.cmd add a`, 'call yarn.bat add'],
    ['yarn.cmd test'],
  ],
  [
    'npm ci',
    [String.raw`& "C:\Program Files\npm.cmd" ci`, String.raw`cmd /c "C:\My Tools\npm.cmd" ci`],
    ['pnpm.cmd ci'],
  ],
  ['npm run dev', ['npm.cmd -s run dev'], ['npm.cmd run build']],
  ['./gradlew clean', [String.raw`.\gradlew.bat clean`], ['gradle clean']],
  ['gradlew.bat', ['./gradlew.bat test'], ['./gradlew test']],
  [
    'git push -f',
    [
      'Git.exe push -uf',
      'pwsh -c "cd web; git push -f"',
      'PowerShell.exe -ExecutionPolicy Bypass -command git push -f',
      'powershell "& { git push -f }"',
      `pwsh -EncodedCommand ${encoded}`,
      'cmd.exe /d /s /C "cd web && git push -f"',
      'cmd //c git push -f',
    ],
    [
      'cmd /c git commit -m "a && git push -f"',
      `pwsh -c "echo 'git push -f'"`,
      'powershell -File say.ps1 "git push -f"',
    ],
  ],
  ['powershell', ['powershell -Command ls', 'powershell -File a.ps1'], ['ls']],
])('the block rule %j', (block, stops, allows) => {
  expect([...stops, ...allows].filter((it) => isBlocked(block, it))).toEqual(stops);
});

test.each(['trim make lint', 'trim raw make lint'])(
  '%j counts as the required check',
  (command) => {
    const rules = [{ id: 'x', require: ['make lint'], before: 'git commit' }];
    const log = entriesFor(rules, { type: 'edit', paths: ['a.go'] });
    const commit = () => refusalOf(rules, run('trim git commit -m x'), () => log);

    expect(commit()).toBeDefined();
    log.push(...entriesFor(rules, run(command)));
    expect(commit()).toBeUndefined();
  },
);

test('a ban lets through the prefix that it advises', () => {
  const rules = [{ id: 'x', block: 'go test', say: 'Run `./with-db.sh go test`.' }];
  const refuses = (command) => Boolean(refusalOf(rules, run(command), () => []));

  expect(['./with-db.sh go test', 'trim go test'].map(refuses)).toEqual([false, true]);
});

test('an exception is found among joined flags, and in a wrapper only if the rule names it', () => {
  expect(isBlocked('git clean -f', 'git clean -fn', ['-n'])).toBe(false);
  expect(isBlocked('git clean -f', 'nice -n 5 git clean -f', ['-n'])).toBe(true);
  expect(isBlocked('sudo', 'sudo -n make', ['-n'])).toBe(false);
});

test.each([
  [
    'pytest',
    [
      'pytest -v',
      'trim pytest',
      'trim raw uv run pytest',
      'poetry -C api run pytest',
      'uv run --with httpx python3 -u -m pytest',
      'timeout 60 conda run -n shop pytest',
      'uv run sh -c "pytest -q"',
      'coverage run -m pytest',
      'docker compose exec -T api pytest',
      String.raw`.venv\Scripts\python.exe -m pytest`,
    ],
    [
      'pytest --version',
      'uv run pytest -V',
      'python -m pytest -h',
      'pytest --collect-only -q',
      'uv add pytest',
      'which pytest',
      'trim pytest --version',
      'trim pip show pytest',
      'uv run --with pytest ruff',
      'python -m pip install pytest',
      'python tool.py -m pytest',
    ],
  ],
  [
    'eslint',
    ['npx -y eslint@9 .', 'pnpm -F web exec eslint .', 'yarn eslint .', 'npm exec -- eslint .'],
    ['npx eslint -v', 'yarn add eslint', 'npm view eslint'],
  ],
  ['rspec', ['bundle exec rspec'], ['bundle info rspec']],
  ['npm test', ['mise x node@22 -- npm test', 'npm.cmd test'], ['npm test -- --help']],
  ['uv run pytest', ['uv run --extra dev pytest', 'uv run python -m pytest'], ['pytest']],
  ['python -m pytest', ['python3 -m pytest'], ['python -m mypy']],
  ['timeout 60 make test', ['make test', 'timeout 9 make test'], ['make -kn test', 'timeout 9 ls']],
  ['cargo publish --dry-run', ['cargo publish --dry-run'], ['cargo publish']],
])('the check %j', (check, satisfying, others) => {
  const gate = { id: 'x', require: [check], before: 'git commit' };
  const all = [...satisfying, ...others];
  const passesInChain = (it) =>
    !refusalOf([gate], run(`${it} && git commit`), () => [['edited', 'x']]);

  expect(all.filter((it) => entriesFor([gate], run(it)).length > 0)).toEqual(satisfying);
  expect(all.filter(passesInChain)).toEqual(satisfying);
});

test('a gate also stands before a command that a runner starts', () => {
  const gate = { id: 'x', require: ['pytest'], before: 'twine upload' };

  expect(refusalOf([gate], run('uvx twine upload'), () => [['edited', 'x']])).toBeDefined();
});

test.each(['sudo ', 'npx ', 'cmd /c ', 'env A=1 '])('%j without end is one command', (word) => {
  const line = `${word.repeat(5000)}ls`;

  expect(commandsIn(line)).toHaveLength(1);
  expect(entriesFor([{ id: 'x', require: ['make'], before: 'stop' }], run(line))).toEqual([]);
});
