import { compact, difference, partition, uniq, uniqBy } from 'es-toolkit';
import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { commonest } from '../base/lists.ts';
import { clip, listed, plural } from '../base/text.ts';
import { dateRange } from '../base/time.ts';
import type { Reader } from '../door.ts';
import { costOf } from '../effect/standing.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Audience } from '../proposals/proposal.ts';
import { type CallOccurrence, callsAmong, type CiEvidence } from '../record/occurrence.ts';
import { ciEvidenceIn, type Citation, countSources, type Deed } from '../record/occurrence.ts';
import { isFailure, type MessageOccurrence, type Occurrence } from '../record/occurrence.ts';
import { reviewOf, sourceNoun, wentWrong } from '../record/occurrence.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { isWork } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { holds, type Recency } from '../signs.ts';
import { citationOf, commandAtFault, quoted, sourceName, withoutMessage } from './citations.ts';
import { code, link, sentence } from './quoting.ts';

const IN_DESCRIPTION = 4;
const LINKED = 100;
const OUTCOMES: Partial<Record<Deed['outcome'], string>> = {
  failed: ', which failed',
  denied: ', which was refused',
  blocked: ', which a hook stopped',
  interrupted: ', which was interrupted',
};

/** For a description: how often it happened, and with what error. */
export function whatHappened({ occurrences, title, cure }: Weakness, audience: Audience): string {
  const when = dateRange(occurrences.flatMap(({ at }) => at ?? []));
  const changes = ciEvidenceIn(occurrences).length;
  if (changes > 0)
    return `${sentence(title)} It happened in **${plural(changes, 'change')}**${when}.`;
  const sessions = countSources(occurrences.filter((it) => !reviewOf(it)));
  const pulls = uniq(occurrences.flatMap((it) => reviewOf(it)?.number ?? [])).length;
  const spread = compact([
    sessions && `${sessions} of ${plural(audience.sessionCount, 'session')} read`,
    pulls && `${pulls} of ${plural(audience.reviewCount ?? 0, 'reviewed pull request')} read`,
  ]);
  const failed = callsAmong(occurrences).filter(({ call }) => wentWrong(call) && call.output);
  const error = commonest(failed.map(({ quote }) => quote));
  const isAlways = failed.filter(({ quote }) => quote === error).length === occurrences.length;
  const how = error ? `, ${isAlways ? '' : 'for example '}with ${quoted(error)}` : '';
  const cured = failed.filter((it) => cureAfter(it, cure)).length;
  const often =
    cured === failed.length ? 'Each time' : `After ${cured} of the ${failed.length} failures,`;
  return sentences(
    sentence(title),
    `This happened **${plural(occurrences.length, 'time')}, in ${listed(spread)}**${when}${how}.`,
    cure && cured > 0 && `${often} a call with ${code(cure)} came soon after, and worked.`,
  );
}

/** For a description: the clearest occurrences, oldest first. */
export function evidenceSection(weakness: Weakness, to: Reader): string {
  const clearest = clearestOf(weakness, IN_DESCRIPTION);
  const [shown, others] = partition(weakness.occurrences, (it) => clearest.includes(it));
  const links = compact(others.map(reviewLink)).slice(-LINKED);
  const count = others.length > 0 ? `${shown.length} of ` : '';
  const title = `Evidence: ${count}${plural(weakness.occurrences.length, 'occurrence')}`;
  const stories = shown.map((it) => storyOf(it, weakness, to));
  return section(title, paragraphs(...stories, links[0] && `Also in review: ${links.join(', ')}.`));
}

/** The occurrences that a description leaves out, and then its own, as far as `limit` allows. */
export function moreStories(weakness: Weakness, to: Reader, limit = 20): string {
  const { id, title, occurrences, sources } = weakness;
  const told = clearestOf(weakness, IN_DESCRIPTION);
  const shown = [...difference(clearestFirst(weakness), told), ...told].slice(0, limit);
  const lead = sentences(
    `${code(id)}: ${sentence(title)}`,
    `It has ${plural(occurrences.length, 'occurrence')} in ${plural(sources, sourceNoun(occurrences))}.`,
    shown.length < occurrences.length && `Here are ${shown.length} of them.`,
  );
  return paragraphs(lead, ...shown.map((it) => storyOf(it, weakness, to)));
}

