import { posix } from 'node:path';
import { difference, mapValues, omit, sumBy, uniq, uniqBy } from 'es-toolkit';
import { bullets, paragraphs, section } from '../base/layout.ts';
import { groupBy } from '../base/lists.ts';
import { clip, listed, oneLine, plural } from '../base/text.ts';
import { conductUnder } from '../effect/standing.ts';
import { checkHarness } from '../harness/check.ts';
import { missingReferences } from '../harness/dead-references.ts';
import type { Harness, Place } from '../harness/harness.ts';
import { foldersNamedIn, linesIn, placeOf, realPath } from '../harness/harness.ts';
import { agentsIn, codexBytes, filesLoadedBy, textsLoadedBy } from '../harness/loading.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { fires, rulesIn } from '../harness/rules-file.ts';
import { scriptCallIn } from '../harness/scripts.ts';
import { costsOf, firstLineBeyondCodex, loadedSections, sectionsIn } from '../harness/sections.ts';
import { runsGuard, WIRING } from '../harness/wiring.ts';
import { accountText, inGroup, type Item, itemAsJson, itemText } from '../report/account.ts';
import { alwaysLoadedText } from '../report/always-loaded.ts';
import { citationAt, cite } from '../report/citations.ts';
import { code, prose } from '../report/quoting.ts';
import { AGENT_NAMES, type Format, type Session } from '../sessions/session.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { basisOf, countIndependent, type History, type Reply } from './history.ts';
import { byModel, distinctSteps } from './rates.ts';
import { storyOf } from './retrospective.ts';
import { reviewed } from './review.ts';

const UNFOLDED = 5;
// The path in `"$CLAUDE_PROJECT_DIR"/scripts/lint.sh`
const HOOK_SCRIPT = /(?<=_PROJECT_DIR\}?\\?"?\/)[\w./-]+\.\w+/g;
const BUILT = /node_modules|dist|build|venv/;

/** Whether the set-up works. Of one session, it first says what went wrong there. */
export async function audit(unsurveyed: History): Promise<Reply> {
  const review = await reviewed(unsurveyed);
  const { history, sessions, items: account } = review;
  const { harness } = history;
  const [agents, total] = [agentsIn(sessions, harness), countIndependent(sessions)];
  const faulting = inGroup(account, 'change', 'person').filter(lineAtFault);
  const lines = (areAmended: boolean): string[] =>
    faulting
      .filter((it) => (it.weakness?.change?.edit.kind === 'amend') === areAmended)
      .map((it) => `${code(lineAtFault(it) ?? '')}: ${itemText(it)}`);
  const kinds: Record<string, [title: string, items: string[]]> = {
    invalid: ['Failed checks', checkHarness(harness, new Map()).problems.map(prose)],
    misleading: ['Rules that lead to a failure', lines(true)],
    ignored: ['Ignored rules', lines(false)],
    contradictory: ['Contradictory rules', contradictoryRules(agents, harness)],
    stale: ['Stale rules', staleRules(harness)],
    duplicated: ['Duplicated rules', duplicatedRules(agents, harness)],
    neverLoaded: ['Rules that are never loaded', unloadedRules(sessions, harness)],
    crashing: ['Hooks that crash', crashingHooks(sessions)],
    neverFiring: ['Hooks that never fire', silentHooks(sessions, harness)],
    denied: ['Permissions that are always denied', alwaysDenied(sessions)],
  };
  const found = Object.values(kinds).filter(([, items]) => items.length > 0);
  const count = sumBy(found, ([, items]) => items.length);
  const summary = found.map(([title, items]) => `${title.toLowerCase()} (${items.length})`);
  const models = byModel(sessions);
  const alwaysLoaded = costsOf(agents, harness);
  const loaded = loadedSections(agents, sessions, harness);
  const waiting = { command: history.app ? '/harnessmith status' : 'status --waiting' };
  const text = paragraphs(
    total === 1 && `${storyOf(review).story}\n\n### The set-up`,
    count > 0
      ? `**${plural(count, 'thing')} in the set-up ${count === 1 ? 'needs' : 'need'} a look:** ${summary.join(', ')}.`
      : '**I found nothing wrong with what is set up.**',
    ...found.map(([title, items]) => section(title, folded(items))),
    alwaysLoadedText(alwaysLoaded, loaded, total),
    total !== 1 && accountText(difference(account, faulting), { waiting }),
    section('By model', models.text),
    basisOf(history, sessions, [
      'whether a rule that names no command is followed',
      "whether other people's hooks ran, unless they crashed",
    ]),
  );
  const problems = mapValues(kinds, ([, items]) => items);
  const sections = loaded.map((it) => omit(it, ['text', 'level']));
  const data = { sessions: total, problems, models: models.rows, alwaysLoaded, sections };
  return { text, data: { ...data, weaknesses: account.map(itemAsJson) } };
}

