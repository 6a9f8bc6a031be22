import { posix } from 'node:path';
import { uniqBy } from 'es-toolkit';
import { foldersNamedIn } from '../harness/folders.ts';
import type { Harness } from '../harness/harness.ts';
import { rulesIn } from '../harness/hook-edit.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { fires } from '../harness/rule-examples.ts';
import { scriptCallIn } from '../harness/scripts.ts';
import { code } from '../report/quoting.ts';
import type { Format } from '../sessions/session.ts';

/** A line is for or against a subject, within the scope that its headings give. */
type Claim = Place & { subject: string; isFor: boolean; scope: string };

// The sentences that are compared, and their subjects. Each stands here without its "always" or "you must".
const FORMS: ['for' | 'against', RegExp, subject: string][] = [
  ['for', /^(?:run|use|call|the file is) `([^`]+)`(?! from `| with)/i, '$1'],
  ['for', /^(?:[\w ]{1,20}: )?`([^`]+)`(?:$|:| [-–—] )/, '$1'],
  ['against', /^(?:never|not|do not|don['’]t) (?:run|use|call) `([^`]+)`(?:$|: )/i, '$1'],
  [
    'against',
    /^(?:run|use|call|the file is) `[^`]+`,? (?:not|never|instead of|rather than) `([^`]+)`(?:$|: )/i,
    '$1',
  ],
  ['for', /^run `([^`]+)` with `([^`]+)`/i, '$1 $2'],
  ['against', /^run `([^`]+)` (?:without|with `[^`]+`, not) `([^`]+)`(?:$|, which)/i, '$1 $2'],
  ['against', /^run `([^`]+)` from `[^`]+`, not from the root$/i, '$1 from the root'],
  ['for', /^run `([^`]+)` from the root$/i, '$1 from the root'],
  ['for', /^run `([^`]+)` before `([^`]+)`$/i, '$1 before $2'],
  ['against', /^run `([^`]+)` before `([^`]+)`$/i, '$2 before $1'],
];
const OPENING = /^[\s*\d.+-]*(?:after editing, |always |(?:you )?must )?/i;
const CONDITION = /\b(?:if|when|unless|only|except|on|in|inside)\b/i;

/** What one line forbids and another asks for, and what a line asks for and a hook rule blocks. */
export function contradictoryRules(agents: Format[], harness: Harness): string[] {
  const where = (place: Place): string => code(placeOf(place));
  const claims = linesIn(harness.files).flatMap((place) => claimsIn(place, harness));
  const loaded = agents.map((it) => filesLoadedBy(it, harness));
  // A nested file may overrule the root's, but not itself.
  const areTogether = (a: Place, b: Place): boolean =>
    a.path === b.path || loaded.some((it) => it.includes(a.path) && it.includes(b.path));
  const pairs = claims.flatMap((ban) => {
    const demand = !ban.isFor && claims.find((it) => breaks(it, ban) && areTogether(it, ban));
    if (!demand) return [];
    const text = `${where(ban)} forbids ${code(ban.subject)}, and ${where(demand)} asks for it.`;
    return { text, key: [where(ban), where(demand)].sort().join() };
  });
  const blocks = rulesIn(harness).filter((it) => 'block' in it);
  const blocked = claims.flatMap((it) => {
    const rule = it.isFor && blocks.find((block) => fires(block, it.subject));
    if (!rule) return [];
    const text = `${where(it)} asks for ${code(it.subject)}, and the hook rule ${code(rule.id)} blocks it.`;
    return { text, key: where(it) + rule.id };
  });
  return uniqBy([...pairs, ...blocked], (it) => it.key).map((it) => it.text);
}

function breaks({ isFor, line, scope, subject }: Claim, ban: Claim): boolean {
  const plain = (command: string): string => command.replace(/^(npm|pnpm|yarn) run /, '$1 ');
  if (!isFor || line === ban.line || scope !== ban.scope) return false;
  // "Use `pnpm`, not `npm`" is against `npm test`, but not against `npm install -g pnpm`.
  return plain(subject) === plain(ban.subject) || scriptCallIn(subject)?.runner === ban.subject;
}

function claimsIn(place: Place, harness: Harness): Claim[] {
  const { kind, text } = place.line;
  const command = text.replace(/\s#.*/, '').trim();
  const fenced = scriptCallIn(command) ? [`\`${command}\``] : [];
  const sentences =
    kind === 'code' ? fenced : text.replaceAll('**', '').split(/(?<!e\.g)[.!](?: |$)/);
  return sentences.flatMap((sentence) =>
    FORMS.flatMap(([side, form, template]) => {
      const found = form.exec(sentence.replace(OPENING, '').trim());
      const [mention] = found ? mentionsOf(found[1] ?? '', [place], harness) : [];
      const isFor = side === 'for';
      const isConditional = CONDITION.test(sentence.replace(/`[^`]+`/g, ''));
      if (!found || !mention || (isFor && (isConditional || mention.stance !== 'asks'))) return [];
      // A heading or an introduction may limit its lines to one package or one case.
      const titles = mention.frames.map((it) => `in ${it.replace(/^#+ /, '').toLowerCase()}`);
      const folders = foldersNamedIn(titles.join('\n'), posix.dirname(place.path), harness);
      const scope = [...folders, ...mention.frames.filter((it) => CONDITION.test(it))].join();
      return { ...place, subject: found[0].replace(form, template), isFor, scope };
    }),
  );
}
