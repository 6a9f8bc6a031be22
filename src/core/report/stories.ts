import { difference, uniqBy } from 'es-toolkit';
import { bullets, paragraphs, section, sentences } from '../base/layout.ts';
import { commonest } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import type { Reader } from '../door.ts';
import type { Weakness } from '../ledger/weakness.ts';
import {
  type Citation,
  isFailure,
  type Occurrence,
  reviewOf,
  sourceNoun,
} from '../record/occurrence.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { beatsOf, cureAfter } from './beats.ts';
import { ciLinks } from './ci.ts';
import { citationOf, quotable, shortId } from './citations.ts';
import { costSoFar } from './cost.ts';
import { code, link, sentence } from './quoting.ts';

const IN_DESCRIPTION = 4;
const IN_BRIEF = 2;
const ON_REQUEST = 20;
const LINKED = 100;

type Quoting = { to: Reader };

/** The clearest occurrences, each from another source. */
export function evidenceSection(weakness: Weakness, quoting: Quoting): string {
  const [shown, all] = [firstOf(weakness), weakness.occurrences.length];
  const others = difference(weakness.occurrences, shown).flatMap(reviewLink);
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
  const { id, title, occurrences, sources } = weakness;
  const first = firstOf(weakness);
  const rest = clearestFirst(weakness).filter((it) => !first.includes(it));
  const shown = [...rest, ...first].slice(0, limit);
  return paragraphs(
    sentences(
      `${code(id)}: ${sentence(title)}`,
      `It has ${plural(occurrences.length, 'occurrence')} in ${plural(sources, sourceNoun(occurrences))}.`,
      shown.length < occurrences.length && `Here are ${shown.length} of them.`,
    ),
    ...shown.map((it) => storyOf(it, weakness, quoting)),
  );
}

/** What a weakness has cost, and its clearest occurrences among some, a line for each. Adds those to `cited`. */
export function storyLines(
  weakness: Weakness,
  to: Reader,
  cited: Citation[] = [],
  isShown: (it: Occurrence) => boolean = () => true,
): string[] {
  const own = clearestFirst(weakness).filter(isShown);
  const shown = uniqBy(own, ({ session }) => session.rootId).slice(
    0,
    weakness.verdict === 'wait' ? 1 : IN_BRIEF,
  );
  cited.push(...shown.map(citationOf));
  const here =
    own.length < weakness.occurrences.length &&
    `This work has ${own.length} of the ${weakness.occurrences.length} occurrences.`;
  const stories = shown.map(
    (it) => `${placeOf(it).join(', ')}: ${beatsInWords(it, weakness, to).join('. ')}.`,
  );
  return [sentences(costSoFar(weakness.occurrences).replaceAll('**', ''), here), ...stories].filter(
    Boolean,
  );
}

/** One for each source. */
export function citationsIn(weakness: Weakness, { to }: Quoting): Citation[] {
  const cited = uniqBy(clearestFirst(weakness), ({ session }) => session.rootId).slice(0, 25);
  return quotable(cited.map(citationOf), to);
}

/** As a person would look it up: a session's short id, or a change's branch or commit. */
export function sourceName({ session, kind }: Occurrence): string {
  return kind === 'ci' ? clip(session.id.replace(/^change /, ''), 60) : shortId(session.id);
}

/** Those that a description shows, oldest first. */
function firstOf(weakness: Weakness): Occurrence[] {
  const distinct = uniqBy(clearestFirst(weakness), ({ session }) => session.rootId);
  const clearest = distinct.slice(0, IN_DESCRIPTION);
  return weakness.occurrences.filter((it) => clearest.includes(it));
}

/** One with an ending, a failure, the usual error and a short command. Then the newest. */
function clearestFirst(weakness: Weakness): Occurrence[] {
  const { occurrences } = weakness;
  const usual = commonest(occurrences.map(({ quote }) => quote));
  const hasEnding = (it: Occurrence): unknown =>
    it.kind === 'ci' ? it.ci.fix : it.kind === 'call' ? cureAfter(it, weakness) : it.reply;
  const clarity = (it: Occurrence): number =>
    4 * Number(Boolean(hasEnding(it))) +
    2 * Number(isFailure(it)) +
    Number(it.quote === usual) +
    Number(it.kind === 'call' && it.call.text.length <= 80);
  return occurrences.toReversed().sort((a, b) => clarity(b) - clarity(a));
}

function beatsInWords(occurrence: Occurrence, weakness: Weakness, to: Reader): string[] {
  return beatsOf(occurrence, weakness, to).map(
    ({ lead, quote, tail = '', line = occurrence.line }) =>
      sentences(lead, quote && code(quote), line !== occurrence.line && `(line ${line})`) + tail,
  );
}

function storyOf(occurrence: Occurrence, weakness: Weakness, { to }: Quoting): string {
  const { at } = occurrence;
  const beats = beatsInWords(occurrence, weakness, to);
  const when = at && `**${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC**`;
  return paragraphs([when, ...placeOf(occurrence)].filter(Boolean).join(', '), bullets(beats));
}

function placeOf(occurrence: Occurrence): string[] {
  if (occurrence.kind === 'ci')
    return [`CI on ${code(sourceName(occurrence))}`, ...ciLinks(occurrence.ci)];
  const review = reviewOf(occurrence);
  const file = review?.path ? [code([review.path, review.fileLine ?? []].flat().join(':'))] : [];
  if (review) return [...reviewLink(occurrence), ...file];
  return [
    AGENT_NAMES[occurrence.session.format],
    `session ${code(`${sourceName(occurrence)}:${occurrence.line}`)}`,
  ];
}

function reviewLink(occurrence: Occurrence): string[] {
  const review = reviewOf(occurrence);
  return review ? link(`comment in pull request ${review.number}`, review.url) : [];
}
