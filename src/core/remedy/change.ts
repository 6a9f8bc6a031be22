import { posix } from 'node:path';
import { estimateTokenCount } from 'tokenx';
import { unique } from '../base/lists.ts';
import type { Group } from '../causes/groups.ts';
import { failuresAmong } from '../findings/finding.ts';
import { diffOf } from '../harness/diff.ts';
import type { LineEdit } from '../harness/edit.ts';
import { editedFiles } from '../harness/files.ts';
import { generatedFrom, type Harness, isProse, realPath, textsAt } from '../harness/harness.ts';
import {
  CODEX_BYTES,
  definitionOf,
  fileForRule,
  filesLoadedBy,
  filesLoadedIn,
} from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { codeSpansIn } from '../harness/references.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { faultOf, overspends } from './limits.ts';
import { type Change, tell, type Verdict } from './weakness.ts';

/** The edit that adds a rule where the affected agents will read it. */
export function addRule(rule: string, group: Group, harness: Harness): LineEdit {
  const formats = group.findings.map(({ session }) => session.format);
  const path =
    targetOf(harness) ??
    subagentFile(group, harness) ??
    packageFile(rule, group, harness) ??
    fileForRule(formats, harness);
  const isReadByCodex = filesLoadedBy('codex', harness).includes(path);
  return { kind: 'add', path, rule, withinBytes: isReadByCodex ? CODEX_BYTES : undefined };
}

/** The instruction files that the affected agents load, also in the folders where they failed. */
export function filesAffecting(group: Group, harness: Harness): Map<string, string> {
  const formats = unique(group.findings.map(({ session }) => session.format));
  const folders = unique(
    failuresAmong(group.findings).flatMap(({ folder, symptom, subject }) =>
      symptom === 'missing path' ? posix.dirname(subject) : (folder ?? []),
    ),
  );
  const loaded = formats.flatMap((format) => [
    ...filesLoadedBy(format, harness),
    ...folders.flatMap((it) => filesLoadedIn(it, format, harness)),
  ]);
  const paths = [subagentFile(group, harness) ?? [], loaded, targetOf(harness) ?? []].flat();
  const sources = paths.flatMap((it) => generatedFrom(it, harness.files.get(it)) ?? []);
  return textsAt([...paths, ...sources.filter((it) => harness.files.has(it))], harness);
}

/** Every change passes through here, whoever worded it. */
export function checkedChange(
  draft: Omit<Change, 'diff' | 'addedTokens'> & { edit: LineEdit },
  group: Group,
  harness: Harness,
): Verdict {
  const source = generatedFrom(draft.edit.path, harness.files.get(draft.edit.path));
  const path = source === undefined ? draft.edit.path : source.find((it) => harness.files.has(it));
  if (!path)
    return tell(
      `${draft.edit.path} is generated, so make this change in its source: ${draft.headline}.`,
    );
  const edit: LineEdit = { ...draft.edit, path };
  if (!harness.settings.changes.includes(edit.kind))
    return tell(
      `The settings allow no \`${edit.kind}\` change, which would be: ${draft.headline}.`,
    );
  const oldText = harness.files.get(edit.path);
  const newText = editedFiles(edit, harness)?.get(edit.path);
  if (newText === undefined) {
    const place =
      edit.kind === 'amend'
        ? `${edit.path}:${edit.line} is the cause, but is locked`
        : `${edit.path} has no place that may take a rule`;
    return tell(`${place}.`);
  }
  const fault = faultOf(edit, harness);
  if (fault) return tell(`The only change found would ${fault}.`);

  if (overspends(edit, newText, harness)) {
    const reason = `The only change found would exceed the budget of "Project-local rules" in ${edit.path}.`;
    return { verdict: 'tell', state: 'no room', reason, path: edit.path };
  }

  const diff = diffOf(edit.path, oldText, newText);
  const addedTokens = estimateTokenCount(newText) - estimateTokenCount(oldText ?? '');
  const warnings = [
    ...draft.warnings,
    ...(source ? [`Generate ${draft.edit.path} again after merging.`] : []),
    ...warningsFor(draft.edit, group, harness),
  ];
  return {
    verdict: 'change',
    state: 'ready',
    change: { ...draft, edit, diff, addedTokens, warnings },
  };
}

function targetOf(harness: Harness): string | undefined {
  const { targetFile } = harness.settings;
  return targetFile && (realPath(harness, targetFile) ?? targetFile);
}

/**
 * For a rule that names only one package's files: that package's own instruction file, if all the affected
 * agents load it. It arrives only once a file there is touched, which is too late for a rule about a command.
 */
function packageFile(rule: string, { findings }: Group, harness: Harness): string | undefined {
  const spans = codeSpansIn(rule);
  const paths = spans.filter((it) => it.includes('/'));
  if (paths.length === 0 || spans.some((it) => it.includes(' ') || !/[./]/.test(it)))
    return undefined;
  const formats = unique(findings.map(({ session }) => session.format));
  const [first = [], ...others] = formats.flatMap((format) =>
    paths.map((path) => filesLoadedIn(posix.dirname(`${path}x`), format, harness)),
  );
  return first.find((it) => isProse(it) && others.every((loaded) => loaded.includes(it)));
}

/** The definition of the one named subagent that all the evidence comes from. */
function subagentFile({ findings }: Group, harness: Harness): string | undefined {
  const [name, ...others] = unique(findings.map(({ session }) => session.subagent));
  return name && others.length === 0 ? definitionOf(name, harness) : undefined;
}

function warningsFor(edit: LineEdit, group: Group, harness: Harness): string[] {
  const origins = group.findings.map(({ session }) => session);
  const block =
    edit.kind === 'amend' &&
    outline(harness.files.get(edit.path) ?? '')[edit.line - 1]?.generatedBlock;
  const [checkout, ...otherCheckouts] = unique(origins.map((it) => it.checkout));
  const isNewSharedRule =
    edit.kind === 'add' &&
    edit.path !== (subagentFile(group, harness) ?? packageFile(edit.rule, group, harness));
  const edited = { ...harness, files: new Map([[edit.path, ''], ...harness.files]) };
  const unaware = unique(origins.map(({ format }) => format)).filter(
    (format) => isNewSharedRule && !filesLoadedBy(format, edited).includes(edit.path),
  );
  return [
    block &&
      `The line is inside the generated \`${block}\` block, so regenerating it may undo this.`,
    ...unaware.map(
      (format) => `${AGENT_NAMES[format]} made the mistake too, and does not load this file.`,
    ),
    checkout && otherCheckouts.length === 0 && 'All the sessions come from one checkout.',
  ].filter((warning) => typeof warning === 'string');
}
