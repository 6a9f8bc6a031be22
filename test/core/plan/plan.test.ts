import { expect, test } from 'vitest';
import { stateAfter } from '../../../src/core/plan/dashboard.ts';
import { DAY_MS } from '../../../src/core/base/time.ts';
import { remainsOf } from '../../../src/core/effect/merge.ts';
import { plan } from '../../../src/core/plan/plan.ts';
import { NO_STATE } from '../../../src/core/proposals/markers.ts';
import { wait } from '../../../src/core/ledger/weakness.ts';
import { groundsOf, harnessOf, judged } from '../../support/analysis.ts';
import { failsThenWorks, nextTime, sessions } from '../../support/transcripts.ts';

const now = new Date(+nextTime() + 90 * DAY_MS);
const daysAgo = (days) => new Date(+now - days * DAY_MS).toISOString();
const npmFails = (count) => sessions(count, failsThenWorks('npm test', 'pnpm test'));
const agentsMd = (text) => ({ 'AGENTS.md': `${text}\n` });
const settings = (yaml) => ({ '.github/harnessmith.yml': yaml });

const evidence = npmFails(3);
// As in the App, a stored ledger gives the weakness the same id whichever sessions show it.
const { ledger } = await judged(await groundsOf(evidence));

/** The base: AGENTS.md says to run `npm test`, and three sessions found that it takes `pnpm`. */
async function factsWith({ files: changed = {}, transcripts = npmFails(3), ...differences }) {
  const files = { ...agentsMd('Run `npm test`.'), ...changed };
  const { weaknesses } = await judged(await groundsOf(transcripts, files), undefined, ledger);
  return {
    now,
    defaultBranch: 'main',
    harness: await harnessOf(files),
    audience: { sessionCount: transcripts.length, to: 'private', modelUse: 'none' },
    weaknesses,
    proposals: [],
    pullRequests: new Map(),
    standings: new Map(),
    wishes: { muted: [], wanted: [] },
    tasks: [],
    isEvidencePending: false,
    wasModelAway: false,
    ...differences,
  };
}

const base = await factsWith({ transcripts: evidence });
const [{ proposal: opening }] = plan(base);
const { branch, weakness } = opening;
const ours = { ...opening, number: 1, at: daysAgo(2), commits: ['ours'], done: ['labels'] };
const muted = { wishes: { muted: [weakness], wanted: [] } };
const wanted = { wishes: { muted: [], wanted: [weakness.id] } };

/** The base's pull request is open. */
const open = (proposal = {}, pull = {}) => ({
  transcripts: evidence,
  proposals: [{ ...ours, state: 'open', ...proposal }],
  pullRequests: new Map([
    [branch, { number: 1, state: 'open', head: 'ours', base: 'main', ...pull }],
  ]),
});
const closed = (proposal = {}) => ({ proposals: [{ ...ours, state: 'closed', ...proposal }] });
const refused = (days) => ({ proposals: [{ ...opening, state: 'refused', at: daysAgo(days) }] });

/** Five pull requests about other weaknesses, all declined. */
const fiveOthers = (days) => ({
  proposals: [1, 2, 3, 4, 5].map((number) => ({
    ...ours,
    number,
    branch: `harnessmith/other-${number}`,
    keys: [`other ${number}`],
    change: { edit: { kind: 'add', path: 'AGENTS.md', rule: `Rule ${number}.` } },
    state: 'closed',
    at: daysAgo(days),
    done: ['declined'],
  })),
});

/** A new rule against the base's weakness was merged as `text`, and has had this outcome. */
async function merged(outcome, { text = '- Use `pnpm`.', done = [], ...standing } = {}) {
  const files = agentsMd(`## Project-local rules\n\n${text}`);
  const merge = { at: daysAgo(1), added: [{ path: 'AGENTS.md', text }], removed: [] };
  const change = { edit: { kind: 'add', path: 'AGENTS.md', rule: 'Use `pnpm`.' } };
  const after = { hits: outcome === 'fixed' ? 0 : 9, of: 10 };
  const effect = { outcome, before: { hits: 9, of: 10 }, after, byTime: 0 };
  const rest = { effect, record: {}, recurrences: after.hits, harms: [], gone: [] };
  const remains = remainsOf(merge, await harnessOf(files));
  return {
    files,
    transcripts: [],
    proposals: [{ ...ours, state: 'merged', change, merge, done }],
    standings: new Map([[branch, { ...remains, ...rest, ...standing }]]),
  };
}

// As after an upgrade, code no longer knows the fix that it proposed.
const unsolved = {
  ...base.weaknesses[0],
  ...wait('no fix', 'No fix is known.'),
  change: undefined,
};
const done = ['effect'];
const OPENS = `open: ${opening.title}`;

