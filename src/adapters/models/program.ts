import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Model, ModelError, type ModelFault } from '../../core/model.ts';
import type { Usage } from '../anthropic.ts';
import {
  checkedAnswer,
  type JsonSchema,
  promptOf,
  schemaOf,
  strictSchema,
  textOf,
  TIME_LIMIT_MS,
} from './question.ts';

/** How to put one question to a coding agent's program, which reads it from standard input. */
export type Program = {
  name: string;
  /** The command that a person runs to log in. */
  login: string;
  /** The arguments with which it exits with 0 only if it is logged in. */
  status: string[];
  variables?: Record<string, string>;
  argumentsFor: (request: ProgramRequest) => string[];
  /** Other arguments to try, if it would not start with these. */
  mend?: (args: string[], stderr: string) => string[] | undefined;
  /** Undefined if the output holds no result. */
  read: (output: string) => Result | undefined;
};
type ProgramRequest = {
  prompt: string;
  promptFile: string;
  schema: JsonSchema;
  /** Holds the schema in OpenAI's strict form. */
  schemaFile: string;
  modelId?: string;
};
type Result = { usage?: Usage; said?: unknown; failure?: string; fault?: ModelFault };
type Settings = { program: Program; file: string; modelId?: string; timeLimitMs?: number };

const LOGGED_OUT = /\b401\b|unauthori[sz]ed|not logged in|\b(?:log|sign) ?in again|\/login/i;
const OUT_OF_QUOTA = /\b429\b|quota|(?:usage|rate|your)[ _]limit|credit balance/i;

/**
 * A model that runs the person's own program, at `file`, once for each question. The program finds
 * its own login: nothing here reads or passes a credential.
 */
export function programModel(settings: Settings, onUsage: (usage: Usage) => unknown): Model {
  const { program } = settings;
  return async (question) => {
    const modelId = question.modelId ?? settings.modelId;
    const [prompt, schema] = [await promptOf(question), schemaOf(question)];
    const folder = await mkdtemp(join(tmpdir(), 'harnessmith-'));
    try {
      const [promptFile, schemaFile] = [join(folder, 'prompt.md'), join(folder, 'schema.json')];
      const cwd = join(folder, 'empty');
      await writeFile(promptFile, prompt);
      await writeFile(schemaFile, JSON.stringify(strictSchema(schema)));
      await mkdir(cwd);
      const args = program.argumentsFor({ prompt, promptFile, schema, schemaFile, modelId });
      const { usage, said, failure, fault } = await run(settings, args, cwd, textOf(question));
      if (usage) await onUsage(usage);
      if (fault) throw new ModelError(fault, { detail: failure });
      if (failure !== undefined) throw errorOf(program, failure);
      return checkedAnswer(question, said);
    } finally {
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    }
  };
}

export function isLoggedIn({ status }: Program, file: string): Promise<boolean> {
  return new Promise((resolve) =>
    execFile(file, status, { timeout: 10_000 }, (error) => resolve(!error)).stdin?.end(),
  );
}

function run(settings: Settings, args: string[], cwd: string, input: string): Promise<Result> {
  const { program, file, timeLimitMs = TIME_LIMIT_MS } = settings;
  const signal = AbortSignal.timeout(timeLimitMs);
  const env = { ...process.env, ...program.variables, PWD: cwd };
  const options = { cwd, env, signal, maxBuffer: 2 ** 26 };
  return new Promise((resolve, reject) => {
    const child = execFile(file, args, options, (error, stdout, stderr) => {
      const summary = `${program.name} did not answer in time`;
      if (signal.aborted) return reject(new ModelError('unreachable', { summary }));
      const mended = error && !stdout && program.mend?.(args, stderr);
      if (mended) return resolve(run(settings, mended, cwd, input));
      const lastLines = stderr.trim().split('\n').slice(-5).join('\n');
      const failure = lastLines || `It ended with ${error?.signal ?? error?.code ?? 'no answer'}`;
      resolve(program.read(stdout) ?? { failure });
    });
    // A program that fails at once closes its input unread. Its output says why.
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** Both programs give these reasons only as prose. Each of them can pass. */
function errorOf({ name, login }: Program, detail: string): ModelError {
  if (LOGGED_OUT.test(detail))
    return new ModelError('unauthorised', { summary: `${name} is logged out. Run \`${login}\`` });
  if (OUT_OF_QUOTA.test(detail))
    return new ModelError('busy', { summary: `${name} has reached a usage limit`, detail });
  return new ModelError('rejected', { summary: `${name} failed`, detail });
}
