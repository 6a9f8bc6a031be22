import { z } from 'zod';
import { logFromText } from '../../core/ci/log.ts';
import { agentBehind, type CiRun, isGitHubsOwn } from '../../core/ci/run.ts';
import { checkpointsNamedIn } from '../../core/sessions/checkpoints.ts';

// The `from…` functions return undefined for a run that neither passed nor failed (cancelled).

const author = z.object({ name: z.string().optional(), email: z.string().nullish() }).nullish();
const commit = z.object({ message: z.string(), author });
const pullRequests = z.array(z.object({ number: z.number() }).nullable()).nullish();
const conclusion = z.enum(['success', 'failure']);

export type RepositoryPayload = { id: number | bigint; html_url: string; default_branch: string };

const workflowRunSchema = z.object({
  id: z.number(),
  run_attempt: z.number().default(1),
  path: z.string(),
  conclusion,
  updated_at: z.string(),
  head_sha: z.string(),
  head_branch: z.string().nullable(),
  head_commit: commit.nullish(),
  head_repository: z.object({ id: z.number() }).nullish(),
  html_url: z.string(),
  pull_requests: pullRequests,
});

const checkRunSchema = z.object({
  id: z.number(),
  name: z.string(),
  conclusion,
  completed_at: z.string(),
  head_sha: z.string(),
  html_url: z.string(),
  // An Actions job is a check run too, and is taken from its workflow's event.
  app: z.object({ slug: z.string().refine((slug) => slug !== 'github-actions') }),
  check_suite: z.object({ head_branch: z.string().nullish() }),
  output: z.object({
    title: z.string().nullish(),
    summary: z.string().nullish(),
    text: z.string().nullish(),
  }),
  pull_requests: pullRequests,
});

const statusSchema = z.object({
  id: z.number(),
  state: conclusion,
  context: z.string(),
  description: z.string().nullish(),
  target_url: z.string().nullish(),
  updated_at: z.string(),
  sha: z.string(),
  commit: z.object({ commit }),
  branches: z.array(z.object({ name: z.string() })),
});

export function fromWorkflowRun(
  payload: unknown,
  repository: RepositoryPayload,
): CiRun | undefined {
  const run = workflowRunSchema.safeParse(payload).data;
  if (!run || isGitHubsOwn(run.path)) return undefined;
  const isFork = run.head_repository?.id !== Number(repository.id);
  return {
    ...placeOf(repository, run.head_branch, run.pull_requests, run.head_commit, isFork),
    key: `run ${run.id} ${run.run_attempt}`,
    actions: { runId: run.id, attempt: run.run_attempt },
    workflow: run.path,
    hasPassed: run.conclusion === 'success',
    at: new Date(run.updated_at).toISOString(),
    sha: run.head_sha,
    url: run.html_url,
    failures: [],
  };
}

export function fromCheckRun(payload: unknown, repository: RepositoryPayload): CiRun | undefined {
  const check = checkRunSchema.safeParse(payload).data;
  if (!check) return undefined;
  const { name, output, html_url: url } = check;
  const text = [output.title, output.summary, output.text].join('\n');
  const place = placeOf(repository, check.check_suite.head_branch, check.pull_requests);
  return {
    ...place,
    ...outcomeOf(name, check.conclusion, text, place),
    key: `check ${check.id}`,
    at: new Date(check.completed_at).toISOString(),
    sha: check.head_sha,
    url,
  };
}

export function fromStatus(payload: unknown, repository: RepositoryPayload): CiRun | undefined {
  const status = statusSchema.safeParse(payload).data;
  if (!status) return undefined;
  const names = status.branches.map(({ name }) => name);
  const branch = names.find((name) => name === repository.default_branch) ?? names[0];
  const place = placeOf(repository, branch, [], status.commit.commit);
  return {
    ...place,
    ...outcomeOf(status.context, status.state, status.description ?? '', place),
    key: `status ${status.id}`,
    at: new Date(status.updated_at).toISOString(),
    sha: status.sha,
    url: status.target_url ?? undefined,
  };
}

type RunOrigin = Pick<
  CiRun,
  'branch' | 'isDefaultBranch' | 'isFork' | 'agent' | 'checkpoints' | 'pullRequestUrl'
>;

/** A commit that is on none of the repository's branches is a fork's. */
function placeOf(
  repository: RepositoryPayload,
  name: string | null | undefined,
  pulls: z.infer<typeof pullRequests>,
  head?: z.infer<typeof commit> | null,
  isFork = !name,
): RunOrigin {
  const branch = name ?? '';
  const number = pulls?.[0]?.number;
  const checkpoints = checkpointsNamedIn(head?.message);
  return {
    branch,
    isDefaultBranch: !isFork && branch === repository.default_branch,
    isFork,
    agent: agentBehind(branch, head?.message, head?.author),
    checkpoints: checkpoints.length > 0 ? checkpoints : undefined,
    pullRequestUrl: number ? `${repository.html_url}/pull/${number}` : undefined,
  };
}

function outcomeOf(
  name: string,
  state: string,
  text: string,
  { isFork }: RunOrigin,
): Pick<CiRun, 'workflow' | 'hasPassed' | 'failures'> {
  const hasPassed = state === 'success';
  return {
    workflow: name,
    hasPassed,
    failures: hasPassed || isFork ? [] : [{ ...logFromText(name, text), job: name }],
  };
}
