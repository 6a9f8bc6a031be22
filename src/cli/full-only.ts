// In the small package, bundle.js puts this in place of each command that needs the store.
import { createRequire } from 'node:module';
import { InputError } from '../core/base/input-error.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

throw new InputError(
  'This is the small package, which has no `serve`, `run`, `backup` or `restore`. For those, ' +
    "install the full one from Harnessmith's git URL:\n" +
    `  npm pack --allow-git=all git+URL && npm install --global ./harnessmith-${version}.tgz`,
);
