import { isRecord, type JsonRecord, parseJson } from '../../base/json.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, errored } from './calls.ts';
import { recordIn, records, textIn, textOfBlocks, total, type TranscriptReader } from './reader.ts';

const ROW_TYPES = new Set<unknown>('user assistant attachment system queue-operation'.split(' '));
const HOOK_CRASHES = new Set<unknown>(['hook_non_blocking_error', 'hook_error_during_execution']);

/** Text in the user role that Claude Code wrote itself. */
const INJECTED =
  /^\s*(?:<(?:local-command-|task-notification|system-reminder|bash-|ide_)|\[Request interrupted)|(?:^|\n)<teammate-message[\s>]/;

/** A hook's or a subagent's progress, or a list of backups. Only plain fields may come before the type. */
const IGNORED_ROW =
  /^\{(?:"\w+":(?:"[^"\\]*"|\w+),){0,20}"type":"(?:progress","data":\{"(?:type":"hook_progress"|message":)|file-history-snapshot")/;

export const claudeCode: TranscriptReader = {
  format: 'claude-code',
  // The GitHub Action's output spells some fields in snake case.
  recognises: ({ type, sessionId, session_id }) =>
    typeof type === 'string' && typeof (sessionId ?? session_id) === 'string',
  neededPart: (line) => (IGNORED_ROW.test(line) ? '' : withoutCopyOfResult(line)),
  start(recorder) {
    const seen = new Set<unknown>();
    const countTokens = tokenCounter(recorder);
    const readQueue = queueReader(recorder);
    return (row, lineOf) => {
      const { type, uuid, permissionMode, data } = row;
      if (permissionMode) recorder.isUnattended = permissionMode === 'bypassPermissions';
      // While a command runs, some versions log every second how long it has run.
      if (isRecord(data) && typeof data.elapsedTimeSeconds === 'number')
        recorder.running(String(row.parentToolUseID), data.elapsedTimeSeconds * 1000);
      if (!ROW_TYPES.has(type) || (uuid && seen.size === seen.add(uuid).size)) return;
      const message = recordIn(row.message);
      describe(row, message.model, recorder);
      if (isRecord(message.usage)) countTokens(message.id ?? uuid, message.usage);
      if (isRecord(row.attachment)) readAttachment(row.attachment, row, recorder);
      readContent(message.content, row, recorder);
      readQueue(row, lineOf(row));
    };
  },
};

/** A result is stored twice. Inside a string a quote is escaped, so these two can only be keys. */
function withoutCopyOfResult(line: string): string {
  const start = line.indexOf(',"toolUseResult":');
  const end = start === -1 ? -1 : line.indexOf(',"sourceToolAssistantUUID":', start);
  if (end === -1 || line.slice(start, end).includes('"agentId":')) return line;
  // A call's arguments may have any names.
  const isInCall = line.lastIndexOf('"input":{', start) !== -1;
  return isInCall ? line : line.slice(0, start) + line.slice(end);
}

function describe(row: JsonRecord, model: unknown, recorder: Recorder): void {
  const [rootId, agentId] = [textIn(row.sessionId ?? row.session_id), textIn(row.agentId)];
  // A subagent's rows carry its parent's session id.
  const id = agentId ? `${rootId}/${agentId}` : rootId;
  const { cwd, gitBranch: branch } = row;
  recorder.describe({ id, rootId, cwd, branch, model: model !== '<synthetic>' && model });
}

function readAttachment(attachment: JsonRecord, row: JsonRecord, recorder: Recorder): void {
  const { type, files, hookName, stderr, content } = attachment;
  for (const file of type === 'instructions' ? records(files) : [])
    if (typeof file.path === 'string') recorder.instructions(file.path, textIn(file.content) ?? '');
  if (!HOOK_CRASHES.has(type) || typeof hookName !== 'string') return;
  const id = `hook-${textIn(row.uuid)}`;
  recorder.call({ id, tool: hookName, kind: 'hook' });
  recorder.result(id, { outcome: 'failed', output: textIn(stderr) || textIn(content) || '' });
}

function readContent(content: unknown, row: JsonRecord, recorder: Recorder): void {
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  const typed: string[] = [];
  for (const block of records(blocks)) {
    const { type, text, id, name, tool_use_id: callId } = block;
    if (type === 'text' && typeof text === 'string') {
      if (row.type === 'assistant') recorder.reply(text);
      if (row.type === 'user') typed.push(text);
    } else if (type === 'tool_use' && typeof id === 'string' && typeof name === 'string') {
      recorder.call({ ...describeCall(name, recordIn(block.input)), id, cwd: textIn(row.cwd) });
    } else if (type === 'tool_result' && typeof callId === 'string') {
      const result = toResult(textOfBlocks(block.content), block.is_error === true);
      const agentId = textIn(recordIn(row.toolUseResult).agentId);
      if (agentId) result.started = `${textIn(row.sessionId)}/${agentId}`;
      recorder.result(callId, result);
    }
  }
  if (typed.length > 0) readPrompt(row, typed, recorder);
}

function readPrompt(row: JsonRecord, texts: string[], recorder: Recorder): void {
  // `isSynthetic` is the GitHub Action's name for `isMeta`.
  if (row.isMeta || row.isSynthetic || row.isCompactSummary) return;
  if ((recordIn(row.origin).kind ?? 'human') !== 'human') return;
  // Only a command that Claude Code carries out itself, such as `/login`, has such an output.
  if (texts.some((part) => part.startsWith('<local-command-std'))) recorder.retractSlashCommand();
  const text = texts.filter((part) => !INJECTED.test(part) && !isTaskNotice(part)).join('\n');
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
function queueReader(recorder: Recorder): (row: JsonRecord, line: number) => void {
  const queued: { row: JsonRecord; line: number; text: string }[] = [];
  const handedOver = new Set<string>();
  return (row, line) => {
    const { operation, attachment } = row;
    if (isRecord(attachment) && attachment.type === 'queued_command') {
      const text = textOfBlocks(attachment.prompt);
      if (!handedOver.delete(text)) readPrompt(row, [text], recorder);
    }
    if (!operation) return;
    const text = textIn(row.content) ?? '';
    if (operation === 'enqueue') queued.push({ row, line, text });
    if (operation === 'dequeue') queued.shift();
    if (operation === 'popAll') queued.length = 0;
    if (operation !== 'remove') return;
    const index = text ? queued.findIndex((it) => it.text === text) : 0;
    for (const typed of index < 0 ? [] : queued.splice(index, 1)) {
      handedOver.add(typed.text);
      recorder.moveTo(typed.line, textIn(typed.row.timestamp));
      readPrompt(typed.row, [typed.text], recorder);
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

function toResult(content: string, isError: boolean): ResultRecord {
  if (!isError) return { outcome: 'ok', output: content };
  const output = content.replace(/<\/?tool_use_error>/g, '');
  const exit = /^Exit code (-?\d{1,10})\n?/.exec(output);
  if (!exit) return errored(output);
  return { outcome: 'failed', exitCode: Number(exit[1]), output: output.slice(exit[0].length) };
}

/** One reply spans several rows, each with the reply's usage so far. */
function tokenCounter(recorder: Recorder): (reply: unknown, usage: JsonRecord) => void {
  const counted = new Map<unknown, { input: number; output: number }>();
  return (reply, usage) => {
    const { cache_creation_input_tokens: written, cache_read_input_tokens: read } = usage;
    const before = counted.get(reply) ?? { input: 0, output: 0 };
    const input = Math.max(total(usage.input_tokens, written, read), before.input);
    const output = Math.max(total(usage.output_tokens), before.output);
    counted.set(reply, { input, output });
    recorder.addTokens(input - before.input, output - before.output);
  };
}
