import { spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, open, readFile, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../core/base/input-error.ts';
import { parseJson } from '../../core/base/json.ts';

const listSchema = z.array(z.object({ id: z.string().regex(/^\w+$/), directory: z.string() }));

/** OpenCode's sessions are in its own database, so its program is asked for them. */
export async function opencodeSessions(repository: string): Promise<z.infer<typeof listSchema>> {
  const data = process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share');
  if (!existsSync(join(data, 'opencode', 'opencode.db'))) return [];
  const printed = await opencode(repository, 'session', 'list', '--format', 'json');
  return listSchema.safeParse(parseJson(printed.toString())).data ?? [];
}

/** Runs `opencode` with its output sent to a file, because it truncates long output in a pipe. */
export async function opencode(cwd: string, ...args: string[]): Promise<Buffer> {
  const folder = await mkdtemp(join(tmpdir(), 'harnessmith-'));
  const output = await open(join(folder, 'output'), 'w');
  try {
    const stdio: StdioOptions = ['ignore', output.fd, 'ignore'];
    const child = spawn('opencode', args, { cwd, stdio, timeout: 60_000 });
    const [status] = await once(child, 'exit').catch(() => []);
    const fault = `OpenCode has sessions here, but \`opencode ${args.join(' ')}\` did not run.`;
    if (status !== 0) throw new InputError(fault);
    return await readFile(join(folder, 'output'));
  } finally {
    await output.close();
    await rm(folder, { recursive: true });
  }
}
