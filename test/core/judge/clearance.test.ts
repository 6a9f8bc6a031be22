import { expect, test } from 'vitest';
import { ModelError } from '../../../src/core/model.ts';
import { recordOf } from '../../../src/core/record/record.ts';
import {
  blaming,
  groundsOf,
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

  const first = await judged({ record, harness, to: 'public' }, model);
  const later = await judged({ record, harness, to: 'public' }, undefined, first.ledger);

  for (const [{ title, change }] of [first.weaknesses, later.weaknesses])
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

const ZEBRA = obeying({ add: 'Count in cents.', why: 'The zebra deal.' }, 'The zebra deal');
const away = () => {
  throw new ModelError('rejected');
};

test.each([
  ['the editor', ZEBRA, undefined],
  ['a survey alone', { ...ZEBRA, editor: away }, undefined],
  ['a survey, and ruled on later', { ...ZEBRA, editor: away }, { editor: ZEBRA.editor }],
])(
  'in public, what was worded beside sessions by %s is not shown once they are gone',
  async (_name, before, after) => {
    const { record, harness } = await groundsOf(sessions(1, [works('make')]), {
      'AGENTS.md': '# Shop\n',
    });
    const grounds = (some) => ({
      record: recordOf({ sessions: some, reviews }, harness.settings),
      harness,
      to: 'public',
    });

    const first = await judged(grounds(record.sessions), modelOf(before));
    const later = await judged(grounds([]), after && modelOf(after), first.ledger);
    const last = await judged(grounds([]), undefined, later.ledger);

    expect(JSON.stringify(last.ledger)).toContain('zebra');
    for (const { weaknesses } of [first, later, last]) {
      expect(weaknesses).toHaveLength(1);
      expect(JSON.stringify(weaknesses)).not.toContain('zebra');
    }
  },
);
