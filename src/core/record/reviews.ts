import { sortBy } from 'es-toolkit';
import { clip, oneLine } from '../base/text.ts';
import { hasMade } from '../ci/run.ts';
import { keyAt, type ReviewPlace } from '../sessions/messages.ts';
import { callsOf, type Format, type Session } from '../sessions/session.ts';
import type { MessageOccurrence } from './occurrence.ts';

const LONGEST_TEXT = 2000;
// So much of a reply must stand in an agent's command for the reply to count as the agent's.
const TELLING_LENGTH = { least: 20, most: 60 };
// Whoever opened a pull request and replies this soon after a commit is reporting on that commit.
const REPORT_MS = 10 * 60 * 1000;
const REPORT = /^\W*(?:done|fixed|addressed|resolved|updated|good (?:catch|point))\b/i;
/** A code span, an HTML comment, or a folded or quoted part up to its last closing tag. */
const CODE_OR_HIDDEN = /`[^`\n]+`|<!--[^]*?(?:-->|$)|<(details|blockquote)\b(?:[^]*<\/\1>|[^]*)/gi;
/** A quote, also in a list. It goes on until the next blank line, even over lines with no `>`. */
const QUOTE = /^[ \t]*(?:(?:[-*+]|\d+[.)]) +)*>.*(?:\r?\n.*\S.*)*/gm;
const SIGNED = /🤖|generated (?:with|by) \[?(?:claude|codex|copilot|cursor)|^co-authored-by:/im;

/** A review comment, or a review's own text, that counts. */
type ReviewComment = Omit<ReviewPlace, 'number'> & {
  id: string;
  /** Its place among the pull request's comments. An edit moves it to the end, as news. */
  position: number;
  authorId: string;
  at: string;
  text: string;
};

/** An agent's pull request that someone who counts has reviewed. It is stored. */
export type ReviewedPull = Pull & { agent: Format; comments: ReviewComment[] };

type Pull = {
  number: number;
  branch: string;
  /** Oldest first. */
  commits: string[];
  /** The checkpoints that its commits name. */
  checkpoints: string[];
  openedAt: string;
};

/** Names a pull request where a session's id would stand. */
export function pullId(number: number): string {
  return `pr-${number}`;
}

export function pullNumberIn(id: string): number | undefined {
  return /^pr-\d{1,9}$/.test(id) ? Number(id.slice(3)) : undefined;
}

/** The session that made a pull request's commits, or else the first on its branch. */
export function authorOf(pull: Pull, sessions: Session[]): Session | undefined {
  const origin = { ...pull, isDefaultBranch: false, isFork: false, at: pull.openedAt };
  const oldestFirst = sortBy(sessions, [(it) => it.startedAt ?? '']);
  return oldestFirst.find((it) => pull.commits.some((sha) => hasMade(it, { ...origin, sha })));
}

/** Review comments as people's messages, so that one request made in both places is one weakness. */
export function reviewMessages(pulls: ReviewedPull[], sessions: Session[]): MessageOccurrence[] {
  if (pulls.length === 0) return [];
  const calls = sessions.flatMap(callsOf);
  const posted = calls.flatMap((it) => [it.command ?? '', it.args.body ?? '']).map(lettersOf);
  const all = posted.join('\n');
  const isAgents = ({ text }: ReviewComment): boolean => {
    const start = lettersOf(text).slice(0, TELLING_LENGTH.most);
    return start.length >= TELLING_LENGTH.least && all.includes(start);
  };
  return pulls.flatMap((pull) => {
    const { number, agent: format, comments } = pull;
    const id = pullId(number);
    const session = { id, format, rootId: authorOf(pull, sessions)?.rootId ?? id };
    const peoples = comments.filter((it) => !isAgents(it));
    return peoples.map(({ position: line, at, text: quote, url, path, fileLine, diff }) => {
      const place = { key: keyAt({ session, line }), session, line, at, quote };
      const review = { number, url, path, fileLine, diff };
      return { ...place, kind: 'message', speaker: 'person', before: [], next: [], review };
    });
  });
}

/** Gives each comment the position that it had, or one that none has had if it is new or was edited. */
export function positioned(
  comments: Omit<ReviewComment, 'position'>[],
  { content, lastPosition }: { content: ReviewedPull | null; lastPosition: number },
): ReviewComment[] {
  const all = comments.map((comment) => {
    const same = content?.comments.find((it) => it.id === comment.id && it.text === comment.text);
    return { ...comment, position: same?.position ?? ++lastPosition };
  });
  return all.sort((a, b) => a.position - b.position);
}

/** A comment without what it quotes, which may be a stranger's, and without what GitHub hides. */
export function ownWordsIn(body: string): string {
  const shown = body.replace(CODE_OR_HIDDEN, (found) => (found.startsWith('`') ? found : ''));
  return clip(oneLine(shown.replace(QUOTE, '')), LONGEST_TEXT);
}

type Posted = { body: string; at: string; isReply: boolean; isByOpener: boolean };

/** Agents post under their person's login. This tells their comments by what GitHub alone shows. */
export function isByAgent(comment: Posted, commits: { sha: string; at: string }[]): boolean {
  const { body, isReply, isByOpener } = comment;
  const isAboutCommit = commits.some(({ sha, at }) => {
    const gap = Date.parse(comment.at) - Date.parse(at);
    return body.includes(sha.slice(0, 7)) || (gap >= 0 && gap < REPORT_MS);
  });
  return SIGNED.test(body) || (isReply && isByOpener && (REPORT.test(body) || isAboutCommit));
}

function lettersOf(text: string): string {
  return text.replace(/[^\p{L}\p{N}]/gu, '');
}
