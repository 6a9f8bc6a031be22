import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { anthropicModel } from '../../src/adapters/anthropic.ts';
import { readSettings } from '../../src/app/settings.ts';
import { folderWith } from '../support/cli.ts';
import { asStream, eventsOf } from '../support/fake-anthropic.ts';
import { loopback } from '../support/loopback.ts';

const AWS_KEYS = { AWS_ACCESS_KEY_ID: 'dummy-id', AWS_SECRET_ACCESS_KEY: 'dummy-secret' };

// Neither package may look for credentials in a real home or at a metadata address.
beforeEach(() => {
  vi.stubEnv('HOME', folderWith());
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  vi.stubEnv('METADATA_SERVER_DETECTION', 'none');
  vi.stubEnv('GOOGLE_CLOUD_PROJECT', 'shop');
});
afterEach(() => vi.unstubAllEnvs());

function ask(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const model = anthropicModel(readSettings(variables).model, () => {});
  return model({ job: 'label', input: 'Well?', answer: z.object({ count: z.number() }) });
}

const bedrockAt = (url) => ({ MODEL_PROVIDER: 'bedrock', ANTHROPIC_BEDROCK_BASE_URL: url });
const vertexAt = (url, credentials) => ({
  MODEL_PROVIDER: 'vertex',
  CLOUD_ML_REGION: 'global',
  ANTHROPIC_VERTEX_PROJECT_ID: 'shop',
  ANTHROPIC_VERTEX_BASE_URL: url,
  GOOGLE_APPLICATION_CREDENTIALS: credentials,
});

/** One event in AWS's binary framing: two lengths, a checksum, a header, the body, a checksum. */
function awsFrame(event) {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
  const checked = (...parts) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
  const headers = Buffer.from('\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event');
  const body = Buffer.from(JSON.stringify({ bytes: btoa(JSON.stringify(event)) }));
  const lengths = checked(word(16 + headers.length + body.length), word(headers.length));
  return checked(lengths, headers, body);
}

test("a cloud's own variables switch nothing on", () => {
  expect(readSettings({ ...AWS_KEYS, CLOUD_ML_REGION: 'global' }).model).toBeUndefined();
});

test('Bedrock gets a signed request, and streams the answer', async () => {
  const { url, requests } = await loopback((_request, response) =>
    response
      .writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' })
      .end(Buffer.concat(eventsOf({ count: 2 }).map(awsFrame))),
  );

  expect(await ask({ ...bedrockAt(url), ...AWS_KEYS, ANTHROPIC_API_KEY: 'unrelated' })).toEqual({
    count: 2,
  });
  expect(requests[0].url).toBe(
    '/model/global.anthropic.claude-sonnet-5-6/invoke-with-response-stream',
  );
  expect(requests[0].headers.authorization).toContain('Credential=dummy-id/');
  expect(JSON.stringify(requests)).not.toContain('unrelated');
});

test("Bedrock's 400 shows its message", async () => {
  const { url } = await loopback((_request, response) =>
    response.writeHead(400).end('{"message":"No such model."}'),
  );

  await expect(ask({ ...bedrockAt(url), ...AWS_KEYS })).rejects.toThrow('request: No such model.');
});

test('Vertex gets a token from the credentials file, and streams the answer', async () => {
  const { url, requests } = await loopback((request, response) =>
    request.url === '/token'
      ? response
          .setHeader('content-type', 'application/json')
          .end('{"access_token":"dummy-token","expires_in":3600}')
      : response.end(asStream(eventsOf({ count: 2 }))),
  );
  const account = {
    type: 'external_account',
    audience: 'dummy',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/token`,
    credential_source: { file: join(folderWith({ subject: 'dummy' }), 'subject') },
  };
  const file = join(folderWith({ account: JSON.stringify(account) }), 'account');

  expect(await ask(vertexAt(url, file))).toEqual({ count: 2 });
  expect(requests.at(-1)).toMatchObject({
    url: '/projects/shop/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict',
    headers: { authorization: 'Bearer dummy-token' },
  });
});

test.each([bedrockAt, vertexAt])('missing credentials are named as such (%#)', async (cloudAt) => {
  const { url, requests } = await loopback((_request, response) => response.end());

  await expect(ask(cloudAt(url, join(folderWith(), 'missing')))).rejects.toMatchObject({
    fault: 'unauthorised',
    message: expect.stringContaining('No credentials were found'),
  });
  expect(requests).toEqual([]);
});
