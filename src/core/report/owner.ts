import { uniq, uniqBy } from 'es-toolkit';
import { bullets, paragraphs, section, table } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { clip, oneLine, plural } from '../base/text.ts';
import { type Saving, totalOf } from '../effect/savings.ts';
import { asCandidate } from '../judge/counts.ts';
import { hashOf, type Weakness } from '../ledger/weakness.ts';
import type { Coverage, Overview } from '../proposals/facts.ts';
import { isFailure } from '../record/occurrence.ts';
import { recurringIn } from '../record/recurring.ts';
import { accountOf, firstFew, inGroup, isListed, type Item, itemAsJson } from './account.ts';
import { upkeepNeeds } from './dashboard.ts';
import { code, prose, sentence } from './quoting.ts';

const SHARED_BY = 3;
const NAMED = 10;
const COUNTS = ['Sessions', 'People', 'Last upload', 'Pull request', 'Saved (estimate)'];

/** What the view across an owner's repositories needs of one. Each reconcile stores it. */
export type Summary = {
  sessions: number;
  coverage: Coverage;
  pullRequest: number | null;
  /** What needs a person: weaknesses' titles, and upkeep such as faulty settings. */
  needs: string[];
  weaknesses: (Omit<Item, 'weakness'> & { signKeys: string[] })[];
};

/** A repository has no `summary` until it has been reconciled. */
type Stored = { summary: Summary | null; savings: Saving[] | null };
type Repository = Stored & { owner: string; name: string };
type Member = Repository & { item: Item };

const fullName = (it: Omit<Repository, keyof Stored>): string => `${it.owner}/${it.name}`;

export function summaryOf(facts: Overview, coverage: Coverage): Summary {
  // As on the dashboard: under faulty settings, no state can be trusted.
  const account = facts.harness.settingsFault ? [] : accountOf(facts);
  const titles = inGroup(account, 'person').map(({ title }) => title);
  return {
    sessions: facts.audience.sessionCount,
    coverage,
    pullRequest: facts.proposals.find(({ state }) => state === 'open')?.number ?? null,
    needs: [...titles, ...upkeepNeeds(facts).map(() => 'Upkeep: see its status')],
    weaknesses: account.map(({ weakness, ...it }) => ({ ...it, signKeys: signKeysOf(weakness) })),
  };
}

/**
 * Its signs, less what only makes sense in one repository. A model words the same sign differently
 * each time, so this adds one of the program and the error line that most of its failures have.
 */
function signKeysOf(weakness?: Weakness): string[] {
  const { signs = [], occurrences = [] } = weakness ?? {};
  const counted = recurringIn(occurrences.filter(isFailure))
    .filter((it) => 2 * it.occurrences.length > occurrences.length)
    .flatMap((it) => asCandidate(it).signs)
    .map((it) => ({ ...it, command: it.command?.split('*')[0] }));
  const bare = (text?: string | null): string => oneLine(text?.replaceAll('*', ' ') ?? '');
  const keys = [...signs, ...counted].map((it) => [it.among, it.command, it.output].map(bare));
  return uniq(keys.map((it) => hashOf(it.join('\n').toLowerCase())));
}

/** `status --owner`. Pass only repositories that the reader may see, since all of it tells of them. */
export function ownerStatus(owner: string, repositories: Repository[]): object {
  const shared = sharedIn(repositories);
  const text = paragraphs(
    table(['Repository', ...COUNTS, 'Needs a person'], repositories.map(cellsOf)) ||
      `The App is on no repository of ${code(owner)} that you can write to.`,
    repositories.length >= SHARED_BY && sharedText(shared),
  );
  const asMember = (it: Member): object => ({ repository: fullName(it), ...itemAsJson(it.item) });
  const groups = shared.map((members) => ({ weaknesses: members.map(asMember) }));
  return { repositories: repositories.map(asJson), shared: groups, text };
}

/** Groups of weaknesses that have one sign in common, the widest first. None is in two groups. */
function sharedIn(repositories: Repository[]): Member[][] {
  const signed = repositories.flatMap((repository) =>
    (repository.summary?.weaknesses ?? [])
      .filter(isListed)
      .flatMap((item) => item.signKeys.map((key) => ({ ...repository, key, item }))),
  );
  const widestFirst = (a: Member[], b: Member[]): number => b.length - a.length;
  const taken = new Set<Item>();
  const shared: Member[][] = [];
  for (const same of [...groupBy(signed, ({ key }) => key).values()].sort(widestFirst)) {
    const free = same.filter(({ item }) => !taken.has(item));
    const members = uniqBy(free, ({ name }) => name);
    if (members.length < SHARED_BY) continue;
    for (const { item } of free) taken.add(item);
    shared.push(members);
  }
  return shared.sort(widestFirst);
}

function sharedText(shared: Member[][]): string {
  if (shared.length === 0) return `No weakness is shared by ${SHARED_BY} or more of them.`;
  const placeOf = ({ name, item }: Member): string =>
    `${code(name)} (${code(item.id)}, ${item.state})`;
  function entry(members: Member[]): string {
    const lines = [...groupBy(members.slice(0, NAMED), ({ item }) => item.title)].map(
      ([title, same]) => `**${sentence(clip(title, 300))}** ${same.map(placeOf).join(', ')}`,
    );
    if (members.length > NAMED) lines.push(`And ${members.length - NAMED} more.`);
    return [`In ${members.length} repositories:`, ...lines].join('\n  - ');
  }
  const advice = "These may belong in a shared setting, or in each person's own instructions.";
  return section('Shared weaknesses', paragraphs(advice, bullets(firstFew(shared, entry))));
}

function cellsOf({ name, summary, savings }: Repository): string[] {
  if (!summary) return [code(name), '', '', 'not looked at yet', '', '', ''];
  const { people, stopped, lastUpload } = summary.coverage;
  const { repeats } = totalOf(savings ?? []).avoided;
  const [first, ...others] = summary.needs;
  return [
    code(name),
    String(summary.sessions),
    `${people}${stopped.length > 0 ? ` (${stopped.length} stopped)` : ''}`,
    lastUpload?.slice(0, 10) ?? 'never',
    summary.pullRequest ? `#${summary.pullRequest}` : '',
    repeats ? plural(repeats, 'repeat') : '',
    prose(clip(first ?? '', 50)) + (others.length > 0 ? `, and ${others.length} more` : ''),
  ];
}

function asJson({ summary, savings, ...repository }: Repository): object {
  return {
    name: fullName(repository),
    sessions: summary?.sessions ?? null,
    people: summary?.coverage.people ?? null,
    stopped: summary?.coverage.stopped.length ?? null,
    lastUpload: summary?.coverage.lastUpload ?? null,
    pullRequest: summary?.pullRequest ?? null,
    needsPerson: summary && summary.needs.length,
    saved: { isEstimate: true, ...totalOf(savings ?? []) },
    weaknesses: summary?.weaknesses.map(itemAsJson) ?? [],
  };
}
