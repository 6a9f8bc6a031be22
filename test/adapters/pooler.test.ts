import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/adapters/store/database.ts';
import { folderWith } from '../support/cli.ts';

test('a connection starts with no option that PgBouncer would refuse', async () => {
  let startUp = '';
  const server = createServer((socket) =>
    socket.once('data', (bytes) => {
      startUp = bytes.toString();
      socket.destroy();
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `postgres://smith@127.0.0.1:${server.address().port}/shop`;

  const opening = openDatabase({ url, dataDir: folderWith() }, console.error);

  await expect(opening.finally(() => server.close())).rejects.toThrow('Check DATABASE_URL');
  expect(startUp).toContain('shop');
  expect(startUp).not.toMatch(/options|search_path/);
});
