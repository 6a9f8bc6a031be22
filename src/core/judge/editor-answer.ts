import { z } from 'zod';
import { clip } from '../base/text.ts';
import { Refusal } from '../gate/refusal.ts';
import type { Amendment } from '../harness/edit.ts';
import { type Harness, realPath } from '../harness/harness.ts';
import { outline } from '../harness/outline.ts';
import { type Place, placeOf } from '../harness/places.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { type Draft, WORTHS } from '../ledger/weakness.ts';
import { signSchema } from '../signs.ts';

// The API limits how many fields of a schema may be optional or null, so these are empty instead.
const maybeText = z.string().default('');
const maybeList = z.array(z.string()).default([]);
const hookSchema = z.object({
  id: maybeText,
  block: maybeText,
  unless: maybeList,
  protect: maybeList,
  require: maybeList,
  before: maybeText,
  afterEdit: maybeText,
  paths: maybeList,
  say: z.string(),
  allows: maybeList,
});
const verdictSchema = z.object({
  candidates: z.array(z.number()),
  title: z.string(),
  why: z.string(),
  verdict: z.enum(['change', 'tell', 'covered', 'none']),
  worth: z.enum(WORTHS),
  headline: maybeText,
  edits: z.array(z.object({ at: z.string(), find: z.string(), replace: z.string() })).default([]),
  add: maybeText,
  addTo: maybeText,
  hook: hookSchema.nullish(),
  saidAt: maybeText,
  sameAs: maybeText,
  signs: z.array(signSchema).default([]),
  unrelated: maybeList,
});
export const editorSchema = z.object({ verdicts: z.array(verdictSchema) });
export type EditorsVerdict = z.infer<typeof verdictSchema>;

/** The change that a verdict describes. Throws a `Refusal` if it names text that is not there. */
export function draftOf(verdict: EditorsVerdict, harness: Harness): Omit<Draft, 'headline'> {
  const { edits, add, addTo, hook } = verdict;
  const amendments = new Map<string, Amendment>();
  for (const { at, find, replace } of edits) {
    const place = placeAt(at, harness);
    const earlier = place && amendments.get(placeOf(place));
    const text = earlier?.after ?? place?.line.text;
    if (!place || !find || !text?.includes(find))
      throw new Refusal(`replace "${clip(find, 80)}", which is not at ${at}`);
    const after = text.replaceAll(find, () => replace);
    const { path, line } = place;
    amendments.set(placeOf(place), {
      kind: 'amend',
      path,
      line: line.number,
      before: line.text,
      after: after.trim() ? after : '',
    });
  }
  const rule = add.trim().replace(/^[-*] /, '');
  if (hook && (amendments.size > 0 || rule)) throw new Refusal('be both a hook and lines of text');
  if (!hook)
    return {
      amendments: [...amendments.values()],
      addition: rule ? { rule, path: addTo || undefined } : undefined,
    };
  const { allows, ...fields } = hook;
  // The gate finds out whether the fields make a rule.
  const given = Object.entries(fields).filter(([, value]) => value.length);
  return { hook: { rule: Object.fromEntries(given) as RuleDraft, allows } };
}

/** The line that a `path:line` names. */
export function placeAt(at: string, harness: Harness): Place | undefined {
  const [, named = '', number] = /^(.+):(\d+)$/.exec(at.trim()) ?? [];
  const path = realPath(harness, named);
  const line = path && outline(harness.files.get(path) ?? '')[Number(number) - 1];
  return path && line ? { path, line } : undefined;
}
