import { z } from 'zod';
import { uniqueBy, without } from '../base/lists.ts';
import { clip } from '../base/text.ts';
import {
  BY_MODEL,
  ciEvidenceIn,
  countSources,
  failuresAmong,
  type Finding,
} from '../findings/finding.ts';
import type { LineEdit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { HookEdit } from '../harness/hook-edit.ts';
import { linesIn, type Place } from '../harness/places.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { filesAsText, type Model, ModelError, modelText, orModelError, tagged } from '../model.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { lineWith } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';
import { decisionOn, isSettled } from './decisions.ts';
import { checkedHook } from './hooks/hook-change.ts';
import { type Grounds, tooSlight } from './judge.ts';
import { inventedCode } from './limits.ts';
import { severityOf } from './rank.ts';
import { isCovered, mayHaveFix, tell, type Verdict, wait, type Weakness } from './weakness.ts';

const SECOND_PASSES = 8;
const SHOWN_SESSIONS = 6;

const maybeText = z.string().nullable();
const maybeList = z.array(z.string()).nullable();
const ruleSchema = z.object({
  block: maybeText,
  protect: maybeList,
  require: maybeList,
  before: maybeText,
  afterEdit: maybeText,
  paths: maybeList,
  say: maybeText,
});

const answerSchema = z.object({
  gap: z.string(),
  decision: z.enum(['keep', 'amend', 'add', 'hook', 'tell', 'none']),
  path: z.string().nullable(),
  line: z.number().nullable(),
  text: z.string(),
  headline: z.string(),
  rule: ruleSchema.nullish(),
});
type Remedy = z.infer<typeof answerSchema>;

/** The model looks again at the weaknesses that could become a pull request, the wanted ones first. */
export async function secondPasses(
  all: Weakness[],
  grounds: Grounds,
  isWanted: (id: string) => boolean,
  model: Model,
): Promise<{ weaknesses: Weakness[]; modelErrors: ModelError[] }> {
  const { harness, decisions } = grounds;
  const isOpen = (it: Weakness): boolean =>
    !tooSlight(it, harness) && !isSettled(it, decisions, harness);
  const chosen = all
    .filter((it) => needsSecondPass(it, harness) && (isWanted(it.id) || isOpen(it)))
    .sort((a, b) => Number(isWanted(b.id)) - Number(isWanted(a.id)))
    .slice(0, SECOND_PASSES);
  const [weaknesses, modelErrors] = [without(all, chosen), [] as ModelError[]];
  for (const weakness of chosen) {
    const verdict = await orModelError(secondPass(weakness, grounds, model));
    if (verdict instanceof ModelError) modelErrors.push(verdict);
    else if (verdict.change && verdict.change !== weakness.change) verdict.change.isByModel = true;
    weaknesses.push(
      verdict instanceof ModelError ? weakness : { ...weakness, change: undefined, ...verdict },
    );
  }
  return { weaknesses, modelErrors };
}

/** Whether the model could improve on code's verdict. It cannot make a minor weakness's fix certain. */
function needsSecondPass(weakness: Weakness, harness: Harness): boolean {
  // The model may have seen why, where a detector saw only a flaky test.
  const isExplained =
    countSources(weakness.findings.filter(isModels)) >=
    Math.min(harness.settings.threshold, weakness.sources);
  const isPromising = isExplained || mayHaveFix(weakness);
  return weakness.verdict === 'change' || (isPromising && severityOf(weakness) !== 'minor');
}

/** Asks the model what gap in the harness allowed a weakness, and for the one edit that closes it. */
async function secondPass(
  weakness: Weakness,
  { harness, sessions, decisions }: Grounds,
  model: Model,
): Promise<Verdict> {
  const places = linesIn(filesAffecting(weakness, harness));
  const input = [
    tagged('evidence', evidenceOf(weakness, decisionOn(weakness, decisions)?.line)),
    tagged('harness', filesAsText(filesAffecting(weakness, harness))),
  ].join('\n');
  const answer = await model({ job: 'remedy', input, answer: answerSchema });

  const why = modelText(answer.gap, 300);
  if (answer.decision === 'tell') return tell(why);
  // A model that means to keep an amendment often types it out again.
  const draft = weakness.change?.edit;
  const isKept =
    answer.decision === 'keep' || (draft?.kind === 'amend' && draft.after === answer.text);
  if (isKept && weakness.change) return weakness;
  if (answer.decision === 'keep' || answer.decision === 'none') return wait('slight', why);

  if (answer.decision === 'hook') {
    const fields = Object.entries(answer.rule ?? {}).filter(([, value]) => value?.length);
    // `checkedHook` finds out whether the fields make a rule.
    const rule = Object.fromEntries(fields) as RuleDraft;
    return checkedHook(
      { rule, headline: modelText(answer.headline, 80), why },
      weakness,
      harness,
      sessions,
    );
  }
  const edit =
    answer.decision === 'add'
      ? addRule(answer.text.trim().replace(/^- /, ''), weakness, harness)
      : amendment(answer, places);
  if (!edit) return rejected('amend a line that is not there');
  const invented = inventedCode(answer.text, input, harness);
  if (invented)
    return rejected('name a command or path that neither the evidence nor the repository has');
  const keywords = answer.text.match(/[\w-]{4,}/g) ?? [];
  if (edit.kind === 'add' && (isCovered(weakness) || lineWith(keywords, places)))
    return rejected('repeat a line');
  return checkedChange(
    { edit, headline: modelText(answer.headline, 80), why, warnings: [] },
    weakness,
    harness,
  );
}

function isModels(finding: Finding): boolean {
  return finding.foundBy === BY_MODEL || (finding.foundBy === 'failure' && Boolean(finding.remark));
}

function rejected(fault: string): Verdict {
  return wait('slight', `The model's change would ${fault}.`);
}

function amendment({ path, line: number, text }: Remedy, places: Place[]): LineEdit | undefined {
  const place = places.find((it) => it.path === path && it.line.number === number);
  if (!place?.line.text.trim()) return undefined;
  return {
    kind: 'amend',
    path: place.path,
    line: place.line.number,
    before: place.line.text,
    after: text,
  };
}

/** The oldest sessions, so that the question, and so its stored answer, stay as evidence grows. */
function evidenceOf({ findings, change }: Weakness, merged?: Place): string {
  const explainedFirst = findings.toSorted((a, b) => Number(isModels(b)) - Number(isModels(a)));
  const shown = uniqueBy(explainedFirst, ({ session }) => session.rootId).slice(0, SHOWN_SESSIONS);
  const edit = change?.edit as LineEdit | HookEdit | undefined;
  const draft =
    edit &&
    (edit.kind === 'hook'
      ? `hook: ${JSON.stringify({ ...edit.rule, examples: undefined })}`
      : edit.kind === 'add'
        ? `add: ${edit.rule}`
        : `${edit.path} line ${edit.line} becomes: ${edit.after}`);
  const history = merged
    ? [`${merged.path} line ${merged.line.number} was written against this, and agents ignore it.`]
    : [];
  return [...shown.map(findingAsText), ...history, `Draft change: ${draft ?? 'none'}`].join('\n\n');
}

function findingAsText(finding: Finding, index: number): string {
  const { session, description, quote, speaker } = finding;
  const [ci] = ciEvidenceIn([finding]);
  const { recovery, remark } = failuresAmong([finding])[0] ?? {};
  return [
    `Session ${index + 1} (${AGENT_NAMES[session.format]}): ${description}`,
    `The ${speaker}: ${quote}`,
    ...(ci
      ? [`The CI step: ${ci.failure.command}`, `Its log:\n${clip(ci.failure.excerpt, 2500)}`]
      : []),
    ...(ci?.fix ? [`The diff that turned it green:\n${ci.fix.patch}`] : []),
    ...(remark ? [`A reviewer's view: ${remark}`] : []),
    ...(recovery ? [`Then this got past it: ${clip(recovery.subject, 300)}`] : []),
  ].join('\n');
}
