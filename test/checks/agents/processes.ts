import { readdirSync, readlinkSync } from 'node:fs';
import { vi } from 'vitest';

/**
 * Waits for every process that works in one of these scratch folders, and kills any that lingers.
 * A hook's upload is detached from the agent, so only its folder shows whose it is.
 */
export async function untilIdle(...folders) {
  const running = () => readdirSync('/proc').filter((id) => worksIn(id, folders));
  try {
    await vi.waitUntil(() => running().length === 0, { timeout: 15_000, interval: 100 });
  } catch {
    const ids = running();
    for (const id of ids) process.kill(Number(id), 'SIGKILL');
    throw new Error(`Processes ${ids.join(', ')} still ran 15 s after the agent, and were killed.`);
  }
}

function worksIn(id, folders) {
  try {
    const cwd = `${readlinkSync(`/proc/${id}/cwd`)}/`;
    return folders.some((folder) => cwd.startsWith(`${folder}/`));
  } catch {
    // It has exited, is another user's, or is no process.
    return false;
  }
}
