import { difference, mapValues, omit, sumBy, uniq } from 'es-toolkit';
import { bullets, paragraphs, section } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { conductUnder } from '../effect/standing.ts';
import { checkHarness } from '../harness/check.ts';
import type { Harness } from '../harness/harness.ts';
import { rulesIn } from '../harness/hook-edit.ts';
import { agentsIn } from '../harness/loading.ts';
import { costsOf, loadedSections } from '../harness/sections.ts';
import { runsGuard, WIRING } from '../harness/wiring.ts';
import { accountText, inGroup, type Item, itemAsJson, itemText } from '../report/account.ts';
import { alwaysLoadedText } from '../report/always-loaded.ts';
import { citationAt, cite } from '../report/evidence.ts';
import { code, prose } from '../report/quoting.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { contradictoryRules, duplicatedRules, staleRules, unloadedRules } from './audit-rules.ts';
import { basisOf, countIndependent, type History, type Reply } from './history.ts';
import { storyOf } from './retrospective.ts';
import { reviewOf } from './review.ts';
import { byModel, distinctSteps } from './tools.ts';

const UNFOLDED = 5;
// The path in `"$CLAUDE_PROJECT_DIR"/scripts/lint.sh`
const HOOK_SCRIPT = /(?<=_PROJECT_DIR\}?\\?"?\/)[\w./-]+\.\w+/g;
const BUILT = /node_modules|dist|build|venv/;

/** Whether the set-up works. Of one session, it first says what went wrong there. */
export async function audit(unsurveyed: History): Promise<Reply> {
  const review = await reviewOf(unsurveyed);
  const { history, sessions, items: account } = review;
  const { harness } = history;
  const [agents, total] = [agentsIn(sessions, harness), countIndependent(sessions)];
  const faulting = inGroup(account, 'change', 'person').filter(lineAtFault);
  const lines = (areAmended: boolean): string[] =>
    faulting
      .filter((it) => (it.weakness?.change?.edit.kind === 'amend') === areAmended)
      .map((it) => `${code(lineAtFault(it) ?? '')}: ${itemText(it)}`);
  const kinds: Record<string, [title: string, items: string[]]> = {
    invalid: ['Failed checks', checkHarness(harness, new Map()).problems.map(prose)],
    misleading: ['Rules that lead to a failure', lines(true)],
    ignored: ['Ignored rules', lines(false)],
    contradictory: ['Contradictory rules', contradictoryRules(agents, harness)],
    stale: ['Stale rules', staleRules(harness)],
    duplicated: ['Duplicated rules', duplicatedRules(agents, harness)],
    neverLoaded: ['Rules that are never loaded', unloadedRules(sessions, harness)],
    crashing: ['Hooks that crash', crashingHooks(sessions)],
    neverFiring: ['Hooks that never fire', silentHooks(sessions, harness)],
    denied: ['Permissions that are always denied', alwaysDenied(sessions)],
  };
  const found = Object.values(kinds).filter(([, items]) => items.length > 0);
  const count = sumBy(found, ([, items]) => items.length);
  const summary = found.map(([title, items]) => `${title.toLowerCase()} (${items.length})`);
  const models = byModel(sessions);
  const alwaysLoaded = costsOf(agents, harness);
  const loaded = loadedSections(agents, sessions, harness);
  const waiting = { command: history.app ? '/harnessmith status' : 'status --waiting' };
  const text = paragraphs(
    total === 1 && `${storyOf(review).story}\n\n### The set-up`,
    count > 0
      ? `**${plural(count, 'thing')} in the set-up ${count === 1 ? 'needs' : 'need'} a look:** ${summary.join(', ')}.`
      : '**I found nothing wrong with what is set up.**',
    ...found.map(([title, items]) => section(title, folded(items))),
    alwaysLoadedText(alwaysLoaded, loaded, total),
    total !== 1 && accountText(difference(account, faulting), { waiting }),
    section('By model', models.text),
    basisOf(history, sessions, [
      'whether a rule that names no command is followed',
      "whether other people's hooks ran, unless they crashed",
    ]),
  );
  const problems = mapValues(kinds, ([, items]) => items);
  const sections = loaded.map((it) => omit(it, ['text', 'level']));
  const data = { sessions: total, problems, models: models.rows, alwaysLoaded, sections };
  return { text, data: { ...data, weaknesses: account.map(itemAsJson) } };
}

/** The line that led to a mistake, or that was there and did not prevent it. */
function lineAtFault({ weakness, sources }: Item): string | undefined {
  const edit = weakness?.change?.edit;
  return edit?.kind === 'amend' && sources > 0 ? `${edit.path}:${edit.line}` : weakness?.saidAt;
}

function folded(items: string[]): string {
  if (items.length <= UNFOLDED + 1) return bullets(items);
  return `${bullets(items.slice(0, UNFOLDED))}\n\n<details><summary>${items.length - UNFOLDED} more</summary>\n\n${bullets(items.slice(UNFOLDED))}\n\n</details>`;
}

function crashingHooks(sessions: Session[]): string[] {
  const crashes = sessions.flatMap((session) =>
    session.events.flatMap((call) =>
      call.type === 'call' && call.kind === 'hook' ? { session, call } : [],
    ),
  );
  return [...groupBy(crashes, ({ call }) => call.command ?? call.tool)].map(([name, all]) => {
    const [{ session, call }] = all;
    return `${code(name)} crashed ${plural(all.length, 'time')}: ${cite(citationAt(session, call, call.errors[0] ?? call.output ?? '', 'tool'), 'private')}`;
  });
}

function silentHooks(sessions: Session[], harness: Harness): string[] {
  const rules = rulesIn(harness);
  const isMissing = (script: string): boolean =>
    !harness.tree.has(script) && !harness.isTreePartial && !BUILT.test(script);
  const scripts = Object.values(WIRING).flatMap(({ path }) =>
    uniq(harness.configs.get(path)?.match(HOOK_SCRIPT) ?? [])
      .filter(isMissing)
      .map((script) => `${code(path)} runs ${code(script)}, which the repository does not have.`),
  );
  const unguarded = agentsIn(sessions, harness)
    .filter((agent) => rules.length > 0 && agent !== 'text' && !runsGuard(agent, harness.configs))
    .map((agent) => `${AGENT_NAMES[agent]} does not run the guard, so no hook rule reaches it.`);
  const doubt = 'Its mistake may have stopped, or its pattern may be wrong.';
  const idle = rules
    .filter((rule) => sessions.length > 0 && !conductUnder(rule, sessions).wasGuarded)
    .map(({ id }) => `The rule ${code(id)} matched nothing in these sessions. ${doubt}`);
  return [...scripts, ...unguarded, ...idle];
}

function alwaysDenied(sessions: Session[]): string[] {
  const named = distinctSteps(sessions).flatMap(({ call, segments }) => {
    const names = call.command ? uniq(segments.filter(isWork).map(nameOf)) : [call.tool];
    return names.map((name) => ({ name, call }));
  });
  const advice = 'If agents should not try it, the instructions could say so.';
  return [...groupBy(named, ({ name }) => name)]
    .filter(([, all]) => all.length > 1 && all.every(({ call }) => call.outcome === 'denied'))
    .map(([name, all]) => `${code(name)} was denied all ${all.length} times. ${advice}`);
}
