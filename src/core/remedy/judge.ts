import type { Cluster } from '../cluster/cluster.ts';
import { DETECTORS } from '../critique/detect.ts';
import type { Advice, Diagnosis, Surroundings } from '../critique/detector.ts';
import { repeatedError } from '../critique/detectors/repeated-error.ts';
import { BY_MODEL, countSources, type Finding } from '../critique/finding.ts';
import type { Harness } from '../harness/harness.ts';
import type { NonEmpty } from '../lists.ts';
import { THRESHOLD, type Verdict, type Weakness } from '../weakness.ts';
import { blame, lineForbidding, linesIn, lineWith, type Place } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';

/** What to do about a cluster, as far as code alone can tell. Nothing if it is noise. */
export function judge(cluster: Cluster, surroundings: Surroundings): Weakness | undefined {
  const diagnosis = diagnose(cluster.findings, surroundings);
  if (diagnosis === 'dropped') return undefined;
  const { title, subject, successes } = diagnosis ?? { title: cluster.findings[0].description };
  return {
    ...cluster,
    title,
    subject,
    successes,
    ...verdictOn(cluster, diagnosis, surroundings.harness),
  };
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

function verdictOn(cluster: Cluster, diagnosis: Diagnosis | undefined, harness: Harness): Verdict {
  if (cluster.sources < THRESHOLD) {
    return { verdict: 'wait', reason: `It takes ${THRESHOLD} independent sessions to act.` };
  }
  if (!diagnosis) return { verdict: 'wait', reason: 'No fix is known.', mayHaveFix: true };
  if (diagnosis.advice) return followAdvice(diagnosis.advice, cluster, harness);
  return { verdict: 'tell', reason: diagnosis.tell, mayHaveFix: diagnosis.mayHaveFix };
}

function followAdvice(advice: Advice, cluster: Cluster, harness: Harness): Verdict {
  const { headline, culprits = [], keywords, rule } = advice;
  const loaded = linesIn(filesAffecting(cluster, harness));
  const everywhere = blame(culprits, linesIn(harness.files));
  const [cause] = blame(culprits, loaded);
  // A skill or a command is read on demand, so it is blamed only when no loaded file is.
  const blamed = cause ?? everywhere.find(({ path }) => path.startsWith('.'));
  const existing = lineWith(keywords, loaded);
  const ban = advice.cure && lineForbidding(advice.cure, loaded);
  if (ban) return { verdict: 'tell', reason: `${where(ban)} forbids what agents then do instead.` };

  if (blamed && !(existing && existing.line.text.includes(rule.slice(1, -1)))) {
    const { edit, line } = blamed;
    if (!edit)
      return {
        verdict: 'tell',
        reason: `${where(blamed)} asks for it, and nothing shows what it should say.`,
        mayHaveFix: true,
      };
    const copies = everywhere.filter(
      (it) => it.line.text.trim() === line.text.trim() && where(it) !== where(blamed),
    );
    const warnings =
      copies.length > 0
        ? [`The same line is also at ${copies.slice(0, 5).map(where).join(', ')}.`]
        : [];
    return checkedChange(
      { edit, headline, why: `Line ${line.number} leads agents to the call that fails.`, warnings },
      cluster,
      harness,
    );
  }
  if (existing)
    return {
      verdict: 'tell',
      reason: `${where(existing)} already says how, so another line would not help.`,
    };
  return checkedChange(
    { edit: addRule(rule, cluster, harness), headline, warnings: [] },
    cluster,
    harness,
  );
}

function where({ path, line }: Place): string {
  return `${path}:${line.number}`;
}