/** What a weakness has cost, and its clearest occurrences among some, a line for each. Adds those to `cited`. */
export function storyLines(
  weakness: Weakness,
  to: Reader,
  cited: Citation[] = [],
  isShown: (it: Occurrence) => boolean = () => true,
): string[] {
  const [all, own] = [weakness.occurrences, clearestFirst(weakness).filter(isShown)];
  const count = weakness.verdict === 'wait' ? 1 : 2;
  const shown = uniqBy(own, ({ session }) => session.rootId).slice(0, count);
  cited.push(...shown.map(citationOf));
  const here = `This work has ${own.length} of the ${all.length} occurrences.`;
  const lines = shown.map((it) => `${placeOf(it)}: ${beatsOf(it, weakness, to).join('. ')}.`);
  return compact([sentences(costSoFar(all), own.length < all.length && here), ...lines]);
}

/** "2026-03-01, 4 sessions ago". Empty if it has no time. */
export function lastSeenInWords({ lastSeen, sessionsSince }: Recency): string {
  const since = sessionsSince > 0 ? `${plural(sessionsSince, 'session')} ago` : 'no session since';
  return lastSeen ? `${lastSeen.slice(0, 10)}, ${since}` : '';
}

/** Empty if transcripts measure nothing of it. */
export function costSoFar(occurrences: Occurrence[]): string {
  const { calls, ms, messages, comments } = costOf(occurrences);
  const parts = compact([
    calls > 0 && plural(calls, 'wasted call'),
    ms >= 60_000 && `${plural(Math.round(ms / 60_000), 'minute')} in failed calls`,
    messages > 0 && `${plural(messages, 'message')} from ${messages > 1 ? 'people' : 'a person'}`,
    comments > 0 && plural(comments, 'review comment'),
  ]);
  return parts.length > 0 ? `Cost so far: ${listed(parts)}.` : '';
}

/** Each from another source. */
export function clearestOf(weakness: Weakness, count: number): Occurrence[] {
  return uniqBy(clearestFirst(weakness), ({ session }) => session.rootId).slice(0, count);
}

/** One with an ending, a failure, the usual error and a short command. Then the newest. */
function clearestFirst({ occurrences, cure }: Weakness): Occurrence[] {
  const usual = commonest(occurrences.map(({ quote }) => quote));
  const hasEnding = (it: Occurrence): unknown =>
    it.kind === 'ci' ? it.ci.fix : it.kind === 'call' ? cureAfter(it, cure) : it.reply;
  const clarity = (it: Occurrence): number =>
    4 * Number(Boolean(hasEnding(it))) +
    2 * Number(isFailure(it)) +
    Number(it.quote === usual) +
    Number(it.kind === 'call' && it.call.text.length <= 80);
  return occurrences.toReversed().sort((a, b) => clarity(b) - clarity(a));
}

/** The call soon after a failure that does the same job rightly. */
function cureAfter({ next }: CallOccurrence, cure?: string): Deed | undefined {
  return next.find(({ text, outcome }) => cure && outcome === 'ok' && holds(text, cure));
}

function storyOf(it: Occurrence, weakness: Weakness, to: Reader): string {
  const when = it.at && `**${new Date(it.at).toISOString().slice(0, 16).replace('T', ' ')} UTC**, `;
  return paragraphs((when ?? '') + placeOf(it), bullets(beatsOf(it, weakness, to)));
}

function placeOf(it: Occurrence): string {
  if (it.kind === 'ci') {
    const { url, pullRequestUrl: pull, failure } = it.ci;
    const links = [link('pull request', pull), link('run', url), link('job', failure.url)];
    return compact([`CI on ${code(sourceName(it))}`, ...links]).join(', ');
  }
  const review = reviewOf(it);
  const file = review?.path && code(compact([review.path, review.fileLine]).join(':'));
  if (review) return compact([reviewLink(it), file]).join(', ');
  return `${AGENT_NAMES[it.session.format]}, session ${code(`${sourceName(it)}:${it.line}`)}`;
}

function reviewLink(occurrence: Occurrence): string {
  const review = reviewOf(occurrence);
  return review ? link(`comment in pull request ${review.number}`, review.url) : '';
}

/** What happened at an occurrence, in order. */
function beatsOf(it: Occurrence, weakness: Weakness, to: Reader): string[] {
  if (it.kind === 'ci') return ciBeats(it.ci);
  return it.kind === 'call' ? callBeats(it, weakness, to) : messageBeats(it, to);
}

