import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { onTestFinished } from 'vitest';

export const MAIN = resolve('dist/cli/main.js');
const HOST = resolve('test/support/command-host.mjs');
// After each run, a host prints this and the exit status, on both of its streams.
const END = randomUUID();
const ENDING = new RegExp(`${END}(\\d+)\n$`);

const idleHosts = [];

/** Runs the built command in a process that has run it before, if one is free. */
export async function runWarm(args, { env, cwd = process.cwd(), input = '' }) {
  const host = idleHosts.pop() ?? startHost();
  // A run that outlasts its test must not go on.
  let isRunning = true;
  onTestFinished(() => {
    if (isRunning) host.kill('SIGKILL');
  });
  const variables = Object.entries(env).filter(([, value]) => value !== undefined);
  host.send({ args, env: Object.fromEntries(variables), cwd, input: Buffer.from(input) });

  const [out, err] = await Promise.all([outputOf(host, 'stdout'), outputOf(host, 'stderr')]);
  isRunning = false;
  if (host.connected) idleHosts.push(host);
  return { stdout: out.text, stderr: err.text, status: out.status };
}

/** It ends with the test's process, whose channel then closes. */
function startHost() {
  const host = fork(HOST, [MAIN, END], {
    env: {},
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  for (const stream of [host.stdout, host.stderr]) stream.setEncoding('utf8');
  return host;
}

/** What one run prints. The command may also end the whole process. */
function outputOf(host, name) {
  let text = '';
  return new Promise((done) => {
    const finish = (status) => {
      host.off('close', finish)[name].off('data', add);
      done({ text: text.replace(ENDING, ''), status });
    };
    const add = (chunk) => {
      text += chunk;
      const ending = ENDING.exec(text.slice(-100));
      if (ending) finish(Number(ending[1]));
    };
    host.on('close', finish)[name].on('data', add);
  });
}
