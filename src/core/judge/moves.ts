import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { z } from 'zod';
import { listed, oneLine, plural, shortHash } from '../base/text.ts';
import { checkedMove, documentFolder, harnessWith, whyItStays } from '../gate/move.ts';
import { orRefusal, Refusal } from '../gate/refusal.ts';
import { costsOf } from '../harness/cost.ts';
import { layoutOf } from '../harness/folders.ts';
import { isProse } from '../harness/harness.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import { type Chapter, chaptersIn, type SectionMove } from '../harness/move.ts';
import { sessionCounter } from '../harness/subjects.ts';
import type { Candidate, Counted, Ledger } from '../ledger/entry.ts';
import { hashOf } from '../ledger/identity.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { redact } from '../sessions/redact.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import type { Grounds } from './grounds.ts';
import { safetyFaults } from './safety.ts';

// A large section that few sessions need is moved to where agents load it on demand.

const LEAST = { sessions: 20, loadedTokens: 5000, savedTokens: 1000 };
const LARGEST_SHARE = 1 / 4;
const POINTER_TOKENS = 50;
const MOST = { sections: 6, picks: 3, folders: 60 };

const answerSchema = z.object({
  moves: z.array(
    z.object({
      section: z.number(),
      to: z.string(),
      paths: z.array(z.string()).default([]),
      pointer: z.string(),
    }),
  ),
});
type Choice = z.infer<typeof answerSchema>['moves'][number];

/** `needed` is how many sessions touched a file or ran a command that it names. */
type Movable = Chapter & { tokens: number; needed: number };

/** The model's choice of a section. It is asked again only when the instructions have changed and the choice no longer holds. */
export async function chosenMove(
  grounds: Grounds,
  stored: Ledger['move'],
  model: Model,
  errors: ModelError[],
): Promise<Ledger['move']> {
  const { decisions = [] } = grounds;
  const all = movables(grounds);
  const stateOf = (it: Chapter): string | undefined =>
    decisions.findLast(({ hashes }) => hashes?.includes(hashOf(factOf(it))))?.state;
  // One move at a time, and who has turned down one is not offered the next.
  if (all.some((it) => (stateOf(it) ?? 'withdrawn') !== 'withdrawn')) return stored;
  const open = all.filter((it) => !stateOf(it)).slice(0, MOST.sections);
  const basis = shortHash(open.map(({ hash }) => hash).join());
  const holds = stored?.edit && candidateFor(stored.edit, open, grounds);
  if (open.length === 0 || holds || stored?.basis === basis) return stored;

  const edit = await orModelError(picked(open, grounds, model));
  if (!(edit instanceof ModelError)) return { basis, edit };
  errors.push(edit);
  return edit.isTemporary ? stored : { basis };
}

/** The stored choice with today's counts, unless agents get wrong what the section says. */
export function moveAsCandidate(
  { edit }: Partial<NonNullable<Ledger['move']>> = {},
  all: Counted[],
  grounds: Grounds,
): Candidate[] {
  if (!edit) return [];
  const said = all.flatMap(({ ruling }) => (ruling?.verdict !== 'none' && ruling?.saidAt) || []);
  const quiet = movables(grounds).filter(
    ({ lines }) => !lines.some((line) => said.some((it) => it.text === line.text)),
  );
  const candidate = candidateFor(edit, quiet, grounds);
  return candidate ? [candidate] : [];
}

/** The sections that the gate would let go, largest first. None below the thresholds. */
function movables(grounds: Grounds): Movable[] {
  const { record, harness } = grounds;
  if (record.roots.length < LEAST.sessions || !harness.settings.changes.includes('move')) return [];
  const paths = uniq(burdened(grounds).flatMap((it) => filesLoadedBy(it, harness)));
  const large = uniqBy(
    paths.filter(isProse).flatMap((it) => chaptersIn(it, harness)),
    ({ hash }) => hash,
  )
    .map((it) => ({ ...it, tokens: estimateTokenCount(it.text) }))
    .filter((it) => it.tokens > LEAST.savedTokens + POINTER_TOKENS && !whyItStays(it, harness));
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
  return uniq(record.roots.map(({ format }) => format))
    .filter((it) => tokensOf(it, harness) > LEAST.loadedTokens)
    .sort();
}

function tokensOf(format: Format, harness: Grounds['harness']): number {
  return costsOf([format], harness)[0]?.tokens ?? 0;
}

function factOf({ path, heading }: Chapter): string {
  return `move ${path} ${heading}`;
}

