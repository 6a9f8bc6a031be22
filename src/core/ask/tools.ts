import { sumBy, uniqBy } from 'es-toolkit';
import { table } from '../base/layout.ts';
import { compareText, groupBy } from '../base/lists.ts';
import { withCommas } from '../base/text.ts';
import { code } from '../report/quoting.ts';
import { duration } from '../report/time.ts';
import { isUniqueId } from '../sessions/families.ts';
import { AGENT_NAMES, type Session } from '../sessions/session.ts';
import { type Step, stepsOf } from '../sessions/steps.ts';
import { basisOf, countIndependent, type History, recentSessions, type Reply } from './history.ts';

/** `known` are the calls whose result the transcript shows: the denominator of `errors`. */
type CallCounts = Record<'calls' | 'known' | 'errors' | 'denials', number> & {
  errorRate: number | null;
};

/** The sessions' calls, without the copies that a fork or a resumed session holds. */
export function distinctSteps(sessions: Session[]): Step[] {
  return uniqBy(sessions.flatMap(stepsOf), ({ call }) => (isUniqueId(call.id) ? call.id : call));
}

export function countCalls(steps: Step[]): CallCounts {
  const allowed = steps.filter(({ call }) => call.outcome !== 'denied');
  const known = allowed.filter(({ call, hasFailed }) => hasFailed || call.outcome === 'ok').length;
  const errors = allowed.filter(({ hasFailed }) => hasFailed).length;
  const errorRate = known > 0 ? errors / known : null;
  return { calls: steps.length, known, errors, errorRate, denials: steps.length - allowed.length };
}

/** "42% (5 of 12 with a result)". A denied call, or one whose result is not shown, is in neither count. */
function failuresInWords({ calls, known, errors, errorRate }: CallCounts): string {
  if (errorRate === null) return '';
  return `${percent(errorRate)} (${errors} of ${known}${known < calls ? ' with a result' : ''})`;
}

export function tools(history: History, { since }: { since?: string }): Reply {
  const sessions = recentSessions(history, since);
  const rows = [...groupBy(distinctSteps(sessions), ({ call }) => call.tool)]
    .map(([tool, steps]) => {
      const counts = countCalls(steps);
      const times = steps.flatMap(({ call }) => call.durationMs ?? []).sort((a, b) => a - b);
      const [p50Ms, p90Ms, p99Ms] = [0.5, 0.9, 0.99].map(
        (share) => times[Math.ceil(share * times.length) - 1] ?? null,
      );
      return { tool, ...counts, denialRate: counts.denials / counts.calls, p50Ms, p90Ms, p99Ms };
    })
    .sort((a, b) => b.calls - a.calls || compareText(a.tool, b.tool));
  const cells = rows.map((it) => [
    code(it.tool),
    String(it.calls),
    failuresInWords(it),
    percent(it.denialRate),
    ...[it.p50Ms, it.p90Ms, it.p99Ms].map((ms) => (typeof ms === 'number' ? duration(ms) : '')),
  ]);
  const header = ['Tool', 'Calls', 'Errors', 'Denied', 'p50', 'p90', 'p99'];
  const text = `${table(header, cells) || 'There are no calls.'}\n\n${basisOf(history, sessions)}`;
  return { text, data: { sessions: countIndependent(sessions), tools: rows } };
}

/** Each model's failures and tokens. */
export function byModel(sessions: Session[]): { text: string; rows: object[] } {
  const rows = [...groupBy(sessions, (it) => it.model ?? `unknown (${AGENT_NAMES[it.format]})`)]
    .map(([model, own]) => {
      const counted = own.flatMap(({ tokens }) => tokens ?? []);
      const total = (way: 'input' | 'output'): number | null =>
        counted.length > 0 ? sumBy(counted, (it) => it[way]) : null;
      const counts = { sessions: countIndependent(own), ...countCalls(distinctSteps(own)) };
      return { model, ...counts, inputTokens: total('input'), outputTokens: total('output') };
    })
    .sort((a, b) => b.calls - a.calls);
  const cells = rows.map((it) => [
    code(it.model),
    String(it.sessions),
    String(it.calls),
    failuresInWords(it),
    ...[it.inputTokens, it.outputTokens].map((count) => (count === null ? '' : withCommas(count))),
  ]);
  const header = ['Model', 'Sessions', 'Calls', 'Failed', 'Tokens in', 'Tokens out'];
  return { text: table(header, cells), rows };
}

function percent(rate: number): string {
  return `${Math.round(100 * rate)}%`;
}
