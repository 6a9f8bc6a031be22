import { expect, onTestFinished, test } from 'vitest';
import { sweepInstallations } from '../../src/app/jobs/sweep.ts';
import { scopeOf } from '../../src/app/services.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const mistake = failsThenWorks('python seed.py', 'python3 seed.py');
let installations = 100;

function installedBy(owner, installationId = ++installations) {
  return Object.assign(world.installOn({ 'AGENTS.md': '# Shop\n' }), { owner, installationId });
}

function announceInstallation(repo, repositories = [repo]) {
  const installation = { id: repo.installationId, account: { login: repo.owner } };
  return repo.announce('installation', {
    action: 'created',
    installation,
    repositories,
    repository: undefined,
  });
}

async function isStored({ id }) {
  const rows = await world.store.selectFrom('repositories').select('id').execute();
  return rows.some((row) => row.id === String(id));
}

async function sweep() {
  await sweepInstallations(world.server.services);
  await world.settled();
}

async function allow(owners) {
  world.variables.ALLOWED_OWNERS = owners;
  await world.restart();
}

test("the App's own owner is served with no setting, and its whole installation is listed", async () => {
  const [named, unnamed] = [installedBy('Acme', 1), installedBy('Acme', 1)];
  for (const branch of ['claude/a', 'claude/b', 'claude/c'])
    addRun(unnamed, branch, [unformatted()]);

  await announceInstallation(named);

  expect(unnamed.openPullRequest().title).toContain('npm run format:check');
});

test('a repository whose webhook named nothing, or was lost, is found', async () => {
  const first = installedBy('acme');
  await announceInstallation(first, []);
  expect(await isStored(first)).toBe(true);

  const lost = installedBy('acme', first.installationId);
  await sweep();
  expect(await isStored(lost)).toBe(true);
});

test("a stranger's installation stores nothing, gets no answer and takes no upload", async () => {
  const repo = installedBy('stranger');
  const { jobs: _jobs, ...workflow_run } = addRun(repo, 'claude/a', [unformatted()]);

  await announceInstallation(repo);
  await repo.announce('workflow_run', { action: 'completed', workflow_run });
  await repo.reconcile();
  await sweep();

  expect(await repo.ask('/harnessmith status')).toBeUndefined();
  const refusal = await repo.send(sessions(1, mistake)[0]);
  expect(refusal.status).toBe(404);
  expect((await refusal.json()).error).toContain('stranger, which is not in ALLOWED_OWNERS');
  expect(await isStored(repo)).toBe(false);
});

test('a transfer to a stranger counts as uninstalling, and does not let the stranger in', async () => {
  const repo = installedBy('acme');
  await repo.upload(sessions(3, mistake));
  Object.assign(repo, { owner: 'buyer', installationId: ++installations });

  await repo.announce('repository', { action: 'transferred' });
  await scopeOf(world.server.services, String(repo.id)).lookAgain();
  await world.settled();

  const rows = await world.store.selectFrom('repositories').selectAll().execute();
  expect(rows.find(({ id }) => id === String(repo.id))).toMatchObject({
    owner: 'acme',
    removedAt: expect.any(Date),
  });
});

test('an owner is served once it is allowed, and stays so without the setting or its name', async () => {
  const repo = installedBy('Partner');
  await announceInstallation(repo);

  await allow('other, PARTNER');
  await expect.poll(() => isStored(repo), { timeout: 20_000 }).toBe(true);

  await allow('');
  const reinstalled = installedBy('partner');
  await announceInstallation(reinstalled);
  expect(await isStored(reinstalled)).toBe(true);

  repo.owner = 'renamed';
  await repo.upload(sessions(3, mistake));
  expect(repo.openPullRequests()).toHaveLength(1);
});

test("an enterprise's App serves its organisations, and * serves everyone", async () => {
  onTestFinished(() => allow(''));
  const upload = async (owner) => (await installedBy(owner).send(sessions(1, mistake)[0])).status;

  await allow('*');
  expect(await upload('anyone')).toBe(202);

  world.github.appOwner = { slug: 'big-corp' };
  await allow('');
  expect(await upload('division')).toBe(202);
});
