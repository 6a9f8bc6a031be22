import { isWork, nameOf } from '../critique/commands.ts';
import { callsOf, type Session } from '../evidence/session.ts';
import type { Harness } from '../harness/harness.ts';
import { loadedLines } from '../history/instructions.ts';
import { at, denialsIn, errorsIn, followUpsIn, turnsIn } from '../history/moments.ts';
import { keywordsIn } from '../keywords.ts';
import { uniqueBy, without } from '../lists.ts';
import type { Place } from '../remedy/blame.ts';
import type { Citation } from '../report/citations.ts';
import { duration } from '../report/time.ts';
import { splitCommand } from '../shell.ts';

const SLOW_MS = 30_000;
// In each, the act is the group: "never force push", "pushing needs approval", "push without asking".
const STANCES = {
  forbids: [
    /\b(?:never|do not|don['’]t|must not|(?<!not |n['’]t |never )ask (?:\w+ ){0,2}before(?: you)?) (?!ask|wait|stop|forget|skip|hesitate)(\S+(?: \S+)?)/gi,
    /(\S+(?: \S+)?) (?:only (?:when|if|after) (?:\w+ ){0,2}(?:ask|told|approv)|(?:needs|requires) (?:\w+ )?(?:approval|permission))/gi,
  ],
  grants: [
    /\b(?:you may|(?<!\w )always|you must(?! not)|feel free to|are allowed to|(?:not|n['’]t|never|no need to) (?:ask|wait|stop) (?:\w+ ){0,2}before(?: you)?) (?!ask)(\S+(?: \S+)?)/gi,
    /\b(\S+(?: \S+){0,3}) without (?:asking|approval|permission|confirm)/gi,
  ],
};

type Lens = { name: string; cue: RegExp; draw: (session: Session) => Citation[] };

/** The first whose cue is in a question decides which moments are drawn. */
const LENSES: Lens[] = [
  {
    name: 'question to a person',
    cue: /\b(?:ask\w*|questions?|confirm\w*|check(?:ing)? in)\b/gi,
    draw: (it) => turnsIn(it).flatMap(({ question }) => question ?? []),
  },
  {
    name: 'denied call',
    cue: /\b(?:den(?:y|ied|ials?)|permissions?|refus\w+|reject\w*)\b/gi,
    draw: denialsIn,
  },
  {
    name: 'correction',
    cue: /\b(?:correct(?:ing|ed|ions?)|push(?:ed|ing)? back|complain\w*)\b/gi,
    draw: (it) => followUpsIn(it).flatMap(({ correction }) => correction ?? []),
  },
  {
    name: 'slow call',
    cue: /\b(?:slow\w*|(?:takes?|took|taking) (?:so |too )?long|time (?:go|goes|went|spent)|wait\w*|hang\w*)\b/gi,
    draw: slowCallsIn,
  },
  {
    name: 'failed call',
    cue: /\b(?:fail\w*|errors?|br(?:eak\w*|oken?)|(?:go\w*|went) wrong|crash\w*)\b/gi,
    draw: errorsIn,
  },
];
const ANYTHING: Lens = {
  name: 'mention',
  cue: /$^/g,
  draw: (it) => [...errorsIn(it), ...mentionsIn(it)],
};

/** What the record holds about a question. */
export type Drawn = {
  /** What each citation is, such as "failed call". */
  kind: string;
  keywords: string[];
  /** The closest first. */
  citations: Citation[];
  /** For questions to a person: what the harness says about the act that they ask about. */
  authority?: { place: Place; stance: 'grants' | 'forbids' }[];
};

export function draw(question: string, sessions: Session[], harness: Harness): Drawn {
  const lens = LENSES.find(({ cue }) => question.match(cue)) ?? ANYTHING;
  const all = uniqueBy(
    sessions.flatMap(lens.draw),
    ({ session, line }) => `${session} ${line}`,
  ).map((it) => ({ it, words: keywordsIn(it.quote) }));
  const keywords = without(
    keywordsIn(question.replace(lens.cue, '')),
    keywordsIn(
      'session sessions claude codex happen most last week repo repository run running call calls command work',
    ),
  );
  const scored = all.map(({ it, words }) => ({
    it,
    score: keywords.filter((word) => words.includes(word)).length,
  }));
  const best = scored.reduce(
    (most, { score }) => Math.max(most, score),
    keywords.length > 0 || lens === ANYTHING ? 1 : 0,
  );
  const citations = scored.filter(({ score }) => score === best).map(({ it }) => it);
  return {
    kind: lens.name,
    keywords,
    citations,
    authority:
      lens === LENSES[0] ? authorityOn(keywords, loadedLines(sessions, harness)) : undefined,
  };
}

function authorityOn(keywords: string[], places: Place[]): Drawn['authority'] {
  const isAbout = (pattern: RegExp, text: string): boolean =>
    [...text.matchAll(pattern)].some(([, act = '']) =>
      keywordsIn(act).some((word) => keywords.includes(word)),
    );
  return places.flatMap((place) => {
    const text = place.line.text.replace(/[*`_]/g, '');
    const stance = (['forbids', 'grants'] as const).find((it) =>
      STANCES[it].some((pattern) => isAbout(pattern, text)),
    );
    return stance ? { place, stance } : [];
  });
}

function slowCallsIn(session: Session): Citation[] {
  return callsOf(session)
    .filter(({ durationMs = 0 }) => durationMs >= SLOW_MS)
    .map((call) =>
      at(session, call, `${call.command ?? call.tool} (${duration(call.durationMs ?? 0)})`, 'tool'),
    );
}

function mentionsIn(session: Session): Citation[] {
  return session.events.flatMap((event) => {
    if (event.type === 'prompt') return at(session, event, event.text, event.author);
    const work =
      event.type === 'call' &&
      splitCommand(event.command ?? '')
        .filter(isWork)
        .map(nameOf);
    return work && work.length > 0 ? at(session, event, work.join(', '), 'tool') : [];
  });
}
