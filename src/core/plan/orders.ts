import { InputError } from '../base/input-error.ts';
import { sharesCause } from '../causes/identity.ts';
import type { Harness } from '../harness/harness.ts';
import { type Model, ModelError } from '../model.ts';
import type { CommentCommand } from '../proposals/comment-command.ts';
import { type Candidate, isUnfinished, type Proposal } from '../proposals/proposal.ts';
import { revised } from '../proposals/revise.ts';
import { taskCause } from '../proposals/task.ts';
import { COMPRESSION, isWanted, type Revision, type Wishes } from '../proposals/wishes.ts';
import { mayHaveFix } from '../remedy/weakness.ts';
import { code, sentence } from '../report/quoting.ts';
import { candidatesIn } from './candidates.ts';
import type { RepositoryFacts } from './facts.ts';
import { obstacleIn } from './plan.ts';

/** A command that changes what the App writes, and so goes through the planner. */
export type Order = {
  /** Names its comment. */
  key: string;
  /** Of the issue or pull request that it was given on. */
  number: number;
  command: Extract<CommentCommand, { name: 'propose' | 'mute' | 'revise' | 'compress' }>;
};

type Known = { id: string; title: string; causes: string[] };

export function isOrder(command: CommentCommand): command is Order['command'] {
  return ['propose', 'mute', 'revise', 'compress'].includes(command.name);
}

/** What is wanted must be known before the analysis, which then drafts it below the threshold too. */
export function withWanted({ muted, wanted }: Wishes, order?: Order): Wishes {
  const { command } = order ?? {};
  const asked =
    command?.name === 'propose' ? [command.id] : command?.name === 'compress' ? [COMPRESSION] : [];
  return { muted: muted.filter(({ id }) => !isWanted(id, asked)), wanted: [...wanted, ...asked] };
}

/** Runs after the analysis, because muting stores the weakness's causes. */
export function withMuted(facts: RepositoryFacts, order?: Order): Wishes {
  const known = order?.command.name === 'mute' && find(order.command.id, facts);
  if (!known) return facts.wishes;
  const { id, causes, title } = known;
  const others = facts.wishes.muted.filter((it) => it.id !== id);
  return { ...facts.wishes, muted: [...others, { id, causes, title }] };
}

/** Without what has been opened, or cannot be. `facts` are as they are after the plan was applied. */
export function wishesLeft(facts: RepositoryFacts): Wishes {
  const waiting = candidatesIn(facts).flatMap((it) =>
    it.isWanted ? [it.change.edit.kind === 'compress' ? COMPRESSION : it.weakness.id] : [],
  );
  return { ...facts.wishes, wanted: waiting };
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

  const known = command.name === 'compress' ? undefined : find(command.id, facts);
  if (command.name !== 'compress' && !known)
    return `I know of no one weakness or task ${code(command.id)} in the window. \`/harnessmith status\` lists the ids.`;
  if (command.name === 'mute')
    return `I have muted ${code(known?.id ?? '')}: ${sentence(known?.title ?? '')} ${code(`/harnessmith propose ${known?.id}`)} undoes that.`;

  const isIt = (it: Candidate): boolean =>
    known ? sharesCause(it, known) : it.change.edit.kind === 'compress';
  const proposal = facts.proposals.findLast(isIt);
  if (proposal && isUnfinished(proposal)) return `It is open as #${proposal.number}.`;
  if (candidatesIn(facts).some(isIt)) {
    if (settings.dryRun)
      return 'The settings ask for a dry run, so I have opened nothing. It is the first once that ends.';
    if (proposal?.state === 'refused')
      return `GitHub refused it: ${code(proposal.refusal ?? '')} I try again in a day.`;
    return `It is next, but ${obstacleIn(facts, true) ?? 'another was asked for first'}.`;
  }
  return `I have no change to propose. ${whyNot(known, facts)}`;
}

function whyNot(known: Known | undefined, facts: RepositoryFacts): string {
  const { weaknesses, harness, wasModelAway, audience } = facts;
  const model = wasModelAway
    ? ' The model is unavailable, so try again later.'
    : audience.modelUse === 'none'
      ? ' The server has no model key.'
      : '';
  if (!known) {
    if (!harness.settings.changes.includes('compress'))
      return 'The settings do not allow a compression.';
    return `I found no way to make a "Project-local rules" section a tenth shorter and keep every command and path.${model}`;
  }
  const weakness = weaknesses.find((it) => sharesCause(it, known));
  if (weakness && weakness.verdict !== 'change')
    return sentence(weakness.reason) + (mayHaveFix(weakness) ? model : '');
  return 'It is in the harness already, or its evidence has left the window, or the settings do not allow its kind.';
}

function find(
  prefix: string,
  { weaknesses, proposals, tasks }: RepositoryFacts,
): Known | undefined {
  const all: Known[] = [
    ...weaknesses,
    ...tasks.map((task) => ({ id: task.id, title: task.description, causes: [taskCause(task)] })),
    ...proposals
      .filter(({ exposure }) => exposure)
      .map(({ weakness, causes }) => ({ ...weakness, causes })),
  ].filter(({ id }) => id.startsWith(prefix));
  return all.every(({ id }) => id === all[0]?.id) ? all[0] : undefined;
}

/** The new wording that a `revise` command asks for, or else why there is none. */
export async function revisionFor(
  { command, number, key }: Order,
  proposals: Proposal[],
  harness: Harness,
  model?: Model,
): Promise<Revision | Error | undefined> {
  const proposal = proposals.find((it) => it.number === number && it.state === 'open');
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
