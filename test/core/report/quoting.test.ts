import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { remedyFor } from '../../../src/core/plan/offers.ts';
import { withdraw } from '../../../src/core/plan/plan.ts';
import { commitMessage } from '../../../src/core/report/pull-request.ts';
import { dashboardText } from '../../../src/core/report/dashboard.ts';
import { inert } from '../../../src/core/report/quoting.ts';
import { harnessOf, weaknessesIn } from '../../support/analysis.ts';
import { failsThenWorks, sessions } from '../../support/transcripts.ts';

const PIECES = [
  ...'` ``` \\ | * _ ~~ $ : a 1 @ # / . < > &commat; &#35; [^1] [ ] ( )'.split(' '),
  ...'@all @org/team GH-3 a/b#4 <b> <!-- --> </details> <img ![x](y) [x](y) http://x.y www.x.y me@x.org 1234abc'.split(
    ' ',
  ),
  ' ',
  '\n',
  '\r',
  '\n\n',
  '# ',
  '1. ',
  '- [ ] ',
  '    ',
  'fixes #1',
  '[skip ci]',
  '\nCo-authored-by: x',
  'https://github.com/a/b/issues/4',
  ...'\u200b \u202e \u{e0041} \ufe0f \u00ad \u2028 \u001b'.split(' '),
];
const hostile = fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1 });

const harness = await harnessOf({});
const [sample] = await weaknessesIn(sessions(3, failsThenWorks('npm test', 'pnpm test')));

/** All that the App writes about a weakness in which every quoted field is `text`. */
function writtenAbout(text) {
  const occurrences = sample.occurrences.map((it, index) => ({
    ...it,
    quote: text,
    call: { ...it.call, text, output: text },
    next: [{ ...it.next[0], text: text, output: text }],
    session: { ...it.session, id: text, rootId: String(index) },
  }));
  const change = {
    edit: { kind: 'amend', path: text, before: text, after: text },
    headline: text,
    why: text,
    warnings: [text],
    addedTokens: 1,
  };
  const weakness = {
    ...sample,
    title: text,
    cure: text,
    occurrences,
    identity: { ...sample.identity, title: text },
  };
  const audience = { sessionCount: 3, to: 'private', modelUse: 'none' };
  const candidate = remedyFor(weakness, change, audience);
  const facts = {
    harness,
    audience,
    wishes: { muted: [] },
    standings: new Map(),
    weaknesses: [{ ...weakness, verdict: 'tell', reason: text }],
    proposals: [{ ...candidate, state: 'refused', branch: 'b', refusal: text }],
  };
  return {
    markdown: [
      candidate.body,
      remedyFor({ ...weakness, cure: undefined }, change, audience).body,
      dashboardText(facts),
      dashboardText({ ...facts, harness: { ...harness, settingsFault: text } }),
      withdraw({ done: [] }, { reason: text }).body,
    ],
    raw: [candidate.title, commitMessage(candidate, new Map(), harness)],
  };
}

/** The document without its text and code spans: what a reader's eye and mouse can be led by. */
function skeletonOf(markdown) {
  const walk = ({ type, value, children = [] }) =>
    type === 'text' || type === 'inlineCode'
      ? []
      : [type === 'html' ? value : type, ...children.flatMap(walk)];
  return walk(
    fromMarkdown(markdown, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] }),
  );
}

const REFERENCE = /(?<![a-z\d])@\w|#\d|(?<![a-z\d])GH-\d|\/\/github\.com\/\S+\/issues/i;
const HIDDEN = /[^\P{C}\n\t]|\p{Default_Ignorable_Code_Point}/u;

test('no quoted text can mention, close, link, embed or hide anything', () => {
  const plain = writtenAbout('word').markdown.map(skeletonOf);
  fc.assert(
    fc.property(hostile, (text) => {
      const { markdown, raw } = writtenAbout(text);

      expect(markdown.map(skeletonOf)).toEqual(plain);
      for (const written of [...markdown, ...raw]) {
        expect(written).not.toMatch(REFERENCE);
        expect(written).not.toMatch(HIDDEN);
      }
      expect(raw.map((it) => it.split('\n').length)).toEqual([1, 5]);
      expect(raw.join(' ')).not.toMatch(/:\/\/|\bwww\.|\w@\w+\.|<[!/a-z]|\[skip ci\]/);
    }),
    { numRuns: 100 },
  );
});

test('text stays readable', () => {
  expect(inert('@\u200ball fixes #12, GH-3, https://github.com/a/b/issues/4')).toBe(
    '＠all fixes ＃12, GH‑3, https://redirect.github.com/a/b/issues/4',
  );
});
