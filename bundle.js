// `npm run build`. The Action runs `node bundle.js COMMAND`, with only the bundler installed. That
// builds the one command, and prints the packages that it needs.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'rolldown';

const banner = `// The Harnessmith guard. Coding agents run it as a hook, and it enforces rules.json beside it.
// It uses only Node's built-ins and no network. If anything goes wrong, it lets the call pass.
// Generated: change rules.json instead, and try that with \`harnessmith check\`.`;

// The plain JavaScript libraries that the full bundle holds too, with all that they import.
const BUNDLED = ['commander', 'diff', 'es-toolkit', 'markdown-it', 'yaml', 'zod'];
// The files in src/cli whose commands need the store.
const FULL_ONLY = ['serve', 'backup', 'run'];
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
// Their default builds hide from a bundler what they import, and what is unused.
const alias = {
  'jsonc-parser': 'jsonc-parser/lib/esm/main.js',
  yaml: resolve('node_modules/yaml/browser/index.js'),
};

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const packageOf = (id) => /^(?:@[^/]+\/)?[^/]*/.exec(id)[0];
const isDependency = (id) => Object.hasOwn(manifest.dependencies, packageOf(id));

rmSync('dist', { recursive: true, force: true });
// The one readable file that is committed to users' repositories.
await build({
  input: 'src/guard/main.ts',
  platform: 'node',
  output: { file: 'dist/guard.cjs', format: 'cjs', banner, minify: false },
});

if (process.argv[2]) console.log((await buildOnly(process.argv[2])).join('\n'));
else {
  const isExternal = (id) => isDependency(id) && !BUNDLED.includes(packageOf(id));
  await compileEachFile();
  const [small, full] = await Promise.all([
    bundleSmall(),
    bundleFull('full/command', isExternal, (name) => !FULL_ONLY.includes(name)),
  ]);
  writeBuildId([...small, ...full]);
  writeNotices([...small, ...full]);
  packClient();
  writeBytecode(small);
}

/** For the entry, main.ts, and for the benchmarks and checks that import one module. */
function compileEachFile() {
  const files = readdirSync('src', { recursive: true }).filter((it) => it.endsWith('.ts'));
  return build({
    input: files.map((it) => join('src', it)),
    platform: 'node',
    external: (id) => isDependency(id) || id.endsWith('package.json'),
    checks: { ineffectiveDynamicImport: false },
    output: { dir: 'dist', preserveModules: true, preserveModulesRoot: 'src' },
  });
}

/** A plugin that puts full-only.ts in place of some commands. */
function without(isLeftOut) {
  const resolveId = (id, importer, { kind }) =>
    kind === 'dynamic-import' &&
    /src.cli.usage.program/.test(importer) &&
    isLeftOut(basename(id, '.ts'))
      ? resolve('src/cli/full-only.ts')
      : null;
  return { name: 'without', resolveId };
}

/** The commands that need no store, with all their libraries, in the form that main.ts loads. */
async function bundleSmall() {
  const { output } = await build({
    input: 'src/cli/command.ts',
    platform: 'node',
    plugins: [without((name) => FULL_ONLY.includes(name))],
    resolve: { alias },
    output: {
      dir: 'dist/bundle',
      format: 'cjs',
      strict: true,
      postBanner: '(function (exports, require, __filename) {',
      postFooter: '})',
      chunkFileNames: '[name].js',
      dynamicImportInCjs: false,
      comments: false,
      codeSplitting: { groups: [{ name: 'lazy-yaml', test: /node_modules.yaml/ }] },
    },
  });
  return output;
}

/** Modules that import most libraries from node_modules. A large upload's thread has its own entry. */
async function bundleFull(entry, external, isLeftOut, hasThread = true) {
  const thread = hasThread && { 'adapters/upload-reader': 'src/adapters/upload-reader.ts' };
  const { output } = await build({
    input: { [entry]: 'src/cli/command.ts', ...thread },
    platform: 'node',
    external,
    plugins: [without(isLeftOut)],
    output: { dir: 'dist', chunkFileNames: 'full/[name].js' },
  });
  return output;
}

/** Bundles no library, and returns those that the command imports. */
async function buildOnly(command) {
  const needed = new Set();
  const external = (id) => isDependency(id) && Boolean(needed.add(packageOf(id)));
  writeBuildId(await bundleFull('cli/main', external, (it) => it !== command, command === 'run'));
  return [...needed];
}

/** Caches hold it, since a build can change the code and keep the version number. */
function writeBuildId(chunks) {
  const code = JSON.stringify(manifest) + chunks.map((chunk) => chunk.code).join();
  writeFileSync('dist/build-id', createHash('sha256').update(code).digest('hex'));
}

/** The bundled libraries' licences ask for their notices to go with each copy. */
function writeNotices(chunks) {
  const modules = chunks.flatMap((chunk) => chunk.moduleIds);
  const folders = new Set(modules.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  writeFileSync('dist/licences.txt', [...new Set([...folders].map(noticeOf))].join('\n'));
}

/** A few packages come with no licence file, so the heading names the licence and the author. */
function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { name, license, author } = JSON.parse(read('package.json'));
  const facts = [name, license, author?.name ?? author].filter(Boolean);
  const files = readdirSync(folder).filter((it) => /^(?:licen[cs]e|notice)/i.test(it));
  return `# ${facts.join(', ')}\n\n${files.map(read).join('\n')}`;
}

/** The small package that a server offers. */
function packClient() {
  const folder = 'dist/package';
  const built = ['cli/main.js', 'bundle', 'guard.cjs', 'build-id', 'licences.txt'];
  for (const path of [...built.map((it) => `dist/${it}`), 'prompts', 'app.yml', 'LICENSE'])
    cpSync(path, join(folder, path), { recursive: true });
  const { name, version, description, license, type, engines, bin } = manifest;
  const small = { name, version, description, license, private: true, type, engines, bin };
  writeFileSync(`${folder}/package.json`, JSON.stringify(small, null, 2));
  execFileSync('tar', ['-czf', 'client.tgz', 'package'], { cwd: 'dist' });
  rmSync(folder, { recursive: true });
}

/** V8 compiles a function when it is first called, unless it is told otherwise. */
function writeBytecode(chunks) {
  const folder = `dist/bytecode-${process.version}-${process.arch}`;
  mkdirSync(folder);
  setFlagsFromString('--no-lazy');
  const scripts = chunks.map(({ fileName, code }) => [fileName, new Script(code)]);
  // Bytecode records the flags, and a process with other ones refuses it.
  setFlagsFromString('--lazy');
  for (const [name, script] of scripts)
    writeFileSync(join(folder, name), script.createCachedData());
}
