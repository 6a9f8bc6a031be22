import { expect, test } from 'vitest';
import { exposureOf, sessionSources } from '../../../src/core/effect/sources.ts';
import { standingsOf } from '../../../src/core/effect/standing.ts';
import { editedFiles } from '../../../src/core/harness/edit.ts';
import { removalsIn } from '../../../src/core/plan/offers.ts';
import { descriptionOf } from '../../../src/core/proposals/markers.ts';
import { proposalStateIn, withProposalState } from '../../../src/core/proposals/markers.ts';
import { savingsIn } from '../../../src/core/effect/savings.ts';
import { occurrencesOf } from '../../../src/core/signs.ts';
import { groundsOf } from '../../support/analysis.ts';
import { claudeCode, fails, jsonLines, uses, works } from '../../support/transcripts.ts';

const [WRONG, CURE] = ['python seed.py', 'python3 seed.py'];
const [OLD, NEW] = [WRONG, CURE].map((it) => `Seed with \`${it}\`.`);
const signs = [{ command: WRONG, output: 'not found', among: 'failed calls' }];
const mistake = [fails(WRONG, 'python: command not found'), works(CURE)];
const edit = {
  kind: 'amend',
  path: 'AGENTS.md',
  line: 1,
  before: OLD,
  after: NEW,
  others: [{ kind: 'add', path: 'CLAUDE.md', rule: 'There is no `python`.' }],
};
const FILES = { 'AGENTS.md': `${NEW}\n`, 'CLAUDE.md': '- Be brief.\n- There is no `python`.\n' };
const day = (number, minute = 0) => new Date(Date.UTC(2026, 0, number, 0, minute));
const MERGED = {
  number: 1,
  title: 'Use python3',
  body: '',
  branch: 'harnessmith/a',
  state: 'merged',
  at: day(9).toISOString(),
  weakness: { id: 'a', title: 'A' },
  keys: ['a'],
  change: { edit },
  merge: {
    at: day(10).toISOString(),
    added: [{ path: 'AGENTS.md', text: NEW }],
    removed: [OLD],
    references: [],
  },
  sources: [],
  commits: [],
  done: [],
};

let minutes = 0;
/** Sessions on the eight days from `first`. */
const from = (first, count, steps, more = {}) =>
  Array.from({ length: count }, (_it, index) =>
    claudeCode(steps, { start: day(first + (index % 8), minutes++), ...more }),
  );
const BEFORE = from(1, 6, mistake);

/** Cursor records no results, and no times. */
const cursor = (count, ...commands) =>
  Array.from({ length: count }, (_it, index) =>
    jsonLines([
      { role: 'user', message: { content: [{ type: 'text', text: `Seed shop ${index}.` }] } },
      ...commands.map((command) => ({
        role: 'assistant',
        message: { content: [{ type: 'tool_use', name: 'Shell', input: { command } }] },
      })),
    ]),
  );

async function measured(transcripts, { cure = CURE, isUploaded = true, ...stored } = {}) {
  const { record, harness } = await groundsOf(transcripts, FILES);
  const weakness = { keys: ['a'], signs, cure, occurrences: occurrencesOf(signs, record) };
  const exposure = exposureOf({ ...weakness, occurrences: record.calls }, edit);
  const proposal = { ...MERGED, exposure, ...stored };
  const arrivals = record.sessions.map(({ id }) => ({ id, endedAt: day(20) }));
  const facts = { harness, weaknesses: [weakness] };
  const standings = await standingsOf([proposal], {
    ...facts,
    sources: { sessions: sessionSources(record, isUploaded ? arrivals : []) },
    contains: async () => undefined,
  });
  const proposals = [{ ...proposal, ...standings.get(proposal.branch).record }];
  const all = { ...facts, standings, proposals };
  return { harness, proposal: proposals[0], saving: savingsIn(all)[0], removals: removalsIn(all) };
}

test.each([
  ['still runs the wrong command', [WRONG], CURE, { hits: 16, of: 16 }, 'no better'],
  ['runs the wrong command first', [WRONG, CURE], CURE, { hits: 16, of: 16 }, 'no better'],
  ['runs the cure', [CURE], CURE, { hits: 0, of: 16 }, 'fixed'],
  ['cannot show a mistake that has no cure', [WRONG], '', { hits: 0, of: 0 }, 'too early'],
])('an agent that records no results %s', async (_name, commands, cure, after, outcome) => {
  const { saving } = await measured([...BEFORE, ...cursor(16, ...commands)], { cure });

  expect(saving).toMatchObject({ before: { hits: 6, of: 6 }, after, outcome });
});

