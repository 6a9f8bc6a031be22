import { clip, oneLine } from '../base/text.ts';
import { type CiEvidence, type Difference, type Finding, reviewOf } from '../findings/finding.ts';
import { messagesIn } from '../sessions/messages.ts';
import { type Call, callsOf, type Session } from '../sessions/session.ts';
import { isWork } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { code } from './quoting.ts';

const LONGEST_QUOTE = 160;
const OUTCOMES: Record<Call['outcome'], string> = {
  ok: '',
  unknown: '',
  failed: ', which failed',
  denied: ', which was refused',
  blocked: ', which a hook stopped',
  interrupted: ', which was interrupted',
};

/** One line of a story. `lead` and `tail` are Markdown. A quote is a tool's unless `speaker` is set. */
type Beat = { lead: string; tail?: string } & Partial<Pick<Finding, 'quote' | 'speaker' | 'line'>>;

/**
 * What happened at a finding, in order. Without its session, only the finding's own fields tell it.
 * A new kind of finding is a case here, and its address a link in `storyOf`.
 */
export function beatsOf(finding: Finding, session?: Session): Beat[] {
  return toldInFull(finding, session)
    .filter((it) => it !== undefined)
    .map((it) => ({ ...it, quote: it.quote && clip(oneLine(it.quote), LONGEST_QUOTE) }));
}

function toldInFull(finding: Finding, session?: Session): (Beat | undefined)[] {
  const { quote, speaker, line, callId } = finding;
  const review = reviewOf(finding);
  if (review) {
    const changed = review.diff?.split('\n').at(-1)?.slice(1).trim();
    return [
      changed ? { lead: 'The diff had', quote: changed } : undefined,
      { lead: 'The reviewer said', quote, speaker },
    ];
  }
  const calls = session ? callsOf(session) : [];
  const call = calls.find(({ id }) => id === callId);
  const earlier = calls.filter((it) => it !== call && it.line < line);
  const next = session && nextIn(session, line);
  switch (finding.foundBy) {
    case 'ci':
      return ciBeats(finding.ci);
    case 'failure': {
      const { subject, recovery, symptom } = finding;
      const retry = calls.find((it) => it.line === recovery?.line);
      // For these, the subject is only a name or a path, and the call says more.
      const isName = ['missing path', 'hook refusal', 'denial'].includes(symptom);
      const told = (it: Call | undefined, text: string): Beat =>
        it && (isName || !it.command) ? act(it, text) : { lead: 'ran', quote: text };
      const [first, last] = [told(call, subject), recovery && told(retry, recovery.subject)];
      const how = finding.differences.map((it) => unseenPartOf(it, first.lead === 'called'));
      const folder = symptom === 'folder drift' && call?.cwd !== '.' && call?.cwd;
      const tail = folder ? ` while its shell was in ${code(folder)}` : '';
      return [
        { lead: `The agent ${first.lead}`, quote: first.quote, tail },
        quote === oneLine(subject) ? { lead: 'It failed' } : { lead: 'It got', quote, speaker },
        last
          ? {
              lead: `Then it ${last.lead}`,
              quote: last.quote,
              line: recovery?.line,
              tail: `${how.join('')}, which got past the error`,
            }
          : next,
      ];
    }
    case 'rule': {
      const isSkip = finding.cause.startsWith('skipped');
      const edit = isSkip ? earlier.findLast(({ kind }) => kind === 'edit') : undefined;
      const ran = call ? act(call, quote) : { lead: 'ran', quote };
      const outcome = call?.outcome === 'ok' ? ', which went through' : (ran.tail ?? '');
      const tail = `${isSkip ? ' without the check' : ''}${outcome}`;
      return [
        led('The agent', edit),
        { ...ran, lead: `${edit ? 'It' : 'The agent'} ${ran.lead}`, tail },
        // What the agent does after a call that worked has nothing to do with the rule.
        next?.speaker === 'person' ? next : undefined,
      ];
    }
    default: {
      const reply = session?.events.findLast((it) => it.type !== 'prompt' && it.line < line);
      const before = led('The agent', call ?? earlier.at(-1));
      if (speaker === 'tool')
        return [
          call && before,
          { lead: call?.resultLine === line ? 'It got' : 'The record shows', quote },
          next,
        ];
      return [
        before,
        speaker === 'person' && reply?.type === 'reply'
          ? { lead: 'The agent said', quote: reply.text, speaker: 'agent', line: reply.line }
          : undefined,
        { lead: `The ${speaker} said`, quote, speaker },
        next,
      ];
    }
  }
}

/** What differed in a retry, where the command itself does not show it. */
function unseenPartOf({ kind, value = '' }: Difference, isTool: boolean): string {
  if (isTool && (kind === 'with' || kind === 'without')) return ` ${kind} ${code(clip(value, 60))}`;
  if (kind === 'folder') return value === '.' ? ' in the root' : ` in ${code(value)}`;
  if (kind === 'step') return ` after ${code(clip(value, LONGEST_QUOTE))}`;
  if (kind === 'sandbox') return ' outside the sandbox';
  return kind === 'rerun' ? ' again' : '';
}

/** The cause is quoted because logs expire. */
function ciBeats({ failure, agent, fix }: CiEvidence): (Beat | undefined)[] {
  const more = fix && fix.paths.length > 3 ? ` and ${fix.paths.length - 3} more` : '';
  const paths = fix?.paths.slice(0, 3).map(code).join(', ');
  return [
    agent && {
      lead: `The agent had ${agent.ranCheck ? '' : 'not '}run the check since its last edit`,
      tail: agent.claimedSuccess ? ', and reported success' : '',
    },
    { lead: `The job ${code(clip(failure.job, 80))} failed with`, quote: failure.cause },
    paths ? { lead: `It passed after a change to ${paths}${more}` } : undefined,
  ];
}

/** The agent's next call, or a person's message if that came first. */
function nextIn(session: Session, line: number): Beat | undefined {
  const call = callsOf(session).find((it) => it.line > line);
  const message = messagesIn([session]).find((it) => it.line > line);
  if (!message || (call && call.line < message.line)) return led('Then the agent', call);
  const { text: quote } = message;
  return { lead: 'Then the person said', quote, speaker: 'person', line: message.line };
}

function led(opening: string, call?: Call): Beat | undefined {
  const beat = call && act(call);
  return beat && { ...beat, lead: `${opening} ${beat.lead}` };
}

/** A call in few words. Of a long command, the part that holds `about`, or else that does the work. */
function act({ command, kind, paths: [path], tool, line, outcome }: Call, about?: string): Beat {
  const rest = { line, tail: OUTCOMES[outcome] };
  if (!command) {
    const [plain, past] = kind === 'edit' ? ['edit', 'edited'] : ['read', 'read'];
    const verb = OUTCOMES[outcome] ? `tried to ${plain}` : past;
    return path && (kind === 'edit' || kind === 'read')
      ? { lead: verb, quote: path, ...rest }
      : { lead: 'called', quote: tool, ...rest };
  }
  if (command.length <= 80 && !command.includes('\n'))
    return { lead: 'ran', quote: command, ...rest };
  const segments = splitCommand(command);
  const part =
    segments.find(({ words }) => about && words.join(' ').includes(about)) ?? segments.find(isWork);
  // Later lines are a script or a commit message.
  const [first = '', ...others] = (part?.words.join(' ') ?? command).split('\n');
  return { lead: 'ran', quote: others.length > 0 ? `${first} …` : first, ...rest };
}
