import { z } from 'zod';
import { logFromText } from '../../core/ci/log.ts';
import { agentBehind, type CiRun, isGitHubsOwn } from '../../core/ci/run.ts';
import { checkpointsNamedIn } from '../../core/sessions/checkpoints.ts';

// The `from…` functions return undefined for a run that neither passed nor failed (cancelled).

const author = z.object({ name: z.string().optional(), email: z.string().nullish() }).nullish();
const commit = z.object({ message: z.string(), author });
const pullRequests = z.array(z.object({ number: z.number() }).nullable()).nullish();
const conclusion = z.enum(['success', 'failure']);
const time = z.string().transform((it) => new Date(it).toISOString());
const text = z.string().nullish();

/** The repository that an event is from. */
type Home = { id: number | bigint; html_url: string; default_branch: string };
type Text = z.infer<typeof text>;
type Pulls = z.infer<typeof pullRequests>;
type Commit = z.infer<typeof commit> | null;
type Outcome = Omit<CiRun, 'key' | 'at' | 'sha'>;
type Place = Omit<Outcome, 'workflow' | 'hasPassed' | 'failures'>;

const workflowRunSchema = z.object({
  id: z.number(),
  run_attempt: z.number().default(1),
  path: z.string(),
  conclusion,
  updated_at: time,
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
  completed_at: time,
  head_sha: z.string(),
  html_url: z.string(),
  // An Actions job is a check run too, and is taken from its workflow's event.
  app: z.object({ slug: z.string().refine((slug) => slug !== 'github-actions') }),
  check_suite: z.object({ head_branch: text }),
  output: z.object({ title: text, summary: text, text }),
  pull_requests: pullRequests,
});

const statusSchema = z.object({
  id: z.number(),
  state: conclusion,
  context: z.string(),
  description: text,
  target_url: text,
  updated_at: time,
  sha: z.string(),
  commit: z.object({ commit }),
  branches: z.array(z.object({ name: z.string() })),
});

export function fromWorkflowRun(payload: unknown, home: Home): CiRun | undefined {
  const run = workflowRunSchema.safeParse(payload).data;
  if (!run || isGitHubsOwn(run.path)) return undefined;
  const isFork = run.head_repository?.id !== Number(home.id);
  return {
    ...placeOf(home, run.head_branch, run.pull_requests, run.head_commit, isFork),
    key: `run ${run.id} ${run.run_attempt}`,
    actions: { runId: run.id, attempt: run.run_attempt },
    workflow: run.path,
    hasPassed: run.conclusion === 'success',
    at: run.updated_at,
    sha: run.head_sha,
    url: run.html_url,
    failures: [],
  };
}

export function fromCheckRun(payload: unknown, home: Home): CiRun | undefined {
  const check = checkRunSchema.safeParse(payload).data;
  if (!check) return undefined;
  const { id, name, output, completed_at: at, head_sha: sha, html_url: url } = check;
  const said = [output.title, output.summary, output.text].join('\n');
  const place = placeOf(home, check.check_suite.head_branch, check.pull_requests);
  return { ...outcomeOf(place, name, check.conclusion, said), key: `check ${id}`, at, sha, url };
}

export function fromStatus(payload: unknown, home: Home): CiRun | undefined {
  const status = statusSchema.safeParse(payload).data;
  if (!status) return undefined;
  const { id, context, state, description, updated_at: at, sha, branches } = status;
  const branch = branches.find(({ name }) => name === home.default_branch) ?? branches[0];
  const place = placeOf(home, branch?.name, [], status.commit.commit);
  const outcome = outcomeOf(place, context, state, description ?? '');
  return { ...outcome, key: `status ${id}`, at, sha, url: status.target_url ?? undefined };
}

/** A commit that is on none of the repository's branches is a fork's. */
function placeOf(home: Home, name: Text, pulls: Pulls, head?: Commit, isFork = !name): Place {
  const branch = name ?? '';
  const number = pulls?.[0]?.number;
  const checkpoints = checkpointsNamedIn(head?.message);
  return {
    branch,
    isDefaultBranch: !isFork && branch === home.default_branch,
    isFork,
    agent: agentBehind(branch, head?.message, head?.author),
    checkpoints: checkpoints.length > 0 ? checkpoints : undefined,
    pullRequestUrl: number ? `${home.html_url}/pull/${number}` : undefined,
  };
}

function outcomeOf(place: Place, name: string, state: string, said: string): Outcome {
  const hasPassed = state === 'success';
  const failures = hasPassed || place.isFork ? [] : [{ ...logFromText(name, said), job: name }];
  return { ...place, workflow: name, hasPassed, failures };
}
