import { z } from 'zod';
import { uniqueBy } from '../base/lists.ts';
import { clip } from '../base/text.ts';
import type { Surroundings } from '../findings/detector.ts';
import { BY_MODEL, countSources, type Finding } from '../findings/finding.ts';
import type { LineEdit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { HookEdit } from '../harness/hook-edit.ts';
import { linesIn, type Place } from '../harness/places.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { filesAsText, type Model, modelText, tagged } from '../model.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { lineWith } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';
import { decisionOn } from './decisions.ts';
import { checkedHook } from './hooks/hook-change.ts';
import { inventedCode } from './limits.ts';
import { severityOf } from './rank.ts';
import type { Verdict, Weakness } from './weakness.ts';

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

/** Whether the model could improve on code's verdict. It cannot make a minor weakness's fix certain. */
export function needsSecondPass(weakness: Weakness, harness: Harness): boolean {
  // The model may have seen why, where a detector saw only a flaky test.
  const isExplained =
    countSources(weakness.findings.filter(isModels)) >=
    Math.min(harness.settings.threshold, weakness.sources);
  const isPromising =
    isExplained || (weakness.verdict !== 'change' && weakness.mayHaveFix === true);
  return weakness.verdict === 'change' || (isPromising && severityOf(weakness) !== 'minor');
}

/** Asks the model what gap in the harness allowed a weakness, and for the one edit that closes it. */
export async function secondPass(
  weakness: Weakness,
  surroundings: Surroundings,
  model: Model,
): Promise<Verdict> {
  const { harness } = surroundings;
  const places = linesIn(filesAffecting(weakness, harness));
  const input = [
    tagged('evidence', evidenceOf(weakness, decisionOn(weakness, surroundings.decisions)?.line)),
    tagged('harness', filesAsText(filesAffecting(weakness, harness))),
  ].join('\n');
  const answer = await model({ job: 'remedy', input, answer: answerSchema });

  const why = modelText(answer.gap, 300);
  if (answer.decision === 'tell') return { verdict: 'tell', reason: why };
  // A model that means to keep an amendment often types it out again.
  const draft = weakness.change?.edit;
  const isKept =
    answer.decision === 'keep' || (draft?.kind === 'amend' && draft.after === answer.text);
  if (isKept && weakness.change) return { verdict: 'change', change: weakness.change };
  if (answer.decision === 'keep' || answer.decision === 'none')
    return { verdict: 'wait', reason: why };

  if (answer.decision === 'hook') {
    const fields = Object.entries(answer.rule ?? {}).filter(([, value]) => value?.length);
    // `checkedHook` finds out whether the fields make a rule.
    const rule = Object.fromEntries(fields) as RuleDraft;
    return checkedHook(
      { rule, headline: modelText(answer.headline, 80), why },
      weakness,
      surroundings,
    );
  }
  const edit =
    answer.decision === 'add'
      ? addRule(answer.text.trim().replace(/^- /, ''), weakness, harness)
      : amendment(answer, places);
  if (!edit) return rejected('amend a line that is not there');
  const invented = inventedCode(answer.text, `${input}\n${[...harness.tree].join('\n')}`);
  if (invented)
    return rejected('name a command or path that neither the evidence nor the repository has');
  const keywords = answer.text.match(/[\w-]{4,}/g) ?? [];
  if (
    edit.kind === 'add' &&
    ((weakness.verdict !== 'change' && weakness.isCovered) || lineWith(keywords, places))
  )
    return rejected('repeat a line');
  return checkedChange(
    { edit, headline: modelText(answer.headline, 80), why, warnings: [] },
    weakness,
    harness,
  );
}

function isModels({ foundBy, remark }: Finding): boolean {
  return foundBy === BY_MODEL || remark !== undefined;
}

function rejected(fault: string): Verdict {
  return { verdict: 'wait', reason: `The model's change would ${fault}.` };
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

function findingAsText(
  { session, description, quote, speaker, recovery, remark, ci }: Finding,
  index: number,
): string {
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
