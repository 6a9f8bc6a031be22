import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { resolve } from 'node:path';
import { vi } from 'vitest';
import { APP } from '../support/github/fake-github.ts';
import { ADMIN_TOKEN } from '../support/world.ts';

/** The built `harnessmith serve`, on a port that it keeps when it is started again. */
export class Daemon {
  log = '';

  static async create(github, variables) {
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const { port } = probe.address();
    probe.close();
    const app = {
      APP_ID: APP.id,
      PRIVATE_KEY: APP.pem,
      WEBHOOK_SECRET: APP.webhook_secret,
      GITHUB_API_URL: github.url,
    };
    const env = {
      ...app,
      ADMIN_TOKEN,
      PORT: port,
      UPLOADS_PER_MINUTE: 1e6,
      LOG_LEVEL: 'warn',
      ...variables,
    };
    return Object.assign(new Daemon(), { env, url: `http://127.0.0.1:${port}` });
  }

  /** Resolves once it is healthy. It rejects if the process ends by itself. */
  async start() {
    this.child = spawn(process.execPath, [resolve('dist/cli/main.js'), 'serve'], {
      env: this.env,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.exit = once(this.child, 'exit');
    this.child.stderr.on('data', (chunk) => (this.log = (this.log + chunk).slice(-4000)));
    await vi.waitUntil(
      async () => {
        this.assertAlive();
        return (await this.get('/healthz').catch(() => undefined))?.ok;
      },
      { timeout: 90_000, interval: 100 },
    );
  }

  assertAlive() {
    if (this.child.exitCode !== null) throw new Error(`The server ended by itself:\n${this.log}`);
  }

  get(path) {
    return fetch(this.url + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  }

  /** Resolves to its exit code. */
  async stop(signal) {
    this.child.kill(signal);
    return (await this.exit)[0];
  }
}
