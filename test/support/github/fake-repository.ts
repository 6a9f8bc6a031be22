import { createHash } from 'node:crypto';
import { structuredPatch } from 'diff';
import { INSTALLATION_ID } from './fake-github.ts';

let nextId = 5_000_000_000;

/** A repository's git objects and pull requests. A file is its text, `{ link: target }`, or null to delete it. */
export class FakeRepository {
  id = nextId++;
  owner = 'acme';
  name = `app-${this.id}`;
  installationId = INSTALLATION_ID;
  defaultBranch = 'main';
  isPrivate = true;
  isArchived = false;
  isSuspended = false;
  refusesBranches = false;
  /** The rules of its rulesets. A private repository on the free plan has no such list. */
  rules;
  /** By id. */
  rulesets = {};
  /** The permissions that its owner has accepted, if not all that the App asks for. */
  granted;
  /** Actions may not open pull requests, as is GitHub's default. */
  refusesActions = false;
  /** The App lacks `members: read`, as one that release 0.1 registered does. */
  hidesTeams = false;
  /** GraphQL refuses to list them. */
  hidesCollaborators = false;
  objects = new Map();
  branches = new Map();
  /** The refs that are not branches, by their whole name. */
  refs = new Map();
  pulls = [];
  issues = [];
  checks = [];
  /** Workflow runs as the API lists them, each with its `jobs`. A job's `log` is text, or a status. */
  runs = [];
  requestsLeft = 5000;
  /** Each request then uses up one of `requestsLeft`. */
  countsRequests = false;
  /** By login. Anyone else can read. */
  permissions = {};

  constructor(files) {
    if (files) this.push(files);
  }

  put(object) {
    const sha = createHash('sha1').update(JSON.stringify(object)).digest('hex');
    this.objects.set(sha, object);
    return sha;
  }

  putTree(entries, base) {
    const tree = { ...this.objects.get(base) };
    for (const { path, mode, content, sha } of entries)
      if (content === null || sha === null) delete tree[path];
      else tree[path] = { mode, sha: this.put({ content }) };
    return this.put(tree);
  }

  /** A person's commit. */
  push(files, { branch = this.defaultBranch, date = '2026-01-01T00:00:00Z' } = {}) {
    const parent = this.branches.get(branch) ?? this.branches.get(this.defaultBranch);
    const entries = Object.entries(files).map(([path, file]) =>
      typeof file?.link === 'string'
        ? { path, mode: '120000', content: file.link }
        : { path, mode: '100644', content: file },
    );
    const tree = this.putTree(entries, this.objects.get(parent)?.tree);
    this.branches.set(
      branch,
      this.put({ message: 'Edit', date, tree, parents: parent ? [parent] : [] }),
    );
    return this.branches.get(branch);
  }

  /** The commits that changed a path, newest first. */
  history(sha, path) {
    const {
      parents: [parent],
      date,
    } = this.objects.get(sha);
    const hasChanged = this.files(sha)[path] !== (parent && this.files(parent)[path]);
    return [
      ...(hasChanged ? [{ sha, commit: { committer: { date } } }] : []),
      ...(parent ? this.history(parent, path) : []),
    ];
  }

  /** One page of a commit and those before it. */
  log(sha, page, size) {
    const commits = [];
    for (let it; (it = this.objects.get(sha)); sha = it.parents[0])
      commits.push({ sha, commit: { message: it.message, committer: { date: it.date } } });
    return commits.slice((page - 1) * size, page * size);
  }

  /** The files of a commit that have the text of one that it deleted. */
  renamesIn(sha) {
    const [before, after] = [this.objects.get(sha).parents[0], sha].map((it) => this.files(it));
    const gone = Object.keys(before).filter((path) => !(path in after));
    return Object.keys(after).flatMap((filename) =>
      gone
        .filter((it) => before[it] === after[filename])
        .map((it) => ({ filename, previous_filename: it })),
    );
  }

  files(ref = this.defaultBranch) {
    const tree = this.objects.get(this.objects.get(this.branches.get(ref) ?? ref).tree);
    const texts = Object.entries(tree).map(([path, { sha }]) => [
      path,
      this.objects.get(sha).content,
    ]);
    return Object.fromEntries(texts);
  }

