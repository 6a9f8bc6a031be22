import { clip, plural } from '../base/text.ts';
import { type Passed, type Source, toRepository } from '../door.ts';
import { prose } from './quoting.ts';

export type CheckRun = {
  conclusion: 'failure' | 'success';
  output: Record<'title' | 'summary', Passed<'repository'>>;
};

export function checkRunOf(problems: string[], costs: string[], source: Source): CheckRun {
  const listed = problems.slice(0, 30).map((problem) => `- ${prose(clip(problem, 1000))}`);
  const passed = [
    'The budget, LOCKED blocks, required sections, settings and hook rules pass.',
    ...costs,
  ];
  const title =
    problems.length > 0 ? plural(problems.length, 'problem') : 'The harness is in order';
  const summary = listed.join('\n') || passed.map(prose).join(' ');
  return {
    conclusion: problems.length > 0 ? 'failure' : 'success',
    output: { title: toRepository(title, source), summary: toRepository(summary, source) },
  };
}
