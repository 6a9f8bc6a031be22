import { z } from 'zod';
import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import type { Prompt } from '../session.ts';
import { callReader } from './codex-calls.ts';
import {
  lenient,
  maybeText,
  recordIn,
  textIn,
  textOfBlocks,
  type TranscriptReader,
} from './reader.ts';

const spawnSchema = z.object({ parent_thread_id: maybeText, agent_role: maybeText });

const metaSchema = z.object({
  id: maybeText,
  session_id: maybeText,
  parent_thread_id: maybeText,
  forked_from_id: maybeText,
  cwd: maybeText,
  git: lenient(z.object({ branch: maybeText, commit_hash: maybeText, repository_url: maybeText })),
  source: lenient(
    z.object({ subagent: z.union([z.string(), z.object({ thread_spawn: lenient(spawnSchema) })]) }),
  ),
});
type Meta = z.infer<typeof metaSchema>;

/** Reasoning, a summary of earlier turns, or an event that repeats what another line says. */
const IGNORED_ROW =
  /^\{"timestamp":"[^"\\]*","type":"(?:compacted"|\w+","payload":\{"type":"(?:reasoning|agent_message|agent_reasoning|exec_command_end|patch_apply_end|mcp_tool_call_end|task_complete)")/;

const IDE_REQUEST = '## My request for Codex:';

export const codex: TranscriptReader = {
  format: 'codex',
  recognises: (record) =>
    isRecord(record.payload)
      ? /^(?:session_meta|turn_context|response_item|event_msg)$/.test(textIn(record.type) ?? '')
      : isOldHeader(record),
  neededPart: (line) => (IGNORED_ROW.test(line) ? '' : line),
  start(recorder) {
    const readCall = callReader(recorder);
    let meta: Meta | undefined;
    return (record, lineOf) => {
      recorder.moveTo(lineOf(record), textIn(record.timestamp));
      const payload = isRecord(record.payload) ? record.payload : record;
      const isBare = payload === record;
      if (isBare ? isOldHeader(record) : record.type === 'session_meta') {
        // A fork repeats its parent's history, which starts with the parent's own description.
        if (!meta) describe((meta = metaSchema.parse(payload)), recorder);
      } else if (!isBare && record.type === 'turn_context') {
        recorder.describe({ cwd: textIn(payload.cwd), model: textIn(payload.model) });
        recorder.isUnattended = payload.approval_policy === 'never';
      } else if (!readCall(payload)) {
        readMessage(payload, { recorder, isBare, author: meta?.source ? 'agent' : 'person' });
      }
    };
  },
};

/** The first layout had no envelopes: a header, then bare items. */
function isOldHeader(record: JsonRecord): boolean {
  return !('type' in record) && ['id', 'timestamp', 'instructions'].every((key) => key in record);
}

function describe(meta: Meta, recorder: Recorder): void {
  const subagent = meta.source?.subagent;
  const spawn = typeof subagent === 'object' ? subagent.thread_spawn : undefined;
  const root = meta.session_id === meta.id ? undefined : meta.session_id;
  recorder.describe({
    id: meta.id,
    rootId: root ?? meta.parent_thread_id ?? spawn?.parent_thread_id ?? meta.forked_from_id,
    subagent: typeof subagent === 'string' ? subagent : spawn?.agent_role,
    cwd: meta.cwd,
    remote: meta.git?.repository_url,
    branch: meta.git?.branch,
    commit: meta.git?.commit_hash,
  });
}

type Context = { recorder: Recorder; isBare: boolean; author: Prompt['author'] };

function readMessage(payload: JsonRecord, { recorder, isBare, author }: Context): void {
  const prompt = (text: string): void =>
    recorder.prompt(author, text.split(IDE_REQUEST).at(-1) ?? text);
  const { type, role } = payload;
  const item = recordIn(payload.item);
  if (type === 'user_message') prompt(textIn(payload.message) ?? '');
  if (type === 'item_completed' && item.type === 'UserMessage') prompt(textOfBlocks(item.content));
  if (type === 'token_count') {
    const total = recordIn(recordIn(payload.info).total_token_usage);
    const { input_tokens: input, output_tokens: output } = total;
    if (Number.isFinite(input) && Number.isFinite(output))
      recorder.tokens = { input: Number(input), output: Number(output) };
  }
  if (type !== 'message') return;

  const content = textOfBlocks(payload.content);
  if (role === 'assistant') return recorder.reply(content);
  if (content.startsWith('# AGENTS.md instructions'))
    return recorder.instructions('AGENTS.md', content);
  if (!isBare || role !== 'user') return;
  if (!content.startsWith('<')) prompt(content);
  else recorder.describe({ cwd: /(?:<cwd>|working directory: )([^<\n]+)/.exec(content)?.[1] });
}
