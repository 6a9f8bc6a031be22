import { compact } from 'es-toolkit';
import { InputError } from '../base/input-error.ts';
import { paragraphs, table } from '../base/layout.ts';
import { compareText } from '../base/lists.ts';
import { clip, clipMiddle, oneLine, plural } from '../base/text.ts';
import { argumentsOf } from '../record/story.ts';
import { shortId } from '../report/citations.ts';
import { code, codeBlock } from '../report/quoting.ts';
import { AGENT_NAMES, callsOf, isMarkedFailed, type SessionEvent } from '../sessions/session.ts';
import { findSession, type History, noSuchSession, recentSessions, type Reply } from './history.ts';

const LISTED = 50;
const EVENTS = { before: 3, after: 5, fromStart: 40 };

type Search = { search?: string; since?: string };
type Cited = { session: string; line?: number };

export function listSessions(history: History, { search = '', since }: Search): Reply {
  const needle = search.toLowerCase();
  const holdsIt = (it: SessionEvent): boolean => textOf(it).toLowerCase().includes(needle);
  const all = (since ? recentSessions(history, since) : history.sessions)
    .map((session) => ({ session, match: needle ? session.events.find(holdsIt) : undefined }))
    .filter(({ match }) => match ?? !needle)
    .sort((a, b) => compareText(b.session.endedAt ?? '', a.session.endedAt ?? ''));
  const rows = all.slice(0, LISTED).map(({ session, match }) => {
    const { id, format, model, branch, startedAt, endedAt, events } = session;
    const text = oneLine(textOf(match ?? events.find(({ type }) => type === 'prompt')));
    const start = Math.max(text.toLowerCase().indexOf(needle) - 20, 0);
    const calls = callsOf(session);
    const counts = { calls: calls.length, failedCalls: calls.filter(isMarkedFailed).length };
    const excerpt = { line: match?.line, text: clip(text.slice(start).toWellFormed(), 200) };
    return { id, format, model, branch, startedAt, endedAt, ...counts, ...excerpt };
  });
  const cells = rows.map((it) => [
    code(shortId(it.id) + (it.line ? `:${it.line}` : '')),
    it.endedAt?.slice(0, 10) ?? '',
    AGENT_NAMES[it.format],
    `${it.failedCalls} of ${it.calls}`,
    code(clip(it.text, 60)),
  ]);
  const more =
    all.length > LISTED &&
    `These are the newest ${LISTED} of ${all.length}. A search or a time narrows them.`;
  const isWindow = history.app && !search && !since;
  const reach = isWindow && 'These are in the window. A search or a time reaches further.';
  const header = ['Session', 'Ended', 'Agent', 'Failed calls', needle ? 'Match' : 'First prompt'];
  const text = paragraphs(table(header, cells) || 'No session was found.', more || reach);
  return { text, data: { total: all.length, sessions: rows } };
}

/** A citation with the events around it, or the start of a session. */
export function show(history: History, input: Cited): Reply {
  const { line } = input;
  const session = findSession(input.session, history.sessions);
  if (!session) return citedQuotes(history, input);
  const { id, format, model, branch, events, lineCount } = session;
  if (line && line > lineCount)
    throw new InputError(`That session has only ${plural(lineCount, 'line')}.`);
  const exact = events.findIndex(
    (it) => it.line === line || (it.type === 'call' && it.resultLine === line),
  );
  const nearest = events.findLastIndex((it) => it.line <= (line ?? 0));
  const index = exact === -1 ? Math.max(nearest, 0) : exact;
  const shown = line
    ? events.slice(Math.max(index - EVENTS.before, 0), index + 1 + EVENTS.after)
    : events.slice(0, EVENTS.fromStart);
  const entries = shown.map((event) => {
    const isCited = line && event === events[index];
    const whole = textOf(event).replaceAll('\n', `\n${' '.repeat(8)}`);
    const text = isCited ? whole : clipMiddle(oneLine(whole), 240).replaceAll('\n', ' ');
    return `${isCited ? '>' : ' '}${String(event.line).padStart(5)}  ${labelOf(event)}: ${text}`;
  });
  const next = events[events.indexOf(shown.at(-1) as SessionEvent) + 1];
  const place = branch && `on ${code(branch)}`;
  const head = [code(id), AGENT_NAMES[format], model && code(model), place];
  const more = next && `It goes on at ${code(`${shortId(id)}:${next.line}`)}.`;
  const text = paragraphs(compact(head).join(', '), codeBlock(entries.join('\n'), ''), more);
  return { text, data: { id, format, events: shown, nextLine: next?.line ?? null } };
}

/** The fallback for an expired or another person's session: only the quotes already cited. */
function citedQuotes({ app }: History, { session, line }: Cited): Reply {
  const cited = (app?.citations ?? []).map((it) => ({ ...it, id: it.session }));
  const id = findSession(session, cited)?.id;
  const citations =
    app?.citations.filter((it) => it.session === id && (!line || it.line === line)) ?? [];
  if (citations.length === 0) throw noSuchSession(session);
  const quotes = codeBlock(citations.map((it) => `${it.line}  ${it.quote}`).join('\n'), '');
  const lead = "That session is someone else's, or has expired. This is what has been cited of it.";
  return { text: paragraphs(lead, quotes), data: { id, citations } };
}

function labelOf(event: SessionEvent): string {
  if (event.type === 'call')
    return `${event.tool} (${event.outcome}${event.resultLine ? ` at ${event.resultLine}` : ''})`;
  return event.type === 'reply' ? 'agent' : event.author === 'person' ? 'person' : 'task';
}

function textOf(event: SessionEvent | undefined): string {
  if (event?.type !== 'call') return event?.text ?? '';
  const { output = '', errors } = event;
  const others = errors.filter((it) => !output.includes(it));
  return compact([argumentsOf(event), output, ...others]).join('\n');
}
