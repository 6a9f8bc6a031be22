import { z } from 'zod';
import { TAG } from '../../guard/rules.ts';
import { SEVERITIES } from '../base/severity.ts';
import { clip, oneLine, shortHash } from '../base/text.ts';
import { type Model, ModelError, modelText, orModelError, tagged } from '../model.ts';
import { isMarkedFailed, type Session, type SessionEvent } from '../sessions/session.ts';
import { argumentsOf, digestOf } from './digest.ts';
import { BY_MODEL, type Finding, originOf } from './finding.ts';

const SHORTEST_QUOTE = 8;
const CALLS_OF_A_LONG_SEARCH = 15;

const KINDS = [
  'correction',
  'broken-constraint',
  'misread-intent',
  'wrong-assumption',
  'trial-and-error',
  'unsupported-claim',
  'needless-question',
  'bottleneck',
] as const;

const claimSchema = z.object({
  line: z.number(),
  quote: z.string(),
  kind: z.enum(KINDS),
  cause: z.string(),
  severity: z.enum(SEVERITIES),
});
type Claim = z.infer<typeof claimSchema>;
const answerSchema = z.object({ findings: z.array(claimSchema) });

export type Critique = {
  findings: Finding[];
  /** Claims whose quote is not at their line. */
  droppedQuotes: number;
  /** How many of the session's events are dealt with. A later critique starts there. */
  through: number;
  /** Why the model did not read all of it. After a temporary fault, `through` stops short. */
  error?: ModelError;
};

/** Asks the model what went wrong, from event number `from` on, and checks each of its quotes. */
export async function critique(
  session: Session,
  model: Model,
  from = 0,
  remark?: string,
): Promise<Critique> {
  const result: Critique = { findings: [], droppedQuotes: 0, through: from };
  if (!remark && !isWorthReading(session)) return result;

  for (const { text, through } of digestOf(session.events, from)) {
    const input = tagged('session', text) + (remark ? `\n${tagged('remark', remark)}` : '');
    const answer = await orModelError(model({ job: 'critique', input, answer: answerSchema }));
    if (answer instanceof ModelError) {
      result.error = answer;
      if (answer.isTemporary) break;
    } else {
      const findings = answer.findings.flatMap((claim) => verified(claim, session) ?? []);
      result.findings.push(...findings);
      result.droppedQuotes += answer.findings.length - findings.length;
    }
    result.through = through;
  }
  return result;
}

/** One question, answered after a short look, leaves nothing to criticise. */
function isWorthReading({ events, format }: Session): boolean {
  const calls = events.filter((event) => event.type === 'call');
  const prompts = events.filter((event) => event.type === 'prompt');
  const hasActed = calls.some(
    (call) => isMarkedFailed(call) || call.kind === 'edit' || call.kind === 'shell',
  );
  return (
    format === 'text' || prompts.length > 1 || hasActed || calls.length >= CALLS_OF_A_LONG_SEARCH
  );
}

function verified(claim: Claim, session: Session): Finding | undefined {
  const quote = oneLine(claim.quote).replace(/^… ?| ?…$/g, '');
  const description = modelText(claim.cause, 300);
  const holdsQuote = (text: string): boolean => oneLine(text).includes(quote);
  const event = session.events.find((it) => it.line === claim.line && textsOf(it).some(holdsQuote));
  // Our own guard's refusal is no evidence against the agent.
  if (event && textsOf(event).some((text) => text.includes(TAG))) return undefined;
  if (!event || !description || quote.length < SHORTEST_QUOTE) return undefined;

  const call = event.type === 'call' ? event : undefined;
  const isResult = call && !holdsQuote(argumentsOf(call));
  const speaker = speakerOf(event);
  return {
    foundBy: BY_MODEL,
    cause: `model ${shortHash(description.toLowerCase(), 16)}`,
    description,
    kind: claim.kind,
    severity: claim.severity,
    session: originOf(session),
    line: (isResult && call.resultLine) || event.line,
    at: event.at,
    callId: call?.id,
    quote: clip(quote.toWellFormed(), 300),
    speaker,
    cost: {
      calls: Number(Boolean(call && isMarkedFailed(call))),
      ms: call?.durationMs ?? 0,
      interventions: Number(speaker === 'person'),
    },
  };
}

function textsOf(event: SessionEvent): string[] {
  return event.type === 'call'
    ? [argumentsOf(event), event.output ?? '', ...event.errors]
    : [event.text];
}

function speakerOf(event: SessionEvent): Finding['speaker'] {
  if (event.type === 'reply') return 'agent';
  if (event.type === 'prompt') return event.author;
  // A rejected call's result holds the reason that the person typed.
  if (event.outcome === 'denied') return 'person';
  // Other tools' arguments are prose: a question, a plan, a subagent's task.
  return event.kind === 'other' ? 'agent' : 'tool';
}
