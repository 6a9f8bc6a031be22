// npm runs this before it packs the package, and when it installs it from a clone or a git URL.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';
const isPreparingGitClone = env._PACOTE_NO_PREPARE_ !== undefined;

// For a git URL, npm makes a temporary clone and runs `npm install` in it. That inherits `--global`
// by mistake, so it installs no build tools. It also puts a link to the clone where the package
// belongs, which would be left dangling. This undoes both.
if (isGlobal && isPreparingGitClone) {
  const target = join(execSync('npm root --global').toString().trim(), env.npm_package_name);
  if (existsSync(target) && realpathSync(target) === realpathSync('.')) {
    unlinkSync(target);
    mkdirSync(target);
  }
  const inClone = '--global=false --location=project --prefix .';
  execSync(`npm ci ${inClone} --include=dev --ignore-scripts`, { stdio: 'inherit' });
}

execSync('npm run build --global=false --location=project', { stdio: 'inherit' });
