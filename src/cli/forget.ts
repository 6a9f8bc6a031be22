import { z } from 'zod';
import { callServer } from '../adapters/server-client.ts';
import { plural } from '../core/base/text.ts';
import { targetOf } from './history.ts';
import { asOperatorOrReader, type OperatorOptions } from './operator.ts';
import { printJson } from './terminal.ts';

type ForgetOptions = OperatorOptions & { repo?: string; to?: string };

const answerSchema = z.object({ deleted: z.array(z.string()) });

export async function forget(session: string, options: ForgetOptions): Promise<void> {
  const connection = await asOperatorOrReader(options);
  const route = `DELETE /repos/${await targetOf(connection, options)}/sessions/${encodeURIComponent(session)}`;
  const { deleted } = await callServer(connection, route, answerSchema);
  if (options.json) return printJson({ deleted });
  const subagents = deleted.length > 1 ? ` and ${plural(deleted.length - 1, 'subagent')}` : '';
  console.log(
    `Deleted ${deleted[0]}${subagents} from the server. What has been quoted on GitHub stays there.`,
  );
}
