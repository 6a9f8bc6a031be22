import { posix } from 'node:path';
import { difference, uniq } from 'es-toolkit';
import { commonest, groupBy } from '../../base/lists.ts';
import { hasWord, plural } from '../../base/text.ts';
import { agentsLeftOut, erringAgents, filesAffecting } from '../../gate/placement.ts';
import { fromRoot } from '../../gate/vouching.ts';
import type { Amendment } from '../../harness/edit.ts';
import type { Harness } from '../../harness/harness.ts';
import { isAboutAnotherPackage } from '../../harness/mentions.ts';
import { linesIn, type Place, placeOf } from '../../harness/places.ts';
import type { Candidate, Certain } from '../../ledger/entry.ts';
import { type NoChange, wait } from '../../ledger/weakness.ts';
import { folderOf } from '../../record/calls.ts';
import {
  type CallOccurrence,
  callsAmong,
  countSources,
  type Occurrence,
  wentWell,
} from '../../record/occurrence.ts';
import { patternOf } from '../../record/recurring.ts';
import { errorKind } from '../../sessions/error-lines.ts';
import { isProbe, isSifting, isWork } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import { holds, occurrencesOf, type Sign, workedAnyway } from '../../signs.ts';
import { type Grounds, ifStopped } from '../grounds.ts';
import { blame, exceptionTo, lineBanning, linePreferring, lineWith } from './blame.ts';
import { enforcing } from './enforcing.ts';

