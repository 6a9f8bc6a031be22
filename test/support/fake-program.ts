import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from './cli.ts';

/** A program, alone in its folder, that notes how it was run and prints `output` as JSON Lines. Asked for its login, it only exits. */
export function fakeProgram(
  name,
  { output = [], stderr = '', status = 0, delayMs = 0, isLoggedIn = true, unknown = [] } = {},
) {
  const log = join(folderWith(), 'runs');
  const script = `#!${process.execPath}
const fs = require('node:fs');
if (process.argv[3] === 'status') process.exit(${isLoggedIn ? 0 : 1});
const flag = ${JSON.stringify(unknown)}.find((it) => process.argv.includes(it));
if (flag) console.error('Error: Unknown feature flag: ' + flag), process.exit(1);
const run = { args: process.argv.slice(2), cwd: process.cwd(), files: fs.readdirSync('.'), input: fs.readFileSync(0, 'utf8') };
fs.appendFileSync(${JSON.stringify(log)}, JSON.stringify(run) + '\\n');
setTimeout(() => {
  for (const line of ${JSON.stringify(output)}) console.log(JSON.stringify(line));
  console.error(${JSON.stringify(stderr)});
  process.exitCode = ${status};
}, ${delayMs});`;
  const folder = folderWith({ [name]: script, 'package.json': '{"type": "commonjs"}' });
  const file = join(folder, name);
  chmodSync(file, 0o755);
  const lines = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  return { folder, file, runs: () => lines().map((line) => JSON.parse(line)) };
}

/** What each program prints for an answer that costs 30 tokens in and 5 out. */
export const ANSWERS = {
  claude: (answer) => [
    {
      type: 'result',
      is_error: false,
      structured_output: answer,
      modelUsage: { a: { inputTokens: 10 }, b: { cacheReadInputTokens: 20, outputTokens: 5 } },
    },
  ],
  codex: (answer) => [
    { type: 'item.completed', item: { type: 'agent_message', text: JSON.stringify(answer) } },
    { type: 'turn.completed', usage: { input_tokens: 30, output_tokens: 5 } },
  ],
};
