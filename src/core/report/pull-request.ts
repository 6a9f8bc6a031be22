import { compact, difference, uniq } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { bullets, paragraphs, sentences } from '../base/layout.ts';
import { clip, listed, plural } from '../base/text.ts';
import { isLineEdit, partsOf, textOf } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { HookEdit, TestedRule } from '../harness/rules-file.ts';
import { GUARD_PATH, RULES_PATH } from '../harness/wiring.ts';
import type { Proof, ReplayResult, Weakness } from '../ledger/weakness.ts';
import { outcomeOfReplay } from '../ledger/weakness.ts';
import type { Audience, Offer, Worded } from '../proposals/proposal.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { costSoFar, evidenceSection, lastSeenInWords, whatHappened } from './evidence.ts';
import { code, codeBlock, plain, prose } from './quoting.ts';

const LONGEST_DIFF = 20_000;
const MODEL_NOTES = {
  full: '',
  partial: 'The model was unavailable for part of this. ',
  none: 'Found without a model. ',
};
const CLOSING = 'Close it and I will not propose it again.';

export function describePullRequest(
  weakness: Weakness,
  change: Worded,
  audience: Audience,
  follows?: Offer['follows'],
): Pick<Offer, 'title' | 'body'> {
  const title = titleOf(change);
  if (weakness.occurrences.length === 0) return { title, body: bareDescription(change) };
  const { edit, why, proof, replay, addedTokens, warnings } = change;
  const cost = costSoFar(weakness.occurrences);
  const tokens =
    addedTokens > 0 ? `about ${plural(addedTokens, 'token')} a session` : 'no extra tokens';
  const notes =
    edit.kind === 'hook' && proof
      ? hookNotes(edit, proof, audience.sessionCount, weakness.saidAt)
      : [replay && replayInWords(replay), `**Cost of this change:** ${tokens}.`];
  const body = paragraphs(
    cost && `**${cost}**`,
    follows &&
      `This weakness has come back since #${follows.number} was ${follows.wasMerged ? 'merged' : 'made needless by a fix by hand'}.`,
    sentences(why && prose(why), whatHappened(weakness, audience)),
    diffBlock(change),
    bullets([
      ...notes,
      weakness.lastSeen && `**Last seen:** ${lastSeenInWords(weakness)}.`,
      warnings.length > 0 && `**Watch out:** ${prose(warnings.join(' '))}`,
    ]),
    evidenceSection(weakness, audience.to),
    `${MODEL_NOTES[audience.modelUse]}Merge to approve${'list' in edit ? '' : ', and I will report here whether it helped'}. ${CLOSING} \`/harnessmith show\` gives more of the evidence.`,
  );
  return { title, body };
}

/** For a change with no evidence to show. `lead` and `notes` are Markdown. */
export function bareDescription(change: Worded, lead?: string, notes = ''): string {
  const { edit, why = '' } = change;
  const moved =
    edit.kind === 'move' &&
    !edit.isBack &&
    `The text goes to ${code(edit.to)}, byte for byte. If agents start to get wrong what it says, I will propose to move it back.`;
  const closing = `Merge to approve. ${CLOSING}`;
  return paragraphs(lead ?? prose(why), diffBlock(change), moved, notes, closing);
}

export function titleOf({ edit, headline }: Worded): string {
  const more = isLineEdit(edit) ? uniq(partsOf(edit).map(({ path }) => path)).length - 1 : 0;
  const files = more > 0 ? `${edit.path} and ${plural(more, 'more file')}` : edit.path;
  return clip(plain(`${edit.path === RULES_PATH ? 'Hook' : files}: ${headline}`), 120);
}

export function commitMessage(offer: Offer, files: Map<string, string>, harness: Harness): string {
  const { path } = offer.change.edit;
  const tokens = (text = ''): number => estimateTokenCount(text);
  return `${offer.title}

Weakness: ${offer.weakness.id}, ${plain(offer.weakness.title)}
Sources: ${plain(offer.sources.join(', '))}
Size: ${plain(path)} goes from ${tokens(textOf(path, harness))} to ${tokens(files.get(path))} tokens`;
}

/** What a replay of a line has shown, and what it has not. */
export function replayInWords(result: ReplayResult): string {
  const { model, mistake, right } = result;
  const times = (count: number): string => ['never', 'once'][count] ?? `${count} times`;
  const counts =
    mistake.without + mistake.with === 0
      ? 'the mistake did not come back even without this line'
      : `the mistake came back ${times(mistake.without)} without this line, and ${times(mistake.with)} with it`;
  return sentences(
    `Replayed at ${plural(mistake.moments, 'real moment')}:`,
    `${counts}${outcomeOfReplay(result) === 'nothing' ? ', so the replay shows nothing' : ''}.`,
    right.without > 0 &&
      `At ${plural(right.moments, 'moment')} where the same command was right, it was kept ${times(right.without)} without the line and ${times(right.with)} with it${right.with < right.without ? ', so **the line may be too broad**' : ''}.`,
    `The model was ${code(model)}, and nothing was run.`,
  );
}

