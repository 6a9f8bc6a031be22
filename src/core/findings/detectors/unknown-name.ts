import { unique } from '../../base/lists.ts';
import { listed } from '../../base/text.ts';
import { isViewer, nameOf } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import { agreed, type Detector, type Diagnosis } from '../detector.ts';
import type { Finding } from '../finding.ts';
import { trackRecord } from '../track-record.ts';

// Unknown skill: commit / Missing script: "lint" / unknown option '--write' / Script not found "x"
const UNKNOWN =
  /\b(?:(?:unknown|unrecognized|invalid|unexpected|no such|missing) (?:sub)?(?<what>command|flag|option|argument|skill|script|task|target)s?|(?<also>script) not found):? ["'`]?(?<name>-{0,2}[a-z][\w:-]*)/i;
const SUGGESTION =
  /(?:did you mean|a similar \w+ exists|the most similar command is)(?: this)?[?:]?\s+(?:\w+ run )?["'`]?(-{0,2}[a-z][\w:-]*)/i;

/** The error says that a skill, script, subcommand or flag does not exist, and maybe what does. */
export const unknownName: Detector = {
  name: 'unknown-name',

  read({ call, error, suspects: [suspect] }) {
    const name = nameIn(error)?.name;
    const wasTyped =
      name && (suspect?.args ?? Object.values(call.args)).some((arg) => arg.split('=')[0] === name);
    if (!wasTyped || (suspect && isViewer(suspect))) return undefined;
    return { detail: SUGGESTION.exec(call.output ?? '')?.[1] };
  },

  diagnose(findings, { harness, steps }) {
    const { what, name } = nameIn(findings[0].quote) ?? {};
    if (!name || findings.some(({ quote }) => nameIn(quote)?.name !== name)) return undefined;
    const meant = agreed(findings, ({ foundBy, detail }) =>
      foundBy === unknownName.name ? detail : undefined,
    );
    if (what === 'skill') {
      const isThereNow = [...harness.tree].some(
        (path) => path.endsWith(`skills/${name}/SKILL.md`) || path.endsWith(`commands/${name}.md`),
      );
      return isThereNow ? 'dropped' : unknownSkill(name, meant);
    }
    const owners = ownersOf(name, findings);
    const records = owners.map((owner) =>
      trackRecord([...owner.split(' '), name], [], findings, steps),
    );
    if (records.some(({ isGone }) => isGone)) return 'dropped';
    if (owners.length === 0 || owners.length > 3 || records.some(({ successes }) => successes > 0))
      return undefined;
    return unknownWord(owners, name.startsWith('-') ? 'flag' : (what ?? ''), name, meant);
  },
};

function nameIn(error: string): { what: string; name: string } | undefined {
  const { what, also, name } = UNKNOWN.exec(error)?.groups ?? {};
  return name ? { what: (what ?? also ?? '').toLowerCase(), name } : undefined;
}

/** The commands that were given the name: `npm run` for a script, `npm run lint` for its flag. */
function ownersOf(name: string, findings: Finding[]): string[] {
  const segments = findings.flatMap(({ subject }) => splitCommand(subject ?? '').slice(0, 1));
  return unique(segments.map((segment) => nameOf(segment).split(` ${name}`)[0] ?? '')).sort();
}

function unknownSkill(name: string, meant?: string): Diagnosis {
  const instead = meant ? `use \`${meant}\`` : 'do that work with the ordinary tools';
  return {
    title: `Agents call a \`${name}\` skill that does not exist`,
    advice: {
      headline: `there is no \`${name}\` skill`,
      rule: `There is no \`${name}\` skill: ${instead}.`,
      culprits: meant ? [{ text: `/${name}`, replacement: `/${meant}` }] : [],
      keywords: ['no', name, 'skill'],
    },
  };
}

function unknownWord(owners: string[], what: string, name: string, meant?: string): Diagnosis {
  const who = listed(owners.map((owner) => `\`${owner}\``));
  const lack = `${who} ${owners.length > 1 ? 'have' : 'has'} no \`${name}\` ${what}`;
  return {
    title: lack,
    advice: {
      headline: lack,
      rule: `${lack}${meant ? `: use \`${meant}\`` : ''}.`,
      culprits: owners.map((owner) => ({
        text: `${owner} ${name}`,
        replacement: meant && `${owner} ${meant}`,
      })),
      keywords: ['no', name, what],
    },
  };
}
