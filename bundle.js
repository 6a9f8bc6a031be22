// The second half of `npm run build`. The Action runs `node bundle.js COMMAND`, with only the
// bundler installed. That builds the one command, and prints the packages that it needs.
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { build } from 'rolldown';

const banner = `// The Harnessmith guard. Coding agents run it as a hook, and it enforces rules.json beside it.
// It uses only Node's built-ins and no network. If anything goes wrong, it lets the call pass.
// Generated: change rules.json instead, and try that with \`harnessmith check\`.`;

// The plain JavaScript libraries that a scan loads. They are bundled with all that they import.
const BUNDLED = ['commander', 'diff', 'es-toolkit', 'markdown-it', 'yaml', 'zod'];
// The files in src/cli whose commands need the store.
const FULL_ONLY = ['serve', 'backup', 'run'];
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const packageOf = (id) => /^(?:@[^/]+\/)?[^/]*/.exec(id)[0];
const isDependency = (id) => Object.hasOwn(manifest.dependencies, packageOf(id));

// The one readable file that is committed to users' repositories.
await build({
  input: 'src/guard/main.ts',
  platform: 'node',
  output: { file: 'dist/guard.cjs', format: 'cjs', banner, minify: false },
});

if (process.argv[2]) console.log((await buildOnly(process.argv[2])).join('\n'));
else {
  await bundleCommands('dist', (id) => isDependency(id) && !BUNDLED.includes(packageOf(id)));
  await packClient();
}

/** Loading hundreds of small files would take longer than most commands do. */
async function bundleCommands(dir, external, isLeftOut = () => false) {
  const resolveId = (id, importer, { kind }) =>
    kind === 'dynamic-import' && /src.cli.usage/.test(importer) && isLeftOut(basename(id, '.ts'))
      ? resolve('src/cli/full-only.ts')
      : null;
  rmSync(`${dir}/bundle`, { recursive: true, force: true });
  const { output } = await build({
    input: 'src/cli/main.ts',
    platform: 'node',
    external,
    plugins: [{ name: 'leave-out', resolveId }],
    // Its default build hides its imports from a bundler.
    resolve: { alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' } },
    output: { dir, entryFileNames: 'cli/main.js', chunkFileNames: 'bundle/[name].js' },
  });

  // What every command loads first, as one small file.
  await build({
    input: `${dir}/cli/main.js`,
    platform: 'node',
    external: (id) =>
      isDependency(id) || (id.startsWith('../') && !id.includes('rolldown-runtime')),
    output: { file: `${dir}/cli/main.js`, minify: true },
  });

  // The bundled libraries' licences ask for their notices to go with each copy.
  const modules = output.flatMap((chunk) => chunk.moduleIds);
  const folders = new Set(modules.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  writeFileSync(`${dir}/licences.txt`, [...new Set([...folders].map(noticeOf))].join('\n'));
}

/** A few packages come with no licence file, so the heading names the licence and the author. */
function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { name, license, author } = JSON.parse(read('package.json'));
  const facts = [name, license, author?.name ?? author].filter(Boolean);
  const files = readdirSync(folder).filter((it) => /^(?:licen[cs]e|notice)/i.test(it));
  return `# ${facts.join(', ')}\n\n${files.map(read).join('\n')}`;
}

/** The small package that a server offers: every library is bundled, and the store is left out. */
async function packClient() {
  const folder = 'dist/package';
  await bundleCommands(`${folder}/dist`, [], (name) => FULL_ONLY.includes(name));
  for (const path of ['dist/guard.cjs', 'prompts', 'app.yml', 'LICENSE'])
    cpSync(path, join(folder, path), { recursive: true });
  const { name, version, description, license, type, engines, bin } = manifest;
  const small = { name, version, description, license, private: true, type, engines, bin };
  writeFileSync(`${folder}/package.json`, JSON.stringify(small, null, 2));
  execFileSync('tar', ['-czf', 'client.tgz', 'package'], { cwd: 'dist' });
  rmSync(folder, { recursive: true });
}

/** Bundles no library, and returns those that the command imports. */
async function buildOnly(command) {
  const needed = new Set();
  const external = (id) => isDependency(id) && Boolean(needed.add(packageOf(id)));
  await bundleCommands('dist', external, (name) => name !== command);
  // `run` reads a large checkpoint in a thread, which starts from this file.
  if (command === 'run')
    await build({
      input: 'src/adapters/upload-reader.ts',
      platform: 'node',
      external,
      output: { file: 'dist/adapters/upload-reader.js' },
    });
  return [...needed];
}
