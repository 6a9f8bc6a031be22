import { difference, uniqBy } from 'es-toolkit';
import { isCommand, isVouched, namedIn } from '../gate/vouching.ts';
import type { Counted } from '../ledger/entry.ts';
import { decisionOn, keysFor } from '../ledger/ledger.ts';
import type { Ruling } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { keyAt } from '../sessions/messages.ts';
import { candidateAsText, decisionsAsText, habitsAsText, shownOf } from './candidate-text.ts';
import { openCandidates } from './due.ts';
import { editorSchema, type EditorsVerdict } from './editor-answer.ts';
import type { Asking, Grounds } from './grounds.ts';
import { harnessAsText } from './harness-text.ts';
import { passedOver, type Ruled, ruledAmong, unanswered } from './rulings.ts';
import { safetyFaults } from './safety.ts';
import { dayOf, overviewOf } from './wording.ts';

/** Has the editor judge all open candidates side by side. What the gate refuses goes back to it once. */
export async function edited(
  all: Counted[],
  grounds: Grounds,
  { model, objections }: Asking,
): Promise<{ all: Counted[]; errors: ModelError[] }> {
  const open = openCandidates(all, grounds).filter(({ id }) => objections?.has(id) ?? true);
  const { record, harness } = grounds;
  // With no candidate, the editor can only find a written rule that is broken.
  if (open.length === 0 && (record.calls.length === 0 || harness.files.size === 0))
    return { all, errors: [] };

  const given = open.map((it) => ({ ...it, objection: objections?.get(it.id) }));
  const first = await orModelError(round(given, all, grounds, model));
  if (first instanceof ModelError) {
    const ruled = first.isTemporary ? [] : open.map((it) => passedOver(it, grounds));
    return { all: replaced(all, ruled), errors: [first] };
  }
  const refused = first.filter(({ objection }) => objection);
  const second =
    refused.length > 0
      ? await orModelError(round(refused, replaced(all, first), grounds, model))
      : [];
  if (second instanceof ModelError) {
    const kept = second.isTemporary ? difference(first, refused) : first;
    return { all: replaced(all, kept), errors: [second] };
  }
  return { all: replaced(replaced(all, first), second), errors: [] };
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
async function round(
  candidates: (Counted & { objection?: string })[],
  all: Counted[],
  grounds: Grounds,
  model: Model,
): Promise<Ruled[]> {
  const texts = candidates.map((it, index) =>
    candidateAsText(it, index + 1, grounds, notesOn(it, all, grounds)),
  );
  const isRetry = candidates.some(({ objection }) => objection);
  const input = [
    overviewOf(grounds.record),
    habitsAsText(grounds),
    decisionsAsText(all, grounds),
    tagged('candidates', texts.join('\n\n') || 'None.'),
  ].join('\n');
  const { verdicts } = await model({
    job: 'editor',
    prefix: await harnessAsText(grounds),
    input,
    answer: editorSchema,
  });

  const left = new Set<Counted>(candidates);
  const ruled: Ruled[] = [];
  for (const [index, verdict] of verdicts.entries()) {
    const own = verdict.candidates.flatMap((number) => {
      const it = candidates[number - 1];
      return it && left.delete(it) ? withoutUnrelated(it, number, verdict) : [];
    });
    // A verdict on candidates that are not there, or that have had one, raises nothing.
    if (own.length === 0 && verdict.candidates.length > 0) continue;

    const rank = isRetry ? (own[0]?.ruling?.rank ?? index) : index;
    const it = await ruledAmong(own, verdict, rank, replaced(all, ruled), grounds);
    if (it) ruled.push(it);
  }
  const distinct = uniqBy(ruled.toReversed(), ({ id }) => id).reverse();
  return [
    ...[...left].map((it) => unanswered(it, grounds)),
    ...(await withSafety(distinct, grounds, model)),
  ];
}

/** Without the cited messages that the editor has struck. Labels stay, since an effect counts them. */
function withoutUnrelated(it: Counted, number: number, { unrelated }: EditorsVerdict): Counted {
  const struck = shownOf(it).filter((_shown, index) =>
    unrelated.includes(`${number}.${index + 1}`),
  );
  const keys = struck.map(keyAt);
  return {
    ...it,
    marks: it.marks.filter((mark) => mark.isLabelled || !keys.includes(keyAt(mark))),
  };
}

function notesOn(it: Counted & { objection?: string }, all: Counted[], grounds: Grounds): string[] {
  const { decisions = [], isWanted } = grounds;
  const decision = decisionOn({ keys: keysFor(it, all, decisions) }, decisions);
  const { amendments = [], addition, hook } = it.ruling?.draft ?? it.certain?.draft ?? {};
  const written = [
    ...amendments.map(({ path, line, after }) => `${path}:${line}| ${after}`),
    addition?.rule,
    hook && JSON.stringify(hook.rule),
  ];
  return [
    isWanted?.(it.id) && 'A maintainer asks for a change against it, however few the cases.',
    decision?.state === 'merged' &&
      `It has gone on since ${decision.id} was merged, on ${dayOf(decision.at)}. Only a hook can follow that.`,
    it.objection &&
      `The last change was refused, because it would ${it.objection}. It was:\n${written.filter(Boolean).join('\n')}`,
  ].filter((note) => typeof note === 'string');
}

/** With an objection to each change that weakens a check, lifts a ban, or advises what has only failed. */
async function withSafety(
  ruled: Ruled[],
  { record, harness }: Grounds,
  model: Model,
): Promise<Ruled[]> {
  const drafted = ruled.filter(({ ruling, objection }) => ruling.draft && !objection);
  const faults = await safetyFaults(
    drafted.map(({ ruling: { draft }, occurrences }) => {
      const { amendments = [], addition, hook } = draft ?? {};
      const lines = [
        ...amendments,
        ...(addition ? [{ path: 'A new line:', before: '', after: addition.rule }] : []),
      ];
      if (hook) lines.push({ path: 'A new hook:', before: '', after: JSON.stringify(hook.rule) });
      const names = lines.flatMap(({ before, after }) => namedIn(before, after));
      return {
        lines,
        unproven: names.filter(
          (it) => isCommand(it) && !isVouched(it, { record, harness, occurrences }),
        ),
      };
    }),
    model,
  );
  return ruled.map((it) =>
    drafted.includes(it) ? { ...it, objection: faults[drafted.indexOf(it)] } : it,
  );
}
