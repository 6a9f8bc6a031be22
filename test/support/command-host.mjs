// Runs the built command many times in one process, as warm-command.ts asks. Starting Node, compiling
// and loading libraries would be most of a run. Each run still gets new copies of the bundle's modules.
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { fileURLToPath, pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { memoize } from 'es-toolkit';
import { moduleRunnerTransform } from 'rolldown/experimental';

const [node, , main, END] = process.argv;
const AsyncFunction = (async () => {}).constructor;
const PARAMETERS = ['exports', 'import', 'dynamic_import', 'import_meta'];

// The small bundle's files are scripts. One that is kept is evaluated anew, but not optimised anew.
const { Script } = vm;
const scripts = new Map();
vm.Script = function (code, options) {
  if (!scripts.has(code)) scripts.set(code, new Script(code, options));
  return scripts.get(code);
};

/** A module as a function, in the form in which Vite runs one. */
const compile = memoize(async (url) => {
  const source = readFileSync(new URL(url), 'utf8').replace(/^#!.*/, '');
  const { code } = await moduleRunnerTransform(url, source);
  const names = PARAMETERS.map((it) => `__vite_ssr_${it}__`);
  return new AsyncFunction(...names, `'use strict';${code}\n//# sourceURL=${url}`);
});

/** `modules` has this run's copies. `importers` ends a circle of imports. */
async function load(modules, url, importers = []) {
  if (!modules.has(url)) {
    const exports = {};
    const resolve = (id, chain) =>
      /^(?:\.|file:)/.test(id) ? load(modules, new URL(id, url).href, chain) : import(id);
    const meta = { url, filename: fileURLToPath(url), dirname: fileURLToPath(new URL('.', url)) };
    const ready = compile(url).then((evaluate) =>
      evaluate(exports, (id) => resolve(id, [...importers, url]), resolve, meta),
    );
    modules.set(url, { exports, ready });
  }
  const { exports, ready } = modules.get(url);
  if (!importers.includes(url)) await ready;
  return exports;
}

/** Returns a function that removes the listeners that were added since. */
function noteListeners(emitter) {
  const all = () =>
    emitter.eventNames().flatMap((name) => emitter.listeners(name).map((it) => [name, it]));
  const before = new Set(all().map(([, listener]) => listener));
  return () => all().forEach(([name, it]) => before.has(it) || emitter.off(name, it));
}

async function run({ args, env, cwd, input }) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [node, main, ...args];
  const stdin = Readable.from(input.length > 0 ? [input] : [], { objectMode: false });
  Object.defineProperty(process, 'stdin', { value: stdin, configurable: true });
  const undo = [process, process.stdout, process.stderr].map(noteListeners);

  // The run ends when a process would, so a handle that is left open hangs here too.
  process.channel.unref();
  process.once('beforeExit', () => {
    const status = process.exitCode ?? 0;
    process.exitCode = undefined;
    undo.forEach((it) => it());
    process.chdir('/');
    process.channel?.ref();
    for (const stream of [process.stdout, process.stderr]) stream.write(`${END}${status}\n`);
  });
  await load(new Map(), pathToFileURL(main).href);
}

// An error that nothing catches ends this process, as it would end the command's own.
process.on('message', (request) => void run(request));
