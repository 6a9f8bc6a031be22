import { chunk } from 'es-toolkit';
import { sql } from 'kysely';
import type { Checkpoint } from '../../core/sessions/checkpoints.ts';
import type { Copy } from '../../core/sessions/read-checkpoint.ts';
import { isOneOf } from './sessions.ts';
import { Table } from './table.ts';
import type { Row } from './tables.ts';

const BATCH = 500;

export type Unread = NonNullable<Row<'checkpoints'>['unread']>;

export class Checkpoints extends Table<'checkpoints'> {
  async known(): Promise<Set<string>> {
    return new Set((await this.select().select('sha').execute()).map(({ sha }) => sha));
  }

  /** Notes the checkpoints that are to be read, and those that never will be. */
  async note(checkpoints: Unread[], wanted: Set<Unread>): Promise<void> {
    const rows = checkpoints.map((it) => ({
      sha: it.sha,
      at: new Date(Math.min(it.at || 0, Date.now())),
      unread: wanted.has(it) ? it : null,
    }));
    for (const batch of chunk(rows, BATCH)) await this.insertOnce(...batch).execute();
  }

  /** Newest first. */
  async unread(limit: number): Promise<Unread[]> {
    const all = this.select().select('unread').where('unread', 'is not', null);
    const rows = await all.orderBy('at', 'desc').limit(limit).execute();
    return rows.flatMap(({ unread }) => unread ?? []);
  }

  async dropUnread(): Promise<void> {
    await this.delete(sql`unread is not null`);
  }

  async largestCopies(): Promise<Map<string, Copy>> {
    const { store, id } = this.owner;
    const { rows } = await sql<{ copy: Copy }>`
      select distinct on (copy->>'key') copy
      from harnessmith.checkpoints, jsonb_array_elements(copies) as copy
      where repository_id = ${id} order by copy->>'key', copy->'bytes' desc`.execute(store);
    return new Map(rows.map(({ copy }) => [copy.key, copy]));
  }

  /** Marks a checkpoint as read, and notes its id on its sessions, where a commit's trailer finds them. */
  async save({ id, sha }: Checkpoint, copies: Copy[]): Promise<void> {
    await new Table(this.owner, 'sessions').update(
      { checkpoints: sql`array_append(array_remove(checkpoints, ${id}), ${id})` },
      isOneOf(copies.map((it) => it.id)),
    );
    await this.upsert(['sha'], { sha, unread: null, copies: JSON.stringify(copies) }).execute();
  }
}
