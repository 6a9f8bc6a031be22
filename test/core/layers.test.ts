import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** Each part may import only from the parts before it. */
const PARTS = [
  'guard/',
  'core/base/',
  'core/shell/',
  'core/sessions/',
  'core/model.ts',
  'core/harness/',
  'core/door.ts',
  'core/ci/',
  'core/record/',
  'core/signs.ts',
  'core/ledger/',
  'core/gate/',
  'core/judge/',
  'core/effect/',
  'core/proposals/',
  'core/replay/',
  'core/report/',
  'core/plan/',
  'core/ask/',
  'adapters/',
  'app/',
  'cli/',
];

const files = readdirSync('src', { recursive: true })
  .filter((path) => path.endsWith('.ts'))
  .map((path) => path.replaceAll('\\', '/'));

/** What each file imports from the project: types, values and `import()` alike. */
const imports = new Map(
  files.map((file) => [
    file,
    [...readFileSync(`src/${file}`, 'utf8').matchAll(/(?:from |import\(?\s*)'(\.[^']+)'/g)].map(
      ([, target]) => posix.join(posix.dirname(file), target),
    ),
  ]),
);

const rankOf = (file) => PARTS.findIndex((part) => file.startsWith(part));

/** The circles in a graph, each written as `a → b → a`. */
function circlesIn(graph) {
  const [circles, done] = [[], new Set()];
  const visit = (node, path) => {
    if (path.includes(node)) circles.push([...path.slice(path.indexOf(node)), node].join(' → '));
    if (path.includes(node) || done.has(node)) return;
    for (const next of graph.get(node) ?? []) visit(next, [...path, node]);
    done.add(node);
  };
  for (const node of graph.keys()) visit(node, []);
  return circles;
}

test('every file is in a part, and imports only from its own part and those before it', () => {
  const backwards = [...imports].flatMap(([file, targets]) =>
    targets.filter((target) => rankOf(target) > rankOf(file)).map((it) => `${file} → ${it}`),
  );

  expect(files.filter((file) => rankOf(file) === -1)).toEqual([]);
  expect(backwards).toEqual([]);
});

test('no files import each other in a circle', () => {
  expect(circlesIn(imports)).toEqual([]);
});

test('the search for circles finds one', () => {
  expect(circlesIn(new Map(Object.entries({ a: ['b'], b: ['c'], c: ['b'] })))).toEqual([
    'b → c → b',
  ]);
});
