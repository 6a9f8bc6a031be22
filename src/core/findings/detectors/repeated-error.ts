import { posix } from 'node:path';
import { commonest } from '../../base/lists.ts';
import { clip } from '../../base/text.ts';
import { HOUR_MS } from '../../base/time.ts';
import { hasPath } from '../../harness/harness.ts';
import { errorKind } from '../../sessions/error-lines.ts';
import { isCheck, isViewer, nameOf } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import type { Detector } from '../detector.ts';
import type { Failure } from '../failures.ts';
import type { Finding } from '../finding.ts';

const INCIDENT_MS = 3 * HOUR_MS;
// The top two folders of a path in the repository: $REPO/tmp/clones/…
const FOLDER = /\$REPO\/([\w.-]+\/[\w.-]+)\//;
const BUILT = /^(?:node_modules|dist|out|build|target|vendor|\.venv)\//;
const SHELL_SLIP =
  /no matches found:|unexpected EOF|syntax error near|parse error near|unmatched ["']|bad substitution/;
const STRAY = 'stray ';

/** The last resort: the same error in many sessions, with no cure that another detector knows. */
export const repeatedError: Detector = {
  name: 'repeated-error',

  read(failure) {
    const { call, kind, error, suspects } = failure;
    // The agent's own file tools fail in the same ways everywhere, and say what to do.
    if (call.kind === 'other')
      return /^(?:Sibling|Cancelled|\[Request interrupted)/.test(error) ? undefined : {};
    const [suspect] = suspects;
    if (call.kind !== 'shell' || !suspect) return undefined;
    if (isViewer(suspect))
      return /not found$|not found:/.test(error) && kind === 'usage' ? {} : undefined;
    if (!suspects.some(isCheck)) return error.startsWith('Assert') ? undefined : {};
    const folder = foreignFolder(failure);
    if (folder) return { cause: STRAY + folder };
    // A check that fails on the work in hand is doing its job.
    return ['missing', 'format', 'other', 'summary'].includes(kind) ? undefined : {};
  },

  diagnose(findings, { harness }) {
    const [{ cause }] = findings;
    const name = commonest(findings.map(commandOf));
    if (cause.startsWith(STRAY)) {
      const folder = `${cause.slice(STRAY.length)}/`;
      if (hasPath(folder, harness)) return 'dropped';
      return {
        title: `\`${name}\` fails on files in \`${folder}\`, which are not the repository's`,
        tell: 'The check should leave that folder out. An instruction would teach agents to ignore it.',
      };
    }
    const error =
      commonest(findings.filter((it) => commandOf(it) === name).map(({ quote }) => quote)) ?? '';
    if (SHELL_SLIP.test(error)) return 'dropped';
    const title = `\`${name}\` keeps failing: ${clip(error, 100)}`;
    if (isIncident(findings))
      return {
        title,
        tell: 'It all happened within three hours, with no recovery: an incident, not a habit.',
      };
    if (errorKind(error) === 'network')
      return { title, tell: 'No instruction can mend the network.' };
    return {
      title,
      tell: 'No fix that is safe to advise was found. A person should look at it.',
      mayHaveFix: true,
    };
  },
};

function commandOf({ subject = '' }: Finding): string {
  return splitCommand(subject).map(nameOf)[0] ?? subject;
}

/** The folder that a check's error is about, if the session edited nothing in it. */
function foreignFolder({ error, kind, editedPaths }: Failure): string | undefined {
  const folder = kind === 'missing' || kind === 'other' ? FOLDER.exec(error)?.[1] : undefined;
  if (!folder || BUILT.test(folder)) return undefined;
  return editedPaths.some((path) => posix.dirname(path).startsWith(folder)) ? undefined : folder;
}

function isIncident(findings: Finding[]): boolean {
  const span = Date.parse(findings.at(-1)?.at ?? '') - Date.parse(findings[0]?.at ?? '');
  return span < INCIDENT_MS && !findings.some(({ recovery }) => recovery);
}
