import { expect, test } from 'vitest';
import { failuresIn } from '../../../src/core/record/calls.ts';
import { messagesIn } from '../../../src/core/sessions/messages.ts';
import { sizeOf } from '../../../src/core/sessions/session.ts';
import { withoutText, withoutWords } from '../../../src/core/sessions/withhold.ts';
import {
  asks,
  claudeCode,
  fails,
  read,
  says,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

test.each([
  ['zebra', 'Ask ZebraClient of ZEBRA', 'Ask [redacted]Client of [redacted]'],
  ['*.corp.example', 'ssh db-1.eu.corp.example now', 'ssh [redacted] now'],
  ['CUST-????', 'CUST-1234 and CUST-1', '[redacted] and CUST-1'],
  ['cust-*-eu', 'see cust-77-eu/a', 'see [redacted]/a'],
  ['Blue Zèbre', 'the blue\n ZÈBRE plan', 'the [redacted] plan'],
  ['c++ (v2)', 'c++ (v2) or ccc v2', '[redacted] or ccc v2'],
  ['red', 'PASS=a1 is red', 'PASS=[redacted] is [redacted]'],
])('%j turns %j into %j', async (glob, text, expected) => {
  const session = await read(claudeCode([asks(text)]));

  expect(withoutWords(session, [glob]).events).toMatchObject([{ text: expected }]);
});

test('a word goes from every part of a session, also where a long text is cut', async () => {
  const session = await read(
    claudeCode(
      [
        ...Array.from({ length: 24 }, (_, n) =>
          asks(`${'x'.repeat(n)} ${'Blue Zebra y '.repeat(900)}`),
        ),
        says('Zebra'),
        fails('ping zebra', 'error: no zebra'),
        writes('zebra/a.ts'),
        uses('mcp__zebra__find', { zebra: 'zebra' }),
      ],
      { gitBranch: 'zebra-fix' },
    ),
  );

  expect(JSON.stringify(withoutWords(session, ['zebra', 'blue zebra']))).not.toMatch(
    /zeb|bra\b|blu/i,
  );
});

test('without text, nothing that was said is left, and failures are found as before', async () => {
  const session = await read(
    claudeCode([
      asks('Feed the zebra'),
      says('The zebra is fed'),
      uses('Task', { prompt: 'Find a zebra', subagent_type: 'Explore' }, 'Error: I saw no zebra'),
      uses('ExitPlanMode', { plan: 'zebra' }),
      uses(
        'Bash',
        { command: 'git push' },
        "The user doesn't want to proceed. To tell you how to proceed, the user said:\nerror: zebra failed",
      ),
      fails('npm test', 'sh: jest: command not found'),
      works('pnpm test'),
    ]),
  );
  const shellFailures = (it) =>
    failuresIn(it)
      .slice(1)
      .map(({ call, quote }) => [call.text, call.outcome === 'denied' || quote]);

  const quiet = withoutText(session);

  expect(JSON.stringify(quiet)).not.toContain('zebra');
  expect(messagesIn([quiet])).toEqual([]);
  expect(shellFailures(session)).toHaveLength(2);
  expect(shellFailures(quiet)).toEqual(shellFailures(session));
  expect(sizeOf(quiet)).toBe(sizeOf(session));
});

test("without text, a plain transcript loses its commands' output, which may run into a prompt", async () => {
  const session = await read('$ make\nok\nNow fix the error: zebra failed\n');

  expect(JSON.stringify(session)).toContain('zebra');
  expect(JSON.stringify(withoutText(session))).not.toContain('zebra');
});
