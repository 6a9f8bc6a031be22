import type { Harness } from './harness/harness.ts';
import type { Model } from './model.ts';
import type { Session } from './sessions/session.ts';
import { hiderOf, withoutText, withoutWords } from './sessions/withhold.ts';

// The one exit for text. Whatever sends takes only a `Passed`, and only this file makes one.

/** Who reads a report: the person who asked, a private repository, or one that quotes nobody. */
export type Reader = 'terminal' | 'private' | 'public';

declare const destination: unique symbol;
export type Passed<To extends 'model' | 'server' | 'repository', T = string> = T & {
  readonly [destination]: To;
};

export type Source = Pick<Harness, 'files' | 'settings'>;

/** A marker, the address of a page on GitHub, or a cut. A sentence's Markdown does not survive hiding across them. */
const UNTOUCHED =
  /(^<!-- harnessmith.*-->$|\]\(https?:\/\/(?:[\w.:-]+\/){3}(?:actions|pull|issues|commit|blob|compare|settings)\/[^\s)]+\)|…)/m;

export function toServer<T extends Session>(
  session: T,
  redact: string[],
  hasText: boolean,
): Passed<'server', T> {
  return withoutWords(hasText ? session : withoutText(session), redact) as Passed<'server', T>;
}

export function toModel(model: Model, source: Source): Passed<'model', Model> {
  const hide = hiderFor(source, /(…)/);
  const guarded: Model = ({ prefix, input, ...question }) =>
    model({ ...question, prefix: prefix && hide(prefix), input: hide(input) });
  return guarded as Passed<'model', Model>;
}

/** For a title, a description, a commit's message, a check run or a comment. */
export function toRepository(text: string, source: Source): Passed<'repository'> {
  return hiderFor(source)(text) as Passed<'repository'>;
}

/** A sentence that is written out in the code. Text that is put together at run time does not compile. */
export function fixed<T extends string>(
  text: {} extends Record<T, 0> ? never : T,
): Passed<'repository'> {
  return text as string as Passed<'repository'>;
}

/** The body of an issue or a pull request, as GitHub returned it, may go back. */
export function fromRepository(read: {
  node_id: string;
  body?: string | null;
}): Passed<'repository'> {
  return (read.body ?? '') as Passed<'repository'>;
}

/** A text that is made of a marker and of lines that have passed. */
export function assembled(text: string, ...parts: Passed<'repository'>[]): Passed<'repository'> {
  const hasPassed = (line: string): boolean =>
    /^<!-- harnessmith-state: \S+ -->$/.test(line) || parts.some((it) => it.includes(line));
  if (!text.split('\n').every((line) => hasPassed(line.trim())))
    throw new Error('A line for GitHub has not passed the door.');
  return text as Passed<'repository'>;
}

/** A `ModelError`'s message. The API's own words, after the colon, can name an account or a project. */
export function modelFault(message: string, to: Reader): string {
  return to === 'public' ? message.replace(/: .*/s, '.') : message;
}

/** A word that the instruction files have stays, or no line with it could be edited. A pattern stands for more than that word. */
function hiderFor({ files, settings }: Source, untouched = UNTOUCHED): (text: string) => string {
  if (settings.redact.length === 0) return (text) => text;
  const own = [...files.values()].join('\n').replaceAll('…', '');
  const isHidden = (word: string): boolean => /[*?]/.test(word) || hiderOf([word])(own) === own;
  const hide = hiderOf(settings.redact.filter(isHidden));
  const hideBetween = (part: string, index: number): string => (index % 2 ? part : hide(part));
  return (text) => text.split(untouched).map(hideBetween).join('');
}
