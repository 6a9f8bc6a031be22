import { expect, test } from 'vitest';
import { DEFAULT_SETTINGS, parseRepositorySettings } from '../../../src/core/harness/settings.ts';

test.each([
  '',
  '# Nothing\n',
  '\uFEFFthreshold: 3\r\n',
  '---\nci: {}\n',
  'labels:\nredact:\ntargetFile:\nci:\n',
  'window:\n  days:\nthreshold: ~\n',
])('%j gives the defaults', (text) => {
  expect(parseRepositorySettings(text)).toEqual({ settings: DEFAULT_SETTINGS });
});

test.each([
  ['dry_run: true', '`dry_run` is not a setting. Did you mean `dryRun`?'],
  ['tokens: 100', 'Did you mean `budget.tokens`?'],
  ['window: { day: 3 }', '`window.day` is not a setting. Did you mean `window.days`?'],
  ['threshold: 1', '`threshold`: Too small'],
  ['targetFile: ../AGENTS.md', '`targetFile`: must be a Markdown file'],
  ['reviewers: ["@me"]', '`reviewers.0`: must be a login'],
  ['redact: ["a*"]', '`redact.0`: must have three characters'],
  ['redact: [a*b*c*d]', '`redact.0`: may have *'],
  ['- a', '`the file`'],
  ['a: [', 'line 1'],
  ['draft: true\ndraft: false', 'unique'],
  ['draft: *nowhere', 'nowhere'],
])('%j is refused with its fault', (text, fault) => {
  expect(parseRepositorySettings(text).settingsFault).toContain(fault);
});
