import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { asFiles, folderWith, harnessmith } from './cli.ts';
import { FakeGitHub } from './github/fake-github.ts';
import { FakeRepository } from './github/fake-repository.ts';
import { nextTime } from './transcripts.ts';
import { MAINTAINER } from './world.ts';

export const STRANGER = { id: 666, login: 'stranger', type: 'User' };

/** A fake GitHub with no App, shared by the tests of one file. Returns a maker of repositories. */
export function useGitHub() {
  const github = new FakeGitHub();
  github.users.set('maintainer-token', MAINTAINER).set('stranger-token', STRANGER);
  beforeAll(() => github.start());
  afterAll(() => github.stop());
  return (files) => new Serverless(github, files);
}

/** A repository on which people and Actions jobs call `harnessmith run`. */
class Serverless extends FakeRepository {
  #github;

  constructor(github, files) {
    super(files);
    this.#github = github;
    this.installationId = undefined;
    this.permissions[MAINTAINER.login] = { id: MAINTAINER.id, permission: 'write' };
    github.repositories.push(this);
  }

  get github() {
    return this.#github;
  }

  /** On a new machine each time, which has these transcripts and nothing else. */
  async run(transcripts = [], { flags = [], env = {} } = {}) {
    const paths = transcripts.length > 0 ? [folderWith(asFiles(transcripts))] : [];
    const start = this.#github.writes.length;
    const asked = this.#github.requests.length;
    const result = await harnessmith(
      ['run', ...paths, '--to', `${this.owner}/${this.name}`, ...flags],
      {
        cwd: folderWith(),
        env: { GITHUB_API_URL: this.#github.url, GH_TOKEN: 'maintainer-token', ...env },
      },
    );
    const requests = this.#github.requests.slice(asked);
    return {
      ...result,
      requests,
      writes: this.#github.writes.slice(start).map(({ route }) => route),
    };
  }

  /** The variables of an Actions job: for a comment, or else on a schedule. */
  jobFor(body, { on, by = MAINTAINER } = {}) {
    const comment = body && this.addComment(on, body, by);
    const issue = on && { number: on.number, pull_request: on.head && {} };
    const folder = folderWith({ event: JSON.stringify({ action: 'created', comment, issue }) });
    return {
      GITHUB_API_URL: this.#github.url,
      GITHUB_REPOSITORY: `${this.owner}/${this.name}`,
      GITHUB_EVENT_NAME: body ? 'issue_comment' : 'schedule',
      GITHUB_EVENT_PATH: join(folder, 'event'),
      GITHUB_STEP_SUMMARY: join(folder, 'summary'),
    };
  }

  async job(body, { flags, env: more, ...comment } = {}) {
    const env = { ...this.jobFor(body, comment), ...more, GH_TOKEN: 'job-token' };
    const result = await this.run([], { flags, env });
    return { ...result, summary: readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8') };
  }

  merge(pull) {
    const files = Object.fromEntries(this.refresh(pull).files.map((it) => [it.filename, it.text]));
    const date = nextTime().toISOString();
    const sha = this.push(files, { date });
    Object.assign(pull, { state: 'closed', merged_at: date, merge_commit_sha: sha });
  }
}
