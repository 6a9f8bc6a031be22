// The second half of `npm run build`.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'rolldown';

const banner = `// The Harnessmith guard. Coding agents run it as a hook, and it enforces rules.json beside it.
// It uses only Node's built-ins and no network. If anything goes wrong, it lets the call pass.
// Generated: change rules.json instead, and try that with \`harnessmith check\`.`;

// The plain JavaScript libraries that a scan loads. They are bundled with all that they import.
const BUNDLED = ['commander', 'diff', 'markdown-it', 'yaml', 'zod'];
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const unbundled = Object.keys(dependencies).filter((name) => !BUNDLED.includes(name));

// The one readable file that is committed to users' repositories.
await build({
  input: 'src/guard/main.ts',
  platform: 'node',
  output: { file: 'dist/guard.cjs', format: 'cjs', banner, minify: false },
});

// The command. Loading hundreds of small files would take longer than most commands do.
const { output } = await build({
  input: 'src/cli/main.ts',
  platform: 'node',
  external: (id) => unbundled.some((name) => `${id}/`.startsWith(`${name}/`)),
  output: { dir: 'dist', entryFileNames: 'cli/main.js', chunkFileNames: 'bundle/[name].js' },
});

// What every command loads first, as one small file.
await build({
  input: 'dist/cli/main.js',
  platform: 'node',
  external: (id) => id.startsWith('../') && !id.includes('rolldown-runtime'),
  output: { file: 'dist/cli/main.js', minify: true },
});

// The bundled libraries' licences ask for their notices to go with each copy.
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
const modules = output.flatMap((chunk) => chunk.moduleIds);
const folders = new Set(modules.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
const notices = [...folders].map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `# ${basename(folder)}\n\n${readFileSync(join(folder, licence), 'utf8')}`;
});
writeFileSync('dist/licences.txt', notices.join('\n'));
