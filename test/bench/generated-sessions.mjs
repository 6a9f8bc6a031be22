// Seeded transcripts with the mix of 145 public sessions of eight projects. By bytes, 45% are Claude
// Code's, 46% Codex's and 9% OpenCode's. Rates are per call, and sizes are a median and a mean.

const ROOT = '/home/dev/shop';
const WORDS =
  'the a of to in is not for with that cart order price total user session config path file test value result index request response handler options context client server update create check build should return string number list item name type state token error'.split(
    ' ',
  );

let state = 1;

/** Without end, and the same each time. */
export function* generatedSessions() {
  state = 1;
  for (;;) {
    const kind = random();
    if (kind < 0.51) yield asLines(claudeCode(size(30, 49)));
    else if (kind < 0.855) yield asLines(codex(size(83, 117)));
    else yield { extension: '.json', text: JSON.stringify(opencode(size(28, 37)), null, 2) };
  }
}

/** The records of one Claude Code session. */
export function* claudeCode(calls) {
  const [sessionId, now] = [uuid(), clock()];
  let parentUuid = null;
  const row = (type, rest) => ({
    parentUuid,
    isSidechain: false,
    userType: 'external',
    cwd: ROOT,
    sessionId,
    version: '2.1.50',
    gitBranch: 'main',
    type,
    ...rest,
    uuid: (parentUuid = uuid()),
    timestamp: new Date(now()).toISOString(),
  });
  const says = (block) =>
    row('assistant', {
      requestId: `req_${hex(24)}`,
      message: {
        model: 'claude-sonnet-4-5',
        id: `msg_${hex(24)}`,
        type: 'message',
        role: 'assistant',
        content: [block],
        stop_reason: null,
        usage: {
          input_tokens: upTo(10),
          cache_creation_input_tokens: upTo(3000),
          cache_read_input_tokens: upTo(90_000),
          cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: upTo(3000) },
          output_tokens: upTo(500),
          service_tier: 'standard',
        },
      },
    });

  for (let n = 0; n < calls; n++) {
    if (n === 0 || chance(0.06))
      yield row('user', { message: { role: 'user', content: prose(size(70, 450)) } });
    if (chance(0.4)) yield says({ type: 'thinking', thinking: prose(200), signature: hex(600) });
    if (chance(0.42)) yield says({ type: 'text', text: prose(size(100, 300)) });
    if (chance(0.14))
      yield row('attachment', { attachment: { type: 'file', content: code(size(300, 2100)) } });
    const id = `toolu_${hex(24)}`;
    const { name, input, output, hasFailed } = call(0.41, size(700, 2900));
    yield says({ type: 'tool_use', id, name, input });
    for (let left = upTo(4.2); left > 0; left--) {
      const data = { type: 'hook_progress', hookName: `PostToolUse:${name}`, command: prose(280) };
      yield row('progress', { data, parentToolUseID: id, toolUseID: id });
    }
    const content = hasFailed ? `Exit code 1\n${output}` : output;
    const result = { type: 'tool_result', tool_use_id: id, content, is_error: hasFailed };
    yield row('user', {
      message: { role: 'user', content: [result] },
      toolUseResult: { stdout: output, stderr: '', interrupted: false },
    });
  }
}

function* codex(calls) {
  const now = clock();
  const row = (type, payload) => ({ timestamp: new Date(now()).toISOString(), type, payload });
  const item = (type, rest) => row('response_item', { type, ...rest });
  const event = (type, rest) => row('event_msg', { type, ...rest });
  const usage = () => ({
    input_tokens: upTo(900_000),
    cached_input_tokens: upTo(800_000),
    output_tokens: upTo(9000),
    reasoning_output_tokens: upTo(4000),
    total_tokens: upTo(900_000),
  });
  const limit = () => ({ used_percent: upTo(100), window_minutes: 300, resets_at: now() });

  yield row('session_meta', { id: uuid(), cwd: ROOT, base_instructions: prose(15_000) });
  for (let n = 0; n < calls; n++) {
    if (n === 0 || chance(0.05)) {
      yield row('turn_context', { cwd: ROOT, model: 'gpt-5', user_instructions: prose(3500) });
      yield item('message', { role: 'user', content: [{ type: 'input_text', text: prose(4000) }] });
      yield event('user_message', { message: prose(size(105, 314)) });
    }
    if (chance(0.5)) yield item('reasoning', { summary: [], content: null });
    if (chance(0.36)) {
      const text = prose(size(210, 340));
      yield event('agent_message', { message: text });
      yield item('message', { role: 'assistant', content: [{ type: 'output_text', text }] });
    }
    const call_id = `call_${hex(24)}`;
    if (chance(0.1)) {
      const input = `*** Begin Patch\n*** Update File: ${file()}\n${code(size(1300, 2200))}`;
      yield item('custom_tool_call', { call_id, name: 'apply_patch', input });
      yield event('patch_apply_end', { call_id, changes: input });
      const output = JSON.stringify({ output: 'Success.', metadata: { exit_code: 0 } });
      yield item('custom_tool_call_output', { call_id, output });
    } else {
      const { input, output, hasFailed } = call(1, size(1200, 3700));
      const args = { cmd: input.command, workdir: ROOT, max_output_tokens: 1000 * upTo(9) };
      const header = `Chunk ID: ${hex(6)}\nProcess exited with code ${Number(hasFailed)}\nOutput:\n`;
      yield item('function_call', {
        name: 'exec_command',
        arguments: JSON.stringify(args),
        call_id,
      });
      if (chance(0.3)) yield event('exec_command_end', { call_id, aggregated_output: output });
      yield item('function_call_output', { call_id, output: header + output });
    }
    if (chance(0.65)) {
      const info = { total_token_usage: usage(), last_token_usage: usage() };
      yield event('token_count', { info, rate_limits: { primary: limit(), secondary: limit() } });
    }
  }
}

