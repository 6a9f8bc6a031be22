import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import type { Prompt } from '../session.ts';
import { callReader } from './codex-calls.ts';
import { recordIn, textIn, textOfBlocks, total, type TranscriptReader } from './reader.ts';

/** Reasoning, a summary of earlier turns, or an event that repeats what another line says. */
const IGNORED_ROW =
  /^\{"timestamp":"[^"\\]*","type":"(?:compacted"|\w+","payload":\{"type":"(?:reasoning|agent_message|agent_reasoning|exec_command_end|patch_apply_end|mcp_tool_call_end|task_complete)")/;

type Author = Prompt['author'];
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
    let author: Author | undefined;
    return (record) => {
      const payload = isRecord(record.payload) ? record.payload : record;
      const isBare = payload === record;
      if (isBare ? isOldHeader(record) : record.type === 'session_meta') {
        // A fork repeats its parent's history, which starts with the parent's own description.
        if (!author) describe(payload, recorder);
        author ??= recordIn(payload.source).subagent ? 'agent' : 'person';
      } else if (!isBare && record.type === 'turn_context') {
        recorder.describe({ cwd: payload.cwd, model: payload.model });
        recorder.isUnattended = payload.approval_policy === 'never';
      } else if (!readCall(payload)) {
        readMessage(payload, recorder, isBare, author ?? 'person');
      }
    };
  },
};

/** The first layout had no envelopes: a header, then bare items. */
function isOldHeader(record: JsonRecord): boolean {
  return !('type' in record) && ['id', 'timestamp', 'instructions'].every((key) => key in record);
}

function describe(meta: JsonRecord, recorder: Recorder): void {
  const { subagent } = recordIn(meta.source);
  const spawn = recordIn(recordIn(subagent).thread_spawn);
  const root = meta.session_id === meta.id ? undefined : meta.session_id;
  const rootId = root ?? meta.parent_thread_id ?? spawn.parent_thread_id ?? meta.forked_from_id;
  const { repository_url: remote, branch, commit_hash: commit } = recordIn(meta.git);
  recorder.describe({ id: meta.id, rootId, cwd: meta.cwd, remote, branch, commit });
  recorder.describe({ subagent: textIn(subagent) ?? spawn.agent_role });
}

function readMessage(payload: JsonRecord, recorder: Recorder, isBare: boolean, by: Author): void {
  const prompt = (text: string): void =>
    recorder.prompt(by, text.split(IDE_REQUEST).at(-1) ?? text);
  const { type, role } = payload;
  const item = recordIn(payload.item);
  if (type === 'user_message') prompt(textIn(payload.message) ?? '');
  if (type === 'item_completed' && item.type === 'UserMessage') prompt(textOfBlocks(item.content));
  const usage = type === 'token_count' && recordIn(payload.info).total_token_usage;
  if (isRecord(usage))
    recorder.tokens = { input: total(usage.input_tokens), output: total(usage.output_tokens) };
  if (type !== 'message') return;

  const content = textOfBlocks(payload.content);
  if (role === 'assistant') return recorder.reply(content);
  if (content.startsWith('# AGENTS.md instructions'))
    return recorder.instructions('AGENTS.md', content);
  if (!isBare || role !== 'user') return;
  if (!content.startsWith('<')) prompt(content);
  else recorder.describe({ cwd: /(?:<cwd>|working directory: )([^<\n]+)/.exec(content)?.[1] });
}
