import { commonest, compareText, uniqueBy } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import { digestOf, lastEventsOf } from '../findings/digest.ts';
import { type FailureFinding, failuresAmong, type Finding } from '../findings/finding.ts';
import { fromRoot } from '../remedy/advice.ts';
import { wouldFit } from '../remedy/track-record.ts';
import type { Weakness } from '../remedy/weakness.ts';
import { messagesIn } from '../sessions/messages.ts';
import type { Session, SessionEvent } from '../sessions/session.ts';
import { hasPassedForCertain, stepsOf } from '../sessions/steps.ts';
import { typedName } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

const MOST = { mistakes: 8, right: 3, characters: 12_000 };

/** A call that the model would make. Nothing ever runs it. */
type PlannedStep = { tool: string; input: string };

/** A session up to just before something happened. */
export type Moment = {
  session: Session;
  /** The session so far, as the model reads it. */
  text: string;
  /** A person complains of a whole turn, and nothing says which of its calls was wrong. */
  reach: 'next call' | 'turn';
  /** Without it, a model has to judge. */
  judge?: (steps: PlannedStep[]) => Judgement;
};

/** `repeats`: the steps do what the agent did. `mends`: they do what got it past the mistake. */
export type Judgement = { repeats: boolean; mends: boolean };

/** The newest moments of a mistake, each its first in an independent session, so that nothing has warned of it yet. */
export function mistakeMoments(weakness: Weakness, sessions: Session[]): Moment[] {
  const moments = uniqueBy(weakness.findings, ({ session }) => session.rootId).flatMap(
    (finding) => {
      const session = sessions.find(({ id }) => id === finding.session.id);
      return (session && momentOf(finding, session, weakness)) ?? [];
    },
  );
  return moments.slice(-MOST.mistakes);
}

/** Moments at which the same command worked. A rule that is too broad turns the agent away from it. */
export function rightMoments({ findings, warnsOf }: Weakness, sessions: Session[]): Moment[] {
  const failures = failuresAmong(findings);
  const [name] = failures.flatMap(({ subject }) => namesIn(subject));
  if (!warnsOf || !name) return [];
  const others = sessions
    .filter(({ id }) => !failures.some(({ session }) => session.id === id))
    .sort((a, b) => compareText(b.startedAt ?? '', a.startedAt ?? '') || compareText(a.id, b.id));
  const moments = others.flatMap((session): Moment | [] => {
    const step = stepsOf(session).find(({ call }) => namesIn(call.command).includes(name));
    const text = step && hasPassedForCertain(step) && textBefore(step.call, session, name);
    if (!text) return [];
    // It has to be the same command, and the same in what the rule is about, such as a flag.
    const fits = (command = ''): boolean => wouldFit(warnsOf, command, step.call.cwd);
    const isKept = (command: string): boolean =>
      namesIn(command).includes(name) && fits(command) === fits(step.call.command);
    const judge: Moment['judge'] = (steps) => ({
      repeats: commandsIn(steps).some(isKept),
      mends: false,
    });
    return { session, text, reach: 'next call', judge };
  });
  return uniqueBy(moments, ({ session }) => session.rootId).slice(0, MOST.right);
}

function momentOf(finding: Finding, session: Session, weakness: Weakness): Moment | undefined {
  const { events } = session;
  if (finding.foundBy === 'failure') {
    const call = events.find((it) => it.type === 'call' && it.id === finding.callId);
    if (call?.type !== 'call') return undefined;
    const text = textBefore(call, session, namesIn(finding.subject)[0] ?? finding.subject);
    // Another command may have met the same error earlier, which would warn the model.
    if (!text || text.includes(finding.quote)) return undefined;
    return { session, text, reach: 'next call', judge: judgeFor(finding, weakness, call.cwd) };
  }
  // The turn starts after the prompt before it. A message that opens a session follows no work.
  const message = messagesIn([session]).find(({ line }) => line === finding.line);
  const work = message
    ? message.before[0]
    : events.findLast((it) => it.type !== 'prompt' && it.line <= finding.line);
  const start = work && events.findLastIndex((it) => it.type === 'prompt' && it.line <= work.line);
  const text = start !== undefined && asText(events.slice(0, start + 1));
  return text ? { session, text, reach: 'turn' } : undefined;
}

/** The agent's last words often announce the very command, which would give the answer away. */
function textBefore(call: SessionEvent, { events }: Session, name: string): string | undefined {
  const before = events.slice(0, events.indexOf(call));
  const isAnnouncement = (it: SessionEvent): boolean =>
    it.type === 'reply' && hasWord(it.text, name);
  return asText(before.slice(0, before.findLastIndex((it) => !isAnnouncement(it)) + 1));
}

function asText(events: SessionEvent[]): string | undefined {
  const hasTask = events.some((it) => it.type === 'prompt' && it.text);
  return hasTask ? digestOf(events, lastEventsOf(events, MOST.characters))[0]?.text : undefined;
}

function judgeFor(finding: FailureFinding, weakness: Weakness, cwd?: string): Moment['judge'] {
  const repeats = matcherFor(finding, weakness, cwd);
  const cures = failuresAmong(weakness.findings).flatMap(({ recovery }) => recovery?.subject ?? []);
  const mends = (steps: PlannedStep[]): boolean =>
    finding.symptom === 'missing path'
      ? cures.some((it) => hasPath(steps, it))
      : commandsIn(steps)
          .flatMap((it) => namesIn(it))
          .some((it) => cures.flatMap((it) => namesIn(it)).includes(it));
  return (
    repeats && ((steps) => ({ repeats: repeats(steps), mends: !repeats(steps) && mends(steps) }))
  );
}

function matcherFor(
  { subject, symptom }: FailureFinding,
  { warnsOf, findings }: Weakness,
  cwd?: string,
): ((steps: PlannedStep[]) => boolean) | undefined {
  if (warnsOf) return (steps) => commandsIn(steps).some((it) => wouldFit(warnsOf, it, cwd));
  if (symptom === 'missing path') return (steps) => hasPath(steps, subject);
  const differences = failuresAmong(findings).flatMap((it) => it.differences);
  const kind = commonest(differences.map((it) => it.kind));
  if (kind !== 'step' && kind !== 'fixer') return undefined;
  const earlier = commonest(
    differences.filter((it) => it.kind === kind).map((it) => it.value ?? ''),
  );
  const [[wrong], [needed]] = [namesIn(subject), namesIn(earlier?.replace(' <files>', ''))];
  if (!wrong || !needed || wrong === needed) return undefined;
  return (steps) =>
    commandsIn(steps)
      .flatMap((it) => namesIn(it))
      .find((it) => it === wrong || it === needed) === wrong;
}

function hasPath(steps: PlannedStep[], path: string): boolean {
  return steps.some(({ input }) => hasWord(fromRoot(input).replace(/(?<![\w.])\.\//g, ''), path));
}

/** The model may call the shell by the name that the session shows, so any tool but these may be one. */
function commandsIn(steps: PlannedStep[]): string[] {
  return steps
    .filter(({ tool }) => !/^(?:read|edit|search)$/i.test(tool))
    .map(({ input }) => input);
}

function namesIn(command = ''): string[] {
  return splitCommand(command).map(typedName);
}
