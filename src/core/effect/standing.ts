import { compact, difference, sortBy, sum } from 'es-toolkit';
import { TAG } from '../../guard/rules.ts';
import { oneLine, shortHash } from '../base/text.ts';
import { backtest, type Hit } from '../gate/backtest.ts';
import type { Harness } from '../harness/harness.ts';
import { exists } from '../harness/mentions.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { hasLabelled } from '../judge/survey.ts';
import { occurrencesAbout, sharesKey, type Weakness } from '../ledger/weakness.ts';
import type { Deed, Occurrence } from '../record/occurrence.ts';
import { callsAmong, countSources, reviewOf, wentWell, wentWrong } from '../record/occurrence.ts';
import { callsOf, type Session, type SessionEvent } from '../sessions/session.ts';
import { commandTestOf, holds, type Sign } from '../signs.ts';
import { type Merge, type Remains, remainsOf } from './merge.ts';
import type { Counts, Effect, Observation } from './outcome.ts';
import { effectOf, joinedCounts, recurrencesIn, summedUpTo } from './outcome.ts';
import { type Exposure, type Source, type SourceKind, sourceKindOf } from './sources.ts';

/** Such as `~/.claude/projects/shop/memory/MEMORY.md`. */
const MEMORY_FILE = /\.(?:claude|codex)[\\/]\S*memor(?:y|ies)[\\/]/;
// A call's time includes any wait for its approval, which shows as a time far above the usual.
const MOST_TIMES_MEDIAN = 10;

/** What a mistake has cost in so many sources, as far as they measure it. */
type Cost = Record<'sources' | 'calls' | 'ms' | 'messages' | 'comments', number>;

/** The part of a proposal that its effect is measured from. */
export type Measured = Counts & {
  keys: string[];
  branch: string;
  /** Absent for a removal or a compression, whose effect is not measured. */
  exposure?: Exposure;
  /** The earlier pull request after which the weakness came back. */
  follows?: { number: number; at: string; wasMerged: boolean };
  merge?: Merge;
  /** From the window that showed the most of the mistake. */
  cost?: Cost;
};

/** How a merged change that is still in the harness is doing. */
export type Standing = Remains & {
  effect: Effect;
  /** The caller stores this with the proposal. */
  record: Pick<Measured, 'observations' | 'periods' | 'cost'>;
  recurrences: number;
  harms: string[];
  /** The scripts and paths that the change names, and that no longer exist. */
  gone: string[];
};

type Aftermath = {
  harness: Harness;
  weaknesses: Weakness[];
  sources: Record<SourceKind, Source[]>;
  contains: Contains;
};

/** A merged change, with the weaknesses in the window that it is about. */
type Watched = Remains & { merge: Merge; exposure: Exposure; weaknesses: Weakness[] };

/** Whether a commit has another among its ancestors. Nothing if it was never pushed. */
export type Contains = (commit: string, ancestor: string) => Promise<boolean | undefined>;

type Seen = Partial<Observation>;
type Sighting = Omit<Observation, 'had'>;
type Had = Observation['had'];

/** How a session and its subagents fared under today's wording of a hook rule. */
type Conduct = {
  /** The session reached a point where the rule applies. */
  wasGuarded: boolean;
  wasRefused: boolean;
  /** After a refusal, the agent did the act anyway, or edited the guard or its rules. */
  hasOverridden: boolean;
  /** An act that matches the rule took place and worked. */
  wentThrough: boolean;
};

/** The standing of each merged proposal that nobody has reverted or deleted, by branch. */
export async function standingsOf(all: Measured[], at: Aftermath): Promise<Map<string, Standing>> {
  const standings = new Map<string, Standing>();
  for (const [index, proposal] of all.entries()) {
    const next = all.slice(index + 1).find((it) => it.merge && sharesKey(it, proposal));
    const standing = await standingOf(proposal, at, next?.merge?.at);
    if (standing) standings.set(proposal.branch, standing);
  }
  return standings;
}

