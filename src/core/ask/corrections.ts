import { paragraphs } from '../base/layout.ts';
import { unique } from '../base/lists.ts';
import { clip, numbered, plural } from '../base/text.ts';
import { placeOf } from '../harness/places.ts';
import { sourceNoun } from '../record/occurrence.ts';
import { cite, quotable } from '../report/citations.ts';
import { changeInWords } from '../report/pull-request.ts';
import { code, sentence } from '../report/quoting.ts';
import { familiesOf } from '../sessions/families.ts';
import {
  analysisOf,
  basisOf,
  countIndependent,
  type History,
  recentSessions,
  type Reply,
  surveyedHistory,
} from './history.ts';
import { loadedLines } from './instructions.ts';
import { ruleAbout, themesIn } from './themes.ts';

const LISTED = 8;

/** What people keep correcting, and whether a rule covers it. */
export async function corrections(unsurveyed: History): Promise<Reply> {
  const sessions = recentSessions(unsurveyed);
  const history = await surveyedHistory(unsurveyed, sessions);
  const { harness, to } = history;
  const { weaknesses, record } = await analysisOf(history, sessions);
  const inFamily = familiesOf(sessions);
  const roots = new Map(sessions.map((it) => [it.id, inFamily(it).rootId]));
  const places = loadedLines(sessions, harness);
  const recurring = themesIn(sessions, weaknesses, record.reviews)
    .map((it) => ({
      ...it,
      sessions: unique(it.citations.map(({ session }) => roots.get(session) ?? session)).length,
      rule: it.weakness?.change ? undefined : ruleAbout(it, places),
    }))
    .sort((a, b) => b.sessions - a.sessions || b.citations.length - a.citations.length)
    .slice(0, LISTED);

  const items = recurring.map(({ weakness, citations, sessions: count, rule }) => {
    const about = weakness ? sentence(weakness.title) : 'In similar words:';
    const cover = rule
      ? `${code(placeOf(rule))} seems to cover it: ${code(clip(rule.line.text, 160))}`
      : weakness?.change
        ? `The change is ${changeInWords(weakness.change)}`
        : 'I found no rule about it.';
    const quotes = citations.slice(0, 3).map((it) => `\n   - ${cite(it, to)}`);
    return `${about} **${plural(citations.length, 'time')} in ${plural(count, sourceNoun(weakness?.occurrences ?? []))}.** ${cover}${quotes.join('')}`;
  });
  const total = plural(record.messages.length, 'message');
  const lead =
    items.length > 0
      ? `**People keep correcting ${plural(items.length, 'thing')}**, in ${total}.`
      : `**I found no correction that recurs**, in ${total}.`;
  const unseen = history.ledger.surveyed
    ? []
    : ['corrections that are not worded as such, since no model has read these messages'];
  const shown = recurring.map(({ weakness, citations, sessions: count, rule }) => ({
    title: weakness?.title,
    times: citations.length,
    sessions: count,
    rule: rule ? { path: rule.path, line: rule.line.number } : null,
    citations: quotable(citations.slice(0, 3), to),
  }));
  return {
    text: paragraphs(lead, numbered(items), basisOf(history, sessions, unseen)),
    data: { sessions: countIndependent(sessions), corrections: shown },
  };
}
