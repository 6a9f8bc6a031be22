import { difference, uniq, uniqBy } from 'es-toolkit';
import { sentences } from '../base/layout.ts';
import { commonest, compareText, groupBy } from '../base/lists.ts';
import { clip, hasWord, listed, plural } from '../base/text.ts';
import { agentsLeftOut, filesAffecting } from '../gate/placement.ts';
import { fromRoot } from '../gate/vouching.ts';
import { copiesOf } from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import type { Counted } from '../ledger/entry.ts';
import { tagged } from '../model.ts';
import {
  callsAmong,
  countSources,
  type Occurrence,
  sourceNoun,
  wentWell,
} from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { isProbe, isWork, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { holds, recencyOf, sessionsDoingRight, workedAnyway } from '../signs.ts';
import { namesOfWork } from './counts.ts';
import type { Grounds } from './grounds.ts';
import { shownWhole } from './harness-text.ts';
import { dayOf, examplesOf, occurrenceAsText, short } from './wording.ts';

// What the editor is shown of each candidate, and of what surrounds them all.

const SHOWN = { habits: 50, calls: 6, messages: 12, mentions: 30, inContext: 4 };

/** The commands that work in most sessions. A ban that is broken leaves no failure. */
export function habitsAsText({ record, harness }: Grounds): string {
  const uses = record.calls
    .filter(({ call }) => call.kind === 'shell' && wentWell(call))
    .flatMap(({ call, session }) =>
      splitCommand(call.text).map((segment) => ({ segment, session })),
    )
    .filter(({ segment }) => isWork(segment) && !segment.isFilter && !isProbe(segment));
  const fewest = Math.min(harness.settings.threshold, record.roots.length);
  const habits = [...groupBy(uses, ({ segment }) => nameWithFlags(segment))]
    .filter(([, own]) => countSources(own) >= fewest)
    .sort(([a, ofA], [b, ofB]) => countSources(ofB) - countSources(ofA) || compareText(a, b));
  const lines = habits.slice(0, SHOWN.habits).map(([name, own]) => {
    const typed = commonest(own.map(({ segment }) => segment.words.join(' '))) ?? '';
    return `${countSources(own)}: ${name}${typed === name ? '' : `, such as ${short(typed, 70)}`}`;
  });
  return tagged('habits', lines.join('\n') || 'None.');
}

function nameWithFlags(segment: Segment): string {
  const flags = uniq(segment.args.flatMap((arg) => /^--?[a-z][\w-]*/i.exec(arg)?.[0] ?? []));
  return [typedName({ ...segment, program: fromRoot(segment.path) }), ...flags.slice(0, 3)].join(
    ' ',
  );
}

/** The ledger's title comes first, since a decision's may have been worded for the public. */
export function decisionsAsText(all: Counted[], { decisions = [] }: Grounds): string {
  const lines = uniqBy(decisions.toReversed(), ({ id }) => id)
    .map((it) => ({ ...it, title: all.find(({ id }) => id === it.id)?.title || it.title }))
    .filter(({ title }) => title)
    .map(
      ({ id, state, title, change }) =>
        `${id} (${state}): ${title}${change ? ` Its change: ${clip(change, 300)}` : ''}`,
    );
  return tagged('decided', lines.join('\n') || 'Nothing yet.');
}

/** The occurrences that the editor sees of a candidate. */
export function shownOf({ occurrences }: Counted): Occurrence[] {
  const said = occurrences.filter(({ kind }) => kind === 'message');
  return [
    ...examplesOf(difference(occurrences, said), SHOWN.calls),
    ...examplesOf(said, SHOWN.messages),
  ];
}

export function candidateAsText(
  it: Counted,
  number: number,
  grounds: Grounds,
  notes: string[],
): string {
  const { record } = grounds;
  const examples = shownOf(it).map(
    (occurrence, index) =>
      `  ${number}.${index + 1} ${occurrenceAsText(occurrence, record, occurrence.kind === 'message' ? 640 : 360, 3)}`,
  );
  const signs = it.signs.map((sign) =>
    JSON.stringify(sign, (_name, value: unknown) => value ?? undefined),
  );
  return [
    `## ${number}. ${it.title}`,
    countsOf(it, record),
    ...(signs.length > 0 ? [`Signs: ${signs.join(' ')}`] : []),
    ...notes,
    ...examples,
    ...mentionsFor(it, grounds),
  ].join('\n');
}

function countsOf(it: Counted, record: WorkRecord): string {
  const { occurrences, signs } = it;
  const { lastSeen, sessionsSince } = recencyOf(occurrences, record);
  const origins = occurrences.map(({ session }) => session);
  const people = uniq(origins.flatMap(({ id }) => record.people.get(id) ?? [])).length;
  const checkouts = uniq(origins.flatMap(({ checkout }) => checkout ?? [])).length;
  const agents = uniq(origins.map(({ format }) => AGENT_NAMES[format]));
  const sources = countSources(occurrences);
  const rate = sources / Math.max(record.sessionCount - sessionsSince, sources);
  // Where no sign names a command, the calls that failed tell what the job was.
  const job = commonest(callsAmong(occurrences).flatMap(({ call }) => namesOfWork(call)));
  const named = signs.some(({ command }) => command)
    ? signs
    : [{ command: job, among: 'all calls' as const }];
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
function mentionsFor(
  { signs, terms = [], occurrences }: Counted,
  { record, harness }: Grounds,
): string[] {
  const whole = shownWhole(record, harness);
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
    const blind = agentsLeftOut([path], occurrences, harness).map((it) => AGENT_NAMES[it]);
    const note = blind.length > 0 ? ` (not loaded by ${listed(blind)})` : '';
    const near = outline(harness.files.get(path) ?? '').slice(
      Math.max(line.number - 4, 0),
      line.number + 2,
    );
    const around = near.filter(
      (it) => it.number !== line.number && it.text.trim() && index < SHOWN.inContext,
    );
    const context = around.map(({ number, text }) => `\n      ${number}| ${clip(text, 160)}`);
    return redact(`  also at ${placeOf(place)}${note}| ${clip(line.text, 420)}${context.join('')}`);
  });
  return all.length > lines.length
    ? [...lines, `  and at ${all.length - lines.length} more lines`]
    : lines;
}
