import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clipMiddle } from '../../../src/core/base/text.ts';
import { redact } from '../../../src/core/sessions/redact.ts';
import { Scrubber } from '../../../src/core/sessions/scrub.ts';
import { HARMLESS, SECRETS } from '../../support/secrets.ts';

const secrets = Object.values(SECRETS).map(([text]) => text);
const expected = (text: string, limit: number): string => clipMiddle(redact(text).trim(), limit);

test('what is kept of a long text is what redacting all of it would give', () => {
  const part = fc.oneof(
    fc.constantFrom(...secrets, ...HARMLESS),
    fc.constantFrom('\n', ' ', '\n\n'),
  );
  fc.assert(
    fc.property(
      fc.array(part, { size: 'medium' }),
      fc.integer({ min: 20, max: 400 }),
      (parts, limit) => {
        const text = parts.join('');

        expect(new Scrubber().text(text, limit)).toBe(expected(text, limit));
      },
    ),
    { numRuns: 500 },
  );
});

test.each(secrets.filter((text) => text.includes('\n')))(
  '%j is redacted wherever the cut falls',
  (secret) => {
    for (let length = 0; length < 120; length++) {
      const [near, far] = ['x'.repeat(length), 'y\n'.repeat(200)];
      for (const text of [`${near}\n${secret}\n${far}`, `${far}${secret}\n${near}`])
        expect(new Scrubber().text(text, 100)).toBe(expected(text, 100));
    }
  },
);
