import { expect, test, vi } from 'vitest';
import { owedJobs } from '../../src/adapters/store/owed.ts';
import { judgeRepository } from '../../src/app/jobs/judge.ts';
import { reconcile } from '../../src/app/jobs/reconcile.ts';
import { scopeOf } from '../../src/app/services.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);

/** The server's services, with a list of the tables that they touch, and a model and queues that only record. */
function watched() {
  const tables = new Set();
  const store = world.store.withPlugin({
    transformQuery({ node }) {
      JSON.stringify(node, (_key, it) => {
        if (it?.kind === 'TableNode') tables.add(it.table.identifier.name);
        return it;
      });
      return node;
    },
    transformResult: async ({ result }) => result,
  });
  const [model, add] = [vi.fn(), vi.fn()];
  const queues = { judge: { add }, reconcile: { add } };
  const services = { ...world.server.services, store, queues };
  return { services, tables, model, add };
}

test('reconcile opens a pull request from the ledger, reads no session and asks no model', async () => {
  fakeAnthropic({});
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  const id = String(repo.id);
  await repo.upload(sessions(3, failsThenWorks('npm test', 'pnpm test')));
  const judging = watched();
  await judgeRepository(scopeOf(judging.services, id));
  // As if the judge job had run, and nothing had been written yet.
  await world.store.deleteFrom('proposals').execute();
  repo.branches.delete(repo.pulls.pop().head.ref);
  const { services, tables, model, add } = watched();

  await reconcile({ ...scopeOf(services, id), model: () => model });

  expect(repo.openPullRequest().title).toBe('AGENTS.md: run `pnpm test`, not `npm test`');
  expect(repo.dashboard().body).not.toContain('No model is set up');
  expect(judging.tables).toContain('sessions');
  expect(tables).toContain('ledgers');
  for (const table of ['sessions', 'ci_runs', 'reviews']) expect(tables).not.toContain(table);
  expect(model).not.toHaveBeenCalled();
  expect(add).not.toHaveBeenCalled();
});

test.each([
  ['no push', false],
  ['a push', true],
])('with %s during the snapshot, only what was not seen stays owed', async (_when, isPushed) => {
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  await repo.reconcile();
  const scope = scopeOf(watched().services, String(repo.id));
  async function open(options) {
    if (isPushed) await scope.lookAgain();
    return scope.open(options);
  }

  await judgeRepository({ ...scope, open });

  expect(await owedJobs(world.store, 'judge', scope.db.id)).toHaveLength(isPushed ? 1 : 0);
  await repo.reconcile();
});
