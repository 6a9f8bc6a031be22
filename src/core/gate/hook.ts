import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import { clip, oneLine, plural, shortHash } from '../base/text.ts';
import { diffOfFiles } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { type HookEdit, hookFiles, rulesIn } from '../harness/hook-edit.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { codeSpansIn } from '../harness/references.ts';
import { fires } from '../harness/rule-examples.ts';
import { matcherOf, parseRule, type RuleDraft, type TestedRule } from '../harness/rules-file.ts';
import { agentsWithFiles, GUARD_PATH, isHooked, RULES_PATH, runsGuard } from '../harness/wiring.ts';
import { type Change, type Draft, wait } from '../ledger/weakness.ts';
import { ciEvidenceIn } from '../record/occurrence.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { backtest, type Hit } from './backtest.ts';
import { examplesFor } from './examples.ts';
import { faultInText, tabooIn } from './limits.ts';
import { caughtAmong, isTooOften, needlessAmong } from './needless.ts';
import { Refusal } from './refusal.ts';
import { mayRun, type Witnesses } from './vouching.ts';

type Proven = Omit<Change, 'headline' | 'why'>;

/** A hook rule is proposed only with a backtest behind it. `triedOn` are the sessions that could have made the mistake. */
export function provenHook(
  { rule: drafted, allows = [] }: NonNullable<Draft['hook']>,
  witnesses: Witnesses,
  triedOn = witnesses.record.sessions,
): Proven {
  const { harness, occurrences, record } = witnesses;
  const erring = uniq(occurrences.map(({ session }) => session.format));
  // CI's own runs prove the command and the need, where there may be no session at all.
  const isFromCi = ciEvidenceIn(occurrences).length > 0;
  const inUse = uniq([
    ...erring,
    ...record.roots.map(({ format }) => format),
    ...agentsWithFiles(harness.tree),
  ]);
  if (!(isFromCi ? inUse : erring).some(isHooked))
    throw new Refusal('be a hook, and these agents run none');

  const rule = withId(drafted, harness);
  const replaces = rulesIn(harness).find(({ id }) => id === rule.id);
  checkRule(rule, allows, witnesses);
  const result = backtest(rule, triedOn);
  const needless = needlessAmong(rule, result.hits, occurrences);
  const caught = caughtAmong(result.hits, occurrences);
  const good = result.hits.filter((it) => !it.isMistake && !caught.has(it));
  // A draft with the id of a rule that exists narrows it, which can only make that quieter.
  const isNarrowing = Boolean(replaces && drafted.id);
  if (('block' in rule || 'protect' in rule) && good[0] && !isNarrowing)
    throw new Refusal(
      `have stopped ${plural(good.length, 'good call')}, such as \`${exampleOf(good[0])}\``,
    );
  if (isTooOften(needless.length, result.hits.length) && !isNarrowing)
    throw new Refusal(
      `have spoken needlessly ${needless.length} of ${plural(result.hits.length, 'time')}, which is more than one in five`,
    );
  if (result.hits.length === 0 && !isNarrowing && !isFromCi)
    throw new Refusal('have caught nothing');

  const tested = { ...rule, examples: examplesFor(rule, result, witnesses, allows) };
  const edit: HookEdit = {
    kind: 'hook',
    path: RULES_PATH,
    rule: tested,
    agents: inUse.filter(isHooked).sort(),
  };
  if (harness.settings.observeFirst && !replaces) edit.list = 'observe';
  const files = hookFiles(edit, harness);
  const configs = new Map([...harness.configs, ...files]);
  const unguarded = erring.filter((it) => it !== 'text' && !edit.list && !runsGuard(it, configs));
  return {
    edit,
    diff: diffOfFiles(files, harness),
    addedTokens: 0,
    warnings: unguarded.map(
      (it) => `${AGENT_NAMES[it]} made the mistake too, and does not run the guard.`,
    ),
    proof: {
      sessions: result.sessions,
      hits: result.hits.length,
      passed: result.passed,
      needless: needless.length,
      replaces,
      bringsGuard: !harness.tree.has(GUARD_PATH) && files.has(GUARD_PATH),
      updatesGuard: harness.tree.has(GUARD_PATH) && files.has(GUARD_PATH),
    },
  };
}

function checkRule(rule: TestedRule, allows: string[], witnesses: Witnesses): void {
  const { harness } = witnesses;
  const commands = 'require' in rule ? rule.require : 'afterEdit' in rule ? [rule.afterEdit] : [];
  const fault =
    commands.map((it) => faultInText('', it, harness)).find(Boolean) ??
    tabooIn('', `\`${matcherOf(rule)}\``, harness);
  if (fault) throw new Refusal(fault);
  const unknown = commands.find((it) => !mayRun(it, witnesses));
  if (unknown)
    throw new Refusal(
      `run \`${unknown}\`, which is neither a task of the repository nor a tool that it declares and that has worked`,
    );
  const stopped = allows.find((it) => fires(rule, it));
  if (stopped) throw new Refusal(`stop \`${stopped}\`, which it is meant to allow`);

  const lines = 'block' in rule ? linesIn(harness.files) : [];
  for (const place of lines) {
    const { kind, text } = place.line;
    const asked = (
      kind === 'code' ? [text.replace(/(?:^|\s)#.*/, '').trim()] : codeSpansIn(text)
    ).find(
      (it) =>
        fires(rule, it) && mentionsOf(it, [place], harness).some(({ stance }) => stance === 'asks'),
    );
    if (asked) throw new Refusal(`block \`${asked}\`, which ${placeOf(place)} asks for`);
  }
}

function exampleOf({ act }: Hit): string {
  return clip(
    oneLine(act.type === 'command' ? act.command : act.type === 'edit' ? act.paths.join() : ''),
    120,
  );
}

/** The draft as a new rule, as the one whose id it has, or as a wider form of one that differs only in its paths. */
function withId(draft: RuleDraft, harness: Harness): TestedRule {
  const rule = parseRule({ ...draft, id: draft.id ?? 'draft' });
  const isTwin = (it: TestedRule): boolean => isDeepStrictEqual(essenceOf(it), essenceOf(rule));
  const observing = rulesIn(harness, 'observe').find(isTwin);
  if (observing)
    throw new Refusal(
      `repeat the observing rule "${observing.id}"`,
      wait('covered', `The hook rule "${observing.id}" is observing it.`),
    );
  const named = rulesIn(harness).find(({ id }) => id === draft.id);
  if (named && !isTwin(named))
    throw new Refusal(`replace the rule "${named.id}" with one about something else`);
  if (named) return { ...rule, examples: named.examples };

  const twin = rulesIn(harness).find(isTwin);
  if (!twin) {
    const essence = JSON.stringify(essenceOf(rule));
    const words = essence.toLowerCase().match(/[a-z\d]+/g) ?? [];
    return { ...rule, id: [...words.slice(0, 5), shortHash(essence, 4)].join('-') };
  }
  const [had, wanted] = [twin, rule].map((it) => ('paths' in it ? it.paths : undefined));
  const paths = uniq([...(had ?? []), ...(wanted ?? ['**'])]);
  if (!had || paths.length === had.length)
    throw new Refusal(
      `repeat the rule "${twin.id}"`,
      wait('covered', `The hook rule "${twin.id}" covers it already.`),
    );
  return parseRule({ ...twin, paths });
}

function essenceOf(rule: TestedRule): unknown {
  if ('require' in rule) return [rule.require, rule.before];
  if ('afterEdit' in rule) return rule.afterEdit;
  return 'block' in rule ? rule.block : rule.protect;
}
