// The second half of `npm run build`.
import { build } from 'rolldown';

const banner = `// The Harnessmith guard. Coding agents run it as a hook, and it enforces rules.json beside it.
// It uses only Node's built-ins and no network. If anything goes wrong, it lets the call pass.
// Generated: change rules.json instead, and try that with \`harnessmith check\`.`;

// The project's own files, and the plain JavaScript libraries that a scan loads.
const BUNDLED = /^(?:\.|src\/|(?:commander|diff|markdown-it|yaml|zod)$)/;

const bundles = [
  // The one readable file that is committed to users' repositories.
  {
    input: 'src/guard/main.ts',
    platform: 'node',
    output: { file: 'dist/guard.cjs', format: 'cjs', banner, minify: false },
  },
  // The command. Loading hundreds of small files would take longer than most commands do.
  {
    input: 'src/cli/main.ts',
    platform: 'node',
    external: (id, _importer, isResolved) => !isResolved && !BUNDLED.test(id),
    output: {
      dir: 'dist',
      entryFileNames: 'cli/main.js',
      chunkFileNames: 'bundle/[name].js',
    },
  },
  // What every command loads first, as one small file.
  {
    input: 'dist/cli/main.js',
    platform: 'node',
    external: (id) => id.startsWith('../') && !id.includes('rolldown-runtime'),
    output: { file: 'dist/cli/main.js', minify: true },
  },
];

for (const bundle of bundles) await build(bundle);
