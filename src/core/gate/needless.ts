import { entriesFor, type Rule } from '../../guard/rules.ts';
import { hasWord } from '../base/text.ts';
import { keyOfCall } from '../record/calls.ts';
import type { Occurrence } from '../record/occurrence.ts';
import { isMarkedFailed, type SessionEvent } from '../sessions/session.ts';
import { stepsOf } from '../sessions/steps.ts';
import { checkTopic, isFixer, isProjectCheck } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import type { Hit } from './backtest.ts';

// These usually run all the others.
const RUNS_ALL = /^(?:check|verify|ci)$/;
const WAIVER =
  /\b(?:skip|don'?t (?:run|bother)|do not run|no need to|without)\b[^.]{0,40}\b(?:lint|test|check|format|build)/i;
// `cd /tmp/fixture && git commit`
const IN_ANOTHER_FOLDER = /(?:\bcd|git -C) ["']?(?:[/~]|\$(?!REPO))/;

/** Agents and people learn to ignore a hook that is needless more than one time in five. */
export function isTooOften(needless: number, hits: number): boolean {
  return 5 * needless > hits;
}

/** The hits at which a rule would have spoken for nothing. `occurrences` show where it was needed. */
export function needlessAmong(rule: Rule, hits: Hit[], occurrences: Occurrence[] = []): Hit[] {
  const caught = caughtAmong(hits, occurrences);
  return hits.filter((hit) => !caught.has(hit) && isNeedless(rule, hit));
}

/** The hits that are among some occurrences, and the last before each of a person's complaints. */
export function caughtAmong(hits: Hit[], occurrences: Occurrence[]): Set<Hit | undefined> {
  const pointedAt = ({ session, key, line, kind }: Occurrence): Hit | undefined =>
    hits.findLast(({ session: own, event }) =>
      kind === 'call'
        ? event.type === 'call' && keyOfCall(own, event) === key
        : kind === 'message' && own.id === session.id && event.line < line,
    );
  return new Set(occurrences.map(pointedAt));
}

function isNeedless(rule: Rule, hit: Hit): boolean {
  const { session, event, act, isMistake, isReport } = hit;
  // It says nothing to the agent.
  if ('afterEdit' in rule) return false;
  // A red test is a command that did its job.
  if ('block' in rule) return !isMistake || isReport;
  // Nearly every edit works, so that shows nothing.
  if ('protect' in rule) {
    const names = act.type === 'edit' ? act.paths.map((it) => it.replace(/.*\//, '')) : [];
    return !isMistake && wasSaid(hit, (text) => names.some((name) => hasWord(text, name)));
  }

  const isEdit = (it: SessionEvent): boolean =>
    it.type === 'call' &&
    it.kind === 'edit' &&
    entriesFor([rule], { type: 'edit', paths: it.paths }).length > 0;
  const passed = commandsSince(hit, isEdit, { onlyPassed: true });
  if (isExcused(hit) || rule.require.every((check) => hasSimilar(check, passed))) return true;
  if (event.type !== 'call') return false;
  // A test that passes shows that it needed nothing first. A commit that works shows nothing.
  if (!isMarkedFailed(event)) return splitCommand(rule.before).some(isProjectCheck);
  // The call failed anyway. That was for want of the check only if the agent went on to run it.
  const turn = session.events.filter(({ line }) => line > event.line);
  const end = turn.findIndex((it) => it.type === 'prompt');
  const later = (end === -1 ? turn : turn.slice(0, end)).flatMap((it) =>
    it.type === 'call' ? (it.command ?? []) : [],
  );
  return !rule.require.some((check) => hasSimilar(check, later));
}

/** A person had waived the checks, or the call was in another repository. */
export function isExcused(hit: Hit): boolean {
  const { cwd = '', command = '' } = hit.event.type === 'call' ? hit.event : {};
  return (
    /^[/~]/.test(cwd) || IN_ANOTHER_FOLDER.test(command) || wasSaid(hit, (it) => WAIVER.test(it))
  );
}

/** Whether a person had typed such a text earlier in the session. */
function wasSaid({ session, event }: Hit, matches: (text: string) => boolean): boolean {
  return session.events.some(
    (it) =>
      it.type === 'prompt' && it.author === 'person' && it.line < event.line && matches(it.text),
  );
}

/** The command lines from the last edit up to the hit, with its own. */
export function commandsSince(
  { session, event }: Hit,
  isEdit: (event: SessionEvent) => boolean,
  { onlyPassed = false } = {},
): string[] {
  const upTo = session.events.slice(0, session.events.indexOf(event) + 1);
  const since = new Set(upTo.slice(upTo.findLastIndex(isEdit) + 1));
  return stepsOf(session)
    .filter(({ call, hasFailed }) => since.has(call) && !(onlyPassed && hasFailed))
    .flatMap(({ call }) => call.command ?? []);
}

/** The guard knows only the exact command. `eslint a.js` does the work of `make lint` too. */
export function hasSimilar(check: string, commands: string[]): boolean {
  const [wanted] = splitCommand(check);
  const topic = wanted && checkTopic(wanted);
  const fixes = wanted && isFixer(wanted);
  return commands
    .flatMap((it) => splitCommand(it))
    .some(
      (it) =>
        it.words.join(' ').includes(check) ||
        (topic && checkTopic(it)?.endsWith(topic)) ||
        ((topic ?? fixes) && RUNS_ALL.test(checkTopic(it) ?? '')),
    );
}
