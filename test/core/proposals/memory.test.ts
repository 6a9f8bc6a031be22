import { expect, test } from 'vitest';
import { dashboardStateIn, descriptionOf } from '../../../src/core/proposals/markers.ts';
import { mergedState, NO_STATE, ownTextIn } from '../../../src/core/proposals/markers.ts';
import { proposalStateIn, withMarker } from '../../../src/core/proposals/markers.ts';
import { withProposalState } from '../../../src/core/proposals/markers.ts';

const IDS = ['aaaa0001', 'bbbb0002', 'cccc0003'];
const SEEDS = Array.from({ length: 60 }, (_, index) => index + 1);
const timeAt = (day) => new Date(Date.UTC(2026, 0, day)).toISOString();

function diceFrom(seed) {
  return (sides) => (seed = (seed * 48_271 + 11) % 2_147_483_647) % sides;
}

function shuffled(items, dice) {
  const left = [...items];
  return items.map(() => left.splice(dice(left.length), 1)[0]);
}

const muteOf = ({ id, name, comment }) =>
  name === 'done' ? { id, doneAt: timeAt(comment) } : { id };

/** What a writer holds after carrying out a comment on the state that it read. */
function afterComment(read, { id, name, comment }) {
  const isMute = name !== 'propose';
  const others = read.wishes.muted.filter((it) => it.id !== id);
  return {
    ...read,
    heard: { ...read.heard, [id]: comment },
    wishes: {
      muted: isMute ? [...others, muteOf({ id, name, comment })] : others,
      wanted: [...read.wishes.wanted.filter((it) => it !== id), ...(isMute ? [] : [id])],
    },
    weaknesses: [...read.weaknesses, { id: `seen${comment}`, by: 'fact', at: timeAt(comment) }],
    pulls: [...(read.pulls ?? []), comment],
  };
}

test('however writers interleave, the last comment on each weakness holds and nothing is lost', () => {
  for (const seed of SEEDS) {
    const dice = diceFrom(seed);
    const comments = [1, 2, 3, 4, 5, 6].map((comment) => ({
      comment,
      id: IDS[dice(3)],
      name: ['mute', 'done', 'propose'][dice(3)],
    }));
    const held = new Map();
    let body = withMarker('', NO_STATE);
    // Each writer has two turns: it reads, and some time later it writes.
    for (const it of shuffled([...comments, ...comments], dice)) {
      const current = dashboardStateIn(body);
      if (held.has(it)) body = withMarker('', mergedState(held.get(it), current));
      else held.set(it, mergedState(current, afterComment(current, it)));
    }

    const { wishes, weaknesses, pulls } = dashboardStateIn(body);
    const last = IDS.flatMap((id) => comments.findLast((it) => it.id === id) ?? []);
    expect([seed, wishes.muted, wishes.wanted, weaknesses.length, pulls.length]).toEqual([
      seed,
      last.filter((it) => it.name !== 'propose').map(muteOf),
      last.filter((it) => it.name === 'propose').map(({ id }) => id),
      6,
      6,
    ]);
    const again = shuffled([...held.values(), ...held.values()], dice);
    const regrouped = again.reduce((a, b) => mergedState(a, b));
    expect(withMarker('', regrouped)).toBe(body);
  }
});

const SOURCE = { settings: { redact: [] } };
const PROPOSAL = {
  weakness: { id: IDS[0], title: 'A test fails' },
  keys: [IDS[0]],
  change: { edit: { kind: 'add', path: 'AGENTS.md' } },
  body: 'It happened 3 times.\n\n```diff\n+- Use pnpm.\n```\n\nMerge to approve.',
  state: 'merged',
  merge: { at: timeAt(1) },
  at: timeAt(1),
  sources: [],
  commits: ['a'],
  done: [],
};
const seenOn = (day) => ({ id: `s${day}`, day: `2026-01-0${day}`, had: 'text' });

test("a pull request's marker keeps what each writer added, in any order", () => {
  const base = descriptionOf(PROPOSAL, SOURCE);
  const changes = [
    { done: ['labels'], periods: [], observations: [seenOn(2)] },
    { done: ['effect'], periods: [], observations: [seenOn(2), seenOn(3)] },
    { commits: ['a', 'b'], revisedFor: 'comment 1' },
    { periods: [], observations: [seenOn(4)], isWanted: true },
  ];
  for (const seed of SEEDS.slice(0, 12)) {
    const body = shuffled(changes, diceFrom(seed)).reduce(
      (current, it) => withProposalState(current, { ...PROPOSAL, ...it }, base),
      base,
    );

    const state = proposalStateIn(body);
    expect({ ...state, done: state.done.sort() }).toMatchObject({
      done: ['effect', 'labels'],
      commits: ['a', 'b'],
      revisedFor: 'comment 1',
      isWanted: true,
      observations: [2, 3, 4].map(seenOn),
    });
  }
});

test.each([
  ['above', (it) => `NOTE\r\n\r\n${it.replaceAll('\n', '\r\n')}`],
  ['below the marker', (it) => `${it}\n\nNOTE`],
  ['between two lines', (it) => it.replace('times.', 'times.\nNOTE')],
  [
    'where a marker has no hashes of lines',
    (it) => withMarker(`NOTE\n\n${it}`, proposalStateIn(it)),
  ],
])("a person's note %s outlives a new description", (_place, edit) => {
  const fresh = { ...PROPOSAL, body: PROPOSAL.body.replace('3', '4') };

  const body = descriptionOf(fresh, SOURCE, edit(descriptionOf(PROPOSAL, SOURCE)));

  expect(body.match(/NOTE/g)).toHaveLength(1);
  expect([ownTextIn(body), descriptionOf(fresh, SOURCE, body)]).toEqual([fresh.body, body]);
  expect(body).not.toContain('3 times');
});

test("a person's table keeps the rule that ours has too", () => {
  const ours = { ...PROPOSAL, body: '| a | b |\n| --- | --- |\n| 1 | 2 |' };
  const note = '| x | y |\n| --- | --- |\n| 3 | 4 |';

  const body = descriptionOf(ours, SOURCE, `${descriptionOf(ours, SOURCE)}\n\n${note}`);

  expect(body).toContain(`${ours.body}\n\n${note}\n\n<!--`);
  expect(ownTextIn(body)).toBe(ours.body);
});