function opencode(calls) {
  const [sessionID, now] = [`ses_${hex(26)}`, clock()];
  const part = (type, rest) => ({ type, ...rest, id: `prt_${hex(26)}`, sessionID });
  const message = (role, parts) => {
    const tokens = { input: upTo(9000), output: upTo(900), cache: { read: 0, write: 0 } };
    const info = { role, modelID: 'gpt-5', time: { created: now() }, tokens, sessionID };
    return { info: { ...info, id: `msg_${hex(26)}`, summary: prose(size(200, 1000)) }, parts };
  };
  const turn = () => {
    const { name, input, output, hasFailed } = call(0.5, size(1400, 3400));
    const metadata = { output, exit: Number(hasFailed) };
    const time = { start: now(), end: now() };
    const result = { status: 'completed', input, output, metadata, time };
    return message('assistant', [
      part('step-start', { snapshot: hex(40) }),
      part('reasoning', { text: prose(500) }),
      ...(chance(0.25) ? [part('text', { text: prose(size(200, 310)) })] : []),
      part('tool', { callID: `call_${hex(24)}`, tool: name.toLowerCase(), state: result }),
      part('step-finish', { snapshot: hex(40) }),
    ]);
  };
  const prompt = message('user', [part('text', { text: prose(4000) })]);
  const messages = [prompt, ...Array.from({ length: calls }, turn)];
  return { info: { id: sessionID, directory: ROOT }, messages };
}

function call(shellShare, length) {
  if (chance(shellShare)) return shellCall(length);
  const file_path = `${ROOT}/${file()}`;
  const [name, input] = pick([
    ['Read', { file_path }],
    ['Edit', { file_path, old_string: code(size(300, 700)), new_string: code(size(400, 1100)) }],
    ['Grep', { pattern: identifier(), path: `${ROOT}/src`, output_mode: 'content' }],
  ]);
  return { name, input, output: code(length), hasFailed: false };
}

function shellCall(length) {
  const hasFailed = chance(0.07);
  const isCheck = hasFailed || chance(0.25);
  const command = isCheck
    ? pick([
        `cd ${ROOT} && npm test -- ${file()} 2>&1 | tail -${upTo(90)}`,
        `npm run ${pick(['lint', 'build', 'typecheck'])}`,
        `git add ${file()} && git commit -m "${prose(size(150, 400))}"`,
      ])
    : pick([
        `sed -n '${upTo(99)},${upTo(400)}p' ${file()}`,
        `rg -n "${identifier()}|${identifier()}" ${ROOT}/src | head -${upTo(90)}`,
        `git status --short && git diff -- ${file()}`,
      ]);
  const error = pick([
    `${file()}(${upTo(200)},5): error TS2304: Cannot find name '${identifier()}'.`,
    `Error: ENOENT: no such file or directory, open '${ROOT}/${file()}'`,
    `FAIL ${file()}\nAssertionError: expected ${upTo(9)} to be 10\nTests: 1 failed`,
    `sh: ${pick(['vitest', 'eslint', 'python'])}: command not found`,
  ]);
  const passed = () => ` ✓ ${ROOT}/${file()} > ${words(5)} ${upTo(90)}ms`;
  const output = isCheck ? lines(length, passed) : code(length);
  return {
    name: 'Bash',
    input: { command, description: words(5) },
    output: hasFailed || chance(0.04) ? `${output}\n${error}` : output,
    hasFailed,
  };
}

function code(length) {
  const shapes = [
    () => `import { ${identifier()} } from './${file()}';`,
    () => `export function ${identifier()}(${pick(WORDS)}: string) {`,
    () =>
      `  const ${identifier()} = await ${pick(WORDS)}.${identifier()}(${pick(WORDS)}, ${upTo(99)});`,
    () => `    ${identifier()}: '${words(2)}',`,
    () => `  // ${words(9)}`,
    () => `  if (!${identifier()}) return ${pick(WORDS)};`,
    () => '  }',
    () => '',
  ];
  return lines(length, () => pick(shapes)());
}

function prose(length) {
  return lines(length, () => `${words(6 + upTo(12))} \`${identifier()}\`.`);
}

function lines(length, line) {
  let text = line();
  while (text.length < length - 30) text += `\n${line()}`;
  return text;
}

function asLines(records) {
  const text = Array.from(records, (record) => `${JSON.stringify(record)}\n`).join('');
  return { extension: '.jsonl', text };
}

function clock() {
  let time = Date.UTC(2026, 0, 1 + upTo(90), upTo(24));
  return () => (time += upTo(5000));
}

/** Log-normal, as sizes are: mostly small, and now and then very large. */
function size(median, mean) {
  const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  return Math.ceil(median * Math.exp(normal * Math.sqrt(2 * Math.log(mean / median))));
}

/** Park and Miller's generator */
function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2_147_483_647;
}

const chance = (share) => random() < share;
const upTo = (limit) => Math.floor(random() * limit);
const pick = (list) => list[upTo(list.length)];
const words = (count) => Array.from({ length: count }, () => pick(WORDS)).join(' ');
const identifier = () => `${pick(WORDS)}_${pick(WORDS)}`;
const file = () => `src/${pick(WORDS)}/${identifier()}.ts`;
const hex = (length) => Array.from({ length }, () => upTo(16).toString(16)).join('');
const uuid = () => [8, 4, 4, 4, 12].map(hex).join('-');
