import { createHmac, generateKeyPairSync, randomUUID, verify } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { SignJWT } from 'jose';
import { parse } from 'yaml';
import { actionRoutes } from './action-routes.ts';
import { commitOnBranch, gitRoutes } from './git-routes.ts';
import { installationRoutes } from './installation-routes.ts';
import { ACTIONS, BOT, issueRoutes } from './issue-routes.ts';
import { blobTexts, collaborators, searchIssues, searchPulls } from './queries.ts';
import { pullRoutes } from './pull-routes.ts';
import { found, refuse } from './refusals.ts';

export const INSTALLATION_ID = 77;
const MANIFEST = parse(readFileSync('app.yml', 'utf8'));
const WRITE = /^(POST|PATCH|DELETE) \/repos/;
const REST_API = /^\/(?:app|installation|repos|user)/;
const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
export const APP = {
  id: 1234,
  pem: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  webhook_secret: 'webhook-secret',
  slug: 'harnessmith',
  owner: { login: 'acme', type: 'Organization' },
  html_url: 'https://github.example/apps/harnessmith',
};

/** The part of GitHub's API that the App uses, with state, GitHub's refusals, and faults on demand. */
export class FakeGitHub {
  repositories = [];
  /** Every write to a repository, as `{ route, body }`. */
  writes = [];
  /** The route of every request. */
  requests = [];
  /** Who has agreed to the device flow's code: `{ id, login }`. */
  person;
  isDeviceFlowEnabled = true;
  appOwner = APP.owner;
  events = MANIFEST.default_events;
  permissions = MANIFEST.default_permissions;
  /** By token. Only a classic token has scopes. */
  scopes = new Map();
  /** Newest first. `resend` delivers one again. */
  deliveries = [];
  /** Asked for each request. It may return a fault, as `{ when }`. */
  flakiness = () => undefined;
  /** By token, the people and jobs that reach GitHub without the App. */
  users = new Map([['job-token', ACTIONS]]);
  #tokens = new Map();
  #faults = [];
  #failedWrites;
  #server;

