import { isDeepStrictEqual } from 'node:util';
import type { Rule } from '../../../guard/rules.ts';
import { InputError } from '../../base/input-error.ts';
import { unique } from '../../base/lists.ts';
import { plural, shortHash } from '../../base/text.ts';
import type { Group } from '../../causes/groups.ts';
import { BY_MODEL, ciEvidenceIn, type Finding } from '../../findings/finding.ts';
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
import { type Change, tell, type Verdict } from '../weakness.ts';
import { type Backtest, backtest, type Hit } from './backtest.ts';
import { examplesFor } from './examples.ts';
import { narrowed } from './narrow.ts';

export type HookDraft = {
  rule: RuleDraft;
  headline: string;
  why: string;
  warnings?: string[];
  /** The sessions to replay, if not all could have made the mistake. */
  sessions?: Session[];
};

/** Every hook passes through here, whoever drafted it: it is proposed only with a backtest behind it. */
export function checkedHook(
  draft: HookDraft,
  group: Group,
  harness: Harness,
  sessions: Session[],
): Verdict {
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

  const replay = (): Backtest =>
    aboutGroup(backtest(rule, draft.sessions ?? sessions), rule, group);
  let result = replay();
  const forbids = 'block' in rule || 'protect' in rule;
  const wronglyStopped = result.hits.filter(({ isMistake }) => !isMistake);
  if (forbids && wronglyStopped.length > 0) {
    const narrower = narrowed(rule, result.hits);
    if (!narrower)
      throw new InputError(`it would have stopped ${plural(wronglyStopped.length, 'good call')}.`);
    rule = narrower;
    result = replay();
  }
  if (result.hits.length === 0 && !draft.rule.id && !isFromCi)
    throw new InputError('it would have caught nothing.');

  const agents = unique(inUse).filter(isHooked).sort();
  const tested = { ...rule, examples: examplesFor(rule, result, group) };
  const edit: HookEdit = { kind: 'hook', path: RULES_PATH, rule: tested, agents };
  const files = hookFiles(edit, harness);
  const configs = new Map([...harness.configs, ...files]);
  const unguarded = affected.filter((it) => it !== 'text' && !runsGuard(it, configs));
  return {
    edit,
    headline: draft.headline,
    why: draft.why,
    diff: [...files].map(([path, text]) => diffOf(path, harness.configs.get(path), text)).join(''),
    addedTokens: 0,
    warnings: [
      ...(draft.warnings ?? []),
      ...unguarded.map(
        (it) => `${AGENT_NAMES[it]} made the mistake too, and does not run the guard.`,
      ),
    ],
    proof: {
      sessions: result.sessions,
      hits: result.hits.length,
      passed: result.passed,
      replaces: rulesIn(harness).find(({ id }) => id === rule.id),
      bringsGuard: !harness.tree.has(GUARD_PATH),
      updatesGuard: harness.tree.has(GUARD_PATH) && files.has(GUARD_PATH),
    },
  };
}

/** The draft as a new rule, or as a wider form of one that differs only in its paths. */
function placed(draft: RuleDraft, existing: TestedRule[]): TestedRule {
  const essence = (it: RuleDraft): unknown =>
    'require' in it
      ? [it.require, it.before]
      : 'afterEdit' in it
        ? it.afterEdit
        : 'block' in it
          ? it.block
          : it.protect;
  const twin = draft.id
    ? undefined
    : existing.find((it) => isDeepStrictEqual(essence(it), essence(draft)));
  if (!twin) return parseRule({ ...draft, id: draft.id ?? idFor(JSON.stringify(essence(draft))) });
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

/**
 * Only this weakness's calls count as caught: those that a finding points at, or the last before a
 * person's complaint. A call that failed for another reason is neither caught nor good.
 */
function aboutGroup(result: Backtest, rule: Rule, { findings }: Group): Backtest {
  if (!('block' in rule || 'protect' in rule)) return result;
  const pointedAt = ({ session, callId, line, foundBy }: Finding): Hit | undefined =>
    result.hits.findLast(
      ({ session: { id }, event }) =>
        id === session.id &&
        (callId
          ? event.type === 'call' && event.id === callId
          : (foundBy === BY_MODEL || foundBy === 'message') && event.line < line),
    );
  const caught = new Set(findings.map(pointedAt));
  return {
    ...result,
    hits: result.hits
      .filter((hit) => caught.has(hit) || !hit.isMistake)
      .map((hit) => ({ ...hit, isMistake: caught.has(hit) })),
  };
}
