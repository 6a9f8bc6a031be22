import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { estimateTokenCount } from 'tokenx';
import type { Cluster } from '../cluster/cluster.ts';
import { applyEdit, type Edit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { CODEX_BYTES, fileForRule, filesLoadedBy } from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { unique } from '../lists.ts';
import type { Change, Verdict } from '../weakness.ts';
import { faultOf } from './limits.ts';

/** The edit that adds a rule where the affected agents will read it. */
export function addRule(rule: string, { findings }: Cluster, harness: Harness): Edit {
  const path = fileForRule(
    findings.map(({ session }) => session.format),
    harness,
  );
  const isReadByCodex = filesLoadedBy('codex', harness).includes(path);
  return { kind: 'add', path, rule, withinBytes: isReadByCodex ? CODEX_BYTES : undefined };
}

/** The instruction files that the affected agents load. */
export function loadedFiles({ findings }: Cluster, harness: Harness): Map<string, string> {
  const formats = unique(findings.map(({ session }) => session.format));
  const paths = formats.flatMap((format) => filesLoadedBy(format, harness));
  return new Map(paths.map((path) => [path, harness.files.get(path) ?? '']));
}

/** Every change passes through here, whoever worded it. */
export function checkedChange(
  draft: Pick<Change, 'edit' | 'headline' | 'why'>,
  cluster: Cluster,
  harness: Harness,
): Verdict {
  const { edit } = draft;
  const oldText = harness.files.get(edit.path);
  const isUnreadable = oldText === undefined && harness.tree.has(edit.path);
  const newText = isUnreadable ? undefined : applyEdit(edit, oldText);
  if (newText === undefined) {
    return {
      verdict: 'tell',
      reason: `The place for the change in ${edit.path} cannot be edited.`,
    };
  }
  const fault = faultOf(edit, newText, harness);
  if (fault) return { verdict: 'tell', reason: `The only change found would ${fault}.` };

  const oldName = oldText === undefined ? '/dev/null' : `a/${edit.path}`;
  const diff = createTwoFilesPatch(
    oldName,
    `b/${edit.path}`,
    oldText ?? '',
    newText,
    undefined,
    undefined,
    {
      context: 2,
      headerOptions: FILE_HEADERS_ONLY,
    },
  );
  const addedTokens = estimateTokenCount(newText) - estimateTokenCount(oldText ?? '');
  const warnings = warningsFor(edit, cluster, oldText ?? '');
  return { verdict: 'change', change: { ...draft, diff, addedTokens, warnings } };
}

function warningsFor(edit: Edit, { findings }: Cluster, oldText: string): string[] {
  const block = edit.kind === 'amend' && outline(oldText)[edit.line - 1]?.generatedBlock;
  const checkouts = unique(findings.map(({ session }) => session.checkout));
  return [
    block &&
      `The line is inside the generated \`${block}\` block, so regenerating it may undo this.`,
    checkouts.length === 1 && checkouts[0] && 'All the sessions come from one checkout.',
  ].filter((warning) => typeof warning === 'string');
}
