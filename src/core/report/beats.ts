import { clip, oneLine } from '../base/text.ts';
import type { Reader } from '../door.ts';
import type { Weakness } from '../ledger/weakness.ts';
import {
  type CallOccurrence,
  type CiEvidence,
  type Deed,
  type MessageOccurrence,
  type Occurrence,
  wentWrong,
} from '../record/occurrence.ts';
import { isWork } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { holds } from '../signs.ts';
import { code } from './quoting.ts';

const LONGEST_QUOTE = 160;
const OUTCOMES: Record<Deed['outcome'], string> = {
  ok: '',
  unknown: '',
  failed: ', which failed',
  denied: ', which was refused',
  blocked: ', which a hook stopped',
  interrupted: ', which was interrupted',
};

/** One line of a story. `lead` and `tail` are Markdown. */
type Beat = { lead: string; tail?: string } & Partial<Pick<Occurrence, 'quote' | 'line'>>;
type Told = Pick<Weakness, 'by' | 'signs' | 'cure'>;

/** What happened at an occurrence, in order. */
export function beatsOf(occurrence: Occurrence, weakness: Told, to: Reader): Beat[] {
  const beats =
    occurrence.kind === 'ci'
      ? ciBeats(occurrence.ci)
      : to === 'public'
        ? publicBeats(occurrence, weakness)
        : occurrence.kind === 'call'
          ? callBeats(occurrence, weakness)
          : messageBeats(occurrence);
  return beats
    .filter((it) => it !== undefined)
    .map((it) => ({ ...it, quote: it.quote && clip(oneLine(it.quote), LONGEST_QUOTE) }));
}

/** The call soon after a failure that does the same job rightly. */
export function cureAfter({ next }: CallOccurrence, { cure }: Told): Deed | undefined {
  return cure ? next.find(({ text, outcome }) => outcome === 'ok' && holds(text, cure)) : undefined;
}

/** Only a command that failed, its error and its cure, each without the rest of its command line. */
function publicBeats(it: CallOccurrence | MessageOccurrence, weakness: Told): (Beat | undefined)[] {
  if (it.kind === 'message')
    return [{ lead: `The ${it.review ? 'reviewer' : it.speaker} said (words not quoted here)` }];
  if (!wentWrong(it.call))
    return [
      {
        lead: `The agent's call went through${weakness.by === 'fact' ? ' without the check' : ''}`,
      },
    ];
  const cure = cureAfter(it, weakness);
  const about = weakness.signs.flatMap(({ command }) => command ?? []);
  const call = { ...it.call, text: commandAtFault(it.call, about), folder: '.' };
  const next = cure ? [{ ...cure, text: commandAtFault(cure, [weakness.cure ?? '']) }] : [];
  return callBeats({ ...it, call, next }, weakness);
}

/** Of a command line, the command that holds one of `about`, or else its only work. */
export function commandAtFault({ kind, text }: Deed, about: string[] = []): string {
  if (kind !== 'shell') return text.split(/ \w+=/)[0] ?? '';
  const parts = splitCommand(text);
  const named = parts.find(({ words }) => about.some((it) => holds(words.join(' '), it)));
  const [only, other] = named ? [named] : parts.length > 1 ? parts.filter(isWork) : parts;
  return only && !other ? withoutMessage(only.words.join(' ')) : '…';
}

/** Later lines are a script, and a commit's message may hold a person's words. */
function withoutMessage(command: string): string {
  const [first = '', ...others] = command.split(/\n|(?<=\bcommit\b.* -\w*m) /);
  return others.length > 0 ? `${first} …` : first;
}

function callBeats(occurrence: CallOccurrence, weakness: Told): (Beat | undefined)[] {
  const { call, quote, next } = occurrence;
  const about = wentWrong(call) ? weakness.signs.flatMap(({ command }) => command ?? []) : [quote];
  const ran = led('The agent', call, about);
  const where = call.folder === '.' ? '' : ` in ${code(call.folder)}`;
  // What the agent does after a call that worked has nothing to do with it.
  const how = weakness.by === 'fact' ? ' without the check' : ', which went through';
  if (!wentWrong(call)) return [ran && { ...ran, tail: where + how }];
  const cure = cureAfter(occurrence, weakness);
  // Calls that ran side by side with it are no answer to its error.
  const after = next.find(({ line }) => line >= occurrence.line);
  const cured = led('Then it', cure, [weakness.cure ?? '']);
  return [
    ran && { ...ran, line: undefined, tail: where },
    call.output ? { lead: 'It got', quote } : { lead: 'It failed' },
    cured ? { ...cured, tail: ', which worked' } : led('Then it', after),
  ];
}

function messageBeats(occurrence: MessageOccurrence): (Beat | undefined)[] {
  const { quote, speaker, review, before, reply, next } = occurrence;
  if (review) {
    const changed = review.diff?.split('\n').at(-1)?.slice(1).trim();
    return [
      changed ? { lead: 'The diff had', quote: changed } : undefined,
      { lead: 'The reviewer said', quote },
    ];
  }
  const said: Beat = { lead: `The ${speaker} said`, quote };
  return [
    led('The agent', before.at(-1)),
    reply && { lead: 'The agent said', quote: reply.text, line: reply.line },
    said,
    led('Then the agent', next[0]),
  ];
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

function led(opening: string, call: Deed | undefined, about: string[] = []): Beat | undefined {
  const beat = call && act(call, about);
  return (
    beat && {
      ...beat,
      lead: `${opening} ${beat.lead}`,
      line: call.line,
      tail: OUTCOMES[call.outcome],
    }
  );
}

/** A call in few words. Of a long command line, only one part. */
function act({ text, kind, tool, outcome }: Deed, about: string[]): Beat {
  if (kind !== 'shell') {
    const [plain, past] = kind === 'edit' ? ['edit', 'edited'] : ['read', 'read'];
    const path =
      (kind === 'edit' || kind === 'read') && text.split(/ \w+=/)[0]?.slice(tool.length + 1);
    return path
      ? { lead: OUTCOMES[outcome] ? `tried to ${plain}` : past, quote: path }
      : { lead: 'called', quote: tool };
  }
  const parts = splitCommand(text);
  const named = parts.find(({ words }) => about.some((it) => holds(words.join(' '), it)));
  const part = named ?? parts.find(isWork);
  const isShort = text.length <= 80 && !text.includes('\n');
  if (isShort || !part) return { lead: 'ran', quote: withoutMessage(text) };
  // The error may come from another part.
  const lead =
    !named && parts.length > 1 && outcome === 'failed' ? 'ran a command line with' : 'ran';
  return { lead, quote: withoutMessage(part.words.join(' ')) };
}
