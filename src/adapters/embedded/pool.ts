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

/** PGlite's single database session. `isDurable`: its commits wait for the disk. */
type Session = { pglite: PGlite; turn: Mutex; isDurable: boolean };

/** The part of `pg.Pool` that Kysely and BullMQ use. */
export class EmbeddedPool extends EventEmitter {
  readonly #session: Session;
  readonly #isDurable: boolean;

  static over(pglite: PGlite): EmbeddedPool {
    return new EmbeddedPool({ pglite, turn: new Mutex(), isDurable: true }, true);
  }

  private constructor(session: Session, isDurable: boolean) {
    super();
    this.#session = session;
    this.#isDurable = isDurable;
  }

  /** A pool on the same session, whose last commits a crash may lose. */
  withoutSyncing(): EmbeddedPool {
    return new EmbeddedPool(this.#session, false);
  }

  async connect(): Promise<EmbeddedClient> {
    return new EmbeddedClient(this.#session, this.#isDurable);
  }

  async query(sql: string, parameters?: unknown[]): Promise<Result> {
    const client = await this.connect();
    return client.query(sql, parameters).finally(() => client.release());
  }

  async end(): Promise<void> {
    await this.#session.turn.waitForUnlock();
  }
}

class EmbeddedClient extends EventEmitter {
  readonly #session: Session;
  readonly #isDurable: boolean;
  readonly #stopListening: () => void;
  #leaveSession: (() => void) | undefined;

  constructor(session: Session, isDurable: boolean) {
    super();
    this.#session = session;
    this.#isDurable = isDurable;
    this.#stopListening = session.pglite.onNotification((channel, payload) => {
      this.emit('notification', { channel, payload });
    });
  }

  async query(sql: string, parameters: unknown[] = []): Promise<Result> {
    const { pglite, turn } = this.#session;
    // The session is held for a whole transaction, or a rollback would erase others' writes.
    const leave = this.#leaveSession ?? (await turn.acquire());
    try {
      // PGlite settles in microtasks, so a run of queries would starve the HTTP server.
      await setImmediate();
      if (this.#session.isDurable !== this.#isDurable) {
        await pglite.exec(`set synchronous_commit to ${this.#isDurable}`);
        this.#session.isDurable = this.#isDurable;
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

  release(): void {
    this.#stopListening();
  }
}
