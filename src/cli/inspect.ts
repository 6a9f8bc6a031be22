import { pick } from 'es-toolkit';
import { readEvidence } from '../adapters/local/transcripts.ts';
import { clip } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import { doubtAbout } from '../core/sessions/doubts.ts';
import { AGENT_NAMES, callsOf, isMarkedFailed } from '../core/sessions/session.ts';
import { harmless, print, warn } from './terminal.ts';

const DETAILS = ['skippedLines', 'skippedCount', 'model', 'branch', 'commit', 'tokens'] as const;

export async function inspect(file: string, options: { json?: boolean }): Promise<void> {
  const session = await readEvidence(file);
  if (session.format === 'ci-log') return print(options, session, logAsText(session));
  const { format, id, rootId, skippedLines, events } = session;
  const [calls, warning] = [callsOf(session), doubtAbout(session)];
  if (warning) warn(`${file}: ${warning}.`);
  const counts = {
    prompts: events.filter((event) => event.type === 'prompt' && event.author === 'person').length,
    toolCalls: calls.length,
    failedCalls: calls.filter(isMarkedFailed).length,
  };
  const text = rows({
    Agent: AGENT_NAMES[format],
    Session: id === rootId ? id : `${id}, part of ${rootId}`,
    Prompts: counts.prompts,
    'Tool calls': `${counts.toolCalls}, of which ${counts.failedCalls} failed`,
    'Skipped lines': clip(skippedLines.join(', '), 200) || 'none',
  });
  print(options, { format, id, rootId, ...counts, ...pick(session, DETAILS), warning }, text);
}

function logAsText({ kind, command, cause, line, fingerprint, excerpt }: CiLog): string {
  const [Step = ''] = command.split('\n');
  const facts = { 'CI failure': kind, Step, [`Line ${line}`]: cause, Fingerprint: fingerprint };
  return `${rows(facts)}\n\n${excerpt}`;
}

function rows(facts: Record<string, string | number>): string {
  const lines = Object.entries(facts).map(([name, value]) => `${name.padEnd(15)}${value}`);
  return harmless(lines.join('\n'));
}
