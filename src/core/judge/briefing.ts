import { posix } from 'node:path';
import { isRecord, parseJson } from '../base/json.ts';
import { sentences } from '../base/layout.ts';
import { commonest, compareText, groupBy, unique, uniqueBy } from '../base/lists.ts';
import { clip, hasWord, listed, oneLine, plural } from '../base/text.ts';
import { agentsLeftOut } from '../gate/placement.ts';
import { fromRoot } from '../gate/vouching.ts';
import {
  generatedFrom,
  GIT_HOOK_FILES,
  type Harness,
  realPath,
  TASK_FILES,
  WORKFLOW,
} from '../harness/harness.ts';
import { linesAddedSince } from '../harness/line-age.ts';
import { copiesOf, filesLoadedBy, LOADED_NAMES, pointedToBy } from '../harness/loading.ts';
import { outline } from '../harness/outline.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { HOOK_FILES } from '../harness/wiring.ts';
import type { Counted } from '../ledger/entry.ts';
import { tagged } from '../model.ts';
import { countSources, type Occurrence, sourceNoun } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { isProbe, isProjectCheck, isWork, typedName } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { holds, recencyOf, sessionsDoingRight, workedAnyway } from '../signs.ts';
import type { Grounds } from './grounds.ts';
import { dayOf, examplesOf, occurrenceAsText, short } from './wording.ts';

// What the editor is shown of the harness, and of each candidate.

const ROOM = { instructions: 90_000, tasks: 5000, config: 1500, unloaded: 30_000, line: 420 };
const SHOWN = { files: 60, checks: 20, habits: 50, mentions: 30, calls: 6, messages: 12 };

/** Who loads what, the files that are always loaded, and the repository's tasks, hooks and checks. */
export async function harnessAsText({
  record,
  harness,
}: Pick<Grounds, 'record' | 'harness'>): Promise<string> {
  const { files, links, configs, tree, settings } = harness;
  const formats = agentsOf(record);
  const loaded = shownWhole(record, harness);
  const others = [...files.keys()].filter((it) => !loaded.includes(it) && files.get(it)?.trim());
  const top = unique([...tree].map((it) => it.replace(/\/.*/, '/'))).sort();
  const facts = [
    ...formats.map(
      (it) =>
        `${AGENT_NAMES[it]} always loads: ${filesLoadedBy(it, harness).join(', ') || 'nothing'}`,
    ),
    ...[...links].slice(0, SHOWN.files).map(([path, target]) => `${path} is a link to ${target}`),
    `Loaded only on demand, or in their folder: ${some(others, SHOWN.files)}`,
    `In the root: ${some(top, SHOWN.files * 2)}`,
    `Lock files: ${some(
      [...tree].filter((it) => /(?:^|\/)[\w.-]*(?:[.-]lock(?:\.\w+|b)?|go\.sum)$/.test(it)),
      10,
    )}`,
    `Tasks: ${clip(tasksOf(configs).join('\n  '), ROOM.tasks) || 'none'}`,
    `Checks found in CI's workflows: ${some(checksOf(configs), SHOWN.checks)}`,
    ...[...HOOK_FILES, ...GIT_HOOK_FILES, '.gitignore'].flatMap((path) => {
      const text = oneLine(configs.get(path) ?? '');
      return text.length > 2 ? `${path}: ${clip(text, ROOM.config)}` : [];
    }),
    `The settings allow: ${settings.changes.filter((it) => ['amend', 'add', 'hook'].includes(it)).join(', ')}`,
  ];
  const since = record.roots[0]?.startedAt;
  const texts = await Promise.all(
    loaded.map(async (path) => {
      const twin = loaded.find(
        (it) => copiesOf(path, harness).includes(it) && loaded.indexOf(it) < loaded.indexOf(path),
      );
      if (twin) return `=== ${path}: a copy of ${twin}`;
      // Of a file that mostly repeats an earlier one, only the lines that differ are shown.
      const earlier = new Set(
        loaded.slice(0, loaded.indexOf(path)).flatMap((it) => files.get(it)?.split(/\r?\n/) ?? []),
      );
      const own = outline(files.get(path) ?? '').filter(({ text }) => text.trim());
      const isEcho = own.filter(({ text }) => earlier.has(text)).length > 0.8 * own.length;
      const added = since ? await linesAddedSince(path, since, harness) : new Map<string, string>();
      const lines = own.flatMap(({ number, text, isLocked }) => {
        const notes = [
          isLocked && 'locked',
          added.has(text.trim()) && `added ${added.get(text.trim())}`,
        ].filter(Boolean);
        return !(isEcho && earlier.has(text))
          ? `${number}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}| ${text}`
          : [];
      });
      return [
        `=== ${path}${noteOn(path, harness)}${isEcho ? ' (it has nearly the same lines as a file above, and these differ)' : ''}`,
        ...lines,
      ].join('\n');
    }),
  );
  const instructions = texts.join('\n') || 'These agents load no instruction file yet.';
  const cut = instructions.length > ROOM.instructions ? '\n(The rest is cut.)' : '';
  return tagged(
    'harness',
    redact([...facts, clip(instructions, ROOM.instructions) + cut].join('\n')),
  );
}

