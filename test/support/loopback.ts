import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A server that lasts for one test. `respond` gets `{ url, headers, body }` and the response. */
export async function loopback(respond) {
  const requests = [];
  const server = createServer((incoming, response) => {
    void text(incoming).then((body) => {
      const request = { url: incoming.url, headers: incoming.headers, body };
      requests.push(request);
      respond(request, response);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
