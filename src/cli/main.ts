#!/usr/bin/env node
// Starts command.ts from one of its two bundles. Compiling would take longer than most commands do,
// so the small bundle comes with V8's bytecode, which Node 20 can use only for a script.
import { createRequire } from 'node:module';

// `import` would load all that these modules can lead to.
const require = createRequire(import.meta.url);
const { existsSync, readFileSync } = require('node:fs') as typeof import('node:fs');
const path = require('node:path') as typeof import('node:path');
const { Script } = require('node:vm') as typeof import('node:vm');

const DIST = path.join(import.meta.dirname, '..');
const FULL = path.join(DIST, 'full/command.js');
const loaded = new Map<string, object>();

/** `require`, for the small bundle's files. */
function load(id: string): unknown {
  if (!id.startsWith('./')) return require(id);
  if (loaded.has(id)) return loaded.get(id);
  const filename = path.join(DIST, 'bundle', id);
  const bytecode = path.join(DIST, `bytecode-${process.version}-${process.arch}`, id);
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
  const exports = {};
  loaded.set(id, exports);
  script.runInThisContext()(exports, loadLazily, filename);
  return exports;
}

/** A library that few commands use is loaded when they first do. */
function loadLazily(id: string): unknown {
  if (!id.startsWith('./lazy-')) return load(id);
  return new Proxy({}, { get: (_target, name) => Reflect.get(load(id) as object, name) });
}

const command = process.argv.slice(2).find((it) => !it.startsWith('-')) ?? '';
if (!['serve', 'run', 'backup', 'restore'].includes(command) || !existsSync(FULL))
  load('./command.js');
else await import(new URL('../full/command.js', import.meta.url).href);
