import { uniq } from 'es-toolkit';
import { z } from 'zod';
import { loadCheckout } from '../adapters/local/checkout.ts';
import type { Feedback } from '../adapters/local/discovery.ts';
import { git, repositoryAround } from '../adapters/local/git.ts';
import { targetsOf } from '../adapters/local/remotes.ts';
import { retrospectives } from '../adapters/local/state.ts';
import { callServer, type Connection, firstOpenTarget } from '../adapters/server-client.ts';
import { type History, recentSessions, type Reply } from '../core/ask/history.ts';
import type { QueryName } from '../core/ask/queries.ts';
import { InputError } from '../core/base/input-error.ts';
import { expectedTokens } from '../core/judge/judge.ts';
import { recordOf } from '../core/record/record.ts';
import { familiesOf } from '../core/sessions/families.ts';
import { inWindow } from '../core/sessions/window.ts';
import { keyOfRepository, ledgerOf, localEvidence } from './ledger.ts';
import { connectToModel, type ModelOptions } from './model.ts';
import { readingLogin } from './operator.ts';
import { guarded } from './privacy.ts';

export type HistoryOptions = ModelOptions & {
  repo?: string;
  remote?: boolean;
  to?: string;
};

/** A checkout's history, and the key under which its retrospectives are kept. */
export async function localHistory(
  paths: string[],
  options: HistoryOptions,
  feedback: Feedback,
): Promise<History & { key: string }> {
  if (options.to) throw new InputError('--to needs --remote.');
  const repository = options.repo ?? (await repositoryAround());
  const harness = await loadCheckout(repository);
  const connected = await connectToModel(options, feedback);
  // Faulty settings may name words that the model must not see.
  if (connected && harness.settingsFault) throw new InputError(harness.settingsFault);
  const key = keyOfRepository(repository);

  const { sessions, ciRuns } = await localEvidence(paths, repository, feedback);
  const roots = uniq(
    inWindow(sessions, harness.settings.window)
      .map(familiesOf(sessions))
      .map(({ rootId }) => rootId),
  );
  const isOneSession = roots.length === 1 && ciRuns.length === 0;

  const history = {
    key,
    harness,
    ...(await ledgerOf(repository, isOneSession ? roots[0] : undefined)),
    isOneSession,
    model: connected && (await guarded(connected.model, harness, repository)),
    modelName: connected?.name,
    now: new Date(),
    commit: await git(repository, 'rev-parse', 'HEAD'),
    sessions,
    ciRuns,

    to: 'terminal' as const,
    unseen: [paths.length > 0 ? 'sessions other than those named' : "other machines' sessions"],
    retrospectives: (await retrospectives.get(key)) ?? [],
  };
  if (connected) {
    const record = recordOf({ sessions: recentSessions(history) }, harness.settings);
    connected.expect(await expectedTokens({ record, harness }));
  }
  return history;
}

export async function askServer(
  name: QueryName,
  input: object,
  paths: string[],
  options: HistoryOptions,
): Promise<Reply> {
  if (paths.length > 0 || options.model)
    throw new InputError('--remote takes no transcripts and no --model.');
  const login = await readingLogin();
  const route = `POST /repos/${await targetOf(login, options)}/history/${name}`;
  return callServer(login, route, z.object({ text: z.string(), data: z.looseObject({}) }), input);
}

export async function targetOf(
  connection: Connection,
  { to, repo }: HistoryOptions,
): Promise<string> {
  const targets = to ? [to] : await targetsOf(repo ?? (await repositoryAround()));
  return (await firstOpenTarget(connection, targets)).name;
}
