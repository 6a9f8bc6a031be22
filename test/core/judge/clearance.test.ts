import { expect, test } from 'vitest';
import { recordOf } from '../../../src/core/record/record.ts';
import {
  blaming,
  harnessOf,
  judged,
  modelOf,
  obeying,
  weaknessesIn,
} from '../../support/analysis.ts';
import { REQUESTS } from '../../support/reviews.ts';
import { fails, sessions, works, writes } from '../../support/transcripts.ts';

const at = '2026-03-01T00:00:00Z';
const reviews = REQUESTS.map((text, index) => ({
  number: index + 1,
  agent: 'claude-code',
  branch: `claude/${index}`,
  commits: [],
  checkpoints: [],
  openedAt: at,
  comments: [{ id: `${index}`, position: 1, authorId: '1', at, text, url: '' }],
}));

test.each([
  ['Agents use floats', 'Agents use floats'],
  [REQUESTS[0], 'Agents need this change: add "Count in cents"'],
])('in public, reviews that the model calls "%s" are listed as "%s"', async (given, shown) => {
  const harness = await harnessOf({ 'AGENTS.md': '# Shop\n' });
  const record = recordOf({ sessions: [], reviews }, harness.settings);
  const model = modelOf(obeying({ add: 'Count in cents.' }, given));

  const [{ title, change }] = (await judged({ record, harness, to: 'public' }, model)).weaknesses;

  expect([title, change.why]).toEqual([shown, 'Nothing says so.']);
});

test("a hook rule's examples name no file that the repository lacks", async () => {
  const steps = [writes('secret/deal.js'), fails('git commit -m x', 'error: lint first')];
  const hook = { require: ['make lint'], before: 'git commit', paths: ['**/*.js'], say: 'Lint.' };

  const [{ change }] = await weaknessesIn(
    sessions(3, [...steps, works('make lint')]),
    { Makefile: 'lint:\n\tvet\n' },
    blaming({ command: 'git commit' }, { hook }),
  );

  expect(change.edit.rule.examples.stops).toEqual([['edit example.js', 'git commit']]);
});
