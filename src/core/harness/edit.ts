import { posix } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { minBy } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import { type Harness, type Place, upFrom } from './harness.ts';
import { movedFiles, type SectionMove } from './move.ts';
import type { Line } from './outline.ts';
import { lineEndAt, outline, RULES_HEADING, rulesSection, startsSection } from './outline.ts';
import { type HookEdit, hookFiles, type RuleRemoval, withoutRule } from './rules-file.ts';

/** A new file that defines a subagent. */
export type AgentDefinition = { kind: 'agent'; path: string; text: string };

/** An edit is stored with its proposal, and applied to whatever the repository holds by then. */
export type Edit = LineEdit | Rewrite | HookEdit | RuleRemoval | AgentDefinition | SectionMove;

const NO_FILE = '/dev/null';

/** The new text of each file that an edit changes. One that is left empty is deleted. Undefined if the edit no longer applies. */
export function editedFiles(edit: Edit, harness: Harness): Map<string, string> | undefined {
  const files = orInputError(() => newTexts(edit, harness));
  // `.claude` may be a link, and a file under it would replace that link or land somewhere else.
  const isUnderLink = (path: string): boolean =>
    upFrom(posix.dirname(path)).some((it) => harness.tree.has(it));
  if (files instanceof InputError || [...files.keys()].some(isUnderLink)) return undefined;
  return [...files].some(([path, text]) => text !== textOf(path, harness)) ? files : undefined;
}

export function isLineEdit(edit: Edit): edit is LineEdit {
  return edit.kind === 'add' || edit.kind === 'amend';
}

/** The unified diff of some new texts, which `git apply` takes. */
export function diffOfFiles(files: Map<string, string>, harness: Harness): string {
  const options = { context: 2, headerOptions: FILE_HEADERS_ONLY };
  const diffs = [...files].map(([path, text]) => {
    const old = textOf(path, harness);
    const [from, to] = [old === undefined ? NO_FILE : `a/${path}`, text ? `b/${path}` : NO_FILE];
    return createTwoFilesPatch(from, to, old ?? '', text, undefined, undefined, options);
  });
  return diffs.join('');
}

export function textOf(path: string, { files, configs }: Harness): string | undefined {
  return files.get(path) ?? configs.get(path);
}

/** What an edit says. Two edits with the same wording are the same change. */
export function wordingOf(edit: Edit): string {
  if (edit.kind === 'agent') return `${edit.path} ${edit.text}`;
  if (edit.kind === 'move') return [edit.hash, edit.to, edit.pointer].join();
  if (isLineEdit(edit))
    return partsOf(edit)
      .map((it) => `${it.path} ${it.kind === 'add' ? it.rule : it.after}`)
      .join('\n');
  if ('lines' in edit)
    return [edit.path, ...edit.lines.flatMap((it) => [it.before, it.after])].join();
  // A rule's examples change as evidence arrives, and the rule stays the same.
  const fields = Object.entries(edit.rule).filter(([name, value]) => name !== 'examples' && value);
  return [edit.kind, ...(edit.list ? [edit.list] : []), ...fields.map(String).sort()].join();
}

/** Empty unless every part applies: half a change would leave lines that contradict each other. */
function newTexts(edit: Edit, harness: Harness): Map<string, string> {
  const { files, tree } = harness;
  if (edit.kind === 'hook') return hookFiles(edit, harness);
  if (edit.kind === 'move') return movedFiles(edit, harness);
  if (edit.kind === 'agent') return new Map(tree.has(edit.path) ? [] : [[edit.path, edit.text]]);
  if (edit.kind === 'remove' && 'rule' in edit) {
    const old = textOf(edit.path, harness);
    return new Map(old ? [[edit.path, withoutRule(old, edit.rule, edit.list)]] : []);
  }
  const edited = new Map<string, string>();
  for (const part of isLineEdit(edit) ? partsOf(edit) : [edit]) {
    const old = edited.get(part.path) ?? files.get(part.path);
    const text = tree.has(part.path) && old === undefined ? undefined : applyEdit(part, old);
    if (text === undefined) return new Map();
    edited.set(part.path, text);
  }
  return edited;
}

/** A line that is reworded, or deleted if `after` is empty. */
export type Amendment = { kind: 'amend'; path: string; line: number } & Wording;
type Wording = { before: string; after: string };
export type Addition = {
  kind: 'add';
  path: string;
  rule: string;
  withinBytes?: number;
  /** What stands above the rule if the file is new. */
  opening?: string;
};

