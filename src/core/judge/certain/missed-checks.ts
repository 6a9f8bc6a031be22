import { posix } from 'node:path';
import { intersection, takeRightWhile, uniq, uniqBy } from 'es-toolkit';
import { groupBy, type NonEmpty } from '../../base/lists.ts';
import { listed } from '../../base/text.ts';
import type { CheckKind } from '../../ci/clues.ts';
import { needsAFolder } from '../../ci/local-command.ts';
import type { Hit } from '../../gate/backtest.ts';
import { backtest, editedIn, hasSimilar, isExcused, stepsSince } from '../../gate/backtest.ts';
import { filesAffecting } from '../../gate/placement.ts';
import { GIT_HOOK_FILES, linesIn } from '../../harness/harness.ts';
import { sessionsUnder } from '../../harness/line-age.ts';
import { filesLoadedBy, textsLoadedBy } from '../../harness/loading.ts';
import { type Requirement, requirementsIn } from '../../harness/requirements.ts';
import type { Certain, Fact } from '../../ledger/ledger.ts';
import { tell } from '../../ledger/weakness.ts';
import { keyOfCall } from '../../record/calls.ts';
import { nameOfFailure } from '../../record/ci.ts';
import { type CiOccurrence, countSources } from '../../record/occurrence.ts';
import type { Call, SessionEvent } from '../../sessions/session.ts';
import type { Grounds } from '../grounds.ts';
import { enforcing, lineBanning, lineWith, noFix } from './blame.ts';

/** Prose needs no lint. */
const SOURCES =
  'c cc cjs cpp cs cts dart ex exs go h hpp java js jsx kt kts mjs mts php py rb rs scala svelte swift ts tsx vue zig';
const SOURCE_FILES = SOURCES.split(' ').map((it) => `**/*.${it}`);
const GIT_CALL = /\bgit (?:-\S+ \S+ )*(?:commit|push)/;
const NAMES: Record<CheckKind, string> = {
  format: 'format check',
  lint: 'lint',
  types: 'type check',
  lock: 'lock file check',
  generated: 'check of generated code',
};

type Skipped = Requirement & { skips: Hit[] };

/** Checks that the harness requires, and that commits skipped although the rule was already written. */
export async function skippedChecks(grounds: Grounds): Promise<Fact[]> {
  const { harness, record } = grounds;
  const formats = uniq(record.sessions.map(({ format }) => format)).sort();
  const requirements = requirementsIn(textsLoadedBy(formats, harness));
  const skipped: Skipped[] = [];
  for (const requirement of uniqBy(requirements, (it) => it.command + it.before)) {
    const { command, before, path } = requirement;
    const name = command.split(' ').at(-1) ?? command;
    if (GIT_HOOK_FILES.some((it) => harness.configs.get(it)?.includes(name))) continue;
    const agents = formats.filter((it) => filesLoadedBy(it, harness).includes(path));
    const readers = record.sessions.filter(({ format }) => agents.includes(format));
    const rule = { id: '', require: [command], before, paths: SOURCE_FILES };
    const { hits } = backtest(rule, await sessionsUnder(requirement, readers, harness));
    const skips = hits.filter((hit) => isSkip(hit, command));
    if (skips.length > 0) skipped.push({ ...requirement, skips });
  }
  // One checklist is one rule, and so one pull request.
  return [...groupBy(skipped, ({ before }) => before).values()].map((checks) => {
    const isHabit = ({ skips }: Skipped): boolean =>
      countSources(skips) >= harness.settings.threshold;
    const [first = checks[0], ...others] = checks.filter(isHabit);
    return factFor([first, ...others], grounds);
  });
}

/** A narrower run of the same kind of check, such as `eslint a.js`, is not a skip. Nor is a failed commit. */
function isSkip(hit: Hit, command: string): boolean {
  if (hit.event.type !== 'call' || hit.event.outcome !== 'ok' || isExcused(hit)) return false;
  const ran = stepsSince(hit, (path) => globsFor([path]).length > 0).map(({ call }) => call);
  return !hasSimilar(command, ran);
}

