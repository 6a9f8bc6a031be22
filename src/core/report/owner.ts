import { uniqBy } from 'es-toolkit';
import { bullets, paragraphs, section, table } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import { type Saving, totalOf } from '../proposals/saved.ts';
import { inGroup, itemAsJson, LISTED } from './account-text.ts';
import { code, prose, sentence } from './quoting.ts';
import type { Summary } from './summary.ts';

const SHARED_BY = 3;
const NAMED = 10;

/** A repository has no `summary` until it has been reconciled. */
type Repository = {
  owner: string;
  name: string;
  summary: Summary | null;
  savings: Saving[] | null;
};
type Member = { repository: Repository; item: Summary['weaknesses'][number] };

/** `status --owner`. Pass only repositories that the reader may see, since all of it tells of them. */
export function ownerStatus(owner: string, repositories: Repository[]): object {
  const shared = sharedIn(repositories);
  const header = [
    'Repository',
    'Sessions',
    'People',
    'Last upload',
    'Pull request',
    'Saved (estimate)',
    'Needs a person',
  ];
  const text = paragraphs(
    table(header, repositories.map(rowOf)) ||
      `The App is on no repository of ${code(owner)} that you can write to.`,
    repositories.length >= SHARED_BY && sharedText(shared),
  );
  return {
    repositories: repositories.map(asJson),
    shared: shared.map((members) => ({
      weaknesses: members.map((it) => ({
        repository: fullNameOf(it.repository),
        ...itemAsJson(it.item),
      })),
    })),
    text,
  };
}

/** Groups of weaknesses that have one sign in common, the widest first. None is in two groups. */
function sharedIn(repositories: Repository[]): Member[][] {
  const signed = repositories.flatMap((repository) =>
    (repository.summary?.weaknesses ?? [])
      .filter(({ group }) => group !== 'hidden' && group !== 'routine')
      .flatMap((item) => item.signKeys.map((key) => ({ key, repository, item }))),
  );
  const widestFirst = (a: Member[], b: Member[]): number => b.length - a.length;
  const taken = new Set<Member['item']>();
  const shared: Member[][] = [];
  for (const same of [...groupBy(signed, ({ key }) => key).values()].sort(widestFirst)) {
    const free = same.filter(({ item }) => !taken.has(item));
    const members = uniqBy(free, ({ repository }) => repository);
    if (members.length < SHARED_BY) continue;
    for (const { item } of free) taken.add(item);
    shared.push(members);
  }
  return shared.sort(widestFirst);
}

function sharedText(shared: Member[][]): string {
  if (shared.length === 0) return `No weakness is shared by ${SHARED_BY} or more of them.`;
  const entries = shared.slice(0, LISTED).map((members) => {
    const byTitle = groupBy(members.slice(0, NAMED), ({ item }) => item.title);
    const lines = [...byTitle].map(([title, same]) => {
      const places = same.map(
        ({ repository, item }) => `${code(repository.name)} (${code(item.id)}, ${item.state})`,
      );
      return `**${sentence(clip(title, 300))}** ${places.join(', ')}`;
    });
    if (members.length > NAMED) lines.push(`And ${members.length - NAMED} more.`);
    return [`In ${members.length} repositories:`, ...lines].join('\n  - ');
  });
  return section(
    'Shared weaknesses',
    paragraphs(
      "These may belong in a shared setting, or in each person's own instructions.",
      bullets([...entries, shared.length > LISTED && `And ${shared.length - LISTED} more.`]),
    ),
  );
}

function rowOf({ name, summary, savings }: Repository): string[] {
  if (!summary) return [code(name), '', '', 'not looked at yet', '', '', ''];
  const { people, stopped, lastUpload } = summary.coverage;
  const { repeats } = totalOf(savings ?? []).avoided;
  const [first, ...others] = needsOf(summary);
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

function needsOf({ upkeep, weaknesses }: Summary): string[] {
  return [
    ...inGroup(weaknesses, 'person').map(({ title }) => title),
    ...Array<string>(upkeep).fill('Upkeep: see its status'),
  ];
}

function asJson(repository: Repository): object {
  const { summary, savings } = repository;
  return {
    name: fullNameOf(repository),
    sessions: summary?.sessions ?? null,
    people: summary?.coverage.people ?? null,
    stopped: summary?.coverage.stopped.length ?? null,
    lastUpload: summary?.coverage.lastUpload ?? null,
    pullRequest: summary?.pullRequest ?? null,
    needsPerson: summary && needsOf(summary).length,
    saved: { isEstimate: true, ...totalOf(savings ?? []) },
    weaknesses: summary?.weaknesses.map(itemAsJson) ?? [],
  };
}

function fullNameOf({ owner, name }: Repository): string {
  return `${owner}/${name}`;
}
