// Reads a generated 200 MB log as a stream: node test/bench/ci-log-memory.mjs
import { readCiLog } from '../../dist/core/ci/log.js';

const MEGABYTE = 1024 * 1024;
const stamped = (...lines) =>
  Buffer.from(lines.map((line) => `2026-03-01T10:00:00.0000000Z ${line}\n`).join(''));

async function* log(megabytes) {
  yield stamped('##[group]Run go test ./...', '##[endgroup]', '--- FAIL: TestCart (0.10s)');
  for (let bytes = 0, n = 0; bytes < megabytes * MEGABYTE;) {
    const chunk = stamped(
      ...Array.from(
        { length: 500 },
        () => `=== RUN TestOrder/case_${n++} checks the totals of a long order`,
      ),
    );
    bytes += chunk.length;
    yield chunk;
  }
  yield stamped('##[error]Process completed with exit code 1.');
}

for (const megabytes of [20, 200]) {
  const start = performance.now();
  const { cause } = await readCiLog(log(megabytes));
  const [seconds, peak] = [
    (performance.now() - start) / 1000,
    process.resourceUsage().maxRSS / 1024,
  ];
  console.log(
    `${megabytes} MB in ${seconds.toFixed(1)} s, peak memory ${Math.round(peak)} MB: ${cause}`,
  );
}
