import { posix } from 'node:path';
import { compact, range, uniq, uniqBy } from 'es-toolkit';
import { groupBy, remembering } from '../base/lists.ts';
import { clip, oneLine, plural } from '../base/text.ts';
import type { CiEvidence, Deed, MessageOccurrence, Occurrence } from '../record/occurrence.ts';
import { wentWrong } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { short } from '../record/story.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

// How the record reads to the model. `room` is how many characters a command or a message may take.

function ending(text: string, room: number): string {
  return oneLine(text).slice(-room).toWellFormed();
}

export function dayOf(at?: string): string {
  return at?.slice(0, 10) || 'undated';
}

/** Names each independent session by its place in time: `s1` is the oldest. Ids would only cost tokens. */
const labelsOf = remembering(({ roots, messages, ci, failures }: WorkRecord) => {
  const others = [...messages, ...ci, ...failures].map(({ session }) => session.rootId);
  const ids = uniq([...roots.map(({ id }) => id), ...others]);
  return new Map(ids.map((id, index) => [id, `s${index + 1}`]));
});

export function overviewOf({ roots, sessions, reviews, people }: WorkRecord): string {
  const byAgent = groupBy(roots, ({ format }) => AGENT_NAMES[format]);
  const agents = [...byAgent].map(([name, { length }]) => `${length} of ${name}`);
  const days = uniq([roots[0], roots.at(-1)].map((it) => dayOf(it?.startedAt))).join(' to ');
  const uploaders = uniq(compact([...people.values()])).length;
  const facts = compact([
    `${plural(roots.length, 'independent session')} (${agents.join(', ') || 'none'}), ${days}, s1 the oldest`,
    `${plural(uniq(compact(sessions.map((it) => it.checkout))).length, 'checkout')} (a worktree is one too)`,
    uploaders > 0 && `${uploaders} people`,
    reviews.length > 0 && plural(reviews.length, 'reviewed pull request'),
  ]);
  return `${facts.join('; ')}. $REPO is the checkout, and … marks cut text.`;
}

/** `calls` is how many of the calls that came next are shown. */
export function occurrenceAsText(it: Occurrence, all: WorkRecord, room: number, calls = 0): string {
  const place = `${labelsOf(all).get(it.session.rootId) ?? 's0'} ${dayOf(it.at)}`;
  if (it.kind === 'ci') return `${place} ${ciAsText(it.ci, room)}`;
  if (it.kind === 'message') {
    const then = calls > 0 && deedsIn(it.next).join('; ');
    return `${place} ${messageAsText(it, room)}${then ? `\n    then the agent ${then}` : ''}`;
  }
  const { call, quote, next, session } = it;
  const output = short(call.output, room * 1.2);
  const isTelling = output.includes(oneLine(quote).slice(0, 60)) || !wentWrong(call);
  const result = isTelling ? output : `${short(quote, room)} … ${short(call.output, room / 2)}`;
  const who = session.subagent ? ` by the subagent ${session.subagent}` : '';
  const minutes = it.ms >= 60_000 ? ` after ${Math.round(it.ms / 60_000)} min` : '';
  const later = next.slice(0, calls).map((deed) => {
    const moved = deed.folder === call.folder ? '' : folderNote(deed) || ' in the root';
    const outcome = deed.outcome === 'unknown' && deed.output ? 'no exit code' : deed.outcome;
    const end = calls > 1 && ending(deed.output, room / 3);
    return `then${moved}: ${short(deed.text, room * 0.8)} => ${outcome}${end ? `: …${end}` : ''}`;
  });
  const ran = `${place}${who}${folderNote(call)}: ${short(call.text, room)}`;
  return [ran, `${call.outcome}${minutes}: ${result}`, ...later].join('\n    ');
}

function folderNote({ folder }: Deed): string {
  return folder === '.' ? '' : ` in ${short(folder, 80)}`;
}

function ciAsText({ failure, isFlaky, agent, fix }: CiEvidence, room: number): string {
  return compact([
    `CI step: ${short(failure.command, room)}`,
    `failed${isFlaky ? ', and then passed on the same commit' : ''}: ${short(failure.excerpt, room * 2)}`,
    agent && `the agent had ${agent.ranCheck ? '' : 'not '}run that check since its last edit`,
    fix && `this turned it green: ${short(fix.patch, room * 1.5)}`,
  ]).join('\n    ');
}

/** A message, after what the agent had just done. */
export function messageAsText(message: MessageOccurrence, room: number): string {
  const { quote, speaker, before, reply, review } = message;
  if (speaker !== 'person') return `the agent: ${short(quote, room)}`;
  if (review) {
    const where = review.path && ` on ${review.path}, at \`${short(review.diff ?? '', room / 4)}\``;
    return `(in a review of the agent's pull request${where ?? ''}) » ${short(quote, room)}`;
  }
  const last = before.at(-1);
  const end = reply && ending(reply.text, room / 4);
  const did = compact([...deedsIn(before), end && `said "…${end}"`]).join('; ');
  const context = last?.outcome === 'denied' ? `was stopped at ${short(last.text, room / 4)}` : did;
  if (!context) return `(opens) » ${short(quote, room / 2)}`;
  return `(agent ${context}) » ${short(quote, room)}`;
}

/** What some calls amount to: the last files edited, and the last commands that did any work. */
function deedsIn(deeds: Deed[]): string[] {
  const edits = deeds.filter(({ kind }) => kind === 'edit');
  const edited = edits.map(({ text }) => posix.basename(text.split(' ')[1] ?? ''));
  const ran = deeds.flatMap(({ kind, text, tool }) => {
    if (kind === 'shell') return splitCommand(text).filter(isWork).map(nameOf);
    return kind === 'other' ? tool : [];
  });
  const last = (verb: string, names: string[], count: number): string | false =>
    names.length > 0 &&
    `${verb} ${clip(uniq(names.toReversed()).slice(0, count).reverse().join(', '), 80)}`;
  return compact([last('edited', edited, 2), last('ran', ran, 3)]);
}

/** At most `count` occurrences, each from another source where there are enough, spread over time and ending with the newest. */
export function examplesOf<T extends Occurrence>(occurrences: T[], count: number): T[] {
  const firsts = uniqBy(occurrences, ({ session }) => session.rootId);
  const pool = firsts.length > 1 ? firsts : occurrences;
  if (pool.length <= count) return pool;
  return range(count).map((it) => pool[Math.round((it * (pool.length - 1)) / (count - 1))] as T);
}
