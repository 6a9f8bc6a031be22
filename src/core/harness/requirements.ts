import { isCheck, isFixer } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { linesIn, type Place } from './harness.ts';
import { codeSpansIn } from './outline.ts';

/** A check that the harness requires before a commit or a push. */
export type Requirement = Place & { command: string; before: 'git commit' | 'git push' };

// Enforcing a check that nobody required does harm, so a sentence with a qualifier is skipped.
const MOMENT =
  /\b(?:before|prior to) (?:you |each |every |any |a |making a |creating a |`?git )*(commit|push)\w*(?! an? )|\b(?:never|do not|don['’]t) (commit|push) without/i;
const QUALIFIED =
  /\b(?:never|not|no|avoid|or|optional\w*|consider|may|hooks?|automatically|if|when|only|unless|for \w+ (?:changes|code|files))\b|n['’]t\b|^\s*[-*] \**\w+\**:\** (?:run )?`/i;
const ANOTHER_TOPIC = /^\s*(?:#{1,6} |\d+\. \*\*)/;
const LONGEST_CHECKLIST = 12;

/** Finds sentences like "Run `make lint` before you commit", and "Before committing" lists. */
export function requirementsIn(files: Map<string, string>): Requirement[] {
  const places = linesIn(files, ['prose', 'code', 'heading']);
  return places.flatMap((place, index) => {
    const sentences = place.line.kind === 'code' ? [] : place.line.text.split(/(?<=[.;]) /);
    const sentence = sentences.find(
      (it) => MOMENT.test(it) && !isQualified(it.replace(MOMENT, '')),
    );
    if (!sentence) return [];
    const before = /push/i.test(MOMENT.exec(sentence)?.[0] ?? '') ? 'git push' : 'git commit';
    const required = (holder: Place, text: string): Requirement[] =>
      commandsIn(text, holder).map((command) => ({ ...holder, command, before }));
    const own = required(place, sentence);
    const introduces = place.line.kind === 'heading' || /(?::|\*\*)\s*$/.test(place.line.text);
    return own.length > 0 || !introduces
      ? own
      : checklistAfter(places, index).flatMap((item) => required(item, item.line.text));
  });
}

function isQualified(text: string): boolean {
  return QUALIFIED.test(text.replace(/`[^`]+`/g, '``'));
}

/** The first code block or list after `places[index]`, up to a comment that qualifies it. */
function checklistAfter(places: Place[], index: number): Place[] {
  const items: Place[] = [];
  for (const place of places.slice(index + 1, index + 1 + LONGEST_CHECKLIST)) {
    const { kind, text } = place.line;
    const isItem = kind === 'code' || /^\s*(?:[-*]|\d+\.) /.test(text);
    const isOver =
      place.path !== places[index]?.path ||
      (kind !== 'code' && ANOTHER_TOPIC.test(text)) ||
      (!isItem && items.length > 0);
    const changesMeaning = isItem
      ? /^\s*(?:#|cd )/.test(text) && (isQualified(text) || text.includes('cd '))
      : /\b(?:hooks?|automatically|optional\w*)\b/i.test(text);
    if (isOver || changesMeaning) break;
    if (isItem && !isQualified(kind === 'code' ? (text.split(' #')[1] ?? '') : text))
      items.push(place);
  }
  return items;
}

function commandsIn(text: string, { line }: Place): string[] {
  const spans = line.kind === 'code' ? [text] : codeSpansIn(text);
  return spans
    .filter((span) => !/```|[<[]|\b(?:watch|cd)\b/.test(span))
    .flatMap(splitCommand)
    .filter((it) => it.program !== 'git' && (isCheck(it) || isFixer(it)))
    .map(({ words }) => words.join(' '));
}
