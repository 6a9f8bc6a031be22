// Sends 100 workflow runs a second, from a process that does nothing else, and prints each answer's
// status and delay: node send-webhooks.mjs URL SECRET PAYLOADS_FILE SECONDS FIRST_ID
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { setTimeout } from 'node:timers/promises';

const [url, secret, file, seconds, firstId] = process.argv.slice(2);
const payloads = JSON.parse(readFileSync(file, 'utf8'));

const deliveries = Array.from({ length: 100 * Number(seconds) }, (_, index) => {
  const [id, payload] = [Number(firstId) + index, payloads[index % payloads.length]];
  const body = Buffer.from(
    JSON.stringify({
      ...payload,
      workflow_run: { ...payload.workflow_run, id, head_branch: `work-${id}` },
    }),
  );
  const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  return {
    body,
    headers: {
      'x-github-event': 'workflow_run',
      'x-github-delivery': String(id),
      'x-hub-signature-256': signature,
    },
  };
});

// Let the making of those settle.
await setTimeout(500);
const start = performance.now();
const answers = [];
for (const [index, { body, headers }] of deliveries.entries()) {
  // Each is timed from when it was due, so a stall counts for every webhook that it holds up.
  const due = start + 10 * index;
  if (due > performance.now()) await setTimeout(due - performance.now());
  answers.push(
    new Promise((resolve, reject) => {
      const onAnswer = (response) =>
        resolve({ status: response.resume().statusCode, ms: performance.now() - due });
      request(`${url}/api/github/webhooks`, { method: 'POST', headers }, onAnswer)
        .on('error', reject)
        .end(body);
    }),
  );
}
console.log(JSON.stringify(await Promise.all(answers)));
