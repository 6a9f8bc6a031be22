import { uniq, uniqBy } from 'es-toolkit';
import { bullets, section } from '../base/layout.ts';
import { listed } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import type { Coverage } from '../proposals/overview.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { LISTED } from './account-text.ts';
import { code } from './quoting.ts';

/** A person counts for this long after their last upload. */
export const COVERED_DAYS = 60;
const STOPPED_DAYS = 14;

/** The last upload of one agent's session by one uploader. Only a person has a `login`. */
export type LastUpload = {
  uploader: string;
  login: string | null;
  format: Format | null;
  at: Date;
};

/** `uploads` has the newest first. */
export function coverageOf(uploads: LastUpload[], now: Date): Coverage {
  const daysSince = ({ at }: LastUpload): number => (Number(now) - Number(at)) / DAY_MS;
  const recent = uploads.filter((it) => daysSince(it) < COVERED_DAYS);
  const people = uniqBy(recent, (it) => it.login && it.uploader).filter(({ login }) => login);
  return {
    people: people.length,
    agents: uniq(recent.flatMap(({ format }) => format ?? [])).sort(),
    lastUpload: uploads[0]?.at.toISOString() ?? null,
    stopped: people
      .filter((it) => daysSince(it) >= STOPPED_DAYS)
      .map(({ login, at }) => ({ login, lastUpload: at.toISOString() })),
  };
}

export function withoutNames(coverage: Coverage): Coverage {
  return { ...coverage, stopped: coverage.stopped.map((it) => ({ ...it, login: null })) };
}

/** It gives dates and no ages, so that it does not change from day to day. */
export function coverageText(coverage: Coverage): string {
  const { stopped } = coverage;
  const names = stopped.flatMap(({ login, lastUpload }) =>
    login ? `${code(login)} (last on ${lastUpload.slice(0, 10)})` : [],
  );
  if (names.length > LISTED) names.splice(LISTED, Infinity, `${names.length - LISTED} more`);
  const who = names.length > 0 ? `: ${listed(names)}` : '';
  const warning = `**${peopleHave(stopped.length)} stopped**, with no upload for ${STOPPED_DAYS} days${who}. \`harnessmith doctor\` on their machine checks the connection.`;
  return section('Who is covered', bullets([uploadsInWords(coverage), stopped[0] && warning]));
}

function uploadsInWords({ people, agents, lastUpload }: Coverage): string {
  if (!lastUpload) return 'No session has been uploaded.';
  const period = `in the last ${COVERED_DAYS} days`;
  const last = `The last upload came on ${lastUpload.slice(0, 10)}.`;
  if (agents.length === 0) return `No session has been uploaded ${period}. ${last}`;
  const sessions = `Sessions of ${listed(agents.map((it) => AGENT_NAMES[it]))} came ${period}`;
  const who = people > 0 ? `and ${peopleHave(people)} uploaded` : "but none from a person's login";
  return `${sessions}, ${who}. ${last}`;
}

function peopleHave(count: number): string {
  return count === 1 ? '1 person has' : `${count} people have`;
}
