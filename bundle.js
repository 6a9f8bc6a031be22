// The second half of `npm run build`.
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'rolldown';

const banner = `// The Harnessmith guard. Coding agents run it as a hook, and it enforces rules.json beside it.
// It uses only Node's built-ins and no network. If anything goes wrong, it lets the call pass.
// Generated: change rules.json instead, and try that with \`harnessmith check\`.`;

// The plain JavaScript libraries that a scan loads. They are bundled with all that they import.
const BUNDLED = ['commander', 'diff', 'markdown-it', 'yaml', 'zod'];
// The commands that need the store, as `src/cli/usage` imports them.
const FULL_ONLY = ['../serve.ts', '../backup.ts', '../run.ts'];
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

// The one readable file that is committed to users' repositories.
await build({
  input: 'src/guard/main.ts',
  platform: 'node',
  output: { file: 'dist/guard.cjs', format: 'cjs', banner, minify: false },
});

const unbundled = Object.keys(manifest.dependencies).filter((name) => !BUNDLED.includes(name));
await bundleCommand('dist', {
  external: (id) => unbundled.some((name) => `${id}/`.startsWith(`${name}/`)),
});
await packClient();

/** The command. Loading hundreds of small files would take longer than most commands do. */
async function bundleCommand(dir, options) {
  rmSync(`${dir}/bundle`, { recursive: true, force: true });
  const { output } = await build({
    input: 'src/cli/main.ts',
    platform: 'node',
    // Its default build hides its imports from a bundler.
    resolve: { alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' } },
    ...options,
    output: { dir, entryFileNames: 'cli/main.js', chunkFileNames: 'bundle/[name].js' },
  });

  // What every command loads first, as one small file.
  await build({
    input: `${dir}/cli/main.js`,
    platform: 'node',
    external: (id) => id.startsWith('../') && !id.includes('rolldown-runtime'),
    output: { file: `${dir}/cli/main.js`, minify: true },
  });

  // The bundled libraries' licences ask for their notices to go with each copy.
  const modules = output.flatMap((chunk) => chunk.moduleIds);
  const folders = new Set(modules.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  writeFileSync(`${dir}/licences.txt`, [...new Set([...folders].map(noticeOf))].join('\n'));
}

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { name, license } = JSON.parse(read('package.json'));
  const files = readdirSync(folder).filter((it) => /^(?:licen[cs]e|notice)/i.test(it));
  return `# ${name} (${license})\n\n${files.map(read).join('\n')}`;
}

/** The small package that a server offers: every library is bundled, and the store is left out. */
async function packClient() {
  const folder = 'dist/package';
  const resolveId = (id) => (FULL_ONLY.includes(id) ? resolve('src/cli/full-only.ts') : null);
  await bundleCommand(`${folder}/dist`, { plugins: [{ name: 'full-only', resolveId }] });
  for (const path of ['dist/guard.cjs', 'prompts', 'app.yml', 'LICENSE'])
    cpSync(path, join(folder, path), { recursive: true });
  const { name, version, description, license, type, engines, bin } = manifest;
  const small = { name, version, description, license, private: true, type, engines, bin };
  writeFileSync(`${folder}/package.json`, JSON.stringify(small, null, 2));
  execFileSync('tar', ['-czf', 'client.tgz', 'package'], { cwd: 'dist' });
}
