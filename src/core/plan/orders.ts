import { InputError, orInputError } from '../base/input-error.ts';

import type { Harness } from '../harness/harness.ts';
import { type Keyed, sharesKey } from '../ledger/identity.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Model, ModelError } from '../model.ts';
import { type CommentCommand, isMute } from '../proposals/comment-command.ts';
import { HOW_TO_UNDO, isDismissed } from '../proposals/dismissals.ts';
import { type Offer, isUnfinished, type Proposal } from '../proposals/proposal.ts';
import { changeWithLine, hasLine, revised, withLine } from '../proposals/revise.ts';
import { COMPRESSION, isWanted, lineFor, type Revision, type Wishes } from '../proposals/wishes.ts';
import { code, sentence } from '../report/quoting.ts';
import { offersIn } from './offers.ts';
import type { RepositoryFacts } from './facts.ts';
import { obstacleIn } from './plan.ts';

/** A command that changes what the App writes, and so goes through the planner. */
export type Order = {
  /** Names its comment. */
  key: string;
  /** Of the issue or pull request that it was given on. */
  number: number;
  command: Extract<CommentCommand, { name: 'propose' | 'mute' | 'done' | 'revise' | 'compress' }>;
};

type Known = Keyed & Pick<Weakness, 'id' | 'title' | 'identity'>;

export function isOrder(command: CommentCommand): command is Order['command'] {
  return ['propose', 'mute', 'done', 'revise', 'compress'].includes(command.name);
}

/** What is wanted must be known before the analysis, which then drafts it below the threshold too. */
export function withWanted({ muted, wanted, lines = [] }: Wishes, order?: Order): Wishes {
  const { command } = order ?? {};
  const asked =
    command?.name === 'propose' ? [command.id] : command?.name === 'compress' ? [COMPRESSION] : [];
  const own = command?.name === 'propose' && command.line && { id: command.id, line: command.line };
  return {
    muted: muted.filter(({ id }) => !isWanted(id, asked)),
    wanted: [...wanted, ...asked],
    lines: own ? [...lines, own] : lines,
  };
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
  if (facts.harness.settingsFault) return facts.wishes;
  const isUnasked = facts.memory?.hasModel && facts.audience.modelUse === 'none';
  const waiting = [
    ...offersIn(facts).flatMap((it) =>
      it.isWanted ? [it.change.edit.kind === 'compress' ? COMPRESSION : it.weakness.id] : [],
    ),
    ...facts.wishes.wanted.filter(
      (id) => isElsewhere(id, facts) || (id === COMPRESSION && isUnasked),
    ),
  ];
  const lines = waiting.flatMap((id) => {
    const line = lineFor(id, facts.wishes);
    return line ? { id, line } : [];
  });
  return {
    muted: facts.wishes.muted,
    wanted: waiting,
    lines: lines.length > 0 ? lines : undefined,
  };
}

