import { escapeRegExp } from 'es-toolkit';
import { SECRET } from './assignments.ts';
import { ROOT } from './scrub.ts';
import type { Call, Session, SessionEvent } from './session.ts';

/** What `*` and `?` match: a character of a word, a file's name or a host's. */
const NAME_CHARACTER = String.raw`[\p{L}\p{N}_.-]`;
const STAR = `${NAME_CHARACTER}{0,100}`;
const WILDCARDS: Record<string, string> = { '*': STAR, '?': NAME_CHARACTER };
/** What redaction itself has put in, which a word such as "repo" must not change. */
const MARKS = [SECRET, ROOT, '[e-mail]'];

/** A session without a repository's own words and globs, in any letter case, also inside words. */
export function withoutWords<T extends Session>(session: T, globs: string[]): T {
  if (globs.length === 0) return session;
  const hide = hiderOf(globs);
  const maybe = (text?: string): string | undefined => text && hide(text);
  const inCall = (call: Call): Call => ({
    ...call,
    tool: hide(call.tool),
    command: maybe(call.command),
    paths: call.paths.map(hide),
    args: Object.fromEntries(Object.entries(call.args).map(([name, it]) => [hide(name), hide(it)])),
    cwd: maybe(call.cwd),
    errors: call.errors.map(hide),
    output: maybe(call.output),
  });
  return {
    ...session,
    subagent: maybe(session.subagent),
    model: maybe(session.model),
    branch: maybe(session.branch),
    cwd: maybe(session.cwd),
    instructions: session.instructions.map((file) => ({ ...file, path: hide(file.path) })),
    events: session.events.map((it) =>
      it.type === 'call' ? inCall(it) : { ...it, text: hide(it.text) },
    ),
  };
}

export function hiderOf(globs: string[]): (text: string) => string {
  if (globs.length === 0) return (text) => text;
  const longestFirst = globs.toSorted((a, b) => b.length - a.length);
  const sources = [...MARKS.map(escapeRegExp), ...longestFirst.map(sourceOf)];
  const pattern = new RegExp(sources.join('|'), 'giu');
  // A long text has lost its middle to ` … `. Half a word no longer matches, so as many words as a
  // glob can span go on each side of the cut.
  const span = Math.max(...globs.map((glob) => glob.split(/\s+/).length));
  const word = String.raw`\S{1,400}`;
  const aroundCut = new RegExp(
    String.raw`(?:(?<!\S)${word}\s{1,9}){0,${span - 1}}(?:(?<!\S)${word}|\S{400})\s{0,9}(\s…\s)(?:\s{0,9}${word}(?:\s{1,9}${word}){0,${span - 1}})`,
    'g',
  );
  return (text) => {
    const hidden = text.replace(pattern, (found) => (MARKS.includes(found) ? found : SECRET));
    if (!hidden.includes('…')) return hidden;
    return hidden.replace(aroundCut, `${SECRET}$1${SECRET}`).toWellFormed();
  };
}

function sourceOf(glob: string): string {
  // Trying a leading star only where a name starts keeps the search quick.
  const start = glob.startsWith('*') ? `(?:(?<!${NAME_CHARACTER})${STAR})?` : '';
  const rest = glob.trim().replace(/^\*/, '');
  const patternFor = (part: string): string =>
    WILDCARDS[part] ?? (part.trim() ? escapeRegExp(part) : String.raw`\s{1,40}`);
  return start + rest.replace(/\s+|[^]/gu, patternFor);
}

/** How agents introduce the reason that a person typed. */
const REASON = /the user said|reason for the rejection|following feedback|user feedback/i;
const BY_PERSON = /\buser\b(?! has specified)|cancel/i;

/**
 * A session without anything that a person or an agent said. Prompts and replies stay as empty
 * events, because they mark the turns, and a copy's size is its count of events.
 */
export function withoutText<T extends Session>(session: T): T {
  const quiet = (it: SessionEvent): SessionEvent =>
    it.type === 'call' ? callWithoutText(it, session) : { ...it, text: '' };
  return { ...session, events: session.events.map(quiet) };
}

function callWithoutText(call: Call, { format }: Session): Call {
  // Tools of no known kind carry tasks for subagents, plans, questions and their answers.
  const isOther = call.kind === 'other';
  const kept = Object.entries(call.args).filter(([name, value]) =>
    isOther ? name === 'subagent_type' : !/\s/.test(value),
  );
  const quiet = { ...call, args: Object.fromEntries(kept) };
  const output = call.output ?? '';
  if (call.outcome === 'denied' || REASON.test(output))
    return { ...quiet, errors: [], output: call.outcome === 'ok' ? '' : refusalLike(output) };
  // In plain text, nothing says where a command's output ends and the conversation goes on.
  return isOther || format === 'text' ? { ...quiet, errors: [], output: undefined } : quiet;
}

/** A fixed sentence that still tells who refused. */
function refusalLike(output: string): string {
  if (BY_PERSON.test(output)) return 'The user rejected this call.';
  return /sandbox/i.test(output) ? 'The sandbox denied this call.' : 'Permission was denied.';
}