function candidateFor(
  edit: SectionMove,
  among: Movable[],
  grounds: Grounds,
): Candidate | undefined {
  const { record, harness } = grounds;
  const section = among.find(({ hash }) => hash === edit.hash);
  const files = section && orRefusal(() => checkedMove(edit, harness));
  if (!files || files instanceof Refusal) return undefined;
  // A skill's description is always loaded.
  const kept = edit.to.endsWith('/SKILL.md') ? estimateTokenCount(edit.opening ?? '') : 0;
  const savings = burdened(grounds).flatMap((format) => {
    const before = tokensOf(format, harness);
    const saved = before - tokensOf(format, harnessWith(files, harness)) - kept;
    const [part, whole] = [saved, before].map((it) => it.toLocaleString('en-US'));
    const whose = format === 'text' ? '' : ` of ${AGENT_NAMES[format]}`;
    return saved >= LEAST.savedTokens
      ? `about ${part} of ${whole} tokens in each session${whose}`
      : [];
  });
  if (savings.length === 0) return undefined;
  const need = `${section.needed} of the ${plural(record.roots.length, 'session')} read touched a file or ran a command that it names`;
  const why = `This saves ${listed(savings)}. "${edit.heading}" is always loaded, and ${need}.`;
  const draft = { headline: `load "${edit.heading}" only on demand`, why, move: edit };
  return {
    by: 'fact',
    fact: factOf(section),
    title: `Every session loads "${edit.heading}", and few need it`,
    signs: [],
    marks: [],
    certain: { occurrences: [], draft },
  };
}

/** The model's best pick that passes the gate and the safety request. */
async function picked(
  sections: Movable[],
  grounds: Grounds,
  model: Model,
): Promise<SectionMove | undefined> {
  const { moves } = await model({
    job: 'move',
    input: tagged('harness', redact(requestFor(sections, grounds))),
    answer: answerSchema,
  });
  const sound = moves.slice(0, MOST.picks).flatMap((pick) => {
    const section = sections[pick.section - 1];
    const edit = section && editOf(pick, section);
    return edit && candidateFor(edit, sections, grounds) ? { edit, section } : [];
  });
  const diffs = sound.map(({ edit, section }) => ({
    lines: [
      {
        path: 'A moved section:',
        before: section.text.replaceAll('\n', '\n-'),
        after: edit.pointer,
      },
    ],
  }));
  const faults = await safetyFaults(diffs, model);
  return sound.find((_it, index) => !faults[index])?.edit;
}

function editOf({ to, paths, ...pick }: Choice, { path, heading, hash }: Chapter): SectionMove {
  const pointer = oneLine(pick.pointer);
  const globs = paths.filter((it) => /^[\w./*{},@[\]-]{1,100}$/.test(it)).slice(0, 10);
  const fields = to.endsWith('/SKILL.md')
    ? [`name: ${posix.basename(posix.dirname(to))}`, `description: ${JSON.stringify(pointer)}`]
    : to.startsWith('.claude/rules/') && globs.length > 0
      ? ['paths:', ...globs.map((it) => `  - "${it}"`)]
      : undefined;
  const opening = fields && ['---', ...fields, '---', '', ''].join('\n');
  return { kind: 'move', path, heading, hash, to, opening, pointer };
}

function requestFor(sections: Movable[], { record, harness }: Grounds): string {
  const agents = uniq(record.roots.map(({ format }) => AGENT_NAMES[format])).sort();
  const folders = [...layoutOf(harness.tree).folders]
    .filter((it) => /^\w[^/]*(?:\/[^/]+)?$/.test(it))
    .sort();
  const headingsOf = (path: string): string[] =>
    chaptersIn(path, harness).map(({ lines: [first] }) => first.text);
  return [
    `Agents in use: ${agents.join(', ')}`,
    `The folder for documents: ${documentFolder(harness) ?? 'none'}`,
    `Instruction files: ${[...harness.files.keys()].sort().join(', ')}`,
    `Folders: ${folders.slice(0, MOST.folders).join(', ')}`,
    ...uniq(sections.map(({ path }) => path)).map(
      (it) => `The headings of ${it}: ${headingsOf(it).join(' | ')}`,
    ),
    ...sections.map(
      ({ path, tokens, needed, text }, index) =>
        `\n=== Section ${index + 1}, in ${path}: ${tokens} tokens, and ${needed} of ${record.roots.length} sessions touched what it names\n${text}`,
    ),
  ].join('\n');
}
