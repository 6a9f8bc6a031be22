import { analyse } from '../../src/core/analyse.ts';
import { detect } from '../../src/core/findings/detect.ts';
import { loadHarness } from '../../src/core/harness/harness.ts';
import { analysed, investigate } from '../../src/core/survey/investigate.ts';
import { KEEP, NOTHING_FOUND } from './answers.ts';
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

export async function evidenceOf(transcripts, files = {}, writtenAt?) {
  const sessions = await Promise.all(transcripts.map(read));
  const harness = await harnessOf(files, writtenAt);
  return {
    origins: sessions,
    sessions,
    findings: sessions.flatMap(detect),
    harness,
    now: new Date(),
  };
}

/** What the core makes of some transcripts in a repository with some files. `remedy` answers each second look. */
export async function weaknessesIn(transcripts, files = {}, remedy?, writtenAt?) {
  const evidence = await evidenceOf(transcripts, files, writtenAt);
  return remedy ? surveyOf(evidence, modelOf({ remedy })) : (await analyse(evidence)).weaknesses;
}

/** The weaknesses after a round with a model. */
export async function surveyOf(evidence, model) {
  const round = await investigate({ ...evidence, isAsked: true }, model);
  return (await analysed(evidence, round)).weaknesses;
}

/** A model that answers from one function for each job, and lists what it was asked. */
export function modelOf(answers) {
  const requests = [];
  const model = async ({ job, prefix = '', input, answer }) => {
    requests.push({ job, input: prefix + input });
    const given = await { ...NOTHING_FOUND, ...answers }[job](input);
    return job === 'remedy' ? { ...KEEP, ...given } : answer.parse(given);
  };
  return Object.assign(model, { requests });
}

/** What the queries read, for some transcripts in a repository with some files. */
export async function historyOf(transcripts, files = {}, fields = {}) {
  return {
    now: new Date(),
    harness: await harnessOf(files),
    sessions: await Promise.all(transcripts.map(read)),
    findingsOf: (sessions) => sessions.flatMap(detect),
    quotesPeople: true,
    unseen: ['the rest'],
    retrospectives: [],
    ...fields,
  };
}
