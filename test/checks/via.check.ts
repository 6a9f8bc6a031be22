import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/cli.ts';
import { asStream, eventsOf } from '../support/fake-anthropic.ts';
import { loopback } from '../support/loopback.ts';
import { claudeCode } from './agents/claude-code.ts';
import { codex } from './agents/codex.ts';
import { scriptedModel } from './agents/model.ts';
import { untilIdle } from './agents/processes.ts';
import { installed } from './agents/run-agent.ts';

const QUESTION = 'A question that no file may keep.';
const SAID = { kind: 'Add', note: null };

// One question through the built CLI's own connection, whatever its commands may ask.
const ASK = `
import { z } from 'zod';
import { connectToModel } from './dist/cli/model.js';
const { model, tokensUsed } = await connectToModel({ via: process.argv[1] }, { show() {}, warnings: [] });
const schema = z.object({ kind: z.enum(['add']), note: z.string().nullish() });
const result = await model({ job: 'label', input: '${QUESTION}', answer: schema }).then(
  (answer) => ({ answer, tokens: tokensUsed() }),
  ({ fault, message }) => ({ fault, message }),
);
console.log(JSON.stringify(result));
// A model that fails sets it to 1.
process.exitCode = 0;`;

const SET_UPS = {
  claude: {
    driver: claudeCode,
    lastStep: { tool: 'StructuredOutput', input: { kind: 'add', note: null } },
    launch: (url) => ({
      program: { link: installed(claudeCode.program) },
      env: claudeCode.launch({ url }).env,
    }),
  },
  codex: {
    driver: codex,
    lastStep: { say: JSON.stringify(SAID) },
    // `--via codex` ignores config.toml, so only an argument can name the scripted model.
    launch: (url) => ({
      program: `#!/bin/sh\nexec '${installed(codex.program)}' "$@" -c 'model_provider="scripted"' -c 'model_providers.scripted={name="Scripted",base_url="${url}/v1",requires_openai_auth=true,wire_api="responses",request_max_retries=0,stream_max_retries=0}' -c analytics.enabled=false --dangerously-bypass-hook-trust\n`,
    }),
  },
};

/** Asks from a home whose hooks would each leave a file in `marks`. The PATH has only the program and Node. */
async function ask(via, url, { marks = folderWith(), variables, files } = {}) {
  const hook = [{ hooks: [{ type: 'command', command: `echo ran > ${marks}/hook` }] }];
  const hooks = JSON.stringify({
    hooks: { SessionStart: hook, UserPromptSubmit: hook, Stop: hook },
  });
  const HOME = folderWith({
    '.claude/settings.json': hooks,
    '.claude/CLAUDE.md': 'A private instruction.',
    '.codex/hooks.json': hooks,
    '.codex/auth.json': '{"auth_mode":"apikey","OPENAI_API_KEY":"dummy-key"}',
    ...files,
  });
  const { program, env } = SET_UPS[via].launch(url);
  const PATH = folderWith({ [via]: program, node: { link: process.execPath } });
  if (typeof program === 'string') chmodSync(join(PATH, via), 0o755);
  const TMPDIR = folderWith();
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '-e', ASK, via],
    {
      cwd: resolve('.'),
      env: { PATH, HOME, TMPDIR, ...env, ...variables },
      timeout: 50_000,
    },
  );
  await untilIdle(TMPDIR, HOME);
  return { result: JSON.parse(stdout), folders: [HOME, TMPDIR] };
}

