import { shortHash } from '../base/text.ts';
import type { LineEdit } from '../harness/edit.ts';
import { type Edit, wordingOf } from '../harness/files.ts';
import { checkedChange } from './change.ts';
import { checkedHook } from './hooks/hook-change.ts';
import type { Grounds } from './judge.ts';
import { type ReplayResult, tell, type Verdict, type Weakness } from './weakness.ts';

/** A replay as it is stored. It holds counts, and nothing of a session. */
export type Replay = {
  /** The line's `basisOf`. For a merged line it is its `removalCause`, with a result only if it is outgrown. */
  basis: string;
  /** Absent if it had no moment, or the model answered for none. */
  result?: ReplayResult;
  /** The second wording, where the mistake came back with the first. `result` is then of this one. */
  reworded?: string;
};

export function basisOf(edit: Edit): string {
  return shortHash(wordingOf(edit), 16);
}

export function isLineEdit(edit: Edit): edit is LineEdit {
  return edit.kind === 'add' || edit.kind === 'amend';
}

/** As for an effect, a line works if at most a third of the mistake is left. One answer rejects none. */
export function outcomeOfReplay({ mistake }: ReplayResult): 'supports' | 'nothing' | 'rejects' {
  if (mistake.without === 0) return 'nothing';
  if (3 * mistake.with <= mistake.without) return 'supports';
  return mistake.with > 1 ? 'rejects' : 'nothing';
}

/** A weakness with what the replay of its line has shown, if there was one. */
export function afterReplay(weakness: Weakness, replays: Replay[], grounds: Grounds): Weakness {
  const { change } = weakness;
  const replay = change && replays.findLast(({ basis }) => basis === basisOf(change.edit));
  if (!change || !replay || !isLineEdit(change.edit) || !grounds.harness.settings.replay)
    return weakness;
  const { result, reworded } = replay;
  const replayed = { ...weakness, isReplayed: true };
  if (result && outcomeOfReplay(result) === 'rejects' && !grounds.isWanted(weakness.id))
    return { ...replayed, change: undefined, ...beyondALine(weakness, result, grounds) };
  if (!reworded) return { ...replayed, change: { ...change, replay: result } };

  const edit = { ...change.edit, [change.edit.kind === 'add' ? 'rule' : 'after']: reworded };
  const draft = { ...change, edit, warnings: [], isByModel: true, replay: result };
  return { ...replayed, change: undefined, ...checkedChange(draft, weakness, grounds.harness) };
}

function beyondALine(weakness: Weakness, { mistake }: ReplayResult, grounds: Grounds): Verdict {
  const { hook: rule, change } = weakness;
  const why = `A line would not be enough: in a replay, the mistake came back at ${mistake.with} of ${mistake.moments} moments in spite of it.`;
  const headline = change?.headline ?? '';
  const verdict =
    rule && checkedHook({ rule, headline, why }, weakness, grounds.harness, grounds.sessions);
  return verdict?.change
    ? verdict
    : tell(`${why} No hook fits either. Remove the trap itself, or add a check that catches it.`);
}
