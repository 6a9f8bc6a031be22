import { readdir, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { shortHash } from '../../core/text.ts';
import type { Session } from '../../core/evidence/session.ts';

/** The folders in which agents may have left this repository's sessions, and a test for them. */
export async function agentFolders(
  repository: string,
): Promise<{ folders: string[]; isOurs: (session: Session) => boolean }> {
  const root = await realpath(repository);
  const { CLAUDE_CONFIG_DIR = join(homedir(), '.claude'), CODEX_HOME = join(homedir(), '.codex') } =
    process.env;
  const candidates = [
    join(CLAUDE_CONFIG_DIR, 'projects', root.replace(/[^a-z\d]/gi, '-')),
    join(CODEX_HOME, 'sessions'),
  ];
  const found = await Promise.all(
    candidates.map((folder) =>
      readdir(folder).then(
        () => [folder],
        () => [],
      ),
    ),
  );
  return { folders: found.flat(), isOurs: ({ checkout }) => checkout === shortHash(root) };
}
