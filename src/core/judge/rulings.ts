import { difference, uniq } from 'es-toolkit';
import { advisedBypasses, stancesOn } from '../gate/limits.ts';
import { orRefusal, Refusal } from '../gate/refusal.ts';
import { vetted } from '../gate/vouching.ts';
import type { Harness } from '../harness/harness.ts';
import { copiesOf } from '../harness/loading.ts';
import { codeSpansIn } from '../harness/references.ts';
import {
  type Counted,
  counted,
  idsOf,
  joinedMarks,
  joinedSigns,
  newEntry,
} from '../ledger/entry.ts';
import { hashOfEdit } from '../ledger/identity.ts';
import type { Draft, Ruling } from '../ledger/weakness.ts';
import { countSources } from '../record/occurrence.ts';
import { occurrencesOf } from '../signs.ts';
import { draftOf, type EditorsVerdict, placeAt } from './editor-answer.ts';
import { type Grounds, harnessHash } from './grounds.ts';
import { UNTITLED } from './survey.ts';
import { gated, linesNamingAll } from './verdicts.ts';

/** A candidate with the editor's verdict. `objection` says why its change may not be proposed. */
export type Ruled = Counted & { ruling: Ruling; objection?: string };

/** The entry that a verdict is about, with the verdict. A change that people have had before them makes it that weakness. */
export async function ruledAmong(
  own: Counted[],
  verdict: EditorsVerdict,
  rank: number,
  all: Counted[],
  grounds: Grounds,
): Promise<Ruled | undefined> {
  const entry = joined(own, verdict, all, grounds);
  if (!entry) return undefined;
  const it = await ruledOn(entry, verdict, rank, grounds);
  const { draft, saidAt } = it.ruling;
  const change = draft && grounds.decisions?.length && (await gated(draft, it, saidAt, grounds));
  const hash = change && !(change instanceof Refusal) && hashOfEdit(change.edit);
  const sameAs = grounds.decisions?.find(({ hashes }) => hash && hashes?.includes(hash))?.id;
  const isNews = sameAs && sameAs !== verdict.sameAs && !idsOf(it).includes(sameAs);
  return isNews ? ruledAmong(own, { ...verdict, sameAs }, rank, all, grounds) : it;
}

/** The candidates that one verdict is about, as the oldest of them. With none, it is the editor's own. */
function joined(
  own: Counted[],
  verdict: EditorsVerdict,
  all: Counted[],
  { record, decisions = [] }: Grounds,
): Counted | undefined {
  const isTighter = occurrencesOf(verdict.signs, record).length > 0;
  const named = decisions.find(({ id }) => id === verdict.sameAs);
  const decided = all.filter(
    (it) => named && idsOf(it).includes(named.id) && !own.some(({ id }) => id === it.id),
  );
  const parts = [...decided, ...all.flatMap(({ id }) => own.filter((it) => it.id === id))];
  if (own.length === 0 && !isTighter) return undefined;
  const certain = own.filter((it) => it.certain);
  const [oldest] = parts;
  const fields = {
    by: 'model' as const,
    title: oldest?.title || UNTITLED,
    signs: joinedSigns([...(isTighter ? [verdict, ...certain] : own), ...decided]),
    marks: joinedMarks(parts),
    cure: parts.find(({ cure }) => cure)?.cure,
    terms: uniq(parts.flatMap(({ terms = [] }) => terms)),
    fact: parts.find(({ fact }) => fact)?.fact,
    certain: certain[0]?.certain,
  };
  if (!oldest) return newEntry(counted(fields, record), all);
  const { id, hashes, causes, labelledTo } = oldest;
  const aliases = difference(uniq(parts.flatMap(idsOf)), [id]);
  return counted({ ...fields, id, hashes, causes, labelledTo, aliases }, record);
}

/** Vets the words of a verdict, and puts its change through the gate. */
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
    saidAt: place ? { path: place.path, text: place.line.text } : entry.certain?.saidAt,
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
  // Room is made in a full rules section, so that refusal is not the editor's to mend.
  const isFinal = (refusal: Refusal): boolean =>
    refusal.instead?.state === 'no room' || refusal.instead?.state === 'covered';
  const left = linesLeftAtFault(entry, written, harness);
  if (left) return { ...drafted, objection: `leave ${left} teaching the mistake` };
  if (!(change instanceof Refusal) || isFinal(change)) return drafted;
  // A change that nobody will see is not worth a second request.
  const isUnseen = verdict.worth === 'low' && !grounds.isWanted?.(it.id) && !entry.certain?.draft;
  return isUnseen
    ? { ...it, ruling: { ...ruling, verdict: 'none' } }
    : { ...drafted, objection: change.fault };
}

/** The lines that are certain to teach the mistake, and would go on doing so. */
function linesLeftAtFault(
  { certain }: Counted,
  { amendments = [] }: Pick<Draft, 'amendments'>,
  harness: Harness,
): string {
  const left = certain?.draft?.amendments?.filter(({ path, before, after }) => {
    const paths = [path, ...copiesOf(path, harness)];
    const own = amendments.find((it) => paths.includes(it.path) && it.before === before);
    const wrong = difference(codeSpansIn(before), codeSpansIn(after));
    return !own || wrong.some((it) => stancesOn(`\`${it}\``, own.after).includes('asks'));
  });
  return left?.map(({ path, line }) => `${path}:${line}`).join(', ') ?? '';
}

export function unanswered(it: Counted, grounds: Grounds): Ruled {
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

/** An earlier verdict stands, and the editor is not asked again until there is news. */
export function passedOver(it: Counted, grounds: Grounds): Ruled {
  const { ruling } = unanswered(it, grounds);
  const { harness, sources, wasWanted } = ruling;
  return { ...it, ruling: { ...(it.ruling ?? ruling), harness, sources, wasWanted } };
}
