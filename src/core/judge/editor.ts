import { compact, difference, differenceBy, partition, pickBy, uniq, uniqBy } from 'es-toolkit';
import { z } from 'zod';
import { clip } from '../base/text.ts';
import { advisedBypasses, orRefusal, Refusal, stancesOn } from '../gate/limits.ts';
import { isCommand, isVouched, namedIn, vetted } from '../gate/vouching.ts';
import { type Amendment, amendment } from '../harness/edit.ts';
import { type Harness, type Place, placeOf, realPath } from '../harness/harness.ts';
import { copiesOf } from '../harness/loading.ts';
import { codeSpansIn, outline } from '../harness/outline.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { type Counted, counted, decisionOn, idsOf } from '../ledger/ledger.ts';
import { isSettled, joinedMarks, joinedSigns, keysFor, newEntry } from '../ledger/ledger.ts';
import { type Change, type Draft, hashOfEdit, type Ruling, WORTHS } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError } from '../model.ts';
import { countSources } from '../record/occurrence.ts';
import { keyAt } from '../sessions/messages.ts';
import { occurrencesOf, signSchema } from '../signs.ts';
import { SOME_CHANGE } from './clearance.ts';
import { candidatesAsText, harnessAsText, type Objected, shownOf } from './editor-request.ts';
import type { Asking, Grounds, Judging } from './grounds.ts';
import { harnessHash, hasEnoughEvidence } from './grounds.ts';
import { type Diff, safetyFaults } from './safety.ts';
import { UNTITLED } from './survey.ts';
import { gated, linesNamingAll } from './verdicts.ts';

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
  return openCandidates(grounds).some(({ id, ruling, occurrences }) => {
    if (objections?.has(id) || ruling?.harness !== harness) return true;
    const isNewlyWanted = grounds.isWanted?.(id) && !ruling.wasWanted && !ruling.draft;
    return isNewlyWanted || countSources(occurrences) >= 2 * ruling.sources;
  });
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

// From the editor's answer to the rulings that the ledger keeps.

// The API limits how many fields of a schema may be optional or null, so these are empty instead.
const maybeText = z.string().default('');
const maybeList = z.array(z.string()).default([]);
const hookSchema = z.object({
  id: maybeText,
  block: maybeText,
  unless: maybeList,
  protect: maybeList,
  require: maybeList,
  before: maybeText,
  afterEdit: maybeText,
  paths: maybeList,
  say: z.string(),
  allows: maybeList,
});
const verdictSchema = z.object({
  candidates: z.array(z.number()),
  title: z.string(),
  why: z.string(),
  verdict: z.enum(['change', 'tell', 'covered', 'none']),
  worth: z.enum(WORTHS),
  headline: maybeText,
  edits: z.array(z.object({ at: z.string(), find: z.string(), replace: z.string() })).default([]),
  add: maybeText,
  addTo: maybeText,
  hook: hookSchema.nullish(),
  saidAt: maybeText,
  sameAs: maybeText,
  signs: z.array(signSchema).default([]),
  unrelated: maybeList,
});
const editorSchema = z.object({ verdicts: z.array(verdictSchema) });
type Answer = z.infer<typeof verdictSchema> & Pick<Ruling, 'rank'>;

/** A candidate with the editor's verdict. `objection` says why its change may not be proposed. */
type Ruled = Counted & { ruling: Ruling; objection?: string };
type Gated = Ruled & { change?: Change };

/** The entry that a verdict is about, with the verdict. With no candidate of its `own`, the editor has raised it. */
async function ruledAmong(own: Counted[], answer: Answer, given: Judging): Promise<Ruled[]> {
  const { decisions = [] } = given;
  const entry = joined(own, answer, given);
  if (!entry) return [];
  const { change, ...it } = await ruledOn(entry, answer, given);
  // A change that people have had before them makes it that weakness.
  const hash = change && hashOfEdit(change.edit);
  const sameAs = decisions.find(({ hashes }) => hash && hashes?.includes(hash))?.id;
  const isNews = sameAs && sameAs !== answer.sameAs && !idsOf(it).includes(sameAs);
  return isNews ? ruledAmong(own, { ...answer, sameAs }, given) : [it];
}

/** A verdict's candidates as one entry, with the id of the decided weakness that it names, or else of the oldest. */
function joined(own: Counted[], answer: Answer, grounds: Judging): Counted | undefined {
  const { all, record, decisions = [] } = grounds;
  const isTighter = occurrencesOf(answer.signs, record).length > 0;
  if (own.length === 0 && !isTighter) return undefined;
  const named = all.filter((it) => idsOf(it).includes(answer.sameAs));
  const isDecided = decisions.some(({ id }) => id === answer.sameAs);
  const decided = isDecided ? differenceBy(named, own, ({ id }) => id) : [];
  const parts = [...decided, ...all.flatMap(({ id }) => own.filter((it) => it.id === id))];
  const certain = own.filter((it) => it.certain);
  const fields = {
    by: 'model' as const,
    title: parts[0]?.title || UNTITLED,
    signs: joinedSigns([...(isTighter ? [answer, ...certain] : own), ...decided]),
    marks: joinedMarks(parts),
    cure: parts.find(({ cure }) => cure)?.cure,
    terms: uniq(parts.flatMap(({ terms = [] }) => terms)),
    fact: parts.find(({ fact }) => fact)?.fact,
    certain: certain[0]?.certain,
  };
  if (!parts[0]) return newEntry(counted(fields, record), all);
  const { id, hashes, causes, labelledTo } = parts[0];
  const aliases = difference(uniq(parts.flatMap(idsOf)), [id]);
  return counted({ ...fields, id, hashes, causes, labelledTo, aliases }, record);
}

