import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { type PGlite, type QueryOptions, types } from '@electric-sql/pglite';
import { Mutex } from 'async-mutex';
import type pg from 'pg';

type Result = { command: string; rowCount: number; rows: unknown[] };

const asText = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

/** Where PGlite's defaults differ from the `pg` driver's. */
const LIKE_PG: QueryOptions = {
  parsers: { [types.INT8]: String },
  serializers: { [types.JSON]: asText, [types.JSONB]: asText },
};

/** PGlite's single database session. `isDurable`: its commits wait for the disk. */
type Session = { pglite: PGlite; turn: Mutex; isDurable: boolean };

/** A crash may lose the last commits of `queuePool`. Most are the queue's, and the sweep replaces a lost job. */
export function poolsOn(pglite: PGlite): { pool: pg.Pool; queuePool: pg.Pool } {
  const session = { pglite, turn: new Mutex(), isDurable: true };
  return { pool: poolOn(session, true), queuePool: poolOn(session, false) };
}

/** The part of `pg.Pool` that Kysely and BullMQ use. */
function poolOn(session: Session, isDurable: boolean): pg.Pool {
  return Object.assign(new EventEmitter(), {
    connect: async () => new Client(session, isDurable),
    query(sql: string, parameters?: unknown[]) {
      const client = new Client(session, isDurable);
      return client.query(sql, parameters).finally(client.release);
    },
    end: () => session.turn.waitForUnlock(),
  }) as unknown as pg.Pool;
}

class Client extends EventEmitter {
  readonly release: () => void;
  #leaveSession: (() => void) | undefined;

  constructor(
    private readonly session: Session,
    private readonly isDurable: boolean,
  ) {
    super();
    this.release = session.pglite.onNotification((channel, payload) => {
      this.emit('notification', { channel, payload });
    });
  }

  async query(sql: string, parameters: unknown[] = []): Promise<Result> {
    const { pglite, turn } = this.session;
    // The session is held for a whole transaction, or a rollback would erase others' writes.
    const leave = this.#leaveSession ?? (await turn.acquire());
    try {
      // PGlite settles in microtasks, so a run of queries would starve the HTTP server.
      await setImmediate();
      if (this.session.isDurable !== this.isDurable) {
        await pglite.exec(`set synchronous_commit to ${this.isDurable}`);
        this.session.isDurable = this.isDurable;
      }
      const result =
        parameters.length > 0
          ? await pglite.query(sql, parameters, LIKE_PG)
          : (await pglite.exec(sql, LIKE_PG)).at(-1);
      const rows = result?.rows ?? [];
      const command = /\w+/.exec(sql)?.[0].toUpperCase() ?? '';
      return { command, rows, rowCount: result?.affectedRows || rows.length };
    } finally {
      this.#leaveSession = pglite.isInTransaction() ? leave : undefined;
      if (!this.#leaveSession) leave();
    }
  }
}
