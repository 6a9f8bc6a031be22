import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { z } from 'zod';
import { listed, oneLine, plural, shortHash, withCommas } from '../base/text.ts';
import { harnessWith, isDestination, isSoundMove, mayMove } from '../gate/gate.ts';
import { editedFiles } from '../harness/edit.ts';
import { type Harness, isProse, layoutOf } from '../harness/harness.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import { type Chapter, chaptersIn, type SectionMove } from '../harness/move.ts';
import { costsOf, sessionCounter } from '../harness/sections.ts';
import type { Counted, Fact, Ledger } from '../ledger/ledger.ts';
import { hashOf } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { agentsOf } from './editor-request.ts';
import type { Grounds } from './grounds.ts';
import { safetyFaults } from './safety.ts';

// A large section that few sessions need is moved to where agents load it on demand.

const LEAST = { sessions: 20, loadedTokens: 5000, savedTokens: 1000 };
const LARGEST_SHARE = 1 / 4;
const POINTER_TOKENS = 50;
const MOST = { sections: 6, picks: 3, folders: 60 };
/** `src` or `src/api`, but no deeper or hidden folder. */
const SHALLOW = /^\w[^/]*(?:\/[^/]+)?$/;
const DOCUMENT_FOLDERS = ['.agents/on-demand', '.claude/on-demand', '.github/on-demand'];

const globs = z.array(z.string()).default([]);
const choice = z.object({ section: z.number(), to: z.string(), paths: globs, pointer: z.string() });
const movesSchema = z.object({ moves: z.array(choice) });

/** `needed` is how many sessions touched a file or ran a command that it names. */
type Movable = Chapter & { tokens: number; needed: number };
type Chosen = Ledger['move'];

/** The model's choice of a section. It is asked again only when the instructions have changed and the choice no longer holds. */
export async function chosenMove(grounds: Grounds, stored: Chosen, model: Model): Promise<Chosen> {
  const all = movables(grounds);
  const stateOf = (it: Chapter): string | undefined =>
    grounds.decisions?.findLast(({ hashes }) => hashes?.includes(hashOf(nameOf(it))))?.state;
  // One move at a time, and who has turned down one is not offered the next.
  if (all.some((it) => (stateOf(it) ?? 'withdrawn') !== 'withdrawn')) return stored;
  const open = all.filter((it) => !stateOf(it)).slice(0, MOST.sections);
  const basis = shortHash(open.map(({ hash }) => hash).join());
  const holds = stored?.edit && factsFor(stored.edit, open, grounds).length > 0;
  if (open.length === 0 || holds || stored?.basis === basis) return stored;

  const edits = await orModelError(picked(open, grounds, model));
  if (!(edits instanceof ModelError)) return { basis, edit: edits[0] };
  return edits.isTemporary ? stored : { basis };
}

/** The stored choice with today's counts, unless agents get wrong what the section says. */
export function moveAsFact(chosen: Chosen, all: Counted[], grounds: Grounds): Fact[] {
  if (!chosen?.edit) return [];
  const said = all.map(({ ruling }) => ruling?.verdict !== 'none' && ruling?.saidAt?.text);
  const isQuiet = ({ lines }: Chapter): boolean => !lines.some(({ text }) => said.includes(text));
  return factsFor(chosen.edit, movables(grounds).filter(isQuiet), grounds);
}

/** The sections that the gate would let go, largest first. None below the thresholds. */
function movables(grounds: Grounds): Movable[] {
  const { record, harness } = grounds;
  if (record.roots.length < LEAST.sessions || !harness.settings.changes.includes('move')) return [];
  const paths = burdened(grounds).flatMap((it) => filesLoadedBy(it, harness));
  const chapters = paths.filter(isProse).flatMap((it) => chaptersIn(it, harness));
  const large = uniqBy(chapters, ({ hash }) => hash)
    .map((it) => ({ ...it, tokens: estimateTokenCount(it.text) }))
    .filter((it) => it.tokens > LEAST.savedTokens + POINTER_TOKENS && mayMove(it, harness));
  if (large.length === 0) return [];
  const count = sessionCounter(record.sessions, harness);
  // Of a section that names nothing, nobody can say that few sessions need it.
  return large
    .map((it) => ({ ...it, needed: count(it.text) ?? Infinity }))
    .filter(({ needed }) => needed <= record.roots.length * LARGEST_SHARE)
    .sort((a, b) => b.tokens - a.tokens);
}

/** The agents in use that load too much. */
function burdened({ record, harness }: Grounds): Format[] {
  return agentsOf(record).filter((it) => tokensOf(it, harness) > LEAST.loadedTokens);
}

