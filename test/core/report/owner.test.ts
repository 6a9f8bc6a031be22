import { expect, test } from 'vitest';
import { NO_WISHES } from '../../../src/core/proposals/proposal.ts';
import { coverageOf } from '../../../src/core/report/dashboard.ts';
import { ownerStatus, summaryOf } from '../../../src/core/report/owner.ts';
import { blaming, harnessOf, weaknessesIn } from '../../support/analysis.ts';
import { failsThenWorks, sessions } from '../../support/transcripts.ts';

/** A repository in which `command` is not found, and a model has given that a sign. */
async function repository(name, command, sign, { isMuted = false } = {}) {
  const model = blaming(sign, { verdict: 'tell' }, `Agents in ${name} lack a tool`);
  const weaknesses = await weaknessesIn(
    sessions(3, failsThenWorks(command, 'make check')),
    {},
    model,
  );
  const facts = {
    harness: await harnessOf({}),
    weaknesses,
    proposals: [],
    standings: new Map(),
    wishes: { ...NO_WISHES, muted: isMuted ? weaknesses.map(({ identity }) => identity) : [] },
    audience: { sessionCount: 3 },
  };
  return {
    owner: 'acme',
    name,
    summary: summaryOf(facts, coverageOf([], new Date())),
    savings: [],
  };
}

test('a weakness is shared however its sign is worded, but not with another command or when muted', async () => {
  const { text } = ownerStatus('acme', [
    await repository('api', 'pytest', { command: 'pytest' }),
    await repository('docs', 'mkdocs build', { output: 'command not found' }),
    await repository('jobs', 'pytest -q', { output: 'pytest: command not found' }),
    { owner: 'acme', name: 'new', summary: null, savings: null },
    await repository('old', 'pytest', { command: 'pytest' }, { isMuted: true }),
    await repository('web', 'pytest tests', { command: 'pytest', output: 'not found' }),
  ]);

  expect(text.replace(/`\w{8}`/g, '`ID`')).toMatchInlineSnapshot(`
    "| Repository | Sessions | People | Last upload | Pull request | Saved (estimate) | Needs a person |
    | --- | --- | --- | --- | --- | --- | --- |
    | \`api\` | 3 | 0 | never |  |  | Agents in api lack a tool |
    | \`docs\` | 3 | 0 | never |  |  | Agents in docs lack a tool |
    | \`jobs\` | 3 | 0 | never |  |  | Agents in jobs lack a tool |
    | \`new\` |  |  | not looked at yet |  |  |  |
    | \`old\` | 3 | 0 | never |  |  |  |
    | \`web\` | 3 | 0 | never |  |  | Agents in web lack a tool |

    ### Shared weaknesses

    These may belong in a shared setting, or in each person's own instructions.

    - In 3 repositories:
      - **Agents in api lack a tool.** \`api\` (\`ID\`, for a person)
      - **Agents in jobs lack a tool.** \`jobs\` (\`ID\`, for a person)
      - **Agents in web lack a tool.** \`web\` (\`ID\`, for a person)"
  `);
});
