import { expect, test } from 'vitest';
import { ownOutputOf } from '../../src/core/sessions/error-lines.ts';
import { splitCommand } from '../../src/core/shell/segments.ts';

test.each([
  ['cd web && npm test 2>&1 | tail -5', ['cd web', 'npm test', '| tail -5']],
  ['make |\n  tee log\nls', ['make', '| tee log', 'ls']],
  ['a || b |& c', ['a', 'b', '| c']],
  [
    'git commit -m "$(cat <<EOF\nfix; it\nEOF\n)"',
    ['git commit -m "$(cat <<EOF\nfix; it\nEOF\n)"'],
  ],
  ['BASE=$(git merge-base a b); make', ['make']],
  ['time -p npm test', ['npm test']],
  ['cmds=(npm install); ls', ['ls']],
  ['[[ -f a && ( -f b ) ]] && make', ['make']],
  ['for ((i=0; i<3; i++)); do make; done', ['make']],
  ['((cd a && make) | tail)', ['cd a', 'make', '| tail']],
  ['env CI=1 make', ['CI=1 make']],
  ['for f in *; do wc "$f"; done', ['wc "$f"']],
  ['make; x=' + '$('.repeat(50_000), ['make']],
])('command %# has its segments as they were written', (command, expected) => {
  const segments = splitCommand(command);
  expect(segments.map((it) => (it.isFilter ? '| ' : '') + it.words.join(' '))).toEqual(expected);
});

test('a segment names its program without the folder, and its arguments without quotes', () => {
  expect(splitCommand(`A="1 2" ./bin/tool.exe 'a b' c`)).toMatchObject([
    { path: './bin/tool.exe', program: 'tool', args: ['a b', 'c'] },
  ]);
});

test('a file that is shown behind a prefix is not the output of the command', () => {
  const commands = ['trim cat notes.txt', 'trim raw git diff', 'trim make'];

  expect(commands.map((it) => ownOutputOf(it, 'private'))).toEqual(['', '', 'private']);
  expect(ownOutputOf('trim raw cat -A a | head', 'cat: illegal option -- A')).toMatch(/illegal/);
});
