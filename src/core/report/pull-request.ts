import { commonest, unique } from '../base/lists.ts';
import { clip, listed, plural } from '../base/text.ts';
import {
  ciEvidenceIn,
  countSources,
  type Finding,
  isModels,
  reviewOf,
} from '../findings/finding.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import type { Audience } from '../proposals/overview.ts';
import type { Predecessor, PullRequestText } from '../proposals/proposal.ts';
import type { Change, Weakness } from '../remedy/weakness.ts';
import { whatTheJoinShows } from './ci.ts';
import { costSoFar } from './cost.ts';
import { hookNotes, ruleAsDiff } from './hook.ts';
import { bullets, paragraphs, sentences } from './layout.ts';
import { code, codeBlock, plain, prose, sentence } from './quoting.ts';
import { replayInWords } from './replay.ts';
import { evidenceSection } from './stories.ts';
import { dateRange } from './time.ts';

const LONGEST_QUOTE = 160;
const LONGEST_DIFF = 20_000;
const MODEL_NOTES = {
  full: '',
  partial: 'The model was unavailable for part of this. ',
  none: 'Found without a model. ',
};

type Shown = Omit<Change, 'diff'>;

export function describePullRequest(
  weakness: Weakness,
  change: Shown,
  audience: Audience,
  follows?: Predecessor,
): PullRequestText {
  const body = paragraphs(
    costSoFar(weakness.findings),
    follows &&
      `This weakness has come back since #${follows.number} was ${follows.wasMerged ? 'merged' : 'made needless by a fix by hand'}.`,
    sentences(change.why && prose(change.why), whatHappened(weakness, audience)),
    diffBlock(change),
    notes(weakness, change, audience),
    evidenceSection(weakness, audience),
    `${MODEL_NOTES[audience.modelUse]}Merge to approve${'list' in change.edit ? '' : ', and I will report here whether it helped'}. Close it and I will not propose it again. ${code('/harnessmith show')} gives more of the evidence.`,
  );
  return { title: titleOf(change), body };
}

export function titleOf({ edit, headline }: Shown): string {
  return clip(plain(`${edit.path === RULES_PATH ? 'Hook' : edit.path}: ${headline}`), 120);
}

export function diffBlock(change: Shown): string {
  return codeBlock(clip(changedLines(change), LONGEST_DIFF), 'diff');
}

function whatHappened(weakness: Weakness, audience: Audience): string {
  const { findings, subject, successes, title } = weakness;
  const times =
    successes === undefined
      ? plural(findings.length, 'time')
      : `${findings.length} of the ${plural(findings.length + successes, 'time')} it was tried`;
  const count = `**${times}, in ${spreadOf(findings, audience)}**`;
  const when = dateRange(findings.flatMap(({ at }) => at ?? []));
  const ci = ciEvidenceIn(findings);
  if (ci.length > 0)
    return sentences(
      `${prose(title)}. It happened in **${plural(ci.length, 'change')}**${when}.`,
      whatTheJoinShows(ci),
    );
  if (!subject || findings.some(isModels))
    return `${prose(title.replace(/\.$/, ''))}. This happened ${count}${when}.`;

  const errors = findings.filter(({ speaker }) => speaker === 'tool').map(({ quote }) => quote);
  const error = commonest(errors) ?? '';
  const how = errors.every((it) => it === error) ? 'with' : 'for example with';
  const recovered = findings.filter(isRecovered).length;
  const often =
    recovered === findings.length
      ? 'Each time'
      : `After ${recovered} of the ${findings.length} failures,`;
  const cure = recovered > 0 ? ` ${often} a later call got past the error.` : '';
  return `${code(subject)} failed ${count}${when}, ${how} ${code(clip(error, LONGEST_QUOTE))}.${cure}`;
}

function spreadOf(findings: Finding[], { sessionCount, reviewCount = 0 }: Audience): string {
  const sessions = countSources(findings.filter((it) => !reviewOf(it)));
  const pulls = unique(findings.flatMap((it) => reviewOf(it)?.number ?? [])).length;
  return listed([
    ...(sessions > 0 ? [`${sessions} of ${plural(sessionCount, 'session')} read`] : []),
    ...(pulls > 0 ? [`${pulls} of ${plural(reviewCount, 'reviewed pull request')} read`] : []),
  ]);
}

function changedLines({ edit, proof }: Shown): string {
  if (edit.kind === 'hook') return ruleAsDiff(proof?.replaces, edit.rule);
  if (edit.kind === 'add') return `+- ${edit.rule}`;
  if (edit.kind === 'agent') return edit.text.trimEnd().replace(/^/gm, '+');
  if ('rule' in edit) return ruleAsDiff(edit.rule);
  const lines = edit.kind === 'amend' ? [edit] : edit.lines;
  return lines
    .map(({ before, after }) => (after === undefined ? `-${before}` : `-${before}\n+${after}`))
    .join('\n');
}

function notes(weakness: Weakness, change: Shown, { sessionCount }: Audience): string {
  const { edit, proof, addedTokens, warnings } = change;
  const tokens =
    addedTokens > 0 ? `about ${plural(addedTokens, 'token')} a session` : 'no extra tokens';
  const cost =
    edit.kind === 'hook' && proof
      ? hookNotes(edit, proof, { sessionCount, isWritten: weakness.state === 'enforced' })
      : bullets([
          change.replay && replayInWords(change.replay),
          `**Cost of this change:** ${tokens}.`,
        ]);
  return warnings.length > 0 ? `${cost}\n- **Watch out:** ${prose(warnings.join(' '))}` : cost;
}

function isRecovered(finding: Finding): boolean {
  return finding.foundBy === 'failure' && finding.recovery !== undefined;
}

/** To follow "The change is". */
export function changeInWords({ edit, headline }: Shown): string {
  return `${edit.kind === 'hook' ? 'a hook' : `in ${code(edit.path)}`}: ${sentence(headline)}`;
}
