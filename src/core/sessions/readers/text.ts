import { stripVTControlCharacters } from 'node:util';
import { clip } from '../../base/text.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { exited } from './calls.ts';

const LONGEST_LINE = 2000;
const LONGEST_OUTPUT = 200_000;
/** Short enough that the model's digest shows it whole. */
const PARAGRAPH = 600;

const COMMANDS = [
  // $ make, dev@host:~/shop$ make, (venv) dev@host shop % make
  /^(?:\(\S{1,40}\) )?(?:\[?[\w.-]{1,40}@[\w.-]{1,60}[: ][^$%#]{0,120}[$%#]|[~/]\S{0,120} ?\$|\$) (\S.*)$/,
  /^(?:PS )?[A-Z]:\\[^>]{0,200}> ?(\S.*)$/,
  /^➜ +\S+ (?:git:\(\S+\) )?(?:✗ )?(\S.*)$/,
  // Claude Code's screen, and aider
  /^[⏺●] Bash\((.+?)\)?$/,
  /^> Running (\S.*)$/,
];
const ONE_LINE_PROMPT = /^(?:####|❯) (\S.*)$/;
// SpecStory's and Cursor's headings
const PROMPT_HEADING = /^(?:_\*\*User\b.*|user:)$/;
const REPLY_HEADING = /^(?:_\*\*(?:Agent|Assistant)\b.*|assistant:|<\/details>.*)$/;
const EXIT_CODE = /^[\s⎿]{0,8}(?:Error: )?Exit code:? (\d{1,3})\b/im;
const MARKUP = /^(?:```\w*|---|<\/?user_query>|<summary>.*|<tool-use .*)$/;

/** Rejoins a wrapped line. Claude Code wraps at a space, and inside a word only if it is long. */
function joined(start: string, rest: string): string {
  return /\S{20}$/.test(start.slice(-20)) ? start + rest : `${start} ${rest}`;
}

function toResult(text: string): ResultRecord {
  const output = text.replace(/^ *⎿ */gm, '');
  const exitCode = EXIT_CODE.exec(text)?.[1];
  if (!exitCode) return { outcome: 'unknown', output };
  return exited(Number(exitCode), output.replace(EXIT_CODE, ''));
}

type Block = { type: 'prompt' | 'reply' | 'output'; line: number; text: string };

/** Reads, line by line, transcripts that are not JSON: a terminal, `/export`, aider, SpecStory. */
export class TextReader {
  readonly #recorder: Recorder;
  #block: Block = { type: 'reply', line: 1, text: '' };
  /** Set after markup that announces a command. Matches the command, which has no prompt sign. */
  #awaited: RegExp | undefined;
  #isScreen = false;
  #isInKey = false;
  /** The start of a command that Claude Code's screen wrapped. A secret may span the break. */
  #wrapped: { text: string; line: number } | undefined;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  take(raw: string, line: number): void {
    const wrapped = this.#wrapped;
    if (wrapped && /^ +[^\s⎿]/.test(raw) && wrapped.text.length < LONGEST_LINE) {
      wrapped.text = joined(wrapped.text, raw.trim());
      return;
    }
    this.#endWrapped();
    if (/^[⏺●] Bash\(/.test(raw)) this.#wrapped = { text: raw.trim(), line };
    else this.#takeLine(raw, line);
  }

  finish(): void {
    this.#endWrapped();
    this.#endBlock();
  }

  #endWrapped(): void {
    if (this.#wrapped) this.#takeLine(this.#wrapped.text, this.#wrapped.line);
    this.#wrapped = undefined;
  }

  #takeLine(raw: string, line: number): void {
    const text = stripVTControlCharacters(raw.slice(0, LONGEST_LINE * 10))
      .replace(/^\uFEFF/, '')
      .trimEnd();
    const head = clip(text, LONGEST_LINE);
    const command = [...COMMANDS, this.#awaited]
      .map((pattern) => pattern?.exec(head)?.[1])
      .find(Boolean);
    // In aider's history `>` marks aider's own output, and on Claude Code's screen the person's.
    this.#isScreen ||= /^[⏺●] |Claude Code v\d/.test(head);
    const prompt =
      ONE_LINE_PROMPT.exec(text)?.[1] ??
      (this.#isScreen ? /^> (\S.*)$/.exec(text)?.[1] : undefined);
    this.#noteMarkup(head);

    if (command) this.#startCommand(command, line);
    else if (prompt) this.#readPrompt(prompt, line);
    else if (PROMPT_HEADING.test(head)) this.#start('prompt', line);
    else if (REPLY_HEADING.test(head)) this.#start('reply', line);
    else if (/^[⏺●] /.test(head)) this.#start('reply', line, text.slice(2));
    else if (!MARKUP.test(head)) this.#append(text, line);
  }

  #endBlock(): void {
    const { type, line, text } = this.#block;
    this.#recorder.moveTo(line);
    if (type === 'prompt') this.#recorder.prompt('person', text);
    else if (type === 'reply') this.#recorder.reply(text);
    else this.#recorder.result(`line-${line}`, toResult(text));
  }

  #noteMarkup(text: string): void {
    this.#recorder.describe({ id: /^<!-- [\w ]{1,40} Session ([\w-]{16,}) /.exec(text)?.[1] });
    if (text.startsWith('<tool-use data-tool-type="shell"')) this.#awaited = /^`([^`].*?)`?$/;
    else if (/^```(?:bash|sh|zsh)$/.test(text) && this.#block.type !== 'prompt')
      this.#awaited = /^([^\s#`].*)$/;
    else if (text.startsWith('</details>') || text === '```') this.#awaited = undefined;
  }

  #startCommand(command: string, line: number): void {
    this.#start('output', line);
    this.#awaited = undefined;
    this.#recorder.moveTo(line);
    this.#recorder.call({ id: `line-${line}`, tool: 'shell', kind: 'shell', command });
  }

  #readPrompt(text: string, line: number): void {
    this.#start('prompt', line, text);
    this.#start('reply', line + 1);
  }

  #start(type: Block['type'], line: number, text = ''): void {
    this.#endBlock();
    this.#block = { type, line, text };
  }

  #append(text: string, line: number): void {
    // A private key must reach the redactor in one piece.
    const isInKey = this.#isInKey;
    this.#isInKey = (isInKey || text.includes('-----BEGIN')) && !text.includes('-----END');
    const isFull = this.#block.text.length + text.length > PARAGRAPH;
    if (this.#block.type === 'reply' && isFull && !isInKey) this.#start('reply', line);
    const block = this.#block;
    if (!block.text && block.type === 'reply') block.line = line;
    if ((block.text || text) && block.text.length < LONGEST_OUTPUT)
      block.text += `${block.text && '\n'}${text}`;
  }
}
