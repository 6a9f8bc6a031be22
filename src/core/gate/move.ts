import { posix } from 'node:path';
import ignore from 'ignore';
import { rulesSection } from '../harness/edit.ts';
import { editedFiles } from '../harness/files.ts';
import { type Harness, hasPath, importsOf, realPath } from '../harness/harness.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import type { Chapter, SectionMove } from '../harness/move.ts';
import { chaptersIn, chaptersOf, isFixed, wayBackFrom } from '../harness/move.ts';
import { codeSpansIn } from '../harness/references.ts';
import { faultInText } from './limits.ts';

// Only some agents load a nested file, a rule or a skill by themselves. So every move leaves a
// pointer where the section stood, and whoever read the section can reach it. Whether a section
// forbids something, and so must stay in view, is a question for `judge/safety.ts`.

const OWN_FILE =
  /^\.(?:(?:agents|claude|github)\/on-demand\/[a-z\d-]+|claude\/rules\/[a-z\d-]+|(?:agents|claude)\/skills\/[a-z\d-]+\/SKILL)\.md$/;
const NESTED_NAMES = ['AGENTS.md', 'AGENTS.override.md', 'CLAUDE.md', 'GEMINI.md'];
/** `[text](target)` or `href="target"`, unless the target is a URL. Or either half of `[text][label]` and `[label]: target`. */
const LOCAL_LINK = /(?:\]\(|\b(?:href|src)=["'])(?!<?[a-z]+:|\/)\S|\]\[|^ *\[[^\]]+\]: /i;

/** Whether a move, which leaves some `files`, loses nothing and breaks nothing. */
export function isSoundMove(edit: SectionMove, files: Harness['files'], harness: Harness): boolean {
  const { to, pointer, isBack } = edit;
  if (isBack) return chaptersIn(to, harness).every((it) => mayLeave(it, harness));
  const after = harnessWith(files, harness);
  const copies = chaptersOf(edit, harness);
  const text = copies[0]?.text ?? '';
  const back = wayBackFrom(to, after);
  const restored = back && editedFiles(back, after);
  return (
    copies.every((it) => mayMove(it, harness)) &&
    isDestination(to, harness) &&
    !filesLoadedBy('claude-code', after).includes(to) &&
    codeSpansIn(pointer).every((it) => it === to || text.includes(it) || hasPath(it, harness)) &&
    !faultInText('', pointer, after) &&
    // Nothing is lost, and the pointer leads to it, if the way back gives every byte again.
    [...files.keys()].every((it) => restored?.get(it) === (harness.files.get(it) ?? ''))
  );
}

/** Whether a section may go from where agents always load it. */
export function mayMove(chapter: Chapter, harness: Harness): boolean {
  const headings = chapter.lines.flatMap(({ kind, text }) => (kind === 'heading' ? text : []));
  const all = headings.join('\n').toLowerCase();
  if (harness.settings.requiredSections.some((it) => all.includes(it.toLowerCase()))) return false;
  return rulesSection(chapter.lines).length === 0 && mayLeave(chapter, harness);
}

/** Whether no lock, import or link holds a section in its file. */
function mayLeave(chapter: Chapter, harness: Harness): boolean {
  const { path, text, lines } = chapter;
  const rest = (harness.files.get(path) ?? '').replace(text, '').toLowerCase();
  const hasLink = lines.some((line, index) => {
    const anchor = line.text.toLowerCase().replace(/^#+ +|[^\p{L}\d _-]/gu, '');
    const isTarget = line.kind === 'heading' && rest.includes(`](#${anchor.replaceAll(' ', '-')})`);
    const prose = line.kind === 'code' ? '' : line.text.replace(/`[^`]*`/g, '');
    return LOCAL_LINK.test(prose) || (isTarget && index > 0);
  });
  const hasImport = importsOf(path, text).some((it) => realPath(harness, it));
  return !isFixed(chapter, harness) && !hasImport && !hasLink;
}

/** A new nested file must not hide another of its folder, and git must not ignore any. */
export function isDestination(to: string, harness: Harness): boolean {
  const folder = posix.dirname(to);
  const isNested =
    NESTED_NAMES.includes(posix.basename(to)) &&
    /^\w[\w./-]*$/.test(folder) &&
    hasPath(`${folder}/`, harness) &&
    !NESTED_NAMES.some((it) => harness.tree.has(`${folder}/${it}`));
  const ignored = ignore().add(harness.configs.get('.gitignore') ?? '');
  const isUnderLink = harness.tree.has(to.replace(/\/.*/, ''));
  return (isNested || OWN_FILE.test(to)) && !isUnderLink && !ignored.ignores(to);
}

export function harnessWith(files: Map<string, string>, harness: Harness): Harness {
  const tree = new Set([...harness.tree, ...files.keys()]);
  return { ...harness, files: new Map([...harness.files, ...files]), tree };
}
