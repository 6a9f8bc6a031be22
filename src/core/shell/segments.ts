import { programAt } from '../../guard/command.ts';
import { type Simple, split } from '../../guard/split.ts';
import type { Invocation } from './launchers.ts';

/** One simple command as the agent typed it. Unlike the guard, this looks behind no wrapper. */
export type Segment = Invocation & {
  /** As written, without redirections. Leading `NAME=value` assignments are words too. */
  words: string[];
  isFilter: Simple['isFilter'];
};

export function splitCommand(command: string): Segment[] {
  return split(command).flatMap((simple) => (simple.isNested ? [] : toSegment(simple)));
}

/** Nothing if it only sets variables. */
function toSegment({ words, written, isFilter }: Simple): Segment | [] {
  // `env A=1 make` is `A=1 make`.
  const first = Number(words[0] === 'env' && /^\w/.test(words[1] ?? ''));
  const start = written.findIndex((word, index) => index >= first && !/^\w+=/.test(word));
  const path = words[start];
  if (path === undefined) return [];
  const args = words.slice(start + 1);
  return { words: written.slice(first), path, program: programAt(path), args, isFilter };
}
