import { diagnoseCi } from '../ci/diagnose.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { severityOf } from '../cluster/rank.ts';
import { DETECTORS } from '../critique/detect.ts';
import type { Advice, Diagnosis, Surroundings } from '../critique/detector.ts';
import { repeatedError } from '../critique/detectors/repeated-error.ts';
import { BY_MODEL, countSources, type Finding, SEVERITIES } from '../critique/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { sessionsUnder, writtenAt } from '../harness/line-age.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { checkedHook, type RuleDraft } from '../hooks/hook-change.ts';
import type { Lead } from '../hooks/lead.ts';
import type { NonEmpty } from '../lists.ts';
import type { Verdict, Weakness } from '../weakness.ts';
import { answerTo } from './answers.ts';
import { blame, lineForbidding, lineWith } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';

/** What to do about a cluster, as far as code alone can tell. Nothing if it is noise. */
export async function judge(
  cluster: Cluster,
  surroundings: Surroundings,
): Promise<Weakness | undefined> {
  const diagnosis =
    diagnoseCi(cluster.findings, surroundings) ?? diagnose(cluster.findings, surroundings);
  if (diagnosis === 'dropped') return undefined;
  const { title, subject, successes } = diagnosis ?? { title: cluster.findings[0].description };
  return {
    ...cluster,
    title,
    subject,
    successes,
    ...(await verdictOn(cluster, diagnosis, surroundings)),
  };
}

export function judgeLead(
  cluster: Cluster,
  { title, hook, ignoredAt }: Lead,
  surroundings: Surroundings,
): Weakness {
  const verdict = tooSlight(cluster, surroundings) ?? checkedHook(hook, cluster, surroundings);
  return { ...cluster, title, ignoredAt, ...verdict };
}

/** Why the settings rule out acting on a cluster, if they do. */
export function tooSlight(
  cluster: Cluster,
  { harness, isAskedFor }: Surroundings,
): Verdict | undefined {
  if (isAskedFor(cluster.id)) return undefined;
  const { threshold, minimumSeverity } = harness.settings;
  if (cluster.sources < threshold)
    return {
      verdict: 'wait',
      reason: `It takes ${threshold} independent sessions or changes to act.`,
    };
  return SEVERITIES.indexOf(severityOf(cluster)) > SEVERITIES.indexOf(minimumSeverity)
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
  cluster: Cluster,
  diagnosis: Diagnosis | undefined,
  surroundings: Surroundings,
): Promise<Verdict> {
  const slight = tooSlight(cluster, surroundings);
  if (slight) return slight;
  if (!diagnosis) return { verdict: 'wait', reason: 'No fix is known.', mayHaveFix: true };
  if (diagnosis.advice) return followAdvice(diagnosis.advice, cluster, surroundings);
  return { verdict: 'tell', reason: diagnosis.tell, mayHaveFix: diagnosis.mayHaveFix };
}

/** Mend the line at fault; else enforce a line that is ignored; else automate; else add a line. */
async function followAdvice(
  advice: Advice,
  cluster: Cluster,
  surroundings: Surroundings,
): Promise<Verdict> {
  const { harness } = surroundings;
  const { headline, keywords, rule, hook, cure } = advice;
  const loaded = linesIn(filesAffecting(cluster, harness));
  const ban = cure && lineForbidding(cure, loaded);
  if (ban)
    return { verdict: 'tell', reason: `${placeOf(ban)} forbids what agents then do instead.` };

  const merged = answerTo(cluster, surroundings.answers)?.line;
  const existing = merged ?? lineWith(keywords, loaded);
  const isStated = merged ?? existing?.line.text.includes(rule.slice(1, -1));
  const amendment = isStated ? undefined : amendCulprit(advice, loaded, cluster, harness);
  if (amendment) return amendment;
  if (existing) return enforce(existing, hook && { rule: hook, headline }, cluster, surroundings);

  const why = 'Formatting is needed after every edit, so a hook can do it and no text is added.';
  const automated =
    hook && 'afterEdit' in hook
      ? checkedHook(
          { rule: hook, headline: `run \`${hook.afterEdit}\` after each edit`, why },
          cluster,
          surroundings,
        )
      : undefined;
  if (automated?.change) return automated;
  return checkedChange(
    { edit: addRule(rule, cluster, harness), headline, warnings: [] },
    cluster,
    harness,
  );
}

function amendCulprit(
  { culprits = [], headline }: Advice,
  loaded: Place[],
  cluster: Cluster,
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
    cluster,
    harness,
  );
}

/** A line is ignored only if the mistake went on after it was written. */
async function enforce(
  existing: Place,
  hook: { rule: RuleDraft; headline: string } | undefined,
  cluster: Cluster,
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
    countSources(cluster.findings.filter(isLater)) >= surroundings.harness.settings.threshold;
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
  return { ...checkedHook({ ...hook, why }, cluster, surroundings), ignoredAt };
}
