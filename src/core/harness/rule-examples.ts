import { type Act, entriesFor, fixersFor, refusalOf } from '../../guard/rules.ts';
import type { Example, TestedRule } from './rules-file.ts';

/** Describes each of a rule's examples that it gets wrong. They come from real sessions. */
export function failedExamples(rule: TestedRule): string[] {
  const { stops = [], allows = [] } = rule.examples ?? {};
  const shown = (example: Example): string => [example].flat().join(', then ');
  return [
    ...stops.filter((it) => !fires(rule, it)).map((it) => `does not stop: ${shown(it)}`),
    ...allows.filter((it) => fires(rule, it)).map((it) => `does not allow: ${shown(it)}`),
  ];
}

export function fires(rule: TestedRule, example: Example): boolean {
  const acts = [example].flat().map(toAct);
  const last = acts.pop();
  if (last?.type === 'edit' && 'afterEdit' in rule) return fixersFor([rule], last.paths).length > 0;
  const log = acts.flatMap((act) => entriesFor([rule], act));
  return Boolean(last && refusalOf([rule], last, () => log));
}

function toAct(step: string): Act {
  if (step === 'stop') return { type: 'stop' };
  return step.startsWith('edit ')
    ? { type: 'edit', paths: [step.slice(5)] }
    : { type: 'command', command: step };
}
