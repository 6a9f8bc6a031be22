import { backtest as tryRule } from '../core/gate/backtest.ts';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionFile } from '../adapters/local/discovery.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { InputError } from '../core/base/input-error.ts';
import { isRecord, parseJson } from '../core/base/json.ts';
import { clip, oneLine, plural } from '../core/base/text.ts';
import type { Hit } from '../core/gate/backtest.ts';
import { narrowed } from '../core/gate/narrow.ts';
import { needlessAmong } from '../core/gate/needless.ts';
import { parseRule, parseRules, type TestedRule } from '../core/harness/rules-file.ts';
import { RULES_PATH } from '../core/harness/wiring.ts';
import { gatherSessions } from './sessions.ts';
import { paint, printJson, withFeedback } from './terminal.ts';

const SHOWN = 5;

export type BacktestOptions = {
  repo?: string;
  rule?: string;
  block?: string;
  unless?: string[];
  json?: boolean;
};
type Quoted = { file: string; line: number; quote: string };
type Result = { id: string; sessions: number } & (
  | {
      caught: number;
      wronglyStopped: number;
      accepted: boolean;
      unless?: string[];
      mistakes: Quoted[];
      goodCalls: Quoted[];
    }
  | { spoke: number; needless: number; passed: number; places: Quoted[] }
);

export async function backtest(args: string[], options: BacktestOptions): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const rules = await rulesFor(options, repository);
  const sessions = await withFeedback((feedback) =>
    gatherSessions(args, repository, feedback, { checkpoints: true }),
  );
  if (sessions.length === 0)
    throw new InputError(
      'No sessions of this repository were found. Name a transcript, or a folder of them.',
    );

  const results = rules.map((rule) => resultOf(rule, sessions));
  if (options.json) printJson({ rules: results });
  else console.log(results.map(asText).join('\n\n') || 'There are no rules to try.');
}

async function rulesFor(
  { rule, block, unless }: BacktestOptions,
  repository: string,
): Promise<TestedRule[]> {
  if (block) return [parseRule({ id: block, block, unless })];
  const path = rule ?? join(repository, RULES_PATH);
  const text = /^\s*[[{]/.test(path)
    ? path
    : await readFile(path, 'utf8').catch(() => {
        throw new InputError(`${path} cannot be read. Give a rule with --block or --rule.`);
      });
  const value = parseJson(text);
  return isRecord(value) && !('rules' in value || 'observe' in value)
    ? [parseRule({ id: 'your rule', ...value })]
    : [...parseRules(text), ...parseRules(text, 'observe')];
}

function resultOf(rule: TestedRule, files: SessionFile[]): Result {
  const { sessions, hits, passed } = tryRule(rule, files);
  const placeOf = ({ session, event, act }: Hit): Quoted => ({
    file: files.find((it) => it === session)?.file ?? session.id,
    line: event.line,
    quote: clip(oneLine(actInWords(act)), 100),
  });
  if (!('block' in rule || 'protect' in rule)) {
    const needless = needlessAmong(rule, hits).length;
    return {
      id: rule.id,
      sessions,
      spoke: hits.length,
      needless,
      passed,
      places: hits.map(placeOf),
    };
  }
  const mistakes = hits.filter(({ isMistake }) => isMistake).map(placeOf);
  const goodCalls = hits.filter(({ isMistake }) => !isMistake).map(placeOf);
  const unless =
    'block' in rule && mistakes.length > 0 && goodCalls.length > 0
      ? narrowed(rule, hits)?.unless
      : undefined;
  return {
    id: rule.id,
    sessions,
    caught: mistakes.length,
    wronglyStopped: goodCalls.length,
    accepted: goodCalls.length === 0,
    unless,
    mistakes,
    goodCalls,
  };
}

function actInWords(act: Hit['act']): string {
  if (act.type === 'command') return act.command;
  return act.type === 'edit' ? act.paths.join(' ') : 'the end of a turn';
}

function asText(result: Result): string {
  const head = `${paint('bold', result.id)}, on ${plural(result.sessions, 'session')}`;
  const list = (places: Quoted[]): string[] =>
    places
      .slice(0, SHOWN)
      .flatMap(({ file, line, quote }) => [`  ${quote}`, paint('gray', `    ${file}:${line}`)]);
  if ('spoke' in result)
    return [
      `${head}: would have acted ${plural(result.spoke, 'time')}, ${result.needless} of them needlessly, and let ${result.passed} through.`,
      ...list(result.places),
    ].join('\n');
  const counts = `${head}: catches ${plural(result.caught, 'mistake')}, and wrongly stops ${plural(result.wronglyStopped, 'good call')}.`;
  if (result.accepted) return [counts, ...list(result.mistakes)].join('\n');
  const cure = result.unless
    ? [`It would stop none with "unless": ${JSON.stringify(result.unless)}.`]
    : [];
  return [
    counts,
    `${paint('red', 'Rejected')}, because these worked:`,
    ...list(result.goodCalls),
    ...cure,
  ].join('\n');
}
