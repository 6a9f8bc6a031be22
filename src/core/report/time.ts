import { isWork, nameOf } from '../critique/commands.ts';
import { type Call, callsOf, type Session } from '../evidence/session.ts';
import { groupBy } from '../lists.ts';
import { splitCommand } from '../shell.ts';

const NAMED_TOOLS = 5;

export type TimeSpent = {
  totalMs: number;
  /** Between the agent's last act and a person's next prompt. */
  personMs: number;
  /** While any call was running. */
  toolsMs: number;
  /** The rest: thinking and writing. */
  modelMs: number;
  slowest: { name: string; calls: number; ms: number }[];
};

/** Where a session's time went. Nothing if its transcript has no times. */
export function timeSpentIn(session: Session): TimeSpent | undefined {
  const spent = { personMs: 0, toolsMs: 0, modelMs: 0 };
  let clock: number | undefined;
  for (const event of session.events) {
    if (!event.at) continue;
    const start = Date.parse(event.at);
    const isPerson = event.type === 'prompt' && event.author === 'person';
    spent[isPerson ? 'personMs' : 'modelMs'] += Math.max(0, start - (clock ?? start));
    // Calls can run side by side, and that time passes only once.
    const from = Math.max(clock ?? start, start);
    clock = Math.max(from, start + (event.type === 'call' ? (event.durationMs ?? 0) : 0));
    spent.toolsMs += clock - from;
  }
  if (clock === undefined) return undefined;

  const timed = callsOf(session).filter(({ tool }) => tool !== 'write_stdin');
  const slowest = [...groupBy(timed, labelOf)]
    .map(([name, calls]) => ({
      name,
      calls: calls.length,
      ms: calls.reduce((sum, it) => sum + (it.durationMs ?? 0), 0),
    }))
    .sort((a, b) => b.ms - a.ms);
  return {
    totalMs: spent.personMs + spent.toolsMs + spent.modelMs,
    ...spent,
    slowest: slowest.slice(0, NAMED_TOOLS),
  };
}

export function duration(ms: number): string {
  if (ms < 90_000) return `${Math.round(ms / 1000)} s`;
  return ms < 5_400_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

function labelOf({ command, tool }: Call): string {
  const work = splitCommand(command ?? '').find(isWork);
  return work ? nameOf(work) : tool;
}
