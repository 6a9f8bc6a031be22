import type { JobName } from '../../adapters/store/owed.ts';

/** Names a job's lock and its failures, and is what the operator sees: `reconcile-123`. */
export function jobKey(name: JobName, id: string): string {
  return `${name}-${id}`;
}

export function parseJobKey(key: string): { name: JobName; id: string } {
  const [name, id = ''] = key.split('-');
  return { name: name as JobName, id };
}
