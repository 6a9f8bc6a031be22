import { expect, test } from 'vitest';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { fails, sessions } from '../support/transcripts.ts';

test("a repository's own words are gone before its sessions are analysed", async () => {
  const cwd = folderWith({ '.github/harnessmith.yml': 'redact: [zebra]' });
  const folder = folderWith(asFiles(sessions(3, [fails('make', 'error: no zebra here')])));

  const { stdout } = await harnessmith(['scan', folder, '--json'], { cwd });

  expect(stdout).toContain('no [redacted] here');
  expect(stdout).not.toContain('zebra');
});