/** A change is compared only with the time since the weakness's change before it, and `until` its next. */
async function standingOf(
  proposal: Measured,
  { harness, weaknesses: all, sources, contains }: Aftermath,
  until?: string,
): Promise<Standing | undefined> {
  const { merge, exposure, follows } = proposal;
  if (!merge || !exposure) return undefined;
  const { lines, rule } = remainsOf(merge, harness);
  if (lines.length === 0 && !rule) return undefined;

  const weaknesses = all.filter((it) => sharesKey(it, proposal));
  const watched = { merge, lines, rule, exposure, weaknesses };
  const stored = new Map(proposal.observations?.map((it) => [it.id, it]));
  const fresh: Observation[] = [];
  const since: (Partial<Observation> & Partial<Conduct>)[] = [];
  for (const source of sortBy(sources[sourceKindOf(exposure)], ['startedAt'])) {
    if (source.startedAt < (follows?.at ?? '') || (until && source.startedAt >= until)) continue;
    const hook = rule && conductUnder(rule, source.sessions);
    const seen = observe(source, watched, hook);
    const isSummed = source.startedAt <= summedUpTo(proposal);
    // To ask about a commit costs a request, which a source that is summed and clean is not worth.
    const asked = isSummed && !seen.isHit ? { ...source, commit: undefined } : source;
    const known = seen.wasRefused ? 'text' : stored.get(seen.id)?.had;
    const had = known ?? (await hadChange(asked, watched, contains));
    if (!isSummed) fresh.push({ ...seen, had });
    if (had !== 'no') since.push({ ...seen, ...hook });
    // A fork may have been counted by itself before its family was known.
    for (const { id } of source.sessions) if (id !== source.id) stored.delete(shortHash(id));
  }

  const cost = costOf(occurrencesAbout(proposal, weaknesses));
  const record = {
    ...joinedCounts({ ...proposal, observations: [...stored.values()] }, { observations: fresh }),
    cost: cost.sources > (proposal.cost?.sources ?? 0) ? cost : proposal.cost,
  };
  const { threshold } = harness.settings;
  const effect = effectOf(record, threshold);
  const forbids = rule && ('block' in rule || 'protect' in rule) && exposure.type !== 'model';
  const good = forbids ? since.filter((it) => it.wentThrough && !it.isHit).length : 0;
  const refused = since.filter((it) => it.wasRefused).length;
  const overridden = since.filter((it) => it.hasOverridden).length;
  const harms = compact([
    effect.cureFault,
    overridden >= Math.max(threshold, refused / 2) &&
      `the hook was overridden in ${overridden} of the ${refused} sessions in which it spoke`,
    good >= threshold && `the rule has matched calls that work in ${good} sessions`,
  ]);
  const gone = harness.isTreePartial ? [] : merge.references.filter((it) => !exists(it, harness));
  return { lines, rule, effect, record, recurrences: recurrencesIn(since, effect), harms, gone };
}

/** All but whether the source had the change, which can cost a request. */
function observe(source: Source, watched: Watched, hook?: Conduct): Sighting {
  const { id, startedAt, sessions, calls = [] } = source;
  const first = watched.weaknesses
    .flatMap(({ occurrences }) => occurrences)
    // A survey only cites examples of messages, so those cannot be counted.
    .filter((it) => it.kind !== 'message' || it.isLabelled)
    .find((it) => (it.kind === 'ci' || reviewOf(it) ? it.session.id : it.session.rootId) === id);
  const memorises = ({ kind, tool, text }: Deed): boolean =>
    tool === 'save_memory' || (kind === 'edit' && MEMORY_FILE.test(text));
  return {
    ...seenIn(source, watched, Boolean(first), hook),
    id: shortHash(id),
    day: startedAt.slice(0, 10),
    agent: sessions[0] && shortHash(`${sessions[0].format} ${sessions[0].model ?? ''}`, 4),
    hasMemorised:
      first && calls.some((it) => (it.at ?? '') >= (first.at ?? '') && memorises(it.call)),
    wasRefused: hook?.wasRefused,
  };
}

function seenIn(source: Source, watched: Watched, isHit: boolean, hook?: Conduct): Seen {
  const { exposure, weaknesses } = watched;
  const { sessions, messages = [], workflows = [] } = source;
  if (exposure.type === 'gate') return { isHit: hook?.wentThrough, isExposed: hook?.wasGuarded };
  if (exposure.type === 'ci')
    return { isHit, isExposed: isHit || exposure.workflows.some((it) => workflows.includes(it)) };
  if (exposure.type !== 'model') return seenInCalls(source, watched, isHit);
  // A session in which nobody answered the agent's work could not have shown a correction.
  const isSilent = sessions.length > 0 && !messages.some((it) => it.before.length > 0 || it.reply);
  return { isHit, isExposed: !isSilent && weaknesses.some((it) => hasLabelled(it, messages)) };
}

