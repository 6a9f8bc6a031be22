import { sql } from 'kysely';
import { afterAll, beforeAll, vi } from 'vitest';
import { owedJobs } from '../../src/adapters/store/owed.ts';
import { RepositoryStore } from '../../src/adapters/store/repositories.ts';
import { sweep } from '../../src/app/jobs/sweep.ts';
import { startServer } from '../../src/app/server.ts';
import { readSettings } from '../../src/app/settings.ts';
import { ANTHROPIC_URL } from './fake-anthropic.ts';
import { APP, FakeGitHub, INSTALLATION_ID } from './github/fake-github.ts';
import { FakeRepository } from './github/fake-repository.ts';
import { webhookPayload } from './github/webhook-payloads.ts';
import { emptyStorage } from './storage.ts';
import { nextTime } from './transcripts.ts';

export const ADMIN_TOKEN = 'admin-token';
export const WITH_MODEL = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: ANTHROPIC_URL };
export const MAINTAINER = { id: 500, login: 'maintainer', type: 'User' };
export const UNREGISTERED = { APP_ID: '', PRIVATE_KEY: '', WEBHOOK_SECRET: '' };

/** The real server, queue and store beside a fake GitHub, shared by the tests of one file. */
export function useWorld(variables = {}, timing = {}) {
  const world = new World(variables, timing);
  beforeAll(() => world.start());
  afterAll(() => world.stop());
  return world;
}

class World {
  /** The repositories whose judge job is held back, and whether one was asked for meanwhile. */
  #held = new Map();

  constructor(variables, timing) {
    this.variables = variables;
    this.timing = { debounceMs: 20, retryMs: 10, sweepMs: 3_600_000, ...timing };
  }

  async start() {
    this.github = await new FakeGitHub().start();
    this.storage = await emptyStorage();
    await this.restart();
  }

  async restart() {
    await this.pause();
    const settings = readSettings({
      APP_ID: String(APP.id),
      PRIVATE_KEY: APP.pem,
      WEBHOOK_SECRET: APP.webhook_secret,
      GITHUB_API_URL: this.github.url,
      OIDC_ISSUER: this.github.url,
      ADMIN_TOKEN,
      // A restart keeps the address, as clients expect.
      PORT: this.server ? new URL(this.server.url).port : '0',
      LOG_LEVEL: process.env.TEST_LOG_LEVEL ?? 'silent',
      ...this.storage.variables,
      ...this.variables,
    });
    this.server = await startServer({ ...settings, timing: this.timing });
    this.store = this.server.services.store;
    this.isRunning = true;
    const queue = this.server.services.queues.judge;
    const { add } = queue;
    queue.add = async (id, options) =>
      this.#held.has(id) ? void this.#held.set(id, true) : add(id, options);
  }

  /** No judge job sees a part of what `send` uploads, however slow the machine is. */
  async asOneBatch(id, send) {
    this.#held.set(id, false);
    try {
      await send();
      const isRead = async () => (await owedJobs(this.store, 'critique', id)).length === 0;
      await vi.waitUntil(isRead, { timeout: 30_000, interval: 20 });
    } finally {
      const wasAsked = this.#held.get(id);
      this.#held.delete(id);
      if (wasAsked) await this.server.services.queues.judge.add(id);
    }
  }

  async pause() {
    if (this.isRunning) await this.server.close();
    this.isRunning = false;
  }

  async stop() {
    await this.pause();
    await this.storage.remove();
    this.github.stop();
  }

  installOn(files) {
    const repository = new Installed(this, files);
    this.github.repositories.push(repository);
    return repository;
  }

  /** Resolves once no row is owed any work. */
  settled(timeout = 30_000) {
    const owed = sql`
      select from harnessmith.repositories where is_backfill_owed or reconciled < requested or model_retry_at <= now() or reviews_due_at <= now() or checkpoints_due_at <= now()
      union all select from harnessmith.sessions where critiqued_size < size
      union all select from harnessmith.ci_runs where due_at <= now()
      union all select from harnessmith.requests where not is_done`;
    return vi.waitUntil(async () => (await owed.execute(this.store)).rows.length === 0, {
      timeout,
      interval: 40,
    });
  }

  api(route, token, body) {
    const [method, path] = route.split(' ');
    const headers = { authorization: `Bearer ${token}` };
    return fetch(`${this.server.url}/api/v1${path}`, {
      method,
      headers,
      body: body && JSON.stringify(body),
    });
  }

  deliver(event, fields, secret) {
    const payload = webhookPayload(event, { installation: { id: INSTALLATION_ID }, ...fields });
    return this.github.deliver(this.server.url, event, payload, { secret });
  }

  /** As if the last survey were long ago, so that a few new messages are worth another. */
  async ageSurveys() {
    await sql`update harnessmith.ledgers
      set ledger = jsonb_set(ledger::jsonb, '{surveyed,at}', '"2020-01-01T00:00:00Z"')`.execute(
      this.store,
    );
  }

