import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * A model on loopback that answers each request with the next step. `answer` words a step in one
 * protocol, and returns a JSON body or a list of server-sent events.
 */
export async function scriptedModel(answer, steps) {
  const requests = [];
  const server = createServer((request, response) => {
    respond(request, response).catch((error) => response.writeHead(400).end(String(error)));
  });

  async function respond(request, response) {
    if (request.method !== 'POST') return response.writeHead(404).end();
    const body = JSON.parse(await text(request));
    // The rest ask for titles or token counts, and must not use up a step.
    const isTurn = offersTools(body) && !/count_?tokens/i.test(request.url);
    const step = isTurn ? steps[requests.push(body) - 1] : undefined;
    const id = `step_${requests.length}`;
    const reply = answer(step ?? { say: 'Done.' }, { id, body, url: request.url });
    const isStream = Array.isArray(reply);
    response.writeHead(200, {
      'content-type': isStream ? 'text/event-stream' : 'application/json',
    });
    return response.end(isStream ? reply.map(asEvent).join('') : JSON.stringify(reply));
  }

  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    stop: () => server.close().closeAllConnections(),
  };
}

/** Codex lists its tools in an item of the input. */
function offersTools(body) {
  return [body, ...(body.input ?? [])].some(({ tools }) => tools?.length > 0);
}

function asEvent(event) {
  const name = event.type ? `event: ${event.type}\n` : '';
  return `${name}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`;
}
