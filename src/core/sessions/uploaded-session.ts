import { InputError } from '../base/input-error.ts';
import type { JsonRecord } from '../base/json.ts';
import { KEPT } from './recorder.ts';
import { redactNamed } from './redact.ts';
import { Scrubber } from './scrub.ts';
import { type Session, sessionSchema } from './session.ts';

// By default zod lists every fault, and millions of them fill the memory. Its types omit this option.
const FIRST_FAULT_ONLY: object = { abortEarly: true };

/** Validates a session that a client made, and scrubs it again, as clients are not trusted. */
export function readUploadedSession(record: JsonRecord): Session {
  return parseSession(scrubEveryText(parseSession(record), new Scrubber()));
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
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [
      scrub(key),
      scrub(typeof part === 'string' ? redactNamed(key, part) : part),
    ]),
  );
}
