import { InputError, orInputError } from '../base/input-error.ts';
import type { NoChange } from '../ledger/weakness.ts';

/** Why the gate does not let a change through. `fault` follows "The change would". */
export class Refusal extends InputError {
  readonly fault: string;
  /** Set where the change is sound, and only a person can make way for it. */
  readonly instead?: NoChange;

  constructor(fault: string, instead?: NoChange) {
    super(`The change would ${fault}.`);
    this.fault = fault;
    this.instead = instead;
  }
}

/** Throws if there is a fault. */
export function refuseFor(fault: string | false | undefined): void {
  if (fault) throw new Refusal(fault);
}

export function orRefusal<T>(work: () => T): T | Refusal {
  const result = orInputError(work);
  if (result instanceof Refusal || !(result instanceof InputError)) return result;
  return new Refusal(`not be valid: ${result.message.replace(/\.$/, '')}`);
}
