// In the small package, bundle.js puts this in place of each command that needs the store.
import { InputError } from '../core/base/input-error.ts';

throw new InputError(
  'This is the small package, which has no `serve`, `run`, `backup` or `restore`. For those, ' +
    "install the full one from Harnessmith's git URL:\n" +
    '  npm install --global "./$(npm pack --silent --allow-git=all git+URL)"',
);
