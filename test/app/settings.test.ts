import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { environmentSchema, readSettings } from '../../src/app/settings.ts';
import { APP } from '../support/github/fake-github.ts';

test('with nothing set, the server is local and embedded', () => {
  expect(readSettings({ PORT: '' })).toMatchObject({
    HOST: '127.0.0.1',
    PORT: 3000,
    database: { url: undefined },
  });
});

test.each([
  [{ PORT: 'http' }, 'PORT: must be a port number'],
  [{ PRIVATE_KEY: 'hunter2' }, 'PRIVATE_KEY: must be'],
  [{ ALLOWED_OWNERS: 'acme/shop' }, 'ALLOWED_OWNERS: must be names of accounts'],
  [{ CHECKPOINT_REPOSITORIES: 'acme/shop' }, 'CHECKPOINT_REPOSITORIES: must be pairs'],
  [{ APP_ID: '1' }, 'PRIVATE_KEY and WEBHOOK_SECRET must be set too'],
  [{ DATABASE_URL: 'mysql://db' }, 'DATABASE_URL: must start with postgres://'],
  [{ MODEL_PROVIDER: 'azure' }, 'MODEL_PROVIDER must be'],
  [{ MODEL_PROVIDER: 'vertex' }, 'needs CLOUD_ML_REGION'],
  [{ REDIS_URL: 'redis://cache' }, 'without DATABASE_URL'],
])('%j is refused by name', (variables, message) => {
  expect(() => readSettings(variables)).toThrow(message);
});

test.each([APP.pem, APP.pem.replaceAll('\n', '\\n'), btoa(APP.pem)])(
  'reads private key form %#',
  (PRIVATE_KEY) => {
    expect(
      readSettings({ APP_ID: '1', WEBHOOK_SECRET: 's', PRIVATE_KEY }).credentials.privateKey,
    ).toBe(APP.pem);
  },
);

test.each(Object.keys(environmentSchema.shape))('%s is documented', (name) => {
  expect(readFileSync('docs/reference.md', 'utf8')).toContain(`\`${name}\``);
});
