import { expect, test, vi } from 'vitest';
import { judgeRepository } from '../../src/app/jobs/judge.ts';
import { reconcile } from '../../src/app/jobs/reconcile.ts';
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
  const services = { ...world.server.services, store, queues, lookAgain: add };
  return { services, tables, model, add };
}

test('reconcile opens a pull request from the ledger, reads no session and asks no model', async () => {
  fakeAnthropic({});
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });
  const id = String(repo.id);
  await repo.upload(sessions(3, failsThenWorks('npm test', 'pnpm test')));
  const judging = watched();
  await judgeRepository(judging.services, id);
  // As if the judge job had run, and nothing had been written yet.
  await world.store.deleteFrom('proposals').execute();
  repo.branches.delete(repo.pulls.pop().head.ref);
  const { services, tables, model, add } = watched();

  await reconcile({ ...services, modelFor: () => model }, id);

  expect(repo.openPullRequest().title).toBe('AGENTS.md: run `pnpm test`, not `npm test`');
  expect(repo.dashboard().body).not.toContain('No model is set up');
  expect(judging.tables).toContain('sessions');
  expect(tables).toContain('ledgers');
  for (const table of ['sessions', 'ci_runs', 'reviews']) expect(tables).not.toContain(table);
  expect(model).not.toHaveBeenCalled();
  expect(add).not.toHaveBeenCalled();
});