/** A change to the instructions. `others` are the further lines that it takes, in any file. */
export type LineEdit = (Amendment | Addition) & { others?: (Amendment | Addition)[] };

/** Whole lines that are replaced, or without `after` deleted. */
export type Rewrite = {
  kind: 'remove' | 'compress';
  path: string;
  lines: { before: string; after?: string }[];
};

type Insertion = { after: Line; inserted: string[] };

export function partsOf({ others = [], ...first }: LineEdit): (Amendment | Addition)[] {
  return [first, ...others];
}

export function amendment({ path, line }: Place, after: string): Amendment {
  return { kind: 'amend', path, line: line.number, before: line.text, after };
}

/** The file's new text, with every other byte kept. Undefined if the edit does not apply. */
export function applyEdit(edit: Amendment | Addition | Rewrite, text = ''): string | undefined {
  if ('lines' in edit) return rewrite(edit, text);
  return edit.kind === 'amend' ? amend(edit, text) : add(edit, text);
}

function amend(edit: Amendment, text: string): string | undefined {
  const alike = outline(text).filter((it) => it.text === edit.before);
  const line = minBy(alike, ({ number }) => Math.abs(number - edit.line));
  return !line || line.isLocked ? undefined : replaced(text, line, edit.after || undefined);
}

function rewrite({ lines }: Rewrite, text: string): string | undefined {
  const all = outline(text);
  const free = [...rulesSection(all), ...all].filter(({ isLocked }) => !isLocked);
  const fates = new Map<Line, string | undefined>();
  for (const { before, after } of lines) {
    const line = free.find((it) => it.text === before && !fates.has(it));
    if (!line) return undefined;
    fates.set(line, after);
  }
  return all
    .filter((line) => fates.has(line))
    .reduceRight((result, line) => replaced(result, line, fates.get(line)), text);
}

/** Without `after` the line goes, and so does a blank line that this leaves over. */
function replaced(text: string, line: Line, after?: string): string {
  const [head, tail] = [text.slice(0, line.offset), text.slice(endOf(line))];
  if (after !== undefined) return head + after + tail;
  if (tail === '') return head.replace(/(?:\r?\n)+$/, '');
  const rest = tail.replace(/^\r?\n/, '');
  if (/^\uFEFF?$/.test(head)) return head + rest.replace(/^\r?\n/, '');
  return /^(?:\r?\n|$)/.test(rest) ? head.replace(/(?<=\n)\r?\n$/, '') + rest : head + rest;
}

function add(edit: Addition, text: string): string | undefined {
  const bullet = `- ${edit.rule}`;
  const lines = outline(text);
  if (lines.some((line) => line.text === bullet)) return undefined;
  const opening = edit.opening ? `${edit.opening}\n\n` : '';
  if (lines.length === 0) return `${text}${opening}${RULES_HEADING}\n\n${bullet}\n`;

  for (const { after, inserted } of placesFor(bullet, lines)) {
    const eol = lineEndAt(text, endOf(after));
    const head = text.slice(0, endOf(after)) + eol + inserted.join(eol);
    if (Buffer.byteLength(head) > (edit.withinBytes ?? Infinity)) continue;
    const result = head + text.slice(endOf(after));
    const added = outline(result)[after.number + inserted.indexOf(bullet)];
    if (added?.kind === 'prose' && !added.isLocked && !added.generatedBlock) return result;
  }
  return undefined;
}

/** Places for a new rule, best first: the rules section, else a new section as late as possible. */
function placesFor(bullet: string, lines: Line[]): Insertion[] {
  const gap = (line?: Line): string[] => (line?.text.trim() ? [''] : []);
  const padded = (after: Line, block: string[]): Insertion => ({
    after,
    inserted: [...gap(after), ...block, ...gap(lines[after.number])],
  });
  const section = rulesSection(lines);
  const inList = section.flatMap((after) => (after.endsList ? { after, inserted: [bullet] } : []));
  if (section[0]) return [...inList.reverse(), padded(section[0], [bullet])];
  const ends = lines.filter(({ number }) => !lines[number] || startsSection(lines[number]));
  return ends.reverse().map((after) => padded(after, [RULES_HEADING, '', bullet]));
}

function endOf({ offset, text }: Line): number {
  return offset + text.length;
}
