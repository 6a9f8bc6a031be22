import { findNodeAtLocation } from 'jsonc-parser';
import type { Format } from '../sessions/session.ts';
import { appendToList, parseSettings } from './json-edit.ts';

export const RULES_PATH = '.harnessmith/rules.json';
export const GUARD_PATH = '.harnessmith/guard.cjs';

type Moment = 'start' | 'end' | 'pre' | 'post' | 'stop';
type Hook = { moment: Moment; command: string; seconds: number };

/** Where an agent's hooks are configured, and how it spells them. */
type Wiring = {
  path: string;
  /** What a new file starts with, if not `{}`. */
  empty?: string;
  events: Record<Moment, string[]>;
  /** The tools that run a command or edit a file. */
  tools?: string;
  /** The guard's path, from wherever the agent runs its hooks. */
  guard: string;
  entry: (hook: Hook, matcher?: string) => object;
};

const nested =
  (timeUnit: number): Wiring['entry'] =>
  ({ command, seconds }, matcher) => ({
    matcher,
    hooks: [{ type: 'command', command, timeout: seconds * timeUnit }],
  });
const VERSIONED = '{\n  "version": 1\n}\n';
const SESSION = { start: ['SessionStart'], end: ['SessionEnd'] };
const PASCAL_CASE = { ...SESSION, pre: ['PreToolUse'], stop: ['Stop'] };
const CAMEL_CASE = { start: ['sessionStart'], end: ['sessionEnd'], pre: ['preToolUse'] };

export const WIRING = {
  'claude-code': {
    path: '.claude/settings.json',
    events: { ...PASCAL_CASE, post: ['PostToolUse', 'PostToolUseFailure'] },
    tools: 'Bash|PowerShell|Edit|MultiEdit|NotebookEdit|Write',
    guard: `"$CLAUDE_PROJECT_DIR/${GUARD_PATH}"`,
    entry: nested(1),
  },
  codex: {
    path: '.codex/hooks.json',
    events: { ...PASCAL_CASE, post: ['PostToolUse'] },
    tools: 'Bash|apply_patch',
    guard: `"$(git rev-parse --show-toplevel)/${GUARD_PATH}"`,
    entry: nested(1),
  },
  copilot: {
    path: '.github/hooks/harnessmith.json',
    empty: VERSIONED,
    events: { ...CAMEL_CASE, post: ['postToolUse'], stop: ['agentStop'] },
    guard: GUARD_PATH,
    entry: ({ command, seconds }) => ({
      type: 'command',
      bash: command,
      powershell: command.replace('/dev/null', () => '$null'),
      timeoutSec: seconds,
    }),
  },
  gemini: {
    path: '.gemini/settings.json',
    events: { ...SESSION, pre: ['BeforeTool'], post: ['AfterTool'], stop: ['AfterAgent'] },
    tools: 'run_shell_command|write_file|replace',
    // Gemini CLI puts in a path that is quoted already.
    guard: `$GEMINI_PROJECT_DIR/${GUARD_PATH}`,
    entry: nested(1000),
  },
  cursor: {
    path: '.cursor/hooks.json',
    empty: VERSIONED,
    events: { ...CAMEL_CASE, post: ['postToolUse', 'postToolUseFailure'], stop: ['stop'] },
    tools: 'Shell|Write|Delete',
    guard: GUARD_PATH,
    entry: ({ command, seconds }, matcher) => ({ command, matcher, timeout: seconds }),
  },
} satisfies Record<string, Wiring>;

/** The agents that run commands as hooks. OpenCode and pi take plug-ins instead. */
export type HookedAgent = keyof typeof WIRING;
export const HOOKED_AGENTS = Object.keys(WIRING) as HookedAgent[];
export const HOOK_FILES = [RULES_PATH, ...HOOKED_AGENTS.map((agent) => WIRING[agent].path)];

export function isHooked(agent: Format): agent is HookedAgent {
  return agent in WIRING;
}

/** Whether an agent's hooks run the guard. `configs` holds the agents' settings files, by path. */
export function runsGuard(agent: Format, configs: Map<string, string>): boolean {
  return isHooked(agent) && Boolean(configs.get(WIRING[agent].path)?.includes(GUARD_PATH));
}

const SIGNS: [Format, RegExp][] = [
  ['claude-code', /^(?:\.claude\/|CLAUDE\.md$)/],
  ['codex', /^\.codex\//],
  ['copilot', /^\.github\/(?:copilot-instructions\.md$|hooks\/)/],
  ['gemini', /^(?:\.gemini\/|GEMINI\.md$)/],
  ['cursor', /^\.cursor(?:\/|rules$)/],
  ['opencode', /^(?:\.opencode\/|opencode\.jsonc?$)/],
  ['pi', /^\.pi\//],
];

/** The agents that have files of their own in a repository. */
export function agentsWithFiles(tree: Set<string>): Format[] {
  return SIGNS.flatMap(([agent, sign]) => ([...tree].some((it) => sign.test(it)) ? agent : []));
}

/** `exit 0` is for machines without Node, where Copilot and Gemini CLI would refuse every call. */
export function guardHooks(agent: HookedAgent): Hook[] {
  return (['pre', 'post', 'stop'] as const).map((moment) => ({
    moment,
    command: `node ${WIRING[agent].guard} ${agent} ${moment}; exit 0`,
    seconds: 30,
  }));
}

/** The upload hooks. `exit 0` keeps them silent without the CLI. Codex allows 3 s at most. */
export const CAPTURE_HOOKS: Hook[] = (['start', 'end'] as const).map((moment) => ({
  moment,
  command: `harnessmith hook ${moment} 2>/dev/null; exit 0`,
  seconds: 3,
}));

/**
 * The settings with each hook that they lack, added last: Codex asks again for its approval of any
 * hook that changes position.
 */
export function withHooks(agent: HookedAgent, hooks: Hook[], settings = ''): string {
  const { empty = '{}\n', events, entry, tools }: Wiring = WIRING[agent];
  let text = settings.trim() ? settings : empty;
  for (const hook of hooks) {
    const core = JSON.stringify(hook.command.split(/ 2>|;/)[0]).slice(1, -1);
    const matcher = hook.moment === 'pre' || hook.moment === 'post' ? tools : undefined;
    for (const event of events[hook.moment]) {
      const list = findNodeAtLocation(parseSettings(text), ['hooks', event]);
      const isThere = list && text.slice(list.offset, list.offset + list.length).includes(core);
      if (!isThere) text = appendToList(text, ['hooks', event], entry(hook, matcher));
    }
  }
  return text;
}
