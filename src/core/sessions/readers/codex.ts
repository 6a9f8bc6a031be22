import { z } from 'zod';
import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import { CodexCalls } from './codex-calls.ts';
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
    const rollout = new Rollout(recorder);
    return (record, lineOf) => {
      recorder.moveTo(lineOf(record), maybeText.parse(record.timestamp));
      if (isRecord(record.payload)) rollout.read(record.type, record.payload);
      else rollout.read(isOldHeader(record) ? 'session_meta' : 'bare_item', record);
    };
  },
};

/** The first layout had no envelopes: a header, then bare items. */
function isOldHeader(record: JsonRecord): boolean {
  return !('type' in record) && ['id', 'timestamp', 'instructions'].every((key) => key in record);
}

class Rollout {
  readonly #recorder: Recorder;
  readonly #calls: CodexCalls;
  #meta: z.infer<typeof metaSchema> | undefined;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
    this.#calls = new CodexCalls(recorder);
  }

  read(type: unknown, payload: JsonRecord): void {
    if (type === 'session_meta') this.#readMeta(payload);
    else if (type === 'turn_context') this.#recorder.describe(turnSchema.parse(payload));
    else if (!this.#calls.read(payload)) this.#readMessage(payload, type === 'bare_item');
  }

  #readMeta(payload: JsonRecord): void {
    // A fork repeats its parent's history, which starts with the parent's own description.
    if (this.#meta) return;
    const meta = (this.#meta = metaSchema.parse(payload));
    const subagent = meta.source?.subagent;
    const spawn = typeof subagent === 'object' ? subagent.thread_spawn : undefined;
    const root = meta.session_id === meta.id ? undefined : meta.session_id;
    this.#recorder.describe({
      id: meta.id,
      rootId: root ?? meta.parent_thread_id ?? spawn?.parent_thread_id ?? meta.forked_from_id,
      subagent: typeof subagent === 'string' ? subagent : spawn?.agent_role,
      cwd: meta.cwd,
      remote: meta.git?.repository_url,
      branch: meta.git?.branch,
      commit: meta.git?.commit_hash,
    });
  }

  #readMessage(payload: JsonRecord, isBare: boolean): void {
    const message = parseMessage(payload);
    switch (message?.type) {
      case 'user_message':
        return this.#prompt(message.message);
      case 'item_completed':
        return this.#prompt(message.item.content);
      case 'message':
        if (message.role === 'assistant') this.#recorder.reply(message.content);
        else if (message.content.startsWith('# AGENTS.md instructions')) {
          this.#recorder.instructions('AGENTS.md', message.content);
        } else if (isBare && message.role === 'user') this.#readBarePrompt(message.content);
        return;
      case 'token_count': {
        const { input_tokens: input, output_tokens: output } = message.info.total_token_usage;
        this.#recorder.tokens = { input, output };
        return;
      }
      case undefined:
    }
  }

  #readBarePrompt(text: string): void {
    if (!text.startsWith('<')) this.#prompt(text);
    else this.#recorder.describe({ cwd: /(?:<cwd>|working directory: )([^<\n]+)/.exec(text)?.[1] });
  }

  #prompt(text: string): void {
    const typed = text.split(IDE_REQUEST).at(-1) ?? text;
    this.#recorder.prompt(this.#meta?.source ? 'agent' : 'person', typed);
  }
}
