import { posix } from 'node:path';
import { commonest, groupBy, type NonEmpty, unique } from '../base/lists.ts';
import { listed } from '../base/text.ts';
import { commandOf, commonestCommand, type Lesson } from '../causes/agreement.ts';
import { countSources, type FailureFinding } from '../findings/finding.ts';
import { errorKind } from '../sessions/error-lines.ts';
import { isProjectCheck } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { type Advice, type Diagnosis, errorIn, fromRoot, spans } from './advice.ts';
import { otherCommand, otherWords } from './rewrites.ts';
import { tell, wait } from './weakness.ts';

/** The one general remedy: say what got agents past a failure. The first lesson leads. */
export function fromLessons(lessons: NonEmpty<Lesson>, all: FailureFinding[]): Diagnosis {
  const [{ difference, findings }] = lessons;
  const name = commonestCommand(findings);
  const value = fromRoot(difference.value);
  const [{ subject, quote }] = findings;
  const isCheck = splitCommand(subject).some(isProjectCheck);
  switch (difference.kind) {
    case 'command':
      return otherCommand(difference.from, value, findings);
    case 'with':
    case 'without':
      return otherWords(lessons, name, all);
    case 'folder':
      return otherFolder(findings, name);
    case 'path':
      return otherPath(commonest(findings.map((it) => it.subject)) ?? subject, value);
    case 'fixer':
      return fixerFirst(value, findings);
    case 'step':
      return {
        title: `\`${name}\` fails until \`${value}\` has run`,
        headline: `\`${name}\` needs \`${value}\` to have run first`,
        keywords: [value, 'before|first|after|then'],
        cure: value,
      };
    case 'one operand':
      return {
        title: `\`${name}\` fails when it is given several names`,
        headline: `give \`${name}\` one name at a time: it refuses several`,
        keywords: [name, 'one|single'],
      };
    case 'quoting': {
      const special = unique(all.flatMap((it) => /\S*$/.exec(it.quote)?.[0].match(/[*?[]/g) ?? []));
      const what =
        special.length > 0
          ? `arguments that hold ${spans(special.sort(), 'disjunction')}`
          : `the arguments of \`${name}\``;
      return {
        title: `The shell trips over ${what} unless they are quoted`,
        headline: `quote ${what}: the shell would expand them`,
        keywords: ['quote|quoted|quotes', 'shell|zsh|glob|globs|paths'],
      };
    }
    case 'separator':
      return {
        title: 'The shell refuses commands that are joined with `&&`',
        headline:
          'where the shell refuses `&&`, as Windows PowerShell does, run each command alone',
        keywords: ['&&', 'PowerShell'],
      };
    case 'sandbox':
      return outsideSandbox(name, quote, isCheck);
    case 'rerun':
      if (!isCheck || errorKind(quote) === 'network')
        return { title: failingTitle(findings), ...wait('routine', 'Running it again works.') };
      return {
        title: `\`${name}\` is flaky: it fails, then passes with nothing changed`,
        ...tell('Repair the check. An instruction would only teach agents to ignore a red one.'),
      };
  }
}

export function otherPath(wrong: string, right: string): Advice {
  const shown = posix.dirname(wrong) === posix.dirname(right) ? posix.basename(wrong) : wrong;
  return {
    title: `Agents look for \`${wrong}\`, which does not exist`,
    headline: `the file is \`${right}\`, not \`${shown}\``,
    culprits: [{ text: wrong, replacement: right }],
    keywords: [right],
  };
}

export function failingTitle(findings: FailureFinding[]): string {
  const name = commonestCommand(findings);
  if (findings[0]?.symptom === 'denial')
    return `Calls of \`${name}\` are turned down or called off`;
  return `\`${name}\` fails with ${errorIn(findings.filter((it) => commandOf(it) === name))}`;
}

function outsideSandbox(name: string, error: string, isCheck: boolean): Diagnosis {
  const title = `\`${name}\` fails in the agent's sandbox`;
  // That `git push` needs the network is true of every repository, and agents know it.
  if (!isCheck) return { title, ...tell("Allow it in the sandbox's settings.") };
  const need = /listen|bind/.test(error)
    ? 'a local port'
    : errorKind(error) === 'network' && 'the network';
  const problem = need ? `\`${name}\` needs ${need}, which the agent's sandbox blocks` : title;
  return {
    title,
    headline: `ask for approval before \`${name}\` in a sandbox`,
    rule: `${problem}: when sandboxed, ask for approval before you run it.`,
    keywords: ['sandbox', name.replace(/.* /, '')],
  };
}

function otherFolder(findings: FailureFinding[], name: string): Advice {
  const byFolder = [...groupBy(findings, (it) => it.differences.at(-1)?.value ?? '.')];
  const agreed = byFolder.filter(([, some]) => countSources(some) > 1);
  const right = (agreed.length > 0 ? agreed : byFolder).map(([folder]) => folder).sort();
  const wrong = unique(findings.map(({ folder = '.' }) => folder));
  const command = findings.every((it) => commandOf(it) === name) ? name : name.replace(/ .*/, '');
  const named = listed(right.slice(0, 3).map(folderInWords), 'disjunction');
  const where = right.length > 1 ? `the package that you work on, such as ${named}` : named;
  const isFromRoot = wrong.join() === '.';
  return {
    title: `\`${command}\` fails in the ${isFromRoot ? 'root' : 'wrong folder'}, and works in ${named}`,
    headline: `run \`${command}\` from ${where}${isFromRoot ? ', not from the root' : ''}`,
    keywords: [command, right[0] === '.' ? 'root' : `${right[0]}|${right[0]}/`],
    warnsOf: { command, folders: wrong },
  };
}

export function folderInWords(folder: string): string {
  return folder === '.' ? 'the root' : `\`${folder}/\``;
}

function fixerFirst(fixer: string, findings: FailureFinding[]): Advice {
  const check = commonest(findings.map(({ subject }) => subject)) ?? '';
  const onEdited = findings.filter(
    ({ differences: [it] }) => it?.kind === 'fixer' && it.hadEditedFiles,
  );
  const commands = onEdited.map(({ recovery }) => `${recovery?.subject} `).join('');
  const paths = unique(commands.match(/(?<=\w)\.[a-z]+(?=["']? )/g) ?? []).map((it) => `**/*${it}`);
  const isPerFile = countSources(onEdited) > 1 && fixer.endsWith('<files>');
  const isReplaceable = !check.startsWith('git ') && !fixer.includes('<');
  return {
    title: `\`${check}\` keeps failing on what a formatter would fix`,
    subject: check,
    headline: `run \`${fixer}\` before \`${check}\``,
    rule: `After editing, run \`${fixer}\` before \`${check}\`.`,
    culprits: isReplaceable
      ? [{ text: check, replacement: `${fixer} && ${check}`, mustInstruct: true }]
      : [],
    keywords: [fixer, check],
    cure: fixer.replace(' <files>', ''),
    hook: isPerFile
      ? { afterEdit: fixer.replace('<files>', '{file}'), paths: paths.sort() }
      : undefined,
  };
}