function agentsOf({ roots }: WorkRecord): Format[] {
  return roots.length > 0 ? unique(roots.map(({ format }) => format)).sort() : ['text'];
}

/** The files that these agents always load, and a short one for other agents, which may say it already. */
function shownWhole(record: WorkRecord, harness: Harness): string[] {
  const loaded = agentsOf(record).flatMap((it) => filesLoadedBy(it, harness));
  const others = LOADED_NAMES.flatMap((it) => realPath(harness, it) ?? []).filter((it) => {
    const { length } = harness.files.get(it)?.trim() ?? '';
    return length > 0 && length <= ROOM.unloaded;
  });
  return unique([...loaded.flatMap((it) => [it, pointedToBy(it, harness) ?? it]), ...others]);
}

function noteOn(path: string, harness: Harness): string {
  const copies = copiesOf(path, harness);
  if (generatedFrom(path, harness.files.get(path)))
    return ' (generated: code moves an edit to its source)';
  return copies.length > 0 ? ` (code makes the same edit in ${some(copies, 3)})` : '';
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
    const tasks = file
      ? scripts.map(([name, it]) =>
          path.includes('/') ? name : `${name} (${clip(String(it), 120)})`,
        )
      : (text.match(/^[a-z][\w./-]*(?=[^\n=]*:(?!=))|(?<=^\[tasks\.).*(?=\])/gim) ?? []);
    return tasks.length > 0 ? `${path}: ${unique(tasks).join(', ')}` : [];
  });
}

function checksOf(configs: Map<string, string>): string[] {
  const lines = [...configs].flatMap(([path, text]) =>
    WORKFLOW.test(path) ? text.split('\n') : [],
  );
  const commands = lines
    .map((it) => it.replace(/^[\s-]*(?:run: *)?/, ''))
    .filter((it) => /^[a-z.][\w./-]* /.test(it));
  return unique(commands.filter((it) => splitCommand(it).some(isProjectCheck))).map(
    (it) => `\`${clip(it, 100)}\``,
  );
}

/** The commands that work in most sessions. A ban that is broken leaves no failure. */
export function habitsAsText({ record, harness }: Grounds): string {
  const uses = record.calls.flatMap((it) =>
    it.call.kind === 'shell' && it.call.outcome === 'ok'
      ? splitCommand(it.call.text)
          .filter((segment) => isWork(segment) && !segment.isFilter && !isProbe(segment))
          .map((segment) => {
            const flags = segment.args.flatMap((arg) => /^--?[a-z][\w-]*/i.exec(arg)?.[0] ?? []);
            return {
              session: it.session,
              typed: segment.words.join(' '),
              name: [
                typedName({ ...segment, program: fromRoot(segment.path) }),
                ...unique(flags).slice(0, 3),
              ].join(' '),
            };
          })
      : [],
  );
  const habits = [...groupBy(uses, ({ name }) => name)]
    .map(([, own]) => ({
      name: short(commonest(own.map(({ typed }) => typed)) ?? '', 70),
      sources: countSources(own),
    }))
    .filter(({ sources }) => sources >= Math.min(harness.settings.threshold, record.roots.length))
    .sort((a, b) => b.sources - a.sources || compareText(a.name, b.name));
  return tagged(
    'habits',
    habits
      .slice(0, SHOWN.habits)
      .map((it) => `${it.sources}: ${it.name}`)
      .join('\n') || 'None.',
  );
}

