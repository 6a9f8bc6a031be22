import { posix } from 'node:path';
import { difference, partition, uniq, zip } from 'es-toolkit';
import { commonest, groupBy, type NonEmpty } from '../../base/lists.ts';
import { hasWord } from '../../base/text.ts';
import { erringAgents, filesAffecting, foldersIn, reaches } from '../../gate/placement.ts';
import { fromRoot } from '../../gate/vouching.ts';
import { amendment } from '../../harness/edit.ts';
import { linesIn, type Place, placeOf, upFrom } from '../../harness/harness.ts';
import { isAboutAnotherPackage } from '../../harness/mentions.ts';
import type { Certain, Fact } from '../../ledger/ledger.ts';
import { folderOf } from '../../record/calls.ts';
import type { CallOccurrence } from '../../record/occurrence.ts';
import { callsAmong, countSources, wentWell } from '../../record/occurrence.ts';
import { patternOf } from '../../record/recurring.ts';
import { errorKind } from '../../sessions/error-lines.ts';
import { isProbe, isSifting, isWork } from '../../shell/roles.ts';
import { type Segment, splitCommand } from '../../shell/segments.ts';
import { holds, occurrencesOf, type Sign, workedAnyway } from '../../signs.ts';
import { type Grounds, ifStopped, type Mistake } from '../grounds.ts';
import { blame, enforcing, lineAsking } from './blame.ts';
import { lineBanning, linePreferring, lineWith, noFix } from './blame.ts';

