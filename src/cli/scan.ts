import { loadCheckout, writeFiles } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { analyse } from '../core/analyse.ts';
import { InputError } from '../core/base/input-error.ts';
import { shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { detect } from '../core/findings/detect.ts';
import type { Finding } from '../core/findings/finding.ts';
import { editedFiles } from '../core/harness/files.ts';
import { inWindow } from '../core/sessions/window.ts';
import { connectToModel, critiqueAll, type ModelOptions } from './model.ts';
import { scanAsJson, scanAsText, type ScanResult } from './scan-output.ts';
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
    const model = connected?.model;
    const harness = await loadCheckout(repository);
    if (harness.settingsFault) throw new InputError(harness.settingsFault);
    const ciRuns: CiRun[] = [];
    const all = await gatherSessions(paths, repository, feedback, (log, file) =>
      ciRuns.push(savedRun(log, file)),
    );
    const sessions = options.all ? all : inWindow(all, harness.settings.window);
    const findings: Finding[] = sessions.flatMap(detect);
    const critiques = model ? await critiqueAll(sessions, model, feedback) : [];
    findings.push(...critiques.flatMap((it) => it.findings));
    feedback.show('Looking for what recurs');
    const { weaknesses, sessionCount, modelErrors } = await analyse(
      { origins: sessions, findings, sessions, ciRuns, harness },
      model,
    );
    for (const { message } of modelErrors)
      feedback.warnings.push(`${message} The detectors carried on alone.`);
    const hasGaps = modelErrors.length > 0 || critiques.some(({ error }) => error);
    return {
      sessions,
      ciLogs: ciRuns.map(({ branch }) => branch),
      olderCount: all.length - sessions.length,
      weaknesses,
      sessionCount,
      modelUse: !model ? 'none' : hasGaps ? 'partial' : 'full',
      modelTokens: connected?.tokensUsed() ?? 0,
    };
  });

  const change = options.apply ? result.weaknesses[0]?.change : undefined;
  if (change) {
    // A scan with the model is slow, so the files are read again.
    const files = editedFiles(change.edit, await loadCheckout(repository));
    if (!files) throw new InputError(`${change.edit.path} changed during the scan. Scan again.`);
    await writeFiles(repository, files);
  }
  if (options.json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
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
