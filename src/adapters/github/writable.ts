import { chunk } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import { groupBy } from '../../core/base/lists.ts';
import type { GitHubApp, InstalledRepository } from './app.ts';
import { hasWriteAccess, type Person } from './remote.ts';

const BATCH = 100;
const WRITING = ['WRITE', 'MAINTAIN', 'ADMIN'];

type Edge = { permission: string; node: { databaseId: number } };
type Answer = { databaseId: number; collaborators: { edges: Edge[] } | null };
/** By alias. A repository that the App cannot see is null. */
type Answers = Record<string, Answer | null> | undefined;
type Batch = InstalledRepository[];

// Anyone can log in, and must not use up the rate limit. A yes is never kept, so lost access ends at once.
const refusals = new LRUCache<string, true>({ max: 100_000, ttl: 10 * 60 * 1000 });

/** Those of some repositories that a person can write to now, with one request for each hundred. */
export async function writableBy<T extends InstalledRepository>(
  app: GitHubApp,
  person: Person,
  repositories: T[],
): Promise<T[]> {
  async function mayWrite(stored: T, answer?: Answer | null): Promise<boolean> {
    // Ids are compared, since a name that was given up can be taken.
    const isWriter = ({ permission, node }: Edge): boolean =>
      String(node.databaseId) === person.id && WRITING.includes(permission);
    if (answer?.collaborators && String(answer.databaseId) === stored.id)
      return answer.collaborators.edges.some(isWriter);
    const key = `${person.id} ${stored.id}`;
    if (refusals.has(key)) return false;
    const repository = await app.open(stored);
    if (repository && (await hasWriteAccess(repository, person))) return true;
    refusals.set(key, true);
    return false;
  }

  const installations = [...groupBy(repositories, (it) => it.installationId).values()];
  const batches = installations.flatMap((all) => chunk(all, BATCH));
  const writable = new Set<T>();
  const asking = batches.map(async (batch) => {
    const answers = await askTogether(app, person.login, batch);
    for (const [index, it] of batch.entries())
      if (await mayWrite(it, answers?.[`r${index}`])) writable.add(it);
  });
  await Promise.all(asking);
  return repositories.filter((it) => writable.has(it));
}

async function askTogether(app: GitHubApp, login: string, batch: Batch): Promise<Answers> {
  const fields = batch.map(
    ({ owner, name }, index) =>
      `r${index}: repository(owner: ${JSON.stringify(owner)}, name: ${JSON.stringify(name)}) {
        databaseId collaborators(login: $login, first: 1) { edges { permission node { databaseId } } }
      }`,
  );
  const octokit = await app.auth(batch[0]?.installationId);
  // An answer with an error for one repository still has the others' data.
  return octokit
    .graphql<Answers>(`query ($login: String!) { ${fields.join(' ')} }`, { login })
    .catch((error: { data?: Answers }) => error.data);
}
