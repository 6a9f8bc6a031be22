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

/** A page's first code block in that language. */
function shown(page, language) {
  const [, rest] = readFileSync(page, 'utf8').split(`\`\`\`${language}\n`);
  return rest.split('```')[0];
}

test.runIf(hasScript)('the manual shows what `npm run example` prints on a terminal', async () => {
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
  expect(/┌[^]*?Quit\n/.exec(screen)?.[0]).toBe(shown('docs/try-it.md', 'text'));
});

test("the README quotes the example's pull request, up to its evidence", async () => {
  const { stdout } = await harnessmith([...example.split(' ').slice(2), '--json']);
  const { title, body } = JSON.parse(stdout).pullRequest;

  const quoted = readFileSync('README.md', 'utf8')
    .match(/^>.*/gm)
    .map((line) => line.slice(2));
  expect(quoted.join('\n')).toBe(`### ${title}\n\n${body.split('\n\n### Evidence')[0]}`);
});
