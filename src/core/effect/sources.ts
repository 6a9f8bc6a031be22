import { difference, sortBy, uniq } from 'es-toolkit';
import { TAG } from '../../guard/rules.ts';
import { groupBy } from '../base/lists.ts';
import { oneLine, shortHash } from '../base/text.ts';
import { type CiRun, countedRuns } from '../ci/run.ts';
import { backtest, type Hit } from '../gate/backtest.ts';
import type { Edit } from '../harness/files.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { hasLabelled } from '../judge/survey.ts';
import type { Weakness } from '../ledger/weakness.ts';
import {
  type CallOccurrence,
  callsAmong,
  ciEvidenceIn,
  type Deed,
  type MessageOccurrence,
  reviewOf,
  wentWell,
} from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { pullId } from '../record/reviews.ts';
import { familiesOf } from '../sessions/families.ts';
import { callsOf, type Session, type SessionEvent } from '../sessions/session.ts';
import { commandTestOf, holds, type Sign } from '../signs.ts';
import type { Observation } from './counts.ts';
import type { Merge, Remains } from './merge.ts';

/** Such as `~/.claude/projects/shop/memory/MEMORY.md`. */
const MEMORY_FILE = /\.(?:claude|codex)[\\/]\S*memor(?:y|ies)[\\/]/;

/** A root session with its subagents and forks, a change in CI, or a reviewed pull request. */
export type Source = {
  /** As its occurrences name it. */
  id: string;
  startedAt: string;
  commit?: string;
  sessions: Session[];
  calls?: CallOccurrence[];
  messages?: MessageOccurrence[];
  workflows?: string[];
};

export type SourceKind = 'sessions' | 'ci' | 'reviews';

/** Which sources could have hit a weakness. It is fixed when a change is proposed. */
export type Exposure =
  | { type: 'ci'; workflows: string[] }
  /** Those that ran a command which holds one of these texts. */
  | { type: 'commands'; names: string[]; cure?: string }
  /** Those that came to the moment which the rule guards. */
  | { type: 'gate' }
  /** Those sessions, or reviewed pull requests, whose messages the model has labelled. */
  | { type: 'model'; inReviews?: boolean }
  | { type: 'all' };

export function exposureOf({ occurrences, signs, cure }: Weakness, edit?: Edit): Exposure {
  const workflows = uniq(ciEvidenceIn(occurrences).map(({ workflow }) => workflow));
  if (workflows.length > 0) return { type: 'ci', workflows };
  if (edit?.kind === 'hook' && 'require' in edit.rule) return { type: 'gate' };
  if (2 * occurrences.filter(reviewOf).length >= occurrences.length)
    return { type: 'model', inReviews: true };
  if (2 * callsAmong(occurrences).length <= occurrences.length) return { type: 'model' };
  // Without a known way to get it right, a session that got it right cannot be told from any other.
  const commands = signs.flatMap(({ command }) => command ?? []);
  if (!cure || commands.length === 0) return { type: 'all' };
  return { type: 'commands', names: uniq([...commands, cure]).sort(), cure };
}

export function sourceKindOf(exposure?: Exposure): SourceKind {
  if (exposure?.type === 'model' && exposure.inReviews) return 'reviews';
  return exposure?.type === 'ci' ? 'ci' : 'sessions';
}

/** A transcript with no times is dated by `arrivals`, when it was uploaded, or else left out. */
export function sessionSources(
  { sessions, calls, messages }: WorkRecord,
  arrivals: { id: string; endedAt: Date }[] = [],
): Source[] {
  const inFamily = familiesOf(sessions);
  const arrived = new Map(arrivals.map(({ id, endedAt }) => [id, endedAt.toISOString()]));
  const startOf = (it: Session): string => it.startedAt ?? arrived.get(it.id) ?? '';
  const callsBy = groupBy(calls, ({ session }) => session.rootId);
  const messagesBy = groupBy(messages, ({ session, review }) => !review && session.rootId);
  const oldestFirst = sortBy(sessions.filter(startOf), [startOf]);
  return [...groupBy(oldestFirst, (it) => inFamily(it).rootId)].map(([id, family]) => ({
    id,
    startedAt: startOf(family[0]),
    commit: family[0].commit,
    sessions: family,
    calls: callsBy.get(id),
    messages: messagesBy.get(id),
  }));
}

/** A change is dated by its first run: one that was begun without a rule was not written under it. */
export function ciSources(runs: CiRun[], all: Session[], { ci }: RepositorySettings): Source[] {
  // A failed run without a log cannot show whether the mistake was made.
  const legible = runs.filter(({ failures }) => !failures.some(({ isLogGone }) => isLogGone));
  return [...groupBy(countedRuns(legible, all, ci), (it) => it.change)].map(([id, counted]) => ({
    id,
    startedAt: counted[0].run.at,
    commit: counted[0].run.sha,
    sessions: [],
    workflows: counted.map(({ run }) => run.workflow),
  }));
}

/** An approval with no comment counts too: there the mistake was not found. */
export function reviewSources({ reviews, messages }: WorkRecord): Source[] {
  return reviews.map(({ number, openedAt, commits }) => ({
    id: pullId(number),
    startedAt: openedAt,
    commit: commits[0],
    sessions: [],
    messages: messages.filter(({ review }) => review?.number === number),
  }));
}

/** A merged change, with the weaknesses in the window that it is about. */
type Watched = Remains & { merge: Merge; exposure: Exposure; weaknesses: Weakness[] };

/** Whether a commit has another among its ancestors. Nothing if it was never pushed. */
export type Contains = (commit: string, ancestor: string) => Promise<boolean | undefined>;

type Seen = Partial<Observation>;
type Sighting = Omit<Observation, 'had'>;
type Had = Observation['had'];

/** How a session and its subagents fared under today's wording of a hook rule. */
export type Conduct = {
  /** The session reached a point where the rule applies. */
  wasGuarded: boolean;
  wasRefused: boolean;
  /** After a refusal, the agent did the act anyway, or edited the guard or its rules. */
  hasOverridden: boolean;
  /** An act that matches the rule took place and worked. */
  wentThrough: boolean;
};

/** All but whether the source had the change, which can cost a request. */
export function observe(source: Source, watched: Watched, hook?: Conduct): Sighting {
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

export async function hadChange(source: Source, it: Watched, contains: Contains): Promise<Had> {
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
