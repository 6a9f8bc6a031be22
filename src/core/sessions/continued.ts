import { callsOf, MAX_EVENTS, type Session } from './session.ts';

/** Whether a transcript ends between two turns, where the next lines need nothing from those before. */
export function isAtRest(session: Session): boolean {
  const { format, events } = session;
  return (
    (format === 'claude-code' || format === 'codex') &&
    events.at(-1)?.type === 'reply' &&
    events.some((it) => it.type === 'prompt' && it.author === 'person') &&
    callsOf(session).every(({ outcome }) => outcome !== 'unknown')
  );
}

/** A session at rest with the lines that were added to it. Undefined if reading all of it could differ. */
export function continued(earlier: Session, added: Session): Session | undefined {
  const isSame = (['format', 'checkout', 'cwd'] as const).every((it) => earlier[it] === added[it]);
  const [before, after] = [callsOf(earlier), callsOf(added)];
  const ids = new Set(before.map(({ id }) => id));
  // An agent may write its history again, and says only now and then that it asks for no approvals.
  const isInDoubt =
    added.events[0]?.type !== 'prompt' ||
    (['model', 'branch'] as const).some((it) => added[it] && !earlier[it]) ||
    (added.startedAt ?? '') <= (earlier.endedAt ?? '') ||
    after.some(({ id }) => ids.has(id)) ||
    (before.at(-1)?.waitedMs === 0 && after.some(({ waitedMs }) => waitedMs !== 0));
  const isTooLong = earlier.events.length + added.events.length > MAX_EVENTS;
  if (!isSame || isInDoubt || isTooLong || added.skippedCount > 0) return undefined;

  const events = added.events.map((it) => {
    const event = { ...it, line: it.line + earlier.lineCount };
    if (event.type === 'call' && event.resultLine) event.resultLine += earlier.lineCount;
    return event;
  });
  const instructions = [...earlier.instructions, ...added.instructions];
  return {
    ...earlier,
    endedAt: added.endedAt,
    tokens: tokensOf(earlier, added),
    instructions: [...new Map(instructions.map((it) => [it.path, it])).values()],
    events: [...earlier.events, ...events],
    lineCount: earlier.lineCount + added.lineCount,
  };
}

/** Codex gives the totals so far, and Claude Code those of each reply. */
function tokensOf({ format, tokens: a }: Session, { tokens: b }: Session): Session['tokens'] {
  if (!a || !b || format === 'codex') return b ?? a;
  return { input: a.input + b.input, output: a.output + b.output };
}
