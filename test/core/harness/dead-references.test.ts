import { expect, test } from 'vitest';
import { missingReferences } from '../../../src/core/harness/dead-references.ts';
import { InputError } from '../../../src/core/base/input-error.ts';
import { loadHarness } from '../../../src/core/harness/load-harness.ts';
import { isDefined } from '../../../src/core/harness/scripts.ts';
import { harnessOf } from '../../support/analysis.ts';

const deadReferences = (harness) => missingReferences(harness).filter((it) => it.isCertain);
const manifest = (name, ...scripts) =>
  JSON.stringify({
    name,
    scripts: Object.fromEntries(scripts.map((it) => [it, 'true'])),
    devDependencies: { vitest: '1' },
  });
const REPOSITORY = {
  'package.json': manifest('shop', 'lint', 'gen'),
  'apps/web/package.json': manifest('@shop/web', 'e2e', 'test'),
  'apps/web/src/page.tsx': '',
  'apps/api/package.json': manifest('@shop/api', 'migrate', 'test'),
  'apps/api/src/db/pool.ts': '',
  'apps/api/Makefile': 'include base.mk\n',
  Makefile: 'VERSION := 1\nall docs: deps\n\techo gone: x\n',
  justfile: 'alias b := build\nbuild target="x":\n  true\n',
  'mise.toml': '[tasks.ci]\nrun = "true"\n[tasks]\nfmt = "true"\n',
  'docs/guide.md': '',
  'scripts/seed.sh': '',
  'third/library': '',
  '.gitignore': 'docs/api/\n',
  '.claude/skills/ship/steps.md': '',
};
const [ROOT, API, SKILL] = ['AGENTS.md', 'apps/api/AGENTS.md', '.claude/skills/ship/SKILL.md'];
const fence = (...lines) => ['```sh', ...lines, '```'].join('\n');
const deadIn = async (path, text) =>
  deadReferences(await harnessOf({ ...REPOSITORY, [path]: text }));

test.each([
  [ROOT, 'Run `npm run gone`.', 'npm run gone', 'package.json'],
  [ROOT, 'Run `pnpm db:gone` if you change the schema.', 'pnpm db:gone', 'package.json'],
  [ROOT, 'Run `npm run gone` to generate the types.', 'npm run gone', 'package.json'],
  [ROOT, 'Run `npm run e2e`.', 'npm run e2e', 'package.json'],
  [ROOT, 'In `apps/web`, run `npm run migrate`.', 'npm run migrate', 'apps/web/package.json'],
  [ROOT, 'Run `npm run migrate` from `apps/web/`.', 'npm run migrate', 'apps/web/package.json'],
  [ROOT, 'Run `cd apps/api && npm run e2e`.', 'npm run e2e', 'apps/api/package.json'],
  [ROOT, fence('cd apps/api', 'pnpm run e2e'), 'pnpm run e2e', 'apps/api/package.json'],
  [ROOT, 'Run `pnpm -F web build`.', 'pnpm -F web build', 'package.json'],
  [ROOT, 'Run `make gone`.', 'make gone', 'Makefile'],
  [ROOT, 'Run `just gone`.', 'just gone', 'justfile'],
  [ROOT, 'Run `mise run gone`.', 'mise run gone', 'mise.toml'],
  [API, 'Run `npm run e2e`.', 'npm run e2e', 'apps/api/package.json'],
  [SKILL, fence('CI=1 npm run gone # all'), 'npm run gone', 'package.json'],
  [ROOT, 'Read `docs/règles.md`.', 'docs/règles.md', 'docs/règles.md'],
  [ROOT, 'The style is in docs/style.md.', 'docs/style.md', 'docs/style.md'],
  [ROOT, 'See [the rules](RULES.md#tests).', 'RULES.md', 'RULES.md'],
  [ROOT, '@docs/gone.md', 'docs/gone.md', 'docs/gone.md'],
  [ROOT, 'Add new routes to `apps/api/routes/`.', 'apps/api/routes/', 'apps/api/routes'],
  [ROOT, 'In `apps/api`, the view is `src/view.tsx`.', 'src/view.tsx', 'apps/api/src/view.tsx'],
  [ROOT, fence('./tools/release.sh --all'), './tools/release.sh', 'tools/release.sh'],
  [
    ROOT,
    '- Run `npm run gen`.\n- The style is in `docs/style.md`.',
    'docs/style.md',
    'docs/style.md',
  ],
  [ROOT, 'Run `npm run lint`. The style is in `docs/style.md`.', 'docs/style.md', 'docs/style.md'],
  [
    ROOT,
    'Be brief, e.g. here. The style is in\n`docs/a/style.md`.',
    'docs/a/style.md',
    'docs/a/style.md',
  ],
  [ROOT, fence('make docs', 'bash scripts/ship.sh'), 'scripts/ship.sh', 'scripts/ship.sh'],
  [API, 'The view is `src/page.tsx:12`.', 'src/page.tsx', 'apps/api/src/page.tsx'],
  [SKILL, 'Run `bash scripts/ship.sh`.', 'scripts/ship.sh', 'scripts/ship.sh'],
  [SKILL, 'Follow [it](notes.md).', 'notes.md', '.claude/skills/ship/notes.md'],
])('dead in %s: %s', async (path, text, written, likeliest) => {
  const dead = await deadIn(path, text);

  expect(dead.map((it) => [it.place.path, it.written, it.candidates[0]])).toEqual([
    [path, written, likeliest],
  ]);
  expect(dead[0].place.line.text).toContain(written);
});

