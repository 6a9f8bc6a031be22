// A repository with 5,000 pull requests from the last 30 days, of which every fifth is reviewed.
import { expect, test } from 'vitest';
import { agentsPull } from '../support/reviews.ts';
import { MAINTAINER, useWorld } from '../support/world.ts';

const world = useWorld();
const [PULLS, HOURLY_LIMIT] = [5000, 5000];

test('5,000 pull requests are read within the hourly limit, across restarts', async () => {
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n' });
  for (let n = 0; n < PULLS; n++) {
    const pull = agentsPull(repo);
    if (n % 5 === 0)
      repo.addReview(pull, MAINTAINER, `Request ${n}. ${'Mind the details. '.repeat(20)}`);
  }
  repo.countsRequests = true;
  const before = process.memoryUsage().heapUsed;
  let peak = before;
  const watch = setInterval(() => (peak = Math.max(peak, process.memoryUsage().heapUsed)), 100);

  const spent = [];
  for (let isDone = false; !isDone;) {
    repo.requestsLeft = HOURLY_LIMIT;
    await world.store.updateTable('repositories').set({ reviewsDueAt: new Date() }).execute();
    await world.restart();
    if (spent.length === 0)
      await world.deliver('installation', { action: 'created', repositories: [repo.toJSON()] });
    await world.settled(20 * 60_000);
    spent.push(HOURLY_LIMIT - repo.requestsLeft);
    isDone = (await repo.rows('reviews')).every(({ readAt }) => readAt);
  }
  clearInterval(watch);

  expect((await repo.rows('reviews')).filter(({ content }) => content)).toHaveLength(PULLS / 5);
  expect(Math.max(...spent)).toBeLessThan(HOURLY_LIMIT);
  console.log(
    `Requests in each hour: ${spent.join(', ')}. The heap grew by at most ${Math.round((peak - before) / 1e6)} MB.`,
  );
});
