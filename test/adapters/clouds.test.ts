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

/** A stand-in for Vertex and for Google's token service. */
async function vertex(respond) {
  const { url, requests } = await loopback((request, response) =>
    request.url === '/token'
      ? response
          .setHeader('content-type', 'application/json')
          .end('{"access_token":"dummy-token","expires_in":3600}')
      : respond(JSON.parse(request.body), response),
  );
  const account = {
    type: 'external_account',
    audience: 'dummy',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/token`,
    credential_source: { file: join(folderWith({ subject: 'dummy' }), 'subject') },
  };
  const file = join(folderWith({ account: JSON.stringify(account) }), 'account');
  return { variables: vertexAt(url, file), requests };
}

test('Vertex gets a token from the credentials file, and streams the answer', async () => {
  const { variables, requests } = await vertex((_body, response) =>
    response.end(asStream(eventsOf({ count: 2 }))),
  );

  expect(await ask(variables)).toEqual({ count: 2 });
  expect(requests.at(-1)).toMatchObject({
    url: '/projects/shop/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict',
    headers: { authorization: 'Bearer dummy-token' },
  });
});

const POLICY =
  'Organization Policy constraint constraints/vertexai.allowedPartnerModelFeatures violated for `projects/123456789012` attempting to use a disallowed feature structured_outputs for Partner model claude-sonnet-5-6. Please contact your organization administrator to fix this violation by adding `publishers/anthropic/models/claude-sonnet-5-6:structured_outputs` to the allowed values.';
const forbid = (response) =>
  response.writeHead(400).end(JSON.stringify([{ error: { code: 400, message: POLICY } }]));

test.each(['{"count": 2}', 'Here:\n```json\n{"count": 2}\n```'])(
  'where Vertex forbids structured outputs, the prompt holds the schema, and %j is read',
  async (text) => {
    const { variables, requests } = await vertex((body, response) =>
      body.output_config
        ? forbid(response)
        : response.end(asStream(eventsOf({ stopReason: 'end_turn', text }))),
    );

    expect(await ask(variables)).toEqual({ count: 2 });
    expect(JSON.parse(requests.at(-1).body).system.at(-1).text).toContain('"required":["count"]');
  },
);

test("the remedy at the end of Vertex's error is shown", async () => {
  const { variables } = await vertex((_body, response) => forbid(response));

  await expect(ask(variables)).rejects.toThrow(POLICY);
});

test.each([bedrockAt, vertexAt])('missing credentials are named as such (%#)', async (cloudAt) => {
  const { url, requests } = await loopback((_request, response) => response.end());

  await expect(ask(cloudAt(url, join(folderWith(), 'missing')))).rejects.toMatchObject({
    fault: 'unauthorised',
    message: expect.stringContaining('No credentials were found'),
  });
  expect(requests).toEqual([]);
});
