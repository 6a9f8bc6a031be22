import { expect, test } from 'vitest';
import { redact } from '../../../src/core/sessions/redact.ts';
import { HARMLESS, SECRETS } from '../../support/secrets.ts';
import { asks, claudeCode, fails, read, uses } from '../../support/transcripts.ts';

test.each(Object.entries(SECRETS))(
  'removes a %s, and a second pass changes nothing',
  (_kind, [text, secret]) => {
    const redacted = redact(`before ${text}\nafter`);

    expect(redacted).not.toContain(secret);
    expect(redacted).toMatch(/^before [^]*\nafter$/);
    expect(redact(redacted)).toBe(redacted);
  },
);

test.each(HARMLESS)('%j survives', (text) => {
  expect(redact(text)).toBe(text);
});

test('a secret is removed also where the text is cut, coloured, or an argument of its own', async () => {
  const [key] = SECRETS['GitHub token'];
  const acrossTheCut = Array.from({ length: 9 }, (_, n) =>
    asks(`${'x '.repeat(980 + n * 2)}${key} ${'y '.repeat(9000)}`),
  );
  const steps = [
    ...acrossTheCut,
    fails('env', `error: \x1b[1m${key.slice(0, 9)}\x1b[0m${key.slice(9)}`),
    fails('pull', `error: 50%\r${key}`),
    uses('login', { password: 'opensesame' }),
  ];

  expect(JSON.stringify(await read(claudeCode(steps)))).not.toMatch(/ghp_|opensesame/);
});
