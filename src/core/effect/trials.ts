import { uniq } from 'es-toolkit';
import { DAY_MS } from '../base/time.ts';
import { backtest, isTooOften, needlessAmong } from '../gate/backtest.ts';
import { type Harness, linesIn } from '../harness/harness.ts';
import { committedAt } from '../harness/line-age.ts';
import { listedIn, matcherOf, rulesIn, type TestedRule } from '../harness/rules-file.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import { lineBanning } from '../judge/certain/blame.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Format, Session } from '../sessions/session.ts';
import type { Measured } from './standing.ts';

/** Sessions, to end a trial. */
const ENOUGH = 10;

/** What a rule that only observes would have done, in the sessions since it was committed. */
export type Trial = Record<'sessions' | 'hits' | 'sessionsHit' | 'needless', number> & {
  rule: TestedRule;
  formats: Format[];
  verdict: 'enforce' | 'drop' | 'too early';
};

export async function trialsOf(
  harness: Harness,
  all: Session[],
  weaknesses: Weakness[],
  proposals: Measured[] = [],
): Promise<Trial[]> {
  const { threshold, window } = harness.settings;
  const startOf = ({ startedAt = '' }: Session): number => Date.parse(startedAt);
  const trials: Trial[] = [];
  for (const rule of rulesIn(harness, 'observe')) {
    const since = await committedAt(RULES_PATH, harness, (text) =>
      listedIn(text, 'observe').some((it) => matcherOf(it) === matcherOf(rule)),
    );
    // A fork or a subagent of an earlier session repeats what the rule was made from.
    const inFamily = familiesOf(all);
    const rootOf = (it: Session): string => inFamily(it).rootId;
    const earlier = new Set(all.filter((it) => startOf(it) < since).map(rootOf));
    const later = all.filter((it) => startOf(it) >= since && !earlier.has(rootOf(it)));

    // A call that works is still a mistake if it is the rule's weakness, or breaks a written ban.
    const own = proposals.filter(({ merge }) => merge?.observedId === rule.id);
    const occurrences = own.flatMap((it) => occurrencesAbout(it, weaknesses));
    const isBanned = 'block' in rule && lineBanning(rule.block, linesIn(harness.files), harness);
    const { hits, sessions } = backtest(rule, later);
    const needless = isBanned ? 0 : needlessAmong(rule, hits, occurrences).length;
    const sessionsHit = uniq(hits.map(({ session }) => rootOf(session))).length;

    const isOld = later.some((it) => startOf(it) - since >= window.days * DAY_MS);
    const isIdle = hits.length === 0 && sessions >= window.sessions && isOld;
    const isKnown = sessions >= Math.min(ENOUGH, window.sessions) && sessionsHit >= threshold;
    const ending = isIdle || isTooOften(needless, hits.length) ? 'drop' : 'enforce';
    const verdict = isKnown || isIdle ? ending : 'too early';
    const formats = uniq(later.map(({ format }) => format));
    trials.push({ rule, formats, sessions, hits: hits.length, sessionsHit, needless, verdict });
  }
  return trials;
}
