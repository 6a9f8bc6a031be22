import { commonest } from '../../base/lists.ts';
import type { Call } from '../../sessions/session.ts';
import { isProjectCheck, nameOf } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import type { Detector } from '../detector.ts';
import { retriesOf } from '../retries.ts';

/** A command fails in the agent's sandbox, and gets further once a person lets it out. */
export const sandbox: Detector = {
  name: 'sandbox',

  read(failure) {
    const { call, kind, error } = failure;
    if (call.kind !== 'shell' || isOutside(call)) return undefined;
    if (call.outcome === 'denied') return {};
    if (kind !== 'network' && kind !== 'forbidden' && kind !== 'machine') return undefined;
    const retry = retriesOf(failure).find(
      ({ step, isPastError }) => isPastError && isOutside(step.call),
    );
    if (!retry) return undefined;
    const need =
      kind === 'network'
        ? 'the network'
        : /\b(?:listen|bind)\b/.test(error)
          ? 'a local port'
          : undefined;
    return {
      subject: retry.before.words.join(' '),
      detail: need,
      recovery: {
        step: retry.step,
        subject: `${nameOf(retry.after)} (approved outside the sandbox)`,
      },
    };
  },

  diagnose(findings) {
    const segments = findings.flatMap(({ subject }) => splitCommand(subject ?? '').slice(0, 1));
    const checks = segments.filter(isProjectCheck);
    const name = commonest((checks.length > 0 ? checks : segments).map(nameOf));
    const title = `\`${name}\` fails in the agent's sandbox`;
    // That `git push` needs the network is true of every repository, and agents know it.
    if (checks.length === 0 || !findings.some(({ recovery }) => recovery)) {
      return {
        title,
        tell: "It is the sandbox's settings that refuse it, and those are a person's to change.",
      };
    }
    const need = commonest(findings.flatMap(({ detail }) => detail ?? []));
    const problem = need
      ? `needs ${need}, which the agent's sandbox blocks`
      : "fails in the agent's sandbox";
    return {
      title,
      subject:
        checks.length === findings.length && checks.every((it) => nameOf(it) === name)
          ? name
          : undefined,
      advice: {
        headline: `ask for approval before \`${name}\` in a sandbox`,
        rule: `\`${name}\` ${problem}: when sandboxed, ask for approval before you run it.`,
        keywords: ['sandbox', name?.split(' ').at(-1) ?? ''],
      },
    };
  },
};

/** Codex and Claude Code each have an argument that asks a person to lift the sandbox for one call. */
function isOutside({ args }: Call): boolean {
  return Object.entries(args).some(
    ([name, value]) =>
      /sandbox|escalated/i.test(name) && /^(?:true|require_escalated)$/.test(value),
  );
}
