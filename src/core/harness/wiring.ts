import { findNodeAtLocation } from 'jsonc-parser';
import { appendToList, parseSettings } from './json-edit.ts';

type Moment = 'start' | 'end';
export type Hook = { moment: Moment; command: string; seconds: number };

/** Where an agent's hooks are configured, and how it spells them. */
type Wiring = {
  path: string;
  empty: string;
  events: Record<Moment, string>;
  entry: (hook: Hook) => object;
};

const nested =
  (timeUnit: number) =>
  ({ command, seconds }: Hook) => ({
    hooks: [{ type: 'command', command, timeout: seconds * timeUnit }],
  });
const VERSIONED = '{\n  "version": 1\n}\n';

export const WIRING = {
  'claude-code': {
    path: '.claude/settings.json',
    empty: '{}\n',
    events: { start: 'SessionStart', end: 'SessionEnd' },
    entry: nested(1),
  },
  codex: {
    path: '.codex/hooks.json',
    empty: '{}\n',
    events: { start: 'SessionStart', end: 'SessionEnd' },
    entry: nested(1),
  },
  copilot: {
    path: '.github/hooks/harnessmith.json',
    empty: VERSIONED,
    events: { start: 'sessionStart', end: 'sessionEnd' },
    entry: ({ command, seconds }) => ({
      type: 'command',
      bash: command,
      powershell: command.replace('/dev/null', () => '$null'),
      timeoutSec: seconds,
    }),
  },
  gemini: {
    path: '.gemini/settings.json',
    empty: '{}\n',
    events: { start: 'SessionStart', end: 'SessionEnd' },
    entry: nested(1000),
  },
  cursor: {
    path: '.cursor/hooks.json',
    empty: VERSIONED,
    events: { start: 'sessionStart', end: 'sessionEnd' },
    entry: ({ command, seconds }) => ({ command, timeout: seconds }),
  },
} satisfies Record<string, Wiring>;

/** The agents that run commands as hooks. OpenCode and pi take plug-ins instead. */
export type HookedAgent = keyof typeof WIRING;
export const HOOKED_AGENTS = Object.keys(WIRING) as HookedAgent[];
export const SETTINGS_FILES = HOOKED_AGENTS.map((agent) => WIRING[agent].path);

/** `exit 0` keeps it silent for a teammate who has not installed the CLI. Codex allows 3 s at most. */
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
  const { empty, events, entry }: Wiring = WIRING[agent];
  return hooks.reduce(
    (text, hook) => {
      const path = ['hooks', events[hook.moment]];
      const list = findNodeAtLocation(parseSettings(text), path);
      const core = JSON.stringify(hook.command.split(/ 2>|;/)[0]).slice(1, -1);
      const isThere = list && text.slice(list.offset, list.offset + list.length).includes(core);
      return isThere ? text : appendToList(text, path, entry(hook));
    },
    settings.trim() ? settings : empty,
  );
}