const filesHolding = (text, folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((it) => it.isFile())
    .map((it) => join(it.parentPath, it.name))
    .filter((file) => readFileSync(file).includes(text));

async function scripted(via, steps = []) {
  const { driver, lastStep } = SET_UPS[via];
  const model = await scriptedModel(driver.answer, [...steps, lastStep]);
  onTestFinished(model.stop);
  return model;
}

test.each(['claude', 'codex'])(
  '%s answers, runs no tool or hook, and saves no transcript',
  async (via) => {
    const marks = folderWith();
    const steps = [
      { shell: `echo ran > ${marks}/shell` },
      { write: `${marks}/file`, content: 'x\n' },
    ];
    const { url, requests } = await scripted(via, steps);

    const { result, folders } = await ask(via, url, { marks });

    expect(result).toEqual({ answer: { kind: 'add', note: null }, tokens: 60 });
    expect(JSON.stringify(requests[0])).toContain(QUESTION);
    expect(JSON.stringify(requests[0])).toContain(
      JSON.stringify(readFileSync('prompts/label.md', 'utf8').trim()).slice(1, -1),
    );
    expect(JSON.stringify(requests)).not.toContain('A private instruction.');
    expect(readdirSync(marks)).toEqual([]);
    expect(folders.flatMap((folder) => filesHolding(QUESTION, folder))).toEqual([]);
    expect(existsSync(join(folders[0], '.codex/sessions'))).toBe(false);
  },
);

test('Claude Code offers only the tool that carries the answer', async () => {
  const { url, requests } = await scripted('claude');

  await ask('claude', url);

  const names = requests[0].tools.map(({ name }) => name);
  // The placeholder is Claude Code's marker for the API, and does nothing.
  expect(names.filter((it) => it !== 'DeferredToolPlaceholder')).toEqual(['StructuredOutput']);
});

test('Codex sends a schema that suits strict mode', async () => {
  const { url, requests } = await scripted('codex');

  await ask('codex', url);

  expect(requests[0].text.format).toMatchObject({
    strict: true,
    schema: { additionalProperties: false, required: ['kind', 'note'] },
  });
});

test.each([
  ['claude', 401, 'is logged out'],
  ['claude', 429, 'usage limit'],
  ['codex', 401, 'is logged out'],
  ['codex', 429, 'usage limit'],
])('%s explains a %i', async (via, status, words) => {
  const { url } = await loopback((_request, response) =>
    response
      .writeHead(status, { 'content-type': 'application/json' })
      .end('{"error":{"message":"No"}}'),
  );

  expect((await ask(via, url)).result.message).toContain(words);
});

test('Claude Code with no login says how to log in', async () => {
  const { url } = await scripted('claude');

  const { result } = await ask('claude', url, { variables: { ANTHROPIC_API_KEY: undefined } });

  expect(result.message).toContain('Run `claude auth login`');
});

const streams = (events) => (response) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(asStream(events));
const codexFails = (code) => streams([{ type: 'response.failed', response: { error: { code } } }]);
const tooLong = (response) =>
  response
    .writeHead(400, { 'content-type': 'application/json' })
    .end('{"error":{"message":"prompt is too long: 1100000 tokens > 1000000 maximum"}}');

test.each([
  ['claude', 'refused', streams(eventsOf({ stopReason: 'refusal' }))],
  ['claude', 'truncated', streams(eventsOf({ stopReason: 'max_tokens' }))],
  ['claude', 'oversized', tooLong],
  ['codex', 'refused', codexFails('cyber_policy')],
  ['codex', 'oversized', codexFails('context_length_exceeded')],
])('%s reports the final fault "%s"', async (via, fault, respond) => {
  const { url } = await loopback((_request, response) => respond(response));

  expect((await ask(via, url)).result).toMatchObject({ fault });
});

// There is no keychain here, so a Codex that looks there sends no key.
test.each([
  ['file', 'Bearer dummy-key'],
  ['keyring', undefined],
])('Codex looks for its login in the %s that config.toml names', async (store, sent) => {
  const answer = streams(codex.answer(SET_UPS.codex.lastStep, { id: 'only' }));
  const { url, requests } = await loopback((_request, response) => answer(response));
  const files = { '.codex/config.toml': `cli_auth_credentials_store = "${store}"` };

  await ask('codex', url, { files });

  expect(requests.at(-1).headers.authorization).toBe(sent);
});
