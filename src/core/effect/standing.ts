import { compareText } from '../base/lists.ts';
import { type Group, sharesCause } from '../causes/groups.ts';
import type { Harness } from '../harness/harness.ts';
import { exists } from '../harness/references.ts';
import { type Effect, effectOf, hookHarms } from './effect.ts';
import type { Exposure } from './exposure.ts';
import { type Merge, type Remains, remainsOf } from './merge.ts';
import { type Contains, hadChange, type Observation, observe } from './observe.ts';
import { isRare } from './outcome.ts';
import type { Source } from './sources.ts';

const KEPT_OBSERVATIONS = 2000;
const RECENT = 20;

/** How a merged change that is still in the harness is doing. */
export type Standing = Remains & {
  /** As it was reported, or else as it is so far. */
  effect: Effect;
  /** To be stored until the effect is reported. */
  observations: Observation[];
  /** The sources in the window that had the change and made the mistake, since any "fixed". */
  recurrences: number;
  harms: string[];
  /** The scripts and paths that it names and that are gone. */
  gone: string[];
};

/** The part of a proposal that its effect is measured from. It is stored with the proposal. */
export type Measured = {
  branch: string;
  /** The answer to a proposal holds for any weakness that has one of these causes. */
  causes: string[];
  /** A removal or a compression has none, and no effect is measured. */
  exposure?: Exposure;
  /** The earlier pull request after which the weakness came back. */
  follows?: { at: string };
  merge?: Merge;
  observations?: Observation[];
  /** `upTo` is the start of the newest source that the report counted. */
  report?: { effect: Effect; upTo: string };
};

type Aftermath = {
  harness: Harness;
  groups: Group[];
  sources: Record<'sessions' | 'ci', Source[]>;
  contains: Contains;
};

/** By branch, for the merged remedies that nobody has reverted or deleted. */
export async function standingsOf(
  proposals: Measured[],
  aftermath: Aftermath,
): Promise<Map<string, Standing>> {
  const standings = new Map<string, Standing>();
  for (const [index, proposal] of proposals.entries()) {
    // What happens after a later change for the same weakness is that one's doing.
    const next = proposals.slice(index + 1).find((it) => it.merge && sharesCause(it, proposal));
    const standing = await standingOf(proposal, aftermath, next?.merge?.at);
    if (standing) standings.set(proposal.branch, standing);
  }
  return standings;
}

async function standingOf(
  proposal: Measured,
  aftermath: Aftermath,
  until?: string,
): Promise<Standing | undefined> {
  const { merge, exposure, report, follows } = proposal;
  const { harness, groups, contains } = aftermath;
  const remains = merge && remainsOf(merge, harness);
  if (!merge || !exposure || !remains || (remains.lines.length === 0 && !remains.rule))
    return undefined;

  const findings = groups.filter((it) => sharesCause(it, proposal)).flatMap((it) => it.findings);
  const watched = { ...remains, merge, exposure, findings };
  const stored = new Map(proposal.observations?.map((it) => [it.id, it]));
  const fresh: Observation[] = [];
  const sinceReport: boolean[] = [];
  for (const source of aftermath.sources[exposure.type === 'ci' ? 'ci' : 'sessions']) {
    // The baseline of a second change is the time under the first.
    if (source.startedAt < (follows?.at ?? '') || (until && source.startedAt >= until)) continue;
    const seen = observe(source, watched);
    const isNews = report && seen.isExposed && source.startedAt > report.upTo;
    if (report && !seen.isHit && !seen.wasRefused && !seen.hasGoodCall) {
      if (isNews) sinceReport.push(false);
      continue;
    }
    const known = seen.wasRefused ? undefined : stored.get(source.id)?.had;
    const had = known ?? (await hadChange(source, watched, contains));
    fresh.push({ ...seen, had });
    if (isNews && had !== 'no') sinceReport.push(seen.isHit);
    for (const { id } of [source, ...source.sessions]) stored.delete(id);
  }

  const observations = [...stored.values(), ...fresh]
    .sort((a, b) => compareText(a.startedAt, b.startedAt) || compareText(a.id, b.id))
    .slice(0, KEPT_OBSERVATIONS);
  const { threshold } = harness.settings;
  const effect = report?.effect ?? effectOf(observations, threshold);
  // What is left of a fixed weakness adds up in a busy repository, and is no regression.
  const recent = sinceReport.slice(-RECENT);
  const recentHits = recent.filter(Boolean).length;
  const hitsSinceFixed = isRare(recentHits / recent.length, effect.before) ? 0 : recentHits;
  return {
    ...remains,
    effect,
    observations,
    recurrences:
      effect.outcome === 'fixed'
        ? hitsSinceFixed
        : fresh.filter((it) => it.isHit && it.had !== 'no').length,
    harms: hookHarms(fresh, threshold),
    gone: harness.isTreePartial ? [] : merge.references.filter((it) => !exists(it, harness)),
  };
}
