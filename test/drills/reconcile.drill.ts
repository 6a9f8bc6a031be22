// How the time of a judge job and its reconcile grows with the sessions that are stored, when the window is the same.
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { judgeRepository } from '../../src/app/jobs/judge.ts';
import { reconcile } from '../../src/app/jobs/reconcile.ts';
import { scopeOf } from '../../src/app/services.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const [WINDOW, RUNS] = [50, 21];

test('1,000 stored sessions against 10,000', async () => {
  const cases = [];
  for (const stored of [1000, 10_000]) {
    const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
    await repo.upload(sessions(WINDOW, failsThenWorks('npm test', 'pnpm test')));
    await sql`
      insert into harnessmith.sessions (repository_id, id, root_id, uploader, uploaded_at, ended_at, session, size, critiqued_size, failures)
      select repository_id, id || n, id || n, uploader, uploaded_at, ended_at - (60 + n) * interval '1 day', session, size, size, failures
      from harnessmith.sessions, generate_series(1, ${stored / WINDOW - 1}::int) as n
      where repository_id = ${repo.id}`.execute(world.store);
    expect(await repo.rows('sessions')).toHaveLength(stored);
    cases.push({ repo, times: [] });
  }

  // Nothing is queued, so that no worker runs beside what is timed.
  const services = { ...world.server.services, queues: { reconcile: { add: async () => {} } } };
  for (let run = 0; run < RUNS; run++) {
    for (const { repo, times } of cases) {
      const start = performance.now();
      await judgeRepository(scopeOf(services, String(repo.id)));
      await reconcile(scopeOf(services, String(repo.id)));
      times.push(performance.now() - start);
    }
  }

  for (const { repo } of cases) expect(repo.dashboard().body).toContain(`**${WINDOW} sessions**`);
  const [few, many] = cases.map(({ times }) => times.sort((a, b) => a - b)[(RUNS - 1) / 2]);
  console.log(
    `Median of ${RUNS}: ${few.toFixed(0)} ms with 1,000, ${many.toFixed(0)} ms with 10,000, ratio ${(many / few).toFixed(2)}`,
  );
});
