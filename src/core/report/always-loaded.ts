import { sumBy } from 'es-toolkit';
import { bullets, paragraphs, section, sentences, table } from '../base/layout.ts';
import { clip, plural, withCommas } from '../base/text.ts';
import { type Cost, costsInWords, type LoadedSection } from '../harness/sections.ts';
import { code } from './quoting.ts';

const LISTED = 10;

/** Each agent's total, and the sections that are largest and least needed. `total` counts the sessions. */
export function alwaysLoadedText(costs: Cost[], sections: LoadedSection[], total: number): string {
  // A section that names nothing may be needed always or never, so it ranks halfway.
  const unused = ({ tokens, sessions }: LoadedSection): number =>
    tokens * (1 - (sessions ?? total / 2) / (total + 1));
  const ranked = sections
    .filter((it) => it.agents.length > 0)
    .sort((a, b) => unused(b) - unused(a));
  const rows = ranked
    .slice(0, LISTED)
    .map(({ heading, file, line, tokens, sessions }) => [
      heading && code(clip(heading, 36)),
      code(`${file}:${line}`),
      withCommas(tokens),
      ...(total > 0 ? [sessions === null ? 'unknown' : `${sessions} of ${total}`] : []),
    ]);
  const inWords = (some: LoadedSection[]): string =>
    `${plural(some.length, 'section')} (${withCommas(sumBy(some, (it) => it.tokens))} tokens)`;
  const [idle, rest] = [ranked.filter((it) => it.sessions === 0), ranked.slice(LISTED)];
  const isCounted = total > 0 && rows.length > 0;
  const notes = sentences(
    isCounted && 'A session counts if it touched a file or ran a command that the section names.',
    isCounted && idle.length > 0 && `No session did for ${inWords(idle)}.`,
    rest.length > 0 && `\`harnessmith audit --json\` also lists the other ${inWords(rest)}.`,
  );
  const header = ['Section', 'At', 'Tokens', ...(isCounted ? ['Sessions'] : [])];
  const totals = bullets(costsInWords(costs, code));
  return section('Always loaded', paragraphs(totals, table(header, rows), notes));
}
