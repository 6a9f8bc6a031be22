import { z } from 'zod';
import { redact } from '../evidence/redact.ts';
import type { Session, SessionEvent } from '../evidence/session.ts';
import { type Model, tagged } from '../model.ts';
import { clip, oneLine, shortHash } from '../text.ts';
import { digestOf } from './digest.ts';
import { type Finding, originOf, SEVERITIES } from './finding.ts';

const SHORTEST_QUOTE = 8;

const claimSchema = z.object({
  line: z.number(),
  quote: z.string(),
  cause: z.string(),
  severity: z.enum(SEVERITIES),
});
type Claim = z.infer<typeof claimSchema>;

export type Critique = { findings: Finding[]; droppedQuotes: number };

/** Asks the model what went wrong, and keeps the claims whose quote stands at their line. */
export async function critique(session: Session, model: Model): Promise<Critique> {
  const { findings: claims } = await model({
    job: 'critique',
    input: tagged('session', digestOf(session.events)),
    answer: z.object({ findings: z.array(claimSchema) }),
  });
  const findings = claims.flatMap((claim) => verified(claim, session) ?? []);
  return { findings, droppedQuotes: claims.length - findings.length };
}

function verified(claim: Claim, session: Session): Finding | undefined {
  const quote = oneLine(claim.quote);
  const description = clip(redact(oneLine(claim.cause.replace(/\p{C}/gu, ' '))), 300);
  const event = session.events.find(
    (candidate) => candidate.line === claim.line && oneLine(textOf(candidate)).includes(quote),
  );
  if (!event || !description || quote.length < SHORTEST_QUOTE) return undefined;
  return {
    foundBy: 'model',
    cause: `model:${shortHash(description.toLowerCase(), 16)}`,
    description,
    severity: claim.severity,
    session: originOf(session),
    line: event.line,
    at: event.at,
    callId: event.type === 'call' ? event.id : undefined,
    quote: clip(quote.toWellFormed(), 300),
    speaker: speakerOf(event),
    wastedCalls: 0,
  };
}

function textOf(event: SessionEvent): string {
  if (event.type !== 'call') return event.text;
  return [event.command, ...event.paths, event.output, ...event.errors].join('\n');
}

function speakerOf(event: SessionEvent): Finding['speaker'] {
  if (event.type === 'reply') return 'agent';
  if (event.type === 'prompt') return event.author;
  // A rejected call's result holds the reason that the person typed.
  return event.outcome === 'denied' ? 'person' : 'tool';
}
