import { isCheck, isFixer } from '../critique/commands.ts';
import { linesIn, type Place } from '../remedy/blame.ts';
import { splitCommand } from '../shell.ts';

/** A check that the harness requires before a commit or a push. */
export type Requirement = Place & { command: string; before: 'git commit' | 'git push' };

const MOMENT = /\bbefore (?:you |each |every |any |a |making a |creating a |`?git )*(commit|push)/i;
const NOT_A_DUTY =
  /\b(?:never|not need|no need|don't|do not run|optional\w*|consider|hooks?|automatically|if|when)\b/i;
const ANOTHER_TOPIC = /^\s*(?:#{1,6} |\d+\. \*\*)/;
const LONGEST_CHECKLIST = 12;

/** From "Run `make lint` before you commit", or from the checklist under "Before committing". */
export function requirementsIn(files: Map<string, string>): Requirement[] {
  const places = linesIn(files, ['prose', 'code', 'heading']);
  return places.flatMap((place, index) => {
    const moment = place.line.kind === 'code' ? undefined : MOMENT.exec(place.line.text)?.[1];
    if (!moment || NOT_A_DUTY.test(place.line.text)) return [];
    const before = moment.toLowerCase() === 'push' ? 'git push' : 'git commit';
    const introduces = place.line.kind === 'heading' || /(?::|\*\*)\s*$/.test(place.line.text);
    const holders =
      commandsOn(place).length > 0 || !introduces ? [place] : checklistAfter(places, index);
    return holders.flatMap((holder) =>
      commandsOn(holder).map((command): Requirement => ({ ...holder, command, before })),
    );
  });
}

/** The first code block or list that follows. */
function checklistAfter(places: Place[], index: number): Place[] {
  const items: Place[] = [];
  for (const place of places.slice(index + 1, index + 1 + LONGEST_CHECKLIST)) {
    const { kind, text } = place.line;
    const isItem = kind === 'code' || /^\s*(?:[-*]|\d+\.) /.test(text);
    if (
      place.path !== places[index]?.path ||
      (kind !== 'code' && ANOTHER_TOPIC.test(text)) ||
      (!isItem && items.length > 0)
    )
      break;
    if (isItem && !NOT_A_DUTY.test(text)) items.push(place);
  }
  return items;
}

function commandsOn({ line: { kind, text } }: Place): string[] {
  const spans =
    kind === 'code' ? [text] : [...text.matchAll(/`([^`]+)`/g)].map(([, span = '']) => span);
  return spans
    .filter((span) => !/```|[<[]|\bwatch\b/.test(span))
    .flatMap(splitCommand)
    .filter(
      (it) =>
        it.program !== 'git' &&
        (it.args.length > 0 || it.path.includes('/') || /^\w+$/.test(it.program)) &&
        (isCheck(it) || isFixer(it)),
    )
    .map(({ words }) => words.join(' '));
}
