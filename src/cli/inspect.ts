import { readEvidence } from '../adapters/local/transcripts.ts';
import { clip } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import { doubtAbout } from '../core/sessions/doubts.ts';
import { AGENT_NAMES, callsOf, isMarkedFailed } from '../core/sessions/session.ts';
import { printJson, warn } from './terminal.ts';

export async function inspect(file: string, options: { json?: boolean }): Promise<void> {
  const session = await readEvidence(file);
  if (session.format === 'ci-log') return options.json ? printJson(session) : printLog(session);
  const { format, id, rootId, skippedLines, events } = session;
  const calls = callsOf(session);
  const warning = doubtAbout(session);
  if (warning) warn(`${file}: ${warning}.`);
  const { model, branch, commit, tokens, skippedCount } = session;
  const counts = {
    prompts: events.filter((event) => event.type === 'prompt' && event.author === 'person').length,
    toolCalls: calls.length,
    failedCalls: calls.filter(isMarkedFailed).length,
  };
  if (options.json)
    return printJson({
      format,
      id,
      rootId,
      ...counts,
      skippedLines,
      skippedCount,
      model,
      branch,
      commit,
      tokens,
      warning,
    });

  printRows({
    Agent: AGENT_NAMES[format],
    Session: id === rootId ? id : `${id}, part of ${rootId}`,
    Prompts: counts.prompts,
    'Tool calls': `${counts.toolCalls}, of which ${counts.failedCalls} failed`,
    'Skipped lines': clip(skippedLines.join(', '), 200) || 'none',
  });
}

function printLog({ kind, command, cause, line, fingerprint, excerpt }: CiLog): void {
  printRows({
    'CI failure': kind,
    Step: command.split('\n')[0] ?? '',
    [`Line ${line}`]: cause,
    Fingerprint: fingerprint,
  });
  console.log(`\n${excerpt}`);
}

function printRows(rows: Record<string, string | number>): void {
  for (const [name, value] of Object.entries(rows)) console.log(`${name.padEnd(15)}${value}`);
}
