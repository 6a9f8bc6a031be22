import { estimateTokenCount } from 'tokenx';
import { type Passed, toRepository } from '../door.ts';
import { textOf } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import type { Offer } from '../proposals/proposal.ts';
import { plain } from './quoting.ts';

export function commitMessage(
  { title, weakness, sources, change }: Offer,
  files: Map<string, string>,
  harness: Harness,
): Passed<'repository'> {
  const { path } = change.edit;
  const [before, after] = [textOf(path, harness), files.get(path)].map((it) =>
    estimateTokenCount(it ?? ''),
  );
  const fields = [
    `Weakness: ${weakness.id}, ${plain(weakness.title)}`,
    `Sources: ${plain(sources.join(', '))}`,
    `Size: ${plain(path)} goes from ${before} to ${after} tokens`,
  ];
  return toRepository(`${title}\n\n${fields.join('\n')}`, harness);
}
