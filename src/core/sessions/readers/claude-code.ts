import { z } from 'zod';
import { isRecord, type JsonRecord, parseJson } from '../../base/json.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, errored } from './calls.ts';
import {
  anyRecord,
  blockText,
  lenient,
  maybeFlag,
  maybeNumber,
  maybeText,
  parserByType,
  type TranscriptReader,
} from './reader.ts';

const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: anyRecord }),
  z.object({
    type: z.literal('tool_result'),
    tool_use_id: z.string(),
    content: blockText,
    is_error: maybeFlag,
  }),
]);

const usageSchema = z.object({
  input_tokens: maybeNumber,
  cache_creation_input_tokens: maybeNumber,
  cache_read_input_tokens: maybeNumber,
  output_tokens: maybeNumber,
});

const rowSchema = z.object({
  type: z.enum(['user', 'assistant', 'attachment', 'system', 'queue-operation']),
  operation: maybeText,
  content: maybeText,
  uuid: maybeText,
  sessionId: maybeText,
  session_id: maybeText,
  parent_tool_use_id: maybeText,
  agentId: maybeText,
  cwd: maybeText,
  gitBranch: maybeText,
  timestamp: maybeText,
  toolUseResult: lenient(z.object({ agentId: maybeText })),
  isMeta: maybeFlag,
  /** The GitHub Action's name for `isMeta`. */
  isSynthetic: maybeFlag,
  isSidechain: maybeFlag,
  isCompactSummary: maybeFlag,
  origin: lenient(z.object({ kind: maybeText })),
  message: lenient(
    z.object({
      id: maybeText,
      model: maybeText,
      usage: lenient(usageSchema),
      content: z.union([
        z.string().transform((text) => [{ type: 'text' as const, text }]),
        z.array(lenient(blockSchema)),
      ]),
    }),
  ),
  attachment: lenient(
    z.discriminatedUnion('type', [
      z.object({ type: z.literal('queued_command'), prompt: blockText }),
      z.object({
        type: z.enum(['hook_non_blocking_error', 'hook_error_during_execution']),
        hookName: z.string(),
        stderr: maybeText,
        content: maybeText,
      }),
      z.object({
        type: z.literal('instructions'),
        files: z.array(z.object({ path: z.string(), content: z.string() })),
      }),
    ]),
  ),
});
type Row = z.infer<typeof rowSchema>;
const parseRow = parserByType(rowSchema);

