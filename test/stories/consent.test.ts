import { describe, expect, test } from 'vitest';
import { asFiles, folderWith, harnessmith, hasScript, onTerminal } from '../support/cli.ts';
import { servedAnthropic } from '../support/fake-anthropic.ts';
import { ANSWERS, fakeProgram } from '../support/fake-program.ts';
import { asks, claudeCode, says } from '../support/transcripts.ts';

const QUESTION = /Use\s+the\s+model\? \[y\/N\]/;
const [YES, NO] = ['y\r', 'n\r'].map((keys) => [[QUESTION, keys]]);

let tasks = 0;

/** One person's machine, with no program but those on `env.PATH`. Each scan has new sessions. */
function machine(variables) {
  const env = { PATH: folderWith(), HOME: folderWith(), ...variables };
  const checkout = folderWith({ 'AGENTS.md': '# Shop\n' });
  const session = () =>
    claudeCode([asks('Add tax.'), says('Done.'), asks(`You forgot case ${++tasks} again.`)]);
  const args = (flags) => ['scan', folderWith(asFiles([session(), session()])), ...flags];
  return {
    env,
    piped: () => harnessmith(args([]), { env, cwd: checkout }),
    scan: async ({ flags = [], typed = [], cwd = checkout } = {}) => {
      const { status, screen } = await onTerminal(args(flags), { env, cwd }, typed);
      expect(status).toBe(0);
      return screen.replace(/\s+/g, ' ');
    },
  };
}

describe.runIf(hasScript)('a bare scan on a terminal', { timeout: 60_000 }, () => {
  test('says what goes where at what cost, and remembers a yes for that repository', async () => {
    const { env, requests } = await servedAnthropic({});
    const { scan } = machine(env);

    const screen = await scan({ typed: YES });
    expect(screen).toMatch(/people's messages.*about [\d,]+ tokens to claude-\S+ about \$0\.01/);
    expect(screen).toContain(`at ${env.ANTHROPIC_BASE_URL}, with your ANTHROPIC_API_KEY`);
    expect([screen.match(/\[y\/N\]/g).length, requests.length]).toEqual([1, 1]);

    expect(await scan()).toContain('with the model (1,100 tokens)');
    await scan({ typed: NO, cwd: folderWith() });
    expect(requests).toHaveLength(2);
  });

  test('remembers a no, which --model overrules', async () => {
    const { env, requests } = await servedAnthropic({});
    const { scan } = machine(env);

    expect(await scan({ typed: NO })).toContain('without a model');
    expect(await scan()).toMatch(/without a model.*harnessmith scan --model/);
    expect(requests).toEqual([]);

    await scan({ flags: ['--model', '--yes'] });
    expect(requests).toHaveLength(1);
  });

  test('sends nothing with --no-model, with --json or in a pipe, even after a yes', async () => {
    const { env, requests } = await servedAnthropic({});
    const { scan, piped } = machine(env);
    async function declining() {
      await Promise.all([scan({ flags: ['--no-model'] }), scan({ flags: ['--json'] }), piped()]);
      return requests.length;
    }

    expect(await declining()).toBe(0);
    await scan({ typed: YES });
    expect(await declining()).toBe(1);
  });

  test('passes over a program that is logged out, and asks again before the text goes elsewhere', async () => {
    const claude = fakeProgram('claude', { isLoggedIn: false });
    const codex = fakeProgram('codex', { output: ANSWERS.codex({ habits: [] }) });
    const { scan, env } = machine({ PATH: claude.folder });
    expect(await scan()).toContain('without a model');

    env.PATH += `:${codex.folder}`;
    expect(await scan({ typed: YES })).toContain('through your own Codex, on its plan');
    expect([claude.runs().length, codex.runs().length]).toEqual([0, 1]);

    const api = await servedAnthropic({});
    Object.assign(env, api.env);
    await scan({ typed: NO });
    expect([api.requests.length, codex.runs().length]).toEqual([0, 1]);
  });
});