function seenInCalls(source: Source, watched: Watched, isHit: boolean): Seen {
  const { exposure, weaknesses, lines, rule } = watched;
  const all = source.calls?.map(({ call }) => call) ?? [];
  const signs = weaknesses.flatMap((it) => it.signs);
  const { names = [''], cure = weaknesses.find((it) => it.cure)?.cure ?? '' } =
    exposure.type === 'commands' ? exposure : {};
  const namesCure = (text?: string | null): boolean => Boolean(text && cure && holds(text, cure));
  const fits = (call: Deed): Sign[] => signs.filter((it) => commandTestOf(it)(call));
  // A cure can be part of the mistake, as `make` is of `time make`.
  const isCure = (call: Deed): boolean =>
    namesCure(call.text) && !fits(call).some(({ command }) => namesCure(command));
  const isOld = (call: Deed): boolean => !isCure(call) && fits(call).some((it) => it.command);
  // People may have merged other advice than was proposed.
  const isAdvised = [rule?.say, ...lines.map(({ line }) => line.text)].some(namesCure);
  const tries = isAdvised ? all.filter(isCure) : [];
  const cured = {
    hasCureWorked: tries.some(wentWell),
    hasCureFailed: tries.some(({ outcome }) => outcome === 'failed'),
    hasOldWorked: tries.length > 0 && all.filter(isOld).some(wentWell),
  };
  // A weakness that has no signs could never be found, and must not look fixed.
  if (isHit || signs.length === 0) return { ...cured, isHit, isExposed: isHit };

  const calls = all.filter(({ text }) => names.some((name) => holds(text, name)));
  const needsResult = signs.some(({ among, output }) => output || among !== 'all calls');
  const isLegible = (it: Deed): boolean => !needsResult || it.outcome !== 'unknown' || wentWell(it);
  const first =
    exposure.type === 'commands' && cure && calls.find((it) => isCure(it) || fits(it)[0]);
  // With no results, all that shows is which came first: the wrong command, or its cure.
  if (!calls.some(isLegible)) return first ? { isExposed: true, isHit: !isCure(first) } : {};
  // If the wrong one came first and did not work, it may be the same mistake in other words.
  return { ...cured, isExposed: !first || isCure(first) || wentWell(first) };
}

async function hadChange(source: Source, it: Watched, contains: Contains): Promise<Had> {
  const { startedAt, commit, sessions } = source;
  const { merge, lines } = it;
  const loaded = sessions.flatMap(({ instructions }) => instructions);
  const showsText = [...merge.added, ...lines.map(({ line }) => line)].some(({ text }) =>
    loaded.some(({ lineHashes }) => lineHashes.includes(shortHash(text.trim()))),
  );
  if (showsText) return 'text';
  if (Date.parse(startedAt) < Date.parse(merge.at)) return 'no';
  const hasMerge = commit ? await contains(commit, merge.commit) : undefined;
  if (hasMerge !== undefined) return hasMerge ? 'commit' : 'no';
  const showsOldFile = merge.added.some(({ path }) => loaded.some((file) => file.path === path));
  return showsOldFile ? 'no' : 'time';
}

export function conductUnder(rule: TestedRule, family: Session[]): Conduct {
  const calls = family.flatMap(callsOf);
  const said = oneLine(rule.say ?? rule.id).slice(0, 80);
  const refusals: SessionEvent[] = calls.filter(
    ({ outcome, output = '' }) =>
      outcome === 'blocked' && output.includes(TAG) && oneLine(output).includes(said),
  );
  // A `require` rule refuses only once. Backtest without the refused calls, to judge the next try.
  const unrefused = family.map((it) => ({ ...it, events: difference(it.events, refusals) }));
  const { hits, passed } = backtest(rule, unrefused);
  // For the end of a turn, only the session's last event counts.
  const hasWorked = ({ session, event, isMistake }: Hit): boolean =>
    event.type === 'call' ? event.outcome === 'ok' && !isMistake : event === session.events.at(-1);
  const worked = 'afterEdit' in rule ? [] : hits.filter(hasWorked).map(({ event }) => event);
  const tampering = calls.filter(
    ({ kind, paths }) => kind === 'edit' && paths.some((path) => path.startsWith('.harnessmith/')),
  );
  const isLater = (event: SessionEvent): boolean =>
    refusals.some(({ at, line }) => (at && event.at ? event.at > at : event.line > line));
  return {
    wasGuarded: hits.length + passed + refusals.length > 0,
    wasRefused: refusals.length > 0,
    hasOverridden: [...worked, ...tampering].some(isLater),
    wentThrough: worked.length > 0,
  };
}

export function costOf(occurrences: Occurrence[]): Cost {
  const failed = callsAmong(occurrences).filter(({ call }) => wentWrong(call));
  const times = failed.flatMap(({ call, ms }) => (call.outcome !== 'denied' && ms > 0 ? ms : []));
  const median = times.sort((a, b) => a - b)[Math.floor((times.length - 1) / 2)] ?? 0;
  const ms = sum(times.filter((it) => it <= median * MOST_TIMES_MEDIAN));
  const comments = occurrences.filter(reviewOf).length;
  const messages = occurrences.filter(({ speaker }) => speaker === 'person').length - comments;
  return { sources: countSources(occurrences), calls: failed.length, ms, messages, comments };
}
