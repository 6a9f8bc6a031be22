import { posix } from 'node:path';
import type { Rule } from '../../guard/rules.ts';
import { checkTopic } from '../critique/commands.ts';
import type { Surroundings } from '../critique/detector.ts';
import { type Finding, originOf } from '../critique/finding.ts';
import type { Session, SessionEvent } from '../evidence/session.ts';
import { sessionsUnder } from '../harness/history.ts';
import { filesLoadedBy } from '../harness/loading.ts';
import { unique, uniqueBy } from '../lists.ts';
import { splitCommand } from '../shell.ts';
import { backtest, type Hit } from './backtest.ts';
import type { HookDraft } from './hook-change.ts';
import type { Lead } from './lead.ts';
import { type Requirement, requirementsIn } from './requirements.ts';

const PROSE_FILE = /^(?:|\.mdx?|\.txt|\.rst|\.adoc)$/;
const WAIVER =
  /\b(?:skip|don'?t (?:run|bother)|do not run|no need to|without)\b[^.]{0,40}\b(?:lint|test|check|format|build)/i;

/** Checks that the harness requires, and that commits skipped although the rule was already written. */
export async function skippedChecks(surroundings: Surroundings): Promise<Lead[]> {
  const { harness, sessions } = surroundings;
  const formats = unique(sessions.map(({ format }) => format)).sort();
  const paths = formats.flatMap((format) => filesLoadedBy(format, harness));
  const requirements = requirementsIn(
    new Map(paths.map((path) => [path, harness.files.get(path) ?? ''])),
  );

  const leads: Lead[] = [];
  for (const requirement of uniqueBy(
    requirements,
    ({ command, before }) => `${command} ${before}`,
  )) {
    const readers = sessions.filter(({ format }) =>
      filesLoadedBy(format, harness).includes(requirement.path),
    );
    const lead = leadFor(
      requirement,
      readers.length > 0 ? await sessionsUnder(requirement, readers, harness) : [],
    );
    if (lead) leads.push(lead);
  }
  return leads;
}

function leadFor(requirement: Requirement, sessions: Session[]): Lead | undefined {
  const { command, before, path, line } = requirement;
  const gate = (events: SessionEvent[]): Rule & { require: string[] } => ({
    id: '',
    require: [command],
    before,
    paths: codeGlobs(events),
  });
  const skips = backtest(gate(sessions.flatMap(({ events }) => events)), sessions).hits.filter(
    (hit) => isSkip(hit, command),
  );
  if (skips.length === 0) return undefined;

  const { id: _id, ...rule } = gate(skips.flatMap(editsBehind));
  const waived = skips.filter(wasWaived).length;
  const action = before.slice('git '.length);
  const hook: HookDraft = {
    rule: { ...rule, say: `Run \`${command}\` before you ${action}, as ${path} asks.` },
    headline: `ask for \`${command}\` before a ${action}`,
    why: `Line ${line.number} of ${path} already requires \`${command}\`, so this adds a hook and no text.`,
    sessions,
    warnings: waived > 0 ? [`Before ${waived} of these, a person had said to skip a check.`] : [],
  };
  const title = `Agents ${action} without running \`${command}\` after their last edit`;
  return { title, hook, findings: skips.map((hit) => toFinding(hit, requirement, title)) };
}

/** One glob for each kind of source file that was edited. Prose needs no lint. */
function codeGlobs(events: SessionEvent[]): string[] {
  const paths = events.flatMap((it) => (it.type === 'call' && it.kind === 'edit' ? it.paths : []));
  const extensions = paths
    .filter((path) => !/^[/~]|^\.\./.test(path))
    .map((path) => posix.extname(path));
  return unique(extensions)
    .filter((it) => !PROSE_FILE.test(it) && /^\.\w+$/.test(it))
    .sort()
    .map((it) => `**/*${it}`);
}

/** The events of the session since its previous commit or push. */
function editsBehind({ session, event }: Hit): SessionEvent[] {
  const earlier = session.events.slice(0, session.events.indexOf(event));
  return earlier.slice(
    earlier.findLastIndex(
      (it) =>
        it.type === 'call' && /\bgit (?:commit|push)/.test(it.command ?? '') && it.outcome === 'ok',
    ) + 1,
  );
}

/** A narrower run of the same kind of check, such as `eslint a.js`, is not a skip. Nor is a failed commit. */
function isSkip({ session, event }: Hit, command: string): boolean {
  if (event.type !== 'call' || event.outcome !== 'ok') return false;
  const [topic] = splitCommand(command).map(checkTopic);
  const upTo = session.events.slice(0, session.events.indexOf(event) + 1);
  const since = upTo.slice(
    upTo.findLastIndex(
      (it) => it.type === 'call' && it.kind === 'edit' && codeGlobs([it]).length > 0,
    ) + 1,
  );
  const ran = since.flatMap((it) => (it.type === 'call' ? splitCommand(it.command ?? '') : []));
  return !ran.some(
    (it) => it.words.join(' ').includes(command) || (topic && checkTopic(it)?.endsWith(topic)),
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

function toFinding(
  { session, event }: Hit,
  { command, before }: Requirement,
  description: string,
): Finding {
  return {
    foundBy: 'skipped-check',
    cause: `skipped ${command} before ${before}`,
    description,
    severity: 'moderate',
    session: originOf(session),
    line: event.line,
    at: event.at,
    callId: event.type === 'call' ? `${event.id} ${command}` : undefined,
    // The rest of the call is the commit's message, which may hold a person's words.
    quote: event.type === 'call' && event.command?.includes(before) ? before : 'git',
    speaker: 'tool',
    cost: { calls: 0, ms: 0, interventions: 0 },
  };
}
