import { Recorder } from '../recorder.ts';
import type { Session } from '../session.ts';
import { toResult } from './copilot.ts';

export type CloudTask = { id: string; repository: string; branch?: string };

/** An unindented line and the indented ones after it, which is how `gh` prints each part. */
const BLOCK = /^\S.*(?:\n .*)*/gm;
const SHELL_TITLE = /^(?:Bash: |Run Bash command$)/;
const EDIT_TITLE = /^(Edit|Create): (.+)/;
/** A finished heredoc, an escape, a quoted string or a comment. */
const CLOSED =
  /<<-? ?['"]?(\w+)[^]*?\n\t*\1$|\\[^]|'[^']*'|"(?:\\[^]|[^"\\])*"|(?<!\S)#.*|<<<|\(\(.*?\)\)/gm;
/** What is left of a command that goes on: nothing, an open quote or heredoc, or a last `&&`. */
const OPEN = /^\s*$|['"]|<<|(?:\\|&&|\|) *$/;
const MOST_COMMAND_LINES = 300;

/**
 * Reads the commands and edits in what `gh agent-task view --log` prints when it does not wrap.
 * The agent's words are left out, because they look the same as a Markdown file that it viewed.
 */
export function readCloudLog(log: string, { id, repository, branch }: CloudTask): Session {
  const name = repository.split('/')[1];
  const recorder = new Recorder({});
  recorder.describe({ id, branch, cwd: `/home/runner/work/${name}/${name}` });
  let [line, offset, title] = [1, 0, ''];
  for (const { 0: block, index } of log.matchAll(BLOCK)) {
    line += log.slice(offset, index).split('\n').length - 1;
    offset = index;
    recorder.moveTo(line);
    const call = `line-${line}`;
    const [, tool, path] = EDIT_TITLE.exec(block) ?? [];
    if (tool && path) {
      recorder.call({ id: call, tool, kind: 'edit', paths: [path] });
      recorder.result(call, { outcome: 'ok', output: '' });
    } else if (SHELL_TITLE.test(title) && block.startsWith('$ ')) {
      const lines = block.slice(2).split(/\n {0,4}/);
      const command = lines.splice(0, commandLength(lines)).join('\n');
      const result = toResult({ result: { content: lines.join('\n') } });
      recorder.call({ id: call, tool: 'bash', kind: 'shell', command });
      // The log has no result for a command that ran on in the background.
      recorder.result(call, 'exitCode' in result ? result : { ...result, outcome: 'unknown' });
    }
    title = block;
  }
  return recorder.finish('copilot', log.split('\n').length);
}

/** Nothing marks where the output begins, so a command ends at the first line where it could. */
function commandLength(lines: string[]): number {
  const isWhole = (_line: string, index: number): boolean => {
    const command = lines.slice(0, index + 1).join('\n');
    return !OPEN.test(command.replace(CLOSED, (part) => (part.startsWith('#') ? '' : 'x')));
  };
  return lines.slice(0, MOST_COMMAND_LINES).findIndex(isWhole) + 1 || 1;
}