/** Each case: its name, the facts that differ from the base, and the planned actions. */
const CASES = [
  // Opening
  ['three sessions make a pull request', {}, ['open: AGENTS.md: run `pnpm test`, not `npm test`']],
  ['just installed, it has nothing to say', { transcripts: [] }, []],
  ['two sessions are too few', { transcripts: npmFails(2) }, []],
  [
    'invalid settings stop even a withdrawal',
    { ...open(), ...muted, files: settings('treshold: 3') },
    [],
  ],
  ['pending evidence delays it', { isEvidencePending: true }, []],
  ['a muted weakness is not proposed', muted, []],
  ['an interrupted opening is finished', { proposals: [opening] }, [OPENS]],

  // Volume
  [
    'one is open about another weakness',
    { proposals: [{ ...fiveOthers(2).proposals[0], state: 'open' }] },
    [],
  ],
  ['one is open that the store lacks', { ...open(), proposals: [] }, []],
  ['five were opened this week', fiveOthers(6), []],
  ['five were opened last week', fiveOthers(8), [OPENS]],
  [
    'a wanted one waits for neither the week nor evidence',
    { ...fiveOthers(6), ...wanted, isEvidencePending: true },
    [OPENS],
  ],

  // While it is open
  ['nothing changed', open(), []],
  ['it has no labels yet', open({ done: [] }), ['label']],
  ['more evidence arrives', { ...open(), transcripts: npmFails(4) }, ['describe']],
  ['a person pushed', open({}, { head: 'theirs' }), ['comment: hands-off']],
  [
    'a person pushed, and was told',
    open({ done: ['hands-off'] }, { head: 'theirs', hasConflicts: true }),
    [],
  ],
  ['the base moved and conflicts', open({}, { hasConflicts: true }), ['reapply']],
  [
    'someone fixed it by hand',
    { ...open(), files: agentsMd('Run `pnpm test`.') },
    ['withdraw: The text that it changes has been changed by hand.'],
  ],
  [
    'the evidence aged out',
    { ...open(), transcripts: npmFails(2) },
    ['withdraw: The evidence has aged out: fewer than 3 recent sessions or changes show it.'],
  ],
  [
    'it seems aged out while evidence is pending',
    { ...open(), transcripts: [], isEvidencePending: true },
    [],
  ],
  ['a wanted one needs no evidence', { ...open({ isWanted: true }), transcripts: [] }, []],
  ['its weakness is muted', { ...open(), ...muted }, ['withdraw: You have muted it.']],
  [
    'the settings forbid its kind',
    { ...open(), files: settings('changes: [add]') },
    ['withdraw: The settings no longer allow `amend`.'],
  ],
  ['no fix is known now, and it stays open', { ...open(), weaknesses: [unsolved] }, []],

  // Closed or refused
  ['closing it is a no', closed(), ['comment: declined']],
  [
    'a no is answered once, and holds for any wording',
    closed({ done: ['declined'], title: 'Other', change: fiveOthers(2).proposals[0].change }),
    [],
  ],
  ['asking for it undoes a no', { ...closed({ done: ['declined'] }), ...wanted }, [OPENS]],
  ['GitHub refused it today', refused(0.5), []],
  ['GitHub refused it two days ago', refused(2), [OPENS]],
  ['GitHub refused it, and its evidence is gone', { ...refused(2), transcripts: [] }, ['discard']],

  // Merged
  ['a revert is a no', closed({ state: 'merged', merge: { at: daysAgo(1) } }), []],
  ['it is too early for a report', await merged('too early'), []],
  ['the effect is reported', await merged('fixed'), ['comment: effect']],
  [
    'the report waits for pending evidence',
    { ...(await merged('fixed')), isEvidencePending: true },
    [],
  ],
  ['a rule that works is reported once, and stays', await merged('fixed', { done }), []],
  [
    'a rule that did not help is removed',
    await merged('no better'),
    ['comment: effect', 'open: AGENTS.md: remove a rule that did not help'],
  ],
  [
    'a harmful rule is removed',
    await merged('fixed', { done, harms: ['it stops good calls'] }),
    ['open: AGENTS.md: take back a rule that does harm'],
  ],
  [
    'a stale rule is removed in the words that were merged',
    await merged('fixed', { done, text: '- Run `bin/test`.', gone: ['bin/test'] }),
    ['open: AGENTS.md: remove a rule that is out of date'],
  ],
];

function inWords({ type, proposal, milestone }) {
  const details = {
    open: proposal.title,
    comment: milestone,
    withdraw: proposal.withdrawal?.reason,
  };
  return details[type] ? `${type}: ${details[type]}` : type;
}

test.each(CASES)('%s', async (_name, differences, expected) => {
  expect(plan(await factsWith(differences)).map(inWords)).toEqual(expected);
});

test("the dashboard's marker holds a pushed branch, but not GitHub's refusal or the citations", () => {
  const proposal = { ...opening, state: 'refused', isPushed: true, refusal: 'No.', commits: ['a'] };

  const { pushed } = stateAfter({ ...base, proposals: [proposal] }, { state: NO_STATE });

  expect([pushed.branch, pushed.refusal, pushed.citations]).toEqual([branch, undefined, []]);
});
