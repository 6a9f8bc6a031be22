/** Something that a person supplied cannot be used. The message says why and what to do next. */
export class InputError extends Error {}

export class TooLargeError extends InputError {}
