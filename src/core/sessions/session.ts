import { z } from 'zod';

export const AGENT_NAMES = {
  'claude-code': 'Claude Code',
  codex: 'Codex',
  copilot: 'Copilot CLI',
  gemini: 'Gemini CLI',
  opencode: 'OpenCode',
  pi: 'pi',
  cursor: 'Cursor',
  text: 'plain text',
} as const;
export type Format = keyof typeof AGENT_NAMES;

export const MAX_EVENTS = 200_000;
export const MAX_SKIPPED_LINES = 1000;

const id = z.string().min(1).max(200);
const line = z.int32().positive();
const time = z.iso.datetime().startsWith('2');
const place = { line, at: time.optional() };

const promptSchema = z.object({
  type: z.literal('prompt'),
  ...place,
  /** A subagent's prompts are written by the agent that started it. */
  author: z.enum(['person', 'agent']),
  text: z.string(),
});

const replySchema = z.object({ type: z.literal('reply'), ...place, text: z.string() });

const callSchema = z.object({
  type: z.literal('call'),
  ...place,
  id,
  /** The agent's own name for the tool. */
  tool: z.string(),
  /** A `hook` is not the agent's call. It is recorded only when the hook crashed. */
  kind: z.enum(['shell', 'read', 'search', 'edit', 'other', 'hook']),
  command: z.string().optional(),
  /** The files that the call read or edited, relative to the repository if inside it. */
  paths: z.array(z.string()),
  /** The call's other short arguments. File contents are never kept. */
  args: z.record(z.string(), z.string()),
  cwd: z.string().optional(),
  /** As the agent recorded it: `denied` by a person or a policy, `blocked` by a hook. */
  outcome: z.enum(['ok', 'failed', 'denied', 'blocked', 'interrupted', 'unknown']),
  exitCode: z.number().optional(),
  resultLine: line.optional(),
  durationMs: z.number().nonnegative().optional(),
  /** How much of that passed before it ran, as when it needed approval. Absent if the transcript does not say. */
  waitedMs: z.number().nonnegative().optional(),
  /** The lines of the uncut output that look like errors, whatever the outcome. */
  errors: z.array(z.string()),
  output: z.string().optional(),
  /** The id of the subagent session that this call started. */
  started: id.optional(),
});

const eventSchema = z.discriminatedUnion('type', [promptSchema, replySchema, callSchema]);

/** What is kept of a transcript. It is stored and uploaded, so a new field must be optional. */
export const sessionSchema = z.object({
  harnessmithSession: z.literal(1),
  format: z.enum(Object.keys(AGENT_NAMES) as Format[]),
  id,
  /** The session that this one is a subagent or fork of, else its own id. */
  rootId: id,
  subagent: z.string().optional(),
  model: z.string().optional(),
  branch: z.string().optional(),
  commit: z.string().optional(),
  /** The ids of Entire's checkpoints that hold it, which commits name in a trailer. */
  checkpoints: z.array(id).optional(),
  /** A hash of the checkout's path, to tell checkouts apart. */
  checkout: z.string().optional(),
  /** The folder where the session started, relative to the repository, if known. */
  cwd: z.string().optional(),
  startedAt: time.optional(),
  endedAt: time.optional(),
  tokens: z.object({ input: z.number(), output: z.number() }).optional(),
  /** The instruction files that the transcript shows being loaded, as a hash of each line. */
  instructions: z.array(z.object({ path: z.string(), lineHashes: z.array(z.string()) })),
  events: z.array(eventSchema).min(1).max(MAX_EVENTS),
  lineCount: z.int32().nonnegative(),
  /** The first thousand lines that could not be read. `skippedCount` counts them all. */
  skippedLines: z.array(line).max(MAX_SKIPPED_LINES),
  skippedCount: z.int32().nonnegative(),
});

export type Session = z.infer<typeof sessionSchema>;
export type SessionEvent = Session['events'][number];
export type Prompt = z.infer<typeof promptSchema>;
export type Call = z.infer<typeof callSchema>;

/** A tool with which an agent puts a question to a person. */
export function asksAPerson({ tool }: Call): boolean {
  return /^(?:AskUserQuestion|request_user_input|ask_user|question)$/i.test(tool);
}

export function callsOf(session: Session): Call[] {
  return session.events.filter((it): it is Call => it.type === 'call' && it.kind !== 'hook');
}

export function isMarkedFailed({ outcome }: Call): boolean {
  return outcome === 'failed' || outcome === 'denied' || outcome === 'blocked';
}

/** A size for comparing two copies of one session: the later copy is the larger. */
export function sizeOf(session: Session): number {
  // In a text transcript every command has a result from the start, so count lines instead.
  if (session.format === 'text') return session.lineCount;
  return session.events.length + callsOf(session).filter(({ resultLine }) => resultLine).length;
}