test.each([
  [ROOT, 'Run `npm run lint`, `make docs`, `just b`, `mise run ci` and `mise run fmt`.'],
  [ROOT, 'Run `pnpm install`, `pnpm vitest`, `yarn tsc`, `bun test` and `npm ci`.'],
  [ROOT, 'Run `pnpm -r test`, `npm run test --workspaces` and `npm run <script>`.'],
  [ROOT, 'Run `npm run test:*` and `make -C apps/api anything`.'],
  [ROOT, 'In `apps/web`, run `npm run e2e`.'],
  [ROOT, 'Run `pnpm -F @shop/web run e2e` and `npm run e2e --prefix apps/web`.'],
  [ROOT, fence('cd elsewhere', 'npm run setup')],
  [ROOT, 'Run `npm run gen` after you change files in `apps/api/`.'],
  [ROOT, '## Web\n\nRun `npm run e2e`.'],
  [ROOT, 'All commands start in `apps/web`.\n\n## Tests\n\nRun `npm run e2e`.'],
  [ROOT, fence('cd apps/web && npm run e2e', 'npm run lint')],
  [ROOT, fence('git clone x && cd x', 'npm run setup')],
  [ROOT, 'Run `npm run lint`, not `npm run gone`.'],
  [ROOT, fence('make sure that it builds', 'pnpm 9')],
  [ROOT, 'Run `npm run gone` if it exists.'],
  [ROOT, 'The pool is `db/pool.ts`, or `apps/api/src/db/pool`.'],
  [ROOT, 'The file is `docs/guide.md`, not `docs/manual.md`.'],
  [ROOT, 'Name it well, e.g. `docs/payments.md`.'],
  [ROOT, 'The build writes the index to `docs/index.json`.\n\nRead `docs/index.json`.'],
  [ROOT, 'Read `docs/api/index.md`, `third/library/README.md` and `apps/web/dist/app.js`.'],
  [ROOT, 'Use `origin/main`, `application/json`, `Node.js` and `docs/<topic>.md`.'],
  [ROOT, 'See `../sibling/README.md` and [this](https://example.com/docs/a.md).'],
  [ROOT, '`docs/manual.md` was removed.'],
  [ROOT, 'Never put off reading the rules in `docs/manual.md`.'],
  [ROOT, '- Give each topic a page, such as\n  `docs/payments.md`.'],
  [ROOT, '- Give each topic a page, eg.\n  `docs/payments.md`.'],
  [ROOT, 'Each topic has a page (`docs/payments.md`,\nfor instance).'],
  [ROOT, 'Each topic has a page, like these:\n\n- `docs/payments.md`'],
  [ROOT, 'Give each topic a page, i.e. `docs/payments.md`.'],
  [ROOT, 'Give each topic a page along the lines of `docs/payments.md`.'],
  [ROOT, 'Give each topic a page. E.g.:\n\n`docs/payments.md`'],
  [ROOT, 'Give each topic a page, e.g. these:\n\n- `docs/payments.md`'],
  [ROOT, 'Before you change prices, read `billing/docs/prices.md`.'],
  [ROOT, 'Billing is in `../billing`.\n\nRead `docs/prices.md` and run `npm run bill` there.'],
  [ROOT, '## The billing repository\n\nRead `docs/prices.md`.'],
  [ROOT, '## Billing\n\nFollow [the prices](billing/prices.md).'],
  [ROOT, 'Run `make docs` to get [the index](docs/index.md).'],
  [ROOT, 'Run `make docs`, and read `docs/index.md`.'],
  [ROOT, '1. `npm run gen`\n2. Read `docs/index.md`.'],
  [ROOT, `${fence('npm run gen')}\n\nNow read \`docs/index.md\`.`],
  [ROOT, 'Read `docs/index.md`.\nIt is generated.'],
  [API, 'Run `npm run migrate`, then `npm run lint`. Read `src/db/pool.ts` and `docs/guide.md`.'],
  [API, 'The web app shows it in `src/page.tsx`.'],
  [SKILL, 'Run `npm run migrate`, then follow [the steps](steps.md) and `scripts/seed.sh`.'],
])('not dead in %s: %s', async (path, text) => {
  expect(await deadIn(path, text)).toEqual([]);
});

