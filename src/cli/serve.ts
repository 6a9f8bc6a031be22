import { startServer } from '../app/server.ts';
import { readSettings } from '../app/settings.ts';

export async function serve({ role = process.env.ROLE }: { role?: string }): Promise<void> {
  const settings = readSettings({ ...process.env, ROLE: role });
  const server = await startServer(settings);
  const stopped = new Promise((resolve) =>
    process.once('SIGINT', resolve).once('SIGTERM', resolve),
  );
  console.log(`Harnessmith is listening on ${server.url}`);
  if (server.setupUrl) console.log(`No GitHub App is registered yet. Open ${server.setupUrl}`);
  if (server.checksUrl) console.log(`To check the model and GitHub, open ${server.checksUrl}`);
  if (!settings.model) console.log('ANTHROPIC_API_KEY is not set, so the detectors work alone.');

  await stopped;
  console.log(
    'Finishing the requests and jobs that have started. A second signal ends it at once.',
  );
  await server.close();
}
