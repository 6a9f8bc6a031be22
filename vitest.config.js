import { defineConfig } from 'vitest/config';

// Optimising PGlite's WebAssembly takes more time than it saves in a test.
const QUICK_WASM = '--liftoff-only';

// No test mocks a module, so the files share their imports, which saves a third of the time.
const QUICK = { isolate: false, execArgv: [QUICK_WASM] };

const project = (name, files) => ({ extends: true, test: { name, ...files } });

export default defineConfig({
  test: {
    globalSetup: 'test/support/shared-cache.ts',
    setupFiles: 'test/support/setup.ts',
    // A scenario spends a third of its time waiting for the queue.
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 120_000,
    projects: [
      project('tests', { include: ['test/**/*.test.ts'], exclude: ['test/stories'], ...QUICK }),
      // The long scenarios, which would double the time of `npm test`.
      project('stories', { include: ['test/stories/*.test.ts'], ...QUICK }),
      // These drive other people's programs, so only .ci/run includes them.
      project('checks', { include: ['test/checks/*.check.ts'] }),
      // These take minutes and print figures. .ci/drill gives them their servers.
      project('drills', { include: ['test/drills/*.drill.ts'], testTimeout: 30 * 60_000 }),
    ],
  },
});