/** `facts` are as they are after the plan was applied. */
export function replyTo({ command, key }: Order, facts: RepositoryFacts): string {
  const { settings, settingsFault } = facts.harness;
  if (settingsFault)
    return `I do nothing until the settings are mended. ${sentence(settingsFault)}`;
  if (command.name === 'revise') {
    const proposal = facts.proposals.find(({ revisedFor }) => revisedFor === key);
    if (proposal)
      return `I have reworded it. ${proposal.change.edit.kind === 'hook' ? 'The rule itself is the same. ' : ''}The description shows the new text.`;
    return 'I cannot write to this branch: a person or a ruleset has it.';
  }

  if (command.name === 'propose' && isElsewhere(command.id, facts))
    return 'This run lacks its evidence. Unless issues are turned off or the settings ask for a dry run, the next run that has it will propose it.';
  const lookUp = isMute(command) ? findToMute : find;
  const known = command.name === 'compress' ? undefined : lookUp(command.id, facts);
  if (command.name !== 'compress' && !known)
    return `I know of no one weakness or task ${code(command.id)} in the window. \`/harnessmith status\` lists the ids.`;
  if (known && command.name !== 'mute' && isDismissed(known, facts.harness))
    return `It is dismissed. ${HOW_TO_UNDO}`;
  if (command.name === 'done')
    return `I have marked ${code(known?.id ?? '')} done: ${sentence(known?.title ?? '')} I will say so if it reaches the threshold of ${settings.threshold} again.`;
  if (command.name === 'mute' && !known?.identity.title && !find(command.id, facts))
    return `I have muted ${code(command.id)}, which this run has not seen. If no dashboard has listed it, only \`harnessmith dismiss\` is sure to hold.`;
  if (command.name === 'mute')
    return `I have muted ${code(known?.id ?? '')}: ${sentence(known?.title ?? '')} ${code(`/harnessmith propose ${known?.id}`)} undoes that.`;

  const isIt = (it: Offer): boolean =>
    known ? sharesKey(it, known) : it.change.edit.kind === 'compress';
  const proposal = facts.proposals.findLast(isIt);
  const line = command.name === 'propose' ? command.line : undefined;
  if (proposal && isUnfinished(proposal))
    return line && !hasLine(proposal.change, line)
      ? `It is open as #${proposal.number}, and I could not put your line there.`
      : `It is open as #${proposal.number}.`;
  const refusal = known && line && whyNotLine(known, line, facts);
  if (refusal) return refusal;
  if (offersIn(facts).some(isIt)) {
    if (settings.dryRun)
      return 'The settings ask for a dry run, so I have opened nothing. It is the first once that ends.';
    if (proposal?.state === 'refused')
      return `GitHub refused it: ${code(proposal.refusal ?? '')} I try again in a day.`;
    return `It is next, but ${obstacleIn(facts, true) ?? 'another was asked for first'}.`;
  }
  return `I have no change to propose. ${whyNot(known, facts)}`;
}

function whyNotLine(known: Known, line: string, facts: RepositoryFacts): string | undefined {
  const weakness = facts.weaknesses.find((it) => sharesKey(it, known));
  if (!weakness) return 'I can take a line only for a weakness that has evidence in the window.';
  const change = orInputError(() => changeWithLine(weakness, line, facts.harness));
  return change instanceof InputError ? sentence(change.message) : undefined;
}

function whyNot(known: Known | undefined, facts: RepositoryFacts): string {
  const { weaknesses, harness, wasModelAway, audience } = facts;
  const model = wasModelAway
    ? ' The model is unavailable, so try again later.'
    : audience.modelUse === 'none'
      ? ' No model is set up.'
      : '';
  if (!known) {
    if (!harness.settings.changes.includes('compress'))
      return 'The settings do not allow a compression.';
    return `I found no way to make a "Project-local rules" section a tenth shorter and keep every command and path.${model}`;
  }
  const weakness = weaknesses.find((it) => sharesKey(it, known));
  if (weakness && weakness.verdict !== 'change')
    return `${sentence(weakness.reason)}${weakness.state === 'no fix' ? model : ''} If you know the fix, give me the line: ${code(`/harnessmith propose ${weakness.id} LINE`)}.`;
  return 'It is in the harness already, or its evidence has left the window, or the settings do not allow its kind.';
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
  const unseen = {
    id,
    title: title || 'A weakness that this run has not seen',
    keys: [id],
    identity: { id, title, signs, hashes, causes },
  };
  const here = find(id, facts);
  // Without its evidence, a weakness has lost the hashes that it is known by.
  if (carried && !here?.identity.hashes?.length) return unseen;
  return here ?? (isElsewhere(id, facts) ? unseen : undefined);
}

function find(
  prefix: string,
  { weaknesses, proposals, tasks }: RepositoryFacts,
): Known | undefined {
  const all: Known[] = [
    ...weaknesses,
    ...tasks.map(({ id, description: title }) => ({
      id,
      title,
      keys: [id],
      identity: { id, title },
    })),
    ...proposals
      .filter(({ weakness, keys }) => keys.includes(weakness.id))
      .map(({ weakness, keys }) => ({ ...weakness, keys, identity: weakness })),
  ].filter(({ id }) => id.startsWith(prefix));
  return all.every(({ id }) => id === all[0]?.id) ? all[0] : undefined;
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
