import { compact, uniq } from 'es-toolkit';
import { z } from 'zod';
import { remembering } from './base/lists.ts';
import { clip } from './base/text.ts';
import { searchAmong } from './base/text-search.ts';
import { folderOf, pathFrom, tellingLinesIn } from './record/calls.ts';
import { countSources, inOrderOfTime, wentWell, wentWrong } from './record/occurrence.ts';
import type { CallOccurrence, CiEvidence, Deed, Occurrence } from './record/occurrence.ts';
import type { WorkRecord } from './record/record.ts';

export const signSchema = z.object({
  /** Text in the command, or in the tool's name and arguments. */
  command: z.string().nullish(),
  output: z.string().nullish(),
  /** Text in the command that rules a call out. */
  unless: z.string().nullish(),
  /** Where it ran. `.` is the root. */
  folder: z.string().nullish(),
  among: z.enum(['failed calls', 'all calls', 'CI failures']).default('failed calls'),
});

/** A test that code can run on a call or a CI failure. In its texts, `*` stands for anything. */
export type Sign = z.infer<typeof signSchema>;

const plain = (text: string): string => text.toLowerCase().replace(/\s{2,}|[^\S ]/g, ' ');

/** Hundreds of signs search the same calls. */
const searchIn = remembering((calls: CallOccurrence[]) =>
  searchAmong(calls, ({ call }) => [call.text, call.output]),
);

/** Whether a text holds a pattern, from the start of a word on: `pnpm test` does not hold `npm test`. */
export function holds(text: string, pattern: string): boolean {
  return matcherFor(pattern)(text);
}

/** Each piece is looked for once, after the one before it, so no pattern can make this slow. */
function matcherFor(pattern?: string | null): (text: string) => boolean {
  const wanted = plain(pattern ?? '').trim();
  const [first = '', ...rest] = wanted.split('*');
  const startsWord = /^\w/.test(first);
  return (raw) => {
    const text = plain(raw);
    let at = text.indexOf(first);
    while (at > 0 && startsWord && /\w/.test(text.charAt(at - 1))) at = text.indexOf(first, at + 1);
    let last = first;
    for (const piece of rest) {
      if (at === -1) break;
      [at, last] = [text.indexOf(piece, at + last.length), piece];
    }
    return at !== -1;
  };
}

/** A test for all of a sign but its output, which a call has before it is run. */
export function commandTestOf({ command, unless, folder }: Sign): (call: Deed) => boolean {
  const [isNamed, isRuledOut] = [matcherFor(command), matcherFor(unless)];
  const place = folder && pathFrom('.', folder);
  return (call) =>
    (!command || isNamed(call.text)) &&
    !(unless && isRuledOut(call.text)) &&
    (!place || `${folderOf(call)}/`.startsWith(`${place}/`));
}

/** Everything in a record that fits one of some signs, oldest first. */
export function occurrencesOf(signs: Sign[], record: WorkRecord): Occurrence[] {
  const usable = signs.filter(({ command, output }) =>
    /\p{L}|[^\s*]{2}/u.test(`${command ?? ''}${output ?? ''}`),
  );
  return inOrderOfTime(usable.flatMap((sign) => fittingIn(record)(JSON.stringify(sign))));
}

// A sign is counted for the ledger's entry, for the candidate, and again when the two are joined.
const fittingIn = remembering((record: WorkRecord) =>
  remembering((sign: string) => fitting(JSON.parse(sign) as Sign, record)),
);

function fitting(sign: Sign, record: WorkRecord): Occurrence[] {
  const { among, command, output } = sign;
  const [isNamed, isSaid] = [commandTestOf(sign), matcherFor(output)];
  if (among === 'CI failures') return record.ci.filter((it) => fitsCi(sign, it.ci.failure));
  // A pipe can hide a failure in words that code does not know. The sign's output gives it away.
  const isAmong = (call: Deed): boolean =>
    among === 'all calls' || wentWrong(call) || Boolean(output && /[|;\n]/.test(call.text));
  return searchIn(record.calls)(`${command ?? ''} ${output ?? ''}`)
    .filter(({ call }) => isAmong(call) && isNamed(call) && (!output || isSaid(call.output)))
    .map((it) => {
      const line = output && !isSaid(it.quote) && tellingLinesIn(it.call.output).find(isSaid);
      return line ? { ...it, quote: clip(line, 300) } : it;
    });
}

/** The calls that went well and fit a sign's command. */
function workedWith(sign: Sign, { calls }: WorkRecord): CallOccurrence[] {
  const isNamed = commandTestOf(sign);
  return searchIn(calls)(sign.command ?? '').filter(({ call }) => wentWell(call) && isNamed(call));
}

function fitsCi({ command, output, unless }: Sign, failure: CiEvidence['failure']): boolean {
  const typed = `${failure.command}\n${failure.localCommand ?? ''}`;
  const isSaid = holds(`${failure.cause}\n${failure.excerpt}`, output ?? '');
  return isSaid && holds(typed, command ?? '') && !(unless && holds(typed, unless));
}

/** The calls that worked although they fit a sign's command. Many of them show that the command is not the mistake. */
export function workedAnyway(signs: Sign[], record: WorkRecord): CallOccurrence[] {
  const named = signs.filter(({ command, among }) => command && among === 'failed calls');
  const failed = new Set(occurrencesOf(named, record).map(({ key }) => key));
  const worked = inOrderOfTime(named.flatMap((sign) => workedWith(sign, record)));
  return worked.filter(({ key }) => !failed.has(key));
}

/** When a mistake was last seen, and what has come since. */
export type Recency = {
  lastSeen?: string;
  /** The independent sessions that began after that. */
  sessionsSince: number;
};

export function recencyOf(occurrences: Occurrence[], { roots }: WorkRecord): Recency {
  const lastSeen = occurrences.at(-1)?.at;
  const later = roots.filter(({ startedAt }) => lastSeen && startedAt > lastSeen);
  return { lastSeen, sessionsSince: later.length };
}

/** How many sessions did the same job with no mistake: `since` it was last seen, and `until` then. */
export function sessionsDoingRight(
  { signs, cure, occurrences }: { signs: Sign[]; cure?: string; occurrences: Occurrence[] },
  record: WorkRecord,
): { until: number; since: number } {
  const commands = compact([cure, ...signs.flatMap(({ command, unless }) => [command, unless])]);
  const erring = new Set(occurrences.map(({ session }) => session.rootId));
  const right = uniq(commands)
    .flatMap((command) => workedWith({ command, among: 'all calls' }, record))
    .filter(({ session }) => !erring.has(session.rootId));
  const last = occurrences.at(-1)?.at;
  const since = countSources(right.filter(({ at = '' }) => last && at > last));
  return { until: countSources(right) - since, since };
}
