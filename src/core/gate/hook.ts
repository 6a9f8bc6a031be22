import { partition, uniq } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import { blocks } from '../../guard/rules.ts';
import { clip, oneLine, plural, shortHash } from '../base/text.ts';
import { diffOfFiles } from '../harness/edit.ts';
import { type Harness, linesIn, placeOf } from '../harness/harness.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { codeSpansIn } from '../harness/outline.ts';
import type { Example, HookEdit, RuleDraft, TestedRule } from '../harness/rules-file.ts';
import { fires, hookFiles, matcherOf, parseRule, rulesIn } from '../harness/rules-file.ts';
import { agentsWithFiles, GUARD_PATH, isHooked, RULES_PATH, runsGuard } from '../harness/wiring.ts';
import { type Change, type Draft, wait } from '../ledger/weakness.ts';
import { ciEvidenceIn } from '../record/occurrence.ts';
import { AGENT_NAMES, type Call } from '../sessions/session.ts';
import { backtest, editedIn, type Hit, isTooOften, needlessAmong, uncaught } from './backtest.ts';
import { faultInText, Refusal, refuseFor, tabooIn } from './limits.ts';
import { agentsBehind } from './placement.ts';
import { isCommonKnowledge, mayRun, type Witnesses } from './vouching.ts';

const EXAMPLES = 3;
// An example is committed for good, perhaps in public, so it must be short, and hold nobody's prose or folders.
const FIT_FOR_EXAMPLE = /^(?!.*\/\/)[\w ./:=@,+-]{1,120}$/;

/** A hook rule is proposed only with a backtest behind it. `triedOn` are the sessions that could have made the mistake. */
export function provenHook(
  { rule: drafted, allows = [] }: NonNullable<Draft['hook']>,
  witnesses: Witnesses,
  triedOn = witnesses.record.sessions,
): Omit<Change, 'headline' | 'why'> {
  const { harness, occurrences, record } = witnesses;
  const erring = agentsBehind(occurrences);
  const inUse = [...record.roots.map(({ format }) => format), ...agentsWithFiles(harness.tree)];
  const agents = uniq([...erring, ...inUse].filter(isHooked)).sort();
  // CI's own runs prove the command and the need, where there may be no session at all.
  const isFromCi = ciEvidenceIn(occurrences).length > 0;
  refuseFor(!(isFromCi ? agents : erring).some(isHooked) && 'be a hook, and these agents run none');

  const rule = withId(drafted, harness);
  checkRule(rule, allows, witnesses);
  const { sessions, hits, passed } = backtest(rule, triedOn);
  const replaces = rulesIn(harness).find(({ id }) => id === rule.id);
  const needless = needlessAmong(rule, hits, occurrences).length;
  // A draft with the id of a rule that exists narrows it, which can only make that quieter.
  if (!replaces || !drafted.id) {
    const good = uncaught(hits, occurrences).filter(({ isMistake }) => !isMistake);
    if (good[0] && ('block' in rule || 'protect' in rule)) {
      const { command, paths } = good[0].event as Call;
      const example = clip(oneLine(command ?? paths.join()), 120);
      throw new Refusal(`have stopped ${plural(good.length, 'good call')}, such as \`${example}\``);
    }
    const fault = `have spoken needlessly ${needless} of ${plural(hits.length, 'time')}, which is more than one in five`;
    refuseFor(isTooOften(needless, hits.length) && fault);
    refuseFor(hits.length === 0 && !isFromCi && 'have caught nothing');
  }

  const tested = withExamples(rule, examplesIn(hits, rule, allows, witnesses));
  const edit: HookEdit = { kind: 'hook', path: RULES_PATH, rule: tested, agents };
  if (harness.settings.observeFirst && !replaces) edit.list = 'observe';
  const files = hookFiles(edit, harness);
  const configs = new Map([...harness.configs, ...files]);
  const warnings = erring
    .filter((it) => it !== 'text' && !edit.list && !runsGuard(it, configs))
    .map((it) => `${AGENT_NAMES[it]} made the mistake too, and does not run the guard.`);
  const updatesGuard = files.has(GUARD_PATH) && harness.tree.has(GUARD_PATH);
  const guard = { updatesGuard, bringsGuard: files.has(GUARD_PATH) && !updatesGuard };
  const proof = { sessions, hits: hits.length, passed, needless, replaces, ...guard };
  return { edit, diff: diffOfFiles(files, harness), addedTokens: 0, warnings, proof };
}

