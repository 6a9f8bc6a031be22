import { posix } from 'node:path';
import { uniq } from 'es-toolkit';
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
  /** Its sentence up to the reference, and after it, however the lines are broken. */
  before: string;
  after: string;
  /** What a reader does first: its paragraph so far, the numbered items or the fence before it. */
  leadUp: string;
  /** Its section up to the line, the headings above, and what the file says of all its commands. */
  nearby: string;
  /** It is in a skill, a command or a subagent, which are often written for any repository. */
  isGeneral: boolean;
};

// A sentence with one of these does not claim that the thing exists here and today.
const EXAMPLE =
  /\b(?:e\.?g|i\.e|examples?|samples?|instance|such as|as in|along the lines|like|say|similar|equivalent|might|could)\b/i;
const CONDITION =
  /\b(?:if|when|unless|where|whether)\b.*\b(?:exists?|present|available|defined|missing|absent|has|have|uses|there is|any)\b|\boptional|\bwhichever\b/i;
const ANOTHER_TIME =
  /\b(?:old|was|were|used to|formerly|previously|no longer|removed|deleted|renamed|moved|replaced|gone|would|planned|future|yet|todo)\b|(?:not|n['’]t) exist/i;
const DOUBTFUL_FRAME = /\b(?:output|removed|deleted|planned|future|recent changes|changelog)\b/i;
// Once the text has brought up another checkout, any name after it may be that one's.
const ANOTHER_PROJECT =
  /\b(?:upstream|sibling|clone[ds]?|(?<!\b(?:this|the|our) )(?:repos?|repositor\w+|checkouts?)|(?:other|another|their|separate) project)\b|(?<![\w./(]|cd )(?:\.\.|~)\/[\w-]+\/?(?![\w./-])/i;
const PIN = /^[\W\d]*(?:in|from|inside|within) (?:the )?(?:`|root\b|[\w.-]+\/)/i;
const ABOUT_ALL = /\b(?:commands|scripts|everything|paths|relative to|working directory)\b/i;
const GENERAL = /(?:^|\/)\.\w+\/(?:skills|commands?|agents?)\//;
const ITEM = /^\s*(?:[-*+] |\d+[.)] |\|)/;
// A sentence that opens with "It" goes on about the same thing.
// A full stop before code or a small letter may be an abbreviation's.
const SENTENCE_END = /(?<!\.\w)[.!?] (?!(?:It|They|That|Then)\b|[a-z`])/;

/** Nothing, if the text only supposes the thing, forbids it or gives it as an example. */
export function contextOf(written: string, place: Place, harness: Harness): Context | undefined {
  // `src/app.ts:12` is one word.
  const word = new RegExp(`${escapeRegExp(written)}(?::\\d[\\d:-]*)?`).exec(place.line.text)?.[0];
  const [mention] = mentionsOf(word ?? written, [place], harness);
  if (!mention || mention.stance === 'bans') return undefined;
  const { frames, offset, line, path } = mention;
  const lines = outline(harness.files.get(path) ?? '');
  const above = lines.slice(0, line.number - 1);
  const [head, tail] = [line.text.slice(0, offset), line.text.slice(offset + written.length)];
  const [first, last] = paragraphAround(line, lines);
  const lead = [...lines.slice(first, line.number - 1).map((it) => it.text), head]
    .map((it) => it.trimStart())
    .join(' ');
  const rest = [tail, ...lines.slice(line.number, last + 1).map((it) => it.text.trim())].join(' ');
  const before = lead.split(SENTENCE_END).at(-1) ?? '';
  const [after = ''] = rest.split(SENTENCE_END);
  const section = since(above, ({ kind }) => kind === 'heading');
  const said = line.kind === 'code' ? (line.text.split('#')[1] ?? '') : before + written + after;
  const says = (texts: string[], ...doubts: RegExp[]): boolean =>
    texts.some((text) => doubts.some((it) => it.test(wordsOf(text))));
  if (says([said], EXAMPLE, CONDITION, ANOTHER_TIME)) return undefined;
  if (says(frames, EXAMPLE, CONDITION, DOUBTFUL_FRAME)) return undefined;
  const opening = above
    .slice(0, first)
    .findLast(({ text }) => /^\S/.test(text) && !ITEM.test(text));
  const announced = opening?.text.split(SENTENCE_END).at(-1)?.trimEnd() ?? '';
  if (announced.endsWith(':') && says([announced], EXAMPLE)) return undefined;
  const introduction = section.filter((it) => !/^(?:[-*+] |\s)/.test(it));
  if (ANOTHER_PROJECT.test([frames[0], ...introduction, lead, said].join(' '))) return undefined;

  const home = posix.dirname(path);
  const fence = line.kind === 'code' ? since(above, ({ kind }) => kind !== 'code') : [];
  const command = line.kind === 'code' ? head : (head.split('`').at(-1) ?? '');
  const entered = folderAfter([...fence, command], home, harness);
  if (entered === undefined) return undefined;
  const naming = [`${before} ${after}`, ...frames]
    .map((text) => ({ text, folders: foldersNamedIn(text, home, harness) }))
    .find(({ folders }) => folders.length > 0);
  const general = lines.map(({ text }) => text).filter((it) => ABOUT_ALL.test(it));
  return {
    home,
    named: entered ? [entered] : uniq(naming?.folders ?? []),
    // A fence often lists commands that each start from the root, so an earlier `cd` may be over.
    isPinned: entered
      ? /\bcd /.test(command) || /^\s*cd \S+\s*$/.test(fence.at(-1) ?? '')
      : PIN.test(naming?.text ?? '') || PIN.test(after.replace(/^[^`]*`/, '')),
    before,
    after,
    leadUp:
      line.kind === 'code'
        ? ''
        : [...stepsBefore(first, lines), ...frames, lead + written + after].join('\n'),
    nearby: [...frames, ...general, ...section, line.text].join('\n').replaceAll(written, ''),
    isGeneral: GENERAL.test(path),
  };
}

/** A text without its code and paths, whose words mean nothing to the sentence. */
export function wordsOf(text: string): string {
  return text.replace(/`[^`]*(?:`|$)|(?<!\S)[^\s`]*\/[^\s`]*/g, '``');
}

/** The indexes of the first and the last line of a paragraph, or of a list's item. */
function paragraphAround({ number }: Line, lines: Line[]): [number, number] {
  const isProse = (it?: Line): boolean => it?.kind === 'prose' && it.text.trim() !== '';
  const goesOn = (index: number): boolean =>
    isProse(lines[index - 1]) && isProse(lines[index]) && !ITEM.test(lines[index]?.text ?? '');
  let [first, last] = [number - 1, number - 1];
  while (goesOn(first)) first--;
  while (goesOn(last + 1)) last++;
  return [first, last];
}

/** The earlier items of a numbered list, or the fence just above. Bullets are in no order. */
function stepsBefore(first: number, lines: Line[]): string[] {
  const isNumbered = /^\s*\d+[.)] /.test(lines[first]?.text ?? '');
  const isStep = ({ kind, text }: Line): boolean =>
    kind === 'code' || !text.trim() || (isNumbered && /^(?:\d|\s)/.test(text));
  return since(lines.slice(0, first), (it) => !isStep(it));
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
