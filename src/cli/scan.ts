import { loadCheckout, writeFiles } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { analyse } from '../core/analyse.ts';
import { InputError } from '../core/base/input-error.ts';
import { unique } from '../core/base/lists.ts';
import { shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { detect } from '../core/findings/detect.ts';
import { diffOf } from '../core/harness/diff.ts';
import { applyEdit } from '../core/harness/edit.ts';
import { editedFiles } from '../core/harness/files.ts';
import type { Harness } from '../core/harness/harness.ts';
import { renamesIn } from '../core/remedy/renames.ts';
import { describeRename } from '../core/report/upkeep.ts';
import { messagesIn } from '../core/sessions/messages.ts';
import { inWindow } from '../core/sessions/window.ts';
import { analysed, expectedTokens, investigate } from '../core/survey/investigate.ts';
import { connectToModel, modelHint, type ModelOptions } from './model.ts';
import { bestOf, scanAsJson, scanAsText, type ScanResult } from './scan-output.ts';
import { gatherSessions } from './sessions.ts';
import { printJson, withFeedback } from './terminal.ts';

export type ScanOptions = ModelOptions & {
  repo?: string;
  all?: boolean;
  apply?: boolean;
  json?: boolean;
};

export async function scan(paths: string[], options: ScanOptions): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());

  const result = await withFeedback(async (feedback): Promise<ScanResult> => {
    const connected = await connectToModel(options, feedback);
    const harness = await loadCheckout(repository);
    if (harness.settingsFault) throw new InputError(harness.settingsFault);
    feedback.warnings.push(...harness.unreadable);
    const ciRuns: CiRun[] = [];
    const all = await gatherSessions(paths, repository, feedback, (log, file) =>
      ciRuns.push(savedRun(log, file)),
    );
    const sessions = options.all ? all : inWindow(all, harness.settings.window);
    feedback.show('Looking for what recurs');
    const findings = sessions.flatMap(detect);
    const inquiry = { origins: sessions, findings, sessions, ciRuns, harness, now: new Date() };
    connected?.expect(await expectedTokens(inquiry));
    const round = connected && (await investigate({ ...inquiry, isAsked: true }, connected.model));
    const { weaknesses, grounds } = await (round ? analysed(inquiry, round) : analyse(inquiry));
    const failures = unique(round?.errors.map(({ message }) => message) ?? []);
    feedback.warnings.push(
      ...failures.map((it) => `${it} The result is what there is without that answer.`),
    );
    if (round?.survey.last?.leftOut && failures.length === 0)
      feedback.warnings.push(round.survey.last.leftOut);
    return {
      sessions,
      ciLogs: ciRuns.map(({ branch }) => branch),
      olderCount: all.length - sessions.length,
      weaknesses,
      rename: weaknesses.some(({ change }) => change) ? undefined : await firstRename(harness),
      sessionCount: grounds.sessionCount,
      unread: round
        ? undefined
        : { messages: messagesIn(sessions).length, flags: await modelHint() },
      modelUse: !round ? 'none' : failures.length > 0 ? 'partial' : 'full',
      modelTokens: connected?.tokensUsed() ?? 0,
    };
  });

  const change = options.apply ? (bestOf(result) ?? result.rename)?.change : undefined;
  if (change) {
    // A scan with the model is slow, so the files are read again.
    const files = editedFiles(change.edit, await loadCheckout(repository));
    if (!files) throw new InputError(`${change.edit.path} changed during the scan. Scan again.`);
    await writeFiles(repository, files);
  }
  if (options.json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
}

async function firstRename(harness: Harness): Promise<ScanResult['rename']> {
  const [rename] = await renamesIn(harness);
  if (!rename) return undefined;
  const { path } = rename.edit;
  const text = harness.files.get(path);
  return {
    ...describeRename(rename),
    diff: diffOf(path, text, applyEdit(rename.edit, text) ?? ''),
  };
}

/** A saved log counts as an agent's change. Logs that fetched the same thing are one change. */
function savedRun(log: CiLog, file: string): CiRun {
  return {
    key: file,
    sha: shortHash(log.checkout ?? file, 40),
    branch: file,
    isDefaultBranch: false,
    isFork: false,
    workflow: '',
    hasPassed: false,
    at: '',
    agent: 'text',
    failures: [{ ...log, job: file }],
  };
}