  sweep() {
    return sweep(this.server.services);
  }
}

/** A repository as its people see it. Each of their actions waits for the App's response. */
class Installed extends FakeRepository {
  #world;

  constructor(world, files) {
    super(files);
    this.#world = world;
    this.permissions[MAINTAINER.login] = { id: MAINTAINER.id, permission: 'write' };
  }

  send(body, token = ADMIN_TOKEN) {
    const url = `${this.#world.server.url}/api/v1/repos/${this.owner}/${this.name}/sessions`;
    return fetch(url, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body });
  }

  async upload(transcripts) {
    await this.#world.asOneBatch(String(this.id), async () => {
      for (const transcript of transcripts) {
        const response = await this.send(transcript);
        if (response.status !== 202) throw new Error(`The upload failed: ${await response.text()}`);
      }
    });
    await this.#world.settled();
  }

  async issueToken() {
    return (
      await this.#world.api(`POST /repos/${this.owner}/${this.name}/tokens`, ADMIN_TOKEN)
    ).json();
  }

  get db() {
    return new RepositoryStore(this.#world.store, String(this.id));
  }

  rows(table) {
    return this.#world.store
      .selectFrom(table)
      .selectAll()
      .where('repositoryId', '=', String(this.id))
      .execute();
  }

  openPullRequests() {
    return this.pulls.filter(({ state }) => state === 'open');
  }

  openPullRequest() {
    const open = this.openPullRequests();
    if (open.length !== 1)
      throw new Error(`Expected one open pull request, and found ${open.length}.`);
    return open[0];
  }

  proposedFiles() {
    return this.files(this.openPullRequest().head.ref);
  }

  close(pull = this.openPullRequest()) {
    return this.#announce('closed', Object.assign(pull, { state: 'closed' }));
  }

  reopen(pull) {
    return this.#announce('reopened', Object.assign(pull, { state: 'open' }));
  }

  /** A squash merge. */
  merge(pull = this.openPullRequest()) {
    const files = Object.fromEntries(this.refresh(pull).files.map((it) => [it.filename, it.text]));
    const date = nextTime().toISOString();
    const sha = this.push(files, { branch: pull.base.ref, date });
    this.branches.delete(pull.head.ref);
    return this.close(Object.assign(pull, { merged_at: date, merge_commit_sha: sha }));
  }

  /** A person's commit, of which the App hears. */
  edit(files, branch = this.defaultBranch) {
    this.push(files, { branch, date: nextTime().toISOString() });
    return this.announce('push', { ref: `refs/heads/${branch}` });
  }

  /** Has the App look again, though nothing has happened. */
  reconcile() {
    return this.announce('push', { ref: `refs/heads/${this.defaultBranch}` });
  }

  /** A person's pull request. */
  async propose(files) {
    const branch = `work-${this.pulls.length}`;
    this.push(files, { branch });
    const pull = this.addPull(branch, this.defaultBranch);
    await this.#announce('opened', pull);
    return pull;
  }

  /** Someone's comment. Returns the App's reply, and fails if there is more than one. */
  async ask(body, { on = this.#issue(), by = MAINTAINER, action = 'created' } = {}) {
    const before = this.said(on).length;
    this.lastComment = this.addComment(on, body, by);
    await this.deliverComment(on, this.lastComment, action);
    const [reply, ...more] = this.said(on).slice(before);
    if (more.length > 0) throw new Error('There is more than one reply.');
    return reply?.replace(/\n\n<!--.*-->$/, '');
  }

  deliverComment(thread, comment, action = 'created') {
    const issue = { number: thread.number, pull_request: thread.head && {} };
    return this.announce('issue_comment', { action, issue, comment });
  }

  #issue() {
    return (
      this.issues.find(({ user }) => user === MAINTAINER) ?? this.addIssue({ user: MAINTAINER })
    );
  }

  dashboard() {
    const ours = this.issues.filter(({ user }) => user.type === 'Bot');
    if (ours.length > 1) throw new Error('There is more than one dashboard.');
    return ours[0];
  }

  /** What the App has said on a pull request or an issue. */
  said(thread) {
    return thread.conversation.filter(({ user }) => user.type === 'Bot').map(({ body }) => body);
  }

  /** The writes that some action leads to. */
  async writesDuring(action) {
    const { writes } = this.#world.github;
    const start = writes.length;
    await action();
    return writes
      .slice(start)
      .map(({ route }) => route)
      .filter((route) => route.includes(this.name));
  }

  async announce(event, fields) {
    const response = await this.#world.deliver(event, {
      repository: this,
      installation: { id: this.installationId },
      ...fields,
    });
    if (!response.ok) throw new Error(`The ${event} webhook got ${response.status}.`);
    await this.#world.settled();
  }

  #announce(action, pull) {
    return this.announce('pull_request', { action, pull_request: pull });
  }
}
