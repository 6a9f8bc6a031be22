import { Readable } from 'node:stream';
import { workIn } from '../../adapters/github/pull-requests.ts';
import type { Snapshot } from '../../adapters/github/snapshot.ts';
import { loadJudged, saveLedger } from '../../adapters/store/ledgers.ts';
import { saveRetrospective } from '../../adapters/store/retrospectives.ts';
import { saveSession } from '../../adapters/store/sessions.ts';
import type { CommandRequest } from '../../adapters/store/tables.ts';
import { readUpload } from '../../adapters/upload-reader.ts';
import {
  analysisOf,
  findSession,
  judgeOneSession,
  noSuchSession,
  recentSessions,
  withRelatives,
} from '../../core/ask/history.ts';
import { QUERIES } from '../../core/ask/queries.ts';
import { retrospective } from '../../core/ask/retrospective.ts';
import { sentences } from '../../core/base/layout.ts';
import { modelFault, type Passed, toModel, toRepository } from '../../core/door.ts';
import { sharesKey } from '../../core/ledger/identity.ts';
import type { CommentCommand } from '../../core/proposals/comment-command.ts';
import { isWanted } from '../../core/proposals/wishes.ts';
import { citationOf, cite } from '../../core/report/citations.ts';
import { code, sentence } from '../../core/report/quoting.ts';
import { moreStories } from '../../core/report/stories.ts';
import { loadHistory } from '../history.ts';
import type { JobServices } from '../services.ts';
import { writeLedger } from './judge.ts';
import { replayReply } from './replay-reply.ts';

const LOW_RATING = 2;

type Asked<Name extends CommentCommand['name']> = Omit<CommandRequest, 'command'> & {
  command: Extract<CommentCommand, { name: Name }>;
};

type Answerable = Asked<'retro' | 'rate' | 'corrections' | 'audit' | 'status' | 'show' | 'replay'>;

/** The reply to a command that writes nothing else to GitHub. */
export async function answerOf(
  services: JobServices,
  snapshot: Snapshot,
  request: Answerable,
  key: string,
): Promise<Passed<'repository'>> {
  return toRepository(await textFor(services, snapshot, request, key), snapshot.harness);
}

async function textFor(
  services: JobServices,
  snapshot: Snapshot,
  request: Answerable,
  key: string,
): Promise<string> {
  const { command } = request;
  if (command.name === 'retro') return retro(services, snapshot, { ...request, command }, key);
  if (command.name === 'rate') return rate(services, snapshot, command);
  if (command.name === 'show') return show(services, snapshot, { ...request, command });
  if (command.name === 'replay') return replayReply(services, snapshot, { ...request, ...command });
  if (command.name === 'corrections') await surveyNow(services, snapshot);
  const history = await loadHistory(services.store, snapshot, {});
  // The stored status was worded for the repository as it was then.
  const judged = command.name === 'status' && (await loadJudged(services.store, snapshot.id));
  if (judged && judged.audience.to === 'private' && history.to === 'public') {
    await services.lookAgain(snapshot.id);
    return 'I have yet to word that for a public repository. Please ask again in a minute.';
  }
  return (await QUERIES[command.name].run(history, {})).text;
}

async function show(
  { store, isStateless }: JobServices,
  snapshot: Snapshot,
  { command: { id }, number }: Asked<'show'>,
): Promise<string> {
  const history = await loadHistory(store, snapshot, {});
  const proposal = history.app?.proposals.findLast((it) =>
    id ? isWanted(it.weakness.id, [id]) : it.number === number,
  );
  const typed = id ?? proposal?.weakness.id;
  const hint = '`/harnessmith status` lists the ids.';
  if (!typed) return `This is no pull request of mine, so say \`/harnessmith show ID\`. ${hint}`;
  const isIt = (it: string): boolean => isWanted(it, [typed]);
  const { weaknesses } = await analysisOf(history, recentSessions(history), { isWanted: isIt });
  const named = weaknesses.filter((it) => isIt(it.id));
  if (named.length > 1) return `${code(typed)} fits several weaknesses. Give more of its id.`;
  const weakness = named[0] ?? weaknesses.find((it) => proposal && sharesKey(proposal, it));
  if (!weakness && isStateless)
    return `This run lacks the evidence. Where the sessions are, ${code(`harnessmith scan --only ${typed}`)} shows it.`;
  if (!weakness) return `I have no occurrence of ${code(typed)} in the window. ${hint}`;
  return moreStories(weakness, history.to);
}

