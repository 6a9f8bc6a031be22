import { parseDocument } from 'yaml';
import { z } from 'zod';
import { InputError } from '../input-error.ts';

export const SETTINGS_PATH = '.github/harnessmith.yml';

const settingsSchema = z.strictObject({
  ci: z
    .strictObject({
      changes: z.enum(['agents', 'all']).default('agents'),
      forks: z.boolean().default(false),
    })
    .prefault({}),
});
export type RepositorySettings = z.infer<typeof settingsSchema>;

/** It throws on a fault. Falling back to the defaults could do what the settings were meant to stop. */
export function parseRepositorySettings(text = ''): RepositorySettings {
  const document = parseDocument(text);
  const [fault] = document.errors;
  if (fault) throw new InputError(`${SETTINGS_PATH}: ${fault.message.split('\n')[0]}`);
  const { data, error } = settingsSchema.safeParse(document.toJS() ?? {});
  if (data) return data;
  const [issue] = error.issues;
  throw new InputError(
    `${SETTINGS_PATH}: ${[issue?.path.join('.'), issue?.message].filter(Boolean).join(': ')}.`,
  );
}