/** Text in the user role that Claude Code wrote itself. */
const INJECTED =
  /^\s*(?:<(?:local-command-|task-notification|system-reminder|bash-|ide_)|\[Request interrupted)|(?:^|\n)<teammate-message[\s>]/;

export const claudeCode: TranscriptReader = {
  format: 'claude-code',
  // The GitHub Action's output spells some fields in snake case.
  recognises: ({ type, sessionId, session_id }) =>
    typeof type === 'string' && typeof (sessionId ?? session_id) === 'string',
  start(recorder) {
    const seen = new Set<string>();
    const countTokens = tokenCounter(recorder);
    const readQueue = queueReader(recorder);
    return (record, lineOf) => {
      readTiming(record, lineOf(record), recorder);
      const row = parseRow(record);
      if (!row || (row.uuid && seen.has(row.uuid))) return;
      if (row.uuid) seen.add(row.uuid);
      recorder.moveTo(lineOf(record), row.timestamp);
      describe(row, recorder);
      countTokens(row);
      readRow(row, recorder);
      readQueue(row, lineOf(record));
    };
  },
};

/** While a command runs, some versions log every second how long it has run. */
function readTiming(record: JsonRecord, line: number, recorder: Recorder): void {
  const { permissionMode, data, parentToolUseID: id, timestamp } = record;
  if (permissionMode) recorder.isUnattended = permissionMode === 'bypassPermissions';
  if (!isRecord(data) || typeof data.elapsedTimeSeconds !== 'number') return;
  recorder.moveTo(line, maybeText.parse(timestamp));
  recorder.running(maybeText.parse(id) ?? '', data.elapsedTimeSeconds * 1000);
}

function describe(row: Row, recorder: Recorder): void {
  const { session_id, sessionId = session_id, agentId, cwd, gitBranch, message } = row;
  recorder.describe({
    // A subagent's rows carry its parent's session id.
    id: agentId ? `${sessionId}/${agentId}` : sessionId,
    rootId: sessionId,
    cwd,
    branch: gitBranch,
    model: message?.model === '<synthetic>' ? undefined : message?.model,
  });
}

function readRow(row: Row, recorder: Recorder): void {
  const { attachment } = row;
  if (attachment?.type === 'instructions') {
    for (const { path, content } of attachment.files) recorder.instructions(path, content);
  }

  if (attachment && 'hookName' in attachment) {
    const id = `hook-${row.uuid}`;
    const output = attachment.stderr || attachment.content || '';
    recorder.call({ id, tool: attachment.hookName, kind: 'hook' });
    recorder.result(id, { outcome: 'failed', output });
  }

  const texts: string[] = [];
  for (const block of row.message?.content ?? []) {
    if (block?.type === 'text' && row.type === 'assistant') recorder.reply(block.text);
    if (block?.type === 'text' && row.type === 'user') texts.push(block.text);
    if (block?.type === 'tool_use') {
      recorder.call({ ...describeCall(block.name, block.input), id: block.id, cwd: row.cwd });
    }
    if (block?.type === 'tool_result') {
      const agentId = row.toolUseResult?.agentId;
      const started = agentId && `${row.sessionId}/${agentId}`;
      recorder.result(block.tool_use_id, { ...toResult(block.content, block.is_error), started });
    }
  }
  readPrompt(row, texts, recorder);
}

function readPrompt(row: Row, texts: string[], recorder: Recorder): void {
  if (row.isMeta || row.isSynthetic || row.isCompactSummary) return;
  if ((row.origin?.kind ?? 'human') !== 'human') return;
  // Only a command that Claude Code carries out itself, such as `/login`, has such an output.
  if (texts.some((part) => part.startsWith('<local-command-std'))) recorder.retractSlashCommand();
  const text = texts.filter((part) => !INJECTED.test(part) && !isTaskNotice(part)).join('\n');
  if (text)
    recorder.prompt(row.isSidechain || row.parent_tool_use_id ? 'agent' : 'person', asTyped(text));
}

/** Claude Code queues this when it starts a background agent, just as it queues what a person types. */
function isTaskNotice(text: string): boolean {
  const notice = text.startsWith('{') && parseJson(text);
  return isRecord(notice) && 'task_id' in notice;
}

/**
 * Reads what a person types while the agent works. A `dequeue` makes it an ordinary prompt, and a
 * `remove` hands it to the running turn. Only newer versions then repeat it as an attachment.
 */
function queueReader(recorder: Recorder): (row: Row, line: number) => void {
  const queued: { row: Row; line: number }[] = [];
  const handedOver = new Set<string | undefined>();
  return (row, line) => {
    const { operation, content, attachment } = row;
    if (attachment?.type === 'queued_command' && !handedOver.delete(attachment.prompt))
      readPrompt(row, [attachment.prompt], recorder);
    if (operation === 'enqueue') queued.push({ row, line });
    if (operation === 'dequeue') queued.shift();
    if (operation === 'popAll') queued.length = 0;
    if (operation !== 'remove') return;
    const index = content ? queued.findIndex((it) => it.row.content === content) : 0;
    for (const typed of index < 0 ? [] : queued.splice(index, 1)) {
      handedOver.add(typed.row.content);
      recorder.moveTo(typed.line, typed.row.timestamp);
      readPrompt(typed.row, [typed.row.content ?? ''], recorder);
    }
  };
}

/** A slash command is stored as tags; this gives back `/name arguments`. `/exit` never reaches the agent. */
function asTyped(text: string): string {
  if (!text.startsWith('<command-')) return text;
  if (text.startsWith('<command-name>/exit<')) return '';
  const inside = (tag: string): string => text.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0] ?? '';
  return `${inside('command-name')} ${inside('command-args')}`;
}

function toResult(content: string, isError = false): ResultRecord {
  if (!isError) return { outcome: 'ok', output: content };
  const output = content.replace(/<\/?tool_use_error>/g, '');
  const exit = /^Exit code (-?\d{1,10})\n?/.exec(output);
  if (!exit) return errored(output);
  return { outcome: 'failed', exitCode: Number(exit[1]), output: output.slice(exit[0].length) };
}

/** One reply spans several rows, each with the reply's usage so far. */
function tokenCounter(recorder: Recorder): (row: Row) => void {
  const counted = new Map<string | undefined, { input: number; output: number }>();
  return ({ message, uuid }) => {
    if (!message?.usage) return;
    const { output_tokens: output = 0, ...inputs } = message.usage;
    const input = Object.values(inputs).reduce((sum: number, count = 0) => sum + count, 0);
    const before = counted.get(message.id ?? uuid) ?? { input: 0, output: 0 };
    const now = { input: Math.max(input, before.input), output: Math.max(output, before.output) };
    counted.set(message.id ?? uuid, now);
    recorder.addTokens(now.input - before.input, now.output - before.output);
  };
}
