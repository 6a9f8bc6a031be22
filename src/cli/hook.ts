import { spawn } from 'node:child_process';
import { homedir } from 'node:os';
import { json } from 'node:stream/consumers';
import { git, repositoryAround } from '../adapters/local/git.ts';
import { targetsOf } from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import { LOGIN, logins, outbox, startNotes } from '../adapters/local/state.ts';
import { packageFile } from '../adapters/package-files.ts';

/** The hook for a session's start and end. It has about a second, and must print nothing. */
export async function hook(moment: 'start' | 'end' | 'flush'): Promise<void> {
  if (moment === 'flush') return (await import('./upload.ts')).flush();
  const payload = (await json(process.stdin).catch(() => null)) as Record<string, unknown> | null;
  const field = (...names: string[]): string | undefined =>
    names.flatMap((name) => payload?.[name]).find((value) => typeof value === 'string');
  const sessionId = field('session_id', 'sessionId', 'conversation_id');
  if (!sessionId || !(await logins.get(LOGIN))) return;
  // By the end, the agent may have left the repository, or deleted its worktree.
  const start = await startNotes.get(sessionId);
  const root = start?.root ?? (await repositoryAround(field('cwd', 'workspace_roots')));
  const targets = start?.targets ?? (await targetsOf(root));
  const settings = (await settingsFileOf(root)) ?? start?.settings;

  if (moment === 'end') {
    const transcript = field('transcript_path', 'transcriptPath');
    const endedAt = Date.now();
    const pending = { sessionId, root, targets, transcript, endedAt, settings };
    await outbox.put(`${endedAt}-${sessionId}`, pending);
  } else if (!start) {
    const commit = await git(root, 'rev-parse', 'HEAD');
    const branch = (await git(root, 'branch', '--show-current')) || undefined;
    await startNotes.put(sessionId, { commit, branch, root, targets, settings, at: Date.now() });
  }

  if ((await outbox.keys()).length === 0) return;
  const args = [packageFile('dist/cli/main.js'), 'hook', 'flush'];
  const apart = { cwd: homedir(), detached: true, stdio: 'ignore', windowsHide: true } as const;
  spawn(process.execPath, args, apart).unref();
}
