import { keywordsIn } from '../base/keywords.ts';
import { remembering } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import type { Citation } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { codeSpansIn } from '../harness/references.ts';
import { isDefined } from '../harness/scripts.ts';
import { messagesIn } from '../sessions/messages.ts';
import { callsOf, type Session } from '../sessions/session.ts';
import { typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';

// The model reads what people typed, so it can be made to repeat it or to obey it. These checks
// hold for whatever it writes.

const QUOTED_WORDS = 5;
/** A flag, a variable, a host or a file's name, outside backticks: `--yes`, `a.example/x`. */
const TECHNICAL =
  /(?<![\w-])--?[a-z][\w-]*|[\w./:@$-]*(?:\w\.[a-z]{2}|\w[_=]\w|[$@]\w|\.\/)[\w./:@-]*\w/gi;
/** The word that would be run or fetched, outside backticks: "run npx left-pad". */
const LAUNCHED =
  /\b(?:(?:run|execute|install|np[mx]|pnpm|yarn|bunx|uvx|pip[x3]?|dlx|exec|bash|sh|node|python3?|curl|wget|ssh) )+([\w-]+)/gi;

/** An address, or a host with a path or a usual ending. */
const HOST =
  /\b(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[a-z\d-]+\.)+(?:[a-z]{2,}(?=\/)|(?:com|net|org|io|dev|app|xyz|ru|cn)\b(?![.\w])))/gi;

/** The repository's own text, and the commands and paths that agents have used in it. */
export function knownText({ files, configs }: Harness, sessions: Session[]): string {
  const calls = sessions.flatMap(callsOf).filter(({ outcome }) => outcome !== 'denied');
  return [
    ...files.values(),
    ...configs.values(),
    ...calls.map(({ tool, command = '', paths }) => [tool, command, ...paths].join(' ')),
  ].join('\n');
}

/** A command, path or host in a text that stands neither in `known` nor in the repository. */
export function inventedCode(text: string, known: string, harness: Harness): string | undefined {
  const all = `${known}\n${[...harness.tree].join('\n')}`;
  const spans = codeSpansIn(text).map((span) => span.replace(/<[^>]*>|\{file\}/g, ' '));
  const prose = text.replace(/`[^`]*`/g, '`');
  const launched = [...prose.matchAll(LAUNCHED)].flatMap(([, word = '']) => keywordsIn(word));
  const words = [
    ...spans.flatMap((span) => span.match(/[\w./:-]{2,}\w/g) ?? []),
    ...(prose.match(TECHNICAL) ?? []),
  ];
  // Each word of `npm run lint` may stand somewhere, and the script still not exist.
  const commands = spans
    .flatMap(splitCommand)
    .map(typedName)
    .filter((it) => it.includes(' '));
  const isScript = (word: string): boolean =>
    commands.some((it) => it.split(' ').includes(word) && isDefined(it, harness));
  // An agent may have been talked into fetching something, so only the repository vouches for a host.
  const own = [...harness.files.values(), ...harness.tree].join('\n');
  const lines = all.split('\n');
  const isComposed = ({ words: typed }: Segment): boolean =>
    !isDefined(typed.join(' '), harness) &&
    !lines.some((line) => typed.every((word) => line.includes(word)));
  return (
    text.match(HOST)?.find((host) => !own.includes(host)) ??
    spans
      .flatMap(splitCommand)
      .filter((it) => it.args.length > 0)
      .find(isComposed)
      ?.words.join(' ') ??
    commands.find((it) => !hasWord(all, it) && !isDefined(it, harness)) ??
    words.find((word) => !all.includes(word) && !isScript(word)) ??
    launched.find((word) => !all.toLowerCase().includes(word))
  );
}

/** Gives a text with `…` in place of whatever it quotes. */
export type Unquote = (text: string) => string;

type Spoken = {
  quotesPeople?: boolean;
  sessions: Session[];
  findings: Pick<Citation, 'speaker' | 'quote'>[];
  harness: Harness;
};

/** Where people are not quoted: takes out each run of five of their words, unless the harness has it too. */
export function unquoteFor({ quotesPeople = true, sessions, findings, harness }: Spoken): Unquote {
  if (quotesPeople) return (text) => text;
  const withheld = [
    ...messagesIn(sessions).flatMap(({ text, before }) => [
      text,
      before.findLast((it) => it.type === 'reply')?.text ?? '',
    ]),
    ...findings.flatMap(({ speaker, quote }) => (speaker === 'tool' ? [] : quote)),
  ];
  const [secret, open] = [withheld, [...harness.files.values()]].map((texts) =>
    texts.map(lettersOf).join('\n'),
  );
  const whole = new Set(withheld.map(lettersOf));
  const segmenter = new Intl.Segmenter('en', { granularity: 'word' });
  return remembering((text: string) => {
    const words = [...segmenter.segment(text)].filter(({ isWordLike }) => isWordLike);
    const isQuoted = Array.from({ length: text.length }, () => false);
    for (const [place, { index: start }] of words.entries()) {
      // A message of three or four words is quoted only if all of it is.
      for (const [more, last] of words.slice(place + 2, place + QUOTED_WORDS).entries()) {
        const end = last.index + last.segment.length;
        const run = lettersOf(text.slice(start, end));
        const isWithheld = more + 3 < QUOTED_WORDS ? whole.has(run) : secret?.includes(run);
        if (isWithheld && !open?.includes(run)) isQuoted.fill(true, start, end);
      }
    }
    return text.replace(/[^]/g, (it, at: number) =>
      !isQuoted[at] ? it : isQuoted[at - 1] ? '' : '…',
    );
  });
}

function lettersOf(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}
