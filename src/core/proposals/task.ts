import { numbered } from '../base/text.ts';
import type { AgentDefinition } from '../harness/edit.ts';
import type { Citation } from '../record/occurrence.ts';
import type { Format } from '../sessions/session.ts';

/** A kind of work that recurs, from which a specialised agent can be defined. */
export type Task = Record<'id' | 'name' | 'description', string> & {
  steps: string[];
  citations: Citation[];
  format: Format;
};

const PATHS: Partial<Record<Format, string>> = {
  gemini: '.gemini/agents/*.md',
  opencode: '.opencode/agents/*.md',
  cursor: '.cursor/agents/*.md',
  copilot: '.github/agents/*.agent.md',
  codex: '.codex/agents/*.toml',
};

/** A subagent's file. It names no tools or model, so the subagent inherits its parent's. */
export function agentDefinition({ name, description, steps, format }: Task): AgentDefinition {
  const prompt = numbered(steps);
  // A JSON string is also a string of YAML and of TOML.
  const quoted = JSON.stringify(description);
  const toml = `name = "${name}"\ndescription = ${quoted}\ndeveloper_instructions = ${JSON.stringify(prompt)}\n`;
  const path = (PATHS[format] ?? '.claude/agents/*.md').replace('*', () => name);
  const markdown = `---\nname: ${name}\ndescription: ${quoted}\n---\n\n${prompt}\n`;
  return { kind: 'agent', path, text: format === 'codex' ? toml : markdown };
}
