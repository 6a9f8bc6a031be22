import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import fc from 'fast-check';
import nock from 'nock';

nock.disableNetConnect();
nock.enableNetConnect(/^(127\.0\.0\.1|localhost):/);
fc.configureGlobal({ seed: 20261225, numRuns: 200 });

// Each commit of the embedded store would wait for the disk. power.ts checks the syncs.
fs.fsyncSync = () => {};
syncBuiltinESMExports();

// The SDKs read these, and a developer's own must not reach a test.
for (const name of Object.keys(process.env)) {
  if (/^(?:ANTHROPIC|AWS|GOOGLE|GCLOUD|CLOUD_ML)_|^MODEL_PROVIDER$/.test(name))
    delete process.env[name];
}
