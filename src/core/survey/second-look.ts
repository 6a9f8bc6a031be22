import { z } from 'zod';
import { unique, uniqueBy } from '../base/lists.ts';
import { numbered, shortHash } from '../base/text.ts';
import { type Finding, isModels } from '../findings/finding.ts';
import { wordingOf } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import type { RuleDraft } from '../harness/rules-file.ts';
import { type Model, modelText, tagged } from '../model.ts';
import { decisionOn } from '../remedy/decisions.ts';
import type { Grounds } from '../remedy/judge.ts';
import { faultInText } from '../remedy/limits.ts';
import type { Look } from '../remedy/looks.ts';
import { inventedCode, knownText, type Unquote } from '../remedy/vetting.ts';
import type { Weakness } from '../remedy/weakness.ts';
import { keyAt, type Message } from '../sessions/messages.ts';
import { AGENT_NAMES, callsOf } from '../sessions/session.ts';
import { dayOf, deedsIn, findingAsText, harnessAsText, messageAsText, short } from './entries.ts';

const SHOWN = { messages: 16, failures: 6, nextCalls: 8, drafts: 10 };
const ROOM = { message: 900, finding: 280 };

const maybeText = z.string().nullable();
const maybeList = z.array(z.string()).nullable();
const answerSchema = z.object({
  gap: z.string(),
  strike: z.array(z.number()).default([]),
  decision: z.enum(['none', 'covered', 'tell', 'keep', 'hook', 'amend', 'add']),
  path: maybeText,
  line: z.number().nullable(),
  text: z.string(),
  headline: z.string(),
  rule: z
    .object({
      block: maybeText,
      protect: maybeList,
      require: maybeList,
      before: maybeText,
      afterEdit: maybeText,
      paths: maybeList,
      say: maybeText,
    })
    .nullish(),
});
type Answer = z.infer<typeof answerSchema>;

type Context = { grounds: Grounds; drafts: Weakness[]; messages: Message[]; unquote: Unquote };

export function harnessHash({ files }: Harness): string {
  return shortHash([...files].join('\n'));
}

/** The look that leaves code's verdict as it is. */
export function unanswered({ causes, sources, change }: Weakness, harness: Harness): Look {
  const basis = shortHash(harnessHash(harness) + (change ? wordingOf(change.edit) : ''));
  return {
    causes,
    sources,
    basis,
    struck: [],
    why: '',
    headline: '',
    remedy: { decision: 'unanswered' },
  };
}

/** Shows the model one weakness with its evidence and the whole harness, and asks what to change. */
export async function secondLook(draft: Weakness, context: Context, model: Model): Promise<Look> {
  const { grounds, unquote } = context;
  const { harness, sessions } = grounds;
  const shown = shownOf(draft.findings);
  const prefix = harnessAsText(harness, sessions);
  const input = tagged('evidence', evidenceOf(draft, shown, context));
  const ask = (more = ''): Promise<Answer> =>
    model({ job: 'remedy', prefix, input: input + more, answer: answerSchema });

  // What people typed is no proof that a command exists.
  const ofTools = shown.filter(({ speaker }) => speaker === 'tool');
  const known = [
    knownText(harness, sessions),
    ...ofTools.map((it) => findingAsText(it, 2000)),
  ].join('\n');
  const faultIn = ({ text, rule }: Answer): string | undefined => {
    const wording = `${text}\n${rule?.say ?? ''}`;
    if (unquote(wording) !== wording) return 'quote a person';
    return inventedCode(wording, known, harness)
      ? 'name a command or path that neither the sessions nor the repository has'
      : undefined;
  };
  let answer = await ask();
  const first = faultIn(answer);
  if (first)
    answer = await ask(
      `\nCode refused this text, which would ${first}: ${answer.text || answer.rule?.say}`,
    );

  const fault = faultIn(answer);
  // A reason may describe a bypass, and a headline may not advise one.
  const safe = (text: string, limit: number, isOnlyMatched = false): string =>
    inventedCode(text, known, harness) ||
    faultInText('', modelText(text, limit), harness, { isOnlyMatched })
      ? ''
      : unquote(modelText(text, limit));
  const look = {
    ...unanswered(draft, harness),
    wasWanted: grounds.isWanted(draft.id),
    struck: answer.strike.flatMap((number) => shown[number - 1] ?? []).map(keyAt),
    why: safe(answer.gap, 300, true) || 'The model gave no reason that I can show.',
    headline: safe(answer.headline, 80) || 'prevent a mistake that recurs',
  };
  if (!fault) return { ...look, remedy: remedyIn(answer, draft, harness) };
  const why = `The model's change would ${fault}.`;
  return { ...look, why, remedy: { decision: 'none' } };
}

