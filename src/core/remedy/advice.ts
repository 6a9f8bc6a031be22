import { posix } from 'node:path';
import { commonest, groupBy, type NonEmpty, unique, without } from '../base/lists.ts';
import { hasWord, listed } from '../base/text.ts';
import { commandOf, type Lesson } from '../causes/agreement.ts';
import { folderOf, partsOf } from '../findings/differences.ts';
import { countSources, type FailureFinding } from '../findings/finding.ts';
import { errorKind } from '../sessions/error-lines.ts';
import { ROOT } from '../sessions/scrub.ts';
import { nameOf } from '../shell/roles.ts';
import { errorIn, saying, type Wording } from './diagnosis.ts';

const LONGEST_COMMAND = 80;
// Their options differ between GNU and BSD, so neither form is right on every machine.
const SYSTEM_TOOL =
  /^(?:sed|grep|find|date|stat|xargs|readlink|awk|du|sort|head|tail|cp|ls|cat|ps|tar|base64|mktemp)\b/;

/**
 * The advice names the difference, or a whole command that was seen to work, and never one that is
 * put together from pieces. The first lesson leads, and those that came with it may add to it.
 */
export function wordingOfLessons(
  [lesson, ...others]: NonEmpty<Lesson>,
  all: FailureFinding[],
): Wording {
  const { difference, findings } = lesson;
  const name = commonest(findings.map(commandOf)) ?? '';
  const value = fromRoot(difference.value ?? '');
  switch (difference.kind) {
    case 'command':
      return otherCommand(difference.from, value, findings);
    case 'with':
    case 'without':
      return otherWords([lesson, ...others], name, all);
    case 'folder':
      return otherFolder(findings, name);
    case 'fixer':
      return fixerFirst(value, findings);
    case 'path': {
      const wrong = commonest(findings.map(({ subject }) => subject)) ?? '';
      const shown = posix.dirname(wrong) === posix.dirname(value) ? posix.basename(wrong) : wrong;
      return {
        title: `Agents look for \`${wrong}\`, which does not exist`,
        advice: {
          ...saying(`the file is \`${value}\`, not \`${shown}\``),
          culprits: [{ text: wrong, replacement: value }],
          keywords: [value],
        },
      };
    }
    case 'step':
      return {
        title: `\`${name}\` fails until \`${value}\` has run`,
        advice: {
          ...saying(`\`${name}\` needs \`${value}\` to have run first`),
          keywords: [value, 'before|first|after|then'],
          cure: value,
        },
      };
    case 'one operand':
      return {
        title: `\`${name}\` fails when it is given several names`,
        advice: {
          ...saying(`give \`${name}\` one name at a time: it refuses several`),
          keywords: [name, 'one|single'],
        },
      };
    case 'quoting': {
      const special = unique(
        all.flatMap(({ quote }) => quote.split(' ').at(-1)?.match(/[*?[]/g) ?? []),
      ).sort();
      const what =
        special.length > 0
          ? `arguments that hold ${listed(
              special.map((it) => `\`${it}\``),
              'disjunction',
            )}`
          : `the arguments of \`${name}\``;
      return {
        title: `The shell trips over ${what} unless they are quoted`,
        advice: {
          ...saying(`quote ${what}: the shell would expand them`),
          keywords: ['quote|quoted|quotes', 'shell|zsh|glob|globs|paths'],
        },
      };
    }
    case 'separator':
      return {
        title: 'The shell refuses commands that are joined with `&&`',
        advice: {
          ...saying(
            'where the shell refuses `&&`, as Windows PowerShell does, run commands one at a time',
          ),
          keywords: ['&&', 'PowerShell'],
        },
      };
    default: {
      const need = { network: 'the network', forbidden: 'a local port' }[
        /listen|bind/.test(findings[0].quote) ? 'forbidden' : 'network'
      ];
      const isNeedKnown = errorKind(findings[0].quote) === 'network' || need === 'a local port';
      const problem = isNeedKnown
        ? `needs ${need}, which the agent's sandbox blocks`
        : "fails in the agent's sandbox";
      return {
        title: `\`${name}\` fails in the agent's sandbox`,
        advice: {
          headline: `ask for approval before \`${name}\` in a sandbox`,
          rule: `\`${name}\` ${problem}: when sandboxed, ask for approval before you run it.`,
          keywords: ['sandbox', name.split(' ').at(-1) ?? ''],
        },
      };
    }
  }
}

/** A word that a command refuses, where nothing shows what should stand in its place. */
export function refusedWording(name: string, word: string, findings: FailureFinding[]): Wording {
  const what = unknownKindOf(word, findings[0]?.quote ?? '');
  const owner = name.replace(` ${word}`, '');
  const lack =
    what === 'skill'
      ? `there is no \`${word}\` skill`
      : `\`${owner}\` has no \`${word}\` ${word.startsWith('-') ? 'flag' : what}`;
  const said = saying(what ? lack : `\`${owner}\` refuses \`${word}\``);
  return {
    title: said.rule.slice(0, -1),
    advice: {
      headline: said.headline,
      rule: what ? said.rule : `${said.headline}: ${errorIn(findings)}.`,
      culprits: [{ text: word, beside: owner }],
      keywords: [word, 'no|not|never|without|ignored'],
    },
    warnsOf: {
      word,
      isMeant: (it) => nameOf(it) === name && it.args.flatMap(partsOf).includes(word),
    },
  };
}

