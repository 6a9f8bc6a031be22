import { z } from 'zod';
import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import type { Prompt } from '../session.ts';
import { callReader } from './codex-calls.ts';
import { blockText, lenient, maybeText, parserByType, type TranscriptReader } from './reader.ts';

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

const turnSchema = z.object({ cwd: maybeText, model: maybeText });

const messageSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('user_message'), message: z.string() }),
  z.object({ type: z.literal('message'), role: z.string(), content: blockText }),
  z.object({
    type: z.literal('item_completed'),
    item: z.object({ type: z.literal('UserMessage'), content: blockText }),
  }),
  z.object({
    type: z.literal('token_count'),
    info: z.object({
      total_token_usage: z.object({ input_tokens: z.number(), output_tokens: z.number() }),
    }),
  }),
]);
const parseMessage = parserByType(messageSchema);

const IDE_REQUEST = '## My request for Codex:';

export const codex: TranscriptReader = {
  format: 'codex',
  recognises: (record) =>
    isRecord(record.payload)
      ? /^(?:session_meta|response_item|event_msg)$/.test(maybeText.parse(record.type) ?? '')
      : isOldHeader(record),
  start(recorder) {
    const readCall = callReader(recorder);
    let meta: Meta | undefined;
    return (record, lineOf) => {
      recorder.moveTo(lineOf(record), maybeText.parse(record.timestamp));
      const payload = isRecord(record.payload) ? record.payload : record;
      const isBare = payload === record;
      if (isBare ? isOldHeader(record) : record.type === 'session_meta') {
        // A fork repeats its parent's history, which starts with the parent's own description.
        if (!meta) describe((meta = metaSchema.parse(payload)), recorder);
      } else if (!isBare && record.type === 'turn_context') {
        recorder.describe(turnSchema.parse(payload));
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
  const message = parseMessage(payload);
  if (message?.type === 'user_message') prompt(message.message);
  if (message?.type === 'item_completed') prompt(message.item.content);
  if (message?.type === 'token_count') {
    const { input_tokens: input, output_tokens: output } = message.info.total_token_usage;
    recorder.tokens = { input, output };
  }
  if (message?.type !== 'message') return;

  const { role, content } = message;
  if (role === 'assistant') return recorder.reply(content);
  if (content.startsWith('# AGENTS.md instructions'))
    return recorder.instructions('AGENTS.md', content);
  if (!isBare || role !== 'user') return;
  if (!content.startsWith('<')) prompt(content);
  else recorder.describe({ cwd: /(?:<cwd>|working directory: )([^<\n]+)/.exec(content)?.[1] });
}
