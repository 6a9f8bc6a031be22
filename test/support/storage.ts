import { randomUUID } from 'node:crypto';
import { cpSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import pg from 'pg';
import { databaseTemplate } from './database-template.ts';

const { TEST_DATABASE_URL, TEST_REDIS_URL, VITEST_POOL_ID } = process.env;

/** An empty store and queue, as the variables that select them: embedded, unless a test URL is set. */
export async function emptyStorage() {
  return TEST_DATABASE_URL ? onServers() : embedded();
}

export async function embedded() {
  const DATA_DIR = await mkdtemp(join(tmpdir(), 'harnessmith-data-'));
  cpSync(await databaseTemplate(), DATA_DIR, { recursive: true });
  return { variables: { DATA_DIR }, remove: () => rm(DATA_DIR, { recursive: true }) };
}

async function onServers() {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await administer(`create database ${name}`);
  const DATABASE_URL = new URL(`/${name}`, TEST_DATABASE_URL).href;
  const REDIS_URL = TEST_REDIS_URL && `${TEST_REDIS_URL}/${VITEST_POOL_ID}`;
  if (REDIS_URL) {
    const redis = new Redis(REDIS_URL);
    await redis.flushdb().finally(() => redis.disconnect());
  }
  return {
    variables: { DATABASE_URL, REDIS_URL, DATA_DIR: join(tmpdir(), name) },
    remove: () => administer(`drop database ${name}`),
  };
}

async function administer(statement) {
  const client = new pg.Client(TEST_DATABASE_URL);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}
