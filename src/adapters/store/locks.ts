import type pg from 'pg';

/** Runs `work` unless a job with that name is running in any process. Returns whether it ran. */
export type Exclusively = (name: string, work: () => Promise<unknown>) => Promise<boolean>;
type Locks = { exclusively: Exclusively; close: () => Promise<void> };

/**
 * The queue also keeps a job from running twice at once, but not if Redis is wiped. These are
 * Postgres advisory locks on one connection per process, so a killed process frees them at once.
 */
export function advisoryLocks(pool: pg.Pool): Locks {
  // Postgres lets a connection take its own lock twice, so this process tracks the names too.
  const held = new Set<string>();
  let connection: Promise<pg.PoolClient> | undefined;

  async function close(): Promise<void> {
    const closing = connection;
    connection = undefined;
    (await closing?.catch(() => undefined))?.release(true);
  }

  async function call(method: string, name: string): Promise<boolean> {
    const current = (connection ??= pool.connect());
    try {
      const query = `select ${method}(hashtextextended($1, 0)) as ok`;
      return (await (await current).query<{ ok: boolean }>(query, [name])).rows[0]?.ok === true;
    } catch (error) {
      if (connection === current) await close();
      throw error;
    }
  }

  const exclusively: Exclusively = async (name, work) => {
    if (held.has(name)) return false;
    held.add(name);
    try {
      if (!(await call('pg_try_advisory_lock', name))) return false;
      // If unlocking fails, the connection is closed, which unlocks too.
      await work().finally(() => call('pg_advisory_unlock', name).catch(() => false));
      return true;
    } finally {
      held.delete(name);
    }
  };
  return { exclusively, close };
}
