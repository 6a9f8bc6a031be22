import { startServer } from '../app/server.ts';
import { readSettings } from '../app/settings.ts';

export async function serve(): Promise<void> {
  const settings = readSettings(process.env);
  const server = await startServer(settings);
  const stopped = new Promise((resolve) =>
    process.once('SIGINT', resolve).once('SIGTERM', resolve),
  );
  console.log(`Harnessmith is listening on ${server.url}`);
  if (server.setupUrl) console.log(`No GitHub App is registered yet. Open ${server.setupUrl}`);

  if (!settings.model) console.log('ANTHROPIC_API_KEY is not set, so the detectors work alone.');

  await stopped;
  await server.close();
}
