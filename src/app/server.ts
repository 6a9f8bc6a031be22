import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { getRequestListener } from '@hono/node-server';
import { InputError } from '../core/input-error.ts';
import { sweep } from './jobs/sweep.ts';
import { routes } from './routes/routes.ts';
import { type Services, startServices } from './services.ts';
import type { Settings } from './settings.ts';

export type RunningServer = {
  url: string;
  /** Present while the App is not registered. Whoever has it can register one. */
  setupUrl?: string;
  services: Services;
  /** Finishes the requests and jobs that have started. */
  close: () => Promise<void>;
};

export async function startServer(settings: Settings): Promise<RunningServer> {
  const { host, port, timing } = settings;
  const services = await startServices(settings);
  const setupKey = randomBytes(24).toString('hex');
  const listener = getRequestListener(routes(services, setupKey).fetch, {
    overrideGlobalObjects: false,
  });
  const server = createServer((request, response) => void listener(request, response));
  await once(server.listen(port, host), 'listening').catch(async (error: Error) => {
    await services.close();
    throw new InputError(`Cannot listen (${error.message}). Check HOST and PORT.`);
  });

  const runSweep = (): Promise<void> =>
    sweep(services).catch((error: unknown) =>
      services.log.error({ err: error }, 'The sweep failed'),
    );
  let sweeping = runSweep();
  const timer = setInterval(() => {
    sweeping = sweeping.then(runSweep);
  }, timing.sweepMs);

  const url = urlOf(server.address() as AddressInfo);
  return {
    url,
    setupUrl: (await services.github()) ? undefined : `${url}/setup?key=${setupKey}`,
    services,
    async close() {
      clearInterval(timer);
      await Promise.all([promisify(server.close.bind(server))(), sweeping]);
      await services.close();
    },
  };
}

function urlOf({ address, family, port }: AddressInfo): string {
  const isEverywhere = address === '0.0.0.0' || address === '::';
  return `http://${isEverywhere ? 'localhost' : family === 'IPv6' ? `[${address}]` : address}:${port}`;
}