const tokensOf = (it: Format, harness: Harness): number => costsOf([it], harness)[0]?.tokens ?? 0;
const nameOf = ({ path, heading }: Chapter): string => `move ${path} ${heading}`;

/** The move, if it is of one of some sections, passes the gate and saves enough. */
function factsFor(edit: SectionMove, among: Movable[], grounds: Grounds): Fact[] {
  const { record, harness } = grounds;
  const section = among.find(({ hash }) => hash === edit.hash);
  const files = section && editedFiles(edit, harness);
  if (!files || !isSoundMove(edit, files, harness)) return [];
  // A skill's description is always loaded.
  const kept = edit.to.endsWith('/SKILL.md') ? estimateTokenCount(edit.opening) : 0;
  const savings = burdened(grounds).flatMap((format) => {
    const before = tokensOf(format, harness);
    const saved = before - tokensOf(format, harnessWith(files, harness)) - kept;
    if (saved < LEAST.savedTokens) return [];
    const whose = format === 'text' ? '' : ` of ${AGENT_NAMES[format]}`;
    return `about ${withCommas(saved)} of ${withCommas(before)} tokens in each session${whose}`;
  });
  if (savings.length === 0) return [];
  const need = `${section.needed} of the ${plural(record.roots.length, 'session')} read touched a file or ran a command that it names`;
  const why = `This saves ${listed(savings)}. "${edit.heading}" is always loaded, and ${need}.`;
  const draft = { headline: `load "${edit.heading}" only on demand`, why, move: edit };
  const title = `Every session loads "${edit.heading}", and few need it`;
  return [{ fact: nameOf(section), title, occurrences: [], draft }];
}

/** The model's picks that pass the gate and the safety request, best first. */
async function picked(all: Movable[], grounds: Grounds, model: Model): Promise<SectionMove[]> {
  const input = tagged('harness', redact(requestFor(all, grounds)));
  const { moves } = await model({ job: 'move', input, answer: movesSchema });
  const sound = moves.slice(0, MOST.picks).flatMap((pick) => {
    const section = all[pick.section - 1];
    const edit = section && editOf(pick, section);
    if (!edit || factsFor(edit, all, grounds).length === 0) return [];
    const before = section.text.replaceAll('\n', '\n-');
    return { edit, lines: [{ path: 'A moved section:', before, after: edit.pointer }] };
  });
  const faults = await safetyFaults(sound, model);
  return sound.filter((_it, index) => !faults[index]).map(({ edit }) => edit);
}

function editOf(pick: z.infer<typeof choice>, { path, heading, hash }: Chapter): SectionMove {
  const [to, pointer] = [pick.to, oneLine(pick.pointer)];
  const paths = pick.paths.filter((it) => /^[\w./*{},@[\]-]{1,100}$/.test(it)).slice(0, 10);
  let opening: string | undefined;
  if (to.endsWith('/SKILL.md'))
    opening = `---\nname: ${posix.basename(posix.dirname(to))}\ndescription: ${JSON.stringify(pointer)}\n---\n\n`;
  else if (to.startsWith('.claude/rules/') && paths.length > 0)
    opening = `---\npaths:\n${paths.map((it) => `  - "${it}"\n`).join('')}---\n\n`;
  return { kind: 'move', path, heading, hash, to, opening, pointer };
}

function requestFor(sections: Movable[], { record, harness }: Grounds): string {
  const agents = uniq(record.roots.map(({ format }) => AGENT_NAMES[format])).sort();
  const documents = DOCUMENT_FOLDERS.find((it) => isDestination(`${it}/section.md`, harness));
  const folders = [...layoutOf(harness.tree).folders].filter((it) => SHALLOW.test(it));
  const outlines = uniq(sections.map(({ path }) => path)).map((path) => {
    const headings = chaptersIn(path, harness).map(({ lines }) => lines[0].text);
    return `The headings of ${path}: ${headings.join(' | ')}`;
  });
  const texts = sections.map(({ path, tokens, needed, text }, index) => {
    return `\n=== Section ${index + 1}, in ${path}: ${tokens} tokens, and ${needed} of ${record.roots.length} sessions touched what it names\n${text}`;
  });
  return [
    `Agents in use: ${agents.join(', ')}`,
    `The folder for documents: ${documents ?? 'none'}`,
    `Instruction files: ${[...harness.files.keys()].sort().join(', ')}`,
    `Folders: ${folders.sort().slice(0, MOST.folders).join(', ')}`,
    ...outlines,
    ...texts,
  ].join('\n');
}