  async start() {
    const app = new Hono()
      .use((c, next) => this.#recordAndFail(c, next))
      .use(requireVersion)
      .route('/', this.#appRoutes())
      .route(
        '/',
        installationRoutes(this, requireAppToken, (c) => this.#tokens.get(tokenOf(c))),
      )
      .route('/', this.#identityRoutes())
      .post('/graphql', async (c) => {
        const { query, variables } = await c.req.json();
        if (variables?.search) return c.json(searchPulls(this.repositories, variables.search));
        if (query.includes('collaborators'))
          return c.json(collaborators(this.repositories, query, variables));
        if (query.includes('on Blob'))
          return c.json(blobTexts(this.repositories, query, variables));
        const name = variables?.input?.branch?.repositoryNameWithOwner;
        const repo = name && this.repositories.find((it) => it.toJSON().full_name === name);
        if (repo) return c.json(commitOnBranch(repo, variables.input));
        if (variables?.ref) {
          const { refUpdateRule = null } = this.repositories.find(
            (it) => it.name === variables.repo,
          );
          return c.json({ data: { repository: { ref: { refUpdateRule } } } });
        }
        const viewer = this.users.get(tokenOf(c));
        return c.json(variables ? this.#reviewThreads(variables) : { data: { viewer } });
      })
      .get('/search/issues', (c) => c.json(searchIssues(this.repositories, c.req.query('q'))))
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
  failOnce(route, when = 'before', status = 502, headers = {}) {
    const fault = { route, when, status, headers, hasHappened: false };
    this.#faults.push(fault);
    return fault;
  }

  /** From now on, each distinct write takes effect and then answers 502. Returns those that did. */
  failEachWriteOnce() {
    return (this.#failedWrites = new Set());
  }

  async #recordAndFail(c, next) {
    const route = `${c.req.method} ${c.req.path}`;
    // A log's signed address is on another host.
    if (!c.req.query('signed')) this.requests.push(route);
    const fault =
      this.#faults.find((it) => !it.hasHappened && it.route.test(route)) ?? this.flakiness(route);
    if (fault) fault.hasHappened = true;
    if (fault?.when !== 'before') {
      if (WRITE.test(route))
        this.writes.push({ route, body: await c.req.json().catch(() => ({})) });
      await next();
    }
    const write =
      WRITE.test(route) &&
      JSON.stringify({ ...this.writes.at(-1) }).replace(/\b[\da-f]{40}\b/g, '');
    const isFirst = write && this.#failedWrites?.size < this.#failedWrites?.add(write).size;
    if (fault || isFirst)
      c.res = Response.json(
        { message: 'A fault' },
        { status: fault?.status ?? 502, headers: fault?.headers },
      );
  }

  #appRoutes() {
    return new Hono()
      .post('/organizations/:name/settings/apps/new', async (c) => {
        this.manifest = JSON.parse((await c.req.parseBody()).manifest);
        return c.redirect(`${this.manifest.redirect_url}?code=good&state=${c.req.query('state')}`);
      })
      .post('/app-manifests/:code/conversions', (c) =>
        c.json(found(c.req.param('code') === 'good' && APP), 201),
      )
      .get('/app/hook/config', (c) => {
        requireAppToken(c);
        return c.json(
          this.manifest?.hook_attributes ?? { url: 'https://smith.example/api/github/webhooks' },
        );
      })
      .get('/app/hook/deliveries', (c) => (requireAppToken(c), c.json(this.deliveries)))
      .post('/app/hook/deliveries/:id/attempts', (c) => {
        requireAppToken(c);
        void found(this.deliveries.find(({ id }) => id === Number(c.req.param('id')))).resend();
        return c.json({}, 202);
      })
      .post('/app/installations/:id/access_tokens', (c) => {
        requireAppToken(c);

        const token = `ghs_${randomUUID()}`;
        this.#tokens.set(token, Number(c.req.param('id')));
        return c.json(
          { token, expires_at: new Date(Date.now() + 3_600_000), permissions: {} },
          201,
        );
      })
      .get('/repos/:owner/:name/installation', (c) => {
        requireAppToken(c);
        const { installationId, granted = this.permissions, isSuspended } = this.#repositoryOf(c);
        return c.json({
          id: found(installationId),
          permissions: granted,
          suspended_at: isSuspended ? new Date() : null,
          html_url: `https://github.example/settings/installations/${installationId}`,
        });
      });
  }

  /** Sends a webhook once, and keeps a record of how that went. Nothing if there was no answer. */
  async deliver(url, event, payload, { secret = APP.webhook_secret, guid = randomUUID() } = {}) {
    const body = JSON.stringify(payload);
    const headers = {
      'content-type': 'application/json',
      'x-github-event': event,
      'x-github-delivery': guid,
      'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    };
    const response = await fetch(`${url}/api/github/webhooks`, {
      method: 'POST',
      headers,
      body,
    }).catch(() => undefined);
    const resend = () => this.deliver(url, event, payload, { secret, guid });
    this.deliveries.unshift({
      id: this.deliveries.length + 1,
      guid,
      event,
      status: response?.ok
        ? 'OK'
        : response
          ? `Invalid HTTP Response: ${response.status}`
          : 'failed to connect to host',
      status_code: response?.status ?? 0,
      delivered_at: new Date(),
      resend,
    });
    return response;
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
      .get(
        '/app',
        (c) => (
          requireAppToken(c),
          c.json({
            client_id: 'client',
            slug: 'harnessmith',
            owner: this.appOwner,
            html_url: APP.html_url,
            events: this.events,
            permissions: this.permissions,
          })
        ),
      )
      .get('/users/:login', (c) => c.json(found(c.req.param('login') === BOT.login && BOT)))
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
      .get('/user', (c) => {
        const user = tokenOf(c) === 'ghu_person' ? this.person : this.users.get(tokenOf(c));
        if (user?.type === 'Bot') refuse(403, 'Resource not accessible by integration');
        return c.json(user ?? refuse(401, 'Bad credentials'));
      })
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
        const user = this.users.get(tokenOf(c));
        if (!user && !this.#tokens.has(tokenOf(c))) refuse(401, 'Bad credentials');
        c.set('user', user ?? BOT);
        const repo = this.#repositoryOf(c);
        found(
          user ||
            repo.installationId === this.#tokens.get(tokenOf(c)) ||
            (!repo.isPrivate && c.req.method === 'GET'),
        );
        if (repo.isSuspended) refuse(403, 'This installation has been suspended');
        if (repo.isArchived && c.req.method !== 'GET')
          refuse(403, 'Repository was archived so is read-only.');
        c.set('repo', repo);
        if (repo.countsRequests) {
          c.header('x-ratelimit-remaining', String(--repo.requestsLeft));
          c.header('x-ratelimit-reset', String(Math.round(Date.now() / 1000) + 3600));
        }
        await next();
      })
      .get('/', (c) => {
        const push = c.var.repo.permissions[c.var.user.login]?.permission === 'write';
        c.header('x-oauth-scopes', this.scopes.get(tokenOf(c)));
        return c.json({ ...c.var.repo.toJSON(), permissions: { push } });
      })
      .get('/collaborators/:login/permission', (c) => {
        const { id = 0, permission = 'read' } = c.var.repo.permissions[c.req.param('login')] ?? {};
        return c.json({ permission, user: { id } });
      })
      .get('/rules/branches/:branch{.+}', (c) =>
        c.json(c.var.repo.rules ?? refuse(403, 'Upgrade to GitHub Pro to enable this feature.')),
      )
      .get('/rulesets/:id', (c) => c.json(found(c.var.repo.rulesets[c.req.param('id')])))
      .get('/commits/:sha', (c) => c.json({ files: c.var.repo.renamesIn(c.req.param('sha')) }))
      .get('/commits', (c) => {
        const { sha, path, page, per_page } = c.req.query();
        return c.json(path ? c.var.repo.history(sha, path) : c.var.repo.log(sha, page, per_page));
      })
      .get('/contents/:path{.+}', (c) =>
        c.json({
          content: Buffer.from(
            found(
              c.var.repo.branches.size > 0 &&
                c.var.repo.files(c.req.query('ref'))[c.req.param('path')],
            ),
          ).toString('base64'),
        }),
      )
      .get('/compare/:range{.+}', (c) =>
        c.json(found(c.var.repo.compare(...c.req.param('range').split('...')))),
      )
      .get('/commits/:sha/check-runs', (c) =>
        c.json({
          check_runs: c.var.repo.checks.filter((it) => it.head_sha === c.req.param('sha')),
        }),
      )
      .post('/check-runs', async (c) =>
        c.json(
          c.var.repo.checks.push({ ...(await c.req.json()), app: { slug: 'harnessmith' } }),
          201,
        ),
      )
      .route('/issues', issueRoutes)
      .route('/actions', actionRoutes)
      .route('/git', gitRoutes)
      .route('/pulls', pullRoutes);
  }

  #reviewThreads({ repo, number }) {
    const { inline } = this.repositories.find(({ name }) => name === repo).pulls[number - 1];
    const nodes = inline.map(({ id, resolutionReason = null }) => ({
      resolutionReason,
      comments: { nodes: [{ fullDatabaseId: String(id) }] },
    }));
    return { data: { repository: { pullRequest: { reviewThreads: { nodes } } } } };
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

/** Stricter than GitHub, which would choose a version itself. */
function requireVersion(c, next) {
  if (REST_API.test(c.req.path) && c.req.header('x-github-api-version') !== '2022-11-28')
    refuse(400, 'The API version is not pinned');
  return next();
}

function tokenOf(c) {
  return c.req.header('authorization')?.split(' ')[1] ?? '';
}

function requireAppToken(c) {
  const [header, claims, signature = ''] = tokenOf(c).split('.');
  const signed = Buffer.from(`${header}.${claims}`);
  if (!verify('sha256', signed, publicKey, Buffer.from(signature, 'base64url')))
    refuse(401, 'Bad JWT');
}
