import { createHash } from 'node:crypto';

let nextId = 5_000_000_000;

/** A repository's git objects and pull requests. A file is its text, or `{ link: target }`. */
export class FakeRepository {
  id = nextId++;
  owner = 'acme';
  name = `app-${this.id}`;
  isPrivate = true;
  objects = new Map();
  branches = new Map();
  pulls = [];
  /** Workflow runs as the API lists them, each with its `jobs`. A job's `log` is text, or a status. */
  runs = [];
  requestsLeft = 5000;
  /** By login. Anyone else can read. */
  permissions = {};

  constructor(files) {
    this.push(files);
  }

  put(object) {
    const sha = createHash('sha1').update(JSON.stringify(object)).digest('hex');
    this.objects.set(sha, object);
    return sha;
  }

  putTree(entries, base) {
    const tree = { ...this.objects.get(base) };
    for (const { path, mode, content } of entries)
      tree[path] = { mode, sha: this.put({ content }) };
    return this.put(tree);
  }

  /** A person's commit. */
  push(files, { branch = 'main', date = '2026-01-01T00:00:00Z' } = {}) {
    const parent = this.branches.get(branch);
    const entries = Object.entries(files).map(([path, file]) =>
      typeof file.link === 'string'
        ? { path, mode: '120000', content: file.link }
        : { path, mode: '100644', content: file },
    );
    const tree = this.putTree(entries, this.objects.get(parent)?.tree);
    this.branches.set(
      branch,
      this.put({ message: 'Edit', date, tree, parents: parent ? [parent] : [] }),
    );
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

  files(ref = 'main') {
    const tree = this.objects.get(this.objects.get(this.branches.get(ref) ?? ref).tree);
    const texts = Object.entries(tree).map(([path, { sha }]) => [
      path,
      this.objects.get(sha).content,
    ]);
    return Object.fromEntries(texts);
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
      default_branch: 'main',
      html_url: `https://github.example/${full_name}`,
    };
  }
}
