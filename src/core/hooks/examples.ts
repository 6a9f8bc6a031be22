import { commandsIn } from '../../guard/command.ts';
import { type Act, blocks, entriesFor, fixersFor, refusalOf } from '../../guard/rules.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { unique } from '../lists.ts';
import type { Backtest } from './backtest.ts';
import type { Example, TestedRule } from './rules-file.ts';

const EXAMPLES = 3;
// An example is committed for good, so it must be short, and hold nobody's prose or folders.
const FIT_FOR_EXAMPLE = /^[\w ./:=@,+-]{1,120}$/;

/** The failed sessions become the rule's regression tests. */
export function examplesFor(
  rule: TestedRule,
  { hits }: Backtest,
  { findings }: Cluster,
): TestedRule['examples'] {
  const edits = hits
    .flatMap(({ session }) => session.events)
    .flatMap((it) => (it.type === 'call' && it.kind === 'edit' ? it.paths : []));
  const editSteps = unique([...edits, ...findings.flatMap(({ ci }) => ci?.fix?.paths ?? [])])
    .filter((path) => !path.startsWith('/'))
    .map((path) => `edit ${path}`);
  const blocked = hits.flatMap(({ act }) =>
    commandsIn(act.type === 'command' ? act.command : '').filter((it) => blocks(rule, it)),
  );
  const candidates: Example[] =
    'require' in rule
      ? editSteps.flatMap((edit) => [
          [edit, rule.before],
          [edit, ...rule.require, rule.before],
        ])
      : 'block' in rule
        ? [
            ...blocked.map(({ variables, program, args }) =>
              [...variables, program, ...args].join(' '),
            ),
            ...findings.flatMap(({ recovery, subject }) => recovery?.subject ?? subject ?? []),
            rule.block,
          ]
        : editSteps;
  const old = [...(rule.examples?.stops ?? []), ...(rule.examples?.allows ?? [])];
  const fit = [
    ...old,
    ...unique(candidates).filter((it) =>
      [it].flat().every((step) => FIT_FOR_EXAMPLE.test(step) && !step.includes('//')),
    ),
  ];
  const count = 'require' in rule ? 1 : EXAMPLES;
  const pick = (mustFire: boolean): Example[] =>
    unique(fit)
      .filter((it) => fires(rule, it) === mustFire)
      .slice(0, Math.max(count, old.length));
  return { stops: pick(true), allows: pick(false) };
}

/** How a rule fails its own examples, which are the sessions that it was made from. */
export function failedExamples(rule: TestedRule): string[] {
  const { stops = [], allows = [] } = rule.examples ?? {};
  const shown = (example: Example): string => [example].flat().join(', then ');
  return [
    ...stops.filter((it) => !fires(rule, it)).map((it) => `does not stop: ${shown(it)}`),
    ...allows.filter((it) => fires(rule, it)).map((it) => `does not allow: ${shown(it)}`),
  ];
}

function fires(rule: TestedRule, example: Example): boolean {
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
