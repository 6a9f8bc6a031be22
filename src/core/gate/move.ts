import { posix } from 'node:path';
import { difference } from 'es-toolkit';
import ignore from 'ignore';
import { rulesSection } from '../harness/edit.ts';
import { editedFiles } from '../harness/files.ts';
import { type Harness, hasPath, importsOf, realPath } from '../harness/harness.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import { mentionsOf } from '../harness/mentions.ts';
import {
  type Chapter,
  chaptersIn,
  chaptersOf,
  isFixed,
  type SectionMove,
  wayBackFrom,
} from '../harness/move.ts';
import { codeSpansIn } from '../harness/references.ts';
import { faultInText } from './limits.ts';
import { Refusal } from './refusal.ts';
import { isCommand } from './vouching.ts';

// Only some agents load a nested file, a rule or a skill by themselves. So every move leaves a
// pointer where the section stood, and whoever read the section can reach it.

const DOCUMENT_FOLDERS = ['.agents/on-demand', '.claude/on-demand', '.github/on-demand'];
const OWN_FILE =
  /^\.(?:(?:agents|claude|github)\/on-demand\/[a-z\d-]+|claude\/rules\/[a-z\d-]+|(?:agents|claude)\/skills\/[a-z\d-]+\/SKILL)\.md$/;
const NESTED_NAMES = ['AGENTS.md', 'AGENTS.override.md', 'CLAUDE.md', 'GEMINI.md'];
/** `[text](target)`, `[label]: target` or `href="target"`, unless the target is a URL. */
const RELATIVE_LINK = /(?:\]\(|^ *\[[^\]]+\]: +|\b(?:href|src)=["'])(?!<?[a-z]+:|\/)\S/i;
/** "Never edit it" or "You must not push", but not "It does not retry". Other wordings are for the safety request. */
const ORDER_NOT_TO =
  /(?:^|[.!:;,—–-] |\bplease )[^\p{L}]{0,20}(?:never|do not|don['’]t)\b|\b(?:must|should) (?:not|never)\b|\b(?:forbidden|prohibited)\b/iu;

/** The new text of each file. Throws a `Refusal`. */
export function checkedMove(edit: SectionMove, harness: Harness): Map<string, string> {
  const { to, pointer, isBack } = edit;
  const chapters = isBack ? chaptersIn(to, harness) : chaptersOf(edit, harness);
  for (const it of chapters) {
    const fault = isBack ? faultInLeaving(it, harness) : whyItStays(it, harness);
    if (fault) throw new Refusal(fault);
  }
  const files = editedFiles(edit, harness);
  if (!files) throw new Refusal('not apply');
  if (isBack) return files;

  const after = harnessWith(files, harness);
  if (!isDestination(to, harness) || filesLoadedBy('claude-code', after).includes(to))
    throw new Refusal(`put the section in ${to}, which is no place to load it on demand`);
  const text = chapters[0]?.text ?? '';
  const unknown = difference(codeSpansIn(pointer), [to]).find(
    (it) => !text.includes(it) && !hasPath(it, harness),
  );
  if (unknown) throw new Refusal(`name \`${unknown}\`, which the section does not`);
  const fault = faultInText('', pointer, after);
  if (fault) throw new Refusal(fault);
  // Nothing is lost, and the pointer leads to it, if the way back gives every byte again.
  const back = wayBackFrom(to, after);
  const restored = back && editedFiles(back, after);
  if ([...files.keys()].some((it) => restored?.get(it) !== (harness.files.get(it) ?? '')))
    throw new Refusal(`leave no line that names \`${to}\``);
  return files;
}

/** Why a section must stay where agents always load it, to follow "The change would". */
export function whyItStays(chapter: Chapter, harness: Harness): string | undefined {
  const { path, lines } = chapter;
  const named = lines.filter(({ kind }) => kind === 'heading').map(({ text }) => text);
  const isRequired = harness.settings.requiredSections.some((it) =>
    named.join('\n').toLowerCase().includes(it.toLowerCase()),
  );
  if (isRequired || rulesSection(lines).length > 0) return 'move a section that has its place';
  const ban = lines.find(
    (line) =>
      ORDER_NOT_TO.test(line.text) ||
      codeSpansIn(line.text)
        .filter(isCommand)
        .some((span) =>
          mentionsOf(span, [{ path, line }], harness).some(({ stance }) => stance === 'bans'),
        ),
  );
  return ban ? `move the prohibition at ${path}:${ban.number}` : faultInLeaving(chapter, harness);
}

/** What would break if a section stood in another file. */
function faultInLeaving(chapter: Chapter, harness: Harness): string | undefined {
  const { path, text, lines } = chapter;
  if (isFixed(chapter, harness)) return 'move locked or generated text';
  if (importsOf(path, text).some((it) => realPath(harness, it))) return 'break an import';
  const rest = (harness.files.get(path) ?? '').replace(text, '').toLowerCase();
  const isLinked = ({ kind, text: own }: Chapter['lines'][0]): boolean =>
    kind === 'heading' && rest.includes(`](#${anchorOf(own)})`);
  const links = lines.some(
    (it) => it.kind !== 'code' && RELATIVE_LINK.test(it.text.replace(/`[^`]*`/g, '')),
  );
  // `[text][label]` needs its `[label]: target` in the same file.
  const labels = [rest, text.toLowerCase()].some((own, index) =>
    own
      .match(/^\[[^\]]+\](?=: )/gm)
      ?.some((it) => (index ? rest : text.toLowerCase()).includes(it)),
  );
  return links || labels || lines.slice(1).some(isLinked) ? 'break a link' : undefined;
}

function anchorOf(heading: string): string {
  const words = heading.toLowerCase().replace(/^#+ +|[^\p{L}\d _-]/gu, '');
  return words.replaceAll(' ', '-');
}

/** Where a moved section may go as a plain document. */
export function documentFolder(harness: Harness): string | undefined {
  return DOCUMENT_FOLDERS.find((it) => isDestination(`${it}/section.md`, harness));
}

/** A new nested file must not hide another of its folder, and git must not ignore any. */
function isDestination(to: string, harness: Harness): boolean {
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
  return {
    ...harness,
    files: new Map([...harness.files, ...files]),
    tree: new Set([...harness.tree, ...files.keys()]),
  };
}
