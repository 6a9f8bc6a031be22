import { LRUCache } from 'lru-cache';
import type { Probot } from 'probot';
import { groupBy } from '../../core/base/lists.ts';
import { hasWriteAccess, type InstalledRepository, openRepository, type Person } from './app.ts';

const BATCH = 100;
const WRITING = ['WRITE', 'MAINTAIN', 'ADMIN'];

type Edge = { permission: string; node: { databaseId: number } };
/** By alias. A repository that the App cannot see is null. */
type Answers = Record<
  string,
  { databaseId: number; collaborators: { edges: Edge[] } | null } | null
>;

// Anyone can log in, and must not use up the rate limit. A yes is never kept, so lost access ends at once.
const refusals = new LRUCache<string, true>({ max: 100_000, ttl: 10 * 60 * 1000 });

/** Those of some repositories that a person can write to now, with one request for each hundred. */
export async function writableBy<T extends InstalledRepository>(
  probot: Probot,
  person: Person,
  repositories: T[],
): Promise<T[]> {
  const batches = groupBy(
    [...repositories.entries()],
    ([index, it]) => `${it.installationId} ${Math.floor(index / BATCH)}`,
  );
  const writable = new Set<T>();
  await Promise.all(
    [...batches].map(async ([, entries]) => {
      const batch = entries.map(([, it]) => it);
      const answers = await askTogether(probot, entries[0][1].installationId, person, batch);
      for (const [index, it] of batch.entries())
        if (readAnswer(answers?.[`r${index}`], person, it) ?? (await askSingly(probot, person, it)))
          writable.add(it);
    }),
  );
  return repositories.filter((it) => writable.has(it));
}

async function askTogether(
  probot: Probot,
  installationId: string,
  { login }: Person,
  batch: InstalledRepository[],
): Promise<Answers | undefined> {
  const fields = batch.map(
    ({ owner, name }, index) =>
      `r${index}: repository(owner: ${JSON.stringify(owner)}, name: ${JSON.stringify(name)}) {
        databaseId collaborators(login: $login, first: 1) { edges { permission node { databaseId } } }
      }`,
  );
  const octokit = await probot.auth(Number(installationId));
  // An answer with an error for one repository still has the others' data.
  return octokit
    .graphql<Answers>(`query ($login: String!) { ${fields.join(' ')} }`, { login })
    .catch((error: { data?: Answers }) => error.data);
}

/** Undefined if it does not say. Ids are compared, since a name that was given up can be taken. */
function readAnswer(
  answer: Answers[string] | undefined,
  person: Person,
  { id }: InstalledRepository,
): boolean | undefined {
  if (!answer?.collaborators || String(answer.databaseId) !== id) return undefined;
  return answer.collaborators.edges.some(
    ({ permission, node }) => String(node.databaseId) === person.id && WRITING.includes(permission),
  );
}

async function askSingly(
  probot: Probot,
  person: Person,
  stored: InstalledRepository,
): Promise<boolean> {
  const key = `${person.id} ${stored.id}`;
  if (refusals.has(key)) return false;
  const repository = await openRepository(probot, stored);
  if (repository && (await hasWriteAccess(repository, person))) return true;
  refusals.set(key, true);
  return false;
}
