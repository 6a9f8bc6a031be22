import { getNodeValue } from 'jsonc-parser';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { parseSettings } from './json-edit.ts';

export const DISMISSED_PATH = '.harnessmith/dismissed.json';

const dismissalSchema = z.looseObject({
  id: z.string(),
  /** Only of a weakness that the model found, which it can know again by nothing else. */
  title: z.string().max(300).optional(),
  causes: z.array(z.string().regex(/^(?:#|topic )[\da-f]{16}$/, 'must be a hash')).min(1),
});

/** A weakness that is never to be proposed. The file is committed, so its causes are hashes. */
export type Dismissal = z.infer<typeof dismissalSchema>;

export function parseDismissed(text: string): Dismissal[] {
  const file: unknown = getNodeValue(parseSettings(text));
  const { data, error } = z.object({ dismissed: z.array(dismissalSchema) }).safeParse(file);
  if (data) return data.dismissed;
  throw new InputError(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`);
}
