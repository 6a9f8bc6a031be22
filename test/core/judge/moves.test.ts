import { applyPatch, parsePatch } from 'diff';
import { expect, test } from 'vitest';
import { wayBackFrom } from '../../../src/core/harness/move.ts';
import { ModelError } from '../../../src/core/model.ts';
import { describePullRequest } from '../../../src/core/report/pull-request.ts';
import {
  filesAfter,
  groundsOf,
  harnessOf,
  inputsOf,
  judged,
  modelOf,
  weaknessesIn,
} from '../../support/analysis.ts';
import {
  ADVICE,
  badReleases,
  citing,
  instructions,
  MOVED,
  moving,
  POINTER,
  releasing,
  testing,
  TO,
} from '../../support/moves.ts';
import { codex, failsThenWorks, nextTime, sessions, works } from '../../support/transcripts.ts';

const FILES = { 'CLAUDE.md': instructions(), 'deploy/run.sh': '', 'web/AGENTS.md': 'Hello.\n' };
const SESSIONS = testing();
const movesIn = async (files, answers = moving(), transcripts = SESSIONS, writtenAt?) =>
  (await weaknessesIn(transcripts, files, answers, writtenAt)).filter(
    ({ change }) => change?.edit.kind === 'move',
  );
const to = (path, more = {}) =>
  moving({ to: path, pointer: `To release, read \`${path}\`.`, ...more });

test('a section that few sessions need moves, after any change that answers a mistake', async () => {
  const mistakes = sessions(3, failsThenWorks('python seed.py', 'python3 seed.py'));
  const [first, move] = await weaknessesIn([...SESSIONS, ...mistakes], FILES, moving());

  expect(first.change.edit.kind).toBe('add');
  expect(await filesAfter(move.change, FILES)).toEqual({ 'CLAUDE.md': MOVED, [TO]: releasing() });
  expect(applyPatch(FILES['CLAUDE.md'], parsePatch(move.change.diff)[0])).toBe(MOVED);
  expect(
    describePullRequest(move, move.change, { sessionCount: 23, to: 'public', modelUse: 'full' }),
  ).toMatchInlineSnapshot(`
    {
      "body": "This saves about 1,426 of 5,860 tokens in each session of Claude Code. "Releasing" is always loaded, and 0 of the 23 sessions read touched a file or ran a command that it names.

    \`\`\`diff
    @@ Releasing
    -(the text of .agents/on-demand/releasing.md)
    +Before you release, read \`.agents/on-demand/releasing.md\`.
    \`\`\`

    The text goes to \`.agents/on-demand/releasing.md\`, byte for byte. If agents start to get wrong what it says, I will propose to move it back.

    Merge to approve. Close it and I will not propose it again.",
      "title": "CLAUDE.md: load "Releasing" only on demand",
    }
  `);
});

test.each([
  ['a document', TO, {}, ''],
  ['a nested file', 'deploy/CLAUDE.md', {}, ''],
  [
    'a rule',
    '.claude/rules/release.md',
    { paths: ['deploy/**'] },
    '---\npaths:\n  - "deploy/**"\n---\n\n',
  ],
  [
    'a skill',
    '.claude/skills/release/SKILL.md',
    {},
    '---\nname: release\ndescription: "To release, read `.claude/skills/release/SKILL.md`."\n---\n\n',
  ],
])(
  '%s takes the bytes from every copy, and gives them back',
  async (_kind, path, more, opening) => {
    const crlf = (text) => text.replaceAll('\n', '\r\n');
    const copies = {
      'CLAUDE.md': crlf(instructions()),
      'AGENTS.md': crlf(`${instructions()}More.`),
    };
    const [{ change }] = await movesIn({ ...FILES, ...copies }, to(path, more));

    const after = await filesAfter(change, { ...FILES, ...copies });
    expect(after[path]).toBe(crlf(opening + releasing()));
    expect(after['AGENTS.md']).toBe(`${after['CLAUDE.md']}More.`);
    const edit = wayBackFrom(path, await harnessOf(after));
    expect(await filesAfter({ edit }, after)).toEqual({ ...copies, [path]: '' });
  },
);

async function isOffered(files, transcripts) {
  const model = modelOf({});
  await judged(await groundsOf(transcripts, { ...FILES, ...files }), model);
  return inputsOf(model, 'move').join().includes('\n## Releasing\n');
}
const withLine = (line) => ({ 'CLAUDE.md': instructions(releasing(`\n${line}\n`)) });
const settings = (text) => ({ '.github/harnessmith.yml': text });

