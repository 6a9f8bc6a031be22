import { bullets, paragraphs, section } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import { faultInText } from '../gate/limits.ts';
import { fileForRule } from '../harness/loading.ts';
import { placeOf } from '../harness/places.ts';
import { failuresIn } from '../record/calls.ts';
import type { Citation } from '../record/occurrence.ts';
import { commandAtFault } from '../report/beats.ts';
import { citationOf, cite } from '../report/citations.ts';
import { changeInWords } from '../report/pull-request.ts';
import { code, sentence } from '../report/quoting.ts';
import type { Session } from '../sessions/session.ts';
import { analysisOf, countIndependent, type History } from './history.ts';
import { loadedLines } from './instructions.ts';
import { ruleAbout, type Theme, themesIn } from './themes.ts';

const LISTED = 4;
const SHORTEST_LOOP = 3;
/** What people put around an order that they repeat: "no, …", "… I said" */
const IMPATIENCE = /^(?:no|again|stop)[,.!] |,? (?:as )?I (?:said|told you)\W*$/gi;
const OPENS_AS_RULE = /^(?:please )?(?:always|never|do not|don['’]t|use|run|keep|only)\b/i;

/** What stands out in one session. `lead` is there only if the person had to repeat something. */
export type SessionReview = { lead?: string; sections: string; citations: Citation[] };

/** Nothing unless the sessions are one, with its subagents. `window` may say more about its mistakes. */
export async function reviewOfSession(
  history: History,
  sessions: Session[],
  window = sessions,
): Promise<SessionReview | undefined> {
  if (countIndependent(sessions) !== 1) return undefined;
  const { weaknesses } = await analysisOf(history, window, { isWanted: () => true });
  const citations: Citation[] = [];
  function quotes(some: Citation[]): string {
    citations.push(...some.slice(0, 3));
    return some
      .slice(0, 3)
      .map((it) => `\n  - ${cite(it, history.to)}`)
      .join('');
  }

  const themes = themesIn(sessions, weaknesses);
  const repeated = themes
    .slice(0, LISTED)
    .map((theme) => ({ theme, ...inWords(theme, history, sessions) }));
  const ids = new Set(sessions.map(({ id }) => id));
  const assumptions = weaknesses
    .filter((it) => it.by !== 'count' && !themes.some(({ weakness }) => weakness === it))
    .flatMap(({ title, occurrences }) => {
      const occurrence = occurrences.find(({ session }) => ids.has(session.id));
      return occurrence ? { text: sentence(title), occurrence } : [];
    });
  const loops = [...groupBy(sessions.flatMap(failuresIn), ({ call }) => call.text).values()]
    .filter((same) => same.length >= SHORTEST_LOOP)
    .sort((a, b) => b.length - a.length);
  const sections = paragraphs(
    section(
      'What had to be repeated',
      bullets(
        repeated.map(
          (it) =>
            `${it.what} **Said ${timesOf(it.theme)}.** ${it.offer}${quotes(it.theme.citations)}`,
        ),
      ),
    ),
    section(
      'What the agent got wrong',
      bullets(
        assumptions
          .slice(0, LISTED)
          .map(({ text, occurrence }) => text + quotes([citationOf(occurrence)])),
      ),
    ),
    section(
      'Loops',
      bullets(
        loops
          .slice(0, LISTED)
          .map(
            (same) =>
              `${code(clip(history.to === 'public' ? commandAtFault(same[0].call) : same[0].call.text, 80))} failed ${plural(same.length, 'time')}.${quotes(same.slice(-1).map(citationOf))}`,
          ),
      ),
    ),
  );
  const [first] = repeated;
  const lead =
    first && `**The person had to say this ${timesOf(first.theme)}:** ${first.what} ${first.offer}`;
  return { lead, sections, citations };
}

function timesOf({ citations }: Theme): string {
  return citations.length === 2 ? 'twice' : plural(citations.length, 'time');
}

/** Without a model, the person's own plainest sentence is the line on offer. */
function inWords(
  theme: Theme,
  { harness, to }: History,
  sessions: Session[],
): { what: string; offer: string } {
  const { weakness, citations } = theme;
  const quotes = citations
    .map(({ quote }) => quote.replace(IMPATIENCE, ''))
    .sort((a, b) => a.length - b.length);
  const plainest = quotes.find((it) => OPENS_AS_RULE.test(it)) ?? quotes[0] ?? '';
  const what = weakness
    ? sentence(weakness.title)
    : to !== 'public'
      ? code(plainest)
      : '(their words are not quoted here).';
  const { change } = weakness ?? {};
  if (change)
    return {
      what,
      offer: `The change is ${changeInWords(change)}${'rule' in change.edit && typeof change.edit.rule === 'string' ? ` The line: ${code(change.edit.rule)}` : ''}`,
    };
  const rule = ruleAbout(theme, loadedLines(sessions, harness));
  if (rule)
    return {
      what,
      offer: `${code(placeOf(rule))} seems to say so already, so it takes a hook to enforce it.`,
    };
  const path = fileForRule(
    sessions.map(({ format }) => format),
    harness,
  );
  const isUsable =
    to !== 'public' && OPENS_AS_RULE.test(plainest) && !faultInText('', plainest, harness);
  const line = isUsable
    ? `: ${code(`- ${plainest.replace(/^./, (it) => it.toUpperCase())}`)}`
    : '.';
  return { what, offer: `One line in ${code(path)} would say it for good${line}` };
}
