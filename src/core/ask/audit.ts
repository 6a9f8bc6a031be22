import { difference, uniq } from 'es-toolkit';
import { bullets, paragraphs, section, table } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { conductUnder } from '../effect/conduct.ts';
import { checkHarness } from '../harness/check.ts';
import { costsOf } from '../harness/cost.ts';
import type { Harness } from '../harness/harness.ts';
import { rulesIn } from '../harness/hook-edit.ts';
import { loadedSections } from '../harness/sections.ts';
import { runsGuard, WIRING } from '../harness/wiring.ts';
import { accountOf, type Item } from '../report/account.ts';
import { accountText, inGroup, itemAsJson, itemText } from '../report/account-text.ts';
import { alwaysLoadedText } from '../report/always-loaded.ts';
import { citationAt, cite } from '../report/citations.ts';
import { code, prose } from '../report/quoting.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { duplicatedRules, staleRules, unloadedRules } from './audit-rules.ts';
import { contradictoryRules } from './contradictions.ts';
import {
  analysisOf,
  basisOf,
  countIndependent,
  decidedIn,
  type History,
  recentSessions,
  type Reply,
  surveyedHistory,
} from './history.ts';
import { agentsIn } from './instructions.ts';
import { storyOf } from './retrospective.ts';
import { countCalls, distinctSteps, failuresInWords } from './tools.ts';

const UNFOLDED = 5;
// The path in `"$CLAUDE_PROJECT_DIR"/scripts/lint.sh`
const HOOK_SCRIPT = /(?<=_PROJECT_DIR\}?\\?"?\/)[\w./-]+\.\w+/g;
const BUILT = /node_modules|dist|build|venv/;
const TITLES = {
  invalid: 'Failed checks',
  misleading: 'Rules that lead to a failure',
  ignored: 'Ignored rules',
  contradictory: 'Contradictory rules',
  stale: 'Stale rules',
  duplicated: 'Duplicated rules',
  neverLoaded: 'Rules that are never loaded',
  crashing: 'Hooks that crash',
  neverFiring: 'Hooks that never fire',
  denied: 'Permissions that are always denied',
};
type Problems = Record<keyof typeof TITLES, string[]>;

/** Whether the set-up works. Of one session, it first says what went wrong there. */
export async function audit(unsurveyed: History): Promise<Reply> {
  const sessions = recentSessions(unsurveyed);
  const history = await surveyedHistory(unsurveyed, sessions);
  const { harness } = history;
  const { weaknesses } = await analysisOf(history, sessions);
  const story = countIndependent(sessions) === 1 && (await storyOf(history));
  const account = accountOf(decidedIn(history, weaknesses));
  const faulting = inGroup(account, 'change', 'person').filter(lineAtFault);
  const lines = (areAmended: boolean): string[] =>
    faulting
      .filter((it) => (it.weakness?.change?.edit.kind === 'amend') === areAmended)
      .map((it) => `${code(lineAtFault(it) ?? '')}: ${itemText(it)}`);
  const problems: Problems = {
    invalid: checkHarness(harness, new Map()).problems.map(prose),
    misleading: lines(true),
    ignored: lines(false),
    contradictory: contradictoryRules(sessions, harness),
    stale: staleRules(harness),
    duplicated: duplicatedRules(sessions, harness),
    neverLoaded: unloadedRules(sessions, harness),
    crashing: crashingHooks(sessions),
    neverFiring: silentHooks(sessions, harness),
    denied: alwaysDenied(sessions),
  };
  const found = Object.entries(TITLES)
    .map(([key, title]) => ({ title, items: problems[key as keyof Problems] }))
    .filter(({ items }) => items.length > 0);
  const count = found.flatMap(({ items }) => items).length;
  const kinds = found.map(({ title, items }) => `${title.toLowerCase()} (${items.length})`);
  const lead =
    found.length > 0
      ? `**${plural(count, 'thing')} in the set-up ${count === 1 ? 'needs' : 'need'} a look:** ${kinds.join(', ')}.`
      : '**I found nothing wrong with what is set up.**';
  const models = modelsIn(sessions);
  const [agents, total] = [agentsIn(sessions, harness), countIndependent(sessions)];
  const alwaysLoaded = costsOf(agents, harness);
  const loaded = loadedSections(agents, sessions, harness);
  const rows = models.map((it) => [
    code(it.model),
    String(it.sessions),
    String(it.calls),
    failuresInWords(it),
    ...[it.inputTokens, it.outputTokens].map((count) => count?.toLocaleString('en-US') ?? ''),
  ]);
  const header = ['Model', 'Sessions', 'Calls', 'Failed', 'Tokens in', 'Tokens out'];
  const text = paragraphs(
    story && `${story}\n\n### The set-up`,
    lead,
    ...found.map(({ title, items }) => section(title, folded(items))),
    alwaysLoadedText(alwaysLoaded, loaded, total),
    !story &&
      accountText(difference(account, faulting), {
        waiting: { command: history.app ? '/harnessmith status' : 'status --waiting' },
      }),
    section('By model', table(header, rows)),
    basisOf(history, sessions, [
      'whether a rule that names no command is followed',
      "whether other people's hooks ran, unless they crashed",
    ]),
  );
  const sections = loaded.map(({ text: _text, level: _level, ...shown }) => shown);
  const data = { sessions: total, problems, models, alwaysLoaded, sections };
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
  const unguarded = agentsIn(sessions, harness).filter(
    (agent) => rules.length > 0 && agent !== 'text' && !runsGuard(agent, harness.configs),
  );
  const idle = rules.filter(
    (rule) => sessions.length > 0 && !conductUnder(rule, sessions).wasGuarded,
  );
  return [
    ...scripts,
    ...unguarded.map(
      (agent) => `${AGENT_NAMES[agent]} does not run the guard, so no hook rule reaches it.`,
    ),
    ...idle.map(
      ({ id }) =>
        `The rule ${code(id)} matched nothing in these sessions. Its mistake may have stopped, or its pattern may be wrong.`,
    ),
  ];
}

function alwaysDenied(sessions: Session[]): string[] {
  const named = distinctSteps(sessions).flatMap(({ call, segments }) => {
    const names = call.command ? uniq(segments.filter(isWork).map(nameOf)) : [call.tool];
    return names.map((name) => ({ name, call }));
  });
  return [...groupBy(named, ({ name }) => name)]
    .filter(([, all]) => all.length > 1 && all.every(({ call }) => call.outcome === 'denied'))
    .map(
      ([name, all]) =>
        `${code(name)} was denied all ${all.length} times. If agents should not try it, the instructions could say so.`,
    );
}

type ModelRow = Pick<ReturnType<typeof countCalls>, 'calls' | 'known' | 'errors' | 'errorRate'> &
  Record<'inputTokens' | 'outputTokens', number | null> & { model: string; sessions: number };

function modelsIn(sessions: Session[]): ModelRow[] {
  return [...groupBy(sessions, ({ model, format }) => model ?? `unknown (${AGENT_NAMES[format]})`)]
    .map(([model, own]) => {
      const { calls, known, errors, errorRate } = countCalls(distinctSteps(own));
      const counted = own.flatMap(({ tokens }) => tokens ?? []);
      const sum = (way: 'input' | 'output'): number | null =>
        counted.length > 0 ? counted.reduce((total, it) => total + it[way], 0) : null;
      const tokens = { inputTokens: sum('input'), outputTokens: sum('output') };
      const count = countIndependent(own);
      return { model, sessions: count, calls, known, errors, errorRate, ...tokens };
    })
    .sort((a, b) => b.calls - a.calls);
}
