// The input tokens of all the model's requests, with a stand-in that uses up every second look.
//   node test/bench/survey-size.mjs                          200 against 2,000 generated sessions
//   node test/bench/survey-size.mjs SESSIONS CHECKOUT [...]  real ones, for each session
import { readFileSync } from 'node:fs';
import { estimateTokenCount } from 'tokenx';
import { loadCheckout } from '../../dist/adapters/local/checkout.js';
import { readTranscript, transcriptsIn } from '../../dist/adapters/local/transcripts.js';
import { detect } from '../../dist/core/findings/detect.js';
import { investigate } from '../../dist/core/survey/investigate.js';

const MOST_PER_SESSION = 1500;
const MOST_GROWTH = 10;

/** Ten weaknesses, each citing a dozen items from all over the casebook. */
function surveyAnswer(input) {
  const numbers = [...input.matchAll(/^(\d+)\. \[s/gm)].map(([, number]) => Number(number));
  const step = Math.max(10, Math.floor(numbers.length / 12));
  const weaknesses = Array.from({ length: 10 }, (_, n) => ({
    title: `Weakness ${n}`,
    existing: null,
    items: numbers.filter((_number, index) => index % step === n),
  }));
  return { weaknesses };
}

async function tokensFor(sessions, checkout) {
  let tokens = 0;
  async function model({ job, prefix = '', input }) {
    tokens += estimateTokenCount(readFileSync(`prompts/${job}.md`, 'utf8') + prefix + input);
    if (job === 'survey') return surveyAnswer(input);
    return { findings: [], gap: '', strike: [], decision: 'keep', text: '', headline: '' };
  }
  const [harness, findings] = [await loadCheckout(checkout), sessions.flatMap(detect)];
  const inquiry = {
    origins: sessions,
    sessions,
    findings,
    harness,
    now: new Date(),
    isAsked: true,
  };
  await investigate(inquiry, model);
  return tokens;
}

/** Each has six messages of its own. */
function generated(count) {
  return Array.from({ length: count }, (_, n) => {
    const events = [1, 2, 3, 4, 5, 6].map((line) => ({
      type: 'prompt',
      author: 'person',
      line,
      text: `Step ${line} of task ${n}: ${'please change the cart and its totals. '.repeat(4)}`,
    }));
    return { format: 'codex', id: `s${n}`, rootId: `s${n}`, instructions: [], events };
  });
}

const pairs = process.argv.slice(2);
if (pairs.length === 0) {
  const few = await tokensFor(generated(200), 'examples/shop');
  const many = await tokensFor(generated(2000), 'examples/shop');
  console.log(`200 sessions: ${few} tokens. 2,000: ${many}, or ${(many / few).toFixed(1)} times`);
  process.exitCode = many <= few * MOST_GROWTH ? 0 : 1;
} else {
  const total = { tokens: 0, sessions: 0 };
  for (let index = 0; index < pairs.length; index += 2) {
    const sessions = [];
    for (const file of await transcriptsIn(pairs[index])) sessions.push(await readTranscript(file));
    const tokens = await tokensFor(sessions, pairs[index + 1]);
    console.log(`${pairs[index]}: ${Math.round(tokens / sessions.length)} tokens a session`);
    total.tokens += tokens;
    total.sessions += sessions.length;
  }
  console.log(
    `${total.sessions} sessions: ${Math.round(total.tokens / total.sessions)} tokens each`,
  );
  process.exitCode = total.tokens <= total.sessions * MOST_PER_SESSION ? 0 : 1;
}
