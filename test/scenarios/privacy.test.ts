import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, harnessmith } from '../support/cli.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { HARMLESS, SECRETS } from '../support/secrets.ts';
import { asks, claudeCode, fails, says, works } from '../support/transcripts.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld({ ...WITH_MODEL, LOG_LEVEL: 'debug' });
const planted = Object.values(SECRETS);
const leaksIn = (text) =>
  Object.keys(SECRETS).filter((kind) =>
    text.includes(JSON.stringify(SECRETS[kind][1]).slice(1, -1)),
  );

const transcript = (n) =>
  claudeCode([
    asks(`Task ${n}\n${HARMLESS.join('\n')}`),
    ...planted.flatMap(([text]) => [asks(text), says(text), works(`./use ${text}`, text)]),
    ...planted.flatMap(([text]) => [
      fails(`npm test -- ${text}`, `npm: command not found\nerror: ${text}`),
      works(`pnpm test -- ${text}`),
    ]),
  ]);

test('planted secrets are in no upload, table, log, model request or GitHub request', async () => {
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const requests = fakeAnthropic({});
  const repo = world.installOn({ 'AGENTS.md': 'Run `npm test`.\n' });

  await repo.upload([1, 2, 3].map(transcript));

  const tables = await Promise.all(
    ['sessions', 'ledgers', 'modelAnswers', 'proposals'].map((table) => repo.rows(table)),
  );
  const places = {
    upload: (
      await harnessmith(['upload', '-', '--dry-run'], { cwd: folderWith(), input: transcript(0) })
    ).stdout,
    database: JSON.stringify(tables),
    log: stderr.mock.calls.join('\n'),
    model: JSON.stringify(requests),
    github: JSON.stringify(world.github.writes),
  };
  expect(leaksIn(transcript(0))).toHaveLength(planted.length);
  expect(places.log).toContain('Applied an action');
  for (const place of [places.upload, places.database, places.model])
    expect(place).toContain('[redacted]');
  expect(places.github).toContain('pnpm test');
  for (const [place, text] of Object.entries(places))
    expect([place, leaksIn(text)]).toEqual([place, []]);
  expect(tables[0][0].session.events[0].text).toContain(HARMLESS.join('\n'));
});
