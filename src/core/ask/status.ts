import { paragraphs } from '../base/layout.ts';
import { savedAsJson, type Saving, savingsIn, type Titled } from '../effect/savings.ts';
import { exposureOf, sessionSources } from '../effect/sources.ts';
import { standingsOf } from '../effect/standing.ts';
import { trialsOf } from '../effect/trials.ts';
import { type Harness, placeOf } from '../harness/harness.ts';
import { writtenAt } from '../harness/line-age.ts';
import { lineAgainst } from '../replay/replay.ts';
import { accountOf, itemAsJson } from '../report/account.ts';
import { coverageText, statusText } from '../report/dashboard.ts';
import { type History, recentSessions, type Reply } from './history.ts';
import { type Analysis, analysisOf, decidedIn } from './review.ts';

const NOT_YET = 'I have not looked at this repository yet.';

/** The dashboard's text. In a local checkout it lists no pull requests, as none are known. */
export async function status(history: History): Promise<Reply> {
  if (history.app) {
    const { status: text = NOT_YET, savings, judged, coverage } = history.app;
    const weaknesses = accountOf(decidedIn(history, judged?.weaknesses ?? [])).map(itemAsJson);
    const data = { weaknesses, saved: savings ? savedAsJson(savings) : null, coverage };
    return { text: paragraphs(text, coverage && coverageText(coverage)), data };
  }
  const sessions = recentSessions(history);
  const { weaknesses, record } = await analysisOf(history, sessions);
  const { sessionCount, ci } = record;
  const modelUse = history.ledger.surveyed && !history.ledger.failure ? 'full' : 'none';
  const audience = { sessionCount, ciFailures: ci.length, to: 'terminal', modelUse } as const;
  const trials = await trialsOf(history.harness, sessions, weaknesses);
  const overview = { ...decidedIn(history, weaknesses), audience, trials };
  const savings = await localSavings({ weaknesses, record }, history.harness);
  const data = { weaknesses: accountOf(overview).map(itemAsJson), saved: savedAsJson(savings) };
  return { text: statusText(overview, savings), data };
}

/** A checkout knows no pull requests, so the commit of a line against a weakness stands for one. */
async function localSavings({ record, weaknesses }: Analysis, harness: Harness): Promise<Saving[]> {
  const changes: Titled[] = [];
  for (const weakness of weaknesses) {
    // A line whose advice fails is measured too, though it has stopped nothing.
    const place = lineAgainst(weakness, harness, true);
    if (!place || changes.some(({ branch }) => branch === placeOf(place))) continue;
    const time = await writtenAt(place, harness);
    // A line that is older than the mistake was not written against it.
    if (time === Infinity || !weakness.occurrences.some(({ at = '' }) => Date.parse(at) < time))
      continue;
    const added = [{ path: place.path, text: place.line.text }];
    changes.push({
      title: `${placeOf(place)}: ${weakness.title}`,
      branch: placeOf(place),
      keys: weakness.keys,
      exposure: exposureOf(weakness),
      merge: { at: new Date(time).toISOString(), commit: '', added, removed: [], references: [] },
    });
  }
  const sources = { sessions: changes[0] ? sessionSources(record) : [], ci: [], reviews: [] };
  const contains = async (): Promise<undefined> => undefined;
  const standings = await standingsOf(changes, { harness, weaknesses, sources, contains });
  const proposals = changes.map((it) => ({ ...it, ...standings.get(it.branch)?.record }));
  return savingsIn({ proposals, standings, harness });
}
