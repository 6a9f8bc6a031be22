/** One simple command of a command line: `a && b | c` has three. */
export type Simple = {
  /** Without quotes or redirections. */
  words: string[];
  /** The same words with their quotes. */
  written: string[];
  /** The `&&` chain that it is in. */
  chain: number;
  /** It reads the command before it through a pipe, as `tail` usually does. */
  isFilter: boolean;
  /** It stands inside `$(…)`. */
  isNested: boolean;
  /** The shell's keyword `time` stands before it. */
  isTimed: boolean;
};

const KEYWORD = /^(?:if|then|elif|else|fi|while|until|do|done|esac|time|[{}!])$/;
const NO_COMMAND = /^(?:for|select|case|function|\[\[)$/;
const BLANKS = /(?:[ \t\r]|\\\n)+/y;
const SEPARATOR = /&&|\|\||\|&|;;|[;|&()\n]/y;
const REDIRECTION = /&>>?|\d*(?:<<<|<<-?|>>|>&|<&|>\||<>|[<>](?!\())/y;
const ARITHMETIC = /\(\([^()]*\)\)/y;
// Runs of characters that mean nothing to the shell, outside double quotes and inside them
const PLAIN = /[^\s;|&()<>$`"'\\]+/y;
const PLAIN_IN_QUOTES = /[^$`"\\]+/y;
const WORD_END = /[\s;|&()<>]/;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t' };
// Deeper `$(…)` would overflow the stack, and is no command that anyone runs.
const DEEPEST = 50;

/** The commands that a shell would run for a command line, also those inside `$(…)`. */
export function split(text: string): Simple[] {
  const scanner = new Scanner(text);
  scanner.readList();
  return scanner.commands;
}

class Scanner {
  readonly commands: Simple[] = [];
  readonly text: string;
  at = 0;
  chain = 0;
  nesting = 0;
  /** The words that end the heredocs which start after this line. */
  heredocs: string[] = [];

  constructor(text: string) {
    this.text = text;
  }

  /** Reads to the end, or past `closer`. */
  readList(closer?: string): void {
    let words: string[] = [];
    let written: string[] = [];
    let isFilter = false;
    let depth = 0;
    const endCommand = (): boolean => {
      const start = words.findIndex(
        (word, index) => !KEYWORD.test(word) && !(word === '-p' && words[index - 1] === 'time'),
      );
      const isCommand = start !== -1 && !NO_COMMAND.test(words[start] ?? '');
      if (isCommand)
        this.commands.push({
          words: start ? words.slice(start) : words,
          written: start ? written.slice(start) : written,
          chain: this.chain,
          isFilter,
          isNested: closer !== undefined,
          isTimed: start > 0 && words.slice(0, start).includes('time'),
        });
      [words, written] = [[], []];
      return isCommand;
    };

    while (this.at < this.text.length) {
      if (this.text[this.at] === ' ') this.at++;
      const [start, first = ''] = [this.at, this.text[this.at]];
      // Most words start with a letter, and are spared the patterns.
      const isWord = (first >= 'a' && first <= 'z') || first === '-' || first === '"';
      if (!isWord) {
        if (first === closer && depth === 0) break;
        if (first === '#') this.skipTo('\n');
        else if (!this.readRun(BLANKS) && !this.readRun(ARITHMETIC)) this.skipRedirection(closer);
        if (this.at > start) continue;
      }
      const separator = isWord ? '' : this.readRun(SEPARATOR);
      if (!separator) {
        const word = this.readWord(closer);
        // A character that starts no word, such as a stray backtick, must not stall the scanner.
        if (this.at === start) this.at++;
        else {
          words.push(word);
          written.push(this.text.slice(start, this.at));
        }
        continue;
      }
      // Inside `[[ … ]]`, `&&` and brackets are part of the test.
      if (separator !== '\n' && words.includes('[[') && !words.includes(']]')) continue;
      // A bracket that closes nothing ends a pattern of `case`.
      if (separator === ')' && depth === 0) words = [];
      depth = Math.max(0, depth + Number(separator === '(') - Number(separator === ')'));
      const endsLine = separator === '\n';
      const hadCommand = endCommand();
      if (hadCommand || !endsLine) isFilter = separator === '|' || separator === '|&';
      if (endsLine ? hadCommand : /^(?:;;?|\|\||&)$/.test(separator)) this.chain++;
      if (endsLine) this.skipHeredocs();
    }
    endCommand();
    this.at++;
  }

  skipRedirection(closer?: string): void {
    const operator = this.readRun(REDIRECTION);
    if (!operator) return;
    while (this.text[this.at] === ' ') this.at++;
    const target = this.readWord(closer);
    if (/(?<!<)<<-?$/.test(operator)) this.heredocs.push(target);
  }

  skipHeredocs(): void {
    for (const end of this.heredocs.splice(0))
      while (this.at < this.text.length) if (this.skipPast('\n').trim() === end) break;
  }

  readWord(closer?: string): string {
    let word = '';
    let isQuoted = false;
    while (this.at < this.text.length) {
      word += this.readRun(isQuoted ? PLAIN_IN_QUOTES : PLAIN);
      const character = this.text[this.at];
      const following = this.text[this.at + 1] ?? '';
      if (!character || (character === ' ' && !isQuoted)) break;
      // An array: `names=(a b)`
      if (character === '(' && !isQuoted && /^\w+\+?=$/.test(word)) {
        word += `${this.skipPast(')')})`;
        continue;
      }
      const opensCommand =
        following === '(' && (character === '$' || (!isQuoted && '<>'.includes(character)));
      if (!isQuoted && !opensCommand && (character === closer || WORD_END.test(character))) break;
      if (opensCommand || character === '`') {
        word += this.readSubstitution(character === '`' ? '`' : ')');
        continue;
      }
      if (character === '$' && following === '{') {
        word += this.skipTo('}');
        continue;
      }
      this.at++;
      if (character === '$' && following === "'" && !isQuoted) word += this.readEscaped();
      else if (character === '"') isQuoted = !isQuoted;
      else if (character === "'" && !isQuoted) word += this.skipPast("'");
      else if (character !== '\\' || (isQuoted && !'$`"\\\n'.includes(following)))
        word += character;
      else {
        word += following === '\n' ? '' : following;
        this.at += following.length;
      }
    }
    return word;
  }

  readRun(run: RegExp): string {
    const start = (run.lastIndex = this.at);
    return run.test(this.text) ? this.text.slice(start, (this.at = run.lastIndex)) : '';
  }

  /** `$'…'`, in which a backslash can escape the quote. */
  readEscaped(): string {
    let text = '';
    for (this.at++; this.at < this.text.length && this.text[this.at] !== "'"; this.at++) {
      const character = this.text[this.at] ?? '';
      const escaped = character === '\\' ? (this.text[++this.at] ?? '') : undefined;
      text += escaped === undefined ? character : (ESCAPES[escaped] ?? escaped);
    }
    this.at++;
    return text;
  }

  /** Returns its text, since what it will print is not known. */
  readSubstitution(closer: string): string {
    const [start, chain] = [this.at, this.chain];
    this.at += closer === '`' ? 1 : 2;
    if (closer === ')' && this.text[this.at] === '(') this.skipPast('))');
    else if (this.nesting === DEEPEST) this.at = this.text.length;
    else {
      this.nesting++;
      this.readList(closer);
      this.nesting--;
    }
    this.chain = chain;
    return this.text.slice(start, this.at);
  }

  skipPast(end: string): string {
    const text = this.skipTo(end);
    this.at += end.length;
    return text;
  }

  skipTo(end: string): string {
    const start = this.at;
    const index = this.text.indexOf(end, start);
    this.at = index === -1 ? this.text.length : index;
    return this.text.slice(start, this.at);
  }
}
