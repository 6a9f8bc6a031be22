import fc from 'fast-check';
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

test.each([
  ['postgres://app:p@ss/1@db.internal:5432/shop', 'postgres://[redacted]/shop'],
  ['postgresql+asyncpg://app@db.corp.example/shop', 'postgresql+asyncpg://[redacted]/shop'],
  ['jdbc:mysql://10.1.2.3:3306/shop', 'jdbc:mysql://[redacted]/shop'],
  ['mongodb://app:pw@a.corp:1,b.corp:2/shop', 'mongodb://[redacted]/shop'],
  ['redis://:pw@[fd00::1]:6379', 'redis://[redacted]'],
  ['postgres://app:pw@localhost:5433/shop', 'postgres://[redacted]@localhost:5433/shop'],
  ['PASSWORD=a1&&npm test', 'PASSWORD=[redacted]&&npm test'],
  ['curl "localhost/a?token=a1&page=2"', 'curl "localhost/a?token=[redacted]&page=2"'],
  ['Password=a1;Initial Catalog=shop', 'Password=[redacted];Initial Catalog=shop'],
])('%j becomes %j', (text, expected) => {
  expect(redact(text)).toBe(expected);
  expect(redact(expected)).toBe(expected);
});

test('a secret goes under any name, separator and quote, and its surroundings stay', () => {
  const oneOf = (choices) => fc.constantFrom(...choices.split('|'));
  const name = fc
    .tuple(
      oneOf('|DB_|OPENAI_|my-app-|spring.datasource.'),
      oneOf('PASSWORD|password|Passwd|API_KEY|apiKey|api-key|SECRET|client_secret|TOKEN|SMTP_PASS'),
      oneOf('|2|_2|_PROD|_staging|_V2|_OLD_1'),
    )
    .map((parts) => parts.join(''));
  const gap = oneOf('| |    |\t|\t\t');
  const quote = oneOf('|"|\'|`|\\"');
  const label = fc.oneof(
    fc
      .tuple(quote, name, gap, oneOf('=|:|:=|?=|+=|=>'), gap)
      .map(([mark, it, ...sign]) => mark + it + mark + sign.join('')),
    fc
      .tuple(oneOf('**N:** |**N**: |env["N"] = |{"name":"N","value":|- name: N\n  value: '), name)
      .map(([form, it]) => form.replace('N', it)),
  );
  const start = oneOf('|-|ab&|a;|x#|p@|!|/|a<');
  const secret = fc.stringMatching(/^[A-Z][a-z]\d[A-Za-z\d]{8,30}$/);

  fc.assert(
    fc.property(label, quote, start, secret, (label, mark, start, secret) => {
      const redacted = redact(`before ${label}${mark}${start}${secret}${mark} after`);

      expect(redacted).not.toContain(secret.slice(-8));
      expect(redacted).toMatch(/^before [^]*\[redacted\]"? after$/);
      expect(redact(redacted)).toBe(redacted);
    }),
    { seed: 16, numRuns: 5000 },
  );
});

test.each([
  ['password:hunter_two2', 'hunter'],
  ['x-api-key:abcd-efgh-ijkl', 'efgh'],
  ['POSTGRES_PASSWORD: super_secret_pw', 'super'],
  ['password: SuperSecretPw', 'Super'],
  ...[
    "DB_PASSWORD='$K'",
    "DB_PASSWORD='(K)'",
    'PASSWORD=ab&!K',
    'PASSWORD=&K',
    'dbPass = "K"',
    'apiKeyEu: "K"',
    '"password":\n  "K"',
    'password: |\n  K',
  ].map((it) => [it.replace(/K(?!ey)/, 'Zq8xT3vLm9Rw2'), 'Zq8x']),
])('%j loses its secret', (text, secret) => {
  expect(redact(text)).not.toContain(secret);
});
