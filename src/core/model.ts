import type { z } from 'zod';
import { clip, oneLine } from './base/text.ts';
import { redact } from './sessions/redact.ts';

/** Each has its instructions in `prompts/<job>.md`. */
type Job = JudgingJob | 'retro' | 'revise' | 'replay' | 'judge' | 'ping';
type JudgingJob = 'failures' | 'messages' | 'editor' | 'safety' | 'label' | 'compress' | 'move';

/** One narrow job for the model. */
export type Question<T> = {
  job: Job;
  /** What goes before `input`. Several questions share it, so the API may cache it. */
  prefix?: string;
  input: string;
  answer: z.ZodType<T>;
  /** Another model than the usual one, from the same API or program. */
  modelId?: string;
  /** A kept answer will not do. */
  isFresh?: boolean;
};

/** Resolves to an answer of the right shape, or rejects with a `ModelError`. */
export type Model = <T>(question: Question<T>) => Promise<T>;

// An error's remedy tends to come last. Google's take about 350 characters.
const SHOWN_DETAIL = 500;

const FAULTS = {
  refused: { isTemporary: false, message: 'The model refused to answer' },
  truncated: { isTemporary: false, message: "The model's answer was cut off" },
  invalid: { isTemporary: false, message: "The model's answer had the wrong shape" },
  oversized: { isTemporary: false, message: 'The request was too large for the model' },
  // A spend limit or an empty balance can have the same status as a malformed request.
  rejected: { isTemporary: true, message: 'The Anthropic API rejected the request' },
  unauthorised: { isTemporary: true, message: 'The Anthropic API rejected the key or model id' },
  busy: { isTemporary: true, message: 'The Anthropic API is overloaded or rate-limiting' },
  unreachable: { isTemporary: true, message: 'The Anthropic API did not answer in time' },
  budget: { isTemporary: true, message: "The day's token budget is spent" },
};
export type ModelFault = keyof typeof FAULTS;

/** Whether this names a fault that asking again would only repeat. */
export function isFinalFault(name: string): name is ModelFault {
  return Object.entries(FAULTS).some(([fault, { isTemporary }]) => fault === name && !isTemporary);
}

/** `summary` replaces the fault's usual message. `detail` is what the API or program itself said. */
type ModelErrorOptions = ErrorOptions & { summary?: string; detail?: string };

export class ModelError extends Error {
  readonly fault: ModelFault;
  /** Asking the same question again later may work. */
  readonly isTemporary: boolean;
  readonly detail: string;

  constructor(fault: ModelFault, options: ModelErrorOptions = {}) {
    const { summary = FAULTS[fault].message, detail = '' } = options;
    const said = modelText(detail, SHOWN_DETAIL).replace(/\.$/, '');
    super(said ? `${summary}: ${said}.` : `${summary}.`, options);
    this.fault = fault;
    this.detail = said;
    this.isTemporary = FAULTS[fault].isTemporary;
  }
}

/** The result, or the model's failure as a value. Any other error is a bug, and is thrown. */
export function orModelError<T>(work: Promise<T>): Promise<T | ModelError> {
  return work.catch((error: unknown) => {
    if (error instanceof ModelError) return error;
    throw error;
  });
}

/** Makes a sentence that the model wrote safe to store and to print. */
export function modelText(text: string, limit: number): string {
  return clip(redact(oneLine(text.replace(/\p{C}/gu, ' '))), limit);
}

const OWN_TAG =
  /<(?=\s*\/?\s*(?:session|evidence|harness|known|new|question|remark|failures|messages|habits|decided|candidates|changes)\b)/gi;

/** Marks text as data for the model. The text cannot close its own tag. */
export function tagged(tag: string, text: string): string {
  return `<${tag}>\n${text.replace(OWN_TAG, '‹')}\n</${tag}>`;
}
