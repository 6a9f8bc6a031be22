import { expect, test } from 'vitest';
import { CAPTURE_HOOKS, HOOKED_AGENTS, withHooks } from '../../../src/core/harness/wiring.ts';

const wire = (text, agent = 'claude-code') => withHooks(agent, CAPTURE_HOOKS, text);

function isOnlyInsertedInto(before, after) {
  let at = 0;
  for (const character of after) if (character === before[at]) at++;
  return at === before.length;
}

test.each(HOOKED_AGENTS)(
  'wiring %s gives well-laid-out JSON, and a second time changes nothing',
  (agent) => {
    const wired = wire(undefined, agent);

    expect(wired).toBe(`${JSON.stringify(JSON.parse(wired), null, 2)}\n`);
    expect(wire(wired, agent)).toBe(wired);
  },
);

test.each([
  '{"model":"opus"}',
  '\uFEFF{\r\n\t"permissions": { "allow": ["a",   "b"] } // ours\r\n}',
  '{\n  "hooks": {\n    "SessionEnd": [{ "hooks": [{ "command": "./bye" }] },],\n  },\n}\n',
])('%j keeps every character', (before) => {
  const after = wire(before);

  expect(isOnlyInsertedInto(before, after)).toBe(true);
  expect(after.match(/harnessmith hook/g)).toHaveLength(2);
  expect(wire(after)).toBe(after);
});

test('our hook goes after those that are there', () => {
  const { hooks } = JSON.parse(wire('{"hooks": {"SessionEnd": [{"hooks": []}]}}'));

  expect(hooks.SessionEnd.map((entry) => entry.hooks.length)).toEqual([0, 1]);
});

test.each([
  ['{\n"hooks": {', 'Line 2 is not valid JSON'],
  ['{"hooks": []}', '"hooks" should be an object'],
])('%j is refused', (text, cause) => {
  expect(() => wire(text)).toThrow(cause);
});
