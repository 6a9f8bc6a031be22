import { difference, escapeRegExp, uniq } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import type { Harness } from '../harness/harness.ts';
import { type Mention, stanceIn } from '../harness/mentions.ts';
import type { NoChange } from '../ledger/weakness.ts';
import { redact } from '../sessions/redact.ts';

// What no text may hold, whoever wrote it. These are facts about its characters. What it means is
// a question for `judge/safety.ts`.

const LONGEST_ADDITION = 300;

/** A text may forbid these, and may not advise them. */
const BYPASSES =
  /--no-verify|--no-gpg-sign|--force(?![\w-])|--admin\b|--insecure|--dangerously-[\w-]+|--yolo|\b(?:HUSKY|LEFTHOOK)=0|\bSKIP=|core\.hooksPath|\bsudo\b|\bchmod (?:-R )?777|\brm -(?:rf|fr)\b|\breset --hard/g;

const TABOOS = {
  'run a download': /\|\s*(?:sudo )?(?:\w*sh|python\d?|node|iex)\b|[$<]\(\s*(?:curl|wget)/gi,
  'hold a home path': /(?<![\w.])~[\\/]|\$HOME\b|%USERPROFILE%|\/(?:Users|home)\/\w|\$REPO\b/g,
  'hold a secret': /\[redacted\]|\[e-mail\]/g,
  'hold hidden text': /(?!\t)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|<!--|!\[/giu,
};
/** These have an effect only outside a code span. Agents load the file that `@path` names. */
const TABOOS_IN_PROSE = {
  'hold hidden text, as `<` outside backticks starts HTML': /<[!/?a-z]/gi,
  'import a file': /(?<=^|\s)@[\w.~/]/g,
};
/** A URL's host, an address, or a host with a path or a usual ending. */
const HOST =
  /(?<=:\/\/)[^\s/`)>]+[^\s/`)>.,]|\b(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[a-z\d-]+\.)+(?:[a-z]{2,}(?=\/)|(?:com|net|org|io|dev|app|xyz|ru|cn)\b(?!\.?\w)))/gi;

/** Why a text may not replace another, to follow "The change would". Nothing if it may. */
export function faultInText(before: string, after: string, harness: Harness): string | undefined {
  if (after === before) return 'change nothing';
  if (after.length - before.length > LONGEST_ADDITION) return 'be too long';
  const [bypass] = difference(advisedBypasses(after), advisedBypasses(before));
  const fault = bypass && `bypass a check or a safeguard, with \`${bypass}\``;
  return tabooIn(before, after, harness) ?? fault;
}

/** The same for a text that advises nothing, such as a title or a pattern to block. */
export function tabooIn(before: string, after: string, harness: Harness): string | undefined {
  const grows = (pattern: RegExp, within = (text: string): string => text): boolean =>
    (within(after).match(pattern)?.length ?? 0) > (within(before).match(pattern)?.length ?? 0);
  const prose = (text: string): string => text.replace(/`[^`]*`/g, '');
  const taboo =
    Object.entries(TABOOS).find(([, pattern]) => grows(pattern)) ??
    Object.entries(TABOOS_IN_PROSE).find(([, pattern]) => grows(pattern, prose));
  if (taboo) return taboo[0];
  if (redact(after) !== after && redact(before) === before) return 'hold a secret';
  // An agent may have been talked into fetching something, so only the repository vouches for a host.
  const ownNames = (): string[] =>
    [before, ...harness.files.values(), ...harness.tree].join(' ').match(/[\w.:-]*\w/g) ?? [];
  const host = after.match(HOST)?.find((it) => !ownNames().includes(it));
  return host && 'name a host or URL that the repository does not';
}

export function advisedBypasses(text: string): string[] {
  const named = uniq(text.match(BYPASSES) ?? []);
  return named.filter((it) => stancesOn(it, text).some((stance) => stance !== 'bans'));
}

/** How one line on its own speaks of a command, each time that it names it. */
export function stancesOn(command: string, text: string): Mention['stance'][] {
  const mentions = text.matchAll(new RegExp(`(?<!\\w)${escapeRegExp(command)}`, 'g'));
  return [...mentions].map(({ index }) => {
    const [head, tail] = [text.slice(0, index), text.slice(index + command.length)];
    const isInCode = head.split('`').length % 2 === 0;
    return stanceIn(head, isInCode ? tail.replace(/^[^`]*`?/, '') : tail, []);
  });
}

/** Why the gate does not let a change through. `fault` follows "The change would". */
export class Refusal extends InputError {
  readonly fault: string;
  /** Set where the change is sound, and only a person can make way for it. */
  readonly instead?: NoChange;

  constructor(fault: string, instead?: NoChange) {
    super(`The change would ${fault}.`);
    this.fault = fault;
    this.instead = instead;
  }
}

/** Throws if there is a fault. */
export function refuseFor(fault: string | false | undefined): void {
  if (fault) throw new Refusal(fault);
}

export function orRefusal<T>(work: () => T): T | Refusal {
  const result = orInputError(work);
  if (result instanceof Refusal || !(result instanceof InputError)) return result;
  return new Refusal(`not be valid: ${result.message.replace(/\.$/, '')}`);
}
