import { clip, plural } from '../base/text.ts';
import type { Session } from './session.ts';

// Real transcripts have an event every few lines, or every few dozen if pretty-printed.
const MOST_LINES_PER_EVENT = 40;
const LINE_LIMITS: Record<string, number> = { pi: 20, cursor: 20, gemini: 400, opencode: 400 };
const LITTLE = 'little of it was understood';

/** A warning for a transcript that was read badly or in part. Undefined if it was read well. */
export function doubtAbout(session: Session): string | undefined {
  const { format, events, lineCount, skippedLines, skippedCount } = session;
  const skipped = `skipped ${plural(skippedCount, 'broken line')} (${clip(skippedLines.join(', '), 60)})`;
  if (skippedCount * 2 > lineCount) return `${LITTLE}: ${skipped}`;
  if (format === 'text' && events.every(({ type }) => type === 'reply'))
    return `${LITTLE}: it shows no prompts or commands, so only a model can read it`;
  // The logs of cloud agents hold no person's prompt, and take many lines for each call.
  const isCloudLog = !events.some((it) => it.type === 'prompt' && it.author === 'person');
  const limit = (LINE_LIMITS[format] ?? MOST_LINES_PER_EVENT) * (isCloudLog ? 10 : 1);
  if (format !== 'text' && lineCount > events.length * limit)
    return `${LITTLE}: ${plural(events.length, 'event')} in ${plural(lineCount, 'line')}`;
  return skippedCount > 0 ? skipped : undefined;
}
