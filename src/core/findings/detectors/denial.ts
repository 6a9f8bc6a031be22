import { isWork, nameOf } from '../../shell/roles.ts';
import type { Detector } from '../detector.ts';

/** A person or a policy keeps refusing the same command or tool. */
export const denial: Detector = {
  name: 'denial',

  read({ call, segments, error }) {
    if (call.outcome !== 'denied' || /sandbox/i.test(error)) return undefined;
    const segment = segments.find(isWork) ?? segments[0];
    const subject = segment ? nameOf(segment) : call.tool;
    // Turning down an edit, a plan or a question is steering, and the reason differs each time.
    const isSteering = !segment && (call.kind !== 'other' || /\buser\b/i.test(error));
    // The rest of a rejection holds what the person typed.
    const [quote] = error.split(/(?<=\.) /);
    return { cause: isSteering ? 'steering' : `denied ${subject}`, subject, quote };
  },

  diagnose([{ cause, subject }]) {
    if (cause === 'steering') return 'dropped';
    return {
      title: `Agents keep being refused permission for \`${subject}\``,
      tell: 'Only a person can say whether to allow it, or to tell agents not to try.',
      mayHaveFix: true,
    };
  },
};
