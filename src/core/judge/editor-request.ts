import { posix } from 'node:path';
import { compact, difference, isNil, omitBy, partition, uniq, uniqBy } from 'es-toolkit';
import { isRecord, parseJson } from '../base/json.ts';
import { sentences } from '../base/layout.ts';
import { commonest, compareText, groupBy } from '../base/lists.ts';
import { clip, hasWord, listed, oneLine, plural } from '../base/text.ts';
import { agentsBehind, filesAffecting, reaches } from '../gate/placement.ts';
import { fromRoot } from '../gate/vouching.ts';
import { generatedFrom, GIT_HOOK_FILES, linesIn } from '../harness/harness.ts';
import { placeOf, realPath, WORKFLOW } from '../harness/harness.ts';
import { linesAddedSince } from '../harness/line-age.ts';
import { copiesOf, filesLoadedBy, LOADED_NAMES, pointedToBy } from '../harness/loading.ts';
import { wayBackFrom } from '../harness/move.ts';
import { outline } from '../harness/outline.ts';
import { TASK_FILES } from '../harness/scripts.ts';
import { HOOK_FILES } from '../harness/wiring.ts';
import { type Counted, decisionOn, keysFor } from '../ledger/ledger.ts';
import { tagged } from '../model.ts';
import { callsAmong, countSources, sourceNoun, wentWell } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { short } from '../record/story.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { isProbe, isProjectCheck, isWork, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { holds, recencyOf, sessionsDoingRight, workedAnyway } from '../signs.ts';
import { namesOfWork } from './counts.ts';
import type { Grounds, Judging } from './grounds.ts';
import { dayOf, examplesOf, occurrenceAsText, overviewOf } from './wording.ts';

// What the editor is shown: the harness, and then each candidate with what surrounds them all.

const ROOM = { instructions: 90_000, tasks: 5000, config: 1500, unloaded: 30_000 };
const LISTED = { files: 60, locks: 10, checks: 20 };
const SHOWN = { habits: 50, calls: 6, messages: 12, mentions: 30, inContext: 4 };
const LOCK_FILE = /(?:[.-]lock(?:\.\w+|b)?|\bgo\.sum)$/;
/** A target of a Makefile or a justfile, or mise's `[tasks.NAME]`. */
const TASK_NAME = /^[a-z][\w./-]*(?=[^\n=]*:(?!=))|(?<=^\[tasks\.).*(?=\])/gim;
const WAS_MOVED = "was once always loaded. Code moves it back if a mistake's saidAt is in it";

/** Who loads what, the repository's tasks, hooks and checks, and the files that are always loaded. */
export async function harnessAsText(grounds: Grounds): Promise<string> {
  const { record, harness } = grounds;
  const { files, links, configs, tree, settings } = harness;
  const whole = shownWhole(grounds);
  const others = [...files.keys()].filter((it) => !whole.includes(it) && files.get(it)?.trim());
  const top = uniq([...tree].map((it) => it.replace(/\/.*/, '/'))).sort();
  const [locks, checks] = [[...tree].filter((it) => LOCK_FILE.test(it)), checksOf(configs)];
  const loadedBy = (it: Format): string => some(filesLoadedBy(it, harness), LISTED.files);
  const facts = [
    ...agentsOf(record).map((it) => `${AGENT_NAMES[it]} always loads: ${loadedBy(it)}`),
    ...[...links].slice(0, LISTED.files).map(([path, target]) => `${path} is a link to ${target}`),
    `Loaded only on demand, or in their folder: ${some(others, LISTED.files)}`,
    ...others.filter((it) => wayBackFrom(it, harness)).map((it) => `${it} ${WAS_MOVED}`),
    `In the root: ${some(top, LISTED.files * 2)}`,
    `Lock files: ${some(locks, LISTED.locks)}`,
    `Tasks: ${clip(tasksOf(configs).join('\n  '), ROOM.tasks) || 'none'}`,
    ...(checks.length > 0 ? [`CI runs, among others: ${some(checks, LISTED.checks)}`] : []),
    ...[...HOOK_FILES, ...GIT_HOOK_FILES, '.gitignore'].flatMap((path) => {
      const text = oneLine(configs.get(path) ?? '');
      return text.length > 2 ? `${path}: ${clip(text, ROOM.config)}` : [];
    }),
    `The settings allow these kinds of change: ${difference(settings.changes, ['move']).join(', ')}`,
  ];
  const texts = whole.map((path, index) => fileAsText(path, whole.slice(0, index), grounds));
  const all = (await Promise.all(texts)).join('\n') || 'There is no instruction file yet.';
  const cut = all.length > ROOM.instructions ? '\n(The rest is cut.)' : '';
  return tagged('harness', redact([...facts, clip(all, ROOM.instructions) + cut].join('\n')));
}

