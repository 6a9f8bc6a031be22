import type { NonEmpty } from '../base/lists.ts';
import { SEVERITIES } from '../base/severity.ts';
import type { Group } from '../causes/groups.ts';
import { DETECTORS } from '../findings/detect.ts';
import type { Advice, Diagnosis, Surroundings } from '../findings/detector.ts';
import { repeatedError } from '../findings/detectors/repeated-error.ts';
import { BY_MODEL, countSources, type Finding } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { sessionsUnder, writtenAt } from '../harness/line-age.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { blame, lineForbidding, lineWith } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';
import { decisionOn } from './decisions.ts';
import { diagnoseCi } from './diagnose-ci.ts';
import { checkedHook } from './hooks/hook-change.ts';
import type { Lead } from './hooks/lead.ts';
import { severityOf } from './rank.ts';
import type { Verdict, Weakness } from './weakness.ts';

/** What to do about a group, as far as code alone can tell. Nothing if it is noise. */
export async function judge(
  group: Group,
  surroundings: Surroundings,
): Promise<Weakness | undefined> {
  const diagnosis =
    diagnoseCi(group.findings, surroundings) ?? diagnose(group.findings, surroundings);
  if (diagnosis === 'dropped') return undefined;
  const { title, subject, successes } = diagnosis ?? { title: group.findings[0].description };
  return {
    ...group,
    title,
    subject,
    successes,
    ...(await verdictOn(group, diagnosis, surroundings)),
  };
}

export function judgeLead(
  group: Group,
  { title, hook, ignoredAt }: Lead,
  surroundings: Surroundings,
): Weakness {
  const verdict = tooSlight(group, surroundings) ?? checkedHook(hook, group, surroundings);
  return { ...group, title, ignoredAt, ...verdict };
}

/** Why the settings rule out acting on a group, if they do. */
export function tooSlight(
  group: Group,
  { harness, isAskedFor }: Surroundings,
): Verdict | undefined {
  if (isAskedFor(group.id)) return undefined;
  const { threshold, minimumSeverity } = harness.settings;
  if (group.sources < threshold)
    return {
      verdict: 'wait',
      reason: `It takes ${threshold} independent sessions or changes to act.`,
    };
  return SEVERITIES.indexOf(severityOf(group)) > SEVERITIES.indexOf(minimumSeverity)
    ? { verdict: 'wait', reason: `The settings ask for nothing milder than ${minimumSeverity}.` }
    : undefined;
}

/** Each detector that contributed gets its turn, the one that saw most sessions first. */
function diagnose(all: Finding[], surroundings: Surroundings): Diagnosis | 'dropped' | undefined {
  const findings = all.filter(({ foundBy }) => foundBy !== BY_MODEL) as NonEmpty<Finding>;
  if (findings.length === 0) return undefined;
  const support = (name: string): number =>
    countSources(findings.filter(({ foundBy }) => foundBy === name));
  const contributors = DETECTORS.filter((it) => it !== repeatedError && support(it.name) > 0);
  for (const detector of [
    ...contributors.sort((a, b) => support(b.name) - support(a.name)),
    repeatedError,
  ]) {
    const diagnosis = detector.diagnose(findings, surroundings);
    if (diagnosis) return diagnosis;
  }
  return undefined;
}

async function verdictOn(
  group: Group,
  diagnosis: Diagnosis | undefined,
  surroundings: Surroundings,
): Promise<Verdict> {
  const slight = tooSlight(group, surroundings);
  if (slight) return slight;
  if (!diagnosis) return { verdict: 'wait', reason: 'No fix is known.', mayHaveFix: true };
  if (diagnosis.advice) return followAdvice(diagnosis.advice, group, surroundings);
  return { verdict: 'tell', reason: diagnosis.tell, mayHaveFix: diagnosis.mayHaveFix };
}

/** Mend the line at fault; else enforce a line that is ignored; else automate; else add a line. */
async function followAdvice(
  advice: Advice,
  group: Group,
  surroundings: Surroundings,
): Promise<Verdict> {
  const { harness } = surroundings;
  const { headline, keywords, rule, hook, cure } = advice;
  const loaded = linesIn(filesAffecting(group, harness));
  const ban = cure && lineForbidding(cure, loaded);
  if (ban)
    return { verdict: 'tell', reason: `${placeOf(ban)} forbids what agents then do instead.` };

  const merged = decisionOn(group, surroundings.decisions)?.line;
  const existing = merged ?? lineWith(keywords, loaded);
  const isStated = merged ?? existing?.line.text.includes(rule.slice(1, -1));
  const amendment = isStated ? undefined : amendCulprit(advice, loaded, group, harness);
  if (amendment) return amendment;
  if (existing) return enforce(existing, hook && { rule: hook, headline }, group, surroundings);

  const why = 'Formatting is needed after every edit, so a hook can do it and no text is added.';
  const automated =
    hook && 'afterEdit' in hook
      ? checkedHook(
          { rule: hook, headline: `run \`${hook.afterEdit}\` after each edit`, why },
          group,
          surroundings,
        )
      : undefined;
  if (automated?.change) return automated;
  return checkedChange(
    { edit: addRule(rule, group, harness), headline, warnings: [] },
    group,
    harness,
  );
}

function amendCulprit(
  { culprits = [], headline }: Advice,
  loaded: Place[],
  group: Group,
  harness: Harness,
): Verdict | undefined {
  const everywhere = blame(culprits, linesIn(harness.files));
  // A skill or a command is read on demand, so it is blamed only when no loaded file is.
  const blamed = blame(culprits, loaded)[0] ?? everywhere.find(({ path }) => path.startsWith('.'));
  if (!blamed) return undefined;
  const { edit, line } = blamed;
  if (!edit)
    return {
      verdict: 'tell',
      reason: `${placeOf(blamed)} asks for it, and nothing shows what it should say.`,
      mayHaveFix: true,
    };
  const copies = everywhere.filter(
    (it) => it.line.text.trim() === line.text.trim() && placeOf(it) !== placeOf(blamed),
  );
  const warnings =
    copies.length > 0
      ? [`The same line is also at ${copies.slice(0, 5).map(placeOf).join(', ')}.`]
      : [];
  return checkedChange(
    { edit, headline, why: `Line ${line.number} names what fails.`, warnings },
    group,
    harness,
  );
}

/** A line is ignored only if the mistake went on after it was written. */
async function enforce(
  existing: Place,
  hook: { rule: RuleDraft; headline: string } | undefined,
  group: Group,
  surroundings: Surroundings,
): Promise<Verdict> {
  const under = new Set(
    (await sessionsUnder(existing, surroundings.sessions, surroundings.harness)).map(
      ({ id }) => id,
    ),
  );
  const since = await writtenAt(existing, surroundings.harness);
  const isLater = ({ session, ci, at = '' }: Finding): boolean =>
    ci ? Date.parse(at) >= since : under.has(session.id);
  const isIgnored =
    countSources(group.findings.filter(isLater)) >= surroundings.harness.settings.threshold;
  const ignoredAt = isIgnored ? placeOf(existing) : undefined;
  if (!isIgnored || !hook)
    return {
      verdict: 'tell',
      reason: `${placeOf(existing)} already says how, so another line would not help.`,
      mayHaveFix: isIgnored,
      isCovered: true,
      ignoredAt,
    };
  const why = `Line ${existing.line.number} of ${existing.path} already says how, and agents ignore it.`;
  return { ...checkedHook({ ...hook, why }, group, surroundings), ignoredAt };
}
