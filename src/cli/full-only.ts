// In the small bundle, bundle.js puts this in place of each command that needs the store.
import manifest from '../../package.json' with { type: 'json' };
import { InputError } from '../core/base/input-error.ts';

throw new InputError(
  'This is the small package, which has no `serve`, `run`, `backup` or `restore`. For those, ' +
    "install the full one from Harnessmith's git URL:\n" +
    `  npm pack --allow-git=all git+URL && npm install --global ./harnessmith-${manifest.version}.tgz`,
);
