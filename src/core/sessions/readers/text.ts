import { stripVTControlCharacters } from 'node:util';
import { clip } from '../../base/text.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import type { Session } from '../session.ts';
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
type TextReader = { take: (raw: string, line: number) => void; finish: (lines: number) => Session };

/** Reads, line by line, transcripts that are not JSON: a terminal, `/export`, aider, SpecStory. */
export function textReader(recorder: Recorder): TextReader {
  let block: Block = { type: 'reply', line: 1, text: '' };
  /** Set after markup that announces a command. Matches the command, which has no prompt sign. */
  let awaited: RegExp | undefined;
  let [isScreen, isInKey] = [false, false];
  /** The start of a command that Claude Code's screen wrapped. A secret may span the break. */
  let wrapped: { text: string; line: number } | undefined;

  function take(raw: string, line: number): void {
    if (wrapped && /^ +[^\s⎿]/.test(raw) && wrapped.text.length < LONGEST_LINE) {
      wrapped.text = joined(wrapped.text, raw.trim());
      return;
    }
    if (wrapped) takeLine(wrapped.text, wrapped.line);
    wrapped = /^[⏺●] Bash\(/.test(raw) ? { text: raw.trim(), line } : undefined;
    if (!wrapped) takeLine(raw, line);
  }

  function takeLine(raw: string, line: number): void {
    const printable = stripVTControlCharacters(raw.slice(0, LONGEST_LINE * 10));
    const text = printable.replace(/^\uFEFF/, '').trimEnd();
    const head = clip(text, LONGEST_LINE);
    const command = [...COMMANDS, awaited].map((pattern) => pattern?.exec(head)?.[1]).find(Boolean);
    // In aider's history `>` marks aider's own output, and on Claude Code's screen the person's.
    isScreen ||= /^[⏺●] |Claude Code v\d/.test(head);
    const prompt = ONE_LINE_PROMPT.exec(text)?.[1] ?? (isScreen && /^> (\S.*)$/.exec(text)?.[1]);
    noteMarkup(head);

    if (command) {
      start('output', line);
      awaited = undefined;
      recorder.moveTo(line);
      recorder.call({ id: `line-${line}`, tool: 'shell', kind: 'shell', command });
    } else if (prompt) {
      start('prompt', line, prompt);
      start('reply', line + 1);
    } else if (PROMPT_HEADING.test(head)) start('prompt', line);
    else if (REPLY_HEADING.test(head)) start('reply', line);
    else if (/^[⏺●] /.test(head)) start('reply', line, text.slice(2));
    else if (!MARKUP.test(head)) append(text, line);
  }

  function noteMarkup(text: string): void {
    recorder.describe({ id: /^<!-- [\w ]{1,40} Session ([\w-]{16,}) /.exec(text)?.[1] });
    if (text.startsWith('<tool-use data-tool-type="shell"')) awaited = /^`([^`].*?)`?$/;
    else if (/^```(?:bash|sh|zsh)$/.test(text) && block.type !== 'prompt')
      awaited = /^([^\s#`].*)$/;
    else if (text.startsWith('</details>') || text === '```') awaited = undefined;
  }

  /** Records the block so far, and starts the next. */
  function start(type: Block['type'], line: number, text = ''): void {
    recorder.moveTo(block.line);
    if (block.type === 'prompt') recorder.prompt('person', block.text);
    else if (block.type === 'reply') recorder.reply(block.text);
    else recorder.result(`line-${block.line}`, toResult(block.text));
    block = { type, line, text };
  }

  function append(text: string, line: number): void {
    // A private key must reach the redactor in one piece.
    const isFull = block.text.length + text.length > PARAGRAPH;
    if (block.type === 'reply' && isFull && !isInKey) start('reply', line);
    isInKey = (isInKey || text.includes('-----BEGIN')) && !text.includes('-----END');
    if (!block.text && block.type === 'reply') block.line = line;
    if ((block.text || text) && block.text.length < LONGEST_OUTPUT)
      block.text += `${block.text && '\n'}${text}`;
  }

  function finish(lineCount: number): Session {
    if (wrapped) takeLine(wrapped.text, wrapped.line);
    start('reply', lineCount);
    return recorder.finish('text', lineCount);
  }

  return { take, finish };
}
