import { commonest, uniqueBy } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import {
  ciEvidenceIn,
  type Citation,
  failuresAmong,
  type Finding,
  isModels,
} from '../findings/finding.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import type { Audience } from '../proposals/overview.ts';
import type { Predecessor, PullRequestText } from '../proposals/proposal.ts';
import type { Change, Weakness } from '../remedy/weakness.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { ciCells, whatTheJoinShows } from './ci.ts';
import { citationOf, quotable, shortId } from './citations.ts';
import { hookNotes, ruleAsDiff } from './hook.ts';
import { paragraphs, sentences, table } from './layout.ts';
import { code, codeBlock, plain, prose, sentence } from './quoting.ts';
import { dateRange } from './time.ts';

const CITED_SESSIONS = 25;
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
    follows &&
      `This weakness has come back since #${follows.number} was ${follows.wasMerged ? 'merged' : 'made needless by a fix by hand'}.`,
    sentences(change.why && prose(change.why), whatHappened(weakness, audience)),
    diffBlock(change),
    notes(weakness, change),
    evidenceTable(weakness, audience),
    `${MODEL_NOTES[audience.modelUse]}Merge to approve, and I will report here whether it helped. Close it and I will not propose it again.`,
  );
  return { title: titleOf(change), body };
}

export function titleOf({ edit, headline }: Shown): string {
  return clip(plain(`${edit.path === RULES_PATH ? 'Hook' : edit.path}: ${headline}`), 120);
}

export function diffBlock(change: Shown): string {
  return codeBlock(clip(changedLines(change), LONGEST_DIFF), 'diff');
}

/** As a person would look it up: a session's short id, or a change's branch or commit. */
export function sourceName({ session, foundBy }: Finding): string {
  return foundBy === 'ci' ? clip(session.id.replace(/^change /, ''), 60) : shortId(session.id);
}

function whatHappened(weakness: Weakness, { sessionCount }: Audience): string {
  const { findings, sources, subject, successes, title } = weakness;
  const times =
    successes === undefined
      ? plural(findings.length, 'time')
      : `${findings.length} of ${plural(findings.length + successes, 'time')}`;
  const count = `**${times}, in ${sources} of ${plural(sessionCount, 'session')}**`;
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
  const often = recovered === findings.length ? 'Each time' : `In ${recovered} of those,`;
  const cure = recovered > 0 ? ` ${often} a later call got past the error.` : '';
  return `${code(subject)} failed ${count}${when}, ${how} ${code(clip(error, LONGEST_QUOTE))}.${cure}`;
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

function notes({ findings }: Weakness, { edit, proof, addedTokens, warnings }: Shown): string {
  const wasted = findings.reduce((sum, { cost }) => sum + cost.calls, 0);
  const costToday = wasted > 0 ? `**Cost today:** ${plural(wasted, 'wasted call')}. ` : '';
  const tokens =
    addedTokens > 0 ? `about ${plural(addedTokens, 'token')} a session` : 'no extra tokens';
  const cost =
    edit.kind === 'hook' && proof
      ? hookNotes(edit, proof)
      : `- ${costToday}**Cost of this change:** ${tokens}.`;
  return warnings.length > 0 ? `${cost}\n- **Watch out:** ${prose(warnings.join(' '))}` : cost;
}

/** What the description quotes. */
export function citationsIn({ findings }: Weakness, { quotesPeople }: Audience): Citation[] {
  return quotable(citedOf(findings).map(citationOf), quotesPeople);
}

function isRecovered(finding: Finding): boolean {
  return finding.foundBy === 'failure' && finding.recovery !== undefined;
}

function citedOf(findings: Finding[]): Finding[] {
  const clearest = findings.toSorted((a, b) => Number(isRecovered(b)) - Number(isRecovered(a)));
  return uniqueBy(clearest, ({ session }) => session.rootId).slice(0, CITED_SESSIONS);
}

function evidenceTable({ findings }: Weakness, { quotesPeople }: Audience): string {
  const cited = citedOf(findings);
  const columns = cited.some(isRecovered) || ciEvidenceIn(cited).some(({ fix }) => fix) ? 3 : 2;
  const source = findings[0].foundBy === 'ci' ? 'Change' : 'Session';
  const header = [source, 'What went wrong', 'What got past it'].slice(0, columns);
  const rows = cited.map((finding) => evidenceCells(finding, quotesPeople).slice(0, columns));
  const summary = `<summary>Evidence (${cited.length} of ${findings.length})</summary>`;
  return paragraphs(`<details>${summary}`, table(header, rows), '</details>');
}

function evidenceCells(finding: Finding, quotesPeople: boolean): string[] {
  if (finding.foundBy === 'ci') return ciCells(sourceName(finding), finding.ci);
  const { session, line, quote, speaker } = finding;
  const { subject, recovery } = failuresAmong([finding])[0] ?? {};
  const quoted = (text: string): string => code(clip(text, LONGEST_QUOTE));
  const isWithheld = !quotesPeople && speaker !== 'tool';
  const shown = isWithheld
    ? `the ${speaker}'s words are not quoted here`
    : quoted(subject ?? quote);
  return [
    `${code(shortId(session.id))}, ${AGENT_NAMES[session.format]}`,
    `line ${line}: ${shown}`,
    recovery ? `line ${recovery.line}: ${quoted(recovery.subject)}` : '',
  ];
}

/** To follow "The change is". */
export function changeInWords({ edit, headline }: Shown): string {
  return `${edit.kind === 'hook' ? 'a hook' : `in ${code(edit.path)}`}: ${sentence(headline)}`;
}
