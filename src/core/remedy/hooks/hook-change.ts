import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../base/input-error.ts';
import { unique, without } from '../../base/lists.ts';
import { plural, shortHash } from '../../base/text.ts';
import type { Group } from '../../causes/groups.ts';
import { ciEvidenceIn, type Finding } from '../../findings/finding.ts';
import { diffOf } from '../../harness/diff.ts';
import type { Harness } from '../../harness/harness.ts';
import { type HookEdit, hookFiles, rulesIn } from '../../harness/hook-edit.ts';
import { parseRule, type RuleDraft, type TestedRule } from '../../harness/rules-file.ts';
import { isKnownCommand } from '../../harness/scripts.ts';
import {
  agentsWithFiles,
  GUARD_PATH,
  isHooked,
  RULES_PATH,
  runsGuard,
} from '../../harness/wiring.ts';
import { AGENT_NAMES, type Session } from '../../sessions/session.ts';
import { stepsOf } from '../../sessions/steps.ts';
import { faultInText } from '../limits.ts';
import { type Change, tell, type Verdict, wait } from '../weakness.ts';
import { type Backtest, backtest, type Hit } from './backtest.ts';
import { examplesFor } from './examples.ts';
import { narrowed } from './narrow.ts';
import { caughtAmong, isTooOften, needlessAmong } from './needless.ts';

export type HookDraft = {
  rule: RuleDraft;
  headline: string;
  why: string;
  /** The sessions to try it on, if not all could have made the mistake. */
  sessions?: Session[];
};

/** Every hook passes through here, whoever drafted it: it is proposed only with a backtest behind it. */
export function checkedHook(
  draft: HookDraft,
  group: Group,
  harness: Harness,
  sessions: Session[],
): Verdict {
  const observing = twinOf(draft.rule, rulesIn(harness, 'observe'));
  if (observing) return wait('covered', `The hook rule "${observing.id}" is observing it.`);
  try {
    return { verdict: 'change', state: 'ready', change: prove(draft, group, harness, sessions) };
  } catch (error) {
    if (error instanceof InputError) return tell(`No hook is proposed: ${error.message}`);
    throw error;
  }
}

function prove(draft: HookDraft, group: Group, harness: Harness, sessions: Session[]): Change {
  if (!harness.settings.changes.includes('hook')) throw new InputError('the settings allow none.');
  const affected = unique(group.findings.map(({ session }) => session.format));
  // CI's own runs prove the command and the need, where there may be no session at all.
  const isFromCi = ciEvidenceIn(group.findings).length > 0;
  const inUse = [
    ...affected,
    ...sessions.map(({ format }) => format),
    ...agentsWithFiles(harness.tree),
  ];
  if (!(isFromCi ? inUse : affected).some(isHooked))
    throw new InputError('these agents run no hook commands.');
  let rule = placed(
    { ...parseRule({ id: 'draft', ...draft.rule }), id: draft.rule.id },
    rulesIn(harness),
  );
  checkLimits(rule, group, harness, sessions);

  const tried = (it: TestedRule): Tried => triedOn(draft.sessions ?? sessions, it, group.findings);
  let result = tried(rule);
  const forbids = 'block' in rule || 'protect' in rule;
  const wronglyStopped = result.hits.filter(({ isMistake }) => !isMistake);
  if (forbids && wronglyStopped.length > 0) {
    const narrower = narrowed(rule, result.hits);
    if (!narrower)
      throw new InputError(`it would have stopped ${plural(wronglyStopped.length, 'good call')}.`);
    rule = narrower;
    result = tried(rule);
  }
  const replaces = rulesIn(harness).find(({ id }) => id === rule.id);
  // A draft with an id narrows a rule that exists, which can only make that quieter.
  if (isNoisy(result) && !draft.rule.id) {
    const { hits, needless } = result;
    const judged = hits.map((hit) => ({ ...hit, isMistake: !needless.includes(hit) }));
    const narrower = narrowed(rule, judged) ?? onFewerPaths(rule, replaces, tried);
    if (!narrower)
      throw new InputError(
        `${needless.length} of the ${plural(hits.length, 'time')} that it would have spoken were needless, which is more than one in five.`,
      );
    rule = narrower;
    result = tried(rule);
  }
  if (result.hits.length === 0 && !draft.rule.id && !isFromCi)
    throw new InputError('it would have caught nothing.');

  const agents = unique(inUse).filter(isHooked).sort();
  const tested = { ...rule, examples: examplesFor(rule, result, group) };
  const edit: HookEdit = { kind: 'hook', path: RULES_PATH, rule: tested, agents };
  if (harness.settings.observeFirst && !replaces) edit.list = 'observe';
  const files = hookFiles(edit, harness);
  const configs = new Map([...harness.configs, ...files]);
  const unguarded = affected.filter((it) => it !== 'text' && !edit.list && !runsGuard(it, configs));
  return {
    edit,
    headline: edit.list ? `${draft.headline} (observing only)` : draft.headline,
    why: draft.why,
    diff: [...files].map(([path, text]) => diffOf(path, harness.configs.get(path), text)).join(''),
    addedTokens: 0,
    warnings: unguarded.map(
      (it) => `${AGENT_NAMES[it]} made the mistake too, and does not run the guard.`,
    ),
    proof: {
      sessions: result.sessions,
      hits: result.hits.length,
      passed: result.passed,
      needless: result.needless.length,
      replaces,
      bringsGuard: !harness.tree.has(GUARD_PATH) && files.has(GUARD_PATH),
      updatesGuard: harness.tree.has(GUARD_PATH) && files.has(GUARD_PATH),
    },
  };
}

