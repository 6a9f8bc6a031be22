import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { groupBy, type NonEmpty } from '../../base/lists.ts';
import { listed } from '../../base/text.ts';
import { backtest, type Hit } from '../../gate/backtest.ts';
import { commandsSince, hasSimilar, isExcused } from '../../gate/needless.ts';
import { GIT_HOOK_FILES, type Harness } from '../../harness/harness.ts';
import { sessionsUnder } from '../../harness/line-age.ts';
import { filesLoadedBy, textsLoadedBy } from '../../harness/loading.ts';
import { type Requirement, requirementsIn } from '../../harness/requirements.ts';
import type { Candidate } from '../../ledger/entry.ts';
import { keyOfCall } from '../../record/calls.ts';
import type { WorkRecord } from '../../record/record.ts';
import type { Session, SessionEvent } from '../../sessions/session.ts';
import type { Grounds } from '../grounds.ts';

const SOURCE_FILE =
  /^\.(?:[cm]?[jt]sx?|vue|svelte|py|go|rs|java|kts?|scala|rb|php|cs|swift|[ch]|cc|[ch]pp|exs?|dart|zig)$/;

const GIT_CALL = /\bgit (?:-\S+ \S+ )*(?:commit|push)/;

type Skipped = Requirement & { skips: Hit[] };

/** Checks that the harness requires, and that commits skipped although the rule was already written. */
export async function skippedChecks({ harness, record }: Grounds): Promise<Candidate[]> {
  const { sessions } = record;
  const formats = uniq(sessions.map(({ format }) => format)).sort();
  const requirements = requirementsIn(textsLoadedBy(formats, harness));

  const candidates: Candidate[] = [];
  // One checklist is one rule, and so one pull request.
  for (const checklist of groupBy(
    uniqBy(requirements, (it) => it.command + it.before),
    ({ before }) => before,
  ).values()) {
    const skipped: Skipped[] = [];
    for (const requirement of checklist) {
      if (isRunByGitHook(requirement, harness)) continue;
      const readers = sessions.filter(({ format }) =>
        filesLoadedBy(format, harness).includes(requirement.path),
      );
      const under = await sessionsUnder(requirement, readers, harness);
      skipped.push({ ...requirement, skips: skipsOf(requirement, under) });
    }
    const habits = skipped.filter(
      ({ skips }) =>
        uniq(skips.map(({ session }) => session.rootId)).length >= harness.settings.threshold,
    );
    const [first, ...others] =
      habits.length > 0 ? habits : skipped.filter(({ skips }) => skips.length > 0).slice(0, 1);
    if (first) candidates.push(candidateFor([first, ...others], record));
  }
  return candidates;
}

function isRunByGitHook({ command }: Requirement, { configs }: Harness): boolean {
  const name = command.split(' ').at(-1) ?? command;
  return GIT_HOOK_FILES.some((path) => configs.get(path)?.includes(name));
}

function skipsOf({ command, before }: Requirement, sessions: Session[]): Hit[] {
  const paths = codeGlobs(sessions.flatMap(({ events }) => events));
  return backtest({ id: '', require: [command], before, paths }, sessions).hits.filter((hit) =>
    isSkip(hit, command),
  );
}

function candidateFor(checks: NonEmpty<Skipped>, record: WorkRecord): Candidate {
  const [{ before, path, line }] = checks;
  const skips = uniqBy(
    checks.flatMap((it) => it.skips),
    ({ event }) => event,
  );
  const require = checks.map(({ command }) => command);
  const named = require.map((it) => `\`${it}\``);

  const action = before.slice('git '.length);
  const paths = codeGlobs(skips.flatMap((hit) => editsBehind(hit, before)));
  const draft = {
    hook: {
      rule: {
        require,
        before,
        paths,
        say: `Run ${listed(named)} before you ${action}, as ${path} asks.`,
      },
    },
    headline: `ask for ${listed(named)} before a ${action}`,
    why: `${path} already requires this, at line ${line.number}, so this adds a hook and no text.`,
  };
  // The rest of the call is the commit's message, which may hold a person's words.
  const keys = new Set(
    skips.flatMap(({ session, event }) => (event.type === 'call' ? keyOfCall(session, event) : [])),
  );
  const occurrences = record.calls
    .filter(({ key }) => keys.has(key))
    .map((it) => ({ ...it, quote: GIT_CALL.exec(it.call.text)?.[0] ?? 'git' }));
  return {
    by: 'fact',
    fact: `skipped checks before ${before}`,
    title: `Agents ${action} without running ${listed(named, 'disjunction')} after their last edit`,
    signs: [],
    marks: [],
    terms: require,
    certain: { occurrences, draft, saidAt: { path, text: line.text } },
  };
}

/** One glob for each kind of source file that was edited. Prose needs no lint. */
function codeGlobs(events: SessionEvent[]): string[] {
  const paths = events.flatMap((it) => (it.type === 'call' && it.kind === 'edit' ? it.paths : []));
  const extensions = paths
    .filter((path) => !/^[/~]|^\.\./.test(path))
    .map((path) => posix.extname(path));
  return uniq(extensions)
    .filter((it) => SOURCE_FILE.test(it))
    .sort()
    .map((it) => `**/*${it}`);
}

/** The events of the session since it last did the same. */
function editsBehind({ session, event }: Hit, before: string): SessionEvent[] {
  const earlier = session.events.slice(0, session.events.indexOf(event));
  return earlier.slice(
    earlier.findLastIndex(
      (it) => it.type === 'call' && Boolean(it.command?.includes(before)) && it.outcome === 'ok',
    ) + 1,
  );
}

/** A narrower run of the same kind of check, such as `eslint a.js`, is not a skip. Nor is a failed commit. */
function isSkip(hit: Hit, command: string): boolean {
  if (hit.event.type !== 'call' || hit.event.outcome !== 'ok' || isExcused(hit)) return false;
  return !hasSimilar(
    command,
    commandsSince(hit, (it) => codeGlobs([it]).length > 0),
  );
}
