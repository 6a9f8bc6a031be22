import { expect, test } from 'vitest';
import { chanceOfGap, outcomeOf } from '../../../src/core/effect/outcome.ts';
import {
  BASE_RATES,
  SELECTIONS,
  shareReported,
  verdictsIn,
} from '../../support/effect-simulation.mjs';

const HELPED = ['fixed', 'better'];
const tally = (text) => ({ hits: Number(text.split('/')[0]), of: Number(text.split('/')[1]) });

test('the statistics give the textbook values', () => {
  // The lady tasting tea
  expect(chanceOfGap(tally('4/4'), tally('0/4'))).toBeCloseTo(1 / 70);
  expect(chanceOfGap(tally('3/4'), tally('1/4'))).toBeCloseTo(17 / 70);
});

test.each([
  ['3/3', '0/0', 'too early'],
  ['3/3', '0/7', 'too early'],
  ['3/3', '0/8', 'fixed'],
  ['3/3', '6/9', 'too early'],
  ['3/3', '8/8', 'too early'],
  ['3/3', '14/14', 'no better'],
  ['10/20', '5/10', 'too early'],
  ['10/20', '25/50', 'no better'],
  ['3/20', '0/500', 'too early'],
  ['5/20', '0/60', 'fixed'],
  ['3/20', '8/8', 'worse'],
  ['18/20', '50/100', 'better'],
  ['0/9', '9/9', 'too early'],
])('%s before and %s after is %s', (before, after, outcome) => {
  expect(outcomeOf(tally(before), tally(after))).toBe(outcome);
});

test.each(
  Object.keys(SELECTIONS).flatMap((selection) => BASE_RATES.map((rate) => [rate, selection])),
)(
  'at a rate of %s, with sessions %s, a useless change is called fixed or better in at most one run of twenty',
  (rate, selection) => {
    expect(
      shareReported(outcomeOf, {
        selection,
        before: rate,
        after: rate,
        later: 500,
        runs: 1000,
        counted: HELPED,
      }),
    ).toBeLessThanOrEqual(0.05);
  },
);

test('a drop from 50% to 5% is recognised within 30 sessions in at least 80% of runs', () => {
  expect(
    shareReported(outcomeOf, {
      selection: 'together',
      before: 0.5,
      after: 0.05,
      later: 30,
      runs: 2000,
    }),
  ).toBeGreaterThanOrEqual(0.8);
});

const options = { selection: 'together', before: 0.5, later: 200, runs: 1000 };

test('a drop from 50% to 25% is seldom called no better, and is recognised from a large baseline', () => {
  const halved = { ...options, after: 0.25 };
  expect(shareReported(outcomeOf, { ...halved, counted: ['no better', 'worse'] })).toBeLessThan(
    0.07,
  );
  expect(
    shareReported(outcomeOf, { ...halved, size: 100, counted: ['better', 'fixed'] }),
  ).toBeGreaterThan(0.85);
});

test('a halving is recognised in a fifth of runs, even from the fewest sessions that get a change', () => {
  const halved = { ...options, selection: 'arriving', after: 0.25, counted: HELPED };
  expect(shareReported(outcomeOf, halved)).toBeGreaterThan(0.2);
});

test('a line that does nothing at 50% is mostly found out within 60 sessions', () => {
  const runs = verdictsIn(outcomeOf, { ...options, after: 0.5, later: 60 });
  expect(runs.filter((it) => it.has('no better')).length).toBeGreaterThan(750);
});
