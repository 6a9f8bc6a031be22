import { uniqBy } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import type { Harness } from '../harness/harness.ts';
import { type Keyed, sharesKey, type Weakness } from '../ledger/weakness.ts';
import { type Model, ModelError } from '../model.ts';
import { isMute, type OrderCommand } from '../proposals/comment-command.ts';
import { HOW_TO_UNDO, isDismissed } from '../proposals/decisions.ts';
import type { RepositoryFacts } from '../proposals/facts.ts';
import type { Offer, Proposal, Revision, Wishes } from '../proposals/proposal.ts';
import { COMPRESSION, isUnfinished, lineFor } from '../proposals/proposal.ts';
import { changeWithLine, hasLine, revised, withLine } from '../proposals/revise.ts';
import { code, sentence } from '../report/quoting.ts';
import { offersIn } from './offers.ts';
import { obstacleIn } from './plan.ts';

/** `key` names its comment, and `number` the issue or pull request that it was given on. */
export type Order = { key: string; number: number; command: OrderCommand };

const NOTHING = 'I have no change to propose.';

type Known = Pick<Weakness, 'keys' | 'title' | 'identity'>;

/** The key of the wish that a command changes. */
export function subjectOf(command: OrderCommand): string | undefined {
  if (command.name === 'revise') return undefined;
  return command.name === 'compress' ? COMPRESSION : command.id;
}

/** What is wanted must be known before the analysis, which then drafts it below the threshold too. */
export function withWanted({ muted, wanted, lines = [] }: Wishes, order?: Order): Wishes {
  const id = order && !isMute(order.command) && subjectOf(order.command);
  if (!id) return { muted, wanted, lines };
  const line = order.command.name === 'propose' && order.command.line;
  const others = muted.filter((it) => !it.id.startsWith(id));
  return { muted: others, wanted: [...wanted, id], lines: line ? [...lines, { id, line }] : lines };
}

/** Runs after the analysis, because a mute stores the weakness's identity.  */
export function withMuted(facts: RepositoryFacts, order?: Order): Wishes {
  const { command } = order ?? {};
  const known = isMute(command) && findToMute(command.id, facts);
  if (!known) return facts.wishes;
  const doneAt = command.name === 'done' ? facts.now.toISOString() : undefined;
  const others = facts.wishes.muted.filter(({ id }) => !known.keys.includes(id));
  return { ...facts.wishes, muted: [...others, { ...known.identity, doneAt }] };
}

/** Without what has been opened, or cannot be. `facts` are as they are after the plan was applied. */
export function wishesLeft(facts: RepositoryFacts): Wishes {
  const { wishes, memory, audience, harness } = facts;
  if (harness.settingsFault) return wishes;
  const isUnasked = memory?.hasModel && audience.modelUse === 'none';
  const offered = offersIn(facts).filter((it) => it.isWanted);
  const wanted = [
    ...offered.map((it) => (it.change.edit.kind === 'compress' ? COMPRESSION : it.weakness.id)),
    ...wishes.wanted.filter((id) => isElsewhere(id, facts) || (id === COMPRESSION && isUnasked)),
  ];
  const lines = wanted.map((id) => ({ id, line: lineFor(id, wishes) ?? '' }));
  const given = lines.filter(({ line }) => line);
  return { muted: wishes.muted, wanted, lines: given.length > 0 ? given : undefined };
}

/** `facts` are as they are after the plan was applied. */
export function replyTo({ command, key }: Order, facts: RepositoryFacts): string {
  const { settings, settingsFault } = facts.harness;
  if (settingsFault)
    return `I do nothing until the settings are mended. ${sentence(settingsFault)}`;
  if (command.name === 'revise') {
    const { change } = facts.proposals.find(({ revisedFor }) => revisedFor === key) ?? {};
    if (!change) return 'I cannot write to this branch: a person or a ruleset has it.';
    return `I have reworded it. ${change.edit.kind === 'hook' ? 'The rule itself is the same. ' : ''}The description shows the new text.`;
  }
  if (command.name === 'compress') {
    const whyNot = settings.changes.includes('compress')
      ? `I found no way to make a "Project-local rules" section a tenth shorter and keep every command and path.${aboutModel(facts)}`
      : 'The settings do not allow a compression.';
    return progressOf((it) => it.change.edit.kind === 'compress', facts) ?? `${NOTHING} ${whyNot}`;
  }

  const { name, id } = command;
  if (name === 'propose' && isElsewhere(id, facts))
    return 'This run lacks its evidence. Unless issues are turned off or the settings ask for a dry run, the next run that has it will propose it.';
  const known = name === 'propose' ? find(id, facts) : findToMute(id, facts);
  if (!known)
    return `I know of no one weakness or task ${code(id)} in the window. \`/harnessmith status\` lists the ids.`;
  if (name !== 'mute' && isDismissed(known, facts.harness))
    return `It is dismissed. ${HOW_TO_UNDO}`;
  if (name === 'propose') return replyToPropose(known, command.line, facts);
  if (name === 'done')
    return `I have marked ${code(known.identity.id)} done: ${sentence(known.title)} I will say so if it reaches the threshold of ${settings.threshold} again.`;
  return known.identity.title || find(id, facts)
    ? `I have muted ${code(known.identity.id)}: ${sentence(known.title)} ${code(`/harnessmith propose ${known.identity.id}`)} undoes that.`
    : `I have muted ${code(id)}, which this run has not seen. If no dashboard has listed it, only \`harnessmith dismiss\` is sure to hold.`;
}

