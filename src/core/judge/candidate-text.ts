import { compact, isNil, omitBy, partition, uniq, uniqBy } from 'es-toolkit';
import { sentences } from '../base/layout.ts';
import { commonest, compareText, groupBy } from '../base/lists.ts';
import { clip, hasWord, listed, plural } from '../base/text.ts';
import { agentsBehind, filesAffecting, reaches } from '../gate/placement.ts';
import { fromRoot } from '../gate/vouching.ts';
import { copiesOf } from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import type { Counted } from '../ledger/entry.ts';
import { decisionOn, keysFor } from '../ledger/ledger.ts';
import { tagged } from '../model.ts';
import { callsAmong, countSources, sourceNoun, wentWell } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { isProbe, isWork, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { holds, recencyOf, sessionsDoingRight, workedAnyway } from '../signs.ts';
import { namesOfWork } from './counts.ts';
import type { Grounds } from './grounds.ts';
import { shownWhole } from './harness-text.ts';
import { dayOf, examplesOf, occurrenceAsText, overviewOf, short } from './wording.ts';

// What the editor is shown of each candidate, and of what surrounds them all.

const SHOWN = { habits: 50, calls: 6, messages: 12, mentions: 30, inContext: 4 };

/** `objection` says what was wrong with its last change. */
export type Objected = Counted & { objection?: string };

export function candidatesAsText(candidates: Objected[], all: Counted[], grounds: Grounds): string {
  const texts = candidates.map((it, index) => candidateAsText(it, index + 1, all, grounds));
  return [
    overviewOf(grounds.record),
    tagged('habits', habitsIn(grounds).join('\n') || 'None.'),
    tagged('decided', decisionsIn(all, grounds).join('\n') || 'Nothing yet.'),
    tagged('candidates', texts.join('\n\n') || 'None.'),
  ].join('\n');
}

/** The commands that work in most sessions. A ban that is broken leaves no failure. */
function habitsIn({ record, harness }: Grounds): string[] {
  const uses = record.calls
    .filter(({ call }) => call.kind === 'shell' && wentWell(call))
    .flatMap(({ call, session }) => splitCommand(call.text).map((ran) => ({ ran, session })))
    .filter(({ ran }) => isWork(ran) && !ran.isFilter && !isProbe(ran));
  const habits = [...groupBy(uses, ({ ran }) => nameWithFlags(ran))]
    .map(([name, own]) => ({ name, own, sources: countSources(own) }))
    .filter(({ sources }) => sources >= Math.min(harness.settings.threshold, record.roots.length))
    .sort((a, b) => b.sources - a.sources || compareText(a.name, b.name));
  return habits.slice(0, SHOWN.habits).map(({ name, own, sources }) => {
    const typed = commonest(own.map(({ ran }) => ran.words.join(' '))) ?? '';
    return `${sources}: ${name}${typed === name ? '' : `, such as ${short(typed, 70)}`}`;
  });
}

function nameWithFlags(ran: Segment): string {
  const flags = uniq(ran.args.flatMap((arg) => /^--?[a-z][\w-]*/i.exec(arg)?.[0] ?? []));
  return [typedName({ ...ran, program: fromRoot(ran.path) }), ...flags.slice(0, 3)].join(' ');
}

/** The ledger's title comes first, since a decision's may have been worded for the public. */
function decisionsIn(all: Counted[], { decisions = [] }: Grounds): string[] {
  return uniqBy(decisions.toReversed(), ({ id }) => id).flatMap(({ id, state, ...decision }) => {
    const title = all.find((it) => it.id === id)?.title || decision.title;
    const change = decision.change && `Its change: ${clip(decision.change, 300)}`;
    return title ? sentences(`${id} (${state}):`, title, change) : [];
  });
}

/** The occurrences that the editor sees of a candidate. */
export function shownOf({ occurrences }: Counted): Counted['occurrences'] {
  const [said, done] = partition(occurrences, ({ kind }) => kind === 'message');
  return [...examplesOf(done, SHOWN.calls), ...examplesOf(said, SHOWN.messages)];
}

function candidateAsText(it: Objected, number: number, all: Counted[], grounds: Grounds): string {
  const { record, decisions = [], isWanted } = grounds;
  const signs = it.signs.map((sign) => JSON.stringify(omitBy(sign, isNil))).join(' ');
  const decision = decisionOn({ keys: keysFor(it, all, decisions) }, decisions);
  const { amendments = [], addition, hook } = it.ruling?.draft ?? it.certain?.draft ?? {};
  const amended = amendments.map(({ path, line, after }) => `${path}:${line}| ${after}`);
  const written = compact([...amended, addition?.rule, hook && JSON.stringify(hook.rule)]);
  const examples = shownOf(it).map((own, index) => {
    const room = own.kind === 'message' ? 640 : 360;
    return `  ${number}.${index + 1} ${occurrenceAsText(own, record, room, 3)}`;
  });
  return compact([
    `## ${number}. ${it.title}`,
    countsOf(it, record),
    signs && `Signs: ${signs}`,
    isWanted?.(it.id) && 'A maintainer asks for a change against it, however few the cases.',
    decision?.state === 'merged' &&
      `It has gone on since ${decision.id} was merged, on ${dayOf(decision.at)}. Only a hook can follow that.`,
    it.objection &&
      `The last change was refused, because it would ${it.objection}. It was:\n${written.join('\n')}`,
    ...examples,
    ...mentionsFor(it, grounds),
  ]).join('\n');
}

function countsOf(it: Counted, record: WorkRecord): string {
  const { occurrences, signs } = it;
  const { lastSeen, sessionsSince } = recencyOf(occurrences, record);
  const origins = occurrences.map(({ session }) => session);
  const people = uniq(origins.flatMap(({ id }) => record.people.get(id) ?? [])).length;
  const checkouts = uniq(origins.flatMap(({ checkout }) => checkout ?? [])).length;
  const agents = agentsBehind(occurrences).map((format) => AGENT_NAMES[format]);
  const sources = countSources(occurrences);
  const rate = sources / Math.max(record.sessionCount - sessionsSince, sources);
  // Where no sign names a command, the calls that failed tell what the job was.
  const job = commonest(callsAmong(occurrences).flatMap(({ call }) => namesOfWork(call)));
  const ofJob = { command: job, among: 'all calls' } as const;
  const named = signs.some(({ command }) => command) ? signs : [ofJob];
  const right = job && sessionsDoingRight({ ...it, signs: named }, record);
  const worked = workedAnyway(signs, record);
  const last = worked.at(-1);
  return sentences(
    `${plural(occurrences.length, 'time')} in ${plural(sources, sourceNoun(occurrences))}, ${dayOf(occurrences[0]?.at)} to ${dayOf(lastSeen)};`,
    `${listed(agents)}; ${plural(checkouts, 'checkout')}${people > 0 ? `; ${people} of the people` : ''}.`,
    sessionsSince === 0
      ? 'No session has begun since.'
      : `${plural(sessionsSince, 'session')} began after the last: at its earlier rate ${Math.round(rate * sessionsSince)} of them would have shown it, if they did that kind of work.`,
    right &&
      `Such a command ran without the mistake in ${right.until} sessions before the last, and in ${right.since} since.`,
    last &&
      `Commands like the signs' also worked, with another output, ${plural(worked.length, 'time')}, lastly on ${dayOf(last.at)}: ${short(last.call.text, 160)}`,
  );
}

/** The lines of skills, commands and nested files that name what a candidate is about, then those of the folders where it happened. */
function mentionsFor({ signs, terms = [], occurrences }: Counted, grounds: Grounds): string[] {
  const { harness } = grounds;
  const whole = shownWhole(grounds);
  const isShown = (path: string): boolean =>
    whole.includes(path) || copiesOf(path, harness).some((it) => it < path);
  const places = linesIn(new Map([...harness.files].filter(([path]) => !isShown(path))));
  const names = (text: string, term: string): boolean =>
    term.includes('*') ? holds(text, term) : hasWord(text.toLowerCase(), term.toLowerCase());
  // A rare term says more than one that stands everywhere.
  const hits = uniq([...terms, ...signs.flatMap(({ command }) => command ?? [])])
    .map((term) => places.filter(({ line }) => term.length > 2 && names(line.text, term)))
    .sort((a, b) => a.length - b.length);
  const inEffect = filesAffecting(occurrences, harness);
  const all = uniq([...hits.flat(), ...places.filter(({ path }) => inEffect.has(path))]);
  const lines = all.slice(0, SHOWN.mentions).map((place, index) => {
    const { path, line } = place;
    const blind = agentsBehind(occurrences).filter((it) => !reaches([path], it, harness));
    const note = blind[0] ? ` (not loaded by ${listed(blind.map((it) => AGENT_NAMES[it]))})` : '';
    const context = outline(index < SHOWN.inContext ? (harness.files.get(path) ?? '') : '')
      .slice(Math.max(line.number - 4, 0), line.number + 2)
      .filter(({ number, text }) => number !== line.number && text.trim())
      .map(({ number, text }) => `\n      ${number}| ${clip(text, 160)}`);
    return redact(`  also at ${placeOf(place)}${note}| ${clip(line.text, 420)}${context.join('')}`);
  });
  const more = all.length - lines.length;
  return more > 0 ? [...lines, `  and at ${more} more lines`] : lines;
}