/** Of the sessions that were `read`, a backtest takes only the newest that had the written rule. */
export function hookNotes(edit: HookEdit, proof: Proof, read = 0, saidAt?: string): string[] {
  const triedOn =
    proof.sessions >= read
      ? `the ${plural(proof.sessions, 'session')} read`
      : `${proof.sessions} of the ${read} sessions read, the newest${saidAt ? ' that had the written rule' : ''}`;
  return compact([
    proof.sessions === 0
      ? '**Not tried:** no sessions have been uploaded.'
      : `**Tried on ${triedOn}:** ${backtestInWords(edit.rule, proof)}`,
    edit.list &&
      '**It only observes for now,** and stops nothing. I will count what it would have done in later sessions, and then propose to enforce it or to drop it.',
    ...guardNotes(edit, proof),
  ]);
}

export function guardNotes({ agents }: HookEdit, proof: Partial<Proof>): string[] {
  const names = listed(agents.map((agent) => AGENT_NAMES[agent]));
  return compact([
    proof.bringsGuard &&
      `**Also adds the guard,** ${code(GUARD_PATH)}, and runs it from the hooks of ${names}. It needs Node, uses no network, and lets a call pass if it fails. Existing settings stay as they were.`,
    proof.updatesGuard &&
      `**Also updates the guard,** ${code(GUARD_PATH)}, to this release's, with which the rule was tested. It applies to all rules. The agents' settings stay as they were.`,
    proof.bringsGuard &&
      agents.includes('codex') &&
      '**After merging:** Codex asks each developer to approve new hooks. It does not ask again when the guard or its rules change.',
  ]);
}

function backtestInWords(rule: TestedRule, { hits, passed, needless = 0 }: Proof): string {
  if ('afterEdit' in rule)
    return `it would have run after ${plural(hits, 'edit')}. It stops nothing.`;
  if (!('require' in rule))
    return `it catches ${plural(hits - needless, 'mistake')}, and stops ${needless > 0 ? `${plural(needless, 'call')} needlessly` : 'no good call'}.`;
  return `it would have spoken at ${hits} of the ${plural(hits + passed, 'time')} that the agent came to ${rule.before === 'stop' ? 'the end of its turn' : code(rule.before)} after an edit, ${needless > 0 ? `${needless} of them` : 'never'} needlessly. It runs nothing itself, and refuses once for each change.`;
}

export function diffBlock(change: Worded): string {
  return codeBlock(clip(changedLines(change).join('\n'), LONGEST_DIFF), 'diff');
}

function changedLines({ edit, proof }: Worded): string[] {
  const added = (text: string): string => text.replace(/^/gm, '+');
  const replaced = ({ before, after }: { before: string; after?: string }): string =>
    after ? `-${before}\n+${after}` : `-${before}`;
  if (edit.kind === 'hook') return ruleAsDiff(proof?.replaces, edit.rule);
  if (edit.kind === 'agent') return [added(edit.text.trimEnd())];
  if (edit.kind === 'move') {
    const text = `(the text of ${edit.to})`;
    const [before, after] = edit.isBack ? [edit.pointer, text] : [text, edit.pointer];
    return [`@@ ${edit.heading}`, replaced({ before, after })];
  }
  if (!isLineEdit(edit)) return 'rule' in edit ? ruleAsDiff(edit.rule) : edit.lines.map(replaced);
  // Each line stands under its file's name, where there are several.
  return partsOf(edit).flatMap((part) =>
    compact([
      edit.others && `@@ ${part.path}${part.kind === 'amend' ? `:${part.line}` : ''}`,
      part.kind === 'add' && part.opening && added(part.opening),
      part.kind === 'add' ? `+- ${part.rule}` : replaced(part),
    ]),
  );
}

/** The rule as a reviewer reads it: a field to a line, without its id and examples. */
function ruleAsDiff(old?: TestedRule, rule?: TestedRule): string[] {
  const linesOf = (it: object = {}): string[] =>
    Object.entries(it)
      .filter(([name, value]) => name !== 'id' && name !== 'examples' && value !== undefined)
      .map(([name, value]) => `"${name}": ${JSON.stringify(value)}`);
  const [before, after] = [linesOf(old), linesOf(rule)];
  const removed = difference(before, after).map((line) => `-${line}`);
  return [...removed, ...after.map((line) => `${before.includes(line) ? ' ' : '+'}${line}`)];
}