/** Programs that do one another's job. */
const FAMILIES = [/^(?:npm|pnpm|yarn|bun)$/, /^(?:pip[\d.]*|uv|poetry)$/];
/** A word that is not the same on every machine, or that sets a variable: `/opt/x`, `~/bin/x`, `x.exe`, `A=1`. */
const OF_ONE_MACHINE = /^[/~$"']|^[A-Z]:|\.(?:bat|cmd|exe)$|=/;

/** A command that failed, and the very next call, which only opened with other words and passed. */
type Swap = { occurrence: CallOccurrence; from: string; to: string; rest: string[] };

export async function replacedCommands(grounds: Grounds): Promise<Candidate[]> {
  const swaps = grounds.record.failures.flatMap((it) => swapAt(it) ?? []);
  const candidates: Candidate[] = [];
  const groups = [...groupBy(swaps, ({ from, to }) => `${from}\n${to}`).values()].sort(
    (a, b) => b.length - a.length,
  );
  for (const same of groups) {
    // Where every failure was `npm test`, the rule is about that alone.
    const nextWords = uniq(
      same.map(({ rest }) => /^(?: run)? [a-z][\w:./-]*/.exec(` ${rest.join(' ')}`)?.[0] ?? ''),
    );
    const isOpenEnded = !same[0].from.includes(' ') || /(?: run|-m)$/.test(same[0].from);
    const shared = isOpenEnded && nextWords.length === 1 ? nextWords[0] : '';
    const [from, to] = [same[0].from + shared, same[0].to + shared];
    const byError = [
      ...groupBy(
        same.map((it) => it.occurrence),
        ({ quote }) => patternOf(quote),
      ),
    ];
    const unless = holds(to, from) ? to : undefined;
    const signs = byError.map(([output]): Sign => ({
      command: from,
      output: output || undefined,
      unless,
      among: 'failed calls',
    }));
    const swap = { from, to, signs, cure: to, occurrences: occurrencesOf(signs, grounds.record) };
    const sources = Math.max(...byError.map(([, own]) => countSources(own)));
    const { threshold } = grounds.harness.settings;
    // Failures that fit the signs may be enough for a verdict, where the retries are not.
    const isThin = sources < threshold && countSources(swap.occurrences) > sources;
    const doubt = isThin
      ? wait('no fix', 'Too few sessions got past it in the same way.')
      : doubtAbout(swap, grounds);
    const certain = doubt ? { instead: doubt } : await mended(swap, grounds);
    const title = `\`${from}\` fails, and agents retry it as \`${to}\``;
    if (!doubt || doubt.state === 'stopped')
      candidates.push({ by: 'fact', title, signs, cure: to, marks: [], certain });
  }
  return candidates;
}

function swapAt(occurrence: CallOccurrence): Swap | undefined {
  const {
    call,
    next: [next],
    quote,
  } = occurrence;
  const hasPassed = next?.kind === 'shell' && wentWell(next) && !next.output.includes(quote);
  if (call.kind !== 'shell' || call.outcome !== 'failed' || !call.output || !hasPassed)
    return undefined;
  const [was = [], now = []] = [call, next].map(({ text }) =>
    splitCommand(fromRoot(text)).filter(({ isFilter }) => !isFilter),
  );
  const changed = was.flatMap((it, index) =>
    it.words.join() === now[index]?.words.join() ? [] : index,
  );
  const [before, after] = [was[changed[0] ?? -1], now[changed[0] ?? -1]];
  if (
    !before ||
    !after ||
    changed.length > 1 ||
    was.length !== now.length ||
    call.folder !== next.folder
  )
    return undefined;
  // A search of the output hides a failure, and a look at a file or a question cures none.
  if (!isWork(after) || isProbe(after) || splitCommand(next.text).some(isSifting)) return undefined;

  const [a, b] = [before.words, after.words];
  let kept = 0;
  while (kept < Math.min(a.length, b.length) && a.at(-1 - kept) === b.at(-1 - kept)) kept++;
  const [from, to] = [a.slice(0, a.length - kept), b.slice(0, b.length - kept)];
  const [gone, come] = [difference(from, to), difference(to, from)];
  // With nothing after them, the words are another job, unless the error says that the old name does not exist.
  const isRenamed =
    a[0] === b[0] &&
    a.length === b.length &&
    gone.length === 1 &&
    errorKind(quote) === 'usage' &&
    hasWord(quote, gone[0] ?? '');
  // A flag that came or went may force, skip or check less. That takes judgement.
  const isOpening =
    a[0] === b[0]
      ? [...gone, ...come].every((it) => /^[a-z][\w:-]*$/i.test(it)) && from.length <= 3
      : true;
  // Another tool or subcommand does another job, unless the first was not there. The repository's own script always is.
  const isSameJob =
    gone.length === 0 ||
    come.length === 0 ||
    areAkin(before.program, after.program) ||
    ['usage', 'missing'].includes(errorKind(quote) ?? '');
  if (
    (kept === 0 && !isRenamed) ||
    !isSameJob ||
    gone.some((it) => it.includes('/')) ||
    !isOpening ||
    [...from, ...to].some((it) => OF_ONE_MACHINE.test(it))
  )
    return undefined;
  // Words that only came or went belong to the word after them: `pytest` and `uv run pytest`.
  const more = Number(kept > 0 && (gone.length === 0 || come.length === 0));
  const [start, rest] = [a.slice(from.length, from.length + more), a.slice(from.length + more)];
  if (start.some((it) => !/^[\w.][\w:./-]*$/.test(it))) return undefined;
  return { occurrence, from: [...from, ...start].join(' '), to: [...to, ...start].join(' '), rest };
}

/** Two programs for one job: `npm` and `pnpm`, `mvn` and `mvnw`. */
function areAkin(a: string, b: string): boolean {
  return a !== b && (b.startsWith(a) || FAMILIES.some((it) => it.test(a) && it.test(b)));
}

type Found = { from: string; to: string; cure: string; signs: Sign[]; occurrences: Occurrence[] };

function doubtAbout(swap: Found, grounds: Grounds): NoChange | undefined {
  const { record, harness } = grounds;
  const { from, to, occurrences } = swap;
  const opensWithIt = ({ call }: CallOccurrence): boolean =>
    splitCommand(fromRoot(call.text)).some(
      ({ words }) =>
        `${words.join(' ')} `.startsWith(`${from} `) && !`${words.join(' ')} `.startsWith(`${to} `),
    );
  const first = occurrences[0]?.at ?? '';
  // After a pipe, a failure can look like a success.
  const worked = workedAnyway(swap.signs, record).filter(
    (it) => (it.at ?? '') >= first && !it.call.text.includes('|') && opensWithIt(it),
  );
  if (worked.length > 0)
    return wait('no fix', `The same command worked ${plural(worked.length, 'time')}.`);

  const stopped = ifStopped(swap, grounds);
  if (stopped) return stopped;

  const [was = '', now = ''] = [from, to].map((it) => it.split(' ')[0]);
  const owners = packageManagersIn(
    commonest(callsAmong(occurrences).map(({ call }) => folderOf(call))) ?? '.',
    harness,
  );
  const owner = owners.find(
    (it) => it === was || FAMILIES.some((family) => family.test(it) && family.test(now)),
  );
  const isAgainstLock = owner && !owners.includes(now) && !to.endsWith(` ${from}`);
  return isAgainstLock ? wait('no fix', `The lock file is \`${owner}\`'s.`) : undefined;
}

/** The programs whose lock files are in a folder, or else in the nearest one above it. */
function packageManagersIn(folder: string, harness: Harness): string[] {
  const owners = [...harness.tree]
    .filter((path) => path.includes('lock') && posix.dirname(path) === folder)
    .flatMap((path) => /^(\w+)[.-]lock/.exec(posix.basename(path))?.[1]?.toLowerCase() ?? [])
    .map((name) => ({ package: 'npm', pipfile: 'pipenv', gemfile: 'bundle' })[name] ?? name);
  const parent = posix.dirname(folder);
  return owners.length > 0 || parent === folder ? owners : packageManagersIn(parent, harness);
}

/** Mends every line that names the old form. With none, enforces a line that gives the new one, or adds one. */
async function mended({ from, to, occurrences }: Found, grounds: Grounds): Promise<Certain> {
  const { harness } = grounds;
  const dropped = from.endsWith(` ${to}`) && from.slice(0, -to.length - 1);
  const headline = `run \`${to}\`${dropped ? ` without \`${dropped}\`` : `, not \`${from}\``}`;
  const folders = uniq(callsAmong(occurrences).map(({ call }) => folderOf(call)));
  const isHere = (it: Place): boolean => !isAboutAnotherPackage(it, folders, harness);
  const loaded = linesIn(filesAffecting(occurrences, harness)).filter(isHere);
  const ban = !dropped && lineBanning(to, loaded, harness);
  if (ban) return { instead: wait('no fix', `${placeOf(ban)} speaks against \`${to}\`.`) };

  const everywhere = blame(from, to, linesIn(harness.files), harness);
  const blamed = everywhere.filter(isHere);
  const unclear = blamed.find(({ edit }) => !edit);
  if (unclear)
    return {
      instead: wait(
        'no fix',
        `${placeOf(unclear)} names it, and code cannot be sure what that line means.`,
      ),
    };
  const exception = dropped ? exceptionTo(dropped, `Exception: ${headline}.`, loaded, harness) : [];
  const amendments = [...exception, ...blamed.flatMap(({ edit }) => edit ?? [])];
  const isRead = (it: Amendment): boolean => loaded.some(({ path }) => path === it.path);
  const unreached = agentsLeftOut(
    amendments.map(({ path }) => path),
    occurrences,
    harness,
  );
  const sentence = `${headline.replace(/^r/, 'R')}.`;
  // Where another package is told otherwise, the rule must say where it holds.
  const [folder = '.'] = folders;
  const isLocal = folders.length === 1 && (folder !== '.' || everywhere.length > blamed.length);
  const addition = {
    rule: isLocal ? `In ${folder === '.' ? 'the root' : `\`${folder}/\``}, ${headline}.` : sentence,
  };
  if (amendments.length > 0) {
    const all = amendments.sort((a, b) => Number(isRead(b)) - Number(isRead(a)));
    const why =
      all.length > 1
        ? `${all.length} lines name what fails.`
        : `Line ${all[0]?.line} names what fails.`;
    const isEnough = !erringAgents(occurrences).some((it) => unreached.includes(it));
    return { draft: { headline, why, amendments: all, addition: isEnough ? undefined : addition } };
  }

  const isOtherProgram = !dropped && to.split(' ')[0] !== from.split(' ')[0];
  const said =
    lineWith(dropped ? [to, dropped] : [to], loaded) ??
    lineBanning(from, loaded, harness) ??
    (isOtherProgram ? linePreferring(to, from, loaded, harness) : undefined);
  const hook = { rule: { block: from, say: sentence }, allows: [to] };
  return said
    ? enforcing(said, { headline, hook }, occurrences, grounds)
    : { draft: { headline, addition } };
}
