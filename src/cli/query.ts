import { existsSync } from 'node:fs';
import { retrospectives } from '../adapters/local/state.ts';
import type { Reply } from '../core/ask/history.ts';
import { QUERIES, type QueryName } from '../core/ask/queries.ts';
import { retrospective } from '../core/ask/retrospective.ts';
import { InputError } from '../core/base/input-error.ts';
import { retroRequestIn } from '../core/proposals/comment-command.ts';
import { withoutFold } from '../core/report/account.ts';
import { askServer, showOwner } from './ask-server.ts';
import { type HistoryOptions, localHistory } from './history.ts';
import { markdownAsText } from './markdown.ts';
import { printJson, withFeedback } from './terminal.ts';

const KEPT_RETROSPECTIVES = 20;

export type QueryOptions = HistoryOptions & {
  since?: string;
  search?: string;
  json?: boolean;
  waiting?: boolean;
  owner?: string;
  server?: string;
};
type Local = Awaited<ReturnType<typeof localHistory>>;

export function query(name: QueryName, paths: string[], options: QueryOptions): Promise<void> {
  if (options.owner) return showOwner(options.owner, paths, options);
  if (options.server) throw new InputError('--server needs --owner.');
  const input = { since: options.since, search: options.search || undefined };
  return answer(name, input, paths, options, (history) => QUERIES[name].run(history, input));
}

export function show(citation: string, paths: string[], options: QueryOptions): Promise<void> {
  const [, session = citation, line] = /^(.+):(\d{1,9})$/.exec(citation) ?? [];
  const input = { session, line: Number(line) || undefined };
  // `scan` cites a file, and the App an id.
  const isFile = !options.remote && existsSync(session);
  return answer('show', input, isFile ? [session] : paths, options, (history) =>
    QUERIES.show.run(history, { ...input, session: isFile ? history.sessions[0]?.id : session }),
  );
}

export function retro(words: string[], options: QueryOptions): Promise<void> {
  // In a question, "test" is a word even if there is such a folder.
  const paths = words.filter(
    (it) => it === '-' || (existsSync(it) && (words.length === 1 || /[/.]/.test(it))),
  );
  const mistyped = words.find(
    (it) => !paths.includes(it) && /^(?:\.{0,2}\/\S+|\S+\.jsonl?)$/.test(it),
  );
  if (mistyped) throw new InputError(`${mistyped}: There is no such file or folder.`);
  const request = retroRequestIn(words.filter((it) => !paths.includes(it)).join(' '));
  const input = { ...request, since: options.since ?? request.since };
  return answer('retro', input, paths, options, async (history) => {
    const isPaste =
      paths.includes('-') && history.sessions.every(({ format }) => format === 'text');
    // An id without a digit looks like a question.
    const named = history.sessions.find(({ id }) => id === input.question);
    const session =
      isPaste && history.sessions.length === 1 ? history.sessions[0]?.id : input.session;
    const subject = named ? { session: named.id } : { ...input, session };
    const reply = await retrospective(history, { ...subject, isPaste });
    const kept = [...history.retrospectives, reply.data].slice(-KEPT_RETROSPECTIVES);
    await retrospectives.put(history.key, kept);
    return reply;
  });
}

async function answer(
  name: QueryName,
  input: object,
  paths: string[],
  options: QueryOptions,
  locally: (history: Local) => Promise<Reply>,
): Promise<void> {
  const { text, data } = await withFeedback(async (feedback) =>
    options.remote
      ? askServer(name, input, paths, options)
      : locally(await localHistory(paths, options, feedback)),
  );
  if (options.json) return printJson({ ...data, text });
  console.log(markdownAsText(withoutFold(text, options.waiting ? undefined : 'status --waiting')));
}
