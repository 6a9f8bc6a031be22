import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { paragraphs } from '../base/layout.ts';
import { numbered, plural } from '../base/text.ts';
import { trialsOf } from '../effect/trials.ts';
import { inParts } from '../judge/survey.ts';
import { tagged } from '../model.ts';
import { savedAsJson } from '../proposals/saved.ts';
import { accountOf } from '../report/account.ts';
import { itemAsJson } from '../report/account-text.ts';
import { shortId } from '../report/citations.ts';
import { coverageText } from '../report/coverage.ts';
import { statusText } from '../report/dashboard.ts';

import { audit } from './audit.ts';
import { corrections } from './corrections.ts';
import { CASEBOOK_PART, exhibitsIn } from './explain.ts';
import {
  analysisOf,
  basisOf,
  decidedIn,
  type History,
  recentSessions,
  type Reply,
} from './history.ts';
import { localSavings } from './local-savings.ts';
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

/** The dashboard's text. In a local checkout it lists no pull requests, as none are known. */
async function status(history: History): Promise<Reply> {
  if (history.app) {
    const {
      status: text = 'I have not looked at this repository yet.',
      savings,
      judged,
      coverage,
    } = history.app;
    const weaknesses = accountOf(decidedIn(history, judged?.weaknesses ?? [])).map(itemAsJson);
    return {
      text: paragraphs(text, coverage && coverageText(coverage)),
      data: { weaknesses, saved: savings ? savedAsJson(savings) : null, coverage },
    };
  }
  const sessions = recentSessions(history);
  const { weaknesses, record } = await analysisOf(history, sessions);
  const audience = {
    sessionCount: record.sessionCount,
    ciFailures: record.ci.length,
    to: 'terminal',
    modelUse: history.ledger.surveyed && !history.ledger.failure ? 'full' : 'none',
  } as const;
  const trials = await trialsOf(history.harness, sessions, weaknesses);
  const overview = { ...decidedIn(history, weaknesses), audience, trials };
  const savings = await localSavings(history, record, weaknesses);
  return {
    text: statusText(overview, savings),
    data: { weaknesses: accountOf(overview).map(itemAsJson), saved: savedAsJson(savings) },
  };
}

/** What the surveys read, for an agent to read instead. */
async function casebook(history: History, { part = 1 }: { part?: number }): Promise<Reply> {
  if (history.to === 'public')
    throw new InputError(
      "The casebook holds people's words, which this repository does not quote.",
    );
  const sessions = recentSessions(history);
  const parts = inParts(
    exhibitsIn((await analysisOf(history, sessions)).record),
    CASEBOOK_PART,
    ({ text }) => text,
  );
  const items = parts[part - 1] ?? [];
  if (part > Math.max(parts.length, 1))
    throw new InputError(`The casebook has only ${plural(parts.length, 'part')}.`);
  const cited = items.map(
    ({ text, citations: [first] }) => `${shortId(first?.session ?? '')}:${first?.line} ${text}`,
  );
  const text = paragraphs(
    `Part ${part} of ${Math.max(parts.length, 1)}. A person's words follow ». Each item opens with a citation for \`show\`.`,
    tagged('evidence', numbered(cited)),
    basisOf(history, sessions),
  );
  return { text, data: { part, parts: parts.length, items: items.length } };
}
