import { posix } from 'node:path';
import ignore from 'ignore';
import { estimateTokenCount } from 'tokenx';
import { isOverBudget, rulesSize } from '../harness/budget.ts';
import { applyEdit, diffOfFiles, type Edit, editedFiles, type LineEdit } from '../harness/edit.ts';
import { type Harness, hasPath, importsOf, isProse, realPath } from '../harness/harness.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import type { Chapter, SectionMove } from '../harness/move.ts';
import { chaptersIn, chaptersOf, isFixed, wayBackFrom } from '../harness/move.ts';
import { codeSpansIn, outline, rulesSection } from '../harness/outline.ts';
import { type Change, type Draft, tell } from '../ledger/weakness.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { provenHook } from './hook.ts';
import { faultInText, Refusal, refuseFor } from './limits.ts';
import { erringAgents, placed, reaches } from './placement.ts';
import { faultInAdvice, type Witnesses } from './vouching.ts';

const MOST_LINES = 30;

/** What a change is checked against. A person's own words need no `record` to vouch for them. */
type Subject = Omit<Witnesses, 'record'> &
  Partial<Witnesses> & { isWithheld?: (text: string) => boolean };

/** Every change passes through here, whoever wrote it. Throws a `Refusal`. */
export function checkedChange(draft: Draft, subject: Subject, triedOn?: Session[]): Change {
  const { harness, record } = subject;
  const { headline, why, hook, move } = draft;
  if (hook && record) {
    checkAllowed('hook', draft, harness);
    checkText('', hook.rule.say ?? headline, subject);
    const proven = provenHook(hook, { ...subject, record }, triedOn);
    const isObserving = 'list' in proven.edit;
    return { ...proven, headline: isObserving ? `${headline} (observing only)` : headline, why };
  }
  if (move) checkAllowed('move', draft, harness);
  const { edit, warnings } = move ? { edit: move, warnings: [] } : checkedLines(draft, subject);
  const files = editedFiles(edit, harness);
  if (!files || (move && !isSoundMove(move, files, harness))) throw new Refusal('not apply');
  const [path] = [...files].find(([it, text]) => overspends(it, text, harness)) ?? [];
  if (path) {
    const fault = `exceed the budget of "Project-local rules" in ${path}`;
    const reason = `Shorten "Project-local rules" in ${path}, or raise its budget in the settings. The change that I found does not fit.`;
    throw new Refusal(fault, { verdict: 'tell', state: 'no room', path, reason });
  }

  // Each agent reads one of several copies, so the largest growth is what a session pays.
  const growths = [...files]
    .filter(([it]) => !move || it === move.path)
    .map(([it, text]) => estimateTokenCount(text) - estimateTokenCount(harness.files.get(it)));
  const diff = diffOfFiles(files, harness);
  return { edit, headline, why, diff, addedTokens: Math.max(...growths), warnings };
}

function checkAllowed(kind: Edit['kind'], { headline }: Draft, { settings }: Harness): void {
  if (settings.changes.includes(kind)) return;
  const fault = `be of the kind \`${kind}\`, which the settings do not allow`;
  const reason = `Allow \`${kind}\` under \`changes\` in the settings, or make this change by hand: ${headline}.`;
  throw new Refusal(fault, kind === 'hook' ? undefined : tell(reason));
}

function checkedLines(draft: Draft, subject: Subject): { edit: LineEdit; warnings: string[] } {
  const { harness, occurrences } = subject;
  const { parts, warnings } = placed(draft, occurrences, harness);
  const [first, ...others] = parts;
  if (!first) throw new Refusal('change nothing');
  if (parts.length > MOST_LINES) throw new Refusal(`change more than ${MOST_LINES} lines`);
  for (const part of parts) checkPart(part, draft, subject);

  const paths = draft.amendments?.map(({ path }) => path) ?? [];
  const missed = erringAgents(occurrences).find((it) => !reaches(paths, it, harness));
  const fault = `not reach ${missed && AGENT_NAMES[missed]}, which loads none of the files that it edits`;
  refuseFor(missed && !draft.addition && filesLoadedBy(missed, harness).length > 0 && fault);
  return { edit: others.length > 0 ? { ...first, others } : first, warnings };
}

function checkPart(part: LineEdit, draft: Draft, subject: Subject): void {
  const { path } = part;
  const text = subject.harness.files.get(path) ?? '';
  checkAllowed(part.kind, draft, subject.harness);
  if (!isProse(path)) throw new Refusal(`edit ${path}, which is no instruction file`);
  if (part.kind === 'add') {
    const reason = `Unlock a part of ${path}, or make this change there by hand: ${draft.headline}.`;
    if (!part.rule.trim()) throw new Refusal('be empty');
    if (text.includes(part.rule)) throw new Refusal(`repeat a line of ${path}`);
    if (!applyEdit(part, text)) throw new Refusal(`have no place in ${path}`, tell(reason));
    return checkText('', part.rule, subject);
  }
  const line = outline(text).find((it) => it.text === part.before);
  const reason = `Edit ${path}:${part.line} by hand, since it is locked: ${draft.headline}.`;
  if (line?.isLocked) throw new Refusal(`edit ${path}:${part.line}, which is locked`, tell(reason));
  checkText(part.before, part.after, subject, line?.kind === 'code');
}

function checkText(before: string, after: string, subject: Subject, isCode = false): void {
  const { harness, record, isWithheld } = subject;
  // In a fence, all of a line shows as it is. It asks for its command, and its comment may name others.
  const asShown = (text: string): string => (isCode ? `\`${text.replaceAll('`', "'")}\`` : text);
  const asRead = (text: string): string =>
    isCode ? text.replace(/^\s*(.*?)\s*(?:(?<!\S)#|$)/, 'Run `$1`. ') : text;
  refuseFor(faultInText(asShown(before), asShown(after), harness));
  if (isWithheld?.(after))
    throw new Refusal("repeat a person's words, which this repository does not quote");
  if (record) refuseFor(faultInAdvice(asRead(before), asRead(after), { ...subject, record }));
}

/** Whether a file's new text makes its rules section grow beyond the budget. */
export function overspends(path: string, text: string, { files, settings }: Harness): boolean {
  const [before, after] = [rulesSize(files.get(path) ?? ''), rulesSize(text)];
  return after.tokens > before.tokens && isOverBudget(after, settings);
}

// Only some agents load a nested file, a rule or a skill by themselves. So every move leaves a
// pointer where the section stood, and whoever read the section can reach it.

const OWN_FILE =
  /^\.(?:(?:agents|claude|github)\/on-demand\/[a-z\d-]+|claude\/rules\/[a-z\d-]+|(?:agents|claude)\/skills\/[a-z\d-]+\/SKILL)\.md$/;
const NESTED_NAMES = ['AGENTS.md', 'AGENTS.override.md', 'CLAUDE.md', 'GEMINI.md'];
/** `[text](target)` or `href="target"`, unless the target is a URL. Or either half of `[text][label]` and `[label]: target`. */
const LOCAL_LINK = /(?:\]\(|\b(?:href|src)=["'])(?!<?[a-z]+:|\/)\S|\]\[|^ *\[[^\]]+\]: /i;

/** "Never edit it" or "You must not push", but not "It does not retry". Other wordings are for the safety request. */
const ORDER_NOT_TO =
  /(?:^|[.!:;,—–-] |\bplease )[^\p{L}]{0,20}(?:never|do not|don['’]t)\b|\b(?:must|should) (?:not|never)\b|\b(?:forbidden|prohibited)\b/iu;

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
  if (chapter.lines.some(({ text }) => ORDER_NOT_TO.test(text))) return false;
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