async function retro(
  services: JobServices,
  snapshot: Snapshot,
  request: Asked<'retro'>,
  key: string,
): Promise<string> {
  const { store, queues, modelFor } = services;
  const { question, since, paste } = request.command;
  const pasted = paste ? await readUpload(Readable.from([Buffer.from(paste)])) : undefined;
  if (pasted) {
    const [repositoryId, uploader] = [snapshot.id, `user ${request.author.id}`];
    const saved = await saveSession(store, { repositoryId, uploader, session: pasted });
    if (saved.status === 'stored') await queues.critique.add(saved.rowId, { repositoryId });
  }
  const session = pasted?.id ?? request.command.session;

  const isAboutChange = request.isPullRequest && !session && !since;
  const pullRequest = isAboutChange ? await workIn(snapshot, request.number) : undefined;

  if (!session && !question && !pullRequest) await surveyNow(services, snapshot);
  const history = await loadHistory(store, snapshot, {
    session,
    since,
    branch: pullRequest?.branch,
  });
  const subject = { question, since, session, pullRequest, isPaste: Boolean(pasted) };
  const connected = modelFor(snapshot.id);
  const model = connected && toModel(connected, snapshot.harness);
  const { text, data } = await retrospective({ ...history, model }, subject);
  await saveRetrospective(store, snapshot.id, key, data);
  return text;
}

/** A person is waiting, so any news is worth a survey. With no server, the daily round surveys. */
async function surveyNow(services: JobServices, snapshot: Snapshot): Promise<void> {
  if (!services.memory?.isBrief && services.modelFor(snapshot.id))
    await writeLedger(services, snapshot, true);
}

/** After a low rating, the model reads the session as a story. The rating stays in the request's row. */
async function rate(
  { store, modelFor, lookAgain }: JobServices,
  snapshot: Snapshot,
  { session: typed, rating, remark }: Asked<'rate'>['command'],
): Promise<string> {
  const history = await loadHistory(store, snapshot, { session: typed });
  const { sessions, to, ledger } = history;
  const session = findSession(typed, sessions);
  if (!session) throw noSuchSession(typed);
  const noted = `I have noted ${rating} of 5.`;
  const model = modelFor(snapshot.id);
  if (rating > LOW_RATING) return noted;
  if (!model) return `${noted} No model is set up, so none has read the session.`;

  const own = withRelatives([session], sessions);
  const read = await judgeOneSession(
    history,
    own,
    toModel(model, snapshot.harness),
    `${rating} of 5. ${remark}`,
  );
  const found = read.weaknesses.filter(
    ({ by, occurrences }) => by === 'model' && occurrences.length > 0,
  );
  const [error] = read.errors;
  if (error && found.length === 0)
    return `${noted} ${sentence(modelFault(error.message, to))} Rate it again later to have it read.`;
  if (found.length === 0)
    return `${noted} I read the session again with your remark, and found nothing in the record to bear it out.`;

  // What it found counts from now on. Its verdicts were on one session, and are not kept.
  const entries = read.ledger.entries.map((it) => ({
    ...it,
    ruling: ledger.entries.find(({ id }) => id === it.id)?.ruling,
  }));
  await saveLedger(store, snapshot.id, { ...ledger, entries });
  await lookAgain(snapshot.id);
  const items = found.map(({ id, title, occurrences }) =>
    sentences(
      `- ${sentence(title)} (${code(id)})`,
      ...occurrences.slice(0, 2).map((it) => cite(citationOf(it), to)),
    ),
  );
  return `${noted} I read the session again with your remark, and found:\n\n${items.join('\n')}`;
}
