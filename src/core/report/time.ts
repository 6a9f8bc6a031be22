import { sortBy, sum, sumBy } from 'es-toolkit';
import { section, sentences } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import type { Reader } from '../door.ts';
import type { Citation } from '../record/occurrence.ts';
import { withoutCopies } from '../sessions/families.ts';
import { asksAPerson, type Call, callsOf, type Session } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { citationAt } from './citations.ts';
import { code } from './quoting.ts';

const NAMED_TOOLS = 3;
// Nobody approves a call that fast.
const SHORTEST_WAIT_MS = 2000;

export type TimeSpent = {
  totalMs: number;
  /** Waiting for a person's next prompt, answer or approval. */
  personMs: number;
  /** While any call is known to have been running. */
  toolsMs: number;
  /** In calls of which the transcript does not say whether they ran or waited for approval. */
  unclearMs: number;
  /** The rest: thinking and writing. */
  modelMs: number;
  slowest: { name: string; calls: number; ms: number }[];
};

/** Where the sessions' time went. Undefined if their transcripts have no timestamps. */
export function timeSpentIn(sessions: Session[]): TimeSpent | undefined {
  const spent = { personMs: 0, toolsMs: 0, unclearMs: 0, modelMs: 0 };
  // Leave subagents out, because their time is already in the parent's call.
  const isSubagent = ({ id }: Session): boolean =>
    sessions.some((it) => id.startsWith(`${it.id}/`));
  const roots = withoutCopies(sessions.filter((it) => !isSubagent(it)));
  if (!roots.some(({ events }) => events.some(({ at }) => at))) return undefined;
  for (const { events } of roots) {
    let clock: number | undefined;
    for (const [index, event] of events.entries()) {
      if (!event.at) continue;
      const start = Date.parse(event.at);
      const isPerson = event.type === 'prompt' && event.author === 'person';
      // The wait before another agent's prompt is idle time, and is not counted. So is that between
      // two replies: the turn had ended, and a resume or a background task woke the agent.
      const isWoken = event.type === 'reply' && events[index - 1]?.type === 'reply';
      if (isPerson || (event.type !== 'prompt' && !isWoken))
        spent[isPerson ? 'personMs' : 'modelMs'] += Math.max(0, start - (clock ?? start));
      // Calls can run side by side, and that time passes only once.
      const from = (clock = Math.max(clock ?? start, start));
      if (event.type !== 'call') continue;
      clock = Math.max(from, start + (event.durationMs ?? 0));
      const ran = runningTimeOf(event);
      const running = Math.min(ran ?? 0, clock - from);
      spent.toolsMs += running;
      spent[ran === undefined ? 'unclearMs' : 'personMs'] += clock - from - running;
    }
  }

  const timed = timedCallsIn(roots).filter(({ call }) => call.tool !== 'write_stdin');
  const labelOf = ({ command = '', tool }: Call): string =>
    splitCommand(command).filter(isWork).map(nameOf)[0] ?? tool;
  const slowest = [...groupBy(timed, ({ call }) => labelOf(call))]
    .map(([name, calls]) => ({ name, calls: calls.length, ms: sumBy(calls, ({ ms }) => ms) }))
    .sort((a, b) => b.ms - a.ms);
  return { totalMs: sum(Object.values(spent)), ...spent, slowest: slowest.slice(0, NAMED_TOOLS) };
}

export function longestCallsIn(sessions: Session[]): Citation[] {
  const longest = sortBy(timedCallsIn(sessions), [({ ms }) => -ms]).slice(0, NAMED_TOOLS);
  return longest.map(({ session, call, ms }) =>
    citationAt(session, call, `${duration(ms)}: ${call.command ?? call.tool}`, 'tool'),
  );
}

function timedCallsIn(sessions: Session[]): { session: Session; call: Call; ms: number }[] {
  const calls = sessions.flatMap((session) => callsOf(session).map((call) => ({ session, call })));
  return calls.map((it) => ({ ...it, ms: runningTimeOf(it.call) ?? 0 })).filter(({ ms }) => ms > 0);
}

/** Without the wait for a person. Undefined where the transcript does not tell the two apart. */
function runningTimeOf(call: Call): number | undefined {
  const { durationMs, waitedMs, outcome } = call;
  if (asksAPerson(call) || call.tool === 'ExitPlanMode' || outcome === 'denied') return 0;
  if (durationMs === undefined || (waitedMs ?? durationMs) < SHORTEST_WAIT_MS) return durationMs;
  return waitedMs && Math.max(0, durationMs - waitedMs);
}

export function timeInWords({ personMs, toolsMs, unclearMs, modelMs, slowest }: TimeSpent): string {
  const named = slowest
    .filter(({ ms }) => ms >= 1000)
    .map(({ name, calls, ms }) => `${code(name)} ${duration(ms)} (${plural(calls, 'call')})`);
  return sentences(
    `${duration(toolsMs)} in tools, ${duration(modelMs)} in the model, ${duration(personMs)} waiting for a person.`,
    // A ranking of the lesser part would mislead.
    named.length > 0 && toolsMs > unclearMs && `The tools that ran longest: ${named.join(', ')}.`,
    unclearMs > 0 &&
      `Another ${duration(unclearMs)} went to calls that ran or waited for approval: the transcripts do not say which.`,
  );
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${Math.round(ms / 1000)} s`;
  return ms < 5_400_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

export function timeSection(sessions: Session[], to: Reader): string {
  const time = timeSpentIn(sessions);
  const shown = time && to === 'public' ? { ...time, slowest: [] } : time;
  return section('Where the time went', shown && timeInWords(shown));
}
