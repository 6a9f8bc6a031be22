import { stripVTControlCharacters } from 'node:util';
import { commandsIn } from '../../guard/command.ts';
import { groupBy } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import type { Invocation } from '../shell/launchers.ts';
import { isSignedBy, nameOf, onlyLook, viewerBehind } from '../shell/roles.ts';

/** What an error line is about, from the most telling kind to the least. */
const KINDS = {
  machine:
    /exec format error|\bSIG(?:ABRT|SEGV|BUS)\b|segmentation fault|address already in use|EADDRINUSE|out of memory|no space left|externally-managed|unsupported engine|cannot connect to the docker/i,
  network:
    /no such host|\bENOTFOUND|EAI_AGAIN|ECONN(?:REFUSED|RESET)|could ?n[o']t (?:resolve|connect|read from remote)|network is unreachable|name resolution|connection (?:refused|reset|timed out)|error connecting to|rate limit exceeded|bad gateway|service unavailable/i,
  forbidden:
    /operation not permitted|permission denied|access is denied|read-only file system|\bE(?:PERM|ACCES)\b/i,
  usage:
    /command not found|: not found$|is not recognized as|\b(?:unknown|unrecognized|invalid|illegal|unexpected|no such|missing) (?:shorthand )?(?:sub)?(?:command|flag|option|switch|argument|skill|script|task|target|tool|(?:\w+ )?field)s?\b|no rule to make target|flag provided but not defined|\b(?:script|command|task|agent type) \S+ not found|\bscript not found|is not expected in this context|requires the features|build constraints exclude|is not a TTY|no matches found:/i,
  missing:
    /no such file|(?:file|path|directory) (?:does not exist|not found)|cannot find (?:module|package|the path)|no module named|\bENOENT\b|did not match any file|does not contain main module|go\.mod file not found|could not find `?Cargo\.toml|no POM in this|no makefile found|no configuration file provided|unknown revision or path/i,
  format:
    /formatter would have|would (?:be )?reformat|code style issues|not (?:properly |correctly )?formatted|not `?\w*fmt`?-ed|fixable with the|files were modified by|^Diff in /i,
  timeout: /\btimeout of \d|\btimed out\b|deadline exceeded/i,
  other:
    /^(?:\[[^\]]{0,60}\] ?|[\w./-]{1,60}:? )?(?:error|fatal|panic)(?:\[\w+\])?[: ]|^[\w.]{0,60}(?:Error|Exception)\b[^:]{0,30}:|\berror TS\d|\.{5}Failed$|^(?:npm ERR!|ERR_\w+|E {3}|[×✖✗] |(?:\S*\/)?(?:ba|z)?sh:|\(eval\):)/i,
  // It says that something failed, but not why.
  summary:
    /exit(?:ed)? (?:with )?(?:code|status):? [1-9]|\bELIFECYCLE\b|^(?:--- )?FAIL(?:ED)?\b|\b[1-9]\d* (?:\w+ )?(?:fail(?:ed|ing)?|errors?)\b|\b(?:task|script|command|run) failed|errors were emitted|\*\*\* \[.*\] \S+ \d|complete log of this run/i,
};
export type ErrorKind = keyof typeof KINDS;
export const ERROR_KINDS = Object.keys(KINDS) as ErrorKind[];

// Few lines are errors, and one pass over a line rules out all the kinds.
const SOURCES = Object.values(KINDS).map(({ source }) => source);
const ANY_KIND = new RegExp(SOURCES.join('|'), 'i');

// Source code in a frame, a diff or search results, a stack frame, a passing test, or a warning
const NOT_AN_ERROR =
  /^(?:>? ?\d+(?: +\d+)? *[|│:\t-]|[+│|$>#*/]\s|\/\/|at |(?:\S+: )*(?:[✓✔√]|\(pass\))|ok\s|PASS\b|--- PASS|=== RUN|(?:npm )?warn|hint:|throw |\S+\.\w+[:-]\d+[:-](?:\t|\s\s|[a-z]{2}))/i;

// A line that opens with a name, as in "/bin/cat: a.txt: No such file"
const NAMED_LINE = /^(?:\/\S*\/)?(?:[\w-]+|\(eval\)):.*/gm;

// An assertion, a place such as "cart.go:12:4" or "cart.ts(12,4)", or a tally of failures
const FAULT_IN_CODE =
  /\b(?:[Aa]ssert|expect\(|panic|FAIL)|^[×✖✗]|\.Failed$|\.\w+[:(]\d+[:,]\d|\b[1-9]\d* (?:\w+ )?(?:[Ff]ail|error|problem)/m;
const KEPT_AT_EACH_END = 2;
const LONGEST_ERROR = 2000;
const LONGEST_USAGE_ERROR = 120;

export function errorKind(line: string): ErrorKind | undefined {
  const kind = ERROR_KINDS.find((name) => KINDS[name].test(line));
  return kind === 'other' && KINDS.summary.test(line) ? 'summary' : kind;
}

/** The words of a line that make it that kind of error. */
export function errorPhrase(line: string, kind: ErrorKind): string {
  return KINDS[kind].exec(line)?.[0].toLowerCase() ?? '';
}

/**
 * What a command line that worked said itself. What `cat` or `rg` shows is a file's text, in which
 * anything may look like an error, and which is no more kept than what the agent's own tool reads.
 */
export function ownOutputOf(commandLine: string, output: string): string {
  const typed = commandsIn(commandLine);
  if (!onlyLook(typed)) return output;
  const commands = typed.flatMap((it) => [it, viewerBehind(it)]);
  const signed = output.match(NAMED_LINE)?.filter((line) => isSignedBy(commands, line)) ?? [];
  return errorLines([usageErrorIn(output, commands), ...signed].join('\n')).join('\n');
}

/** A pipe hides the exit code of `gh pr diff --stat | head`. Its first line names the wrong word. */
function usageErrorIn(output: string, commands: Invocation[]): string {
  const [first = ''] = output.slice(0, 1000).trimStart().split('\n', 1);
  if (first.length > LONGEST_USAGE_ERROR || !KINDS.usage.test(first)) return '';
  // A file's text may hold a search's pattern, so only flags and a subcommand's words count.
  const typed = commands.flatMap((it) =>
    nameOf(it).includes(' ') && /^(?:gh|git)$/.test(it.program)
      ? it.args.flatMap((arg) => arg.split(','))
      : it.args.filter((arg) => arg.startsWith('--')),
  );
  return errorKind(first) === 'usage' && typed.some((it) => hasWord(first, it)) ? first : '';
}

/** Whether an error line is the command's own, and not text that a viewer showed. */
export function isOwnError(error: string, commands: Invocation[]): boolean {
  return isSignedBy(commands, error) || usageErrorIn(error, commands) !== '';
}

/** The lines of a call's output that look like errors: of each kind, the first and last few. */
export function errorLines(output: string): string[] {
  if (!output) return [];
  const isColoured = output.includes('\x1b') || output.includes('\x9b');
  const found = new Set<string>();
  for (const raw of output.replaceAll('\r', '\n').split('\n')) {
    if (raw.length > LONGEST_ERROR) continue;
    const line = (isColoured ? stripVTControlCharacters(raw) : raw).trim();
    if (!NOT_AN_ERROR.test(line) && ANY_KIND.test(line)) found.add(line);
  }
  if (found.size === 0) return [];
  const errors = [...found];
  const kept = [...groupBy(errors, errorKind).values()].flatMap((group) => [
    ...group.slice(0, KEPT_AT_EACH_END),
    ...group.slice(-KEPT_AT_EACH_END),
  ]);
  // A piece of a string keeps all of it in memory, and a copy does not.
  return structuredClone(errors.filter((line) => kept.includes(line)));
}

/** Whether an output is a report of faults in the code, as a red test's is. The program itself then did its job. */
export function reportsFaultsInCode(output: string): boolean {
  const isRefusal = (kind = ''): boolean => !['other', 'summary', 'timeout'].includes(kind);
  return FAULT_IN_CODE.test(output) && !errorLines(output).map(errorKind).some(isRefusal);
}
