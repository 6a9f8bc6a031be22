import { generateKeyPairSync, randomUUID, verify } from 'node:crypto';
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { SignJWT } from 'jose';

export const INSTALLATION_ID = 77;
const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
export const APP = {
  id: 1234,
  pem: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  webhook_secret: 'webhook-secret',
  html_url: 'https://github.example/apps/harnessmith',
};

/** The part of GitHub's API that the App uses, with state, GitHub's refusals, and faults on demand. */
export class FakeGitHub {
  repositories = [];
  /** Every request that has a body, as `{ route, body }`. */
  writes = [];
  /** Who has agreed to the device flow's code: `{ id, login }`. */
  person;
  isDeviceFlowEnabled = true;
  #tokens = new Set();
  #faults = [];
  #server;

  async start() {
    const app = new Hono()
      .use((c, next) => this.#recordAndFail(c, next))
      .route('/', this.#appRoutes())
      .route('/', this.#identityRoutes())
      .route('/repos/:owner/:name', this.#repositoryRoutes())
      .route('/repositories/:id', this.#repositoryRoutes())
      .onError((error, c) => c.json({ message: error.message }, error.status ?? 500));
    this.#server = serve({
      fetch: app.fetch,
      hostname: '127.0.0.1',
      port: 0,
      overrideGlobalObjects: false,
    });
    await once(this.#server, 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  stop() {
    this.#server.close();
  }

  /** The next request that matches gets an error, either before or after it has taken effect. */
  failOnce(route, when = 'before', status = 502) {
    const fault = { route, when, status, hasHappened: false };
    this.#faults.push(fault);
    return fault;
  }

  async #recordAndFail(c, next) {
    const route = `${c.req.method} ${c.req.path}`;
    const fault = this.#faults.find((it) => !it.hasHappened && it.route.test(route));
    if (fault) fault.hasHappened = true;
    if (fault?.when !== 'before') {
      if (/^(POST|PATCH) \/repos/.test(route))
        this.writes.push({ route, body: await c.req.json() });
      await next();
    }
    if (fault) c.res = Response.json({ message: 'A fault' }, { status: fault.status });
  }

  #appRoutes() {
    return new Hono()
      .post('/app-manifests/:code/conversions', (c) =>
        c.json(found(c.req.param('code') === 'good' && APP), 201),
      )
      .post('/app/installations/:id/access_tokens', (c) => {
        requireAppToken(c);
        found(Number(c.req.param('id')) === INSTALLATION_ID);
        const token = `ghs_${randomUUID()}`;
        this.#tokens.add(token);
        return c.json(
          { token, expires_at: new Date(Date.now() + 3_600_000), permissions: {} },
          201,
        );
      })
      .get('/repos/:owner/:name/installation', (c) => {
        requireAppToken(c);
        this.#repositoryOf(c);
        return c.json({ id: INSTALLATION_ID });
      });
  }

  /** An Actions job's OIDC token. */
  jobToken(claims, key = privateKey) {
    const expiry = Math.floor(Date.now() / 1000) + 300;
    return new SignJWT({ iss: this.url, exp: expiry, run_id: '1', ...claims })
      .setProtectedHeader({ alg: 'RS256' })
      .sign(key);
  }

  #identityRoutes() {
    const polled = new Set();
    return new Hono()
      .get('/app', (c) => (requireAppToken(c), c.json({ client_id: 'client' })))
      .post('/login/device/code', async (c) => {
        found((await c.req.json()).client_id === 'client');
        if (!this.isDeviceFlowEnabled) return c.json({ error: 'device_flow_disabled' }, 400);
        return c.json({
          device_code: randomUUID(),
          user_code: 'ABCD-1234',
          verification_uri: `${this.url}/login/device`,
          interval: 0,
        });
      })
      .post('/login/oauth/access_token', async (c) => {
        const isFirstPoll = polled.size < polled.add((await c.req.json()).device_code).size;
        if (isFirstPoll) return c.json({ error: 'authorization_pending' });
        return c.json(this.person ? { access_token: 'ghu_person' } : { error: 'access_denied' });
      })
      .get('/user', (c) => c.json(found(tokenOf(c) === 'ghu_person' && this.person)))
      .get('/.well-known/jwks', (c) => c.json({ keys: [publicKey.export({ format: 'jwk' })] }))
      .get('/job-token/:repository_id', async (c) => {
        found(tokenOf(c) === 'runner');
        return c.json({
          value: await this.jobToken({ ...c.req.param(), aud: c.req.query('audience') }),
        });
      });
  }

  #repositoryRoutes() {
    return new Hono()
      .use(async (c, next) => {
        if (!this.#tokens.has(tokenOf(c))) refuse(401, 'Bad credentials');
        c.set('repo', this.#repositoryOf(c));
        await next();
      })
      .get('/', (c) => c.json(c.var.repo))
      .get('/collaborators/:login/permission', (c) => {
        const { id = 0, permission = 'read' } = c.var.repo.permissions[c.req.param('login')] ?? {};
        return c.json({ permission, user: { id } });
      })
      .get('/commits', (c) => c.json(c.var.repo.history(c.req.query('sha'), c.req.query('path'))))
      .get('/contents/:path{.+}', (c) =>
        c.json({
          content: Buffer.from(
            found(c.var.repo.files(c.req.query('ref'))[c.req.param('path')]),
          ).toString('base64'),
        }),
      )
      .get('/compare/:range', (c) => c.json({ files: [{ filename: 'cart.ts', patch: '-a\n+b' }] }))
      .route('/actions', actionRoutes)
      .route('/git', gitRoutes)
      .route('/pulls', pullRoutes);
  }

  #repositoryOf(c) {
    const { owner, name, id } = c.req.param();
    return found(
      this.repositories.find(
        (it) => it.id === Number(id) || (it.owner === owner && it.name === name),
      ),
    );
  }
}

const objectOf = (c) => found(c.var.repo.objects.get(c.req.param('sha')));

const gitRoutes = new Hono()
  .get('/ref/:ref{.+}', (c) => {
    const branch = c.req.param('ref').replace('heads/', '');
    return c.json({ object: { sha: found(c.var.repo.branches.get(branch)) } });
  })
  .get('/commits/:sha', (c) => c.json({ tree: { sha: objectOf(c).tree } }))
  .get('/trees/:sha', (c) => {
    const tree = Object.entries(objectOf(c)).map(([path, entry]) => ({
      path,
      type: 'blob',
      ...entry,
    }));
    return c.json({ tree, truncated: false });
  })
  .get('/blobs/:sha', (c) =>
    c.json({ content: Buffer.from(objectOf(c).content).toString('base64') }),
  )
  .post('/trees', async (c) => {
    const { tree, base_tree } = await c.req.json();
    return c.json({ sha: c.var.repo.putTree(tree, base_tree) }, 201);
  })
  .post('/commits', async (c) =>
    c.json(
      { sha: c.var.repo.put({ ...(await c.req.json()), date: new Date().toISOString() }) },
      201,
    ),
  )
  .post('/refs', async (c) => {
    const { ref, sha } = await c.req.json();
    const branch = ref.replace('refs/heads/', '');
    if (c.var.repo.branches.has(branch)) refuse(422, 'Reference already exists');
    c.var.repo.branches.set(branch, sha);
    return c.json({ ref }, 201);
  });

const actionRoutes = new Hono()
  .get('/runs', (c) => {
    const workflow_runs = c.var.repo.runs.filter((run) => run.conclusion === c.req.query('status'));
    return c.json({ total_count: workflow_runs.length, workflow_runs });
  })
  .get('/runs/:id/attempts/:attempt/jobs', (c) => {
    const { id, attempt } = c.req.param();
    const { jobs } = found(
      c.var.repo.runs.find((run) => run.id === Number(id) && run.run_attempt === Number(attempt)),
    );
    c.header('x-ratelimit-remaining', String(c.var.repo.requestsLeft));
    c.header('x-ratelimit-reset', String(Math.round(Date.now() / 1000) + 3600));
    return c.json({ total_count: jobs.length, jobs });
  })
  .get('/jobs/:id/logs', (c) => {
    const job = c.var.repo.runs
      .flatMap(({ jobs }) => jobs)
      .find(({ id }) => id === Number(c.req.param('id')));
    job.downloads = (job.downloads ?? 0) + 1;
    if (typeof job.log === 'number') refuse(job.log, 'Server Error');
    return c.req.query('signed') ? c.text(job.log) : c.redirect(`${c.req.url}?signed=1`);
  });

const pullRoutes = new Hono()
  .get('/', (c) => {
    const { head, state = 'open' } = c.req.query();
    const pulls = c.var.repo.pulls
      .filter((pull) => !head || head === `${c.var.repo.owner}:${pull.head.ref}`)
      .filter((pull) => state === 'all' || state === pull.state);
    return c.json(pulls.toReversed());
  })
  .post('/', async (c) => {
    const { id, pulls, branches } = c.var.repo;
    const { head, base, title, body } = await c.req.json();
    if (!branches.has(head) || !branches.has(base)) refuse(422, 'No such branch');
    if (title.length > 256 || body.length > 65_536) refuse(422, 'Too long');
    if (pulls.some((pull) => pull.head.ref === head && pull.state === 'open')) {
      refuse(422, 'A pull request already exists');
    }
    pulls.push({
      number: pulls.length + 1,
      state: 'open',
      merged_at: null,
      head: { ref: head, repo: { id } },
      base: { repo: { id } },
      title,
      body,
    });
    return c.json(pulls.at(-1), 201);
  })
  .patch('/:number', async (c) => {
    const pull = found(c.var.repo.pulls[c.req.param('number') - 1]);
    return c.json(Object.assign(pull, await c.req.json()));
  });

function tokenOf(c) {
  return c.req.header('authorization')?.split(' ')[1] ?? '';
}

function requireAppToken(c) {
  const [header, claims, signature = ''] = tokenOf(c).split('.');
  const signed = Buffer.from(`${header}.${claims}`);
  if (!verify('sha256', signed, publicKey, Buffer.from(signature, 'base64url')))
    refuse(401, 'Bad JWT');
}

function found(value) {
  return value || refuse(404, 'Not Found');
}

function refuse(status, message) {
  throw new HTTPException(status, { message });
}