test.each([
  ['fails in other words', fails(WRONG, 'zsh: no such program'), { hits: 0, of: 0 }, 'too early'],
  [
    'gets no result',
    { ...works(WRONG), exitCode: 130, output: '[Request interrupted by user for tool use]' },
    { hits: 0, of: 0 },
    'too early',
  ],
  ['works now', works(WRONG), { hits: 0, of: 16 }, 'fixed'],
])('the wrong command still comes before its cure, and %s', async (_name, call, after, outcome) => {
  const { saving } = await measured([...BEFORE, ...from(11, 16, [call, works(CURE)])]);

  expect(saving).toMatchObject({ after, outcome });
});

test('a transcript that nothing dates is on neither side', async () => {
  const { saving } = await measured([...BEFORE, ...cursor(9, WRONG)], { isUploaded: false });

  expect([saving.before.of, saving.after.of]).toEqual([6, 0]);
});

test('a cure that fails saves nothing, and every line of its change is taken back', async () => {
  const later = from(11, 16, [fails(CURE, 'python3: command not found'), works(WRONG)]);

  const { saving, removals, harness } = await measured([...BEFORE, ...later]);

  expect([saving.outcome, saving.avoided, saving.harms]).toEqual([
    'no better',
    {},
    ['the command that it advises failed in 10 of the last 10 sessions that ran it'],
  ]);
  expect(Object.fromEntries(editedFiles(removals[0].change.edit, harness))).toEqual({
    'AGENTS.md': `${OLD}\n`,
    'CLAUDE.md': '- Be brief.\n',
  });
});

test('a cure that fails in half of the sessions, where the old command works, is no fix', async () => {
  const misled = from(11, 8, [fails(CURE, 'python3: command not found'), works(WRONG)]);

  const { saving } = await measured([...BEFORE, ...misled, ...from(11, 8, [works(CURE)])]);

  expect([saving.outcome, saving.harms.length]).toEqual(['no better', 1]);
});

test('a cure that fails on the way, or in some sessions, is only doing its job', async () => {
  const red = fails(CURE, '1 row is invalid');
  const later = [...from(11, 12, [red, works(CURE)]), ...from(11, 4, [red])];

  const { saving, removals } = await measured([...BEFORE, ...later]);

  expect([saving.outcome, saving.harms, removals]).toEqual(['fixed', [], []]);
});

test('two machines that count the same days come to the true total, in any order', async () => {
  const [right, wrong] = [[...BEFORE, ...from(11, 16, [works(CURE)])], from(11, 8, mistake)];
  const base = descriptionOf(MERGED, { settings: { redact: [] } });
  const write = async (current, transcripts, read) =>
    withProposalState(current, (await measured(transcripts, proposalStateIn(read))).proposal, read);
  const inTurn = (current, transcripts) => write(current, transcripts, current);
  const atOnce = (current, transcripts) => write(current, transcripts, base);

  for (const run of [inTurn, atOnce])
    for (const machines of [
      [right, wrong],
      [wrong, right, wrong],
    ]) {
      let marker = base;
      for (const transcripts of machines) marker = await run(marker, transcripts);

      const { saving } = await measured([], proposalStateIn(marker));
      expect(saving).toMatchObject({ before: { hits: 6, of: 6 }, after: { hits: 8, of: 24 } });
    }
});

test("a new model, and the agent's own memory, are named beside the counts", async () => {
  const note = uses('Write', { file_path: '/home/a/.claude/projects/shop/memory/python.md' });
  const later = from(11, 9, [works(CURE), note], { model: 'next' });

  const changed = await measured([...from(1, 2, [...mistake, note]), ...BEFORE, ...later]);
  const same = await measured([...BEFORE, ...from(11, 9, [works(CURE), note])]);

  expect(changed.saving.notes).toEqual([
    'the agent or its model changed too: one ran 0 of 8 sessions before, and 9 of 9 since',
    'an agent wrote to its own memory after the mistake in 2 sessions, and may have learnt it there',
  ]);
  expect(same.saving.notes).toEqual([]);
});
