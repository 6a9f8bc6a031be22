import { posix } from 'node:path';
import { unique } from '../base/lists.ts';
import { escapeRegExp } from '../base/text.ts';
import { foldersNamedIn, layoutOf, upFrom } from './folders.ts';
import type { Harness } from './harness.ts';
import { mentionsOf } from './mentions.ts';
import { type Line, outline } from './outline.ts';
import type { Place } from './places.ts';

/** What the text around a script or a path says about where to look for it. */
export type Context = {
  /** The folder of the instruction file. */
  home: string;
  /** The folders that its sentence names, or else its list, fence or headings. */
  named: string[];
  /** The text says to work there, so no other folder counts: "In `web/`, run", `cd web &&`. */
  isPinned: boolean;
  /** Its sentence up to the reference, and after it. */
  before: string;
  after: string;
  /** Its section up to the line, the headings above, and what the file says of all its commands. */
  nearby: string;
  /** It is in a skill, a command or a subagent, which are often written for any repository. */
  isGeneral: boolean;
};

// A sentence with one of these does not claim that the thing exists today.
const EXAMPLE = /\b(?:e\.g|examples?|for instance|such as|like|or similar|or equivalent)\b/i;
const CONDITION =
  /\b(?:if|when|unless|where|whether)\b.*\b(?:exists?|present|available|defined|missing|absent|has|have|uses|there is|any)\b|\boptional|\bwhichever\b/i;
const ANOTHER_TIME =
  /\b(?:old|was|were|used to|formerly|previously|no longer|removed|deleted|renamed|moved|replaced|gone|would|planned|future|yet|todo)\b|(?:not|n['’]t) exist/i;
const ANOTHER_PROJECT =
  /\b(?:upstream|(?:other|another|their|separate|sibling) (?:repo|project)\w*)\b/i;
const DOUBTS = [EXAMPLE, CONDITION, ANOTHER_TIME, ANOTHER_PROJECT];
const DOUBTFUL_FRAME =
  /\b(?:examples?|e\.g|samples?|output|removed|deleted|planned|future|recent changes|changelog)\b/i;
const PIN = /^[\W\d]*(?:in|from|inside|within) (?:the )?(?:`|root\b|[\w.-]+\/)/i;
const ABOUT_ALL = /\b(?:commands|scripts|everything|paths|relative to|working directory)\b/i;
const GENERAL = /(?:^|\/)\.\w+\/(?:skills|commands?|agents?)\//;

/** Nothing, if the text only supposes the thing, forbids it or gives it as an example. */
export function contextOf(written: string, place: Place, harness: Harness): Context | undefined {
  // `src/app.ts:12` is one word.
  const word = new RegExp(`${escapeRegExp(written)}(?::\\d[\\d:-]*)?`).exec(place.line.text)?.[0];
  const [mention] = mentionsOf(word ?? written, [place], harness);
  if (!mention || mention.stance === 'bans') return undefined;
  const { sentence, frames, offset } = mention;
  const { line, path } = place;
  const head = line.text.slice(0, offset);
  const lines = outline(harness.files.get(path) ?? '');
  const above = lines.slice(0, line.number - 1);
  const said = line.kind === 'code' ? (sentence.split('#')[1] ?? '') : sentence;
  // The full stop of "e.g." passes for the end of a sentence.
  const isDoubtful =
    DOUBTS.some((it) => it.test(wordsOf(said))) ||
    /\be\.g\./.test(head) ||
    frames.some((it) =>
      [DOUBTFUL_FRAME, CONDITION, ANOTHER_PROJECT].some((doubt) => doubt.test(wordsOf(it))),
    );
  if (isDoubtful) return undefined;

  const home = posix.dirname(path);
  const [before = '', ...rest] = sentence.split(written);
  const after = rest.join(' ');
  const fence = line.kind === 'code' ? since(above, ({ kind }) => kind !== 'code') : [];
  const command = line.kind === 'code' ? head : (head.split('`').at(-1) ?? '');
  const entered = folderAfter([...fence, command], home, harness);
  if (entered === undefined) return undefined;
  const naming = [`${before} ${after}`, ...frames]
    .map((text) => ({ text, folders: foldersNamedIn(text, home, harness) }))
    .find(({ folders }) => folders.length > 0);
  const section = since(above, ({ kind }) => kind === 'heading');
  const general = lines.map(({ text }) => text).filter((it) => ABOUT_ALL.test(it));
  return {
    home,
    named: entered ? [entered] : unique(naming?.folders ?? []),
    // A fence often lists commands that each start from the root, so an earlier `cd` may be over.
    isPinned: entered
      ? /\bcd /.test(command) || /^\s*cd \S+\s*$/.test(fence.at(-1) ?? '')
      : PIN.test(naming?.text ?? '') || PIN.test(after.replace(/^[^`]*`/, '')),
    before,
    after,
    nearby: [...frames, ...general, ...section, line.text].join('\n').replaceAll(written, ''),
    isGeneral: GENERAL.test(path),
  };
}

/** A text without its code and paths, whose words mean nothing to the sentence. */
export function wordsOf(text: string): string {
  return text.replace(/`[^`]*(?:`|$)|(?<!\S)[^\s`]*\/[^\s`]*/g, '``');
}

function since(lines: Line[], isStart: (line: Line) => boolean): string[] {
  return lines.slice(lines.findLastIndex(isStart) + 1).map(({ text }) => text);
}

/** Where the `cd`s in some commands lead. Empty without any, and nothing if that is not known. */
function folderAfter(commands: string[], home: string, { tree }: Harness): string | undefined {
  let folder: string | undefined = '';
  for (const [, target = ''] of commands.join('\n').matchAll(/\bcd +["']?([^\s"';&)]+)/g)) {
    const bases: string[] = [...(folder ? [folder] : []), ...upFrom(home)];
    folder = bases
      .map((base) => posix.join(base, target, '.').replace(/\/$/, ''))
      .find((it) => layoutOf(tree).folders.has(it));
  }
  return folder;
}
