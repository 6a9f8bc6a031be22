import { oneLine } from '../../base/text.ts';
import { errorKind } from '../../sessions/error-lines.ts';
import type { Session } from '../../sessions/session.ts';
import { signatureOf } from '../../sessions/signature.ts';
import { nameOf } from '../../shell/roles.ts';
import { agreed, type Detector } from '../detector.ts';
import type { Failure } from '../failures.ts';

// "PreToolUse:Write hook error: [./check.py]: " and "Command blocked by PreToolUse hook: "
const AGENT_PREFIX = /^(?:\S+ hook[\w ]*|[\w ]*(?:blocked|denied)[\w ]*): (?:\[[^\n]*?\]: )?/i;
// What a commit-msg hook says: "header must not be longer than 72 characters"
const MESSAGE_RULE =
  /\b(?:commit messages?|subject|header|scope|type) (?:must|may not|should) (?:(?!, current| \[\w+-)[^\n]){5,160}/i;
const CRASH = /^Traceback|^No stderr output|\bat .+:\d+:\d+|^node:|syntax ?error/im;

/** One of the repository's own hooks refuses a call, and says why. Or it crashes. */
export const hook: Detector = {
  name: 'hook',

  read({ call, segments, later, suspects }) {
    const rule =
      suspects.some((it) => nameOf(it) === 'git commit') &&
      MESSAGE_RULE.exec(call.output ?? '')?.[0];
    if (rule)
      return {
        cause: `hook ${signatureOf(rule)}`,
        quote: rule,
        subject: 'git commit',
        detail: `the ${rule.replace(/^(?!commit)/i, "message's ")}`,
      };

    if (call.outcome !== 'blocked' && call.kind !== 'hook') return undefined;
    const text = (call.output ?? '').replace(AGENT_PREFIX, '');
    const [message = ''] = text.split('\n');
    const hasCrashed =
      call.kind === 'hook' ||
      CRASH.test(text) ||
      /^(?:usage|missing)$/.test(errorKind(message) ?? '');
    const [path] = call.paths;
    const step = later.find(
      (it) => path && !it.hasFailed && it.call.kind === call.kind && it.call.paths.includes(path),
    );
    return {
      cause: `hook ${signatureOf(message)}`,
      quote: message || call.tool,
      subject: path ?? (segments[0] ? nameOf(segments[0]) : call.tool),
      detail: hasCrashed ? undefined : oneLine(message),
      recovery: step && path ? { step, subject: path } : undefined,
    };
  },

  diagnose(findings) {
    if (!findings.some(({ detail }) => detail)) {
      return {
        title: `A hook crashes: ${findings[0].quote}`,
        tell: 'The hook itself needs repair.',
      };
    }
    const title = `A hook keeps refusing calls: ${findings[0].quote}`;
    const message = agreed(findings, ({ detail }) => detail);
    const keywords = message?.toLowerCase().match(/[a-z][\w-]{4,}/g) ?? [];
    if (!message || keywords.length < 2) {
      return {
        title,
        tell: 'Its message gives no rule that could be written down.',
        mayHaveFix: true,
      };
    }
    const folder = agreed(findings, ({ subject }) => /^[\w.-]+\//.exec(subject ?? '')?.[0]);
    const isOneFolder = folder && findings.every(({ subject }) => subject?.startsWith(folder));
    const scope = isOneFolder ? folder : agreed(findings, ({ subject }) => subject);
    if (!scope)
      return { title, tell: 'The calls that it refuses have nothing in common.', mayHaveFix: true };
    const rule = `A hook checks \`${scope}\`: ${message.replace(/[.:!]?$/, '.')}`;
    return {
      title,
      advice: { headline: `say up front what a hook requires of \`${scope}\``, rule, keywords },
    };
  },
};

/** Hooks that crashed without holding up a call, so that no call's result shows them. */
export function hookCrashes({ events }: Session): Failure[] {
  return events.flatMap((call) => {
    if (call.type !== 'call' || call.kind !== 'hook') return [];
    const step = { call, segments: [], errors: call.errors, hasFailed: true };
    const context = { suspects: [], editedPaths: [], later: [], wasInterrupted: false };
    return { ...step, ...context, error: call.output ?? '', kind: 'other', signature: '' };
  });
}