test('a folder that one of the tasks names may be made by it', async () => {
  const files = { ...REPOSITORY, [ROOT]: 'The colours are in `docs/theme/colours.css`.' };
  const Makefile = 'theme:\n\tcp -r third/theme docs/theme\n';

  expect(deadReferences(await harnessOf(files))).toHaveLength(1);
  expect(deadReferences(await harnessOf({ ...files, Makefile }))).toEqual([]);
});

test('nothing is dead by a file or a listing that is not known', async () => {
  const harness = await harnessOf({ ...REPOSITORY, [ROOT]: 'Run `npm run gone`.' });
  expect(deadReferences(harness)).toHaveLength(1);
  expect(deadReferences({ ...harness, isTreePartial: true })).toEqual([]);

  harness.configs.set('package.json', '{ "scripts": <<<<');
  expect(deadReferences(harness)).toEqual([]);
  harness.configs.delete('package.json');
  expect(deadReferences(harness)).toEqual([]);
});

test.each([
  'Tests for a thing go in `docs/thing.test.ts`.',
  'Put overrides in `docs/overrides.ts`.',
  'Run `npm run env`.',
])('%j names nothing that has to be there', async (text) =>
  expect(await deadIn(ROOT, text)).toEqual([]),
);

test('an imported picture is no problem', async () => {
  const source = { entries: ['CLAUDE.md', 'logo.png'].map((path) => ({ path, isLink: false })) };
  const read = async (path) =>
    path === 'CLAUDE.md' ? '@logo.png' : Promise.reject(new InputError('Not text.'));

  expect((await loadHarness({ ...source, read })).unreadable).toEqual([]);
});

test.each([
  ['just build', true],
  ['make VERSION', false],
  ['just build-all', true],
  ['just test', false],
  ['mise run', false],
])('`%s` is surely defined: %s', async (command, expected) => {
  const justfile = 'build:\n  true\nbuild-all:\n  true\ntest-all:\n  true\n';

  expect(isDefined(command, await harnessOf({ ...REPOSITORY, justfile }))).toBe(expected);
});