// Unknown skill: commit / Missing script: "lint" / unknown option '--write' / Unknown JSON field
const UNKNOWN_NAME =
  /\b(?:unknown|unrecognized|invalid|unexpected|no such|missing) (?:\w+ )??((?:sub)?command|flag|option|argument|skill|script|task|target|field)/i;

/** What an error says that a word is not: a `flag`, a `script`, a `skill`. */
export function unknownKindOf(word: string, error: string): string | undefined {
  const [whole = '', kind] = UNKNOWN_NAME.exec(error) ?? [];
  const named = error.split(whole)[1]?.replace(/^s?\W*? ["'`]?/, '');
  return word && named?.startsWith(word) ? kind?.toLowerCase() : undefined;
}

/** `npm` became `pnpm`. Where every failure was `npm test`, the rule is about that alone. */
function otherCommand(start: string, newStart: string, all: FailureFinding[]): Wording {
  const startOf = ({ differences: [it] }: FailureFinding): string =>
    it?.kind === 'command' ? it.from : start;
  const findings = all.filter((it) => startOf(it) === start);
  const nextWords = unique(
    findings.map(({ subject, recovery }) => {
      const next = /^(?: run)? [a-z][\w:./-]*/.exec(subject.split(start)[1] ?? '')?.[0];
      return next && recovery?.subject.replace(ROOT + '/', '').includes(newStart + next)
        ? next
        : '';
    }),
  );
  const isOpenEnded = !start.includes(' ') || start.endsWith(' run');
  const shared = isOpenEnded && nextWords.length === 1 ? nextWords.join() : '';
  const [from, to] = [start + shared, newStart + shared];
  const dropped = from.endsWith(` ${to}`) && from.slice(0, -to.length - 1);
  const how = dropped ? `run \`${to}\` without \`${dropped}\`` : `run \`${to}\`, not \`${from}\``;
  const [[old = '', ...moreOld], [renamed, ...moreNew]] = [
    without(from.split(' '), to.split(' ')),
    without(to.split(' '), from.split(' ')),
  ];
  const isRenamed = renamed && moreOld.length + moreNew.length === 0 && /\w[:_-]\w/.test(old);
  return {
    title: `\`${from}\` fails, and agents retry it as \`${to}\``,
    subject: from,
    advice: {
      ...saying(how),
      culprits: [
        { text: from, replacement: to },
        ...without(unique(all.map(startOf)), [start]).map((text) => ({
          text: text + shared,
          replacement: to,
        })),
        ...(dropped ? [{ text: dropped, exception: `Exception: ${how}.` }] : []),
        ...(isRenamed ? [{ text: old, replacement: renamed, beside: old }] : []),
      ],
      hook: { block: from, say: saying(how).rule },
      keywords: dropped ? [to, dropped] : [to],
      cure: dropped ? undefined : to,
    },
    warnsOf: {
      word: from,
      isMeant: ({ path, args }) => `${[path, ...args].join(' ')} `.startsWith(`${from} `),
    },
  };
}

/** Flags, variables, operands or a tool's arguments came or went. */
function otherWords(lessons: NonEmpty<Lesson>, name: string, all: FailureFinding[]): Wording {
  const [{ findings }] = lessons;
  const valuesOf = (kind: string): string[] =>
    lessons.flatMap(({ difference }) =>
      difference.kind === kind ? fromRoot(difference.value ?? '') : [],
    );
  const [added, removed] = [valuesOf('with'), valuesOf('without')];
  const [plus, minus] = [added, removed].map((words) => listed(words.map((it) => `\`${it}\``)));
  const [gone = ''] = removed;
  if (added.length === 0 && (!/^-|^\w+=/.test(gone) || unknownKindOf(gone, findings[0].quote)))
    return refusedWording(name, gone, all);

  // What every failure had, and so may be why it failed: `GOOS=windows`
  const condition = findings[0].subject
    .split(' ')
    .find(
      (word) =>
        /^[A-Z_]+=\w+$/.test(word) &&
        !removed.includes(word) &&
        all.every(({ subject }) => hasWord(subject, word)),
    );
  const pairs = findings
    .map(({ subject, recovery }) => ({
      text: subject,
      replacement: fromRoot(recovery?.subject ?? ''),
    }))
    .filter(
      ({ text, replacement }) =>
        replacement.length <= LONGEST_COMMAND &&
        without(replacement.split(' '), [...text.split(' '), '--', ...added.join(' ').split(' ')])
          .length === 0,
    );
  const whole =
    findings.every(({ subject }) => subject === pairs[0]?.text) &&
    pairs[0]?.text !== pairs[0]?.replacement
      ? pairs[0]
      : undefined;
  const verb =
    /^\w+: |^\w+$/.test(added[0] ?? '') && findings[0].recovery?.subject === name ? 'call' : 'run';
  const change =
    added.length === 0 ? `without ${minus}` : `with ${plus}${minus ? `, not ${minus}` : ''}`;
  const how = whole
    ? `run \`${whole.replacement}\`, not \`${whole.text}\``
    : `${condition ? `under \`${condition}\`, ` : ''}${verb} \`${name}\` ${change}`;
  const isGeneric = SYSTEM_TOOL.test(name);
  const block = whole?.text ?? [condition, name, ...removed].filter(Boolean).join(' ');
  const unless = removed.length === 0 ? added.map((it) => it.split(' ')[0] ?? it) : undefined;
  return {
    title: `\`${name}\` fails ${minus ? `with ${minus}` : `without ${plus}`}`,
    subject: whole?.text,
    advice: {
      ...saying(
        isGeneric
          ? `\`${name}\` differs between GNU and BSD (macOS): where it refuses a call, run it ${change}`
          : how,
      ),
      ...(added.length === 0 &&
        !whole && { rule: `R${how.slice(1)}, which fails with ${errorIn(findings)}.` }),
      // A flag that the harness asks for is wanted, and may only lack a plug-in on one machine.
      culprits: [
        ...(added.length > 0 ? pairs : []),
        ...(gone ? [{ text: gone, replacement: added[0], beside: name }] : []),
      ],
      hook: verb === 'run' && !isGeneric ? { block, unless, say: saying(how).rule } : undefined,
      keywords: [name, ...(added.length > 0 ? added : [gone, 'no|not|never|without'])],
      cure: whole?.replacement,
      isGeneric,
    },
    warnsOf: {
      word: gone || (condition ?? name.split(' ').at(-1) ?? ''),
      isMeant: (it) => {
        const text = it.words.join(' ');
        return (
          nameOf(it) === name &&
          removed.every((word) => hasWord(text.replaceAll('...', ' '), word)) &&
          !unless?.some((word) => hasWord(text, word))
        );
      },
    },
  };
}

function otherFolder(findings: FailureFinding[], name: string): Wording {
  const byFolder = groupBy(
    findings,
    (it) => it.differences.find(({ kind }) => kind === 'folder')?.value ?? '.',
  );
  const agreed = [...byFolder].filter(([, some]) => countSources(some) > 1);
  const folders = (agreed.length > 0 ? agreed : [...byFolder]).map(([folder]) => folder).sort();
  const names = unique(findings.map(commandOf));
  const command = names.length === 1 ? name : (name.split(' ')[0] ?? name);
  const named = listed(
    folders.slice(0, 3).map((it) => (it === '.' ? 'the root' : `\`${it}/\``)),
    'disjunction',
  );
  const where =
    folders.length > 1 ? `the folder of the package that you work on, such as ${named}` : named;
  const isFromRoot = findings.every(({ folder }) => folder === '.');
  return {
    title: `\`${command}\` fails ${isFromRoot ? 'in the root' : 'in the wrong folder'}, and works in ${named}`,
    advice: {
      ...saying(`run \`${command}\` from ${where}${isFromRoot ? ', not from the root' : ''}`),
      keywords: [command, folders[0] === '.' ? 'root' : `${folders[0]}|${folders[0]}/`],
    },
    warnsOf: {
      word: command,
      isMeant: (it, step) =>
        names.includes(nameOf(it)) &&
        findings.some(({ folder }) => folder === folderOf(step, it)) &&
        !/ -[CF] |--(?:filter|prefix)/.test(it.words.join(' ')),
    },
  };
}

function fixerFirst(fixer: string, findings: FailureFinding[]): Wording {
  const check = commonest(findings.map(({ subject }) => subject)) ?? '';
  const perFile = findings.filter(({ differences: [it] }) => it?.kind === 'fixer' && it.perFile);
  const [first] = perFile.flatMap(({ differences }) => differences);
  const afterEdit = first?.kind === 'fixer' && countSources(perFile) > 1 && first.perFile;
  const extensions = perFile.flatMap(
    ({ recovery }) => recovery?.subject.match(/(?<=\w)\.[a-z]+(?=["']? |["']?$)/g) ?? [],
  );
  const isReplaceable = !check.startsWith('git ') && !fixer.includes('<');
  return {
    title: `\`${check}\` keeps failing on what a formatter would fix`,
    subject: check,
    advice: {
      headline: `run \`${fixer}\` before \`${check}\``,
      rule: `After editing, run \`${fixer}\` before \`${check}\`.`,
      culprits: isReplaceable
        ? [{ text: check, replacement: `${fixer} && ${check}`, mustInstruct: true }]
        : [],
      keywords: [fixer, check],
      cure: fixer.replace(' <files>', ''),
      hook: afterEdit
        ? {
            afterEdit,
            paths: unique(extensions)
              .sort()
              .map((it) => `**/*${it}`),
          }
        : undefined,
    },
  };
}

/** A rule names a file in the checkout from the root. */
function fromRoot(text: string): string {
  return text.replaceAll(`${ROOT}/`, '').replaceAll(ROOT, '.');
}
