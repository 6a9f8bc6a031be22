import { existsSync } from 'node:fs';
import { partition } from 'es-toolkit';
import { loadCheckout } from '../adapters/local/checkout.ts';
import type { Feedback } from '../adapters/local/discovery.ts';
import { git } from '../adapters/local/git.ts';
import { ledgerOf } from '../adapters/local/ledger.ts';
import { keyOfRepository, retrospectives } from '../adapters/local/state.ts';
import type { History, Reply } from '../core/ask/history.ts';
import { QUERIES, type QueryName } from '../core/ask/queries.ts';
import { retrospective } from '../core/ask/retrospective.ts';
import { InputError } from '../core/base/input-error.ts';
import type { CiRun } from '../core/ci/run.ts';
import { expectedTokens } from '../core/judge/judge.ts';
import { retroRequestIn } from '../core/proposals/comment-command.ts';
import { recordOf } from '../core/record/record.ts';
import { withoutFold } from '../core/report/account.ts';
import { familiesOf } from '../core/sessions/families.ts';
import { inWindow } from '../core/sessions/window.ts';
import { type Asked, askServer, showOwner } from './ask-server.ts';
import { connectToModel, type ModelOptions } from './model.ts';
import { guarded } from './privacy.ts';
import { gatherSessions } from './sessions.ts';
import { markdownAsText, type Options, printJson, withFeedback } from './terminal.ts';

const KEPT_RETROSPECTIVES = 20;

type Own = { since?: string; search?: string; waiting?: boolean; owner?: string; server?: string };
export type QueryOptions = Options & ModelOptions & Own & { remote?: boolean };
type Locally = (history: History, input: object) => Promise<Reply>;

export function query(name: QueryName, paths: string[], options: QueryOptions): Promise<void> {
  if (options.owner) return showOwner(options.owner, paths, options);
  if (options.server) throw new InputError('--server needs --owner.');
  const input = { since: options.since, search: options.search || undefined };
  return answer({ name, input, paths }, options, QUERIES[name].run);
}

export function show(citation: string, paths: string[], options: QueryOptions): Promise<void> {
  const [, session = citation, line] = /^(.+):(\d{1,9})$/.exec(citation) ?? [];
  const input = { session, line: Number(line) || undefined };
  // `scan` cites a file, and the App an id.
  const isFile = !options.remote && existsSync(session);
  return answer({ name: 'show', input, paths: isFile ? [session] : paths }, options, (history) =>
    QUERIES.show.run(history, { ...input, session: isFile ? history.sessions[0]?.id : session }),
  );
}

export function retro(words: string[], options: QueryOptions): Promise<void> {
  // In a question, "test" is a word even if there is such a folder.
  const isPath = (it: string): boolean => existsSync(it) && (words.length === 1 || /[/.]/.test(it));
  const [paths, rest] = partition(words, (it) => it === '-' || isPath(it));
  const mistyped = rest.find((it) => /^(?:\.{0,2}\/\S+|\S+\.jsonl?)$/.test(it));
  if (mistyped) throw new InputError(`${mistyped}: There is no such file or folder.`);
  const request = retroRequestIn(rest.join(' '));
  const input = { ...request, since: options.since ?? request.since };
  return answer({ name: 'retro', input, paths }, options, async (history) => {
    const { sessions } = history;
    const isPaste = paths.includes('-') && sessions.every(({ format }) => format === 'text');
    // An id without a digit looks like a question.
    const named = sessions.find(({ id }) => id === input.question);
    const session = isPaste && sessions.length === 1 ? sessions[0]?.id : input.session;
    const subject = named ? { session: named.id } : { ...input, session };
    const reply = await retrospective(history, { ...subject, isPaste });
    const kept = [...history.retrospectives, reply.data].slice(-KEPT_RETROSPECTIVES);
    await retrospectives.put(keyOfRepository(options.repository), kept);
    return reply;
  });
}

async function answer(asked: Asked, options: QueryOptions, locally: Locally): Promise<void> {
  const { text, data } = await withFeedback(async (feedback) => {
    if (options.remote) return askServer(asked, options);
    return locally(await localHistory(asked.paths, options, feedback), asked.input);
  });
  if (options.json) return printJson({ ...data, text });
  console.log(markdownAsText(withoutFold(text, options.waiting ? undefined : 'status --waiting')));
}

/** A checkout's history, from this machine's sessions. */
export async function localHistory(
  paths: string[],
  options: QueryOptions,
  feedback: Feedback,
): Promise<History> {
  const { repository } = options;
  if (options.to) throw new InputError('--to needs --remote.');
  const harness = await loadCheckout(repository);
  const connected = await connectToModel(options, feedback);
  // Faulty settings may name words that the model must not see.
  if (connected && harness.settingsFault) throw new InputError(harness.settingsFault);
  const ciRuns: CiRun[] = [];
  const sessions = await gatherSessions(paths, repository, feedback, { ciRuns, checkpoints: true });
  const recent = inWindow(sessions, harness.settings.window);
  const roots = new Set(recent.map(familiesOf(sessions)).map(({ rootId }) => rootId));
  const [only] = roots.size === 1 && ciRuns.length === 0 ? roots : [];
  const record = connected && recordOf({ sessions: recent }, harness.settings);
  if (record) connected.expect(await expectedTokens({ record, harness }));
  return {
    harness,
    ...(await ledgerOf(repository, only)),
    isOneSession: only !== undefined,
    model: connected && (await guarded(connected.model, harness, repository)),
    modelName: connected?.name,
    now: new Date(),
    commit: await git(repository, 'rev-parse', 'HEAD'),
    sessions,
    ciRuns,
    to: 'terminal',
    unseen: [paths.length > 0 ? 'sessions other than those named' : "other machines' sessions"],
    retrospectives: (await retrospectives.get(keyOfRepository(repository))) ?? [],
  };
}
