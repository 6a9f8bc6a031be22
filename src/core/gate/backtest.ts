import { compact, difference, orderBy, sortBy, takeRightWhile, takeWhile, uniq } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import type { Act, Entry, Rule } from '../../guard/rules.ts';
import { blocks, entriesFor, fixersFor, reachesGate, refusalOf } from '../../guard/rules.ts';
import { groupBy } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import { keyOfCall } from '../record/calls.ts';
import type { Occurrence } from '../record/occurrence.ts';
import { reportsFaultsInCode } from '../sessions/error-lines.ts';
import { familiesOf, isUniqueId } from '../sessions/families.ts';
import { type Call, isMarkedFailed, type Session, type SessionEvent } from '../sessions/session.ts';
import { Step, stepsOf } from '../sessions/steps.ts';
import { checkTopic, isFixer, isProjectCheck } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

const TRIED_SESSIONS = 200;
// These usually run all the others.
const RUNS_ALL = /^(?:check|verify|ci)$/;
const WAIVER =
  /\b(?:skip|don'?t (?:run|bother)|do not run|no need to|without)\b[^.]{0,40}\b(?:lint|test|check|format|build)/i;
// `cd /tmp/fixture && git commit`
const IN_ANOTHER_FOLDER = /(?:\bcd|git -C) ["']?(?:[/~]|\$(?!REPO))/;

/** A moment at which a rule would have spoken. Unless the call went wrong, a `block` or `protect` rule stopped a good one. */
export type Hit = { session: Session; event: SessionEvent; act: Act; isMistake: boolean };

/** `sessions` are the independent ones. `passed` is how often a gate let the agent through after a matching edit. */
type Backtest = { sessions: number; hits: Hit[]; passed: number };

/** Runs the newest sessions through the guard's own matcher. */
export function backtest(rule: Rule, all: Session[]): Backtest {
  const newest = orderBy(all, [(it) => it.endedAt ?? '', 'id'], ['desc', 'asc']);
  // A subagent's hooks run under its parent's id, so the two share one log.
  const families = [...groupBy(newest, ({ id }) => id.split('/')[0]).values()];
  const [tried, inFamily] = [families.slice(0, TRIED_SESSIONS), familiesOf(all)];
  const sessions = uniq(tried.map(([first]) => inFamily(first).rootId)).length;
  const result: Backtest = { sessions, hits: [], passed: 0 };
  const seen = new Set<string>();
  // Parsing is slow, and a command that lacks a pattern's last argument cannot match it.
  const patterns = 'require' in rule ? [rule.before, ...rule.require] : [''];
  const words = patterns.map((it) => /^[\w ./-]+ ([a-z]+)$/.exec(it)?.[1] ?? '');

  for (const family of tried.reverse()) {
    const log: Entry[] = [];
    let hasChanged = false;
    for (const { session, event, act } of actsIn(family)) {
      if (act.type === 'command' && !words.some((it) => act.command.includes(it))) continue;
      const call = event.type === 'call' ? event : undefined;
      const isCopy = call && isUniqueId(call.id) && seen.size === seen.add(call.id).size;
      const refusal = refusalOf([rule], act, () => log);
      const isHit = refusal ?? (act.type === 'edit' && fixersFor([rule], act.paths).length > 0);
      if (isHit && !isCopy)
        result.hits.push({ session, event, act, isMistake: failedFor(rule, session, call) });
      if ('require' in rule && reachesGate(rule, act)) {
        if (!refusal && hasChanged && !isCopy) result.passed++;
        hasChanged = false;
      }
      const hasRun = call && !wasStopped(call) && !(act.type === 'edit' && isMarkedFailed(call));
      const entries = hasRun ? entriesFor([rule], act) : [];
      hasChanged ||= entries.some(([what]) => what === 'edited');
      log.push(...(refusal?.entries ?? []), ...entries);
    }
  }
  return result;
}

function actsIn(family: Session[]): Omit<Hit, 'isMistake'>[] {
  const acts = family.flatMap((session) =>
    session.events.flatMap((event, index) => {
      const isLast = (session.events[index + 1]?.type ?? 'prompt') === 'prompt';
      const act = actOf(event, isLast && !session.id.includes('/'));
      return act ? { session, event, act } : [];
    }),
  );
  return family.length > 1 ? sortBy(acts, [({ event }) => event.at ?? '']) : acts;
}

function actOf(event: SessionEvent, endsTurn: boolean): Act | undefined {
  if (event.type === 'reply' && endsTurn) return { type: 'stop' };
  if (event.type !== 'call') return undefined;
  const { kind, paths, command, outcome } = event;
  if (kind === 'edit') return { type: 'edit', paths };
  return command ? { type: 'command', command, hasFailed: outcome === 'failed' } : undefined;
}

const wasStopped = ({ outcome }: Call): boolean => outcome === 'denied' || outcome === 'blocked';
const saidBy = ({ errors, output }: Call): string => [...errors, output].join('\n');

/** In `a && b`, a failure of `b` does not make `a` a mistake. */
function failedFor(rule: Rule, session: Session, call?: Call): boolean {
  if (call && wasStopped(call)) return true;
  const step = stepsOf(session).find((it) => it.call === call);
  if (!step?.hasFailed) return false;
  const said = saidBy(step.call);
  const named = step.segments.filter(({ program }) => program !== 'cd' && hasWord(said, program));
  const commands = named.flatMap(({ words }) => commandsIn(words.join(' ')));
  return named.length === 0 || commands.some((it) => blocks(rule, it));
}

/** Agents and people learn to ignore a hook that is needless more than one time in five. */
export function isTooOften(needless: number, hits: number): boolean {
  return 5 * needless > hits;
}

/** The hits at which a rule would have spoken for nothing. `occurrences` show where it was needed. */
export function needlessAmong(rule: Rule, hits: Hit[], occurrences: Occurrence[] = []): Hit[] {
  return uncaught(hits, occurrences).filter((hit) => isNeedless(rule, hit));
}

/** Without the hits that are among some occurrences, and the last before each of a person's complaints. */
export function uncaught(hits: Hit[], occurrences: Occurrence[]): Hit[] {
  const caught = occurrences.map(({ session, key, line, kind }) =>
    hits.findLast(({ session: own, event }) =>
      kind === 'call'
        ? event.type === 'call' && keyOfCall(own, event) === key
        : kind === 'message' && own.id === session.id && event.line < line,
    ),
  );
  return difference(hits, compact(caught));
}

function isNeedless(rule: Rule, hit: Hit): boolean {
  const { session, event, isMistake } = hit;
  // It says nothing to the agent.
  if ('afterEdit' in rule) return false;
  // A red test is a command that did its job.
  if ('block' in rule) return !isMistake || reportsFaultsInCode(saidBy(event as Call));
  // Nearly every edit works, so that shows nothing.
  if ('protect' in rule) {
    const names = editedIn([event]).map((it) => it.replace(/.*\//, ''));
    return !isMistake && promptsBefore(hit).some((text) => names.some((it) => hasWord(text, it)));
  }

  const counts = (path: string): boolean =>
    entriesFor([rule], { type: 'edit', paths: [path] }).length > 0;
  const passed = stepsSince(hit, counts).flatMap((it) => (it.hasFailed ? [] : it.call));
  if (isExcused(hit) || rule.require.every((check) => hasSimilar(check, passed))) return true;
  if (event.type !== 'call') return false;
  // A test that passes shows that it needed nothing first. A commit that works shows nothing.
  if (!isMarkedFailed(event)) return splitCommand(rule.before).some(isProjectCheck);
  // The call failed anyway. That was for want of the check only if the agent went on to run it.
  const later = session.events.filter(({ line }) => line > event.line);
  const turn = takeWhile(later, ({ type }) => type !== 'prompt');
  return !rule.require.some((check) => hasSimilar(check, turn));
}

/** A person had waived the checks, or the call was in another repository. */
export function isExcused(hit: Hit): boolean {
  const { cwd = '', command = '' } = hit.event.type === 'call' ? hit.event : {};
  const isWaived = promptsBefore(hit).some((it) => WAIVER.test(it));
  return isWaived || /^[/~]/.test(cwd) || IN_ANOTHER_FOLDER.test(command);
}

function promptsBefore({ session, event }: Hit): string[] {
  const prompts = session.events.filter((it) => it.type === 'prompt');
  return prompts.flatMap((it) => (it.author === 'person' && it.line < event.line ? it.text : []));
}

export function editedIn(events: SessionEvent[]): string[] {
  return events.flatMap((it) => (it.type === 'call' && it.kind === 'edit' ? it.paths : []));
}

/** The steps after the last edit that counts, up to the hit's own. */
export function stepsSince({ session, event }: Hit, counts: (path: string) => boolean): Step[] {
  const upTo = session.events.slice(0, session.events.indexOf(event) + 1);
  const since = new Set(takeRightWhile(upTo, (it) => !editedIn([it]).some(counts)));
  return stepsOf(session).filter(({ call }) => since.has(call));
}

/** The guard knows only the exact command. `eslint a.js` does the work of `make lint` too. */
export function hasSimilar(check: string, events: SessionEvent[]): boolean {
  const [wanted] = splitCommand(check);
  const topic = wanted && checkTopic(wanted);
  const isInAll = topic ?? (wanted && isFixer(wanted));
  const ran = events.flatMap((it) => splitCommand((it.type === 'call' && it.command) || ''));
  if (ran.some(({ words }) => words.join(' ').includes(check))) return true;
  const topics = compact(ran.map(checkTopic));
  return topics.some((it) => (topic && it.endsWith(topic)) || (isInAll && RUNS_ALL.test(it)));
}
