import { Octokit } from '@octokit/rest';
import { expect, test } from 'vitest';
import { branchPulls } from '../../src/adapters/github/own-writings.ts';
import { blobOf } from '../../src/adapters/github/snapshot.ts';

/** `answer` gives the body for a URL, and whether another page follows. */
function remoteWith(answer) {
  async function fetch(url) {
    const [body, hasNext] = answer(url);
    return Response.json(body, { headers: hasNext ? { link: `<${url}&page=2>; rel="next"` } : {} });
  }
  const octokit = new Octokit({ baseUrl: 'http://127.0.0.1', request: { fetch } });
  return { id: '1', octokit, repo: { owner: 'acme', repo: 'shop' } };
}

test('a file that a batch has cut short, converted or left out is fetched singly', async () => {
  const texts = ['same', 'cu', 'café', 'a\uFFFD', null];
  const batch = Object.fromEntries(texts.map((text, n) => [`b${n}`, { text }]));
  const remote = remoteWith((url) => [
    url.endsWith('/graphql') ? { data: { repository: batch } } : { content: btoa('single') },
  ]);
  const blobs = texts.map((_, n) => ({ sha: String(n), size: 4 }));
  const [upcoming, read] = [blobs.slice(1), []];

  for (const blob of blobs) read.push(String(await blobOf(remote, blob, upcoming)));

  expect(read).toEqual(['same', 'single', 'single', 'single', 'single']);
});

test('a search is not believed if it lacks a known pull request, nor asked if none can be known', async () => {
  const repo = { id: 1 };
  const pull = (number, ref) => ({ number, head: { ref, repo }, base: { repo } });
  const fork = { number: 2, branch: 'harnessmith/b', isCrossRepository: true };
  const remote = remoteWith((url) => {
    if (url.endsWith('/graphql')) return [{ data: { search: { issueCount: 1, nodes: [fork] } } }];
    if (url.includes('&page=2')) return [[pull(1, 'harnessmith/a')]];
    return [Array.from({ length: 100 }, (_, n) => pull(200 - n, 'work')), true];
  });
  const found = async (known) =>
    (await branchPulls(remote, { state: 'all', known })).pulls.map(({ number }) => number);

  expect([await found([]), await found([1]), await found(undefined)]).toEqual([[], [1], [1]]);
});