/** The line that led to a mistake, or that was there and did not prevent it. */
function lineAtFault({ weakness, sources }: Item): string | undefined {
  const edit = weakness?.change?.edit;
  return edit?.kind === 'amend' && sources > 0 ? `${edit.path}:${edit.line}` : weakness?.saidAt;
}

function folded(items: string[]): string {
  if (items.length <= UNFOLDED + 1) return bullets(items);
  return `${bullets(items.slice(0, UNFOLDED))}\n\n<details><summary>${items.length - UNFOLDED} more</summary>\n\n${bullets(items.slice(UNFOLDED))}\n\n</details>`;
}

function crashingHooks(sessions: Session[]): string[] {
  const crashes = sessions.flatMap((session) =>
    session.events.flatMap((call) =>
      call.type === 'call' && call.kind === 'hook' ? { session, call } : [],
    ),
  );
  return [...groupBy(crashes, ({ call }) => call.command ?? call.tool)].map(([name, all]) => {
    const [{ session, call }] = all;
    return `${code(name)} crashed ${plural(all.length, 'time')}: ${cite(citationAt(session, call, call.errors[0] ?? call.output ?? '', 'tool'), 'private')}`;
  });
}

function silentHooks(sessions: Session[], harness: Harness): string[] {
  const rules = rulesIn(harness);
  const isMissing = (script: string): boolean =>
    !harness.tree.has(script) && !harness.isTreePartial && !BUILT.test(script);
  const scripts = Object.values(WIRING).flatMap(({ path }) =>
    uniq(harness.configs.get(path)?.match(HOOK_SCRIPT) ?? [])
      .filter(isMissing)
      .map((script) => `${code(path)} runs ${code(script)}, which the repository does not have.`),
  );
  const unguarded = agentsIn(sessions, harness)
    .filter((agent) => rules.length > 0 && agent !== 'text' && !runsGuard(agent, harness.configs))
    .map((agent) => `${AGENT_NAMES[agent]} does not run the guard, so no hook rule reaches it.`);
  const doubt = 'Its mistake may have stopped, or its pattern may be wrong.';
  const idle = rules
    .filter((rule) => sessions.length > 0 && !conductUnder(rule, sessions).wasGuarded)
    .map(({ id }) => `The rule ${code(id)} matched nothing in these sessions. ${doubt}`);
  return [...scripts, ...unguarded, ...idle];
}

function alwaysDenied(sessions: Session[]): string[] {
  const named = distinctSteps(sessions).flatMap(({ call, segments }) => {
    const names = call.command ? uniq(segments.filter(isWork).map(nameOf)) : [call.tool];
    return names.map((name) => ({ name, call }));
  });
  const advice = 'If agents should not try it, the instructions could say so.';
  return [...groupBy(named, ({ name }) => name)]
    .filter(([, all]) => all.length > 1 && all.every(({ call }) => call.outcome === 'denied'))
    .map(([name, all]) => `${code(name)} was denied all ${all.length} times. ${advice}`);
}

// These checks prefer a miss to a false alarm, because a maintainer has to read every item.

