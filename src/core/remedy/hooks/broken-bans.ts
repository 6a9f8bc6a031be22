import { unique, uniqueBy } from '../../base/lists.ts';
import { hasWord } from '../../base/text.ts';
import type { Harness } from '../../harness/harness.ts';
import { sessionsUnder } from '../../harness/line-age.ts';
import { filesLoadedBy, textsLoadedBy } from '../../harness/loading.ts';
import { isAboutAnotherPackage, mentionsOf } from '../../harness/mentions.ts';
import { linesIn, type Place, placeOf } from '../../harness/places.ts';
import { codeSpansIn } from '../../harness/references.ts';
import { callsOf, type Session } from '../../sessions/session.ts';
import { isWork } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import { backtest } from './backtest.ts';
import { findingAt, type Lead } from './lead.ts';
import { wasSaid } from './needless.ts';

// A hook enforces a ban everywhere and always, so a ban with any condition is left alone.
const CONDITION = /\b(?:when|while|if|until|before|after|in|inside|on|during)\b/i;

// "Never run `a` or `b`", or only the command under such a heading. Not "Never skip `a`".
const PLAIN_BAN =
  /^\P{L}*(?:(?:please |you must |agents must )?(?:never|(?:do )?not|don['’]t)(?: ever)?:?(?: (?:run|use|call|pass|execute))?)?(?:\P{L}|\bn?or\b|\band\b)*$/iu;

const COMMAND = /^(?:[a-z][\w-]*(?: [\w.:=/-]+)*|--[\w-]+)$/;

/** Commands that the harness bans, and that agents run all the same. No error gives those away. */
export async function brokenBans(harness: Harness, sessions: Session[]): Promise<Lead[]> {
  const formats = unique(sessions.map(({ format }) => format)).sort();
  const lines = linesIn(textsLoadedBy(formats, harness));
  const ran = sessions
    .flatMap(callsOf)
    .map(({ command }) => command)
    .join('\n');
  const bans = lines.flatMap((place) =>
    codeSpansIn(place.line.text)
      .filter(
        (command) =>
          ran.includes(command.split(' ').at(-1) ?? '') && isBannedAt(place, command, harness),
      )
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
    const word = command.split(' ').at(-1) ?? command;
    const breaches = backtest({ id: '', block }, under).hits.filter(
      (hit) => !hit.isMistake && !wasSaid(hit, (text) => hasWord(text, word)),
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
  const clauses = mention.sentence.split(/[;—(]|: | - |, (?!`)| because /);
  const clause = clauses.find((it) => it.includes(command)) ?? '';
  const isConditional = [
    ...clauses.slice(0, clauses.indexOf(clause)),
    ...mention.frames.slice(0, 2),
  ].some((it) => CONDITION.test(it));
  return (
    PLAIN_BAN.test(clause.replace(/`[^`]*`|[*_]/g, '')) &&
    !isConditional &&
    !/\b(?:unless|except|only)\b/i.test(mention.sentence)
  );
}
