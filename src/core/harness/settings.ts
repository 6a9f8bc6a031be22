import { minBy } from 'es-toolkit';
import { distance } from 'fastest-levenshtein';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { clip } from '../base/text.ts';

export const SETTINGS_PATH = '.github/harnessmith.yml';
export const CHANGE_KINDS = [
  'amend',
  'add',
  'hook',
  'remove',
  'compress',
  'agent',
  'move',
] as const;

const count = (least: number, most: number): z.ZodInt => z.int().min(least).max(most);
const names = (name: z.ZodString): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(name).max(15).default([]);
const flag = (byDefault: boolean, description: string): z.ZodDefault<z.ZodBoolean> =>
  z.boolean().default(byDefault).describe(description);

/** Settings that each have a default, so that the whole group may be left out. */
const group = <T extends z.ZodRawShape>(shape: T): z.ZodPrefault<z.ZodObject<T>> =>
  z.strictObject(shape).prefault({} as never);

const settingsSchema = z.strictObject({
  threshold: count(2, 50)
    .default(3)
    .describe('How many independent sessions or CI changes must show a mistake'),
  window: group({
    sessions: count(5, 200).default(20).describe('This many of the newest sessions always count'),
    days: count(1, 90)
      .default(30)
      .describe('Sessions and CI runs within this many days of the newest also count'),
  }),
  minimumSeverity: z
    .enum(['major', 'moderate', 'minor'])
    .default('minor')
    .describe('`major` proposes only changes of high worth. `moderate` acts like `minor`'),
  budget: group({
    tokens: count(50, 100_000)
      .default(1200)
      .describe('The most tokens in each "Project-local rules" section'),
    lines: count(3, 10_000)
      .default(80)
      .describe('The most lines in that section, with its heading'),
    pullRequestsPerWeek: count(0, 50).default(5).describe('The most opened in any seven days'),
  }),
  targetFile: z
    .string()
    .regex(/^(?:\.?\w[\w.-]*\/)*\w[\w.-]*\.mdc?$/, 'must be a Markdown file, from the root')
    .optional()
    .describe('Where new rules go. By default, the file that the affected agents load'),
  requiredSections: names(z.string().min(1)).describe(
    'Headings that `check` must find in a file that agents load',
  ),
  changes: z
    .array(z.enum(CHANGE_KINDS))
    .default([...CHANGE_KINDS])
    .describe('The kinds of change that may be proposed'),
  quoting: z
    .enum(['auto', 'all', 'commands'])
    .default('auto')
    .describe(
      "`commands` quotes only commands and error lines, and `all` also people's and agents' words. `auto` is `all` only in a private repository",
    ),
  history: z
    .enum(['own', 'team'])
    .default('own')
    .describe(
      "`team` lets anyone with write access read everyone's sessions, after `login --read`",
    ),
  redact: z
    .array(
      z
        .string()
        .max(100)
        .regex(/^(?:[\s*?]*[^\s*?]){3}/, 'must have three characters besides * and ?')
        .regex(/^\*?[^*]*(?:\*[^*]+)?\*?$/, 'may have * at its start, at its end and once between'),
    )
    .max(200)
    .default([])
    .describe('Words or globs to remove from sessions before they leave the machine'),
  replay: flag(true, 'With a model, replay a line before proposing it'),
  observeFirst: flag(false, 'A new hook rule only observes at first'),
  labels: names(z.string().min(1).max(50)).describe('Labels for each pull request'),
  reviewers: names(
    z.string().regex(/^[\w-]+(?:\/[\w.-]+)?$/, 'must be a login or org/team, without @'),
  ).describe('Reviewers for each pull request: logins, or org/team'),
  draft: flag(false, 'Open pull requests as drafts'),
  signOff: flag(false, 'Add Signed-off-by to each commit'),
  dryRun: flag(false, 'Write no pull request, dashboard or check. The server logs the plan'),
  ci: group({
    changes: z
      .enum(['agents', 'all'])
      .default('agents')
      .describe("`all` counts the CI failures of everyone's changes"),
    forks: flag(false, "Read the logs of forks' runs, which are a stranger's text"),
  }),
  reviews: group({
    read: flag(true, "Read the reviews of agents' pull requests"),
    bots: names(z.string().regex(/^[\w-]+(?:\[bot\])?$/, 'must be a login, without @')).describe(
      'Logins of review bots whose comments count, once they were acted on',
    ),
  }),
  checkpoints: group({
    read: flag(true, 'Read the transcripts that Entire keeps in git'),
  }),
});
export type RepositorySettings = z.infer<typeof settingsSchema>;

