import { readFileSync } from 'node:fs';
import { sql } from 'kysely';
import { addRun, unformatted } from './ci.ts';
import {
  asks,
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  says,
  uses,
  works,
  writes,
} from './transcripts.ts';

// The files in test/fixtures/format-2 never change. Commit 6cda5e4 wrote them with its clock at
// 1 March 2026, from `earlier` sessions of the mistakes below, and every later release must read them.

export const fixture = (name) => readFileSync(`test/fixtures/format-2/${name}`, 'utf8');

/** The checkout in which `python`, `lint` and `changelog` were dismissed. */
export const CHECKOUT = {
  'AGENTS.md': '# Shop\n\nRun `make lint` before every commit.\n',
  Makefile: 'lint:\n\tgolangci-lint run\n',
  'seed.py': '',
};

const PATCH = '*** Begin Patch\n*** Add File: cart.go\n+package shop\n*** End Patch';
const COMPLAINTS = [
  'And the changelog?',
  'Bitte ins Changelog eintragen',
  'you forgot the changelog',
  'This needs a line in the changelog too.',
];

/** The steps of the nth session with each mistake. No fixture knows of `rake`. */
const MISTAKES = {
  npm: () => failsThenWorks('npm test', 'pnpm test'),
  python: () => failsThenWorks('python seed.py', 'python3 seed.py'),
  alembic: () => [
    asks('Migrate the database.'),
    fails('alembic upgrade head', "ModuleNotFoundError: No module named 'psycopg'"),
    works('uv run alembic upgrade head'),
    says('Migrated.'),
  ],
  compose: () => failsThenWorks('docker-compose ps', 'docker compose ps'),
  lint: () => [
    { instructions: CHECKOUT['AGENTS.md'] },
    asks('Round the total.'),
    { ...uses('apply_patch', { input: PATCH }), output: 'Success.', exitCode: 0 },
    works('git commit -m Round'),
  ],
  changelog: (n) => [
    asks(`Do task ${n}`),
    writes('cart.js'),
    says('Done.'),
    asks(COMPLAINTS[n % 4]),
  ],
  rake: () => failsThenWorks('rake assets', 'bundle exec rake assets'),
};

/** One a day, where day 1 is 1 February 2026. */
function daily(mistake, firstDay, count) {
  const hour = Object.keys(MISTAKES).indexOf(mistake);
  return Array.from({ length: count }, (_, n) => {
    const day = firstDay + n;
    const [steps, id, start] = [
      MISTAKES[mistake](day),
      `${mistake}-${day}`,
      Date.UTC(2026, 1, day, hour),
    ];
    // Codex records the instructions, which shows that the check was already required.
    return mistake === 'lint'
      ? codex(steps, { id, start })
      : claudeCode(steps, { sessionId: id, start });
  });
}

/** The four sessions of a mistake that the fixtures rest on. */
export const earlier = (mistake) => daily(mistake, 24, 4);

/** Sessions after every decision in the fixtures. */
export const later = (mistake, count = 3) => daily(mistake, 33, count);

/** Has the formatter fail in CI on one agent's change after another, from a day on. */
export async function failCi(repo, firstDay, count) {
  for (let day = firstDay; day < firstDay + count; day++) {
    const { jobs: _jobs, ...workflow_run } = addRun(repo, `claude/day-${day}`, [unformatted()], {
      id: 9000 + day,
      pull_requests: [{ number: 9000 + day }],
      updated_at: new Date(Date.UTC(2026, 1, day)).toISOString(),
    });
    await repo.announce('workflow_run', { action: 'completed', workflow_run });
  }
}

/** Gives an empty repository the files, pull requests and dashboard that a fixture holds. */
function restore(repo, name) {
  const { files, pulls, dashboard } = JSON.parse(fixture(name));
  repo.push(files);
  for (const { branch, commit, files: changed, comments, ...fields } of pulls) {
    // The store and the markers know their own commits by hash.
    repo.objects.set(commit, repo.objects.get(repo.push(changed, { branch })));
    repo.branches.set(branch, commit);
    const pull = Object.assign(repo.addPull(branch, 'main'), fields);
    for (const { body, user } of comments) repo.addComment(pull, body, user);
    if (pull.merged_at) pull.merge_commit_sha = repo.push(changed, { date: pull.merged_at });
  }
  repo.addIssue(dashboard);
  return repo;
}

/**
 * Fills an empty repository with what `harnessmith run` left on GitHub: #1 (`npm`) is merged,
 * #2 (`python`) is declined, #3 (`alembic`) is muted, and #4 (`compose`) is open.
 */
export const withMarkers = (repo) => restore(repo, 'markers.json');

/** What format 2 left of a store once its retention had passed. */
export const EXPIRE_ALL = `
  update harnessmith.sessions set session = null, findings = (
    select coalesce(jsonb_agg(
      case when it->>'speaker' = 'tool' then it else it || '{"quote": "(expired)"}' end), '[]')
    from jsonb_array_elements(findings) it);
  delete from harnessmith.ci_runs;
  delete from harnessmith.model_answers;
  delete from harnessmith.requests`;

/**
 * Replaces the world's store with that of format 2, and starts today's server on it. #1 (`npm`) is
 * merged, #2 (`python`) is declined, #3 (`alembic`) is muted, #4 (`changelog`) and #5 (CI) are
 * declined, and #6 (`compose`) is open. `statement` runs before any migration.
 */
export async function upgradeFromFormat2(world, statement = '') {
  world.github.repositories.length = 0;
  const repo = Object.assign(world.installOn(), { id: 4242, name: 'shop' });
  restore(repo, 'store-github.json');
  const dump = fixture('store.sql');
  await sql.raw(`drop schema harnessmith cascade; ${dump}; ${statement}`).execute(world.store);
  await world.restart();
  await world.settled();
  return repo;
}
