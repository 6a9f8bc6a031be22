import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';

const manual = readdirSync('docs')
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const tokensOf = (page) => new MarkdownIt().parse(readFileSync(page, 'utf8'), {});

/** The page's links into this repository. */
const linksIn = (page) =>
  tokensOf(page)
    .flatMap((token) => token.children ?? [])
    .flatMap((token) => token.attrGet('href') ?? [])
    .filter((link) => !link.startsWith('https:'));

/** The anchors that GitHub gives the page's headings. */
const anchorsIn = (page) =>
  tokensOf(page)
    .filter((_, at, tokens) => tokens[at - 1]?.type === 'heading_open')
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

test.each(['README.md', 'CHANGELOG.md', ...manual])('every link in %s resolves', (page) => {
  const broken = linksIn(page).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor));
  });

  expect(broken).toEqual([]);
});

test('the README links to every page of the manual', () => {
  expect(linksIn('README.md')).toEqual(expect.arrayContaining(manual));
});