function factFor(checks: NonEmpty<Skipped>, { record }: Grounds): Fact {
  const [{ before, path, line }] = checks;
  const skips = checks.flatMap((it) => it.skips);
  const require = checks.map(({ command }) => command);
  const named = require.map((it) => `\`${it}\``);
  const action = before.slice('git '.length);
  const paths = globsFor(skips.flatMap((hit) => editsBehind(hit, before)));
  const say = `Run ${listed(named)} before you ${action}, as ${path} asks.`;
  const draft = {
    hook: { rule: { require, before, paths, say } },
    headline: `ask for ${listed(named)} before a ${action}`,
    why: `${path} already requires this, at line ${line.number}, so this adds a hook and no text.`,
  };
  const keys = new Set(skips.map(({ session, event }) => keyOfCall(session, event as Call)));
  // The rest of the call is the commit's message, which may hold a person's words.
  const occurrences = record.calls
    .filter(({ key }) => keys.has(key))
    .map((it) => ({ ...it, quote: GIT_CALL.exec(it.call.text)?.[0] ?? 'git' }));
  const title = `Agents ${action} without running ${listed(named, 'disjunction')} after their last edit`;
  const fact = `skipped checks before ${before}`;
  return { fact, title, terms: require, occurrences, draft, saidAt: { path, text: line.text } };
}

/** One glob for each kind of source file among some paths in the repository. */
function globsFor(paths: string[]): string[] {
  const own = paths.filter((it) => !/^[/~]|^\.\./.test(it)).map((it) => `**/*${posix.extname(it)}`);
  return intersection(SOURCE_FILES, own);
}

/** What the session has edited since it last did the same. */
function editsBehind({ session: { events }, event }: Hit, before: string): string[] {
  const didSo = (it: SessionEvent): boolean =>
    it.type === 'call' && it.outcome === 'ok' && Boolean(it.command?.includes(before));
  return editedIn(takeRightWhile(events.slice(0, events.indexOf(event)), (it) => !didSo(it)));
}

/** Checks that keep failing in CI although they can run locally, and jobs that both fail and pass on one commit. */
export async function failingChecks(grounds: Grounds): Promise<Fact[]> {
  const facts: Fact[] = [];
  for (const [fact, occurrences] of groupBy(grounds.record.ci, ({ ci }) => nameOfFailure(ci))) {
    const { isFlaky, failure, workflow } = occurrences[0].ci;
    const { job, topic, localCommand: command } = failure;
    if (isFlaky) {
      const title = `The CI job \`${job}\` is flaky: it fails, then passes on the same commit`;
      const reason = `Repair the job \`${job}\`${workflow && ` in the workflow \`${workflow}\``}. No instruction can help.`;
      facts.push({ fact, title, occurrences, instead: tell(reason) });
    } else if (topic) {
      const title = `Changes keep failing CI's ${NAMES[topic]}${command ? `, for lack of \`${command}\`` : ''}`;
      const certain = await checkFirst(occurrences, grounds);
      facts.push({ fact, title, terms: command ? [command] : [], occurrences, ...certain });
    }
  }
  return facts;
}

async function checkFirst(occurrences: NonEmpty<CiOccurrence>, grounds: Grounds): Promise<Certain> {
  const { harness } = grounds;
  const { topic, localCommand: command } = occurrences[0].ci.failure;
  const files = filesAffecting(occurrences, harness);
  if (!command) return noFix('The step shows no plain command that an agent could run first.');
  if (needsAFolder(command, harness))
    return noFix('CI runs it in a folder that its log does not name.');
  if (occurrences.every(({ ci }) => ci.failure.isLogGone))
    return noFix('The logs are gone, so nothing shows why the step failed.');
  if (occurrences.filter(({ ci }) => ci.agent?.ranCheck).length * 2 > occurrences.length)
    return noFix('Agents did run it before they pushed, so CI may differ from their machines.');
  if (lineBanning(command, linesIn(files), harness))
    return noFix(`A line speaks against \`${command}\`.`);

  const headline = `run \`${command}\` before pushing`;
  const said =
    requirementsIn(files).find((it) => it.command === command) ??
    lineWith([command, 'before'], linesIn(files));
  if (!said) return { draft: { headline, addition: { rule: ruleFor(command, topic) } } };
  const say = `Run \`${command}\` before you push: CI fails otherwise.`;
  const rule = { require: [command], before: 'git push', say };
  return enforcing(said, { headline, hook: { rule } }, { ...grounds, occurrences });
}

function ruleFor(command: string, topic?: CheckKind): string {
  if (topic === 'lock')
    return `After changing dependencies, run \`${command}\` and commit the result before you push.`;
  if (topic === 'generated')
    return `Run \`${command}\` and commit the result before you push: CI checks generated code.`;
  return `Run \`${command}\` before you push, and fix what it reports: CI runs it.`;
}