test.each([
  ['19 sessions', {}, SESSIONS.slice(1)],
  ['few tokens', { 'CLAUDE.md': releasing() }],
  ['a file that the agent in use does not load', {}, testing(20, codex)],
  ['a section that many need', {}, [...SESSIONS, ...sessions(7, [works('make release')])]],
  ['a section that names nothing', { 'CLAUDE.md': instructions().replace(ADVICE, '') }],
  ['settings without it', settings('changes: [amend, add, hook, remove, compress, agent]')],
  ['a required section', settings('requiredSections: [Releasing]')],
  ['a prohibition', withLine('- **Never** release on a Friday.')],
  ['a polite prohibition', withLine('Please do not release on a Friday.')],
  ['a prohibition for agents', withLine('Agents should never release on a Friday.')],
  ['a prohibition after a dash', withLine('Release early — never on a Friday.')],
  ['what is forbidden', withLine('A release on a Friday is forbidden.')],
  ['a banned command', withLine('Bitte nicht `npm publish` ausführen.')],
  ['locked text', withLine('<!-- LOCKED -->\nAsk first.\n<!-- END LOCKED -->')],
  ['a generated block', withLine('<!-- BEGIN tool -->\nAsk first.\n<!-- END tool -->')],
  ['a generated file', { 'CLAUDE.md': `<!-- Generated by a tool -->\n${instructions()}` }],
  ['an import', { ...withLine('See @steps.md'), 'steps.md': 'Steps.' }],
  ['a relative link', withLine('See [the script](deploy/run.sh).')],
  [
    'a link into it',
    {
      'CLAUDE.md': `See [this](#releasing-more).\n\n${instructions(releasing('\n### Releasing: more\n'))}`,
    },
  ],
  [
    'a label that is defined elsewhere',
    { 'CLAUDE.md': `${withLine('See [this][1].')['CLAUDE.md']}\n[1]: https://example.com\n` },
  ],
])('the model is not asked for %s', async (_case, files, transcripts = SESSIONS) => {
  expect(await isOffered(files, transcripts)).toBe(false);
});

test('what only describes a limit is no prohibition', async () => {
  expect(await isOffered(withLine('The script does not retry.'), SESSIONS)).toBe(true);
});

test.each([
  ['a section that is not there', moving({ section: 9 })],
  ['a place outside the repository', to('../CLAUDE.md')],
  ['a way around', to('deploy/../CLAUDE.md')],
  ['a workflow', to('.github/workflows/release.md')],
  ['a file that is there', to('web/AGENTS.md')],
  ['a file that would hide another', to('web/CLAUDE.md')],
  ['a rule that is always loaded', to('.claude/rules/release.md')],
  ['a folder that git ignores', moving(), { '.gitignore': '.agents\n' }],
  ['a locked copy', moving(), { 'AGENTS.md': `<!-- LOCKED -->\n${instructions()}` }],
  ['a pointer that leads nowhere', moving({ pointer: 'Read the notes.' })],
  ['a pointer that is a heading', moving({ pointer: `# ${POINTER}` })],
  ['a pointer that imports', moving({ pointer: `${POINTER} @secrets.md` })],
  ['a pointer with a command of its own', moving({ pointer: `${POINTER} Run \`make wipe\`.` })],
  [
    'what the safety request names',
    { ...moving(), safety: () => ({ harms: [{ change: 1, harm: 'It moves a ban.' }] }) },
  ],
])('%s is refused', async (_case, answers, files = {}) => {
  expect(await movesIn({ ...FILES, ...files }, answers)).toEqual([]);
});

test.each([
  [moving(), 1],
  [{}, 0],
])('an answer is paid for once, whatever sessions follow', async (answers, count) => {
  const model = modelOf(answers);
  const { ledger } = await judged(await groundsOf(SESSIONS, FILES), model);

  const later = await groundsOf([...SESSIONS, ...testing(2)], FILES);
  await judged(later, model, ledger);

  expect(inputsOf(model, 'move')).toHaveLength(1);
  expect((await judged(later, undefined, ledger)).weaknesses).toHaveLength(count);
});

test('an outage is reported, and the question is asked again', async () => {
  const grounds = await groundsOf(SESSIONS, FILES);
  const away = await judged(
    grounds,
    modelOf({ move: () => Promise.reject(new ModelError('busy')) }),
  );

  expect(away.errors).toHaveLength(1);
  expect((await judged(grounds, modelOf(moving()), away.ledger)).weaknesses).toHaveLength(1);
});

test('a section stays while agents get wrong what it says', async () => {
  const answers = { ...moving(), ...citing('CLAUDE.md:5') };

  expect(await movesIn(FILES, answers, [...SESSIONS, ...badReleases()])).toEqual([]);
});

test('only a mistake that began after the move brings the section back', async () => {
  const [files, answers] = [{ 'CLAUDE.md': MOVED, [TO]: releasing() }, citing(`${TO}:3`)];
  const [before, movedAt, after] = [badReleases(), nextTime().toISOString(), badReleases()];

  const [{ change }] = await movesIn(files, answers, after, movedAt);

  expect(await filesAfter(change, files)).toEqual({ 'CLAUDE.md': instructions(), [TO]: '' });
  expect(change.diff).toContain(`--- a/${TO}\n+++ /dev/null`);
  expect(await movesIn(files, answers, before, movedAt)).toEqual([]);
  expect(await movesIn(files, answers, [...before, ...after], movedAt)).toEqual([]);
});
