import type { Group } from '../causes/groups.ts';
import { countSources, isModels } from '../findings/finding.ts';
import type { LineEdit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { linesIn } from '../harness/places.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { keyAt } from '../sessions/messages.ts';
import { lineWith } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';
import { checkedHook } from './hooks/hook-change.ts';
import { type Grounds, tooSlight } from './judge.ts';
import type { Unquote } from './vetting.ts';
import { isCovered, tell, type Verdict, wait, type Weakness } from './weakness.ts';

/** The model's second look at one weakness. It is stored, and code applies it to each day's evidence. */
export type Look = {
  causes: string[];
  /** A hash of the harness and of code's draft. When either changes, the model looks again. */
  basis: string;
  sources: number;
  /** The model was told that a person wants a change. */
  wasWanted?: boolean;
  /** The findings that do not show the mistake, each as `session:line`. */
  struck: string[];
  /** The gap in the harness, or why nothing is to change. */
  why: string;
  headline: string;
  remedy:
    | { decision: 'keep' | 'none' | 'tell' | 'covered' }
    /** The model could not answer, so code's verdict stands. */
    | { decision: 'unanswered' }
    | { decision: 'add'; text: string }
    | { decision: 'amend'; text: string; path: string; before: string }
    | { decision: 'hook'; rule: RuleDraft };
};

export function lookAt({ causes }: Pick<Group, 'causes'>, looks: Look[]): Look | undefined {
  return looks.findLast((look) => look.causes.some((it) => causes.includes(it)));
}

/** A group without the findings that the model has struck. What code found stays, and so do the labels that an effect counts. */
export function withoutStruck(group: Group, look?: Look): Group | undefined {
  const [first, ...rest] = group.findings.filter(
    (it) =>
      !isModels(it) || ('isLabelled' in it && it.isLabelled) || !look?.struck.includes(keyAt(it)),
  );
  return first && { ...group, findings: [first, ...rest], sources: countSources([first, ...rest]) };
}

/** A weakness with the model's verdict in place of code's, once that has passed every check. */
export function afterLook(
  weakness: Weakness,
  look: Look,
  grounds: Grounds,
  unquote: Unquote,
): Weakness {
  const { decision } = look.remedy;
  if (decision === 'unanswered' && weakness.state === 'no fix')
    return { ...weakness, reason: 'The model was asked for a fix, and could not answer.' };
  if (decision === 'unanswered' || (decision === 'keep' && weakness.change)) return weakness;
  if (tooSlight(weakness, grounds) && !grounds.isWanted(weakness.id)) return weakness;
  const verdict = verdictOf(look, weakness, grounds, unquote);
  if (verdict.change) verdict.change.isByModel = true;
  return { ...weakness, change: undefined, ...verdict };
}

function verdictOf(look: Look, weakness: Weakness, grounds: Grounds, unquote: Unquote): Verdict {
  const { harness, sessions } = grounds;
  const { remedy } = look;
  const [why, headline] = [unquote(look.why), unquote(look.headline)];
  if (remedy.decision === 'tell') return tell(why);
  if (remedy.decision === 'covered') return wait('covered', why);
  if (!('text' in remedy || 'rule' in remedy)) return wait('slight', why);

  const wording = 'text' in remedy ? remedy.text : (remedy.rule.say ?? '');
  if (unquote(wording) !== wording) return rejected('quote a person');
  if (remedy.decision === 'hook')
    return checkedHook({ rule: remedy.rule, headline, why }, weakness, harness, sessions);
  const edit =
    remedy.decision === 'add' ? addRule(wording, weakness, harness) : amendment(remedy, harness);
  if (!edit) return rejected('amend a line that is not there');
  const places = linesIn(filesAffecting(weakness, harness));
  const keywords = wording.match(/[\p{L}\p{N}_-]{4,}/gu) ?? [];
  if (edit.kind === 'add' && (isCovered(weakness) || lineWith(keywords, places)))
    return wait('covered', "The model's change would repeat a line.");
  return checkedChange({ edit, headline, why, warnings: [] }, weakness, harness);
}

function rejected(fault: string): Verdict {
  return wait('slight', `The model's change would ${fault}.`);
}

/** The line is found by its text, since it may have moved. */
function amendment(
  { path, before, text }: Extract<Look['remedy'], { decision: 'amend' }>,
  harness: Harness,
): LineEdit | undefined {
  const place = linesIn(harness.files).find((it) => it.path === path && it.line.text === before);
  return place && { kind: 'amend', path, line: place.line.number, before, after: text };
}
