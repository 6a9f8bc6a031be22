import { posix } from 'node:path';
import { sumBy, uniq } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { commandsIn } from '../../guard/command.ts';
import { matchesPath } from '../../guard/glob.ts';
import { groupBy } from '../base/lists.ts';
import { blocksIn } from '../base/markdown.ts';
import { listed, plural } from '../base/text.ts';
import { familiesOf } from '../sessions/families.ts';
import { AGENT_NAMES, type Format, type Session } from '../sessions/session.ts';
import { stepsOf } from '../sessions/steps.ts';
import type { Invocation } from '../shell/launchers.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { type Harness, isProse, layoutOf, upFrom } from './harness.ts';
import { codexBytes, filesLoadedBy, textsLoadedBy } from './loading.ts';
import { codeSpansIn, outline } from './outline.ts';
import { scriptCallIn } from './scripts.ts';

/** A heading and its text, up to the next heading of any level. */
export type Section = {
  file: string;
  /** Without its marks. Empty for the text before a file's first heading. */
  heading: string;
  /** 1 to 6, or 0 with no heading. */
  level: number;
  line: number;
  lastLine: number;
  /** Byte for byte, without the file's byte-order mark. */
  text: string;
  tokens: number;
};

export type LoadedSection = Section & {
  agents: Format[];
  /** The independent sessions that touched a file or ran a command that it names. Null if it names none. */
  sessions: number | null;
};

/** What some agents read at the start of every session. The tokens are an estimate. */
export type Cost = { agents: string[]; files: string[]; lines: number; tokens: number };

/** What these agents read at the start of every session, in the order of the files. */
export function loadedSections(
  formats: Format[],
  sessions: Session[],
  harness: Harness,
): LoadedSection[] {
  const count = sessionCounter(sessions, harness);
  return [...textsLoadedBy(formats, harness)].flatMap(([file, text]) => {
    const readers = formats.filter((it) => filesLoadedBy(it, harness).includes(file));
    const cut = firstLineBeyondCodex(text, harness) ?? Infinity;
    return sectionsIn(file, text).map((section) => ({
      ...section,
      agents: readers.filter((it) => it !== 'codex' || section.line < cut),
      sessions: count(isProse(file) ? section.text : file),
    }));
  });
}

export function sectionsIn(file: string, text: string): Section[] {
  const lines = outline(text);
  const headings = (isProse(file) ? lines : []).flatMap(({ heading, number }) =>
    heading ? { heading: heading.title, level: heading.level, line: number } : [],
  );
  const starts = [{ heading: '', level: 0, line: 1 }, ...headings];
  return starts.flatMap((start, index) => {
    const lastLine = (starts[index + 1]?.line ?? lines.length + 1) - 1;
    const own = text.slice(lines[start.line - 1]?.offset, lines[lastLine]?.offset);
    if (!own.trim()) return [];
    return { file, ...start, lastLine, text: own, tokens: estimateTokenCount(own) };
  });
}

/** The first line of a file that Codex sees nothing of. */
export function firstLineBeyondCodex(text: string, harness: Harness): number | undefined {
  const seen = seenByCodex(text, harness).length;
  return outline(text).find((it) => it.offset >= seen && it.text.trim())?.number;
}

/** Agents that load the same text share an entry. The dearest is first. */
export function costsOf(formats: Format[], harness: Harness): Cost[] {
  const costs = new Map<string, Cost>();
  for (const format of formats) {
    const files = filesLoadedBy(format, harness);
    const whole = files.map((it) => harness.files.get(it) ?? '');
    const texts = format === 'codex' ? whole.map((it) => seenByCodex(it, harness)) : whole;
    const lines = sumBy(texts, (text) => outline(text).length);
    const tokens = estimateTokenCount(texts.join('\n'));
    const key = `${files.join()} ${tokens}`;
    const agents = costs.get(key)?.agents ?? [];
    if (format !== 'text') agents.push(AGENT_NAMES[format]);
    if (lines > 0) costs.set(key, { agents, files, lines, tokens });
  }
  return [...costs.values()].sort((a, b) => b.tokens - a.tokens);
}

function seenByCodex(text: string, harness: Harness): string {
  return Buffer.from(text).subarray(0, codexBytes(harness)).toString();
}

/** A sentence for each entry. */
export function costsInWords(costs: Cost[], quote = (path: string): string => path): string[] {
  return costs.map(({ agents, files, lines, tokens }) => {
    const names = files.map(quote);
    if (files.length > 4) names.splice(3, Infinity, plural(files.length - 3, 'more file'));
    const unnamed = costs.length > 1 ? ' of another agent' : '';
    const whose = agents.length > 0 ? ` of ${listed(agents)}` : unnamed;
    return `Each session${whose} starts with ${plural(lines, 'line')}, about ${plural(tokens, 'token')}, from ${listed(names)}.`;
  });
}

// A subject is a file or folder of the repository, or a command with `$ ` before it.

