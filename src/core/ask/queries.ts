import { z } from 'zod';
import { NO_WISHES } from '../proposals/wishes.ts';
import { statusText } from '../report/dashboard.ts';
import { audit } from './audit.ts';
import { corrections } from './corrections.ts';
import { analysisOf, type History, recentSessions, type Reply } from './history.ts';
import { retrospective } from './retrospective.ts';
import { listSessions, show } from './sessions.ts';
import { tools } from './tools.ts';

const session = z.string().min(1).max(200).describe("A session's id, or a prefix of it");
const since = z.string().max(40).optional().describe('Such as 12h, 7d or 2026-03-01');

export type Query = {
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
  sessions: query(
    'List sessions, newest first',
    {
      search: z
        .string()
        .min(1)
        .max(200)
        .optional()
        .describe('Text in a prompt, reply, command or output'),
      since,
    },
    listSessions,
  ),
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
  audit: query('Whether the instructions, hooks and permissions work', {}, audit),
  status: query(
    'Each weakness with its state, the effects of merged changes, and the budget',
    {},
    status,
  ),
};
export type QueryName = keyof typeof QUERIES;

/** The dashboard's text. In a local checkout it lists no pull requests, as none are known. */
async function status(history: History): Promise<Reply> {
  if (history.app)
    return { text: history.app.status ?? 'I have not looked at this repository yet.', data: {} };
  const { weaknesses, groups, sessionCount } = await analysisOf(history, recentSessions(history));
  const audience = { sessionCount, quotesPeople: true, modelUse: 'none' } as const;
  const overview = { harness: history.harness, audience, weaknesses, groups };
  const text = statusText({ ...overview, proposals: [], standings: new Map(), wishes: NO_WISHES });
  return { text, data: {} };
}
