import { mapValues } from 'es-toolkit';
import { bullets, sentences } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import { type Passed, type Source, toRepository } from '../door.ts';
import { prose } from './quoting.ts';

const PASSED = 'The budget, LOCKED blocks, required sections, settings and hook rules pass.';

export type CheckRun = {
  conclusion: 'failure' | 'success';
  output: Record<'title' | 'summary', Passed<'repository'>>;
};

export function checkRunOf(problems: string[], costs: string[], source: Source): CheckRun {
  const listed = bullets(problems.slice(0, 30).map((it) => prose(clip(it, 1000))));
  const title = listed ? plural(problems.length, 'problem') : 'The harness is in order';
  const texts = { title, summary: listed || sentences(PASSED, ...costs.map(prose)) };
  const output = mapValues(texts, (it) => toRepository(it, source));
  return { conclusion: listed ? 'failure' : 'success', output };
}
