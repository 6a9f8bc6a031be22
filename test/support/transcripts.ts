import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { readSession } from '../../src/core/sessions/read-session.ts';

// Steps say what happened in a session. `claudeCode` and `codex` write them as that agent would.
export const asks = (text) => ({ prompt: text });
export const says = (text) => ({ reply: text });
export const works = (command, output = 'Done.', args = {}) => ({
  command,
  output,
  exitCode: 0,
  args,
});
export const fails = (command, output, exitCode = 1) => ({ command, output, exitCode });
export const uses = (tool, args, error) => ({ tool, args, error });
export const writes = (path) => uses('Write', { file_path: `/work/shop/${path}`, content: 'x' });

export const failsThenWorks = (
  wrong,
  right,
  error = `${wrong.split(' ')[0]}: command not found`,
) => [asks('Fix the checkout bug.'), fails(wrong, error, 127), works(right), says('Fixed.')];

export const sessions = (count, steps, write = claudeCode) =>
  Array.from({ length: count }, () => write(steps));

let hours = 0;

/** Later than every session so far, and earlier than the next. */
export const nextTime = () => new Date(Date.UTC(2026, 2, 1) + 5 * hours++ * 3_600_000);

/** Sessions that begin after anything that a test does by the real clock. */
export const sessionsToCome = (count, steps) =>
  sessions(count, steps, (it) =>
    claudeCode(it, { start: new Date(Date.now() + ++hours * 3_600_000) }),
  );

function clock(start = nextTime()) {
  let seconds = 0;
  return () => new Date(+start + 1000 * seconds++).toISOString();
}

export const jsonLines = (records) =>
  records.map((record) => `${JSON.stringify(record)}\n`).join('');

export function claudeCode(
  steps,
  { sessionId = randomUUID(), cwd = '/work/shop', start, model, ...extra } = {},
) {
  const now = clock(start);
  const row = (type, content) => ({
    type,
    sessionId,
    cwd,
    timestamp: now(),
    ...extra,
    message: { content, model },
  });
  return jsonLines(
    steps.flatMap((step) => {
      if (step.prompt) return row('user', step.prompt);
      if (step.reply) return row('assistant', [{ type: 'text', text: step.reply }]);
      const {
        id = `toolu_${randomUUID()}`,
        tool = 'Bash',
        command,
        args,
        exitCode,
        output = '',
      } = step;
      const error = exitCode ? `Exit code ${exitCode}\n${output}` : step.error;
      const result = {
        type: 'tool_result',
        tool_use_id: id,
        content: error ?? output,
        is_error: Boolean(error),
      };
      const place = step.cwd && { cwd: `${cwd}/${step.cwd}` };
      return [
        {
          ...row('assistant', [{ type: 'tool_use', id, name: tool, input: { command, ...args } }]),
          ...place,
        },
        row('user', [result]),
      ];
    }),
  );
}

/** claude-code-action's output: one indented list of SDK messages, with no prompt, time or branch. */
export function executionFile(steps) {
  const session = { session_id: randomUUID(), parent_tool_use_id: null };
  const tools = Array.from({ length: 150 }, (_none, index) => `tool_${index}`);
  const rows = claudeCode(steps.filter(({ prompt }) => !prompt))
    .trim()
    .split('\n');
  const messages = rows
    .map((row) => JSON.parse(row))
    .map(({ type, message }) => ({ type, message }));
  const all = [
    { type: 'system', subtype: 'init', cwd: '/work/shop', tools },
    { type: 'user', isSynthetic: true, message: { content: 'The text of a skill.' } },
    ...messages,
    { type: 'result', subtype: 'success' },
  ];
  return JSON.stringify(
    all.map((it) => ({ ...it, ...session })),
    null,
    2,
  );
}

export function codex(steps, { start, ...meta } = {}) {
  const now = clock(start);
  const row = (type, payload) => ({ timestamp: now(), type, payload });
  const first = row('session_meta', { id: randomUUID(), cwd: '/work/shop', ...meta });
  const rows = steps.flatMap((step) => {
    if (step.instructions)
      return row('response_item', {
        type: 'message',
        role: 'user',
        content: [
          {
            text: `# AGENTS.md instructions for /work/shop\n\n<INSTRUCTIONS>\n${step.instructions}</INSTRUCTIONS>`,
          },
        ],
      });
    if (step.prompt) return row('event_msg', { type: 'user_message', message: step.prompt });
    if (step.reply)
      return row('response_item', {
        type: 'message',
        role: 'assistant',
        content: [{ text: step.reply }],
      });
    const {
      id: call_id = `call_${randomUUID()}`,
      tool: name = 'exec_command',
      command,
      args,
    } = step;
    const output = step.raw ?? `Process exited with code ${step.exitCode}\nOutput:\n${step.output}`;
    return [
      row('response_item', {
        type: 'function_call',
        call_id,
        name,
        arguments: JSON.stringify({ cmd: command, ...args }),
      }),
      row('response_item', { type: 'function_call_output', call_id, output }),
    ];
  });
  return jsonLines([first, ...rows]);
}

export const read = (transcript) => readSession(Readable.from([Buffer.from(transcript)]));
