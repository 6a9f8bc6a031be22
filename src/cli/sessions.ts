import { existsSync } from 'node:fs';
import { uniq, uniqBy } from 'es-toolkit';
import {
  discoverAllSessions,
  type Feedback,
  type SessionFile,
} from '../adapters/local/discovery.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import { startNotes } from '../adapters/local/state.ts';
import { type Territory, territoryOf } from '../adapters/local/territory.ts';
import { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { asTranscript, transcriptsIn } from '../adapters/local/transcripts.ts';
import { InputError } from '../core/base/input-error.ts';
import { remembering } from '../core/base/lists.ts';
import { clip } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import { parseRepositorySettings } from '../core/harness/settings.ts';
import { doubtAbout } from '../core/sessions/doubts.ts';
import { redact } from '../core/sessions/redact.ts';
import { sizeOf } from '../core/sessions/session.ts';
import { hiderOf } from '../core/sessions/withhold.ts';
import { checkpointSessions, type Published } from './checkpoints.ts';

/** Receives each CI log among the files. Without this callback, a CI log is refused. */
type OnCiLog = (log: CiLog, file: string) => void;

type Extras = {
  onCiLog?: OnCiLog;
  /** Also search the clone's checkpoints, which hold other people's sessions too. */
  checkpoints?: boolean | Published;
};

const SESSION_ID = /^(?:codex:\/\/threads\/)?([\w-]{4,})(?:[/?#].*)?$/;

/**
 * The sessions that the arguments name: files, folders, `-`, ids or prefixes, and Codex links.
 * With no argument, all of the repository's that the agents have kept.
 */
export async function gatherSessions(
  args: string[],
  repository: string,
  feedback: Feedback,
  { onCiLog, checkpoints }: Extras = {},
): Promise<SessionFile[]> {
  const territory = await territoryOf(repository);
  const file = await settingsFileOf(repository);
  const { settings, settingsFault } = parseRepositorySettings(file?.text);
  // The words go as each transcript is read, because any command may show it to a model.
  const cache = new TranscriptCache(
    territory,
    file?.fault || settingsFault ? undefined : settings.redact,
  );
  const ids = args.filter(idPrefixIn);
  const needsSearch = args.length === 0 || ids.length > 0;
  const paths = args.filter((arg) => !ids.includes(arg));
  let sessions: SessionFile[];
  try {
    const local = needsSearch ? await discoverAllSessions(territory, feedback, 0, cache) : [];
    if (needsSearch && checkpoints && settings.checkpoints.read) {
      const published = checkpoints === true ? undefined : checkpoints;
      local.push(...(await checkpointSessions(repository, cache, feedback, published)));
    }
    sessions = args.length === 0 ? local : ids.flatMap((id) => withId(id, local));
    for (const [index, path] of paths.entries()) {
      feedback.show(`Reading transcript ${index + 1} of ${paths.length}`);
      sessions.push(...(await readPath(path, territory, cache, feedback, onCiLog)));
    }
  } finally {
    cache.prune();
  }
  for (const session of sessions) {
    const doubt = doubtAbout(session);
    if (doubt) feedback.warnings.push(`${session.file}: ${doubt}.`);
  }
  return completed(sessions, cache.words);
}

/** Keeps each session's longest copy, and fills in its commit and branch from the start hook. */
export async function completed(
  sessions: SessionFile[],
  words: string[] = [],
): Promise<SessionFile[]> {
  const size = remembering(sizeOf);
  const longest = uniqBy(
    sessions.toSorted((a, b) => size(b) - size(a)),
    ({ id }) => id,
  );
  const noted = new Set(await startNotes.keys());
  for (const session of longest.filter(({ rootId }) => noted.has(rootId))) {
    const note = await startNotes.get(session.rootId);
    session.commit ??= note?.commit;
    session.branch ??= note?.branch && hiderOf(words)(redact(note.branch));
  }
  return longest;
}

/** The start of a session's id, if that is what an argument gives. */
export function idPrefixIn(arg: string): string | undefined {
  const isPath = existsSync(arg) || (!arg.startsWith('codex:') && arg.includes('/'));
  return isPath ? undefined : SESSION_ID.exec(arg)?.[1];
}

/** The session, and its subagents and forks. */
function withId(arg: string, local: SessionFile[]): SessionFile[] {
  const prefix = idPrefixIn(arg) ?? arg;
  const matching = local.filter(({ id }) => id.startsWith(prefix));
  const ids = uniq(matching.map(({ id }) => id.split('/')[0] ?? id));
  const id = ids.includes(prefix) ? prefix : ids[0];
  if (!id)
    throw new InputError(
      `${arg}: There is no such file, and no session of this repository has that id.`,
    );
  if (id !== prefix && ids.length > 1)
    throw new InputError(`${arg} fits several sessions: ${clip(ids.join(', '), 300)}`);
  return local.filter((session) => session.id === id || session.rootId === id);
}

async function readPath(
  path: string,
  { rootOf }: Territory,
  cache: TranscriptCache,
  feedback: Feedback,
  onCiLog?: OnCiLog,
): Promise<SessionFile[]> {
  let logs = 0;
  const read = async (file: string): Promise<SessionFile[]> => {
    const evidence = await cache.read(file, { rootOf });
    if (evidence.format !== 'ci-log' || !onCiLog)
      return [Object.assign(asTranscript(evidence, file), { file })];
    logs++;
    onCiLog(evidence, file);
    return [];
  };
  const files = path === '-' ? undefined : await transcriptsIn(path);
  if (!files) return read(path);

  const sessions: SessionFile[] = [];
  const faults: string[] = [];
  for (const [index, file] of files.entries()) {
    feedback.show(`Reading transcript ${index + 1} of ${files.length}`);
    try {
      const [session] = await read(file);
      if (!session) continue;
      // A folder may hold other things, such as a README.
      if (session.format === 'text' && doubtAbout(session))
        faults.push(`${file}: It shows no prompts or commands, and is left out.`);
      else sessions.push(session);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(error.message);
    }
  }
  if (sessions.length + logs === 0)
    throw new InputError(
      [`There are no transcripts in ${path}.`, ...faults.slice(0, 5)].join('\n'),
    );
  feedback.warnings.push(...faults);
  return sessions;
}
