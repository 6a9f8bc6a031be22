import { expect, test } from 'vitest';
import { TooLargeError } from '../../../src/core/base/input-error.ts';
import { parseBoundedJson } from '../../../src/core/sessions/bounded-json.ts';

const objects = (count) => Array.from({ length: count }, () => '{}').join();

test('a million objects and lists are read, and one more is refused', () => {
  expect(parseBoundedJson(`[${objects(999_999)}]`)).toHaveLength(999_999);
  expect(() => parseBoundedJson(`[${objects(1_000_000)}]`)).toThrow(TooLargeError);
});

test('brackets inside a string do not count, also after an escaped quote', () => {
  const text = `"${objects(1_100_000)}`;

  expect(parseBoundedJson(JSON.stringify([text]))[0]).toHaveLength(text.length);
});

test('a string that ends in a backslash hides nothing after it', () => {
  expect(() => parseBoundedJson(`["\\\\",${objects(1_100_000)}]`)).toThrow(TooLargeError);
});
