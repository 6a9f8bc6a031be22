import type { Analysis } from '../analyse.ts';
import { groupBy } from '../base/lists.ts';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import { countSources } from '../findings/finding.ts';
import { isSettled } from '../remedy/decisions.ts';
import { tooSlight } from '../remedy/judge.ts';
import { lookAt } from '../remedy/looks.ts';
import { ranked, severityOf } from '../remedy/rank.ts';
import { mayHaveFix, type Weakness } from '../remedy/weakness.ts';
import type { Message } from '../sessions/messages.ts';
import type { Survey } from './record.ts';
import { harnessHash, unanswered } from './second-look.ts';

// When the model is worth paying. An upload alone is no reason.

const FEWEST_MESSAGES = 10;
/** How many weaknesses have a second look at one time, unless none of them has led to a change. */
const LOOKS = 8;

/** What a casebook of this moment holds. */
export function stateOf(
  { groups, grounds }: Analysis,
  messages: Message[],
  now: Date,
): NonNullable<Survey['last']> {
  const { harness } = grounds;
  const bySession = groupBy(messages, ({ session }) => session.id);
  const hasCrossed = ({ findings }: Analysis['groups'][number]): boolean =>
    countSources(
      findings.filter((it) => it.foundBy !== 'message' && !('routine' in it && it.routine)),
    ) >= harness.settings.threshold;
  return {
    at: now.toISOString(),
    harness: harnessHash(harness),
    groups: groups.filter(hasCrossed).map(({ id }) => id),
    readTo: Object.fromEntries([...bySession].map(([id, own]) => [id, own.at(-1)?.line ?? 0])),
  };
}

export function unreadIn(messages: Message[], { last }: Survey): Message[] {
  return messages.filter(({ session, line }) => line > (last?.readTo[session.id] ?? 0));
}

/** Whether there is news enough for a casebook. A flood of messages pays for one each time that they double. */
export function isSurveyDue(
  survey: Survey,
  analysis: Analysis,
  messages: Message[],
  now: Date,
): boolean {
  const { last } = survey;
  const { threshold } = analysis.grounds.harness.settings;
  const current = stateOf(analysis, messages, now);
  const unread = unreadIn(messages, survey);
  const hasRecurrence = groupBy(unread, ({ session }) => session.rootId).size >= threshold;
  if (!last) return hasRecurrence || current.groups.length > 0;
  const age = Number(now) - Date.parse(last.at);
  const hasNewGroup = current.groups.some((id) => !last.groups.includes(id));
  return (
    unread.length >= Math.max(messages.length - unread.length, FEWEST_MESSAGES) ||
    (age >= DAY_MS && unread.length >= threshold) ||
    (age >= HOUR_MS && (hasNewGroup || current.harness !== last.harness))
  );
}

/** Code's drafts of the weaknesses that are owed a second look, the wanted ones first. */
export function looksDue({ looks }: Survey, { drafts, weaknesses, grounds }: Analysis): Weakness[] {
  const { harness, decisions, isWanted } = grounds;
  const isFresh = (draft: Weakness): boolean => {
    const look = lookAt(draft, looks);
    const isOverruled = isWanted(draft.id) && look?.remedy.decision === 'none' && !look.wasWanted;
    return (
      !isOverruled &&
      look?.basis === unanswered(draft, harness).basis &&
      draft.sources < 2 * look.sources
    );
  };
  const open = ranked(drafts)
    .filter(
      (it) =>
        it.change ||
        (it.topic && it.state !== 'covered') ||
        (mayHaveFix(it) && severityOf(it) !== 'minor') ||
        (isWanted(it.id) && mayHaveFix(it)),
    )
    .filter(
      (it) => isWanted(it.id) || !(tooSlight(it, grounds) || isSettled(it, decisions, harness)),
    )
    .sort((a, b) => Number(isWanted(b.id)) - Number(isWanted(a.id)) || worth(b) - worth(a));
  const hasChange = weaknesses.some(
    ({ id, change }) => change && open.some((it) => it.id === id && isFresh(it)),
  );
  const due = open.slice(0, LOOKS).filter((it) => !isFresh(it));
  return due.length > 0 || hasChange
    ? due
    : open.filter((it) => it.change && !isFresh(it)).slice(0, 1);
}

/** What people keep saying is as likely to end in a change as what code has a draft for. */
function worth({ change, topic, sources }: Weakness): number {
  return change || topic ? sources : sources / 4;
}
