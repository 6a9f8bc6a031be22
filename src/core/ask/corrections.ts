import { keywordsIn } from '../base/keywords.ts';
import { unique } from '../base/lists.ts';
import { clip, numbered, plural } from '../base/text.ts';
import { groupFindings } from '../causes/groups.ts';
import { NO_MEMORY } from '../causes/identity.ts';
import { BY_MODEL, type Citation } from '../findings/finding.ts';
import { type Place, placeOf } from '../harness/places.ts';
import { citationOf, cite, quotable } from '../report/citations.ts';
import { paragraphs } from '../report/layout.ts';
import { code, sentence } from '../report/quoting.ts';
import { familiesOf } from '../sessions/families.ts';
import type { Session } from '../sessions/session.ts';
import { followUpsIn, withoutCopies } from './conversation.ts';
import { basisOf, countIndependent, type History, recentSessions, type Reply } from './history.ts';
import { loadedLines, ORDER } from './instructions.ts';

const LISTED = 8;

type Theme = { title?: string; citations: Citation[]; keywords: string[] };

/** What people keep correcting, and whether a rule covers it. */
export async function corrections(history: History): Promise<Reply> {
  const { harness, quotesPeople } = history;
  const sessions = recentSessions(history);
  const themes = await themesIn(history, sessions);
  const inFamily = familiesOf(sessions);
  const roots = new Map(sessions.map((it) => [it.id, inFamily(it).rootId]));
  const places = loadedLines(sessions, harness).filter(({ line }) => ORDER.test(line.text));
  const recurring = themes
    .filter(({ citations }) => citations.length > 1)
    .map((it) => ({
      ...it,
      sessions: unique(it.citations.map(({ session }) => roots.get(session))).length,
      rule: ruleAbout(it.keywords, places),
    }))
    .sort((a, b) => b.sessions - a.sessions || b.citations.length - a.citations.length)
    .slice(0, LISTED);

  const total = plural(themes.flatMap(({ citations }) => citations).length, 'correction');
  const items = recurring.map(({ title, citations, sessions: count, rule }) => {
    const about = title ? sentence(title) : 'In similar words:';
    const cover = rule
      ? `${code(placeOf(rule))} seems to cover it: ${code(clip(rule.line.text, 160))}`
      : 'I found no rule about it.';
    const quotes = citations.slice(0, 3).map((it) => `\n   - ${cite(it, quotesPeople)}`);
    return `${about} **${plural(citations.length, 'time')} in ${plural(count, 'session')}.** ${cover}${quotes.join('')}`;
  });
  const lead =
    items.length > 0
      ? `**People keep correcting ${plural(items.length, 'thing')}**, among ${total}.`
      : `**I found no correction that recurs**, among ${total}.`;
  const unseen = themes.some(({ title }) => title)
    ? []
    : ['corrections that are not worded as such, since no model has found any here'];
  const shown = recurring.map(({ title, citations, sessions: count, rule }) => ({
    title,
    times: citations.length,
    sessions: count,
    rule: rule ? { path: rule.path, line: rule.line.number } : null,
    citations: quotable(citations.slice(0, 3), quotesPeople),
  }));
  return {
    text: paragraphs(lead, numbered(items), basisOf(history, sessions, unseen)),
    data: { sessions: countIndependent(sessions), corrections: shown },
  };
}

/** The model's causes where it has read the session. The rest are grouped by the words that they share. */
async function themesIn(history: History, sessions: Session[]): Promise<Theme[]> {
  const found = (await history.findingsOf(sessions)).filter(
    (it) => it.foundBy === BY_MODEL && it.speaker === 'person',
  );
  const byModel = groupFindings(found, history.memory ?? NO_MEMORY).map(({ findings }) => ({
    title: findings[0].description,
    citations: findings.map(citationOf),
    keywords: sharedWords(findings.map(({ description }) => description)),
  }));
  const byWords: Theme[] = [];
  for (const session of withoutCopies(sessions)) {
    for (const { line, correction } of followUpsIn(session)) {
      const isKnown = found.some(
        (it) => it.session.id === session.id && Math.abs(it.line - line) <= 1,
      );
      if (!correction || isKnown) continue;
      const words = keywordsIn(correction.quote);
      const theme = byWords.find(({ keywords }) => areAlike(keywords, words));
      if (theme) {
        theme.citations.push(correction);
        theme.keywords = theme.keywords.filter((it) => words.includes(it));
      } else byWords.push({ citations: [correction], keywords: words });
    }
  }
  return [...byModel, ...byWords];
}

function areAlike(a: string[], b: string[]): boolean {
  const shared = a.filter((word) => b.includes(word)).length;
  const [fewer, more] = [Math.min(a.length, b.length), Math.max(a.length, b.length)];
  return shared >= Math.max(Math.min(2, fewer), fewer / 2, more / 5, 1);
}

function sharedWords(texts: string[]): string[] {
  const lists = texts.map(keywordsIn);
  return unique(lists.flat()).filter(
    (word) => lists.filter((it) => it.includes(word)).length > lists.length / 2,
  );
}

/** The shortest line that has most of the words. */
function ruleAbout(keywords: string[], places: Place[]): Place | undefined {
  const needed = Math.max(Math.min(keywords.length, 2), keywords.length / 2, 1);
  const scored = places.map((place) => ({
    place,
    score: keywordsIn(place.line.text).filter((it) => keywords.includes(it)).length,
  }));
  return scored
    .filter(({ score }) => score >= needed)
    .sort((a, b) => b.score - a.score || a.place.line.text.length - b.place.line.text.length)[0]
    ?.place;
}
