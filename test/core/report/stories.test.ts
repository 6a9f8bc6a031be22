import { expect, test } from 'vitest';
import { inBrief } from '../../../src/core/record/occurrence.ts';
import { hookNotes } from '../../../src/core/report/pull-request.ts';
import { costSoFar, evidenceSection, moreStories } from '../../../src/core/report/evidence.ts';
import { weaknessesIn } from '../../support/analysis.ts';
import { noticing } from '../../support/answers.ts';
import { asks, failsThenWorks, says, sessions, works, writes } from '../../support/transcripts.ts';

const OPEN = 'private';
const npmTest = failsThenWorks('npm test', 'pnpm test');
const sessionsIn = (text) => [...text.matchAll(/session `(.+?):\d+`/g)].map(([, id]) => id);

test('a description tells four sessions, and more stories start with the others', async () => {
  const [weakness] = await weaknessesIn(sessions(6, npmTest));

  const first = sessionsIn(evidenceSection(weakness, OPEN));
  const more = moreStories(weakness, OPEN, 2);

  expect(first).toHaveLength(4);
  expect(new Set([...first, ...sessionsIn(more)]).size).toBe(6);
  expect(more).toContain('6 occurrences in 6 sessions. Here are 2 of them.');
});

test('failures are told alike in any order, and from what is stored of them', async () => {
  const transcripts = sessions(6, npmTest);
  const [weakness] = await weaknessesIn(transcripts);
  const [reversed] = await weaknessesIn(transcripts.toReversed());
  const stored = { ...weakness, occurrences: weakness.occurrences.map(inBrief) };

  const text = evidenceSection(weakness, OPEN);

  expect(text).toContain('Then it ran `pnpm test`');
  expect([reversed, stored].map((it) => evidenceSection(it, OPEN))).toEqual([text, text]);
});

test('a message follows what the agent had done, and words can be withheld', async () => {
  const steps = [asks('Fix the cart'), works('git push'), says('I pushed it.')];
  const transcripts = sessions(3, [...steps, asks('Never push unasked')]);
  const [weakness] = await weaknessesIn(
    transcripts,
    {},
    noticing(/^Never/, 'Agents push', 'Ask first.'),
  );

  expect(evidenceSection(weakness, OPEN)).toMatch(
    /ran `git push`.*\n.*agent said `I pushed it.`.*\n.*person said `Never push unasked`/,
  );
  const withheld = moreStories(weakness, 'public');
  expect(withheld).not.toMatch(/git push|I pushed|unasked/);
  expect(costSoFar(weakness.occurrences)).toBe('Cost so far: 3 messages from people.');
});

test('a skipped check shows the commit, and not its message', async () => {
  const commit = `cd /work/shop && git add cart.ts && git commit -m "Mend the cart\n\nA long story"`;
  const [weakness] = await weaknessesIn(sessions(3, [writes('cart.ts'), works(commit)]), {
    'CLAUDE.md': 'Always run `npm run lint` before every commit.\n',
    'package.json': '{"scripts":{"lint":"eslint ."}}',
  });

  expect(evidenceSection(weakness, OPEN)).toMatch(/ran `git commit -m …` without the check/);
  expect(costSoFar(weakness.occurrences)).toBe('');
});

test('waiting for a person is no cost, and neither is a CI failure', () => {
  const session = { rootId: 'one' };
  const failed = (minutes, outcome = 'failed') => ({
    kind: 'call',
    session,
    call: { outcome },
    ms: minutes * 60_000,
  });

  expect(costSoFar([failed(1), failed(2), failed(90), failed(5, 'denied')])).toBe(
    'Cost so far: 4 wasted calls and 3 minutes in failed calls.',
  );
  expect(costSoFar([{ kind: 'ci', session, speaker: 'tool' }])).toBe('');
});

test('a hook that was tried on fewer sessions says which', () => {
  const edit = { rule: { block: 'npm' }, agents: [] };

  expect(hookNotes(edit, { sessions: 7, hits: 3 }, 9, 'AGENTS.md:1')[0]).toContain(
    'Tried on 7 of the 9 sessions read, the newest that had the written rule',
  );
});
