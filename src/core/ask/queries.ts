import { z } from 'zod';
import { audit } from './audit.ts';
import { corrections } from './corrections.ts';
import type { History, Reply } from './history.ts';
import { casebook } from './question.ts';
import { tools } from './rates.ts';
import { retrospective } from './retrospective.ts';
import { listSessions, show } from './sessions.ts';
import { status } from './status.ts';

const text = z.string().min(1).max(200);
const search = text.optional().describe('Text in a prompt, reply, command or output');
const session = text.describe("A session's id, or a prefix of it");
const since = z.string().max(40).optional().describe('Such as 12h, 7d or 2026-03-01');

type Query = {
  description: string;
  input: z.ZodObject;
  run: (history: History, input: unknown) => Promise<Reply>;
};

function query<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  run: (history: History, input: z.infer<z.ZodObject<Shape>>) => Reply | Promise<Reply>,
): Query {
  const input = z.object(shape);
  return { description, input, run: async (history, given) => run(history, input.parse(given)) };
}

/** The read-only queries that the CLI, the MCP server and the server's history route share. */
export const QUERIES = {
  sessions: query('List sessions, newest first', { search, since }, listSessions),
  show: query(
    "Show a session's events around a line, or its start",
    { session, line: z.int().positive().optional() },
    show,
  ),
  tools: query('Calls, error and denial rates, and durations for each tool', { since }, tools),
  retro: query(
    'What went wrong twice or more, where the time went and what to do, or the answer to a question',
    { question: z.string().max(2000).optional(), session: session.optional(), since },
    retrospective,
  ),
  corrections: query('What people keep correcting, and whether a rule covers it', {}, corrections),
  casebook: query(
    'What keeps failing and all that people have typed, numbered: read it to find what recurs, or to answer a question',
    { part: z.int().positive().optional().describe('A long casebook has several parts') },
    casebook,
  ),
  audit: query('Whether the instructions, hooks and permissions work', {}, audit),
  status: query(
    'What to do: each weakness with its state, count and next step, and whether merged changes helped',
    {},
    status,
  ),
};
export type QueryName = keyof typeof QUERIES;
