import { uniq } from 'es-toolkit';
import { DAY_MS } from '../base/time.ts';
import { backtest } from '../gate/backtest.ts';
import { isTooOften, needlessAmong } from '../gate/needless.ts';
import type { Harness } from '../harness/harness.ts';
import { listedIn, rulesIn } from '../harness/hook-edit.ts';
import { committedAt } from '../harness/line-age.ts';
import { linesIn } from '../harness/places.ts';
import { matcherOf, type TestedRule } from '../harness/rules-file.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import { lineBanning } from '../judge/certain/blame.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Format, Session } from '../sessions/session.ts';
import type { Measured } from './standing.ts';

const ENOUGH_SESSIONS = 10;

/** What a rule that only observes would have done, in the sessions since it was committed. */
export type Trial = {
  rule: TestedRule;
  formats: Format[];
  sessions: number;
  hits: number;
  sessionsHit: number;
  needless: number;
  verdict: 'enforce' | 'drop' | 'too early';
};

export async function trialsOf(
  harness: Harness,
  sessions: Session[],
  weaknesses: Weakness[],
  proposals: Measured[] = [],
): Promise<Trial[]> {
  const { threshold, window } = harness.settings;
  const trials: Trial[] = [];
  for (const rule of rulesIn(harness, 'observe')) {
    const since = await committedAt(RULES_PATH, harness, (text) =>
      listedIn(text, 'observe').some((it) => matcherOf(it) === matcherOf(rule)),
    );
    // A fork or a subagent of an earlier session repeats what the rule was made from.
    const inFamily = familiesOf(sessions);
    const startOf = ({ startedAt = '' }: Session): number => Date.parse(startedAt);
    const earlier = new Set(
      sessions.filter((it) => startOf(it) < since).map((it) => inFamily(it).rootId),
    );
    const later = sessions.filter(
      (it) => startOf(it) >= since && !earlier.has(inFamily(it).rootId),
    );

    // A call that works is still a mistake if it is the rule's weakness, or breaks a written ban.
    const own = proposals.filter(({ merge }) => merge?.observedId === rule.id);
    const occurrences = own.flatMap((it) => occurrencesAbout(it, weaknesses));
    const isBanned = 'block' in rule && lineBanning(rule.block, linesIn(harness.files), harness);
    const { hits, sessions: count } = backtest(rule, later);
    const needless = isBanned ? 0 : needlessAmong(rule, hits, occurrences).length;
    const sessionsHit = uniq(hits.map(({ session }) => inFamily(session).rootId)).length;

    const isIdle =
      hits.length === 0 &&
      count >= window.sessions &&
      later.some((it) => startOf(it) - since >= window.days * DAY_MS);
    const isKnown = count >= Math.min(ENOUGH_SESSIONS, window.sessions) && sessionsHit >= threshold;
    const isUnfit = isIdle || isTooOften(needless, hits.length);
    trials.push({
      rule,
      formats: uniq(later.map(({ format }) => format)),
      sessions: count,
      hits: hits.length,
      sessionsHit,
      needless,
      verdict: !isKnown && !isIdle ? 'too early' : isUnfit ? 'drop' : 'enforce',
    });
  }
  return trials;
}