const SHORTEST_RULE = 40;
const ORDER =
  /\b(?:always|never|must|should|do not|don['’]t|avoid|prefer|only)\b|^[\s*\d.-]*(?:run|use|keep|write|add|ask)\b/i;

const where = (place: Place): string => code(placeOf(place));

/** A line is for or against a subject, within the scope that its headings give. */
type Claim = Place & { subject: string; isFor: boolean; scope: string };

// "Run `a`, not `b`"
const INSTEAD =
  /^(?:run|use|call|the file is) `[^`]+`,? (?:not|never|instead of|rather than) `([^`]+)`(?:$|: )/i;
// The sentences that are compared, and their subjects. Each stands here without its "always" or "you must".
const FORMS: ['for' | 'against', RegExp, subject: string][] = [
  ['for', /^(?:run|use|call|the file is) `([^`]+)`(?! from `| with)/i, '$1'],
  ['for', /^(?:[\w ]{1,20}: )?`([^`]+)`(?:$|:| [-–—] )/, '$1'],
  ['against', /^(?:never|not|do not|don['’]t) (?:run|use|call) `([^`]+)`(?:$|: )/i, '$1'],
  ['against', INSTEAD, '$1'],
  ['for', /^run `([^`]+)` with `([^`]+)`/i, '$1 $2'],
  ['against', /^run `([^`]+)` (?:without|with `[^`]+`, not) `([^`]+)`(?:$|, which)/i, '$1 $2'],
  ['against', /^run `([^`]+)` from `[^`]+`, not from the root$/i, '$1 from the root'],
  ['for', /^run `([^`]+)` from the root$/i, '$1 from the root'],
  ['for', /^run `([^`]+)` before `([^`]+)`$/i, '$1 before $2'],
  ['against', /^run `([^`]+)` before `([^`]+)`$/i, '$2 before $1'],
];
const OPENING = /^[\s*\d.+-]*(?:after editing, |always |(?:you )?must )?/i;
const CONDITION = /\b(?:if|when|unless|only|except|on|in|inside)\b/i;

/** Scripts and paths that the repository lacks. Each is one item, with the first place that names it. */
function staleRules(harness: Harness): string[] {
  const dead = missingReferences(harness).filter((it) => it.isCertain);
  const same = groupBy(dead, (it) => `${it.place.path} ${it.written} ${it.candidates[0]}`);
  return [...same.values()].map(([{ place, kind, written, candidates }, ...others]) => {
    const [likeliest = ''] = candidates;
    const lack =
      kind === 'script'
        ? `defined in ${listed(candidates.slice(0, 3).map(code), 'disjunction')}`
        : `in the repository${posix.join(written, '.') === likeliest ? '' : ` at ${code(likeliest)}`}`;
    const lines = listed(others.map((it) => String(it.place.line.number)));
    const again =
      lines && ` So ${others.length > 1 ? 'do lines' : 'does line'} ${clip(lines, 60)}.`;
    return `${where(place)} names ${code(written)}, which is not ${lack}.${again}`;
  });
}

/** Lines that one agent reads twice. Consecutive repeated lines are reported as one item. */
function duplicatedRules(agents: Format[], harness: Harness): string[] {
  const gistOf = ({ line }: Place): string =>
    oneLine(line.text.toLowerCase()).replace(/^[-*\d. ]+/, '');
  const isLong = ({ line: { text } }: Place): boolean =>
    text.length >= SHORTEST_RULE && !text.includes('|');
  const pairs = agents
    .map((format) => linesIn(textsLoadedBy([format], harness), ['prose']).filter(isLong))
    .flatMap((rules) => [...groupBy(rules, gistOf).values()])
    .flatMap(([first, ...others]) => others.map((again) => ({ first, again })));
  const runs = groupBy(
    uniqBy(pairs, ({ again }) => placeOf(again)),
    ({ first, again }) => `${first.path} ${again.path} ${again.line.number - first.line.number}`,
  );
  return [...runs.values()].flatMap(([{ first, again }, ...more]) => {
    // A description may fit two things, so report only a repeated instruction or a whole passage.
    if (more.length < 2 && !ORDER.test(first.line.text)) return [];
    const passage = more.length > 0 ? `, with ${plural(more.length, 'line')} after it` : '';
    return `${where(again)} repeats ${where(first)}${passage}: ${code(clip(first.line.text, 100))}`;
  });
}

function unloadedRules(sessions: Session[], harness: Harness): string[] {
  const agents = agentsIn(sessions, harness);
  const tail = agents.some((it) => it === 'codex' || it === 'text') ? beyondCodex(harness) : [];
  if (agents.includes('text')) return tail;
  const loaded = [...textsLoadedBy(agents, harness).values()];
  const shown = sessions.flatMap(({ instructions }) => instructions.map(({ path }) => path));
  // Another file can shadow these. One that is meant for a different agent is not a fault.
  const names = ['AGENTS.md', ...(agents.includes('claude-code') ? ['.claude/CLAUDE.md'] : [])];
  const fault = `is not loaded by the agents of these sessions (${listed(agents.map((it) => AGENT_NAMES[it]))}).`;
  return uniq(names.flatMap((name) => realPath(harness, name) ?? []))
    .filter((path) => !shown.includes(path) && !loaded.includes(harness.files.get(path) ?? ''))
    .map((path) => `${code(path)} ${fault}`)
    .concat(tail);
}

function beyondCodex(harness: Harness): string[] {
  return [...textsLoadedBy(['codex'], harness)].flatMap(([path, text]) => {
    const line = firstLineBeyondCodex(text, harness);
    if (!line) return [];
    const lost = sectionsIn(path, text)
      .filter((it) => it.heading && it.lastLine >= line)
      .map((it) => `${it.line < line ? 'the end of ' : ''}${code(it.heading)}`);
    const names = lost.length > 0 ? `: ${listed(lost)}` : '';
    return `Codex reads ${Math.round(codexBytes(harness) / 1024)} KiB, so it never sees ${code(`${path}:${line}`)} or what follows${names}.`;
  });
}

/** What one line forbids and another asks for, and what a line asks for and a hook rule blocks. */
function contradictoryRules(agents: Format[], harness: Harness): string[] {
  const claims = linesIn(harness.files).flatMap((place) => claimsIn(place, harness));
  const loaded = agents.map((it) => filesLoadedBy(it, harness));
  // A nested file may overrule the root's, but not itself.
  const areTogether = (a: Place, b: Place): boolean =>
    a.path === b.path || loaded.some((it) => it.includes(a.path) && it.includes(b.path));
  const blocks = rulesIn(harness).filter((it) => 'block' in it);
  const pairs = claims.flatMap((ban) => {
    const demand = !ban.isFor && claims.find((it) => breaks(it, ban) && areTogether(it, ban));
    if (!demand) return [];
    const text = `${where(ban)} forbids ${code(ban.subject)}, and ${where(demand)} asks for it.`;
    return { text, key: [where(ban), where(demand)].sort().join() };
  });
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