function remedyIn(answer: Answer, draft: Weakness, harness: Harness): Look['remedy'] {
  const { decision, text, path, line } = answer;
  if (decision === 'add') return { decision, text: text.trim().replace(/^- /, '') };
  if (decision === 'hook') {
    const fields = Object.entries(answer.rule ?? {}).filter(([, value]) => value?.length);
    // `checkedHook` finds out whether the fields make a rule.
    return { decision, rule: Object.fromEntries(fields) as RuleDraft };
  }
  if (decision !== 'amend') return { decision };
  // A model that means to keep an amendment often types it out again.
  const edit = draft.change?.edit;
  if (edit?.kind === 'amend' && edit.after === text) return { decision: 'keep' };
  const place = linesIn(harness.files).find((it) => placeOf(it) === `${path}:${line}`);
  return { decision, text, path: path ?? '', before: place?.line.text ?? '' };
}

/** The newest, from as many sessions as there are, in the order of time. */
function shownOf(findings: Finding[]): Finding[] {
  const newest = (some: Finding[]): Finding[] =>
    unique([...uniqueBy(some.toReversed(), ({ session }) => session.rootId), ...some]);
  const chosen = [
    ...newest(findings.filter(isModels)).slice(0, SHOWN.messages),
    ...newest(findings.filter((it) => !isModels(it))).slice(0, SHOWN.failures),
  ];
  return findings.filter((it) => chosen.includes(it));
}

function evidenceOf(
  draft: Weakness,
  shown: Finding[],
  { grounds, drafts, messages }: Context,
): string {
  const others = draft.change
    ? []
    : drafts.flatMap(({ change }) => change?.headline ?? []).slice(0, SHOWN.drafts);
  const { sessions, decisions } = grounds;
  const roots = unique(shown.map(({ session }) => session.rootId));
  const entries = shown.map((finding) => {
    const { session, at, foundBy } = finding;
    const message = foundBy === 'message' && messages.find((it) => keyAt(it) === keyAt(finding));
    const text = message
      ? messageAsText(message, ROOM.message)
      : findingAsText(finding, ROOM.finding);
    const own = sessions.find(({ id }) => id === session.id);
    const next = (own ? callsOf(own) : [])
      .filter(({ line }) => line > finding.line)
      .slice(0, SHOWN.nextCalls);
    const deeds = [
      ...deedsIn(next),
      ...unique(next.filter((it) => it.kind === 'other').map((it) => `used ${it.tool}`)),
    ];
    const then =
      deeds.length > 0 ? `\n   Next, the agent ${short(deeds.join('; '), ROOM.finding)}` : '';
    return `[s${roots.indexOf(session.rootId) + 1} ${dayOf(at)}, ${AGENT_NAMES[session.format]}] ${text}${then}`;
  });
  const last = draft.findings.at(-1)?.at ?? '';
  const later = [
    ...sessions.filter(({ id, rootId, startedAt = '' }) => id === rootId && startedAt > last),
    ...grounds.reviews.filter(({ openedAt }) => openedAt > last),
  ];
  const noun = grounds.reviews.length > 0 ? 'sessions or reviewed pull requests' : 'sessions';
  const merged = decisionOn(draft, decisions)?.line;
  return [
    `The weakness: ${draft.title}`,
    `It was seen in ${draft.sources} of ${grounds.sessionCount + grounds.reviews.length} ${noun}. Since it was last seen, ${later.length} more began. ${shown.length} of its ${draft.findings.length} occurrences follow.`,
    numbered(entries),
    ...(grounds.isWanted(draft.id)
      ? ['A maintainer asks for a change against it, however few the cases.']
      : []),
    ...(merged ? [`${placeOf(merged)} was written against this, and agents ignore it.`] : []),
    ...(others.length > 0 ? [`Code's other drafts: ${others.join('; ')}`] : []),
    draft.change
      ? `Code's draft: ${draftAsText(draft.change)}`
      : `Code has no draft. ${draft.reason}`,
  ].join('\n');
}

function draftAsText({ edit }: NonNullable<Weakness['change']>): string {
  if (edit.kind === 'hook') return `hook ${JSON.stringify({ ...edit.rule, examples: undefined })}`;
  if (edit.kind === 'amend') return `${edit.path} line ${edit.line} becomes: ${edit.after}`;
  return `add to ${edit.path}: ${edit.kind === 'add' ? edit.rule : ''}`;
}
