import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, harnessmith } from '../support/cli.ts';

const CTRL_C = '\x03';
const hasScript = /util-linux/.test(spawnSync('script', ['--version']).stdout ?? '');
const { example } = JSON.parse(readFileSync('package.json', 'utf8')).scripts;

/** The README's first code block in that language. */
function shown(language) {
  const [, rest] = readFileSync('README.md', 'utf8').split(`\`\`\`${language}\n`);
  return rest.split('```')[0];
}

test.runIf(hasScript)('the README shows what `npm run example` prints on a terminal', async () => {
  const env = { PATH: `${dirname(process.execPath)}:${process.env.PATH}`, HOME: folderWith() };
  const command = `stty cols 100 rows 40; ${example}`;
  const child = spawn('script', ['-qec', command, '/dev/null'], { env });
  onTestFinished(() => void child.kill());
  const closed = once(child, 'close');
  let printed = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => (printed += chunk));

  await vi.waitUntil(() => /Quit[^]*\n/.test(printed), { timeout: 20_000 });
  child.stdin.write(CTRL_C);
  await closed;

  const screen = stripVTControlCharacters(printed).replaceAll('\r', '');
  expect(/┌[^]*?Quit\n/.exec(screen)?.[0]).toBe(shown('text'));
});

test("off a terminal, the example prints the README's change with its evidence", async () => {
  const { stdout } = await harnessmith(example.split(' ').slice(2));

  for (const line of shown('text').match(/(?<=^│ {2})[-+].*/gm)) expect(stdout).toContain(line);
  expect(stdout.replaceAll('\n', ' ')).toContain('3 times, in 3 of 4 sessions read');
});

test("the README's workflow is examples/workflow.yml", () => {
  expect(shown('yaml')).toBe(readFileSync('examples/workflow.yml', 'utf8'));
});
