import { readdirSync, readFileSync } from 'node:fs';
import nock from 'nock';

export const ANTHROPIC_URL = 'http://anthropic.invalid';

const JOBS = new Map(
  readdirSync('prompts').map((file) => [
    readFileSync(`prompts/${file}`, 'utf8'),
    file.slice(0, -3),
  ]),
);

/**
 * Answers the Messages API from one function for each job. A function gets the question's text, and
 * returns the answer, or `{ status }` for an HTTP error, or `{ stopReason, text }`.
 */
export function fakeAnthropic(answers) {
  const requests = [];
  nock.cleanAll();
  nock(ANTHROPIC_URL, { reqheaders: { authorization: 'Bearer dummy-key' } })
    .persist()
    .post('/v1/messages')
    .reply((_uri, body) => {
      const { request, response } = decisionOn(body, answers);
      requests.push(request);
      return response;
    });
  return requests;
}

export function decisionOn(body, answers) {
  const request = { job: JOBS.get(body.system), input: body.messages[0].content, body };
  return { request, response: responseTo(answers[request.job](request.input)) };
}

function responseTo(answer) {
  if (answer.status) {
    return [answer.status, { type: 'error', error: { message: 'No' } }, { 'retry-after-ms': '1' }];
  }
  const message = {
    type: 'message',
    role: 'assistant',
    content: [
      {
        type: 'text',
        text: answer.text && answer.stopReason ? answer.text : JSON.stringify(answer),
      },
    ],
    stop_reason: answer.stopReason ?? 'end_turn',
    usage: { input_tokens: 1000, output_tokens: 100 },
  };
  return [200, message];
}

/** The line of the digest's entry that holds some text. */
export function lineOf(digest, text) {
  return Number(
    /^\[(\d+)\][^]*$/.exec(
      digest
        .slice(0, digest.indexOf(text))
        .split(/\n(?=\[\d+\])/)
        .at(-1),
    )[1],
  );
}

/** An answer to `match` that puts every new cause with the first one. */
export function allTheSame(input) {
  const numbers = [...input.split('<new>')[1].matchAll(/^(\d+)\./gm)].map(([, number]) =>
    Number(number),
  );
  return {
    matches: numbers.map((number) => ({ number, rule: '', sameAs: number === 1 ? null : 1 })),
  };
}
