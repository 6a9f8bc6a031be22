import { Readable } from 'node:stream';
import { pullAt, workIn } from '../../adapters/github/pull-requests.ts';
import { snapshotAt } from '../../adapters/github/snapshot.ts';
import type { CommandRequest } from '../../adapters/store/tables.ts';
import { readUpload } from '../../adapters/upload-reader.ts';
import * as ask from '../../core/ask/history.ts';
import { QUERIES } from '../../core/ask/queries.ts';
import { retrospective } from '../../core/ask/retrospective.ts';
import { analysisOf, judgeOneSession } from '../../core/ask/review.ts';
import { sentences } from '../../core/base/layout.ts';
import { modelFault, toModel } from '../../core/door.ts';
import { remainsOf } from '../../core/effect/merge.ts';
import { isLineEdit, partsOf } from '../../core/harness/edit.ts';
import { textsAt } from '../../core/harness/harness.ts';
import { withReplay } from '../../core/ledger/ledger.ts';
import { sharesKey } from '../../core/ledger/weakness.ts';
import { ModelError, orModelError } from '../../core/model.ts';
import type { CommentCommand } from '../../core/proposals/comment-command.ts';
import { isWanted, removalKey } from '../../core/proposals/proposal.ts';
import * as replays from '../../core/replay/replay.ts';
import { citationOf, cite } from '../../core/report/citations.ts';
import { moreStories } from '../../core/report/evidence.ts';
import { replayInWords } from '../../core/report/pull-request.ts';
import { code, sentence } from '../../core/report/quoting.ts';
import { loadHistory } from '../facts.ts';
import type { Seen } from '../services.ts';
import { takeSession } from './intake.ts';
import { writeLedger } from './judge.ts';

const LOW_RATING = 2;
// The mistake of a merged line may have left the window long ago.
const AS_FAR_BACK = '3650d';
const NO_MOMENT = 'I have no session at hand that shows a moment just before this mistake.';

type Command<Name> = Extract<CommentCommand, { name: Name }>;
type Asked<Name> = Omit<CommandRequest, 'command'> & { command: Command<Name> };
type Answerable = Asked<'retro' | 'rate' | 'corrections' | 'audit' | 'status' | 'show' | 'replay'>;

/** The reply to a command that writes nothing else to GitHub. */
export async function answerOf(scope: Seen, asked: Answerable, key: string): Promise<string> {
  const { command, number } = asked;
  if (command.name === 'retro') return retro(scope, { ...asked, command }, key);
  if (command.name === 'rate') return rate(scope, command);
  if (command.name === 'show') return show(scope, number, command.id);
  if (command.name === 'replay') return replay(scope, number, command.id);
  if (command.name === 'corrections') await surveyNow(scope);
  const history = await loadHistory(scope);
  // The stored status was worded for the repository as it was then.
  const judged = command.name === 'status' && (await scope.db.ledger.judged());
  if (judged && judged.audience.to === 'private' && history.to === 'public') {
    await scope.lookAgain();
    return 'I have yet to word that for a public repository. Please ask again in a minute.';
  }
  return (await QUERIES[command.name].run(history, {})).text;
}

async function show(scope: Seen, number: number, id?: string): Promise<string> {
  const history = await loadHistory(scope);
  const proposal = history.app?.proposals.findLast((it) =>
    id ? isWanted(it.weakness.id, [id]) : it.number === number,
  );
  const typed = id ?? proposal?.weakness.id;
  const hint = '`/harnessmith status` lists the ids.';
  if (!typed) return `This is no pull request of mine, so say \`/harnessmith show ID\`. ${hint}`;
  const isIt = (it: string): boolean => isWanted(it, [typed]);
  const { weaknesses } = await analysisOf(history, ask.recentSessions(history), {
    isWanted: isIt,
  });
  const named = weaknesses.filter((it) => isIt(it.id));
  if (named.length > 1) return `${code(typed)} fits several weaknesses. Give more of its id.`;
  const weakness = named[0] ?? weaknesses.find((it) => proposal && sharesKey(proposal, it));
  if (!weakness && scope.isStateless)
    return `This run lacks the evidence. Where the sessions are, ${code(`harnessmith scan --only ${typed}`)} shows it.`;
  if (!weakness) return `I have no occurrence of ${code(typed)} in the window. ${hint}`;
  return moreStories(weakness, history.to);
}

async function retro(scope: Seen, request: Asked<'retro'>, key: string): Promise<string> {
  const { db, snapshot } = scope;
  const { question, since, paste } = request.command;
  const pasted = paste ? await readUpload(Readable.from([Buffer.from(paste)])) : undefined;
  if (pasted) await takeSession(scope, pasted, `user ${request.author.id}`);
  const session = pasted?.id ?? request.command.session;
  const isAboutChange = request.isPullRequest && !session && !since;
  const pullRequest = isAboutChange ? await workIn(snapshot, request.number) : undefined;

  if (!session && !question && !pullRequest) await surveyNow(scope);
  const history = await loadHistory(scope, { session, since, branch: pullRequest?.branch });
  const subject = { question, since, session, pullRequest, isPaste: Boolean(pasted) };
  const connected = scope.model();
  const model = connected && toModel(connected, snapshot.harness);
  const { text, data } = await retrospective({ ...history, model }, subject);
  await db.retrospectives.save(key, data);
  return text;
}

