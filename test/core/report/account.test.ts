import { expect, test } from 'vitest';
import { NO_WISHES } from '../../../src/core/proposals/proposal.ts';
import { accountOf } from '../../../src/core/report/account.ts';
import { harnessOf, weaknessesIn } from '../../support/analysis.ts';
import { claudeCode, fails } from '../../support/transcripts.ts';

const failing = (error) => claudeCode([fails('make seed', error)]);

test('done holds until new sessions reach the threshold, also if they have no times', async () => {
  const all = Array.from({ length: 7 }, () =>
    failing('Error: connection refused').replaceAll(/"timestamp":"[^"]+",/g, ''),
  );
  const [{ identity }] = await weaknessesIn(all.slice(0, 4));
  const wishes = { ...NO_WISHES, muted: [{ ...identity, doneAt: '2026-03-01T00:00:00Z' }] };
  const facts = { harness: await harnessOf({}), wishes, proposals: [], standings: new Map() };
  async function stateAfter(count) {
    const [weakness] = await weaknessesIn(all.slice(0, count));
    return accountOf({ ...facts, weaknesses: [{ ...weakness, keys: [identity.id] }] })[0].state;
  }

  expect([await stateAfter(6), await stateAfter(7)]).toEqual(['done', 'came back']);
});

test("a count's title names only what all of its failures share", async () => {
  const [{ title }] = await weaknessesIn(
    ['a', 'a', 'b'].map((it) => failing(`Error: cannot open data/${it}.csv for shop.db`)),
  );

  expect(title).toBe('`make seed` fails with `Error: cannot open … for shop.db`');
});
