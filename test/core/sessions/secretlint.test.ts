import { lintSource } from '@secretlint/core';
import { creator } from '@secretlint/secretlint-rule-preset-recommend';
import { expect, test } from 'vitest';
import { redact } from '../../../src/core/sessions/redact.ts';
import { body, HARMLESS, SECRETS } from '../../support/secrets.ts';

const rules = [{ id: '@secretlint/secretlint-rule-aws', options: { enableIDScanRule: true } }];
const config = { rules: [{ id: creator.meta.id, rule: creator, rules }] };

async function findingsIn(content) {
  const source = { content, filePath: 'output.txt', contentType: 'text' };
  return (await lintSource({ source, options: { config } })).messages.map((it) => it.message);
}

/** One for each of secretlint's patterns for text. */
const SAMPLES = [
  ...['AKIA', 'ASIA', 'A3TX', 'AROA', 'AIDA'].map((it) => it + body(16, 'QZ7XW3')),
  `AWS_SECRET_ACCESS_KEY=${body(40)}`,
  ...['ghp', 'gho', 'ghu', 'ghs', 'ghr', 'npm'].map((it) => `${it}_${body(36)}`),
  `github_pat_${body(82)}`,
  ...['xoxb', 'xoxp', 'xapp'].map((it) => `${it}-1-${body(12)}-${body(24)}`),
  `https://hooks.slack.com/services/T${body(8)}/B${body(8)}/${body(24)}`,
  `sk-${body(20)}T3BlbkFJ${body(20)}`,
  `sk-svcacct-${body(74)}T3BlbkFJ${body(74)}`,
  `sk-ant-api03-${body(93)}AA`,
  `lin_api_${body(40)}`,
  `SG.${body(22)}.${body(43)}`,
  `shpat_${body(32)}`,
  `ops_${btoa(JSON.stringify({ secretKey: body(90) }))}`,
  ...['https', 'ftp', 'mongodb+srv', 'mysql', 'postgres'].map(
    (it) => `${it}://app:${body(14)}@db.corp.example/shop`,
  ),
  `-----BEGIN RSA PRIVATE${' '}KEY-----\nMII${body(300)}\n-----END RSA PRIVATE KEY-----`,
];
const PLACES = ['…', 'x=…', '{"a":"b\\n…"}', '{"a":"b\\t…"}', 'backup_….txt', 'x%20…', '値は…です'];

test.each(SAMPLES)('secretlint finds nothing once sample %# is redacted', async (sample) => {
  const text = PLACES.map((place) => place.replace('…', sample)).join('\n');

  expect(await findingsIn(text)).not.toEqual([]);
  expect(await findingsIn(redact(text))).toEqual([]);
});

test('secretlint agrees on our own samples, and on what is harmless', async () => {
  const redacted = Object.values(SECRETS).map(([text]) => redact(text));

  expect(await findingsIn([...redacted, ...HARMLESS].join('\n'))).toEqual([]);
});
