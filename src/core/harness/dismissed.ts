import { getNodeValue } from 'jsonc-parser';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { parseSettings } from './json-edit.ts';

const hash = (pattern: RegExp): z.ZodString => z.string().regex(pattern, 'must be a hash');
const maybeText = z.string().nullish();
const signSchema = z.object({
  command: maybeText,
  output: maybeText,
  unless: maybeText,
  folder: maybeText,
  among: z.enum(['failed calls', 'all calls', 'CI failures']),
});
const dismissalSchema = z.looseObject({
  id: z.string(),
  title: z.string().max(300).optional(),
  signs: z.array(signSchema).optional(),
  hashes: z.array(hash(/^[\da-f]{8,16}$/)).optional(),
  causes: z.array(hash(/^(?:#|topic )[\da-f]{16}$/)).optional(),
  doneAt: z.iso.datetime().optional(),
});

/** A weakness that is dismissed or done, as `Mute` describes it. */
export type Dismissal = z.infer<typeof dismissalSchema>;

export function parseDismissed(text: string): Dismissal[] {
  const file: unknown = getNodeValue(parseSettings(text));
  const { data, error } = z.object({ dismissed: z.array(dismissalSchema) }).safeParse(file);
  if (data) return data.dismissed;
  throw new InputError(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`);
}
