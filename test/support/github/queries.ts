const named = (repositories, name) => repositories.find((it) => it.toJSON().full_name === name);
const term = (search, name) => new RegExp(`${name}:(\\S+)`).exec(search)[1];
const hasState = (search, { state }) =>
  !/is:(?:open|closed)/.test(search) || search.includes(`is:${state}`);

/** GraphQL's `object(oid:)`, once for each alias. */
export function blobTexts(repositories, query, { owner, repo }) {
  const { objects } = named(repositories, `${owner}/${repo}`);
  const texts = [...query.matchAll(/(\w+): object\(oid: "(\w+)"\)/g)].map(([, alias, sha]) => [
    alias,
    { text: objects.get(sha).content.toString() },
  ]);
  return { data: { repository: Object.fromEntries(texts) } };
}

/** GraphQL's `collaborators(login:)`, for each alias of a repository. It answers in part where it must. */
export function collaborators(repositories, query, { login }) {
  const aliases = [...query.matchAll(/(\w+): repository\(owner: "(.*?)", name: "(.*?)"\)/g)];
  const answers = aliases.map(([, alias, owner, name]) => {
    const repo = named(repositories, `${owner}/${name}`);
    if (!repo) return [alias, null];
    const edges = [repo.permissions[login] ?? []].flat().map(({ id, permission }) => ({
      permission: permission.toUpperCase(),
      node: { databaseId: id },
    }));
    return [
      alias,
      { databaseId: repo.id, collaborators: repo.hidesCollaborators ? null : { edges } },
    ];
  });
  const errors = answers
    .filter(([, it]) => !it?.collaborators)
    .map(([alias]) => ({ message: 'Not accessible', path: [alias] }));
  return { data: Object.fromEntries(answers), ...(errors.length > 0 && { errors }) };
}

/** GraphQL's search, for pull requests by the start of their branch's name. */
export function searchPulls(repositories, search) {
  const nodes = named(repositories, term(search, 'repo'))
    .pulls.filter((it) => it.head.ref.startsWith(term(search, 'head')) && hasState(search, it))
    .map(({ number, title, body, state, head, base, merged_at, user }) => ({
      number,
      title,
      body,
      state: merged_at ? 'MERGED' : state.toUpperCase(),
      isCrossRepository: head.repo?.id !== base.repo.id,
      branch: head.ref,
      isMerged: Boolean(merged_at),
      author: { ...user, login: user.login.replace('[bot]', '') },
    }));
  return { data: { search: { issueCount: nodes.length, nodes: nodes.slice(0, 100) } } };
}

/** REST's search, for issues by a phrase in their title. */
export function searchIssues(repositories, search) {
  const items = named(repositories, term(search, 'repo'))
    .issues.filter((it) => it.title?.includes(search.split('"')[1]) && hasState(search, it))
    .map((it) => ({ ...it, labels: (it.labelNames ?? []).map((name) => ({ name })) }));
  return { total_count: items.length, incomplete_results: false, items: items.slice(0, 100) };
}