/** Vets the words of a verdict, and puts its change through the gate. */
async function ruledOn(entry: Counted, answer: Answer, grounds: Grounds): Promise<Gated> {
  const { harness } = grounds;
  const { verdict, worth, rank } = answer;
  const shown = (text: string, limit: number): string =>
    vetted(text, limit, { ...grounds, occurrences: entry.occurrences });
  // What a person is told to do is advice too.
  const isBypass = verdict === 'tell' && advisedBypasses(answer.why).length > 0;
  const reason = (!isBypass && shown(answer.why, 400)) || undefined;
  const why = reason ?? 'The model gave no reason that I can show.';
  const place = placeAt(answer.saidAt, harness);
  const saidAt = place ? { path: place.path, text: place.line.text } : entry.certain?.saidAt;
  const ruling = { ...unanswered(entry, grounds).ruling, verdict, worth, rank, why, saidAt };
  const it = { ...entry, title: shown(answer.title, 200) || entry.title, ruling };
  if (verdict !== 'change') return it;

  const written = orRefusal(() => draftOf(answer, harness));
  if (written instanceof Refusal) return { ...it, objection: written.fault };
  const draft = { ...written, why: reason, headline: shown(answer.headline, 90) || SOME_CHANGE };
  const drafted = { ...it, ruling: { ...ruling, draft, namedBy: linesNamingAll(draft, harness) } };
  const left = linesLeftAtFault(entry, draft, harness);
  if (left) return { ...drafted, objection: `leave ${left} teaching the mistake` };
  const change = await gated({ draft, saidAt }, it, grounds);
  if (!(change instanceof Refusal)) return { ...drafted, change };
  // Room is made in a full rules section, so that refusal is not the editor's to mend.
  if (change.instead?.state === 'no room' || change.instead?.state === 'covered') return drafted;
  // A change that nobody will see is not worth a second request.
  const isUnseen = worth === 'low' && !grounds.isWanted?.(it.id) && !entry.certain?.draft;
  if (isUnseen) return { ...it, ruling: { ...ruling, verdict: 'none' } };
  return { ...drafted, objection: change.fault };
}

/** The change that a verdict describes. Throws a `Refusal` if it names text that is not there. */
function draftOf({ edits, add, addTo, hook }: Answer, harness: Harness): Omit<Draft, 'headline'> {
  const amendments = new Map<string, Amendment>();
  for (const { at, find, replace } of edits) {
    const place = placeAt(at, harness);
    const text = place && (amendments.get(placeOf(place))?.after ?? place.line.text);
    if (!place || !find || !text?.includes(find))
      throw new Refusal(`replace "${clip(find, 80)}", which is not at ${at}`);
    const after = text.replaceAll(find, () => replace).replace(/^\s+$/, '');
    amendments.set(placeOf(place), amendment(place, after));
  }
  const rule = add.trim().replace(/^[-*] /, '');
  const addition = rule ? { rule, path: addTo || undefined } : undefined;
  if (!hook) return { amendments: [...amendments.values()], addition };
  if (amendments.size > 0 || addition) throw new Refusal('be both a hook and lines of text');
  const { allows, ...fields } = hook;
  // The gate finds out whether the fields make a rule.
  return { hook: { rule: pickBy(fields, ({ length }) => length > 0) as RuleDraft, allows } };
}

/** The line that a `path:line` names. */
function placeAt(at: string, harness: Harness): Place | undefined {
  const [, named = '', number] = /^(.+):(\d+)$/.exec(at.trim()) ?? [];
  const path = realPath(harness, named);
  const line = path && outline(harness.files.get(path) ?? '')[Number(number) - 1];
  return path && line ? { path, line } : undefined;
}

/** The lines that are certain to teach the mistake, and would go on doing so. */
function linesLeftAtFault({ certain }: Counted, draft: Draft, harness: Harness): string {
  const left = certain?.draft?.amendments?.filter(({ path, before, after }) => {
    const paths = [path, ...copiesOf(path, harness)];
    const own = draft.amendments?.find((it) => paths.includes(it.path) && it.before === before);
    const wrong = difference(codeSpansIn(before), codeSpansIn(after));
    return !own || wrong.some((it) => stancesOn(`\`${it}\``, own.after).includes('asks'));
  });
  return left?.map(({ path, line }) => `${path}:${line}`).join(', ') ?? '';
}

/** The editor has seen it and given no verdict. An `earlier` one stands, and it is not asked again until there is news. */
function unanswered(it: Counted, { harness, isWanted }: Grounds, earlier?: Ruling): Ruled {
  const seen = { harness: harnessHash(harness), sources: countSources(it.occurrences) };
  const why = 'The model gave no verdict on it.';
  const ruling = earlier ?? ({ verdict: 'unanswered', worth: 'medium', rank: 0, why } as const);
  return { ...it, ruling: { ...ruling, ...seen, wasWanted: isWanted?.(it.id) } };
}
