import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'unbash';
import { describe, expect, test } from 'vitest';
import { readEvidence, transcriptsIn } from '../../src/adapters/local/transcripts.ts';
import { callsOf } from '../../src/core/sessions/session.ts';
import { split } from '../../src/guard/split.ts';
import { folderWith, harnessmith } from '../support/cli.ts';
import { upgradeFromRelease } from '../support/release.ts';
import { useWorld } from '../support/world.ts';

const projects = join(process.env.CORPUS ?? '', 'projects');

/** Every simple command's words according to a real shell parser, outside heredocs. */
function parsedCommands(node) {
  if (typeof node !== 'object' || node === null || node.type === 'HereDoc') return [];
  const children = Array.isArray(node)
    ? node
    : [...Object.values(node), node.parts, node.script, node.value].filter(
        (it, index, all) => all.indexOf(it) === index,
      );
  const isCommand = node.type === 'Command' && node.name;
  const own = isCommand
    ? [[node.name, ...node.args].map((word) => (word.type === 'Word' ? word.value : word.text))]
    : [];
  return [...own, ...children.flatMap(parsedCommands)];
}

describe.runIf(existsSync(projects))('on the corpus', () => {
  test("the guard's splitter finds the same commands as a real shell parser", async () => {
    const commands = new Set();
    for (const project of readdirSync(projects)) {
      for (const file of await transcriptsIn(join(projects, project, 'sessions'))) {
        const calls = callsOf(await readEvidence(file)).filter(({ tool }) => tool !== 'PowerShell');
        for (const { command = '' } of calls) commands.add(command);
      }
    }
    // A session keeps only the ends of a long command, which is then no valid shell.
    const valid = [...commands].filter((it) => !it.includes('\n…\n') && !parse(it).errors?.length);
    const canonical = (list) =>
      list
        .map((words) => words.slice(words.findIndex((it) => !/^\w+=/.test(it))).join('\0'))
        .sort()
        .join('\n');
    const ours = (it) =>
      split(it)
        .map(({ words }) => words)
        .filter((words) => words.some((word) => !/^\w+=/.test(word)));
    const different = valid.filter(
      (it) => canonical(ours(it)) !== canonical(parsedCommands(parse(it))),
    );

    console.log(
      `The splitters agree on ${valid.length - different.length} of ${valid.length} commands.`,
    );
    for (const command of different) console.log(JSON.stringify(command.slice(0, 200)));
    expect(different.length / valid.length).toBeLessThan(0.001);
  });

  test('a rule against `rtk bun` catches 18 and stops nothing good, and one against `rtk` is rejected', async () => {
    const args = ['backtest', join(projects, 'context-evaluator/sessions'), '--json', '--block'];
    const tried = async (command) =>
      (await harnessmith([...args, command], { cwd: folderWith() })).json().rules[0];

    expect(await tried('rtk bun')).toMatchObject({ caught: 18, wronglyStopped: 0, accepted: true });
    expect(await tried('rtk')).toMatchObject({
      accepted: false,
      wronglyStopped: expect.toSatisfy((count) => count > 50),
    });
  });
});

describe.runIf(existsSync(projects))('the App, on a store that release 0.1 wrote', () => {
  const world = useWorld({ RETENTION_DAYS: '36500' });

  test("opens the right pull request for a project's real sessions", async () => {
    const project = join(projects, 'context-evaluator');
    const repo = await upgradeFromRelease(world, {
      'CLAUDE.md': readFileSync(join(project, 'repo/CLAUDE.md.txt'), 'utf8'),
    });
    const files = await transcriptsIn(join(project, 'sessions'));
    // All arrive before the first look, as when a person uploads their history.
    await repo.edit({ '.github/harnessmith.yml': 'dryRun: true' });
    await repo.upload(files.map((file) => readFileSync(file)));

    await repo.edit({ '.github/harnessmith.yml': null });

    expect(repo.openPullRequest().title).toBe('CLAUDE.md: run `bun` without `rtk`');
    expect(repo.proposedFiles()['CLAUDE.md']).toMatch(/^\*\*Always prefix.* Exception: run `bun`/m);
  }, 240_000);
});