export function decisionsAsText({ decisions = [] }: Grounds): string {
  const lines = uniqueBy(decisions.toReversed(), ({ id }) => id)
    .filter(({ title }) => title)
    .map(
      ({ id, state, title, change }) =>
        `${id} (${state}): ${title}${change ? ` Its change: ${clip(change, 300)}` : ''}`,
    );
  return tagged('decided', lines.join('\n') || 'Nothing yet.');
}

/** The occurrences that the editor sees of a candidate. */
export function shownOf({ occurrences }: Counted): Occurrence[] {
  const [said, others] = [true, false].map((is) =>
    occurrences.filter(({ kind }) => (kind === 'message') === is),
  );
  return [...examplesOf(others ?? [], SHOWN.calls), ...examplesOf(said ?? [], SHOWN.messages)];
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
      `  ${number}.${index + 1} ${occurrenceAsText(occurrence, record, occurrence.kind === 'message' ? 640 : 280, 3)}`,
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
  const count = (of: (it: Occurrence) => string | undefined): number =>
    unique(occurrences.flatMap((own) => of(own) ?? [])).length;
  const people = count(({ session }) => record.people.get(session.id));
  const agents = unique(occurrences.map(({ session }) => AGENT_NAMES[session.format]));
  const worked = workedAnyway(signs, record);
  const [example] = worked.slice(-1);
  const sources = countSources(occurrences);
  const expected = Math.round(
    (sessionsSince * sources) / Math.max(record.sessionCount - sessionsSince, sources),
  );
  return sentences(
    `${plural(occurrences.length, 'time')} in ${plural(sources, sourceNoun(occurrences))}, ${dayOf(occurrences[0]?.at)} to ${dayOf(lastSeen)};`,
    `${listed(agents)}; ${plural(
      count(({ session }) => session.checkout),
      'checkout',
    )}${people > 0 ? `; ${people} of the people` : ''}.`,

    `${plural(sessionsSince, 'session')} began after the last. At its earlier rate, ${expected} of them would have shown it${signs.length > 0 ? `; ${sessionsDoingRight(it, record).since} ran such a command without it` : ''}.`,
    example &&
      `Commands like the signs' also worked, with another output, ${plural(worked.length, 'time')}, lastly on ${dayOf(example.at)}: ${short(example.call.text, 160)}`,
  );
}

/** The lines of skills, commands and nested files that name what a candidate is about. */
function mentionsFor(
  { signs, terms = [], occurrences }: Counted,
  { record, harness }: Grounds,
): string[] {
  const loaded = shownWhole(record, harness);
  const others = new Map([...harness.files].filter(([path]) => !loaded.includes(path)));
  const places = linesIn(others);
  const patterns = unique([...terms, ...signs.flatMap(({ command }) => command ?? [])]).filter(
    (it) => it.length > 2,
  );
  // A rare term says more than one that stands everywhere.
  const hits = patterns
    .map((it) =>
      places.filter(({ line }) =>
        it.includes('*')
          ? holds(line.text, it)
          : hasWord(line.text.toLowerCase(), it.toLowerCase()),
      ),
    )
    .sort((a, b) => a.length - b.length);
  const all = unique(hits.flat()).filter(
    ({ path }) => !copiesOf(path, harness).some((it) => it < path),
  );
  const shown = all
    .slice(0, SHOWN.mentions)
    .sort((a, b) => compareText(a.path, b.path) || a.line.number - b.line.number);
  const lines = shown.map((it) => {
    const blind = agentsLeftOut([it.path], occurrences, harness).map((agent) => AGENT_NAMES[agent]);
    const note = blind.length > 0 ? ` (not loaded by ${listed(blind)})` : '';
    return `  also at ${placeOf(it)}${note}| ${clip(redact(it.line.text), ROOM.line)}`;
  });
  return all.length > shown.length
    ? [...lines, `  and at ${all.length - shown.length} more lines`]
    : lines;
}