  /** A commit and those before it, newest first. */
  ancestry(ref) {
    const sha = this.branches.get(ref) ?? ref;
    return this.objects.has(sha) ? [sha, ...this.ancestry(this.objects.get(sha).parents[0])] : [];
  }

  compare(base, head) {
    const [older, newer] = [this.ancestry(base), this.ancestry(head)];
    // The commits of CI runs are made up.
    if (older.length === 0) return { files: [{ filename: 'cart.ts', patch: '-a\n+b' }] };
    const sha = newer.find((it) => older.includes(it));
    const status =
      sha === older[0]
        ? sha === newer[0]
          ? 'identical'
          : 'ahead'
        : sha === newer[0]
          ? 'behind'
          : 'diverged';
    return sha && { status, merge_base_commit: { sha } };
  }

  /** The files that a branch has changed since it left another. */
  changes(base, head) {
    const [before, after] = [this.compare(base, head).merge_base_commit.sha, head].map((it) =>
      this.files(it),
    );
    return Object.keys({ ...before, ...after })
      .filter((path) => before[path] !== after[path])
      .map((filename) => {
        const { hunks } = structuredPatch('', '', before[filename] ?? '', after[filename] ?? '');
        return {
          filename,
          text: after[filename] ?? null,
          patch: hunks.flatMap(({ lines }) => lines).join('\n'),
        };
      });
  }

  conflicts({ base, head }) {
    const theirs = this.changes(head.ref, base.ref).map(({ filename }) => filename);
    return this.changes(base.ref, head.ref).some(({ filename }) => theirs.includes(filename));
  }

  /** An open pull request follows its branch. */
  refresh(pull) {
    if (pull.state !== 'open') return pull;
    pull.head.sha = this.branches.get(pull.head.ref);
    return Object.assign(pull, { files: this.changes(pull.base.ref, pull.head.ref) });
  }

  addPull(head, base, fields = {}) {
    const repo = { id: this.id };
    const place = {
      number: this.pulls.length + 1,
      head: { ref: head, repo },
      base: { ref: base, repo },
    };
    const now = new Date().toISOString();
    const fresh = { state: 'open', merged_at: null, created_at: now, updated_at: now };
    const talk = { conversation: [], reviews: [], inline: [] };
    this.pulls.push(this.refresh({ ...place, ...fresh, ...talk, ...fields }));
    return this.pulls.at(-1);
  }

  /** A review with one comment on a line, or without `body` an approval. Returns the comment. */
  addReview(pull, user, body, fields = {}) {
    const [id, now] = [nextId++, new Date().toISOString()];
    const address = `${this.toJSON().html_url}/pull/${pull.number}`;
    const state = body ? 'COMMENTED' : 'APPROVED';
    pull.updated_at = now;
    pull.reviews.push({
      id,
      user,
      state,
      body: '',
      submitted_at: now,
      html_url: `${address}#pullrequestreview-${id}`,
    });
    if (!body) return undefined;
    const place = {
      path: 'src/cart.ts',
      line: 7,
      original_line: 7,
      diff_hunk: '@@ -6 +7 @@\n+total *= 1.2',
    };
    const links = {
      html_url: `${address}#discussion_r${nextId}`,
      pull_request_url: address,
      pull_request_review_id: id,
    };
    const times = { created_at: now, updated_at: now };
    pull.inline.push({ id: nextId++, user, body, ...place, ...links, ...times, ...fields });
    return pull.inline.at(-1);
  }

  addIssue(fields) {
    this.issues.push({
      number: 100 + this.issues.length,
      state: 'open',
      conversation: [],
      ...fields,
    });
    return this.issues.at(-1);
  }

  thread(number) {
    return [...this.pulls, ...this.issues].find((it) => it.number === number);
  }

  addComment(thread, body, user) {
    thread.conversation.push({ id: nextId++, body, user });
    return thread.conversation.at(-1);
  }

  toJSON() {
    const { id, owner, name, isPrivate } = this;
    const full_name = `${owner}/${name}`;
    return {
      id,
      name,
      full_name,
      owner: { login: owner },
      private: isPrivate,
      archived: this.isArchived,
      default_branch: this.defaultBranch,
      html_url: `https://github.example/${full_name}`,
    };
  }
}
