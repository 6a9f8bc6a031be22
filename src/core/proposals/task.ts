import { numbered } from '../base/text.ts';
import type { AgentDefinition } from '../harness/files.ts';
import type { Citation } from '../record/occurrence.ts';
import type { Format } from '../sessions/session.ts';

/** A kind of work that recurs, from which a specialised agent can be defined. */
export type Task = {
  id: string;
  name: string;
  description: string;
  steps: string[];
  citations: Citation[];
  format: Format;
};

const FOLDERS: Partial<Record<Format, string>> = {
  gemini: '.gemini/agents',
  opencode: '.opencode/agents',
  cursor: '.cursor/agents',
};

/** A subagent's file. It names no tools or model, so the subagent inherits its parent's. */
export function agentDefinition({ name, description, steps, format }: Task): AgentDefinition {
  const prompt = numbered(steps);
  // A JSON string is also a string of YAML and of TOML.
  const quoted = JSON.stringify(description);
  if (format === 'codex') {
    const text = `name = "${name}"\ndescription = ${quoted}\ndeveloper_instructions = ${JSON.stringify(prompt)}\n`;
    return { kind: 'agent', path: `.codex/agents/${name}.toml`, text };
  }
  const path =
    format === 'copilot'
      ? `.github/agents/${name}.agent.md`
      : `${FOLDERS[format] ?? '.claude/agents'}/${name}.md`;
  const text = `---\nname: ${name}\ndescription: ${quoted}\n---\n\n${prompt}\n`;
  return { kind: 'agent', path, text };
}
