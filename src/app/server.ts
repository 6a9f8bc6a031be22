import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { getRequestListener } from '@hono/node-server';
import { checkApp } from '../adapters/checks/app.ts';
import { loadApp } from '../adapters/store/github-app.ts';
import { InputError } from '../core/base/input-error.ts';
import { logProblems } from './checks.ts';
import { sweepInstallations } from './jobs/installation.ts';
import { sweep } from './jobs/sweep.ts';
import { routes } from './routes/routes.ts';
import type { Services } from './services.ts';
import type { Settings } from './settings.ts';
import { startServices } from './start-services.ts';

// Node's five minutes are too few for the largest transcript on a slow line.
const UPLOAD_TIMEOUT_MS = 30 * 60 * 1000;

export type RunningServer = {
  url: string;
  /** Present while the App is not registered. Anyone with this address can register one. */
  setupUrl?: string;
  /** The same address, once the App is registered. It shows the checks. */
  checksUrl?: string;
  services: Services;
  /** Finishes the requests and jobs that have started. */
  close: () => Promise<void>;
};

export async function startServer(settings: Settings): Promise<RunningServer> {
  const { HOST, PORT, ROLE } = settings;
  const services = await startServices(settings);
  const { setupKey } = await loadApp(services.store);
  const listener = getRequestListener(routes(services).fetch, {
    overrideGlobalObjects: false,
  });
  const server = createServer({ requestTimeout: UPLOAD_TIMEOUT_MS }, (request, response) => {
    // A kept-alive connection would delay a shutdown.
    response.once('finish', () => server.listening || server.closeIdleConnections());
    void listener(request, response);
  });
  await once(server.listen(PORT, HOST), 'listening').catch(async (error: Error) => {
    await services.close();
    throw new InputError(`Cannot listen (${error.message}). Check HOST and PORT.`);
  });

  const stopping = new AbortController();
  const sweeping = ROLE === 'web' ? undefined : keepSweeping(services, stopping.signal);

  const url = urlOf(server.address() as AddressInfo);
  const page = ROLE === 'worker' ? undefined : `${url}/setup?key=${setupKey}`;
  return {
    url,
    ...((await services.github()) ? { checksUrl: page } : { setupUrl: page }),
    services,
    async close() {
      stopping.abort();
      await Promise.all([promisify(server.close.bind(server))(), services.stopWorking(), sweeping]);
      await services.close();
    },
  };
}

async function keepSweeping(services: Services, signal: AbortSignal): Promise<void> {
  // An App that was registered by hand or by an earlier release may lack something.
  const app = await services.github().catch(() => undefined);
  if (app)
    await logProblems(
      services,
      checkApp((id) => app.probot.auth(id)),
    );
  while (!signal.aborted) {
    await sweep(services);
    await sweepInstallations(services);
    await setTimeout(services.settings.timing.sweepMs, undefined, { signal }).catch(() => {});
  }
}

function urlOf({ address, family, port }: AddressInfo): string {
  const isEverywhere = address === '0.0.0.0' || address === '::';
  return `http://${isEverywhere ? 'localhost' : family === 'IPv6' ? `[${address}]` : address}:${port}`;
}
