import { unique, uniqueBy } from '../../base/lists.ts';
import { hasWord } from '../../base/text.ts';
import type { Harness } from '../../harness/harness.ts';
import { sessionsUnder } from '../../harness/line-age.ts';
import { filesLoadedBy, textsLoadedBy } from '../../harness/loading.ts';
import { isAboutAnotherPackage, mentionsOf } from '../../harness/mentions.ts';
import { linesIn, type Place, placeOf } from '../../harness/places.ts';
import { codeSpansIn } from '../../harness/references.ts';
import type { Session } from '../../sessions/session.ts';
import { isWork } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import { backtest, type Hit } from './backtest.ts';
import { findingAt, type Lead } from './lead.ts';

// A hook enforces a ban everywhere and always, so a ban with any condition is left alone.
const CONDITION =
  /\b(?:unless|without|except|when|while|if|until|before|after|only|for|in|inside|on|from|to|with|during|against)\b/i;

const COMMAND = /^(?:[a-z][\w-]*(?: [\w.:=/-]+)*|--[\w-]+)$/;

/** Commands that the harness bans, and that agents run all the same. No error gives those away. */
export async function brokenBans(harness: Harness, sessions: Session[]): Promise<Lead[]> {
  const formats = unique(sessions.map(({ format }) => format)).sort();
  const lines = linesIn(textsLoadedBy(formats, harness));
  const bans = lines.flatMap((place) =>
    codeSpansIn(place.line.text)
      .filter((command) => isBannedAt(place, command, harness))
      .filter((command) => !mentionsOf(command, lines, harness).some((it) => it.stance === 'asks'))
      .map((command) => ({ place, command })),
  );
  const leads: Lead[] = [];
  for (const { place, command } of uniqueBy(bans, (it) => it.command)) {
    const readers = sessions.filter(({ format }) =>
      filesLoadedBy(format, harness).includes(place.path),
    );
    const under = await sessionsUnder(place, readers, harness);
    const block = command.startsWith('-') ? `git ${command}` : command;
    const breaches = backtest({ id: '', block }, under).hits.filter(
      (hit) => !hit.isMistake && !wasAskedFor(hit, command),
    );
    if (breaches.length === 0) continue;
    const title = `Agents use \`${command}\`, which ${place.path} forbids`;
    leads.push({
      title,
      ignoredAt: placeOf(place),
      findings: breaches.map((hit) => findingAt(hit, `banned ${command}`, title, command)),
      hook: {
        rule: { block, say: `Do not use \`${command}\`: ${place.path} forbids it.` },
        headline: `stop \`${command}\``,
        why: `${place.path} already forbids this, at line ${place.line.number}, so this adds a hook and no text.`,
        sessions: under,
      },
    });
  }
  return leads;
}

function isBannedAt(place: Place, command: string, harness: Harness): boolean {
  // `echo` or `export` in a rule about code is no command.
  const isCommand =
    COMMAND.test(command) && (command.includes(' ') || splitCommand(command).some(isWork));
  const [mention] = isCommand ? mentionsOf(command, [place], harness) : [];
  if (mention?.stance !== 'bans' || isAboutAnotherPackage(place, ['.'], harness)) return false;
  const clause = mention.sentence.split(/[;—]|: | - /).find((it) => it.includes(command)) ?? '';
  const prose = clause.replace(/`[^`]*`/g, '');
  return /\b(?:never|do not|don['’]t)\b|^\W*$/i.test(prose) && !CONDITION.test(prose);
}

function wasAskedFor({ session, event }: Hit, command: string): boolean {
  const word = command.split(' ').at(-1) ?? command;
  return session.events.some(
    (it) =>
      it.type === 'prompt' &&
      it.author === 'person' &&
      it.line < event.line &&
      hasWord(it.text, word),
  );
}
