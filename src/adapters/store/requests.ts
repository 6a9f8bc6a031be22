import { sql } from 'kysely';
import { isOrder, type Order } from '../../core/plan/orders.ts';
import { Table } from './table.ts';
import type { UserRequest } from './tables.ts';

export class Requests extends Table<'requests'> {
  /** Returns the row's id, or undefined for a request that was delivered before. */
  async add(request: UserRequest): Promise<string | undefined> {
    const key = request.type === 'check' ? `check ${request.head}` : `comment ${request.commentId}`;
    return (await this.insertOnce({ key, request }).returning('rowId').executeTakeFirst())?.rowId;
  }

  /** The accepted commands that the reconcile job has yet to carry out, oldest first. */
  async waitingOrders(): Promise<(Order & { rowId: string })[]> {
    const waiting = this.select({ isDone: false, isAccepted: true, reply: null }).selectAll();
    return (await waiting.orderBy('rowId').execute()).flatMap(({ rowId, key, request }) =>
      request.type === 'command' && isOrder(request.command)
        ? { rowId, key, number: request.number, command: request.command }
        : [],
    );
  }

  /** Drops the paste, which is stored as a session by now, and the reply, which is on GitHub. */
  async finish(rowId: string): Promise<void> {
    const request = sql<UserRequest>`request #- '{command,paste}'`;
    await this.update({ isDone: true, reply: null, request }, { rowId });
  }
}
