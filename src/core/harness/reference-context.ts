import { posix } from 'node:path';
import { unique } from '../base/lists.ts';
import { foldersNamedIn } from './folders.ts';
import type { Harness } from './harness.ts';
import { mentionsOf } from './mentions.ts';
import { outline } from './outline.ts';
import type { Place } from './places.ts';

/** What the text around a script or a path says about where to look for it. */
export type Context = {
  /** The folder of the instruction file. */
  home: string;
  /** The folders that its sentence names, or else its list, fence or headings. */
  named: string[];
  /** The text says to work there: "in `web/`", `cd web`. */
  isPinned: boolean;
  /** Its sentence up to the reference. */
  before: string;
  /** Its section up to the line, and the headings above. */
  nearby: string;
  /** It is in a skill, a command or a subagent, which are often written for any repository. */
  isGeneral: boolean;
};

// The sentence does not claim that the thing exists today.
const HYPOTHETICAL =
  /\b(?:e\.g|eg|examples?|such as|like|creat(?:e[sd]?|ing)|generate[sd]?|outputs?|saved?|produces?|emits?|written|(?:writes?|copy|copie[sd]|builds?|built|compile[sd]) (?:\S+ ){0,4}(?:in)?to|(?:git-?)?ignored|if|unless|not|never|no|instead of|rather than|avoid|old|was|were|formerly|previously|legacy|removed|deleted|renamed|moved|replace[sd]|optional\w*|new|will|would|planned|future|or similar|etc)\b|n['’]t\b|→|->/i;
const EXAMPLES =
  /\b(?:examples?|e\.g|samples?|templates?|output|format|bad|good|wrong|creat(?:e|es|ing)|generated|new|removed|deleted|planned|future|recent changes)\b/i;
const PINNED = /\bcd \S|\b(?:in|from|inside|under) (?:the )?(?:`|root\b|[\w.-]+\/)/i;
const GENERAL = /(?:^|\/)(?:skills|commands?|agents?|prompts)\//;

/** Nothing, if the text only supposes the thing, forbids it or gives it as an example. */
export function contextOf(written: string, place: Place, harness: Harness): Context | undefined {
  const [mention] = mentionsOf(written, [place], harness);
  if (!mention) return undefined;
  const { sentence, frames } = mention;
  const isGeneral = GENERAL.test(place.path);
  const words = (text: string): string => text.replace(/`[^`]*`|\S*\/\S*/g, '``');
  const isInFence = place.line.kind === 'code';
  const said = isInFence ? (sentence.split('#')[1] ?? '') : sentence.replace(written, '');
  if (HYPOTHETICAL.test(words(said)) || mention.stance === 'bans') return undefined;
  if (frames.some((it) => EXAMPLES.test(words(it)))) return undefined;

  const home = posix.dirname(place.path);
  const before = sentence.slice(0, sentence.indexOf(written));
  const naming = [sentence.replace(written, ''), ...frames]
    .map((text) => ({ text, folders: foldersNamedIn(text, home, harness) }))
    .find(({ folders }) => folders.length > 0);
  const above = outline(harness.files.get(place.path) ?? '').slice(0, place.line.number);
  const section = above.slice(Math.max(0, above.findLastIndex(({ kind }) => kind === 'heading')));
  return {
    home,
    named: unique(naming?.folders ?? []),
    isPinned: PINNED.test(naming?.text ?? ''),
    before,
    nearby: [...frames, ...section.map(({ text }) => text)].join('\n').replaceAll(written, ''),
    isGeneral,
  };
}
