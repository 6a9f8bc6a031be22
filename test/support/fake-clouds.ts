import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { folderWith } from './cli.ts';
import { loopback } from './loopback.ts';

export const bedrockAt = (url) => ({ MODEL_PROVIDER: 'bedrock', ANTHROPIC_BEDROCK_BASE_URL: url });
export const vertexAt = (url, credentials) => ({
  MODEL_PROVIDER: 'vertex',
  CLOUD_ML_REGION: 'global',
  ANTHROPIC_VERTEX_PROJECT_ID: 'shop',
  ANTHROPIC_VERTEX_BASE_URL: url,
  GOOGLE_APPLICATION_CREDENTIALS: credentials,
});

/** One event in AWS's binary framing: two lengths, a checksum, a header, the body, a checksum. */
export function awsFrame(event) {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
  const checked = (...parts) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
  const headers = Buffer.from('\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event');
  const body = Buffer.from(JSON.stringify({ bytes: btoa(JSON.stringify(event)) }));
  const lengths = checked(word(16 + headers.length + body.length), word(headers.length));
  return checked(lengths, headers, body);
}

/** A stand-in for Vertex and for Google's token service. */
export async function vertex(respond) {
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
