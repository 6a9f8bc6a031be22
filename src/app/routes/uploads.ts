import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { decode } from '../../adapters/decode.ts';
import {
  findRepository,
  type InstalledRepository,
  type Remote,
} from '../../adapters/github/app.ts';
import { saveRepository } from '../../adapters/store/repositories.ts';
import { saveSession } from '../../adapters/store/sessions.ts';
import { MAX_TRANSCRIPT_BYTES, tooLarge } from '../../core/evidence/lines.ts';
import { readSession } from '../../core/evidence/read-session.ts';
import type { Services } from '../services.ts';
import { isSameSecret, type NodeEnv, requireGitHub } from './http.ts';

export function uploadRoutes(services: Services): Hono<NodeEnv> {
  const { store, critiques } = services;

  return new Hono<NodeEnv>().post('/api/v1/repos/:owner/:repo/sessions', async (c) => {
    const uploader = authenticate(services, c.req.header('authorization'));
    if (Number(c.req.header('content-length')) > MAX_TRANSCRIPT_BYTES) {
      throw tooLarge('The transcript', MAX_TRANSCRIPT_BYTES);
    }
    const repository = await requireRepository(services, c.req.param());
    // Destroying the request on a reader's error would cut the connection before our answer.
    const session = await readSession(
      decode(c.env.incoming.iterator({ destroyOnReturn: false })),
    );

    await saveRepository(store, repository);
    const rowId = await saveSession(store, { repositoryId: repository.id, uploader, session });
    if (rowId) await critiques.add(rowId);
    const { id, format, skippedLines, skippedCount } = session;
    return c.json(
      { id, format, skippedLines, skippedCount, status: rowId ? 'stored' : 'unchanged' },
      202,
    );
  });
}

function authenticate({ settings }: Services, header = ''): string {
  const token = /^Bearer +(\S+)$/i.exec(header)?.[1];
  if (isSameSecret(token, settings.adminToken)) return 'admin';
  const message = token ? 'The token is wrong.' : 'Send a token, as "Authorization: Bearer TOKEN".';
  const hint = settings.adminToken ? '' : ' The server has no ADMIN_TOKEN set.';
  throw new HTTPException(401, { message: message + hint });
}

async function requireRepository(
  services: Services,
  repo: Remote['repo'],
): Promise<InstalledRepository> {
  const { probot } = await requireGitHub(services);
  const repository = await findRepository(probot, repo).catch((cause: unknown) => {
    throw new HTTPException(502, {
      message: 'GitHub could not be asked about the repository. Try again.',
      cause,
    });
  });
  if (repository) return repository;
  const message = `The App is not installed on ${repo.owner}/${repo.repo}, or there is no such repository.`;
  throw new HTTPException(404, { message });
}
