import { unique, without } from '../base/lists.ts';
import { advisedBypasses } from '../gate/limits.ts';
import { orRefusal, Refusal } from '../gate/refusal.ts';
import { isCommand, isVouched, namedIn, vetted } from '../gate/vouching.ts';
import { counted, type Counted, joinedMarks, joinedSigns, newEntry } from '../ledger/entry.ts';
import { decisionOn, keysFor } from '../ledger/ledger.ts';
import type { Ruling } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { countSources, type Occurrence } from '../record/occurrence.ts';
import { keyAt } from '../sessions/messages.ts';
import { occurrencesOf } from '../signs.ts';
import {
  candidateAsText,
  decisionsAsText,
  habitsAsText,
  harnessAsText,
  shownOf,
} from './briefing.ts';
import { openCandidates } from './due.ts';
import { draftOf, editorSchema, type EditorsVerdict, placeAt } from './editor-answer.ts';
import { type Grounds, harnessHash } from './grounds.ts';
import type { Asking } from './judge.ts';
import { safetyFaults } from './safety.ts';
import { UNTITLED } from './survey.ts';
import { gated, linesNamingAll } from './verdicts.ts';
import { dayOf, overviewOf } from './wording.ts';

/** A candidate with the editor's verdict. `objection` says why its change may not be proposed. */
type Ruled = Counted & { ruling: Ruling; objection?: string };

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
    const ruled = first.isTemporary ? [] : open.map((it) => unanswered(it, grounds));
    return { all: replaced(all, ruled), errors: [first] };
  }
  const refused = first.filter(({ objection }) => objection);
  const second =
    refused.length > 0
      ? await orModelError(round(refused, replaced(all, first), grounds, model))
      : [];
  if (second instanceof ModelError) {
    const kept = second.isTemporary ? without(first, refused) : first;
    return { all: replaced(all, kept), errors: [second] };
  }
  return { all: replaced(replaced(all, first), second), errors: [] };
}

/** The ledger with some entries in place of those that they are, or have joined. */
function replaced(all: Counted[], ruled: Ruled[]): Counted[] {
  const gone = new Set(ruled.flatMap(({ id, aliases }) => [id, ...aliases]));
  const final = ruled.map(({ objection, ...it }): Counted => {
    const ruling: Ruling = {
      ...it.ruling,
      verdict: 'unanswered',
      draft: undefined,
      why: `The model's change would ${objection}.`,
    };
    return objection ? { ...it, ruling } : it;
  });
  return [...all.filter(({ id }) => !gone.has(id)), ...final];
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
    decisionsAsText(grounds),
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
    const own = unique(verdict.candidates)
      .flatMap((number) => candidates[number - 1] ?? [])
      .filter((it) => left.delete(it));
    const isStruck = (it: Occurrence, place: number, of: Counted): boolean =>
      verdict.unrelated.includes(`${candidates.indexOf(of) + 1}.${place + 1}`) &&
      it.kind === 'message';
    const struck = own.flatMap((of) =>
      shownOf(of)
        .filter((it, place) => isStruck(it, place, of))
        .map(keyAt),
    );
    const entry = joined(own, verdict, struck, [...all, ...ruled], grounds);
    const rank = isRetry ? (own[0]?.ruling?.rank ?? index) : index;
    if (entry && (own.length > 0 || verdict.candidates.length === 0))
      ruled.push(await ruledOn(entry, verdict, rank, grounds));
  }
  return [
    ...(await withSafety(ruled, grounds, model)),
    ...[...left].map((it) => unanswered(it, grounds)),
  ];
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

