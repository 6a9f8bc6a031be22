import { programAt } from '../../guard/command.ts';

/** A program, also as it was called, with its unquoted arguments. The guard's command is one too. */
export type Invocation = { path: string; program: string; args: string[] };

/** How a command starts when it only runs another: `timeout 60 …`, `uv run …`, `python -m …`. */
const LAUNCHERS = [
  /^(?:env|time|timeout|nice|nohup|sudo|xvfb-run|npx|pnpx|bunx|uvx)(?= )/,
  /^(?:uv|poetry|pipenv|pdm|hatch|pixi|rye|conda|mamba|micromamba) run(?= )/,
  /^(?!docker|podman|kubectl)\S+ (?:exec|x|dlx)(?= )/,
  /^(?:python[\d.]*|py) -m(?= )/,
];
/** Options that say where to run, and take the place as their value: `-C web`, `--name shop`. */
const PLACE_OPTION =
  /^(?:-[CcFnp]|--(?:filter|prefix|dir|directory|cwd|cd|workspace|name|project|package|with|extra|group))$/;

/** What is really run: `pytest -q` for `conda run -n shop pytest -q`. */
export function behindLaunchers(invocation: Invocation): Invocation {
  const start = [invocation.program, ...invocation.args.slice(0, 2)].join(' ');
  const launcher = LAUNCHERS.map((it) => it.exec(start)?.[0]).find(Boolean);
  if (!launcher) return invocation;
  const rest = invocation.args.slice(launcher.split(' ').length - 1);
  // In `mise x node@22 -- npm test`, what stands before the dashes is the launcher's own.
  const own = rest[1] === '--' && !/^(?:p?npm|yarn|bun)/.test(launcher) ? 2 : 0;
  const [path, ...args] = withoutOptions(rest.slice(own), /^[-\d]|^\w+=/);
  if (!path) return invocation;
  return behindLaunchers({ path, program: programAt(path).replace(/(?<=.)@.*/, ''), args });
}

/** `git diff` for `git -C web --no-pager diff`, and `pnpm test` for `pnpm --filter web test`. */
export function withoutPlace({ path, program, args }: Invocation): Invocation {
  const verb = args.slice(0, Number(args[0] === 'run'));
  const rest = args.slice(verb.length);
  const hasPlace =
    program === 'git' || /^(?:-[CF]$|--(?:filter|prefix|dir|cwd|cd)\b)/.test(rest[0] ?? '');
  return { path, program, args: hasPlace ? [...verb, ...withoutOptions(rest, /^-/)] : args };
}

function withoutOptions(words: string[], option: RegExp): string[] {
  const start = words.findIndex(
    (word, index) => !option.test(word) && !PLACE_OPTION.test(words[index - 1] ?? ''),
  );
  return start === -1 ? [] : words.slice(start);
}
