import { type Clue, CLUES, COMMAND_CLUES, CRASH, ERROR_LINE, EXIT_REPORT } from './clues.ts';

const TAIL = 60;
const AROUND_CLUE = { before: 6, after: 22 };
const AROUND_ERROR = 2;
const KEPT_ERRORS = 4;
const SCRIPT_LINES = 30;

export type LogLine = { number: number; text: string };
type Sighting = { line: LogLine; context: LogLine[]; lastNumber: number };

/** Collects the lines that may explain one CI step's failure, in bounded memory. */
export class CiStep {
  readonly script: string[] = [];
  hasFailed = false;
  readonly #tail: LogLine[] = [];
  readonly #sightings = new Map<Clue, Sighting>();
  /** The first errors after the latest new clue. A test's name and its message can be far apart. */
  #errors: LogLine[] = [];
  #errorCount = 0;
  #isAfterError = 0;

  takeScript(text: string): void {
    if (this.script.length < SCRIPT_LINES && !this.script.includes(text)) this.script.push(text);
  }

  take(line: LogLine): void {
    for (const { context } of this.#sightings.values()) {
      if (context.length < AROUND_CLUE.before + AROUND_CLUE.after) context.push(line);
    }
    for (const clue of CLUES) if (clue.pattern.test(line.text)) this.#sight(clue, line);

    const isError = this.#errorCount < KEPT_ERRORS && ERROR_LINE.test(line.text);
    if (isError) [this.#errorCount, this.#isAfterError] = [this.#errorCount + 1, AROUND_ERROR + 1];
    if (this.#isAfterError-- > 0) this.#errors.push(line);
    if (this.#tail.push(line) > TAIL) this.#tail.shift();
  }

  /** Why the step failed, and the lines that show it, most informative first. */
  explain(): { clue?: Clue; isShown: boolean; cause?: LogLine; lines: LogLine[] } {
    const lateFrom = this.#tail[0]?.number ?? 0;
    const script = this.script.join('\n');
    const clue = CLUES.find(
      (it) =>
        (it.inScript?.test(script) ?? true) &&
        (this.#sightings.get(it)?.lastNumber ?? -1) >= (it.mustBeLate ? lateFrom : 0),
    );
    const sighting = clue && this.#sightings.get(clue);
    const ending = this.#tail.toReversed();
    const telling = ending.filter(({ text }) => !EXIT_REPORT.test(text));
    const lastError = telling.find(({ text }) => ERROR_LINE.test(text));
    const cause = sighting?.line ?? lastError ?? telling[0] ?? ending[0];
    const context = sighting?.context ?? [];
    const lines = [
      cause ?? [],
      context.slice(AROUND_CLUE.before - 2, AROUND_CLUE.before + 10),
      ending.slice(0, 4),
      this.#errors,
      ending.slice(4, 16),
      context,
      ending,
    ];
    const guess = COMMAND_CLUES.find(({ pattern }) => pattern.test(script));
    const hasCrashed = ending.some(
      ({ text }) => CRASH.test(text) && !text.startsWith('error Command failed'),
    );
    const guessed = guess && hasCrashed ? { ...guess, topic: undefined } : guess;
    return { clue: clue ?? guessed, isShown: clue !== undefined, cause, lines: lines.flat() };
  }

  #sight(clue: Clue, line: LogLine): void {
    const earlier = this.#sightings.get(clue);
    // For a `mustBeLate` clue, a much earlier sighting was a retry that worked, so replace it.
    if (earlier && !(clue.mustBeLate && line.number - earlier.lastNumber > TAIL))
      earlier.lastNumber = line.number;
    else {
      const context = [...this.#tail.slice(-AROUND_CLUE.before), line];
      this.#sightings.set(clue, { line, context, lastNumber: line.number });
      if (clue.kind === 'test') [this.#errors, this.#errorCount] = [[], 0];
    }
  }
}