function essenceOf(rule: RuleDraft): unknown {
  if ('require' in rule) return [rule.require, rule.before];
  if ('afterEdit' in rule) return rule.afterEdit;
  return 'block' in rule ? rule.block : rule.protect;
}

function twinOf(draft: RuleDraft, rules: TestedRule[]): TestedRule | undefined {
  return rules.find((it) => isDeepStrictEqual(essenceOf(it), essenceOf(draft)));
}

/** The draft as a new rule, or as a wider form of one that differs only in its paths. */
function placed(draft: RuleDraft, existing: TestedRule[]): TestedRule {
  const twin = draft.id ? undefined : twinOf(draft, existing);
  if (!twin)
    return parseRule({ ...draft, id: draft.id ?? idFor(JSON.stringify(essenceOf(draft))) });
  const [had, wanted] = [twin, draft].map((it) => ('paths' in it ? it.paths : undefined));
  const paths = unique([...(had ?? []), ...(wanted ?? ['**'])]);
  if (!had || paths.length === had.length)
    throw new InputError(`the rule "${twin.id}" covers it already.`);
  return parseRule({ ...twin, paths });
}

function idFor(essence: string): string {
  const words = essence.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return [...words.slice(0, 5), shortHash(essence, 4)].join('-');
}

function checkLimits(
  rule: TestedRule,
  { findings }: Group,
  harness: Harness,
  sessions: Session[],
): void {
  const commands = 'require' in rule ? rule.require : 'afterEdit' in rule ? [rule.afterEdit] : [];
  const { examples: _examples, ...fields } = rule;
  const fault =
    [rule.say ?? 'ok', ...commands].map((text) => faultInText('', text, harness)).find(Boolean) ??
    faultInText('', JSON.stringify(fields), harness, { isOnlyMatched: true });
  if (fault) throw new InputError(`it would ${fault}.`);
  const unknown = commands.find(
    (command) =>
      !isKnownCommand(command, harness, sessions.flatMap(stepsOf)) &&
      !ciEvidenceIn(findings).some(({ failure }) => failure.localCommand === command),
  );
  if (unknown)
    throw new InputError(
      `the repository does not define \`${unknown}\`, and no session ran it successfully.`,
    );
}

type Tried = Backtest & { needless: Hit[] };

/**
 * For a rule that forbids, only this weakness's calls count as caught. A call that failed for another
 * reason is left out, unless it only found faults in the code: to stop that is needless.
 */
function triedOn(sessions: Session[], rule: TestedRule, findings: Finding[]): Tried {
  const result = backtest(rule, sessions);
  const needless = needlessAmong(rule, result.hits, findings);
  if (!('block' in rule || 'protect' in rule)) return { ...result, needless };
  const caught = caughtAmong(result.hits, findings);
  const hits = result.hits.filter((it) => caught.has(it) || !it.isMistake || needless.includes(it));
  for (const hit of hits) hit.isMistake ||= caught.has(hit);
  return { ...result, hits, needless };
}

function isNoisy({ needless, hits }: Tried): boolean {
  return isTooOften(needless.length, hits.length);
}

/** A gate without the paths that make it noisy, if it keeps most of the hits that were needed. */
function onFewerPaths(
  rule: TestedRule,
  old: TestedRule | undefined,
  tried: (rule: TestedRule) => Tried,
): TestedRule | undefined {
  if (!('require' in rule && rule.paths)) return undefined;
  const added = without(rule.paths, (old && 'paths' in old && old.paths) || []);
  const noisy = added.filter((path) => isNoisy(tried({ ...rule, paths: [path] })));
  if (noisy.length === added.length) return undefined;
  const narrower = { ...rule, paths: without(rule.paths, noisy) };
  const [before, after] = [tried(rule), tried(narrower)];
  const needed = ({ hits, needless }: Tried): number => hits.length - needless.length;
  return !isNoisy(after) && 2 * needed(after) > needed(before) ? narrower : undefined;
}
