import { posix } from 'node:path';
import { groupBy, type NonEmpty, unique, uniqueBy } from '../../base/lists.ts';
import { listed } from '../../base/text.ts';
import { GIT_HOOK_FILES, type Harness } from '../../harness/harness.ts';
import { sessionsUnder } from '../../harness/line-age.ts';
import { filesLoadedBy, textsLoadedBy } from '../../harness/loading.ts';
import { placeOf } from '../../harness/places.ts';
import { type Requirement, requirementsIn } from '../../harness/requirements.ts';
import type { Session, SessionEvent } from '../../sessions/session.ts';
import { checkTopic } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import { backtest, type Hit } from './backtest.ts';
import type { HookDraft } from './hook-change.ts';
import { findingAt, type Lead } from './lead.ts';

const SOURCE_FILE =
  /^\.(?:[cm]?[jt]sx?|vue|svelte|py|go|rs|java|kts?|scala|rb|php|cs|swift|[ch]|cc|[ch]pp|exs?|dart|zig)$/;
// These usually run all the others.
const RUNS_ALL = /^(?:check|verify|ci)$/;
const WAIVER =
  /\b(?:skip|don'?t (?:run|bother)|do not run|no need to|without)\b[^.]{0,40}\b(?:lint|test|check|format|build)/i;

type Skipped = Requirement & { sessions: Session[]; skips: Hit[] };

/** Checks that the harness requires, and that commits skipped although the rule was already written. */
export async function skippedChecks(harness: Harness, sessions: Session[]): Promise<Lead[]> {
  const formats = unique(sessions.map(({ format }) => format)).sort();
  const requirements = requirementsIn(textsLoadedBy(formats, harness));

  const leads: Lead[] = [];
  // One checklist is one rule, and so one pull request.
  for (const checklist of groupBy(
    uniqueBy(requirements, (it) => it.command + it.before),
    ({ before }) => before,
  ).values()) {
    const skipped: Skipped[] = [];
    for (const requirement of checklist) {
      if (isRunByGitHook(requirement, harness)) continue;
      const readers = sessions.filter(({ format }) =>
        filesLoadedBy(format, harness).includes(requirement.path),
      );
      const under = await sessionsUnder(requirement, readers, harness);
      skipped.push({ ...requirement, sessions: under, skips: skipsOf(requirement, under) });
    }
    const habits = skipped.filter(
      ({ skips }) =>
        unique(skips.map(({ session }) => session.rootId)).length >= harness.settings.threshold,
    );
    const [first, ...others] =
      habits.length > 0 ? habits : skipped.filter(({ skips }) => skips.length > 0).slice(0, 1);
    if (first) leads.push(leadFor([first, ...others]));
  }
  return leads;
}

function isRunByGitHook({ command }: Requirement, { configs }: Harness): boolean {
  const name = command.split(' ').at(-1) ?? command;
  return GIT_HOOK_FILES.some((path) => configs.get(path)?.includes(name));
}

function skipsOf({ command, before }: Requirement, sessions: Session[]): Hit[] {
  const paths = codeGlobs(sessions.flatMap(({ events }) => events));
  return backtest({ id: '', require: [command], before, paths }, sessions).hits.filter(
    (hit) => isSkip(hit, command) && !wasWaived(hit),
  );
}

function leadFor(checks: NonEmpty<Skipped>): Lead {
  const [{ before, path, line, sessions }] = checks;
  const skips = uniqueBy(
    checks.flatMap((it) => it.skips),
    ({ event }) => event,
  );
  const require = checks.map(({ command }) => command);
  const named = require.map((it) => `\`${it}\``);

  const action = before.slice('git '.length);
  const hook: HookDraft = {
    rule: {
      require,
      before,
      paths: codeGlobs(skips.flatMap((hit) => editsBehind(hit, before))),
      say: `Run ${listed(named)} before you ${action}, as ${path} asks.`,
    },
    headline: `ask for ${listed(named)} before a ${action}`,
    why: `${path} already requires this, at line ${line.number}, so this adds a hook and no text.`,
    sessions: sessions.filter((session) => checks.every((it) => it.sessions.includes(session))),
  };
  // The guard knows only the exact command, so it also speaks where a narrower check was run.
  const { hits } = backtest({ ...hook.rule, id: '' }, hook.sessions ?? []);
  const needless = hits.filter((hit) => !skips.some(({ event }) => event === hit.event)).length;
  if (needless > 0)
    hook.warnings = [
      `${needless} of the times that it speaks, a similar check had run, a person had waived it, or the ${action} failed anyway.`,
    ];
  const title = `Agents ${action} without running ${listed(named, 'disjunction')} after their last edit`;
  return {
    title,
    hook,
    ignoredAt: placeOf({ path, line }),
    findings: skips.map((hit) =>
      findingAt(hit, `skipped checks before ${before}`, title, gitCallIn(hit)),
    ),
  };
}

/** One glob for each kind of source file that was edited. Prose needs no lint. */
function codeGlobs(events: SessionEvent[]): string[] {
  const paths = events.flatMap((it) => (it.type === 'call' && it.kind === 'edit' ? it.paths : []));
  const extensions = paths
    .filter((path) => !/^[/~]|^\.\./.test(path))
    .map((path) => posix.extname(path));
  return unique(extensions)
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
function isSkip({ session, event }: Hit, command: string): boolean {
  if (event.type !== 'call' || event.outcome !== 'ok') return false;
  if (
    /^[/~]/.test(event.cwd ?? '') ||
    /(?:\bcd|git -C) ["']?(?:[/~]|\$(?!REPO))/.test(event.command ?? '')
  )
    return false;
  const [topic] = splitCommand(command).map(checkTopic);
  const upTo = session.events.slice(0, session.events.indexOf(event) + 1);
  const since = upTo.slice(
    upTo.findLastIndex(
      (it) => it.type === 'call' && it.kind === 'edit' && codeGlobs([it]).length > 0,
    ) + 1,
  );
  const ran = since.flatMap((it) => (it.type === 'call' ? splitCommand(it.command ?? '') : []));
  return !ran.some(
    (it) =>
      it.words.join(' ').includes(command) ||
      (topic && checkTopic(it)?.endsWith(topic)) ||
      RUNS_ALL.test(checkTopic(it) ?? ''),
  );
}

function wasWaived({ session, event }: Hit): boolean {
  return session.events.some(
    (it) =>
      it.type === 'prompt' &&
      it.author === 'person' &&
      it.line < event.line &&
      WAIVER.test(it.text),
  );
}

/** The rest of the call is the commit's message, which may hold a person's words. */
function gitCallIn({ act }: Hit): string {
  const command = act.type === 'command' ? act.command : '';
  return /\bgit (?:-\S+ \S+ )*(?:commit|push)/.exec(command)?.[0] ?? 'git';
}
