import { execSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { UNREGISTERED, useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld({ ...UNREGISTERED, ...WITH_MODEL });

test('an operator gets from the printed address to a registered App, in Chromium', async () => {
  const browser = await chromium.launch({
    executablePath: execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
  const heading = () => page.getByRole('heading', { level: 1 }).textContent();
  const isWiderThanAPhone = () =>
    page.evaluate('document.documentElement.scrollWidth > innerWidth');

  const rows = (status) =>
    page.getByRole('row', { name: new RegExp(`^${status}`) }).allTextContents();
  const markup = '<img src=x onerror=alert(1)>';
  const asked = fakeAnthropic({ ping: () => ({ status: 400, message: `No credit ${markup}` }) });

  await page.goto(world.server.setupUrl);
  await page.getByLabel(/^\s*Address/).fill('http://localhost:3000');
  await page.getByLabel('Organisation').fill('acme');
  await page.getByRole('button', { name: 'Next' }).click();
  expect(await page.getByRole('alert').textContent()).toContain(
    'GitHub cannot send webhooks to this machine',
  );
  expect(await isWiderThanAPhone()).toBe(false);

  await page.getByLabel('Webhook proxy').fill('https://proxy.example/channel');
  await page.getByRole('button', { name: 'Next' }).click();
  expect(await heading()).toBe('Create the App on GitHub');
  await world.restart();
  await page.getByRole('button', { name: 'Continue to GitHub' }).click();

  expect(await heading()).toBe('The App is registered');
  expect(world.github.manifest.hook_attributes.url).toBe('https://proxy.example/channel');
  expect(await page.getByRole('link', { name: 'settings' }).getAttribute('href')).toBe(
    `${world.github.url}/organizations/acme/settings/apps/harnessmith`,
  );
  expect(await page.locator('main').textContent()).toMatch(
    /Enable Device Flow[^]*Install it[^]*client\.tgz\nharnessmith login http:\/\/localhost:3000/,
  );

  expect(await rows('problem')).toEqual([
    expect.stringContaining('No account has the App yet'),
    expect.stringContaining(`No credit ${markup}`),
  ]);
  expect(asked).toHaveLength(1);

  const askedLater = fakeAnthropic({});
  await world.restart();
  const repo = Object.assign(world.installOn({}), {
    rules: [{ type: 'creation', ruleset_id: 1 }],
    rulesets: { 1: { name: markup } },
  });
  await repo.announce('installation', { action: 'created', repositories: [repo] });
  await expect.poll(() => askedLater).toHaveLength(1);
  await page.getByRole('link', { name: 'Check again' }).click();

  expect(await rows('problem')).toEqual([
    expect.stringContaining(`${repo.name}, the ruleset "${markup}" would refuse a push`),
  ]);
  expect((await rows('ok')).join()).toContain('answered a request');
  expect(await rows('unknown')).toEqual([expect.stringContaining('reach a proxy')]);
  expect(await page.locator('img').count()).toBe(0);
  expect(await isWiderThanAPhone()).toBe(false);
  expect(askedLater).toHaveLength(1);
  expect(world.github.writes).toEqual([]);

  await page.goto(`${world.server.url}/setup`);
  expect(await page.getByRole('alert').textContent()).toContain('registered already');
  expect(await page.content()).not.toContain(repo.name);
  expect((await fetch(`${world.server.url}/readyz`)).status).toBe(200);
});
