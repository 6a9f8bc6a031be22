import { InputError } from '../base/input-error.ts';
import { isRecord, type JsonRecord } from '../base/json.ts';
import { KEPT } from './recorder.ts';
import { redactNamed } from './redact.ts';
import { Scrubber } from './scrub.ts';
import { AGENT_NAMES, MAX_EVENTS, MAX_SKIPPED_LINES, sessionSchema } from './session.ts';
import type { Session } from './session.ts';

const EVENTS = sessionSchema.shape.events.element.options;
const EVENT_TYPES = EVENTS.map(({ shape }) => shape.type.value);
const CALL = EVENTS[2].shape;

// By default zod lists every fault, and millions of them fill the memory. Its types omit this option.
const FIRST_FAULT_ONLY: object = { abortEarly: true };

/** Validates a session that a client made, and scrubs it again, as clients are not trusted. */
export function readUploadedSession(record: JsonRecord): Session {
  return parseSession(scrubEveryText(parseSession(knownPartOf(record)), new Scrubber()));
}

/** A newer client may know more. Its new fields are dropped, and its new events count as skipped. */
function knownPartOf(record: JsonRecord): JsonRecord {
  const { harnessmithSession: version, format, events, skippedLines, skippedCount } = record;
  if (Number(version) > 1 || isNew(format, Object.keys(AGENT_NAMES)))
    throw new InputError(
      'The session is of a newer Harnessmith, or of an agent that only a newer one knows. Upgrade the server.',
    );
  const isReadable = Array.isArray(events) && events.length <= MAX_EVENTS && events.every(isRecord);
  if (!isReadable || !Array.isArray(skippedLines)) return record;
  const isSkipped = ({ type }: JsonRecord): boolean => isNew(type, EVENT_TYPES);
  const lines = events.filter(isSkipped).map(({ line }) => line);
  const asKnown = (event: JsonRecord): JsonRecord => ({
    ...event,
    ...(isNew(event.kind, CALL.kind.options) && { kind: 'other' }),
    ...(isNew(event.outcome, CALL.outcome.options) && { outcome: 'unknown' }),
  });
  return {
    ...record,
    events: events.filter((it) => !isSkipped(it)).map(asKnown),
    skippedLines: [...skippedLines, ...lines].slice(0, MAX_SKIPPED_LINES),
    skippedCount: Number(skippedCount) + lines.length,
  };
}

function isNew(value: unknown, known: string[]): boolean {
  return typeof value === 'string' && !known.includes(value);
}

function parseSession(value: unknown): Session {
  const { data, error } = sessionSchema.safeParse(value, FIRST_FAULT_ONLY);
  if (data) return data;
  const [issue] = error.issues;
  throw new InputError(`The session is not valid at ${issue?.path.join('.')}: ${issue?.message}.`);
}

function scrubEveryText(value: unknown, scrubber: Scrubber): unknown {
  const scrub = (part: unknown): unknown => scrubEveryText(part, scrubber);
  if (typeof value === 'string') return scrubber.text(value, KEPT.prompt);
  if (Array.isArray(value)) return value.map(scrub);
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).map(([key, part]) =>
    [key, typeof part === 'string' ? redactNamed(key, part) : part].map(scrub),
  );
  return Object.fromEntries(fields);
}
