import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { editedFiles } from '../../src/core/harness/edit.ts';
import { GUARD_PATH, RULES_PATH } from '../../src/core/harness/wiring.ts';
import { upkeepNeeds } from '../../src/core/report/dashboard.ts';
import { hookNotes } from '../../src/core/report/pull-request.ts';
import { harnessOf } from '../support/analysis.ts';

const guard = readFileSync('dist/guard.cjs', 'utf8');
const rule = { id: 'npm', block: 'npm' };
const edit = { kind: 'hook', path: RULES_PATH, rule, agents: ['codex'] };
const harnessWith = async (files) => ({ ...(await harnessOf(files)), guard });

test.each([
  ['of release 0.1', '// The Harnessmith guard.\n', true],
  ['of this release', guard, false],
  ['with the line ends of Windows', guard.replaceAll('\n', '\r\n'), false],
  ['of a later release', guard.replace(/revision \d+/, 'revision 999'), false],
  ['that is a link', { link: '../tools/guard.cjs' }, false],
])('a guard %s', async (_what, committed, isBehind) => {
  const harness = await harnessWith({ [GUARD_PATH]: committed });
  const files = editedFiles(edit, harness);
  const needs = upkeepNeeds({ harness, proposals: [], weaknesses: [], standings: new Map() });

  expect([...files.keys()]).toEqual(isBehind ? [RULES_PATH, GUARD_PATH] : [RULES_PATH]);
  expect(files.get(GUARD_PATH)).toBe(isBehind ? guard : undefined);
  expect(needs.join().includes('is behind this release')).toBe(isBehind);
});

test('an old guard does not keep a change alive whose rule is there already', async () => {
  const rules = editedFiles(edit, await harnessWith({})).get(RULES_PATH);

  expect(
    editedFiles(edit, await harnessWith({ [GUARD_PATH]: '// Old', [RULES_PATH]: rules })),
  ).toBeUndefined();
});

test('a pull request tells an update from a first install', () => {
  const notes = hookNotes(edit, { sessions: 0, bringsGuard: false, updatesGuard: true });

  expect(notes.join()).toContain('Also updates the guard');
  expect(notes.join()).not.toContain('approve new hooks');
});
