import { analyse } from '../../src/core/analyse.ts';
import { detect } from '../../src/core/findings/detect.ts';
import { loadHarness } from '../../src/core/harness/harness.ts';
import { read } from './transcripts.ts';

/** A file is its text, or `{ link: target }`. */
export function harnessOf(files, writtenAt = '2020-01-01T00:00:00Z') {
  const isLink = (path) => typeof files[path] !== 'string';
  return loadHarness({
    entries: Object.keys(files).map((path) => ({ path, isLink: isLink(path) })),
    guard: '// The guard',
    versionsOf: async (path) => [{ at: writtenAt, read: async () => files[path] }],
    read: async (path) => (isLink(path) ? files[path].link : files[path]),
  });
}

/** What the core makes of some transcripts in a repository with some files. */
export async function weaknessesIn(transcripts, files = {}, model?, writtenAt?) {
  const sessions = await Promise.all(transcripts.map(read));
  const evidence = {
    origins: sessions,
    sessions,
    findings: sessions.flatMap(detect),

    harness: await harnessOf(files, writtenAt),
  };
  return (await analyse(evidence, model)).weaknesses;
}

/** What the queries read, for some transcripts in a repository with some files. */
export async function historyOf(transcripts, files = {}, fields = {}) {
  return {
    now: new Date(),
    harness: await harnessOf(files),
    sessions: await Promise.all(transcripts.map(read)),
    findingsOf: async (sessions) => sessions.flatMap(detect),
    quotesPeople: true,
    unseen: ['the rest'],
    retrospectives: [],
    ...fields,
  };
}