/** With `settingsFault`, `settings` are the defaults. Do not act on them: they may allow more. */
export type ParsedSettings = {
  settings: RepositorySettings;
  settingsFault?: string;
  /** The words to redact, despite a fault that cannot concern them. */
  certainWords?: string[];
};

export const NOTHING_SENT = 'Nothing is sent until it is fixed, as it may name words to redact.';

export const DEFAULT_SETTINGS = settingsSchema.parse({});

export function parseRepositorySettings(text = '', source = SETTINGS_PATH): ParsedSettings {
  // With no settings, the YAML parser is never loaded.
  if (!text) return { settings: DEFAULT_SETTINGS };
  const faulty = (fault: string): ParsedSettings => ({
    settings: DEFAULT_SETTINGS,
    settingsFault: `${source}: ${clip(fault, 1000)}`,
  });
  try {
    const written: unknown = parse(text, { logLevel: 'error' }) ?? {};
    const set = withoutNulls(written);
    const { data, error } = settingsSchema.safeParse(set, { reportInput: true });
    if (data) return { settings: data };
    const certainWords = error.issues.some(mayHideWords)
      ? undefined
      : z.object({ redact: settingsSchema.shape.redact }).safeParse(set).data?.redact;
    return { ...faulty(error.issues.flatMap(inWords).join(' ')), certainWords };
  } catch (error) {
    // An alias that leads nowhere is a ReferenceError.
    if (!(error instanceof YAMLError || error instanceof ReferenceError)) throw error;
    return faulty(`${error.message.split(/:?\n/)[0]}.`);
  }
}

/** The words to redact, or the fault that leaves them unknown. */
export function wordsToRedact(from: ParsedSettings): { redact: string[]; settingsFault?: string } {
  const { settings, settingsFault, certainWords } = from;
  return certainWords ? { redact: certainWords } : { redact: settings.redact, settingsFault };
}

/** An unknown key may be a mistyped `redact`, unless it holds a number or a switch. */
function mayHideWords(issue: z.core.$ZodIssue): boolean {
  if (issue.code !== 'unrecognized_keys') return false;
  return issue.keys.some((key) => !['number', 'boolean'].includes(typeof issue.input?.[key]));
}

export function settingsJsonSchema(): object {
  return { title: SETTINGS_PATH, ...z.toJSONSchema(settingsSchema, { io: 'input' }) };
}

/** YAML reads a key with no value, such as `labels:`, as null. It counts as not set. */
function withoutNulls(value: unknown, levels = 2): unknown {
  if (levels === 0 || !isRecord(value)) return value;
  const set = Object.entries(value).filter(([, part]) => part !== null);
  return Object.fromEntries(set.map(([key, part]) => [key, withoutNulls(part, levels - 1)]));
}

function inWords(issue: z.core.$ZodIssue): string[] {
  if (issue.code !== 'unrecognized_keys')
    return [`\`${issue.path.join('.') || 'the file'}\`: ${issue.message}.`];
  return issue.keys.map((key) => {
    const typed = [...issue.path, key].join('.');
    return `\`${typed}\` is not a setting. Did you mean \`${closestTo(typed)}\`?`;
  });
}

/** `tokens` is close to `budget.tokens`. */
function closestTo(typed: string): string | undefined {
  const all = Object.entries(settingsSchema.shape).flatMap(([name, schema]) =>
    schema instanceof z.ZodPrefault
      ? Object.keys(schema.unwrap().shape).map((key) => `${name}.${key}`)
      : name,
  );
  const gap = (name: string): number => distance(name.toLowerCase(), typed.toLowerCase());
  return minBy(all, (name) => Math.min(gap(name), ...name.split('.').map(gap)));
}
