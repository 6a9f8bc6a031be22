import { bareName, byProgram, WINDOWS_PROGRAM } from './flags.ts';

/** A wrapper's own arguments, and what it starts: a command's words, or a script for a shell. */
export type Wrapped = { own: string[]; inner: string[] | string };

/** The programs that only start another, each with the letters of its flags that take a value. */
const WRAPPERS = byProgram({
  'call, chronic, command, cross-env, nohup, setsid, unbuffer, winpty': '',
  caffeinate: 'tw',
  'doas, env': 'uC',
  exec: 'a',
  ionice: 'cn',
  'nice, watch': 'n',
  stdbuf: 'ioe',
  sudo: 'ugpCD',
  time: 'fo',
  'timeout, gtimeout': 'sk',
  wsl: 'du',
  xargs: 'adnsEILP',
  'xvfb-run': 'efns',
});
const LONG_WITH_VALUE = /^--(?:user|group|signal|kill-after|unset|chdir|cd|distribution)$/;
/** `60`, `1.5m`, or a variable or wildcard in their place. */
const DURATION = /^[\d$*?]/;
const SHELL = /^(?:ba|da|fi|k|z)?sh$/;
// PowerShell takes any start of an option's name, in any case.
const POWERSHELL_COMMAND = /^[-/]c(?:om(?:m|ma|man|mand)?)?$/i;
const POWERSHELL_ENCODED = /^-(?:ec?|enc\w*)$/i;
const POWERSHELL_WITH_VALUE = /^-(?:ep|ex\w*|w\w*|v\w*|f\w*|(?:in|out)put\w*)$/i;

/** Undefined if the program is no wrapper, or starts nothing. */
export function wrappedBy(path: string, args: string[]): Wrapped | undefined {
  const name = bareName(path);
  if (/^(?:powershell|pwsh)$/i.test(name)) return inPowerShell(name, args);
  // Git Bash needs `//c`, since it takes `/c` for a drive.
  if (/^cmd$/i.test(name)) {
    const at = args.findIndex((arg) => /^\/\/?[ck]$/i.test(arg)) + 1;
    return at > 0 ? { own: args.slice(0, at), inner: asCommand(args.slice(at)) } : undefined;
  }
  if (SHELL.test(name)) {
    const at = args.findIndex((arg) => /^-[a-z]*c$/.test(arg)) + 1;
    return at > 0 ? { own: args.slice(0, at), inner: args[at] ?? '' } : undefined;
  }

  const letters = WRAPPERS.get(name);
  // `command -v make` only asks whether it exists.
  if (letters === undefined || (name === 'command' && /^-v$/i.test(args[0] ?? '')))
    return undefined;
  const takesValue = (word = ''): boolean =>
    LONG_WITH_VALUE.test(word) || (/^-\w$/.test(word) && letters.includes(word.slice(1)));
  let at = args.findIndex((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
  if (at === -1) return undefined;
  if (name.endsWith('timeout') && DURATION.test(args[at] ?? '')) at++;
  return { own: args.slice(0, at), inner: args.slice(at) };
}

function inPowerShell(name: string, args: string[]): Wrapped | undefined {
  const first = args.findIndex(
    (arg, index) => !/^[-/]\w+$/.test(arg) && !POWERSHELL_WITH_VALUE.test(args[index - 1] ?? ''),
  );
  const own = args.slice(0, Math.max(first, 0));
  const option = own.at(-1) ?? '';
  if (first === -1 || own.some((arg) => /^-f(?:ile)?$/i.test(arg))) return undefined;
  if (POWERSHELL_ENCODED.test(option))
    return { own, inner: Buffer.from(args[first] ?? '', 'base64').toString('utf16le') };
  // Without an option, `powershell` takes a command, and `pwsh` takes a file.
  if (!POWERSHELL_COMMAND.test(option) && name === 'pwsh') return undefined;
  return { own, inner: asCommand(args.slice(first)) };
}

/** The shells of Windows take their command with quotes around it, or without. */
function asCommand(words: string[]): Wrapped['inner'] {
  const [first = ''] = words;
  const isProgram = /^[a-z]:[\\/]/i.test(first) && WINDOWS_PROGRAM.test(first);
  return words.length === 1 || (/\s/.test(first) && !isProgram) ? words.join(' ') : words;
}
