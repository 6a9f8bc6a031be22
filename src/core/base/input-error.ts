/** Something that a person supplied cannot be used. The message says why and what to do next. */
export class InputError extends Error {}

export class TooLargeError extends InputError {}

/** The person chose not to go on. That is no failure. */
export class Cancelled extends Error {}

/** The result of `work`, or its `InputError` as a value. Any other error is thrown. */
export function orInputError<T>(work: () => T): T | InputError {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}