/** In public: only a command that failed, its error and its cure, each without the rest of its command line. */
function callBeats(it: CallOccurrence, { by, signs, cure = '' }: Weakness, to: Reader): string[] {
  const { call, quote, line } = it;
  const isPublic = to === 'public';
  const where = call.folder === '.' || isPublic ? '' : ` in ${code(call.folder)}`;
  // What the agent does after a call that worked has nothing to do with it.
  if (!wentWrong(call)) {
    const how = by === 'fact' ? ' without the check' : '';
    if (isPublic) return [`The agent's call went through${how}`];
    return [`The agent ${act(call, line, [quote])}${where}${how || ', which went through'}`];
  }
  const shown = (deed: Deed, here: number, about: string[]): string =>
    act(isPublic ? { ...deed, text: commandAtFault(deed, about) } : deed, here, about);
  const cured = cureAfter(it, cure);
  // Calls that ran side by side with it are no answer to its error.
  const next = !isPublic && it.next.find((deed) => deed.line >= line);
  return compact([
    `The agent ${shown(call, call.line, compact(signs.map(({ command }) => command)))}${where}`,
    call.output ? `It got ${quoted(quote)}` : 'It failed',
    cured ? `Then it ${shown(cured, line, [cure])}, which worked` : told('Then it', next, line),
  ]);
}

function messageBeats(it: MessageOccurrence, to: Reader): string[] {
  const { quote, review, before, reply, next, line } = it;
  const said = `The ${review ? 'reviewer' : it.speaker} said`;
  if (to === 'public') return [`${said} (words not quoted here)`];
  const changed = review?.diff?.split('\n').at(-1)?.slice(1).trim();
  if (review)
    return compact([changed && `The diff had ${quoted(changed)}`, `${said} ${quoted(quote)}`]);
  return compact([
    told('The agent', before.at(-1), line),
    reply && `The agent said ${quoted(reply.text)}${lineUnless(line, reply)}`,
    `${said} ${quoted(quote)}`,
    told('Then the agent', next[0], line),
  ]);
}

/** The cause is quoted because logs expire. */
function ciBeats({ failure, agent, fix }: CiEvidence): string[] {
  const { paths = [] } = fix ?? {};
  const job = code(clip(failure.job, 80));
  const more = paths.length > 3 ? ` and ${paths.length - 3} more` : '';
  return compact([
    agent &&
      `The agent had ${agent.ranCheck ? '' : 'not '}run the check since its last edit${agent.claimedSuccess ? ', and reported success' : ''}`,
    sentences(`The job ${job} failed with`, failure.cause && quoted(failure.cause)),
    paths[0] && `It passed after a change to ${paths.slice(0, 3).map(code).join(', ')}${more}`,
  ]);
}

/** A call with its outcome, if there is one. */
function told(subject: string, deed: Deed | false | undefined, here: number): string {
  return deed ? `${subject} ${act(deed, here)}${OUTCOMES[deed.outcome] ?? ''}` : '';
}

/** A call in few words. Of a long command line, only the part that holds one of `about`, or its first work. */
function act(deed: Deed, here: number, about: string[] = []): string {
  const { text, kind, tool, outcome } = deed;
  const did = (verb: string, what: string): string =>
    `${verb} ${quoted(what)}${lineUnless(here, deed)}`;
  const path = (kind === 'edit' || kind === 'read') && commandAtFault(deed).slice(tool.length + 1);
  if (path && OUTCOMES[outcome]) return did(`tried to ${kind}`, path);
  if (path) return did(kind === 'edit' ? 'edited' : 'read', path);
  if (kind !== 'shell') return did('called', tool);
  const parts = splitCommand(text);
  const named = parts.find(({ words }) => about.some((it) => holds(words.join(' '), it)));
  const part = named ?? parts.find(isWork);
  if (!part || (text.length <= 80 && !text.includes('\n'))) return did('ran', withoutMessage(text));
  // The error may come from another part.
  const isUnsure = !named && parts.length > 1 && outcome === 'failed';
  return did(isUnsure ? 'ran a command line with' : 'ran', withoutMessage(part.words.join(' ')));
}

/** `here` is the line that the story's heading gives. */
function lineUnless(here: number, { line }: { line: number }): string {
  return line === here ? '' : ` (line ${line})`;
}
