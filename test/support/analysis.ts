import { judge } from '../../src/core/judge/judge.ts';
import { EMPTY_LEDGER } from '../../src/core/ledger/ledger.ts';
import { recordOf } from '../../src/core/record/record.ts';
import { editedFiles } from '../../src/core/harness/edit.ts';
import { loadHarness } from '../../src/core/harness/load-harness.ts';
import { messagesLike, NOTHING_FOUND, ruling } from './answers.ts';
import { asks, claudeCode, read, says, writes } from './transcripts.ts';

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

export async function groundsOf(transcripts, files = {}, writtenAt?) {
  const sessions = await Promise.all(transcripts.map(read));
  const harness = await harnessOf(files, writtenAt);
  return { record: recordOf({ sessions }, harness.settings), harness };
}

/** What the judge makes of some transcripts in a repository with some files. With `answers`, it has a model. */
export async function weaknessesIn(transcripts, files = {}, answers?, writtenAt?) {
  const grounds = await groundsOf(transcripts, files, writtenAt);
  return (await judged(grounds, answers && modelOf(answers))).weaknesses;
}

export function judged(grounds, model?, ledger = EMPTY_LEDGER) {
  return judge(grounds, ledger, model && { model, now: new Date(), isAsked: true });
}

/** A model that answers from one function for each job, and lists what it was asked. */
export function modelOf(answers) {
  const requests = [];
  const model = async ({ job, prefix = '', input, answer }) => {
    requests.push({ job, input: prefix + input });
    return answer.parse(await { ...NOTHING_FOUND, ...answers }[job](input));
  };
  return Object.assign(model, { requests });
}

/** What a model was sent for one job. */
export const inputsOf = (model, job) =>
  model.requests.filter((it) => it.job === job).map(({ input }) => input);

/** One session for each text, in which a person says it after some work. */
export const saying = (...texts) =>
  texts.map((text) => claudeCode([writes('cart.js'), says('Done.'), asks(text)]));

/** A model that takes all messages for one weakness, and gives it a verdict with some fields. */
export const obeying = (fields, title = 'Agents stop too early') => ({
  messages: (input) => ({ habits: [{ title, items: messagesLike(/./, input) }] }),
  editor: ruling(fields),
});

/** A model that names one weakness by a sign, and gives it a verdict with some fields. */
export const blaming = (sign, fields, title = 'Agents run what fails') => ({
  failures: () => ({ causes: [{ title, signs: [sign] }] }),
  editor: ruling(fields),
});

/** The new text of each file that a change touches. */
export async function filesAfter({ edit }, files) {
  return Object.fromEntries(editedFiles(edit, await harnessOf(files)));
}

/** What the queries read, for some transcripts in a repository with some files. */
export async function historyOf(transcripts, files = {}, fields = {}) {
  return {
    now: new Date(),
    harness: await harnessOf(files),
    sessions: await Promise.all(transcripts.map(read)),
    ledger: EMPTY_LEDGER,
    to: 'terminal',
    unseen: ['the rest'],
    retrospectives: [],
    ...fields,
  };
}
