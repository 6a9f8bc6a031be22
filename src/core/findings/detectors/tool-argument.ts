import { agreed, type Detector } from '../detector.ts';

// A setting such as `draft` or `Explore`. Longer values belong to one task.
const REUSABLE_VALUE = /^[a-z][\w:.-]{0,40}$/i;

/** A tool other than the shell fails, and the same tool then works with one argument changed. */
export const toolArgument: Detector = {
  name: 'tool-argument',

  read({ call, later }) {
    if (call.kind !== 'other' || call.outcome !== 'failed') return undefined;
    const step = later
      .slice(0, 5)
      .find((it) => it.call.tool === call.tool && it.call.outcome === 'ok');
    const changed = Object.entries(step?.call.args ?? {}).filter(
      ([name, value]) => call.args[name] !== value,
    );
    const [name, value = ''] = changed.length === 1 ? (changed[0] ?? []) : [];
    if (!step || !name) return undefined;
    // Only a value that the error itself offers is safe to advise. Another may be `production`.
    const isOffered = REUSABLE_VALUE.test(value) && call.output?.includes(value);
    const isRequired = !(name in call.args) && call.output?.includes(name);
    const fix = isOffered ? `${name}: ${value}` : isRequired ? name : undefined;
    return { detail: fix, recovery: { step, subject: `${call.tool} ${name}: ${value}` } };
  },

  diagnose(findings) {
    const fix = agreed(findings, ({ foundBy, detail }) =>
      foundBy === toolArgument.name ? detail : undefined,
    );
    const tool = findings[0].subject ?? '';
    if (!fix || findings.some(({ subject }) => subject !== tool)) return undefined;
    const how = `\`${tool}\` with \`${fix}\``;
    return {
      title: `\`${tool}\` fails until it is called with \`${fix}\``,
      subject: tool,
      advice: {
        headline: `call ${how}`,
        rule: `Call ${how}.`,
        keywords: [tool, fix.split(' ').at(-1) ?? ''],
      },
    };
  },
};
