import { expect, test } from 'vitest';
import { redact } from '../../../src/core/evidence/redact.ts';

test.each([
  [`token ghp_${'a1B2'.repeat(9)}`, 'token [redacted]'],
  ['postgres://app:hunter2@db/shop', 'postgres://[redacted]@db/shop'],
  ['Authorization: Bearer abcdef0123456789', 'Authorization: Bearer [redacted]'],
  ['DB_PASSWORD=hunter2 make', 'DB_PASSWORD=[redacted] make'],
  ['-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- ok', '[redacted] ok'],
  ['mail dev@example.com', 'mail [e-mail]'],
  [String.raw`/home/dev/x /Users/dev/y C:\Users\dev\z`, String.raw`~/x ~/y ~\z`],
])('%j is redacted', (text, expected) => {
  expect(redact(text)).toBe(expected);
});

test.each([
  'git@github.com:acme/shop.git',
  'npm i zod@4.1.0',
  'DB_PASSWORD=$PASSWORD',
  'src/home/page.ts',
])('%j survives', (text) => expect(redact(text)).toBe(text));
