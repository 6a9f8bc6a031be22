import { agentFolders } from '../adapters/local/agent-folders.ts';
import { readTranscript, transcriptsIn } from '../adapters/local/transcripts.ts';
import { type Session, sizeOf } from '../core/evidence/session.ts';
import { InputError } from '../core/input-error.ts';
import { uniqueBy } from '../core/lists.ts';
import { clip, plural } from '../core/text.ts';

export type SessionFile = Session & { file: string };
export type Feedback = { show: (step: string) => void; warnings: string[] };

/** The longest copy of each session in the given paths, or else in the agents' own folders. */
export async function gatherSessions(
  paths: string[],
  repository: string,
  feedback: Feedback,
): Promise<SessionFile[]> {
  const { folders, isOurs } =
    paths.length > 0 ? { folders: paths, isOurs: () => true } : await agentFolders(repository);
  const files: string[] = [];
  for (const path of folders) files.push(...((await transcriptsIn(path)) ?? [path]));

  const sessions: SessionFile[] = [];
  for (const [index, file] of files.entries()) {
    feedback.show(`Reading transcript ${index + 1} of ${files.length}`);
    try {
      const session = await readTranscript(file);
      if (isOurs(session)) sessions.push({ ...session, file });
    } catch (error) {
      // A folder may hold other things. A file that was named must be a transcript.
      if (!(error instanceof InputError) || paths.includes(file)) throw error;
      if (paths.length > 0) feedback.warnings.push(error.message);
    }
  }
  if (paths.length > 0 && sessions.length === 0) {
    throw new InputError(
      [`There are no transcripts in ${paths.join(', ')}.`, ...feedback.warnings].join('\n'),
    );
  }
  for (const { file, skippedLines: lines, skippedCount } of sessions.filter(
    (it) => it.skippedCount > 0,
  )) {
    feedback.warnings.push(
      `${file}: skipped ${plural(skippedCount, 'broken line')} (${clip(lines.join(', '), 60)}).`,
    );
  }
  return uniqueBy(
    sessions.toSorted((a, b) => sizeOf(b) - sizeOf(a)),
    ({ id }) => id,
  );
}
