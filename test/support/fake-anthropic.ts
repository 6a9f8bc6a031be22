import { readdirSync, readFileSync } from 'node:fs';
import nock from 'nock';
import { NOTHING_FOUND } from './answers.ts';
import { loopback } from './loopback.ts';

export const ANTHROPIC_URL = 'http://anthropic.invalid';

const JOBS = new Map(
  readdirSync('prompts').map((file) => [
    readFileSync(`prompts/${file}`, 'utf8'),
    file.slice(0, -3),
  ]),
);

/**
 * Answers the Messages API from one function for each job. A function gets the question's prefix and
 * input as one text, and the request's body, and returns the answer, or `{ status, message }` for an HTTP error, or
 * `{ stopReason, text }`.
 */
export function fakeAnthropic(answers) {
  const requests = [];
  nock.cleanAll();
  nock(ANTHROPIC_URL, { reqheaders: { authorization: 'Bearer dummy-key' } })
    .persist()
    .post('/v1/messages')
    .reply(async (_uri, body) => {
      const request = requestIn(body);
      requests.push(request);
      return responseTo(await answerTo(request, answers));
    });
  return requests;
}

/** The same on a port, for the built command. `env` points the command at it. */
export async function servedAnthropic(answers) {
  const requests = [];
  const { url } = await loopback(({ body }, response) => {
    const decision = decisionOn(JSON.parse(body), answers);
    const [status, text, headers] = decision.response;
    requests.push(decision.request);
    response.writeHead(status, headers).end(text);
  });
  return { requests, env: { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url } };
}

/** A request as a job's function sees it, and the status, body and headers that answer it. */
export function decisionOn(body, answers) {
  const request = requestIn(body);
  return { request, response: responseTo(answerTo(request, answers)) };
}

function requestIn(body) {
  const input = body.messages[0].content.map(({ text }) => text).join('\n');
  return { job: JOBS.get(body.system[0].text), input, body };
}

function answerTo({ job, input, body }, answers) {
  return (answers[job] ?? NOTHING_FOUND[job])(input, body);
}

function responseTo(answer) {
  if (answer.status) {
    const body = {
      type: 'error',
      error: { message: answer.message ?? 'No', details: answer.details },
    };
    const headers = { 'content-type': 'application/json', 'retry-after-ms': '1' };
    return [answer.status, JSON.stringify(body), headers];
  }
  return [200, asStream(eventsOf(answer)), { 'content-type': 'text/event-stream' }];
}

/** The events of a streamed answer. It costs 1,000 tokens in, most of them cached, and 100 out. */
export function eventsOf(answer) {
  const text = answer.text && answer.stopReason ? answer.text : JSON.stringify(answer);
  const usage = {
    input_tokens: 100,
    cache_creation_input_tokens: 300,
    cache_read_input_tokens: 600,
    output_tokens: 1,
  };
  const delta = { stop_reason: answer.stopReason ?? 'end_turn', stop_details: answer.stopDetails };
  return [
    { type: 'message_start', message: { type: 'message', role: 'assistant', content: [], usage } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta, usage: { output_tokens: 100 } },
    { type: 'message_stop' },
  ];
}

export function asStream(events) {
  return events.map((it) => `event: ${it.type}\ndata: ${JSON.stringify(it)}\n\n`).join('');
}
