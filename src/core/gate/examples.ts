import { uniq } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import { blocks } from '../../guard/rules.ts';
import { fires } from '../harness/rule-examples.ts';
import type { Example, TestedRule } from '../harness/rules-file.ts';
import { ciEvidenceIn } from '../record/occurrence.ts';
import type { Backtest } from './backtest.ts';
import { isCommonKnowledge, type Witnesses } from './vouching.ts';

const EXAMPLES = 3;
// An example is committed for good, perhaps in public, so it must be short, and hold nobody's prose or folders.
const FIT_FOR_EXAMPLE = /^[\w ./:=@,+-]{1,120}$/;

/** The failed sessions become the rule's regression tests. */
export function examplesFor(
  rule: TestedRule,
  { hits }: Backtest,
  { occurrences, harness }: Witnesses,
  allows: string[],
): TestedRule['examples'] {
  const edits = hits
    .flatMap(({ session }) => session.events)
    .flatMap((it) => (it.type === 'call' && it.kind === 'edit' ? it.paths : []));
  const globs =
    'protect' in rule ? rule.protect : 'paths' in rule && rule.paths ? rule.paths : ['*'];
  const editSteps = uniq([
    ...edits.filter((path) => harness.tree.has(path)),
    ...ciEvidenceIn(occurrences).flatMap(({ fix }) => fix?.paths ?? []),
    ...globs.map((glob) => glob.replace(/\*\*\//g, '').replace(/\*+/g, 'example')),
  ]).map((path) => `edit ${path}`);
  // Of a command that did not fail, and of the model's own, nothing may tell of a session.
  const isKnown = (it: string): boolean => isCommonKnowledge(it, { harness });
  const blocked = hits.flatMap(({ act, event }) =>
    commandsIn(act.type === 'command' ? act.command : '')
      .filter((it) => blocks(rule, it))
      .map(({ variables, program, args }) => [...variables, program, ...args].join(' '))
      .filter((it) => (event.type === 'call' && event.outcome === 'failed') || isKnown(it)),
  );
  const candidates: Example[] =
    'require' in rule
      ? editSteps.flatMap((edit) => [
          [edit, rule.before],
          [edit, ...rule.require, rule.before],
        ])
      : 'block' in rule
        ? [...blocked, ...allows.filter(isKnown), rule.block]
        : editSteps;
  const old = [...(rule.examples?.stops ?? []), ...(rule.examples?.allows ?? [])];
  const fit = [
    ...old,
    ...uniq(candidates).filter((it) =>
      [it].flat().every((step) => FIT_FOR_EXAMPLE.test(step) && !step.includes('//')),
    ),
  ];
  const count = 'require' in rule ? 1 : EXAMPLES;
  const pick = (mustFire: boolean): Example[] =>
    uniq(fit)
      .filter((it) => fires(rule, it) === mustFire)
      .slice(0, Math.max(count, old.length));
  return { stops: pick(true), allows: pick(false) };
}