const PATH_WORD = /[\p{L}\d_.*/-]*[\p{L}\d_*/]/gu;
// The stars of `src/**` are not those of bold text.
const URL_OR_BOLD = /\w+:\/\/\S+|(?<!\/)\*\*(?!\/)/g;
const SHELL = /^(?:(?:ba|z)?sh|shell|console|powershell)\b/i;
// `helm upgrade --install` and `./deploy.sh`, but not `import type`
const PLAINLY_COMMAND = /^(?:[a-z][\w -]* --?[a-z]|\.\/)/;
/** What these run is told by the script, which is a path. */
const INTERPRETER = /^(?:(?:ba|z)?sh|node|python[\d.]*|ruby|tsx|bun|deno|go)$/;

/** For a text: the independent sessions that touched a file or ran a command that it names. Null if it names none. */
type Counter = (text: string) => number | null;

export function sessionCounter(sessions: Session[], harness: Harness): Counter {
  const inFamily = familiesOf(sessions);
  const families = [...groupBy(sessions, (it) => inFamily(it).rootId).values()];
  const used = families.map((it) => usedIn(it, harness));
  return (text) => {
    const named = namedIn(text, used, harness);
    return named.length > 0 ? used.filter((own) => named.some((it) => own.has(it))).length : null;
  };
}

/** To touch a file is to touch each folder above it, and to run `git push` is to run `git`. */
function usedIn(sessions: Session[], harness: Harness): Set<string> {
  const steps = sessions.flatMap(stepsOf);
  // As typed, and as they are behind `sudo`, `bash -c` and the like.
  const ran = steps.flatMap(({ call, segments }) => [
    ...segments,
    ...commandsIn(call.command ?? ''),
  ]);
  const words = ran.flatMap(({ path, args }) => [path, ...args]);
  const paths = uniq([...steps.flatMap(({ call }) => call.paths), ...pathsAmong(words, harness)]);
  return new Set([...paths.flatMap(upFrom), ...namesOf(ran).flatMap(openingsOf)]);
}

function namedIn(text: string, used: Set<string>[], harness: Harness): string[] {
  const blocks = blocksIn(text);
  const spans = blocks.flatMap((it) => (it.type === 'inline' ? codeSpansIn(it.content) : []));
  const fences = blocks.filter(({ type }) => type === 'fence' || type === 'code_block');
  const namesIn = (line: string): string[] => namesOf(splitCommand(line.replace(/^\s*\$ /, '')));
  const toRun = [...text.matchAll(/\brun `([^`]+)`/gi)].map(([, span]) => span);
  const isCommand = (line: string): boolean =>
    PLAINLY_COMMAND.test(line) || toRun.includes(line) || Boolean(scriptCallIn(line));
  // That a session ran its program tells `pytest` from any other word in backticks.
  const hasRun = (name: string): boolean =>
    openingsOf(name).some((it) => used.some((own) => own.has(it)));
  const lines = [...spans, ...fences.flatMap((it) => (it.info ? [] : it.content.split('\n')))];
  return [
    ...fences.filter(({ info }) => SHELL.test(info)).flatMap(({ content }) => namesIn(content)),
    ...lines.flatMap((line) => namesIn(line).filter((name) => isCommand(line) || hasRun(name))),
    ...pathsAmong(text.replace(URL_OR_BOLD, ' ').match(PATH_WORD) ?? [], harness),
    ...spans.filter((it) => harness.tree.has(it) || layoutOf(harness.tree).folders.has(it)),
  ].filter((it) => it !== '.');
}

function pathsAmong(words: string[], harness: Harness): string[] {
  return uniq(words).flatMap((it) => (/[./]/.test(it) ? pathsMeant(it, harness) : []));
}

/** `auth/login.ts` may stand for `src/auth/login.ts`, and `*.sql` for many files. */
function pathsMeant(word: string, { tree }: Harness): string[] {
  const { folders, byName } = layoutOf(tree);
  const path = posix.normalize(word).replace(/^(?:\.\.\/)+|\/[*/]*$/g, '');
  if (tree.has(path) || folders.has(path)) return [path];
  if (path.includes('*'))
    return /\w/.test(path) ? [...tree].filter((it) => matchesPath(`**/${path}`, it)) : [];
  const alike = byName.get(posix.basename(path)) ?? [];
  if (!/^[/~]/.test(path)) return alike.filter((it) => it.endsWith(`/${path}`));
  // The checkout's own place is not known, so the longest path that ends an absolute one is taken.
  const ends = alike.filter((it) => path.endsWith(`/${it}`));
  return ends.sort((a, b) => b.length - a.length).slice(0, 1);
}

/** `pnpm run lint` and `pnpm lint` are one command. */
function namesOf(commands: Invocation[]): string[] {
  const names = commands.filter(isWork).map((it) => nameOf(it).replace(/ run(?= |$)/, ''));
  return uniq(names).flatMap((it) => (INTERPRETER.test(it) ? [] : `$ ${it}`));
}

/** `$ git` and `$ git push` */
function openingsOf(name: string): string[] {
  return [...name.matchAll(/\S+/g)].slice(1).map((it) => name.slice(0, it.index) + it[0]);
}
