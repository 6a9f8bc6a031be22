import { defineConfig } from 'vitest/config';

// Optimising PGlite's WebAssembly takes more time than it saves in a test.
const QUICK_WASM = '--liftoff-only';

// No test mocks a module, so the files share their imports, which saves a third of the time.
const QUICK = { isolate: false, execArgv: [QUICK_WASM] };

// Vite adds the condition `development`, for which some libraries have a far slower build.
const asForUsers = {
  name: 'as-for-users',
  configResolved: ({ ssr }) => void (ssr.resolve.conditions = ['node']),
};

// A project that extended the root would ignore --maxWorkers.
const project = (name, options) => ({
  plugins: [asForUsers],
  test: {
    name,
    setupFiles: 'test/support/setup.ts',
    testTimeout: 60_000,
    hookTimeout: 120_000,
    ...options,
  },
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/shared-cache.ts',
    // On two cores, a third worker fills the time that the others spend waiting.
    maxWorkers: 3,
    projects: [
      project('tests', { include: ['test/**/*.test.ts'], exclude: ['test/stories'], ...QUICK }),
      // The long scenarios, which take three times as long as `npm test`.
      project('stories', { include: ['test/stories/*.test.ts'], ...QUICK }),
      // These drive other people's programs, so only .ci/run includes them.
      project('checks', { include: ['test/checks/*.check.ts'], execArgv: [QUICK_WASM] }),
      // These take minutes and print figures. .ci/drill gives them their servers.
      project('drills', { include: ['test/drills/*.drill.ts'], testTimeout: 30 * 60_000 }),
    ],
  },
});
