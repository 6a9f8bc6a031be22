import { posix } from 'node:path';
import { takeRightWhile, takeWhile } from 'es-toolkit';
import { offsetsOfWord, oneLine } from '../base/text.ts';
import { foldersNamedIn, layoutOf } from './folders.ts';
import type { Harness } from './harness.ts';
import { ITEM, mentionAt } from './mentions.ts';
import { type Line, outline } from './outline.ts';
import type { Place } from './places.ts';

/** What the text around a script or a path says about where to look for it. */
export type Context = {
  /** The folder of the instruction file. */
  home: string;
  /** However its lines are broken. */
  sentence: string;
  /** The folders that its sentence names, or else its list, fence or headings. */
  named: string[];
  /** Its section up to the line, the headings above, and what the file says of all its commands. */
  nearby: string;
  /** A step comes first that may make a file. */
  followsAStep: boolean;
  /** It is in a skill, a command or a subagent, which are often written for any repository. */
  isGeneral: boolean;
};

// Only a model can tell what a sentence claims. With one of these, it may not claim that the thing
// exists here and today: it gives an example, sets a condition or speaks of another time.
const DOUBTS = [
  /\b(?:e\.?g|i\.e|examples?|samples?|instance|such as|as in|along the lines|like|say|similar|equivalent|might|could)\b/i,
  /\b(?:if|when|unless|where|whether)\b.*\b(?:exists?|present|available|defined|missing|absent|has|have|uses|there is|any)\b|\boptional|\bwhichever\b/i,
  /\b(?:old|was|were|used to|formerly|previously|no longer|removed|deleted|renamed|moved|replaced|gone|would|planned|future|yet|todo|changelog|recent changes)\b|(?:not|n['’]t) exist|^#+ .*\boutput\b/i,
];
// Once the text has brought up another checkout, any name after it may be that one's.
const ANOTHER_PROJECT =
  /\b(?:upstream|sibling|clone[ds]?|(?<!\b(?:this|the|our) )(?:repos?|repositor\w+|checkouts?)|(?:other|another|their|separate) project)\b|(?<![\w./(]|cd )(?:\.\.|~)\/[\w-]+\/?(?![\w./-])/i;
// A command other than a check, which makes no files, or a word that puts steps in order.
const STEP =
  /^```|`(?:[\w-]+ |\.\/)[^`]*(?<!test|lint|check)`|\b(?:then |afterwards|(?:run|runs|running) (?:`[\w-]+`|the ))/im;
const ABOUT_ALL = /\b(?:commands|scripts|everything|paths|relative to|working directory)\b/i;
// "It" goes on about the same thing, and a stop before code or a small letter may end an abbreviation.
const SENTENCE_END = /(?<!\.\w)[.!?] (?!(?:It|They|That|Then)\b|[a-z`])/;

const textOf = (lines: Line[]): string => lines.map(({ text }) => text).join('\n');
const raisesDoubt = (text: string): boolean => DOUBTS.some((it) => it.test(wordsOf(text)));
const isStep = ({ kind, text }: Line): boolean => kind === 'code' || /^\s*\d+[.)] /.test(text);
const continuesParagraph = ({ kind, text }: Line): boolean =>
  kind === 'prose' && /\S/.test(text) && !ITEM.test(text);

/** Nothing, if the text only supposes the thing, forbids it or gives it as an example. */
export function contextOf(written: string, place: Place, harness: Harness): Context | undefined {
  const { path, line } = place;
  const [offset = line.text.indexOf(written)] = offsetsOfWord(line.text, written);
  const { stance, frames, lead } = mentionAt(written, offset, place, harness);
  const lines = outline(harness.files.get(path) ?? '');
  const section = takeRightWhile(lines.slice(0, line.number - 1), (it) => it.kind !== 'heading');
  const below = takeWhile(lines.slice(line.number), continuesParagraph);
  const paragraph = oneLine(lead + textOf([line, ...below]));
  const sentences = paragraph.split(SENTENCE_END).filter((it) => it.includes(written));
  const sentence = sentences.join(' ');
  const said = line.kind === 'code' ? (line.text.split('#')[1] ?? '') : sentence;
  const opening = textOf(section.filter(({ text }) => /^\S/.test(text) && !ITEM.test(text)));
  const lastSaid = opening.split('\n').at(-1)?.split(SENTENCE_END).at(-1) ?? '';
  const announced = lastSaid.trimEnd().endsWith(':') ? lastSaid : '';
  if (stance === 'bans' || [said, announced, ...frames].some(raisesDoubt)) return undefined;
  if (ANOTHER_PROJECT.test([frames[0], opening, lead, said].join(' '))) return undefined;
  if (leavesTheTree([...frames, line.text].join('\n'), harness)) return undefined;

  const home = posix.dirname(path);
  const named = [sentence, ...frames].map((it) => foldersNamedIn(it, home, harness));
  const general = lines.filter(({ text }) => ABOUT_ALL.test(text));
  // Bullets are in no order, unlike fences and numbered items.
  const steps = /^[-*+] /.test(paragraph) ? [] : section.filter(isStep);
  const leadUp = [textOf(steps), ...frames, lead, sentence].join('\n');
  const others = leadUp.replace(/`[^`]*`/g, (it) => (it.includes(written) ? '' : it));
  return {
    home,
    sentence,
    named: named.find((it) => it.length > 0) ?? [],
    nearby: [...frames, textOf([...general, ...section, line])].join('\n').replaceAll(written, ''),
    followsAStep: line.kind !== 'code' && STEP.test(others),
    isGeneral: /(?:^|\/)\.\w+\/(?:skills|commands?|agents?)\//.test(path),
  };
}

/** Whether a `cd` leads to a folder that the repository does not have. */
function leavesTheTree(commands: string, { tree }: Harness): boolean {
  const folders = commands.match(/(?<=\bcd +["']?)[^\s"'`;&)]*[^\s"'`;&)./]/g) ?? [];
  return folders.some((it) => !layoutOf(tree).byName.has(posix.basename(it)));
}

/** A text without its code and paths, whose words mean nothing to the sentence. */
export function wordsOf(text: string): string {
  return text.replace(/`[^`]*(?:`|$)|(?<!\S)[^\s`]*\/[^\s`]*/g, '``');
}
