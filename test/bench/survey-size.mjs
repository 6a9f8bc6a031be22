// The input tokens of all the model's requests, with a stand-in that finds ten habits.
//   node test/bench/survey-size.mjs                          200 against 2,000 generated sessions
//   node test/bench/survey-size.mjs SESSIONS CHECKOUT [...]  real ones, for each session
import { readFileSync } from 'node:fs';
import { estimateTokenCount } from 'tokenx';
import { loadCheckout } from '../../dist/adapters/local/checkout.js';
import { readEvidence, transcriptsIn } from '../../dist/adapters/local/transcripts.js';
import { judge } from '../../dist/core/judge/judge.js';
import { EMPTY_LEDGER } from '../../dist/core/ledger/ledger.js';
import { recordOf } from '../../dist/core/record/record.js';

const MOST_PER_SESSION = 1100;
const MOST_GROWTH = 10;

/** Ten habits, each citing a dozen messages from all over the request. */
function habitsIn(input) {
  const numbers = [...input.matchAll(/^(\d+)\. .*»/gm)].map(([, number]) => Number(number));
  const step = Math.max(10, Math.floor(numbers.length / 12));
  return Array.from({ length: 10 }, (_, n) => ({
    title: `Habit ${n}`,
    items: numbers.filter((_number, index) => index % step === n),
  }));
}

async function tokensFor(sessions, checkout) {
  let tokens = 0;
  async function model({ job, prefix = '', input, answer }) {
    tokens += estimateTokenCount(readFileSync(`prompts/${job}.md`, 'utf8') + prefix + input);
    return answer.parse({ causes: [], habits: habitsIn(input), verdicts: [] });
  }
  const harness = await loadCheckout(checkout);
  const record = recordOf({ sessions }, harness.settings);
  await judge({ record, harness }, EMPTY_LEDGER, { model, now: new Date(), isAsked: true });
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
    for (const file of await transcriptsIn(pairs[index])) sessions.push(await readEvidence(file));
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