/** The candidates that one verdict is about, as one entry. With none, it is the editor's own. */
function joined(
  own: Counted[],
  verdict: EditorsVerdict,
  struck: string[],
  all: Counted[],
  grounds: Grounds,
): Counted | undefined {
  const { record, decisions = [] } = grounds;
  const isTighter = occurrencesOf(verdict.signs, record).length > 0;
  const [first] = all.filter(({ id }) => own.some((it) => it.id === id));
  if (!first && !isTighter) return undefined;
  const base = own.find(({ id }) => id === first?.id);
  const certain = own.filter((it) => it.certain);
  const fresh = counted(
    {
      by: 'model' as const,
      title: base?.title ?? UNTITLED,
      signs: joinedSigns(isTighter ? [verdict, ...certain] : own),
      marks: joinedMarks(own).filter((it) => it.isLabelled || !struck.includes(keyAt(it))),
      hashes: own.flatMap(({ hashes = [] }) => hashes),
      cure: own.find(({ cure }) => cure)?.cure,
      terms: unique(own.flatMap(({ terms = [] }) => terms)),
      fact: own.find(({ fact }) => fact)?.fact,
      certain: certain[0]?.certain,
    },
    record,
  );
  const entry = base
    ? { ...fresh, id: base.id, labelledTo: base.labelledTo }
    : newEntry(fresh, all);
  const decided = decisions.find(({ id }) => id === verdict.sameAs)?.id ?? [];
  const ids = [own.flatMap(({ id, aliases }) => [id, ...aliases]), decided].flat();
  return { ...entry, aliases: without(unique(ids), [entry.id]) };
}

async function ruledOn(
  entry: Counted,
  verdict: EditorsVerdict,
  rank: number,
  grounds: Grounds,
): Promise<Ruled> {
  const { record, harness } = grounds;
  const shown = (text: string, limit: number): string =>
    vetted(text, limit, { record, harness, occurrences: entry.occurrences });
  const place = placeAt(verdict.saidAt, harness);
  // What a person is told to do is advice too.
  const why =
    verdict.verdict === 'tell' && advisedBypasses(verdict.why).length > 0
      ? ''
      : shown(verdict.why, 400);
  const ruling: Ruling = {
    ...unanswered(entry, grounds).ruling,
    verdict: verdict.verdict,
    worth: verdict.worth,
    rank,
    why: why || 'The model gave no reason that I can show.',
    saidAt: place && { path: place.path, text: place.line.text },
  };
  const it = { ...entry, title: shown(verdict.title, 200) || entry.title, ruling };
  if (verdict.verdict !== 'change') return it;

  const written = orRefusal(() => draftOf(verdict, harness));
  if (written instanceof Refusal) return { ...it, objection: written.fault };
  const draft = {
    ...written,
    why: why || undefined,
    headline: shown(verdict.headline, 90) || 'prevent a mistake that recurs',
  };
  const drafted = { ...it, ruling: { ...ruling, draft, namedBy: linesNamingAll(draft, harness) } };
  const change = await gated(draft, drafted, ruling.saidAt, grounds);
  // A full rules section is made room in, and a change that nobody will see is not worth a second request.
  const isFinal = (refusal: Refusal): boolean =>
    refusal.instead?.state === 'no room' || refusal.instead?.state === 'covered';
  if (!(change instanceof Refusal) || isFinal(change)) return drafted;
  const isUnseen = verdict.worth === 'low' && !grounds.isWanted?.(it.id);
  return isUnseen
    ? { ...it, ruling: { ...ruling, verdict: 'none' } }
    : { ...drafted, objection: change.fault };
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
      const lines = [...amendments, ...(addition ? [{ before: '', after: addition.rule }] : [])];
      if (hook) lines.push({ before: '', after: `A hook: ${JSON.stringify(hook.rule)}` });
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

function unanswered(it: Counted, grounds: Grounds): Ruled {
  const ruling: Ruling = {
    verdict: 'unanswered',
    worth: 'medium',
    rank: 0,
    why: 'The model gave no verdict on it.',
    harness: harnessHash(grounds.harness),
    sources: countSources(it.occurrences),
    wasWanted: grounds.isWanted?.(it.id),
  };
  return { ...it, ruling };
}
