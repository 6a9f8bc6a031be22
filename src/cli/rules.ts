// The commands that test a checkout's rules: as they are written, and on past sessions.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { partition } from 'es-toolkit';
import { instructionsAt, loadCheckout } from '../adapters/local/checkout.ts';
import type { SessionFile } from '../adapters/local/discovery.ts';
import { InputError } from '../core/base/input-error.ts';
import { isRecord, parseJson } from '../core/base/json.ts';
import { clip, oneLine, plural } from '../core/base/text.ts';
import { backtest as tryRule, type Hit, needlessAmong } from '../core/gate/backtest.ts';
import { checkHarness } from '../core/harness/check.ts';
import { agentsIn } from '../core/harness/loading.ts';
import { parseRule, parseRules, type TestedRule } from '../core/harness/rules-file.ts';
import { costsInWords, costsOf } from '../core/harness/sections.ts';
import { GUARD_PATH, RULES_PATH } from '../core/harness/wiring.ts';
import { gatherSessions } from './sessions.ts';
import { harmless, type Options, paint, print, warn, withFeedback } from './terminal.ts';

const SHOWN = 5;

type Flags = Options & { rule?: string; block?: string; unless?: string[] };
type Quoted = { file: string; line: number; quote: string };

const OLD_GUARD = `${GUARD_PATH} is not this version's, so it may match differently. \`harnessmith init\` updates it.`;

export async function check(options: Options & { base?: string }): Promise<void> {
  const { repository, base } = options;
  const harness = await loadCheckout(repository);
  const report = checkHarness(harness, await instructionsAt(repository, harness, base));
  if ((harness.configs.get(GUARD_PATH) ?? harness.guard) !== harness.guard) warn(OLD_GUARD);
  const { rules, observing, examples, agents, problems } = report;
  if (problems.length > 0) process.exitCode = 1;
  const alwaysLoaded = costsOf(agentsIn([], harness), harness);
  const runs = rules > 0 ? `, and the guard runs in ${agents.join(', ')}` : '';
  const observe = observing > 0 ? ` (${observing} only observing)` : '';
  const hooks = `${plural(rules + observing, 'rule')}${observe} and ${plural(examples, 'example')} pass${runs}.`;
  const inOrder = `The harness is in order. ${rules + observing > 0 ? hooks : 'It has no hook rules.'}`;
  const lines = problems.length > 0 ? problems : [inOrder, ...costsInWords(alwaysLoaded)];
  print(options, { ...report, alwaysLoaded }, lines.join('\n').replace(/[^\P{C}\n]/gu, ''));
}

export async function backtest(args: string[], flags: Flags): Promise<void> {
  const rules = await rulesFor(flags);
  const sessions = await withFeedback((feedback) =>
    gatherSessions(args, flags.repository, feedback, { checkpoints: true }),
  );
  const none = 'No sessions of this repository were found. Name a transcript, or a folder of them.';
  if (sessions.length === 0) throw new InputError(none);
  const results = rules.map((rule) => resultOf(rule, sessions));
  const text = results.map(({ lines }) => lines.join('\n')).join('\n\n');
  print(flags, { rules: results.map(({ data }) => data) }, text || 'There are no rules to try.');
}

async function rulesFor({ rule, block, unless, repository }: Flags): Promise<TestedRule[]> {
  if (block) return [parseRule({ id: block, block, unless })];
  const path = rule ?? join(repository, RULES_PATH);
  const text = /^\s*[[{]/.test(path) ? path : await readFile(path, 'utf8').catch(() => undefined);
  if (text === undefined)
    throw new InputError(`${path} cannot be read. Give a rule with --block or --rule.`);
  const value = parseJson(text);
  return isRecord(value) && !('rules' in value || 'observe' in value)
    ? [parseRule({ id: 'your rule', ...value })]
    : [...parseRules(text), ...parseRules(text, 'observe')];
}

function resultOf(rule: TestedRule, files: SessionFile[]): { data: object; lines: string[] } {
  const [{ id }, { sessions, hits, passed }] = [rule, tryRule(rule, files)];
  const head = `${paint('bold', id)}, on ${plural(sessions, 'session')}`;
  if (!('block' in rule || 'protect' in rule)) {
    const [spoke, needless, places] = [hits.length, needlessAmong(rule, hits).length, quoted(hits)];
    const counts = `${head}: would have acted ${plural(spoke, 'time')}, ${needless} of them needlessly, and let ${passed} through.`;
    const data = { id, sessions, spoke, needless, passed, places };
    return { data, lines: [counts, ...listOf(places)] };
  }
  const [wrong, right] = partition(hits, ({ isMistake }) => isMistake);
  const [mistakes, goodCalls] = [quoted(wrong), quoted(right)];
  const [caught, wronglyStopped, accepted] = [wrong.length, right.length, right.length === 0];
  const lines = [
    `${head}: catches ${plural(caught, 'mistake')}, and wrongly stops ${plural(wronglyStopped, 'good call')}.`,
    ...(accepted ? [] : [`${paint('red', 'Rejected')}, because these worked:`]),
    ...listOf(accepted ? mistakes : goodCalls),
  ];
  const data = { id, sessions, caught, wronglyStopped, accepted, mistakes, goodCalls };
  return { data, lines };
}

function quoted(hits: Hit[]): Quoted[] {
  return hits.map(({ session, event: { line }, act }) => {
    const other = act.type === 'edit' ? act.paths.join(' ') : 'the end of a turn';
    const quote = clip(oneLine(act.type === 'command' ? act.command : other), 100);
    return { file: 'file' in session ? String(session.file) : session.id, line, quote };
  });
}

function listOf(places: Quoted[]): string[] {
  const placeOf = ({ file, line }: Quoted): string => paint('gray', `    ${file}:${line}`);
  return places.slice(0, SHOWN).map((it) => `  ${harmless(it.quote)}\n${placeOf(it)}`);
}
