import { estimateTokenCount } from 'tokenx';

import { isOverBudget, rulesSize } from '../harness/budget.ts';
import { type Addition, type Amendment, applyEdit, type LineEdit } from '../harness/edit.ts';
import { diffOfFiles, type Edit, editedFiles } from '../harness/files.ts';
import { type Harness, isProse } from '../harness/harness.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { type Change, type Draft, tell } from '../ledger/weakness.ts';
import type { Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { provenHook } from './hook.ts';
import { faultInText } from './limits.ts';
import { checkedMove } from './move.ts';
import { agentsLeftOut, erringAgents, placed } from './placement.ts';
import { Refusal } from './refusal.ts';
import type { Unquote } from './unquote.ts';
import { checkVouched, namedIn } from './vouching.ts';

const MOST_LINES = 30;

/** What a change is checked against. A person's own words need no `record` to vouch for them. */
export type Subject = {
  harness: Harness;
  occurrences: Occurrence[];
  record?: WorkRecord;
  unquote?: Unquote;
};

/** Every change passes through here, whoever wrote it. Throws a `Refusal`. */
export function checkedChange(draft: Draft, subject: Subject, triedOn?: Session[]): Change {
  const { harness, occurrences, record } = subject;
  const { headline, why, hook, move } = draft;
  if (move) {
    checkAllowed('move', draft, harness);
    const moved = checkedMove(move, harness);
    const [diff, addedTokens] = [diffOfFiles(moved, harness), growthOf(move.path, moved, harness)];
    return { edit: move, headline, why, diff, addedTokens, warnings: [] };
  }
  if (hook && record) {
    checkAllowed('hook', draft, harness);
    checkText('', hook.rule.say ?? headline, subject);
    return { headline, why, ...provenHook(hook, { harness, occurrences, record }, triedOn) };
  }

  const { parts, warnings } = placed(draft, occurrences, harness);
  const [first, ...others] = parts;
  if (!first) throw new Refusal('change nothing');
  if (parts.length > MOST_LINES) throw new Refusal(`change more than ${MOST_LINES} lines`);
  for (const part of parts) checkPart(part, draft, subject);
  const unreached = agentsLeftOut(
    (draft.amendments ?? []).map(({ path }) => path),
    occurrences,
    harness,
  );
  const agent = !draft.addition && erringAgents(occurrences).find((it) => unreached.includes(it));
  if (agent && filesLoadedBy(agent, harness).length > 0)
    throw new Refusal(
      `not reach ${AGENT_NAMES[agent]}, which loads none of the files that it edits`,
    );

  const edit: LineEdit = others.length > 0 ? { ...first, others } : first;
  const files = editedFiles(edit, harness);
  if (!files) throw new Refusal('not apply');
  for (const [path, text] of files) checkBudget(path, text, harness);
  // Each agent reads one of several copies, so the largest growth is what a session pays.
  const growths = [...files.keys()].map((path) => growthOf(path, files, harness));

  return {
    edit,
    headline,
    why,
    diff: diffOfFiles(files, harness),
    addedTokens: Math.max(...growths),
    warnings,
  };
}

function growthOf(path: string, edited: Map<string, string>, { files }: Harness): number {
  return estimateTokenCount(edited.get(path) ?? '') - estimateTokenCount(files.get(path) ?? '');
}

function checkAllowed(kind: Edit['kind'], { headline }: Draft, { settings }: Harness): void {
  if (settings.changes.includes(kind)) return;
  const reason = `Allow \`${kind}\` under \`changes\` in the settings, or make this change by hand: ${headline}.`;
  throw new Refusal(
    `be of the kind \`${kind}\`, which the settings do not allow`,
    kind === 'hook' ? undefined : tell(reason),
  );
}

function checkPart(part: Amendment | Addition, draft: Draft, subject: Subject): void {
  const { harness } = subject;
  const text = harness.files.get(part.path);
  checkAllowed(part.kind, draft, harness);
  if (!isProse(part.path)) throw new Refusal(`edit ${part.path}, which is no instruction file`);
  if (part.kind === 'add') {
    if (!part.rule.trim()) throw new Refusal('be empty');
    if (text?.includes(part.rule)) throw new Refusal(`repeat a line of ${part.path}`);
    if (applyEdit(part, text) === undefined)
      throw new Refusal(
        `have no place in ${part.path}`,
        tell(
          `Unlock a part of ${part.path}, or make this change there by hand: ${draft.headline}.`,
        ),
      );
    return checkText('', part.rule, subject);
  }
  const line = outline(text ?? '').find((it) => it.text === part.before);
  const place = `${part.path}:${part.line}`;
  if (line?.isLocked)
    throw new Refusal(
      `edit ${place}, which is locked`,
      tell(`Edit ${place} by hand, since it is locked: ${draft.headline}.`),
    );
  checkText(part.before, part.after, subject, line?.kind === 'code');
}

function checkText(before: string, after: string, subject: Subject, isCode = false): void {
  const { harness, occurrences, record, unquote = (it) => it } = subject;
  // In a fence, all of a line shows as it is. It asks for its command, and its comment may name others.
  const asShown = (text: string): string => (isCode ? `\`${text.replaceAll('`', "'")}\`` : text);
  const asRead = (text: string): string =>
    isCode ? text.replace(/^\s*(.*?)\s*(?:(?<!\S)#|$)/, 'Run `$1`. ') : text;
  const fault = faultInText(asShown(before), asShown(after), harness);
  if (fault) throw new Refusal(fault);
  if (unquote(after) !== after)
    throw new Refusal("repeat a person's words, which this repository does not quote");
  const names = namedIn(asRead(before), asRead(after));
  if (record)
    checkVouched(asRead(after), names, {
      harness,
      occurrences,
      record,
    });
}

/** Whether a file's new text makes its rules section grow beyond the budget. */
export function overspends(path: string, text: string, { files, settings }: Harness): boolean {
  const [before, after] = [rulesSize(files.get(path) ?? ''), rulesSize(text)];
  return after.tokens > before.tokens && isOverBudget(after, settings);
}

function checkBudget(path: string, text: string, harness: Harness): void {
  if (!overspends(path, text, harness)) return;
  const fault = `exceed the budget of "Project-local rules" in ${path}`;
  throw new Refusal(fault, {
    verdict: 'tell',
    state: 'no room',
    path,
    reason: `Shorten "Project-local rules" in ${path}, or raise its budget in the settings. The change that I found does not fit.`,
  });
}
