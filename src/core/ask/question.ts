import { keywordsIn } from '../base/keywords.ts';
import { uniqueBy, without } from '../base/lists.ts';
import type { Harness } from '../harness/harness.ts';
import type { Place } from '../harness/places.ts';
import type { Citation } from '../record/occurrence.ts';
import { citationAt } from '../report/citations.ts';
import { duration } from '../report/time.ts';
import { callsOf, type Session } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { denialsIn, errorsIn, followUpsIn, turnsIn } from './conversation.ts';
import { loadedLines } from './instructions.ts';

const SLOW_MS = 30_000;
const FILLERS =
  keywordsIn(`session claude codex people person developer team happen most last week lately recent repo repository run running call
 command work improve change better learn fix think tell know look everything anything something`);
// Each captures the action: "never force push", "pushing needs approval", "push without asking".
const STANCES = {
  forbids: [
    /(?:(?<=^[\s\d.-]*|[.,;:] |\b(?:and|but|you|agents?) )(?:never|do not|don['’]t|must not)|\b(?<!not |n['’]t |never )ask (?:\w+ ){0,2}before(?: you)?) (?!ask|wait|stop|forget|skip|hesitate)(\S+(?: \S+)?)/gi,
    /(\S+(?: \S+)?) (?:only (?:when|if|after) (?:\w+ ){0,2}(?:ask|told|approv)|(?:needs|requires) (?:\w+ )?(?:approval|permission))/gi,
  ],
  grants: [
    /\b(?:you may|(?<=^[\s\d.-]*|[.;] )always|you must(?! not)|feel free to|are allowed to|(?:not|n['’]t|never|no need to) (?:ask|wait|stop) (?:\w+ ){0,2}before(?: you)?) (?!ask)(\S+(?: \S+)?)/gi,
    /\b(\S+(?: \S+){0,3}) without (?:asking|approval|permission|confirm)/gi,
  ],
};

// "Never push to main" says nothing about pushing a branch.
const ONE_BRANCH = /\b(?:to|on|into|onto) (?:the )?(main|master|trunk|default)\b/i;

type Lens = { name: string; cue: RegExp; draw: (sessions: Session[]) => Citation[] };

/** Kinds of evidence. Of the lenses whose `cue` matches a question, the first with results wins. */
const LENSES: Lens[] = [
  {
    name: 'question to a person',
    cue: /\b(?:ask\w*|questions?|confirm\w*|check(?:ing)? in)\b/gi,
    draw: (all) => all.flatMap(turnsIn).flatMap(({ question }) => question ?? []),
  },
  {
    name: 'denied call',
    cue: /\b(?:den(?:y|ied|ials?)|permissions?|refus\w+|reject\w*)\b/gi,
    draw: (all) => all.flatMap(denialsIn),
  },
  {
    name: 'correction',
    cue: /\b(?:correct(?:ing|ed|ions?)|push(?:ed|ing)? back|complain\w*)\b/gi,
    draw: (all) => followUpsIn(all).flatMap(({ correction }) => correction ?? []),
  },
  {
    name: 'slow call',
    cue: /\b(?:slow\w*|(?:takes?|took|taking) (?:so |too )?long|time (?:go|goes|went|spent)|wait\w*|hang\w*)\b/gi,
    draw: slowCallsIn,
  },
  {
    name: 'failed call',
    cue: /\b(?:fail\w*|errors?|br(?:eak\w*|oken?)|(?:go\w*|went) wrong|crash\w*)\b/gi,
    draw: (all) => all.flatMap(errorsIn),
  },
];
const ANYTHING: Lens = {
  name: 'mention',
  cue: /$^/g,
  draw: (all) => [...all.flatMap(errorsIn), ...all.flatMap(mentionsIn)],
};

/** The evidence in the sessions that bears on a question. */
export type Drawn = {
  /** What each citation is, such as "failed call". */
  kind: string;
  keywords: string[];
  /** The citations that match the most keywords, out of `total` candidates. */
  citations: Citation[];
  total: number;
  /** For questions to a person: what the harness says about the act that they ask about. */
  authority?: { place: Place; stance: 'grants' | 'forbids' }[];
};

/** Finds evidence for a question. Undefined if none of its words narrows the search. */
export function draw(question: string, sessions: Session[], harness: Harness): Drawn | undefined {
  const cued = LENSES.filter(({ cue }) => question.match(cue));
  const tries = (cued.length > 0 ? cued : [ANYTHING]).map((lens) =>
    through(lens, question, sessions),
  );
  const drawn = tries.find(({ citations }) => citations.length > 0) ?? tries[0];
  if (!drawn) return undefined;
  const isVague = drawn.keywords.length === 0 || drawn.citations.length === 0;
  if (cued.length === 0 && isVague) return undefined;
  return drawn.kind === LENSES[0]?.name
    ? { ...drawn, authority: authorityOn(drawn.keywords, loadedLines(sessions, harness)) }
    : drawn;
}

/** The words that say what a question is about. None for "what can we do better?". */
export function subjectOf(question: string): string[] {
  return without(keywordsIn(question), FILLERS);
}

/** Counts the keywords in a text, by prefix: "linter" finds "lint", "permission" "permitted". */
export function matchesIn(text: string, keywords: string[]): number {
  const words = keywordsIn(text);
  const isAlike = (a: string, b: string): boolean =>
    a === b || (b.length >= 4 && a.startsWith(b.slice(0, 5)));
  return keywords.filter((keyword) =>
    words.some((it) => isAlike(it, keyword) || isAlike(keyword, it)),
  ).length;
}

function through(lens: Lens, question: string, sessions: Session[]): Drawn {
  const keywords = subjectOf(question.replace(lens.cue, ''));
  const all = uniqueBy(lens.draw(sessions), ({ session, line }) => `${session} ${line}`);
  const scores = all.map(({ quote }) => matchesIn(quote, keywords));
  const best = scores.reduce((most, score) => Math.max(most, score), Math.min(keywords.length, 1));
  return {
    kind: lens.name,
    keywords,
    total: all.length,
    citations: all.filter((_it, index) => scores[index] === best),
  };
}

function authorityOn(keywords: string[], places: Place[]): Drawn['authority'] {
  const isAbout = (pattern: RegExp, text: string): boolean =>
    [...text.matchAll(pattern)].some(([, act = '']) =>
      keywordsIn(act).some((word) => keywords.includes(word)),
    );
  return places.flatMap((place) => {
    const text = place.line.text.replace(/[*`_]/g, '');
    const branch = ONE_BRANCH.exec(text)?.[1];
    if (branch && matchesIn(branch, keywords) === 0) return [];
    const stance = (['forbids', 'grants'] as const).find((it) =>
      STANCES[it].some((pattern) => isAbout(pattern, text)),
    );
    return stance ? { place, stance } : [];
  });
}

/** The calls that took `SLOW_MS` or longer, slowest first. */
function slowCallsIn(sessions: Session[]): Citation[] {
  return sessions
    .flatMap((session) =>
      callsOf(session).map((call) => ({ session, call, ms: call.durationMs ?? 0 })),
    )
    .filter(({ ms }) => ms >= SLOW_MS)
    .sort((a, b) => b.ms - a.ms)
    .map(({ session, call, ms }) =>
      citationAt(session, call, `${duration(ms)}: ${call.command ?? call.tool}`, 'tool'),
    );
}

function mentionsIn(session: Session): Citation[] {
  return session.events.flatMap((event) => {
    if (event.type === 'prompt') return citationAt(session, event, event.text, event.author);
    if (event.type !== 'call') return [];
    const work = splitCommand(event.command ?? '').filter(isWork);
    return work.length > 0 ? citationAt(session, event, work.map(nameOf).join(', '), 'tool') : [];
  });
}
