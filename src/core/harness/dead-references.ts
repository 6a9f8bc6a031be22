import { posix } from 'node:path';
import { takeRightWhile, takeWhile, uniq } from 'es-toolkit';
import ignore from 'ignore';
import { hasWord, offsetsOfWord, oneLine } from '../base/text.ts';
import type { Harness, Place } from './harness.ts';
import { foldersNamedIn, isInside, layoutOf, linesIn, packageOf, upFrom } from './harness.ts';
import { ITEM, mentionAt } from './mentions.ts';
import { codeSpansIn, type Line, outline } from './outline.ts';
import { mayDefine, scriptCallIn, taskFilesIn } from './scripts.ts';

/** A script or a path that an instruction file names, and that the repository does not have. */
export type DeadReference = {
  place: Place;
  kind: 'path' | 'script';
  /** The exact text in the line. */
  written: string;
  /** The paths from the root that it could have meant, likeliest first. For a script, the files that should define it. */
  candidates: string[];
  /** False if a step may make the path, or if it may be no path of this repository. Git may still show that it moved. */
  isCertain: boolean;
};

// `docs/`, `./a/b` or `go.mod`
const PATH = /^(?=.*\/|.*\.[a-z][a-z\d]{0,5}$)(?:\.\.?\/)*\.?[\p{L}\d_][\p{L}\d_./-]*$/u;
// A link or an import, which can only mean a file of this repository
const POINTER = /(?<=\]\()[^\s)#]+|(?<=(?<!\S)@)\S+\.(?:md|txt)\b/g;
// A path with an extension among other words
const BARE = /(?<=^|[\s(*"])[^\s(*"]+\/\S*\.[a-z][a-z\d]{0,5}(?=[)*".,;:]*(?:\s|$))/g;
// The script in `python scripts/seed.py --all` and in `./scripts/seed.sh`
const RUN =
  /(?<=(?:^\s*(?:\$ )?|&& )(?:(?:ba|z)?sh|node|python3?|ruby|source|tsx|bun|\w+ run) )\S+\/\S+|(?<=^\s*(?:\$ )?|&& )\.\/\S+(?:\/\S+|\.sh\b)/g;
const PLACEHOLDER =
  /(?:^|[/_.-])(?:foo|bar|baz|xx+|X+|N+|YYYY|my|your|some|name|example|path\/to)(?:$|[/_.-])|(?:My|Your)[A-Z]|Name\b|\.\.\./;
const UNTRACKED =
  /(?:^|\/)(?:node_modules|dist|build|out|target|coverage|tmp|\.?venv|\.git|\.next|\.env[^/]*|[^/]*\.local(?:\.[^/]*)?)(?:\/|$)|\.(?:db|sqlite3?|log|pid|sock)$/;
// What a build, a run or the agent itself makes is not there beforehand.
const MADE =
  /\b(?:creat(?:e[sd]?|ing)|generate[sd]?|outputs?|save[sd]?|produces?|emits?|written|stored|cached|(?:git-?)?ignored|untracked|runtime)\b|\b(?:writes?|logs?|cop(?:y|ie[sd])|buil[dt]s?|compile[sd]?|embeds?|download\w*|renam\w+|move)\b.* (?:in)?to\b|\b(?:put|place|go(?:es)?|belongs?)\b[^.]* in ``|\b(?:new(?: file| folder| directory)?|add(?: an?)?|write(?: an?)?|no|named|called):? ``|→|->/i;
const NEGATED = /\b(?:never|not|avoid|instead of|rather than)\b|n['’]t\b/i;
// A module is often named without its extension, and a local file is copied from its sample.
const ENDINGS = ['ts', 'tsx', 'js', 'jsx', 'py', 'rs', 'example', 'sample', 'template'];

/** What the text around a script or a path says about where to look for it. */
type Context = {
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

/** In every instruction file. A maintainer has to read each one, so the text around it must leave no doubt. */
export function missingReferences(harness: Harness): DeadReference[] {
  const places = harness.isTreePartial ? [] : linesIn(harness.files);
  // One sentence that says how a file is made explains its absence for the others too.
  const making = places
    .flatMap(({ line }) => (line.kind === 'prose' ? line.text.split(/[.!?] /) : []))
    .filter((it) => MADE.test(wordsOf(it)));
  return places.flatMap((place) => [
    ...pathsIn(place, harness)
      .filter((path) => !making.some((it) => hasWord(it, path)))
      .flatMap((it) => missingPath(it, place, harness) ?? []),
    ...missingScripts(place, harness),
  ]);
}

function missingScripts(place: Place, harness: Harness): DeadReference[] {
  const commands = uniq(codeIn(place).flatMap((it) => it.split(/\s*(?:&&|\|\|?|;)\s*/)));
  return commands.flatMap((command) => {
    const call = scriptCallIn(command.trim());
    const context = call && contextOf(call.written, place, harness);
    if (!context) return [];
    const { home, named, nearby, isGeneral } = context;
    const { packages } = layoutOf(harness.tree);
    // A package's file may mean the root's script, and a section may be about any package that it names.
    const mentioned = [...packages].filter(
      (it) => isGeneral || call.isFiltered || hasWord(nearby.toLowerCase(), posix.basename(it)),
    );
    const around = [...upFrom(home), ...foldersNamedIn(nearby, home, harness), ...mentioned];
    const candidates = taskFilesIn([...named.flatMap(upFrom), ...around], call.runner, harness);
    if (candidates.length === 0 || candidates.some((it) => mayDefine(it, call, harness))) return [];
    return { place, kind: 'script', written: call.written, candidates, isCertain: true };
  });
}

function codeIn({ line }: Place): string[] {
  return line.kind === 'code' ? [line.text.replace(/(?:^|\s)#.*/, '')] : codeSpansIn(line.text);
}

/** The paths in a line, without those that are plainly there. */
function pathsIn(place: Place, { tree }: Harness): string[] {
  const { kind, text } = place.line;
  // The text of a link is only its label.
  const prose = kind === 'code' ? '' : text.replace(/\[[^\]]*\]\(/g, '](');
  const words = prose.replace(/`[^`]+`/g, '``');
  return uniq([
    ...(words.match(POINTER) ?? []),
    ...codeIn(place).flatMap((it) => it.match(RUN) ?? []),
    ...codeSpansIn(prose).map((it) => it.replace(/:\d[\d:-]*$/, '')),
    ...(words.match(BARE) ?? []),
  ])
    .filter((it) => PATH.test(it) && !PLACEHOLDER.test(it) && !UNTRACKED.test(it))
    .filter((it) => !tree.has(posix.join(posix.dirname(place.path), it)));
}

function missingPath(written: string, place: Place, harness: Harness): DeadReference | undefined {
  const context = contextOf(written, place, harness);
  if (!context) return undefined;
  const { home, named, nearby, sentence } = context;
  const [before = ''] = sentence.split(written);
  if (MADE.test(wordsOf(sentence)) || NEGATED.test(wordsOf(before))) return undefined;
  const path = posix.normalize(written).replace(/\/$/, '');
  const from = (folders: string[]): string[] => uniq(folders.map((it) => posix.join(it, path)));
  const isPointer = place.line.text.match(POINTER)?.includes(written);
  const meant = from([...(isPointer ? [] : named), home, packageOf(home, harness), '.']);
  const others = from([...upFrom(home), ...foldersNamedIn(nearby, home, harness)]);
  const isThere = [...meant, ...others].some((it) => mayExist(it, harness));
  const missing = meant.filter((it) => !it.startsWith('..'));
  if (isThere || missing.length === 0 || isShorthand(path, context, harness)) return undefined;

  const [first = '', ...below] = path.split('/');
  // A path whose first folder is missing too may be another checkout's, a branch or a package's name.
  // A link or a command is in that doubt only if the text speaks of that folder.
  const isForeign = below.length > 0 && hasWord(nearby.toLowerCase(), first);
  const isOurs = !isForeign && (isPointer || written.match(RUN));
  const mayLack = posix.extname(path) && !context.isGeneral ? below : below.slice(-1);
  const certain = missing.filter((it) => isOurs || lacksOnly(mayLack.length, it, harness));
  if (!certain[0] && !layoutOf(harness.tree).byName.has(posix.basename(path))) return undefined;
  const isCertain = certain.length > 0 && !context.followsAStep;
  return { place, kind: 'path', written, candidates: uniq([...certain, ...missing]), isCertain };
}

/** Whether at most so many of a path's last parts are missing, and no task names one, and so may make it. */
function lacksOnly(count: number, path: string, { tree, configs }: Harness): boolean {
  const absent = upFrom(path).filter((it) => !layoutOf(tree).folders.has(it));
  const isInTask = (part: string): boolean => [...configs.values()].some((it) => hasWord(it, part));
  return absent.length <= count && !absent.some(isInTask);
}

function mayExist(path: string, { tree, configs }: Harness): boolean {
  // A parent that is in the tree itself is a submodule or a link, whose files are not listed.
  const files = [...upFrom(path), ...ENDINGS.map((it) => `${path}.${it}`)];
  // `internal/auth.Login` is a symbol of a package.
  const folders = [path, path.replace(/\.[A-Z]\w*$/, '')];
  if (files.some((it) => tree.has(it)) || folders.some((it) => layoutOf(tree).folders.has(it)))
    return true;
  return upFrom(posix.dirname(path)).some((folder) => {
    const rules = configs.get(posix.join(folder, '.gitignore'));
    const inside = folder === '.' ? path : path.slice(folder.length + 1);
    return rules && ignore({ allowRelativePaths: true }).add(rules).ignores(`${inside}/`);
  });
}

/** `auth/login.ts` may stand for `src/auth/login.ts`, but not for a file of an unrelated package. */
function isShorthand(path: string, { home, nearby }: Context, harness: Harness): boolean {
  const end = path.replace(/^(?:\.\.\/)+/, '');
  const isRelated = (owner: string): boolean =>
    owner === '.' ||
    isInside(owner, packageOf(home, harness)) ||
    hasWord(`${nearby} ${end}`.toLowerCase(), posix.basename(owner));
  return (layoutOf(harness.tree).byName.get(posix.basename(path)) ?? []).some(
    (it) => it.endsWith(`/${end}`) && (!end.includes('/') || isRelated(packageOf(it, harness))),
  );
}

/** Nothing, if the text only supposes the thing, forbids it or gives it as an example. */
function contextOf(written: string, place: Place, harness: Harness): Context | undefined {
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
function wordsOf(text: string): string {
  return text.replace(/`[^`]*(?:`|$)|(?<!\S)[^\s`]*\/[^\s`]*/g, '``');
}