function replyToPropose(known: Known, line: string | undefined, facts: RepositoryFacts): string {
  const isIt = (it: Keyed): boolean => sharesKey(it, known);
  const [weakness, last] = [facts.weaknesses.find(isIt), facts.proposals.findLast(isIt)];
  const isOpen = last && isUnfinished(last);
  if (line && isOpen && !hasLine(last.change, line))
    return `It is open as #${last.number}, and I could not put your line there.`;
  if (line && !isOpen) {
    if (!weakness) return 'I can take a line only for a weakness that has evidence in the window.';
    const change = orInputError(() => changeWithLine(weakness, line, facts.harness));
    if (change instanceof InputError) return sentence(change.message);
  }
  const whyNot =
    weakness && weakness.verdict !== 'change'
      ? `${sentence(weakness.reason)}${weakness.state === 'no fix' ? aboutModel(facts) : ''} If you know the fix, give me the line: ${code(`/harnessmith propose ${weakness.id} LINE`)}.`
      : 'It is in the harness already, or its evidence has left the window, or the settings do not allow its kind.';
  return progressOf(isIt, facts) ?? `${NOTHING} ${whyNot}`;
}

/** How far a change that was asked for has come. Nothing if there is none. */
function progressOf(isIt: (it: Offer) => boolean, facts: RepositoryFacts): string | undefined {
  const last = facts.proposals.findLast(isIt);
  if (last && isUnfinished(last)) return `It is open as #${last.number}.`;
  if (!offersIn(facts).some(isIt)) return undefined;
  if (facts.harness.settings.dryRun)
    return 'The settings ask for a dry run, so I have opened nothing. It is the first once that ends.';
  if (last?.state === 'refused')
    return `GitHub refused it: ${code(last.refusal ?? '')} I try again in a day.`;
  return `It is next, but ${obstacleIn(facts, true) ?? 'another was asked for first'}.`;
}

function aboutModel({ wasModelAway, audience }: RepositoryFacts): string {
  if (wasModelAway) return ' The model is unavailable, so try again later.';
  return audience.modelUse === 'none' ? ' No model is set up.' : '';
}

/** Whether a whole id may name a weakness that only another machine's `run` can see. */
function isElsewhere(id: string, { memory, weaknesses, proposals }: RepositoryFacts): boolean {
  const isOpen = proposals.some((it) => isUnfinished(it) && it.weakness.id === id);
  const isWhole = /^[\da-f]{8}$/.test(id);
  const isHere = weaknesses.some(
    (it) => it.id === id && (it.change ?? (!memory?.isBrief && it.occurrences.length > 0)),
  );
  return Boolean(memory) && isWhole && !isOpen && !isHere;
}

/** The dashboard's marker tells other machines which weakness has the id. */
function findToMute(id: string, facts: RepositoryFacts): Known | undefined {
  const carried = facts.memory?.state.weaknesses.find((it) => it.id === id);
  const { title = '', signs, hashes, causes } = carried ?? {};
  const identity = { id, title, signs, hashes, causes };
  const unseen = { title: title || 'A weakness that this run has not seen', keys: [id], identity };
  const here = find(id, facts);
  // Without its evidence, a weakness has lost the hashes that it is known by.
  if (carried && !here?.identity.hashes?.length) return unseen;
  return here ?? (isElsewhere(id, facts) ? unseen : undefined);
}

function find(start: string, facts: RepositoryFacts): Known | undefined {
  const all = [
    ...facts.weaknesses,
    ...facts.tasks.map(({ id, description: title }) => ({ keys: [id], identity: { id, title } })),
    ...facts.proposals.map(({ weakness, keys }) => ({ keys, identity: weakness })),
  ].filter(({ keys, identity: { id } }) => keys.includes(id) && id.startsWith(start));
  const [only, other] = uniqBy(all, ({ identity }) => identity.id);
  return only && !other ? { title: only.identity.title, ...only } : undefined;
}

/** The new wording that a command asks for in an open pull request, or else why there is none. */
export async function revisionFor(
  { command, number, key }: Order,
  proposals: Proposal[],
  harness: Harness,
  model?: Model,
): Promise<Revision | Error | undefined> {
  const open = proposals.filter(({ state }) => state === 'open');
  if (command.name === 'propose') {
    const { id, line } = command;
    const { branch, change } = open.find(({ weakness }) => weakness.id.startsWith(id)) ?? {};
    if (!line || !branch || !change || hasLine(change, line)) return undefined;
    return orInputError(() => ({ branch, key, change: withLine(change, line, harness) }));
  }
  const proposal = open.find((it) => it.number === number);
  if (command.name !== 'revise' || proposal?.revisedFor === key) return undefined;
  if (!proposal) return new InputError('That works only on an open pull request of mine.');
  if (harness.settings.dryRun)
    return new InputError('The settings ask for a dry run, so I have left it as it was.');
  try {
    const change = await revised(proposal.change, command.text, harness, model);
    return { branch: proposal.branch, key, change };
  } catch (error) {
    if (error instanceof ModelError || error instanceof InputError) return error;
    throw error;
  }
}
