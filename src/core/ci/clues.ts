export type CiKind =
  'format' | 'lint' | 'types' | 'test' | 'build' | 'dependencies' | 'infrastructure' | 'other';

/** Failures that an agent can rule out before any push, by running one command. */
export type CheckKind = 'format' | 'lint' | 'types' | 'lock' | 'generated';

export type Clue = {
  kind: CiKind;
  topic?: CheckKind;
  pattern: RegExp;
  /** Tests and retries print such lines too, so the clue counts only near the step's end. */
  mustBeLate?: boolean;
  /** For a line that several tools print: what the step's script must name. */
  inScript?: RegExp;
};

function any(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), patterns[0]?.flags);
}

function clue(name: CiKind | CheckKind, patterns: RegExp[]): Clue {
  const pattern = any(...patterns);
  if (name === 'lock') return { kind: 'dependencies', topic: name, pattern };
  if (name === 'generated') return { kind: 'build', topic: name, pattern };
  const topic = name === 'format' || name === 'lint' || name === 'types' ? name : undefined;
  return { kind: name, topic, pattern, mustBeLate: name === 'infrastructure' };
}

/** Lines that say why a step failed. The first clue that a step shows decides its kind. */
export const CLUES: Clue[] = [
  clue('infrastructure', [
    /^(?:The operation was canceled|The runner has received a shutdown|The (?:hosted|self-hosted) runner\b.* lost|The (?:job|action)\b.* (?:exceeded the maximum|timed out))/,
  ]),
  clue('test', [
    /^--- FAIL: |^\[FAIL(?:ED)?\] |^panic: test timed out/, // Go
    /^● \S(?!onsole)|^FAIL +\S+\.[cm]?[jt]sx? > |^not ok \d|^\d+ failing$|^✖ failing tests|^\d+\) \[\w+\] › /, // JavaScript
    /^FAILED \S+::|^_{3,} \S.* _{3,}$|^(?:FAIL|ERROR): \w+ \(/, // Python
    /^test \S+ \.\.\. FAILED|^FAIL \[ *[\d.]+s\]|^---- \S+ stdout ----/, // Rust
    /^\S.* > .* FAILED$|<<< (?:FAILURE|ERROR)!/, // Gradle, Maven
    /^rspec \.\/|^Failed \S+ \[\d+ m?s\]/,
  ]),
  clue('test', [/^FAIL +\S+\.[cm]?[jt]sx?\b/]),
  clue('infrastructure', [
    /[Nn]o space left on device|ENOSPC|exit code 137|Cannot allocate memory|Cannot connect to the Docker daemon/,
    /[Cc]onnection (?:reset|refused|timed out)|E(?:CONNRESET|CONNREFUSED|TIMEDOUT|AI_AGAIN|NOTFOUND)|i\/o timeout|TLS handshake timeout|Read timed out|socket hang up/,
    /[Cc]ould not resolve host|name resolution|no such host|HTTP2 framing|could not fetch content|unexpected disconnect|Failed to download action/,
    /Bad Gateway|Service Unavailable|Gateway Time-?out|Internal Server Error|Too Many Requests|toomanyrequests|rate limit exceeded/,
    /UnknownHostException|operation timed out|\bcode E(?:429|50\d)\b|\bgot 50\d\b|heap out of memory/,
    /Resource not accessible by|Bad credentials|Input required and not supplied/,
  ]),
  clue('lock', [
    /ERR_PNPM_\w*LOCKFILE|can only install (?:packages|with an existing)|[Ll]ock ?file (?:needs to be updated|would have been|had changes|is frozen|.{0,80} needs to be updated)|go\.(?:mod|sum)\b.{0,40}\b(?:not (?:up|tidy)|out of)|missing go\.sum entry|updates to go\.mod needed|changed significantly since poetry\.lock/,
  ]),
  clue('generated', [
    /[Gg]enerated \w+(?: \w+)? (?:is|are) (?:not up.to.date|out.of.date|stale|outdated)|[Rr]un [`'"]?[\w ]{2,20}[ :]gen(?:erate)?\b.* commit/,
  ]),
  clue('types', [/\berror TS\d+|\.pyi?:\d+(?::\d+)?(?::| -) error: |^Type error: /]),
  { ...clue('types', [/^error\[[a-z-]+\]: /]), inScript: /\bty\b|type/ },
  clue('build', [/^error\[E\d+\]|\(typecheck\)$/]),
  // A formatter's closing verdict outweighs the warnings of a linter that let the step go on.
  {
    ...clue('format', [/^\d+ files? would be reformatted|Code style issues found/]),
    mustBeLate: true,
    inScript: /(?:lint|flake8|ruff check)[^]*(?:\bblack|ruff format|prettier)\b/,
  },
  clue('lint', [
    /^\d+:\d+ +error {2}|^✖ \d+ problems? \([1-9]|\blint\/\w+\/\w+|^[×x] (?:eslint|oxc|typescript)\S*\(/,
    /\.pyi?:\d+:\d+: [A-Z]{1,4}\d{3,4}\b|^[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]/,
    /\.go:\d+:\d+: .* \((?!go(?:fmt|fumpt|imports)|gci)\w+\)$|rust-clippy\/|`-D (?:warnings|clippy::)/,
    /\[ant:checkstyle\] \[ERROR\]|Checkstyle (?:rule )?violations?|\.rb:\d+:\d+: [CWE]: |\bSC\d{4}\b/,
  ]),
  clue('format', [
    /Code style issues|[Ww]ould (?:be )?reformat|Formatter would have|[Ff]ormat(?:ting)? (?:violations|issues)|not (?:properly |correctly )?formatted|^Diff in |\((?:go(?:fmt|fumpt|imports)|gci)\)$|incorrectly sorted|needs? (?:to be )?(?:re)?formatt|files? (?:is|are) not (?:go)?fmt/,
  ]),
  { ...clue('lint', [/\.go:\d+:\d+: /]), inScript: /\bgo vet\b/ },
  clue('lint', [/^- hook id: /]),
  clue('dependencies', [
    /No module named |ERESOLVE|ETARGET|No matching (?:version|distribution)|ResolutionImpossible|failed to select a version|Could not resolve (?:all )?(?:dependencies|files)|no required module provides/,
  ]),
  clue('build', [
    /\.go:\d+:\d+: |\.(?:[ch]|cc|[ch]pp|java|swift):\d+(?::\d+)?: (?:fatal )?error|^e: \S+\.kts?|^\[ERROR\] \S+\.java:|error CS\d+/,
    /^\w*(?:Syntax|Indentation)Error|Module not found|undefined reference|Could not find or load main class|^Execution failed for task/,
  ]),
  clue('build', [
    /Failed to compile|COMPILATION ERROR|Compilation fail|could not compile|[Bb]uild failed|BUILD FAIL/,
  ]),
];

/** Matched against the step's script when its output matches none of `CLUES`. */
export const COMMAND_CLUES: Clue[] = [
  clue('format', [/prettier|fmt\b|format|\bblack\b|spotless/i]),
  clue('types', [/\btsc\b|mypy|pyright|type-?check/i]),
  clue('lint', [/lint|clippy|\bruff\b|flake8|\bvet\b|rubocop/i]),
  clue('lock', [/mod tidy/]),
  clue('generated', [/gen(?:erate)?\b[^]*git (?:diff|status)/]),
  clue('test', [/\b(?:py|vi)?tests?\b|jest|mocha/i]),
  clue('build', [/\bbuild\b|compile/i]),
];

/** A line that looks like an error, and so belongs in the excerpt. */
export const ERROR_LINE = /^(?:E {3}|\S*(?:Error|Exception)\b.*:|(?:error|ERROR|fatal)\b|❌)/;

/** Signs that a step with no clue in its output may have crashed before its check ran. */
export const CRASH = any(
  ERROR_LINE,
  /^npm (?:error|ERR!) code E|: (?:command )?not found$|^(?:Fatal|FATAL)\b/,
);

/** Lines that runners print after any failure, and that so say nothing about its cause. */
export const EXIT_REPORT = any(
  /\b(?:[Cc]ommand failed|Process completed|exited) with (?:exit )?code \d|^exit status \d/,
  /^info Visit |^npm (?:error|ERR!) |ELIFECYCLE|^make(?:\[\d+\])?: (?:\*\*\*|Leaving)/,
);
