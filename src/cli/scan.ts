import { currentRepository, loadCheckout, writeEdit } from '../adapters/local/checkout.ts';
import { analyse } from '../core/analyse.ts';
import { inWindow } from '../core/cluster/window.ts';
import { critique } from '../core/critique/critic.ts';
import { detect } from '../core/critique/detect.ts';
import type { Finding } from '../core/critique/finding.ts';
import { InputError } from '../core/input-error.ts';
import { unique } from '../core/lists.ts';
import { type Model, ModelError, orModelError } from '../core/model.ts';
import { plural } from '../core/text.ts';
import { scanAsJson, scanAsText, type ScanResult } from './scan-output.ts';
import { type Feedback, gatherSessions, type SessionFile } from './sessions.ts';
import { printJson, warn, withProgress } from './terminal.ts';

export type ScanOptions = {
  repo?: string;
  all?: boolean;
  model?: boolean;
  modelId?: string;
  apply?: boolean;
  json?: boolean;
};

export async function scan(paths: string[], options: ScanOptions): Promise<void> {
  const repository = options.repo ?? (await currentRepository());
  const model = options.model ? await connectToModel(options.modelId) : undefined;
  const warnings: string[] = [];

  const result = await withProgress(async (show): Promise<ScanResult> => {
    const harness = await loadCheckout(repository);
    const all = await gatherSessions(paths, repository, { show, warnings });
    const sessions = options.all ? all : inWindow(all);
    const findings = sessions.flatMap(detect);
    if (model) findings.push(...(await critiqueAll(sessions, model, { show, warnings })));
    show('Looking for what recurs');
    const { weaknesses, modelErrors } = await analyse(
      { findings, knownCauses: [], harness },
      model,
    );
    warnings.push(
      ...modelErrors.map(({ message }) => `${message} The detectors carried on alone.`),
    );
    return {
      sessions,
      olderCount: all.length - sessions.length,
      weaknesses,
      hasModel: Boolean(model),
    };
  });

  for (const warning of unique(warnings)) warn(warning);
  const change = options.apply ? result.weaknesses[0]?.change : undefined;
  if (change) await writeEdit(repository, change.edit);
  if (options.json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
}

async function connectToModel(modelId?: string): Promise<Model> {
  const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: baseUrl } = process.env;
  if (!apiKey) throw new InputError('--model needs a key in ANTHROPIC_API_KEY.');
  const { anthropicModel } = await import('../adapters/anthropic.ts');
  return anthropicModel({ apiKey, baseUrl: baseUrl || undefined, modelId });
}

async function critiqueAll(
  sessions: SessionFile[],
  model: Model,
  { show, warnings }: Feedback,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [index, session] of sessions.entries()) {
    show(`Asking the model about session ${index + 1} of ${sessions.length}`);
    const answer = await orModelError(critique(session, model));
    if (answer instanceof ModelError) {
      if (answer.fault === 'unauthorised') throw new InputError(answer.message);
      warnings.push(`${session.file}: ${answer.message} Only the detectors read it.`);
      continue;
    }
    findings.push(...answer.findings);
    if (answer.droppedQuotes > 0) {
      warnings.push(
        `${session.file}: dropped ${plural(answer.droppedQuotes, 'finding')} with a quote that is not there.`,
      );
    }
  }
  return findings;
}
