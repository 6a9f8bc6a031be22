import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { anthropicModel } from '../../src/adapters/anthropic.ts';
import { readSettings } from '../../src/app/settings.ts';
import { folderWith } from '../support/cli.ts';
import { asStream, eventsOf } from '../support/fake-anthropic.ts';
import { awsFrame, bedrockAt, vertex, vertexAt } from '../support/fake-clouds.ts';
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