function checkRule(rule: TestedRule, allows: string[], witnesses: Witnesses): void {
  const { harness } = witnesses;
  const commands = 'afterEdit' in rule ? [rule.afterEdit] : [];
  if ('require' in rule) commands.push(...rule.require);
  for (const it of commands) refuseFor(faultInText('', it, harness));
  refuseFor(tabooIn('', `\`${matcherOf(rule)}\``, harness));
  const unknown = commands.find((it) => !mayRun(it, witnesses));
  const fault = `run \`${unknown}\`, which is neither a task of the repository nor a tool that it declares and that has worked`;
  refuseFor(unknown && fault);
  const stopped = allows.find((it) => fires(rule, it));
  refuseFor(stopped && `stop \`${stopped}\`, which it is meant to allow`);

  for (const place of 'block' in rule ? linesIn(harness.files) : []) {
    const { kind, text } = place.line;
    const named = kind === 'code' ? [text.replace(/(?:^|\s)#.*/, '').trim()] : codeSpansIn(text);
    const asked = named
      .filter((it) => fires(rule, it))
      .find((it) => mentionsOf(it, [place], harness).some(({ stance }) => stance === 'asks'));
    refuseFor(asked && `block \`${asked}\`, which ${placeOf(place)} asks for`);
  }
}

/** The draft as a new rule, as the one whose id it has, or as a wider form of one that differs only in its paths. */
function withId(draft: RuleDraft, harness: Harness): TestedRule {
  const rule = parseRule({ ...draft, id: draft.id ?? 'draft' });
  const essence = essenceOf(rule);
  const observing = rulesIn(harness, 'observe').find((it) => essenceOf(it) === essence);
  if (observing) throw repeats(observing, 'observing rule', 'is observing it');
  const named = rulesIn(harness).find(({ id }) => id === draft.id);
  if (named && essenceOf(named) !== essence)
    throw new Refusal(`replace the rule "${named.id}" with one about something else`);
  if (named) return { ...rule, examples: named.examples };

  const twin = rulesIn(harness).find((it) => essenceOf(it) === essence);
  const words = essence.toLowerCase().match(/[a-z\d]+/g) ?? [];
  if (!twin) return { ...rule, id: [...words.slice(0, 5), shortHash(essence, 4)].join('-') };
  const [had, wanted = ['**']] = [twin, rule].map((it) => ('paths' in it ? it.paths : undefined));
  const paths = uniq([...(had ?? []), ...wanted]);
  if (!had || paths.length === had.length) throw repeats(twin, 'rule', 'covers it already');
  return parseRule({ ...twin, paths });
}

function repeats({ id }: TestedRule, noun: string, what: string): Refusal {
  const covered = wait('covered', `The hook rule "${id}" ${what}.`);
  return new Refusal(`repeat the ${noun} "${id}"`, covered);
}

function essenceOf(rule: TestedRule): string {
  if ('require' in rule) return JSON.stringify([rule.require, rule.before]);
  if ('afterEdit' in rule) return JSON.stringify(rule.afterEdit);
  return JSON.stringify('block' in rule ? rule.block : rule.protect);
}

/** The failed sessions become the rule's regression tests. */
function withExamples(rule: TestedRule, examples: Example[]): TestedRule {
  const old = [...(rule.examples?.stops ?? []), ...(rule.examples?.allows ?? [])];
  const fit = examples.filter((it) => [it].flat().every((step) => FIT_FOR_EXAMPLE.test(step)));
  const count = Math.max('require' in rule ? 1 : EXAMPLES, old.length);
  const [stops, allows] = partition(uniq([...old, ...fit]), (it) => fires(rule, it));
  return { ...rule, examples: { stops: stops.slice(0, count), allows: allows.slice(0, count) } };
}

function examplesIn(hits: Hit[], rule: TestedRule, allows: string[], given: Witnesses): Example[] {
  const { harness, occurrences } = given;
  if ('block' in rule) {
    // Of a command that did not fail, and of the model's own, nothing may tell of a session.
    const isKnown = (it: string): boolean => isCommonKnowledge(it, harness);
    const blocked = hits.flatMap(({ act, event }) =>
      commandsIn(act.type === 'command' ? act.command : '')
        .filter((it) => blocks(rule, it))
        .map(({ variables, program, args }) => [...variables, program, ...args].join(' '))
        .filter((it) => (event.type === 'call' && event.outcome === 'failed') || isKnown(it)),
    );
    return [...blocked, ...allows.filter(isKnown), rule.block];
  }
  const globs = 'protect' in rule ? rule.protect : (rule.paths ?? ['*']);
  const edits = uniq([
    ...hits.flatMap(({ session }) => editedIn(session.events)).filter((it) => harness.tree.has(it)),
    ...ciEvidenceIn(occurrences).flatMap(({ fix }) => fix?.paths ?? []),
    ...globs.map((glob) => glob.replace(/\*\*\//g, '').replace(/\*+/g, 'example')),
  ]).map((path) => `edit ${path}`);
  if (!('require' in rule)) return edits;
  return edits.flatMap((edit) => [[], rule.require].map((ran) => [edit, ...ran, rule.before]));
}
