import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { parseJson } from '../base/json.ts';
import { compareText, groupBy } from '../base/lists.ts';
import { type Checkpoint, type GitSource, leaveOut, type TreeEntry } from './checkpoints.ts';
import { tooLarge } from './lines.ts';
import type { Circumstances } from './recorder.ts';
import { callsOf, type Session } from './session.ts';

const MAX_TRANSCRIPT_BYTES = 256 * 1024 * 1024;
const MAX_METADATA_BYTES = 1024 * 1024;
const MOST_TRANSCRIPTS = 100;
/** `0/full.jsonl` or `tasks/toolu_1/agent-a1.jsonl`. A large one goes on in `.001`, `.002`. */
const TRANSCRIPT =
  /^((?:\d+\/)?full\.jsonl|(?:\d+\/)?tasks\/[\w-]+\/agent-[\w-]+\.jsonl)(?:\.\d{3})?$/;

const metadataSchema = z.object({
  session_id: z.string().regex(/^[\w.:-]{1,200}$/),
  created_at: z.string().optional().catch(undefined),
  branch: z.string().optional().catch(undefined),
  files_touched: z.array(z.string()).catch([]),
});
type Metadata = z.infer<typeof metadataSchema>;

/** One transcript in a checkpoint. `key` is Entire's name for the session, and `id` is ours. */
export type Copy = { key: string; id: string; bytes: number };

export type CheckpointReading = {
  source: GitSource;
  /** The largest copy of each session that has been read, by key. Reading adds to it. */
  largest: Map<string, Copy>;
  /** A session that was saved before this time is left out. */
  since?: number;
  /** `blobs` names the content, for a cache. */
  read: (bytes: AsyncIterable<Buffer>, hints: Hints, blobs: string) => Promise<Session>;
  keep: (session: Session, file: string) => unknown;
  warn: (warning: string) => void;
};
export type Hints = Omit<Circumstances, 'rootOf'>;

/**
 * Each checkpoint holds its sessions from their start, so only a larger copy is read again.
 * Returns what the checkpoint holds. A damaged part is named in a warning, and stops no other.
 */
export async function readCheckpoint(
  checkpoint: Checkpoint,
  { source, largest, since = 0, read, keep, warn }: CheckpointReading,
): Promise<Copy[]> {
  const files =
    checkpoint.files ?? (await source.tree(checkpoint.sha).catch(leaveOut(checkpoint.place, warn)));
  const sorted = (files ?? []).toSorted((a, b) => compareText(a.path, b.path));
  const transcripts = groupBy(sorted, ({ path }) => TRANSCRIPT.exec(path)?.[1] ?? '');
  transcripts.delete('');
  if (transcripts.size > MOST_TRANSCRIPTS)
    warn(`${checkpoint.place} has more transcripts than the ${MOST_TRANSCRIPTS} that are read.`);
  const copies: Copy[] = [];
  // A subagent has no metadata, so it goes by the session before it.
  let last: Metadata | undefined;

  async function take(path: string, parts: TreeEntry[]): Promise<void> {
    const subagent = /agent-[\w-]+(?=\.jsonl)/.exec(path)?.[0];
    if (!subagent) last = await metadataOf(source, sorted, path);
    if (Date.parse(last?.created_at ?? '') < since) return;
    const key = subagent ?? last?.session_id ?? '';
    const bytes = parts.reduce((sum, { size = 0 }) => sum + size, 0);
    let copy = largest.get(key);
    if (!copy || copy.bytes < bytes) {
      if (bytes > MAX_TRANSCRIPT_BYTES) throw tooLarge('It', MAX_TRANSCRIPT_BYTES);
      const fallback = { id: key, rootId: subagent && last?.session_id, branch: last?.branch };
      const readIn = (folder?: string): Promise<Session> =>
        read(joined(source, parts), { fallback, folder }, parts.map(({ sha }) => sha).join());
      let session = await readIn();
      if (session.format === 'text') throw new InputError("It is no known agent's transcript.");
      const folder = startingFolder(session, last?.files_touched ?? []);
      if (folder) session = await readIn(folder);
      await keep(session, checkpoint.place + path);
      largest.set(key, (copy = { key, id: session.id, bytes }));
    }
    copies.push(copy);
  }

  for (const [path, parts] of [...transcripts].slice(0, MOST_TRANSCRIPTS))
    await take(path, parts).catch(leaveOut(checkpoint.place + path, warn));
  return copies;
}

async function metadataOf(source: GitSource, files: TreeEntry[], of: string): Promise<Metadata> {
  const file = files.find(({ path }) => path === of.replace('full.jsonl', 'metadata.json'));
  if (Number(file?.size) > MAX_METADATA_BYTES) throw tooLarge('Its metadata', MAX_METADATA_BYTES);
  const chunks: Buffer[] = [];
  for await (const chunk of file ? source.blob(file.sha) : []) chunks.push(chunk);
  const { data } = metadataSchema.safeParse(parseJson(Buffer.concat(chunks).toString()));
  if (!data) throw new InputError('Its metadata.json is missing, or names no session.');
  return data;
}

/** Entire drops the line break at which it splits a transcript. */
async function* joined(source: GitSource, parts: TreeEntry[]): AsyncGenerator<Buffer> {
  for (const [index, { sha }] of parts.entries()) {
    if (index > 0) yield Buffer.from('\n');
    yield* source.blob(sha);
  }
}

/** The subfolder that a session started in: it edited `cart.ts`, and git got `web/cart.ts`. */
function startingFolder(session: Session, touched: string[]): string | undefined {
  const edited = callsOf(session).flatMap(({ kind, paths }) => (kind === 'edit' ? paths : []));
  if (edited.some((path) => touched.includes(path))) return undefined;
  const folderOf = (path: string): string | undefined =>
    touched.find((it) => it.endsWith(`/${path}`))?.slice(0, -path.length - 1);
  return edited.map(folderOf).find(Boolean);
}