/** Programs that do one another's job. */
const FAMILIES = [/^(?:npm|pnpm|yarn|bun)$/, /^(?:pip[\d.]*|uv|poetry)$/];
/** A word that is not the same on every machine, or that sets a variable: `/opt/x`, `~/bin/x`, `x.exe`, `A=1`. */
const OF_ONE_MACHINE = /^[/~$"']|^[A-Z]:|\.(?:bat|cmd|exe)$|=/;

/** The opening words of a command that failed, those of the very next call, which passed, and what both go on with. */
type Swap = CallOccurrence & { from: string; to: string; rest: string };
type Replaced = Mistake & { from: string; to: string };

export async function replacedCommands(grounds: Grounds): Promise<Fact[]> {
  const swaps = grounds.record.failures.flatMap(swapAt);
  const groups = [...groupBy(swaps, ({ from, to }) => `${from}\n${to}`).values()];
  const facts: Fact[] = [];
  for (const same of groups.sort((a, b) => b.length - a.length)) {
    const it = replacedIn(same, grounds);
    if (!it) continue;
    const instead = ifStopped(it, grounds);
    if (!instead && isAgainstLock(it, grounds)) continue;
    const certain = instead ? { instead } : await mended(it, grounds);
    const title = `\`${it.from}\` fails, and agents retry it as \`${it.to}\``;
    facts.push({ title, signs: it.signs, cure: it.to, ...certain });
  }
  return facts;
}

function swapAt(occurrence: CallOccurrence): Swap | [] {
  const { call, quote } = occurrence;
  const [next] = occurrence.next;
  if (call.kind !== 'shell' || call.outcome !== 'failed' || !call.output) return [];
  if (next?.kind !== 'shell' || next.folder !== call.folder) return [];
  if (!wentWell(next) || next.output.includes(quote)) return [];
  const pairs = zip(commandsOf(call.text), commandsOf(next.text));
  const changed = pairs.filter(([a, b]) => a?.words.join() !== b?.words.join());
  const [before, after] = changed[0] ?? [];
  if (!before || !after || changed.length > 1) return [];
  // A search of the output hides a failure, and a look at a file or a question cures none.
  if (!isWork(after) || isProbe(after) || splitCommand(next.text).some(isSifting)) return [];

  const [a, b] = [before.words, after.words];
  let kept = 0;
  while (kept < Math.min(a.length, b.length) && a.at(-1 - kept) === b.at(-1 - kept)) kept++;
  const [from, to] = [a.slice(0, a.length - kept), b.slice(0, b.length - kept)];
  const [gone, come] = [difference(from, to), difference(to, from)];
  const [isSameProgram, isPrefix, error] = [a[0] === b[0], !gone[0] || !come[0], errorKind(quote)];
  // With nothing after them, the words are another job, unless the error says that the old name does not exist.
  const isOneName = isSameProgram && a.length === b.length && gone.length === 1;
  if (kept === 0 && !(isOneName && error === 'usage' && hasWord(quote, gone.join()))) return [];
  // A flag that came or went may force, skip or check less. That takes judgement.
  const areNames = [...gone, ...come].every((it) => /^[a-z][\w:-]*$/i.test(it));
  if (isSameProgram && (!areNames || from.length > 3)) return [];
  // Another tool or subcommand does another job, unless the first was not there. The repository's own script always is.
  const wasAbsent = error === 'usage' || error === 'missing';
  if (!isPrefix && !wasAbsent && !areAkin(before.program, after.program)) return [];
  if (gone.join().includes('/') || [...from, ...to].some((it) => OF_ONE_MACHINE.test(it)))
    return [];

  // Words that only came or went belong to the word after them: `pytest` and `uv run pytest`.
  const rest = a.slice(from.length);
  const start = rest.splice(0, isPrefix ? 1 : 0);
  if (start.some((it) => !/^[\w.][\w:./-]*$/.test(it))) return [];
  const opening = (words: string[]): string => [...words, ...start].join(' ');
  return { ...occurrence, from: opening(from), to: opening(to), rest: rest.join(' ') };
}

function commandsOf(text: string): Segment[] {
  return splitCommand(fromRoot(text)).filter(({ isFilter }) => !isFilter);
}

/** Two programs for one job: `npm` and `pnpm`, `mvn` and `mvnw`. */
function areAkin(a: string, b: string): boolean {
  return a !== b && (b.startsWith(a) || FAMILIES.some((it) => it.test(a) && it.test(b)));
}

/** The mistake that some like swaps show. Nothing if the record leaves a doubt. */
function replacedIn(swaps: NonEmpty<Swap>, { record, harness }: Grounds): Replaced | undefined {
  // Where every failure was `npm test`, the rule is about that alone.
  const nextWords = uniq(swaps.map(({ rest }) => /^(?:run )?[a-z][\w:./-]*/.exec(rest)?.[0]));
  const isOpenEnded = /^\S*$|(?: run|-m)$/.test(swaps[0].from);
  const shared = isOpenEnded && nextWords.length === 1 && nextWords[0] ? ` ${nextWords[0]}` : '';
  const [from, to] = [swaps[0].from + shared, swaps[0].to + shared];
  const byError = groupBy(swaps, ({ quote }) => patternOf(quote) || undefined);
  const sign = { unless: holds(to, from) ? to : undefined, among: 'failed calls' } as const;
  const signs = [...byError.keys()].map((output): Sign => ({ command: from, output, ...sign }));
  const occurrences = occurrencesOf(signs, record);
  // Failures that fit the signs may be enough for a verdict, where the retries are not.
  const retried = Math.max(...[...byError.values()].map(countSources));
  if (retried < Math.min(harness.settings.threshold, countSources(occurrences))) return undefined;

  const since = occurrences[0]?.at ?? '';
  // After a pipe, a failure can look like a success.
  const hasWorked = workedAnyway(signs, record)
    .filter(({ at = '', call }) => at >= since && !call.text.includes('|'))
    .flatMap(({ call }) => commandsOf(call.text).map(({ words }) => `${words.join(' ')} `))
    .some((it) => it.startsWith(`${from} `) && !it.startsWith(`${to} `));
  return hasWorked ? undefined : { from, to, signs, cure: to, occurrences };
}

function isAgainstLock({ from, to, occurrences }: Replaced, { harness }: Grounds): boolean {
  const [was = '', now = ''] = [from, to].map((it) => it.split(' ')[0]);
  const folder = commonest(callsAmong(occurrences).map(({ call }) => folderOf(call))) ?? '.';
  const nearest = upFrom(folder).map((it) => packageManagersIn(it, harness.tree));
  const owners = nearest.find(({ length }) => length > 0) ?? [];
  const hasOwner = owners.some((it) => it === was || areAkin(it, now));
  return hasOwner && !owners.includes(now) && !to.endsWith(` ${from}`);
}

/** The programs whose lock files are in a folder. */
function packageManagersIn(folder: string, tree: Set<string>): string[] {
  return [...tree]
    .filter((path) => path.includes('lock') && posix.dirname(path) === folder)
    .flatMap((path) => /^(\w+)[.-]lock/.exec(posix.basename(path))?.[1]?.toLowerCase() ?? [])
    .map((name) => ({ package: 'npm', pipfile: 'pipenv', gemfile: 'bundle' })[name] ?? name);
}

/** Mends every line that names the old form. With none, enforces a line that gives the new one, or adds one. */
async function mended({ from, to, occurrences }: Replaced, grounds: Grounds): Promise<Certain> {
  const { harness } = grounds;
  const dropped = from.endsWith(` ${to}`) && from.slice(0, -to.length - 1);
  const headline = `run \`${to}\`${dropped ? ` without \`${dropped}\`` : `, not \`${from}\``}`;
  const folders = foldersIn(occurrences);
  const isHere = (it: Place): boolean => !isAboutAnotherPackage(it, folders, harness);
  const loaded = linesIn(filesAffecting(occurrences, harness)).filter(isHere);
  const ban = !dropped && lineBanning(to, loaded, harness);
  if (ban) return noFix(`${placeOf(ban)} speaks against \`${to}\`.`);
  const [blamed, elsewhere] = partition(blame(from, to, harness), isHere);
  const vague = blamed.find(({ after }) => !after);
  if (vague)
    return noFix(`${placeOf(vague)} names it, and code cannot be sure what that line means.`);

  const say = `${headline.replace(/^r/, 'R')}.`;
  // Where another package is told otherwise, the rule must say where it holds.
  const isLocal = folders.length === 1 && (folders[0] !== '.' || elsewhere.length > 0);
  const where = folders[0] === '.' ? 'the root' : `\`${folders[0]}/\``;
  const addition = { rule: isLocal ? `In ${where}, ${headline}.` : say };
  const amendments = partition(blamed, ({ path }) => loaded.some((it) => it.path === path))
    .flat()
    .map((it) => amendment(it, it.after ?? ''));
  const exception = `Exception: ${headline}.`;
  const order = dropped && lineAsking(dropped, loaded, harness);
  if (order && !lineWith([exception], loaded)) {
    const [, body, stop, space] = /^(.*?)([.!]?)(\s*)$/s.exec(order.line.text) ?? [];
    amendments.unshift(amendment(order, `${body}${stop || '.'} ${exception}${space}`));
  }
  if (amendments[0]) {
    const [{ line }, { length }] = [amendments[0], amendments];
    const why = length > 1 ? `${length} lines name what fails.` : `Line ${line} names what fails.`;
    const paths = amendments.map(({ path }) => path);
    const isEnough = erringAgents(occurrences).every((it) => reaches(paths, it, harness));
    return { draft: { headline, why, amendments, addition: isEnough ? undefined : addition } };
  }

  const [program = '', launcher = ''] = [to.split(' ')[0], to.split(` ${from}`)[0]];
  const preferred = dropped || program === from.split(' ')[0] ? [] : [program, launcher];
  const said =
    lineWith(dropped ? [to, dropped] : [to], loaded) ??
    lineBanning(from, loaded, harness) ??
    preferred.map((it) => linePreferring(it, loaded, harness)).find(Boolean);
  if (!said) return { draft: { headline, addition } };
  const hook = { rule: { block: from, say }, allows: [to] };
  return enforcing(said, { headline, hook }, { ...grounds, occurrences });
}
