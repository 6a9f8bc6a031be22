import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { type PGlite, type QueryOptions, types } from '@electric-sql/pglite';
import { Mutex } from 'async-mutex';

type Result = { command: string; rowCount: number; rows: unknown[] };

const asText = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

/** Where PGlite's defaults differ from the `pg` driver's. */
const LIKE_PG: QueryOptions = {
  parsers: { [types.INT8]: String },
  serializers: { [types.JSON]: asText, [types.JSONB]: asText },
};

/** The part of `pg.Pool` that Kysely and BullMQ use, on PGlite's single database session. */
export class EmbeddedPool extends EventEmitter {
  readonly #pglite: PGlite;
  readonly #session = new Mutex();

  constructor(pglite: PGlite) {
    super();
    this.#pglite = pglite;
  }

  async connect(): Promise<EmbeddedClient> {
    return new EmbeddedClient(this.#pglite, this.#session);
  }

  async query(sql: string, parameters?: unknown[]): Promise<Result> {
    const client = await this.connect();
    return client.query(sql, parameters).finally(() => client.release());
  }

  async end(): Promise<void> {
    await this.#session.waitForUnlock();
  }
}

class EmbeddedClient extends EventEmitter {
  readonly #pglite: PGlite;
  readonly #session: Mutex;
  readonly #stopListening: () => void;
  #leaveSession: (() => void) | undefined;

  constructor(pglite: PGlite, session: Mutex) {
    super();
    this.#pglite = pglite;
    this.#session = session;
    this.#stopListening = pglite.onNotification((channel, payload) => {
      this.emit('notification', { channel, payload });
    });
  }

  async query(sql: string, parameters: unknown[] = []): Promise<Result> {
    // The session is held for a whole transaction, or a rollback would erase others' writes.
    const leave = this.#leaveSession ?? (await this.#session.acquire());
    try {
      // PGlite settles in microtasks, so a run of queries would starve the HTTP server.
      await setImmediate();
      const result =
        parameters.length > 0
          ? await this.#pglite.query(sql, parameters, LIKE_PG)
          : (await this.#pglite.exec(sql, LIKE_PG)).at(-1);
      const rows = result?.rows ?? [];
      const command = /\w+/.exec(sql)?.[0].toUpperCase() ?? '';
      return { command, rows, rowCount: result?.affectedRows || rows.length };
    } finally {
      this.#leaveSession = this.#pglite.isInTransaction() ? leave : undefined;
      if (!this.#leaveSession) leave();
    }
  }

  release(): void {
    this.#stopListening();
  }
}
