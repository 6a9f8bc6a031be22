import { compact, partition, uniqBy } from 'es-toolkit';
import { isCommand, isVouched, namedIn } from '../gate/vouching.ts';
import type { Counted } from '../ledger/entry.ts';
import { decisionOn, isSettled, keysFor } from '../ledger/ledger.ts';
import type { Ruling } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError } from '../model.ts';
import { countSources } from '../record/occurrence.ts';
import { keyAt } from '../sessions/messages.ts';
import { candidatesAsText, harnessAsText, type Objected, shownOf } from './editor-request.ts';
import { type Asking, harnessHash, hasEnoughEvidence, type Judging } from './grounds.ts';
import { editorSchema, type Ruled, ruledAmong, unanswered } from './rulings.ts';
import { type Diff, safetyFaults } from './safety.ts';

/** The candidates that the editor sees: those with enough evidence, that people have not settled. */
function openCandidates(grounds: Judging): Counted[] {
  const { all, decisions = [], harness, isWanted } = grounds;
  return all.filter((it) => {
    if (isWanted?.(it.id)) return it.occurrences.length > 0;
    if (it.by === 'count' || !hasEnoughEvidence(it, grounds)) return false;
    const decision = decisionOn({ keys: keysFor(it, all, decisions) }, decisions);
    return !decision || !isSettled(it, decision, harness.settings.threshold);
  });
}

/** Whether a candidate is new to the editor, or the instructions have changed, or its evidence has doubled. */
export function isEditorDue(grounds: Judging, { objections }: Asking): boolean {
  const harness = harnessHash(grounds.harness);
  return openCandidates(grounds).some(
    ({ id, ruling, occurrences }) =>
      objections?.has(id) ||
      ruling?.harness !== harness ||
      countSources(occurrences) >= 2 * ruling.sources ||
      (grounds.isWanted?.(id) && !ruling.wasWanted && !ruling.draft),
  );
}

/** Has the editor judge all open candidates side by side. What the gate refuses goes back to it once. */
export async function edited(grounds: Judging, { objections, model }: Asking): Promise<Counted[]> {
  const { all, record, harness } = grounds;
  const open = openCandidates(grounds).filter(({ id }) => objections?.has(id) ?? true);
  // With no candidate, the editor can only find a written rule that is broken.
  if (!open[0] && (record.calls.length === 0 || harness.files.size === 0)) return all;

  const given = open.map((it) => ({ ...it, objection: objections?.get(it.id) }));
  const first = await orModelError(round(given, grounds, model));
  const passedOver = (it: Counted): Ruled => unanswered(it, grounds, it.ruling);
  if (first instanceof ModelError)
    return first.isTemporary ? all : replaced(all, open.map(passedOver));
  const [refused, accepted] = partition(first, ({ objection }) => Boolean(objection));
  const judged = { ...grounds, all: replaced(all, first) };
  const second = refused.length > 0 ? await orModelError(round(refused, judged, model)) : [];
  if (!(second instanceof ModelError)) return replaced(judged.all, second);
  return second.isTemporary ? replaced(all, accepted) : judged.all;
}

/** The ledger with some entries in place of those that they are, or have joined. Its order is their age. */
function replaced(all: Counted[], ruled: Ruled[]): Counted[] {
  const joinedIds = ruled.flatMap(({ aliases }) => aliases);
  const byId = new Map(all.filter(({ id }) => !joinedIds.includes(id)).map((it) => [it.id, it]));
  for (const { objection, ...it } of ruled) {
    const why = `The model's change would ${objection}.`;
    const refused: Ruling = { ...it.ruling, verdict: 'unanswered', draft: undefined, why };
    byId.set(it.id, objection ? { ...it, ruling: refused } : it);
  }
  return [...byId.values()];
}

/** One request to the editor, and one for the safety of its changes. */
async function round(candidates: Objected[], grounds: Judging, model: Model): Promise<Ruled[]> {
  const [prefix, input] = [await harnessAsText(grounds), candidatesAsText(candidates, grounds)];
  const { verdicts } = await model({ job: 'editor', prefix, input, answer: editorSchema });

  const isRetry = candidates.some(({ objection }) => objection);
  const left = new Set(candidates);
  const ruled: Ruled[] = [];
  for (const [index, verdict] of verdicts.entries()) {
    const own = verdict.candidates.flatMap((number) => {
      const it = candidates[number - 1];
      return it && left.delete(it) ? withoutStruck(it, number, verdict.unrelated) : [];
    });
    // A verdict on candidates that are not there, or that have had one, raises nothing.
    if (own.length === 0 && verdict.candidates.length > 0) continue;
    const rank = isRetry ? (own[0]?.ruling?.rank ?? index) : index;
    const all = replaced(grounds.all, ruled);
    ruled.push(...(await ruledAmong(own, { ...verdict, rank }, { ...grounds, all })));
  }
  const distinct = uniqBy(ruled.reverse(), ({ id }) => id).reverse();
  const drafted = distinct.filter(({ ruling, objection }) => ruling.draft && !objection);
  const diffs = drafted.map((it) => diffOf(it, grounds));
  const faults = await safetyFaults(diffs, model);
  for (const [index, it] of drafted.entries()) it.objection = faults[index];
  return [...[...left].map((it) => unanswered(it, grounds)), ...distinct];
}

/** Without the cited messages that the editor has struck. Labels stay, since an effect counts them. */
function withoutStruck(it: Counted, number: number, unrelated: string[]): Counted {
  const struck = shownOf(it).filter((_it, index) => unrelated.includes(`${number}.${index + 1}`));
  const keys = struck.map(keyAt);
  const marks = it.marks.filter((mark) => mark.isLabelled || !keys.includes(keyAt(mark)));
  return { ...it, marks };
}

function diffOf({ ruling, occurrences }: Ruled, grounds: Judging): Diff {
  const { amendments = [], addition, hook } = ruling.draft ?? {};
  const lines = compact([
    ...amendments,
    addition && { path: 'A new line:', before: '', after: addition.rule },
    hook && { path: 'A new hook:', before: '', after: JSON.stringify(hook.rule) },
  ]);
  const commands = lines.flatMap(({ before, after }) => namedIn(before, after)).filter(isCommand);
  return { lines, unproven: commands.filter((it) => !isVouched(it, { ...grounds, occurrences })) };
}
