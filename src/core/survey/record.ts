import type { Topic } from '../causes/topics.ts';
import type { Look } from '../remedy/looks.ts';
import type { Replay } from '../remedy/after-replay.ts';

const KEPT_REPLAYS = 100;

/** All that the model has made of a repository. It is stored, and each round adds to it. */
export type Survey = {
  topics: Topic[];
  looks: Look[];
  replays?: Replay[];
  /** The sessions that the model has read whole. */
  critiqued: string[];
  /** What the last casebook held. The next is paid for only when there is news. */
  last?: {
    at: string;
    /** A hash of the instruction files. */
    harness: string;
    /** The ids of the groups of failures that had reached the threshold. */
    groups: string[];
    /** For each session, the line of its last message. */
    readTo: Record<string, number>;
    /** What did not fit, or why a part got no answer. */
    leftOut?: string;
  };
  /** Why the last round did not get all its answers. */
  failure?: string;
};

export const NO_SURVEY: Survey = { topics: [], looks: [], critiqued: [] };

/** A weakness that people have decided about, or have before them. */
export type Known = {
  id: string;
  title: string;
  causes: string[];
  state: 'open' | 'merged' | 'declined' | 'muted' | 'withdrawn';
  /** Its effect can only be measured in people's messages. */
  isWatched: boolean;
};

/** Without any trace of some sessions. A look may describe them, so those are all asked again. */
export function withoutSessions(survey: Survey, ids: string[]): Survey {
  const topics = survey.topics.flatMap((topic) => {
    const marks = topic.marks.filter(({ session }) => !ids.includes(session.id));
    return marks.length === 0 && topic.marks.length > 0 ? [] : { ...topic, marks };
  });
  return { ...survey, topics, looks: [] };
}

export function withReplay(survey: Survey, replay: Replay): Survey {
  return { ...survey, replays: [...(survey.replays ?? []), replay].slice(-KEPT_REPLAYS) };
}
