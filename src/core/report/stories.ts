import { commonest, uniqueBy, without } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import { type Citation, type Finding, reviewOf, sourceNoun } from '../findings/finding.ts';
import type { Weakness } from '../remedy/weakness.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { beatsOf } from './beats.ts';
import { ciLinks } from './ci.ts';
import { citationOf, quotable, shortId } from './citations.ts';
import { bullets, paragraphs, section, sentences } from './layout.ts';
import { code, link, sentence } from './quoting.ts';

const IN_DESCRIPTION = 4;
const ON_REQUEST = 20;
const LINKED = 100;

type Quoting = { quotesPeople: boolean };

/** The clearest occurrences, each from another source. */
export function evidenceSection(weakness: Weakness, quoting: Quoting): string {
  const [shown, all] = [firstOf(weakness), weakness.findings.length];
  const others = without(weakness.findings, shown).flatMap(reviewLink);
  const count = shown.length < all ? `${shown.length} of ` : '';
  return section(
    `Evidence: ${count}${plural(all, 'occurrence')}`,
    paragraphs(
      ...shown.map((it) => storyOf(it, weakness, quoting)),
      others.length > 0 && `Also in review: ${others.slice(-LINKED).join(', ')}.`,
    ),
  );
}

/** The occurrences that a description leaves out, and then its own, as far as `limit` allows. */
export function moreStories(weakness: Weakness, quoting: Quoting, limit = ON_REQUEST): string {
  const { id, title, findings, sources } = weakness;
  const first = firstOf(weakness);
  const rest = clearestFirst(weakness).filter((it) => !first.includes(it));
  const shown = [...rest, ...first].slice(0, limit);
  return paragraphs(
    sentences(
      `${code(id)}: ${sentence(title)}`,
      `It has ${plural(findings.length, 'occurrence')} in ${plural(sources, sourceNoun(findings))}.`,
      shown.length < findings.length && `Here are ${shown.length} of them.`,
    ),
    ...shown.map((it) => storyOf(it, weakness, quoting)),
  );
}

/** One for each source. Forgetting a cited session also erases the stored description. */
export function citationsIn(weakness: Weakness, { quotesPeople }: Quoting): Citation[] {
  const cited = uniqueBy(clearestFirst(weakness), ({ session }) => session.rootId).slice(0, 25);
  return cited.flatMap((finding) => {
    const session = finding.session.id;
    const around = beatsOf(finding, weakness.sessions?.get(session)).flatMap(
      ({ quote, line = finding.line, speaker = 'tool' }) =>
        quote ? { session, line, quote, speaker } : [],
    );
    return quotable([citationOf(finding), ...around], quotesPeople).slice(0, 1);
  });
}

/** As a person would look it up: a session's short id, or a change's branch or commit. */
export function sourceName({ session, foundBy }: Finding): string {
  return foundBy === 'ci' ? clip(session.id.replace(/^change /, ''), 60) : shortId(session.id);
}

/** Those that a description shows, oldest first. */
function firstOf(weakness: Weakness): Finding[] {
  const distinct = uniqueBy(clearestFirst(weakness), ({ session }) => session.rootId);
  const clearest = distinct.slice(0, IN_DESCRIPTION);
  return weakness.findings.filter((it) => clearest.includes(it));
}

/** One with an ending, a whole session, the usual error and a short command. Then the newest. */
function clearestFirst({ findings, sessions }: Weakness): Finding[] {
  const usual = commonest(findings.map(({ quote }) => quote));
  const clarity = (it: Finding): number =>
    4 * Number(Boolean(it.foundBy === 'ci' ? it.ci.fix : 'recovery' in it && it.recovery)) +
    2 * Number(sessions?.has(it.session.id) ?? false) +
    Number(it.quote === usual) +
    Number(it.foundBy === 'failure' && it.subject.length <= 80);
  return findings.toReversed().sort((a, b) => clarity(b) - clarity(a));
}

function storyOf(finding: Finding, { sessions }: Weakness, { quotesPeople }: Quoting): string {
  const { session, line, at } = finding;
  const beats = beatsOf(finding, sessions?.get(session.id)).map(
    ({ lead, quote, speaker = 'tool', tail = '', line: own }) =>
      sentences(
        lead,
        quote && (quotesPeople || speaker === 'tool' ? code(quote) : '(words not quoted here)'),
        own !== undefined && own !== line && `(line ${own})`,
      ) + tail,
  );
  const when = at && `**${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC**`;
  return paragraphs([when, ...placeOf(finding)].filter(Boolean).join(', '), bullets(beats));
}

function placeOf(finding: Finding): string[] {
  if (finding.foundBy === 'ci')
    return [`CI on ${code(sourceName(finding))}`, ...ciLinks(finding.ci)];
  const review = reviewOf(finding);
  const file = review?.path ? [code([review.path, review.fileLine ?? []].flat().join(':'))] : [];
  if (review) return [...reviewLink(finding), ...file];
  return [
    AGENT_NAMES[finding.session.format],
    `session ${code(`${sourceName(finding)}:${finding.line}`)}`,
  ];
}

function reviewLink(finding: Finding): string[] {
  const review = reviewOf(finding);
  return review ? link(`comment in pull request ${review.number}`, review.url) : [];
}
