const banner = `// The Harnessmith guard. Coding agents run it as a hook, and it enforces rules.json beside it.
// It uses only Node's built-ins and no network. If anything goes wrong, it lets the call pass.
// Generated: change rules.json instead, and try that with \`harnessmith check\`.`;

export default [
  // The one readable file that is committed to users' repositories.
  {
    input: 'src/guard/main.ts',
    platform: 'node',
    output: { file: 'dist/guard.cjs', format: 'cjs', banner, minify: false },
  },
  // What every command loads first, in one file, since each further file delays the start.
  {
    input: 'dist/cli/main.js',
    platform: 'node',
    external: (id) => id.startsWith('../'),
    output: { file: 'dist/cli/main.js', minify: true },
  },
];
