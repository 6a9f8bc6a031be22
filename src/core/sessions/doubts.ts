import { clip, plural } from '../base/text.ts';
import type { Session } from './session.ts';

// Real transcripts have an event every few lines, or every few dozen if pretty-printed.
const MOST_LINES_PER_EVENT = {
  'claude-code': 40,
  codex: 40,
  copilot: 40,
  pi: 20,
  cursor: 20,
  gemini: 400,
  opencode: 400,
  text: Infinity,
};

/** A warning for a transcript that was read badly or in part. Undefined if it was read well. */
export function doubtAbout(session: Session): string | undefined {
  const { format, events, lineCount, skippedLines, skippedCount } = session;
  const skipped = `skipped ${plural(skippedCount, 'broken line')} (${clip(skippedLines.join(', '), 60)})`;
  if (skippedCount * 2 > lineCount) return `little of it was understood: ${skipped}`;
  if (format === 'text' && events.every(({ type }) => type === 'reply')) {
    return 'little of it was understood: it shows no prompts or commands, so only a model can read it';
  }
  // The logs of cloud agents hold no person's prompt, and take many lines for each call.
  const isCloudLog = !events.some((it) => it.type === 'prompt' && it.author === 'person');
  if (lineCount > events.length * MOST_LINES_PER_EVENT[format] * (isCloudLog ? 10 : 1)) {
    return `little of it was understood: ${plural(events.length, 'event')} in ${plural(lineCount, 'line')}`;
  }
  return skippedCount > 0 ? skipped : undefined;
}