/** A person is waiting, so any news is worth a survey. With no server, the daily round surveys. */
async function surveyNow(scope: Seen): Promise<void> {
  if (!scope.memory?.isBrief && scope.model()) await writeLedger(scope, true);
}

/** After a low rating, the model reads the session as a story. The rating stays in the request's row. */
async function rate(scope: Seen, command: Command<'rate'>): Promise<string> {
  const { session: typed, rating, remark } = command;
  const history = await loadHistory(scope, { session: typed });
  const { sessions, to, ledger } = history;
  const session = ask.findSession(typed, sessions);
  if (!session) throw ask.noSuchSession(typed);
  const noted = `I have noted ${rating} of 5.`;
  const connected = scope.model();
  if (rating > LOW_RATING) return noted;
  if (!connected) return `${noted} No model is set up, so none has read the session.`;

  const own = ask.withRelatives([session], sessions);
  const model = toModel(connected, history.harness);
  const read = await judgeOneSession(history, own, model, `${rating} of 5. ${remark}`);
  const found = read.weaknesses.filter((it) => it.by === 'model' && it.occurrences.length > 0);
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
  await scope.db.ledger.save({ ...ledger, entries });
  await scope.lookAgain();
  const items = found.map(({ id, title, occurrences }) => {
    const cited = occurrences.slice(0, 2).map((it) => cite(citationOf(it), to));
    return sentences(`- ${sentence(title)} (${code(id)})`, ...cited);
  });
  return `${noted} I read the session again with your remark, and found:\n\n${items.join('\n')}`;
}

/** Replays a pull request's line as it stands now, on its branch or since its merge. */
async function replay(scope: Seen, number: number, id?: string): Promise<string> {
  const { db, snapshot, modelName = '' } = scope;
  const history = await loadHistory(scope, { since: AS_FAR_BACK });
  const { sessions, harness } = history;
  const proposal = history.app?.proposals.findLast((it) =>
    id ? it.exposure && it.weakness.id.startsWith(id) : it.number === number,
  );
  const edit = proposal?.exposure && proposal.change.edit;
  if (!proposal || !edit || !isLineEdit(edit))
    return 'That works only for a pull request of mine that adds or amends a line.';
  const stored = scope.model();
  if (!stored) return 'No model is set up, so there is no replay.';

  const { weaknesses } = await analysisOf(history, sessions, { isWanted: () => true });
  const weakness = weaknesses.find((it) => sharesKey(it, proposal));
  if (!weakness) return NO_MOMENT;
  const { merge, branch, change } = proposal;
  const isOpen = proposal.state === 'open';
  const head = isOpen && (await pullAt(snapshot, proposal.number ?? 0)).head.sha;
  const [place] = merge ? remainsOf(merge, harness).lines : [];
  const paths = partsOf(edit).map(({ path }) => path);
  const proposed = head && (await snapshotAt(snapshot, head));
  const sides = proposed
    ? replays.sidesOf(weakness, harness, { with: textsAt(paths, proposed.harness) })
    : place && replays.sidesOfLine(weakness, harness, place, merge?.removed[0]);
  if (!sides) return 'That line is neither open for review nor in the harness.';

  const model = toModel((question) => stored({ ...question, isFresh: true }), harness);
  const prefers = merge ? replays.currentModel(sessions) : replays.modelBehind(weakness, sessions);
  const asking = { model, name: modelName, prefers };
  const result = await orModelError(replays.replayed(weakness, sessions, sides, asking));
  if (result instanceof ModelError)
    return `${sentence(modelFault(result.message, history.to))} Please ask again later.`;
  if (!result) return NO_MOMENT;

  const earlier = merge && edit.kind === 'add' && change.replay ? [change.replay] : [];
  const isOutgrown = replays.hasOutgrown(result, earlier, weakness, sessions);
  if (merge) {
    const removal = { basis: removalKey(branch), result: isOutgrown ? result : undefined };
    await db.ledger.save(withReplay(history.ledger, removal));
  } else if (head && proposal.commits.includes(head))
    await db.proposals.amend(branch, { change: { ...change, replay: result } });
  await scope.lookAgain();
  return isOutgrown
    ? `The model that your newest sessions use, ${code(result.model)}, got it right without this line at ${result.unaided} of ${result.mistake.moments} real moments, and never made the mistake. An earlier model did need the line. So I will offer to remove it.`
    : replayInWords(result);
}