/** With line numbers. Of a file that mostly repeats those `above` it, only the lines that differ. */
async function fileAsText(path: string, above: string[], grounds: Grounds): Promise<string> {
  const { record, harness } = grounds;
  const { files } = harness;
  const twin = copiesOf(path, harness).find((it) => above.includes(it));
  if (twin) return `=== ${path}: a copy of ${twin}, which code keeps alike`;
  const earlier = new Set(above.flatMap((it) => files.get(it)?.split(/\r?\n/) ?? []));
  const all = outline(files.get(path) ?? '').filter(({ text }) => text.trim());
  const own = all.filter(({ text }) => !earlier.has(text));
  const isEcho = own.length < all.length / 5;
  const added = await linesAddedSince(path, record.roots[0]?.startedAt ?? '', harness);
  const lines = (isEcho ? own : all).map(({ number, text, isLocked }) => {
    const day = added.get(text.trim());
    return `${number}${isLocked ? ' (locked)' : ''}${day ? ` (added ${day})` : ''}| ${text}`;
  });
  const title = sentences(
    `=== ${path}`,
    generatedFrom(path, files.get(path)) && '(generated: code moves an edit to its source)',
    isEcho && '(it has nearly the same lines as a file above, and these differ)',
  );
  return [title, ...lines].join('\n');
}

export function agentsOf({ roots }: WorkRecord): Format[] {
  return roots.length > 0 ? uniq(roots.map(({ format }) => format)).sort() : ['text'];
}

/** The files that these agents always load, and a short one for other agents, which may say it already. */
function shownWhole({ record, harness }: Grounds): string[] {
  const loaded = agentsOf(record).flatMap((it) => filesLoadedBy(it, harness));
  const others = LOADED_NAMES.flatMap((it) => realPath(harness, it) ?? []).filter((it) => {
    const { length } = harness.files.get(it)?.trim() ?? '';
    return length > 0 && length <= ROOM.unloaded;
  });
  return uniq([...loaded.flatMap((it) => [it, pointedToBy(it, harness) ?? it]), ...others]);
}

function some(names: string[], count: number): string {
  const more = names.length > count ? [plural(names.length - count, 'other')] : [];
  return [...names.slice(0, count), ...more].join(', ') || 'none';
}

/** The root's tasks with what they run, and the names of each package's. */
function tasksOf(configs: Map<string, string>): string[] {
  const files = [...configs].filter(([path]) => TASK_FILES.includes(posix.basename(path)));
  return files.flatMap(([path, text]) => {
    const file = path.endsWith('.json') ? parseJson(text) : undefined;
    const scripts = Object.entries(isRecord(file) && isRecord(file.scripts) ? file.scripts : {});
    const named = scripts.map(([name, run]) => `${name} (${clip(String(run), 120)})`);
    const ofPackage = path.includes('/') ? scripts.map(([name]) => name) : named;
    const tasks = file ? ofPackage : (text.match(TASK_NAME) ?? []);
    return tasks.length > 0 ? `${path}: ${uniq(tasks).join(', ')}` : [];
  });
}

function checksOf(configs: Map<string, string>): string[] {
  const commands = [...configs]
    .flatMap(([path, text]) => (WORKFLOW.test(path) ? text.split('\n') : []))
    .map((it) => it.replace(/^[\s-]*(?:run: *)?/, ''))
    .filter((it) => /^[a-z.][\w./-]* /.test(it) && splitCommand(it).some(isProjectCheck));
  return uniq(commands).map((it) => `\`${clip(it, 100)}\``);
}

/** `objection` says what was wrong with its last change. */
export type Objected = Counted & { objection?: string };

export function candidatesAsText(candidates: Objected[], grounds: Judging): string {
  const texts = candidates.map((it, index) => candidateAsText(it, index + 1, grounds));
  return [
    overviewOf(grounds.record),
    tagged('habits', habitsIn(grounds).join('\n') || 'None.'),
    tagged('decided', decisionsIn(grounds).join('\n') || 'Nothing yet.'),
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
function decisionsIn({ all, decisions = [] }: Judging): string[] {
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

function candidateAsText(it: Objected, number: number, grounds: Judging): string {
  const { all, record, decisions = [], isWanted } = grounds;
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
