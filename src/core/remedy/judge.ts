import type { Cluster } from '../cluster/cluster.ts';
import { DETECTORS } from '../critique/detect.ts';
import type { Advice, Diagnosis } from '../critique/detector.ts';
import type { Harness } from '../harness/harness.ts';
import { THRESHOLD, type Verdict, type Weakness } from '../weakness.ts';
import { blame } from './blame.ts';
import { addRule, checkedChange, loadedFiles } from './change.ts';

/** What to do about a cluster, as far as code alone can tell. */
export function judge(cluster: Cluster, harness: Harness): Weakness {
  const { advice, ...naming } = diagnose(cluster);
  return { ...cluster, ...naming, ...verdictOn(cluster, advice, harness) };
}

function diagnose({ findings }: Cluster): Diagnosis {
  const detector = DETECTORS.find(({ name }) => name === findings[0].foundBy);
  return detector?.diagnose(findings) ?? { title: findings[0].description };
}

function verdictOn(cluster: Cluster, advice: Advice | undefined, harness: Harness): Verdict {
  if (cluster.sources < THRESHOLD) {
    return { verdict: 'wait', reason: `It takes ${THRESHOLD} independent sessions to act.` };
  }
  if (!advice) return { verdict: 'wait', reason: 'No fix is known.' };

  const files = loadedFiles(cluster, harness);
  const amendment = blame(advice.culprits, files);
  if (
    !amendment &&
    [...files.values()].some((text) => text.toLowerCase().includes(advice.rule.toLowerCase()))
  ) {
    return { verdict: 'tell', reason: 'The harness already says so.' };
  }
  const edit = amendment ?? addRule(advice.rule, cluster, harness);
  const why =
    edit.kind === 'amend' ? `Line ${edit.line} leads agents to a call that fails.` : undefined;
  return checkedChange({ edit, headline: advice.headline, why }, cluster, harness);
}
