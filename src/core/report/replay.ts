import { sentences } from '../base/layout.ts';
import { plural } from '../base/text.ts';
import { outcomeOfReplay, type ReplayResult } from '../ledger/replays.ts';
import { code } from './quoting.ts';

/** What a replay has shown, and what it has not. */
export function replayInWords(result: ReplayResult): string {
  const { model, mistake, right } = result;
  const lead = `Replayed at ${plural(mistake.moments, 'real moment')}:`;
  const isEmpty = outcomeOfReplay(result) === 'nothing';
  const counts =
    mistake.without + mistake.with === 0
      ? 'the mistake did not come back even without this line'
      : `the mistake came back ${times(mistake.without)} without this line, and ${times(mistake.with)} with it`;
  const breadth =
    right.without > 0 &&
    `At ${plural(right.moments, 'moment')} where the same command was right, it was kept ${times(right.without)} without the line and ${times(right.with)} with it${right.with < right.without ? ', so **the line may be too broad**' : ''}.`;
  return sentences(
    lead,
    `${counts}${isEmpty ? ', so the replay shows nothing' : ''}.`,
    breadth,
    `The model was ${code(model)}, and nothing was run.`,
  );
}

function times(count: number): string {
  return ['never', 'once'][count] ?? `${count} times`;
}
