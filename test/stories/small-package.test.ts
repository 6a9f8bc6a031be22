import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { joiningLines } from '../../src/core/report/joining.ts';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { decisionOn, servedAnthropic } from '../support/fake-anthropic.ts';
import { awsFrame, bedrockAt, vertex } from '../support/fake-clouds.ts';
import { loopback } from '../support/loopback.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';

/** The small package, unpacked where no node_modules can stand in for what it lacks. */
function unpacked() {
  const folder = folderWith();
  execFileSync('tar', ['-xzf', 'dist/client.tgz', '-C', folder, '--strip-components=1']);
  const transcripts = folderWith(asFiles(sessions(3, failsThenWorks('npm test', 'pnpm test'))));
  const options = { main: join(folder, 'dist/cli/main.js'), cwd: folderWith({ 'AGENTS.md': '' }) };
  return { folder, transcripts, options };
}

test("it is small, needs nothing, and has its libraries' licences and none of the server's", () => {
  const { folder } = unpacked();
  const textOf = (path) => readFileSync(join(folder, path), 'utf8');
  const files = readdirSync(folder, { recursive: true }).map((it) => statSync(join(folder, it)));

  expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(15e6);
  expect(textOf('package.json')).not.toMatch(/"(?:\w*dependencies|scripts)"/i);
  expect(existsSync(join(folder, 'LICENSE'))).toBe(true);
  expect(textOf('dist/licences.txt')).toMatch(/^# @anthropic-ai\/sdk, .*\n\n\s*\w/m);
  expect(textOf('dist/licences.txt')).not.toMatch(
    /^# (?:probot|bullmq|kysely|pg|@electric-sql)\b/m,
  );
});

test.each(['serve', 'run', 'backup x', 'restore x'])('`%s` says how to get it', async (command) => {
  expect(await harnessmith(command.split(' '), unpacked().options)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: This is the small package.*\n +npm pack .*\n$/),
  });
});

const streamFor = (body) => decisionOn(body, {}).response[1];
const PROVIDERS = {
  anthropic: async () => (await servedAnthropic({})).env,
  async bedrock() {
    const { url } = await loopback(({ body }, response) => {
      const events = streamFor(JSON.parse(body)).match(/(?<=^data: ).*/gm);
      response.setHeader('content-type', 'application/vnd.amazon.eventstream');
      response.end(Buffer.concat(events.map((it) => awsFrame(JSON.parse(it)))));
    });
    const profile = '[default]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n';
    return { ...bedrockAt(url), HOME: folderWith({ '.aws/credentials': profile }) };
  },
  vertex: async () => (await vertex((body, response) => response.end(streamFor(body)))).variables,
};
// Neither cloud's package may look for credentials at a metadata address.
const NO_METADATA = {
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  GOOGLE_CLOUD_PROJECT: 'shop',
};

test.each(Object.keys(PROVIDERS))('it scans with a model on %s', async (provider) => {
  const { transcripts, options } = unpacked();
  const env = { ...NO_METADATA, ...(await PROVIDERS[provider]()) };

  const scan = await harnessmith(['scan', transcripts, '--model', '--json'], { ...options, env });

  expect(scan).toMatchObject({ status: 0 });
  expect(scan.json().modelTokens).toBeGreaterThan(0);
});

test('it answers over MCP', async () => {
  const { transcripts, options } = unpacked();
  const client = new Client({ name: 'test', version: '1' });
  const [args, env] = [[options.main, 'mcp', transcripts], { HOME: folderWith() }];
  const { cwd } = options;
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, cwd }));
  onTestFinished(() => client.close());

  const { content } = await client.callTool({ name: 'status', arguments: {} });

  expect(content[0].text).toContain('pnpm test');
});

test('the lines to paste hold nothing of the address that a shell would act on', () => {
  expect(joiningLines('https://smith.example/a b;$(x)/?q#h')).toMatchInlineSnapshot(`
    "npm install --global --allow-remote=all https://smith.example/a%20b%3b%24%28x%29/client.tgz
    harnessmith login https://smith.example/a%20b%3b%24%28x%29"
  `);
});

test('the lines to paste use plain http only on this machine', () => {
  expect(joiningLines('http://smith.example')).not.toContain('http:');
  expect(joiningLines('http://localhost:3000')).not.toContain('https:');
});
