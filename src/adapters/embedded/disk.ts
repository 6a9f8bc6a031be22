import { closeSync, fstatSync, fsyncSync, openSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';

/** The part of Emscripten's file system for Node that we use. `nfd` is Node's descriptor. */
type Driver = { stream_ops: { fsync?: (stream: { nfd: number }) => void } };

/** In PGlite's own file system, `fsync` does nothing. */
class SyncingFS extends NodeFS {
  override init(...[pglite, options]: Parameters<NodeFS['init']>): ReturnType<NodeFS['init']> {
    const addSync = (module: { NODEFS: unknown }): void => {
      (module.NODEFS as Driver).stream_ops.fsync = ({ nfd }) => syncOrExit(nfd);
    };
    return super.init(pglite, { ...options, preRun: [...(options.preRun ?? []), addSync] });
  }
}

/** Starts a Postgres whose commits are on the disk before they return. */
export function startDurably(path: string): Promise<PGlite> {
  // PGlite turns syncing off. The log's default is `fdatasync`, which never reaches the driver.
  const startParams = [...PGlite.defaultStartParams, '--fsync=on', '--wal_sync_method=fsync'];
  return PGlite.create({ fs: new SyncingFS(path), startParams });
}

/** Puts a file's content, or a folder's list of names, on the disk. */
export function syncPath(path: string): void {
  // Windows syncs only what is open for writing.
  const descriptor = openSync(path, process.platform === 'win32' ? 'r+' : 'r');
  try {
    syncDescriptor(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** After a failed sync, Postgres must recover from its log. PGlite would spin for ever instead. */
function syncOrExit(descriptor: number): void {
  try {
    syncDescriptor(descriptor);
  } catch (error) {
    console.error(`error: Cannot save the embedded store (${String(error)}). Check its disk.`);
    process.exit(1);
  }
}

function syncDescriptor(descriptor: number): void {
  try {
    fsyncSync(descriptor);
  } catch (error) {
    // Windows and some network file systems cannot sync a folder.
    const isFault = (error as NodeJS.ErrnoException).code === 'EIO';
    if (isFault || !fstatSync(descriptor).isDirectory()) throw error;
  }
}
