import { difference } from 'es-toolkit';
import { TAG } from '../../guard/rules.ts';
import { oneLine, shortHash } from '../base/text.ts';
import { backtest, type Hit } from '../gate/backtest.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { hasLabelled } from '../judge/labels.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Deed, reviewOf, wentWell } from '../record/occurrence.ts';
import { callsOf, type Session, type SessionEvent } from '../sessions/session.ts';
import { commandTestOf, holds, type Sign } from '../signs.ts';
import type { Observation } from './counts.ts';
import type { Remains } from './merge.ts';
import type { Exposure, Source } from './sources.ts';

/** Such as `~/.claude/projects/shop/memory/MEMORY.md`. */
const MEMORY_FILE = /\.(?:claude|codex)[\\/]\S*memor(?:y|ies)[\\/]/;

/** A merged change, with the weaknesses in the window that it is about. */
export type Watched = Remains & { exposure: Exposure; weaknesses: Weakness[] };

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
export function observe(
  source: Source,
  watched: Watched,
  hook?: Conduct,
): Omit<Observation, 'had'> {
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

type Seen = Partial<Observation>;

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
