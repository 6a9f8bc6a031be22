import { execSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { UNREGISTERED, useWorld } from '../support/world.ts';

const world = useWorld(UNREGISTERED);

test('an operator gets from the printed address to a registered App, in Chromium', async () => {
  const browser = await chromium.launch({
    executablePath: execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
  const heading = () => page.getByRole('heading').textContent();
  const isWiderThanAPhone = () =>
    page.evaluate('document.documentElement.scrollWidth > innerWidth');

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
    /Enable Device Flow[^]*Install it[^]*harnessmith login http:\/\/localhost:3000/,
  );

  await world.restart();
  await page.reload();
  expect(await page.getByRole('alert').textContent()).toContain('registered already');
  expect((await fetch(`${world.server.url}/readyz`)).status).toBe(200);
});
