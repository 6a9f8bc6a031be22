import type { Call, SessionEvent } from '../evidence/session.ts';
import { clipMiddle } from '../text.ts';

/** A session as the model reads it: one entry for each event, opening with its line. */
export function digestOf(events: SessionEvent[]): string {
  return events.map((event) => `[${event.line}] ${describe(event)}`).join('\n');
}

function describe(event: SessionEvent): string {
  if (event.type === 'call') return describeCall(event);
  const speaker = event.type === 'reply' ? 'AGENT' : event.author === 'person' ? 'PERSON' : 'TASK';
  return `${speaker}: ${clipMiddle(event.text, 1000)}`;
}

function describeCall({ tool, command, paths, outcome, output = '' }: Call): string {
  const result = outcome === 'ok' ? '' : ` => ${outcome}: ${clipMiddle(output, 400)}`;
  return `${tool}: ${clipMiddle(command ?? paths.join(' '), 300)}${result}`;
}
