import { uniq } from 'es-toolkit';
import { bullets, paragraphs } from '../base/layout.ts';
import { plural, shortHash } from '../base/text.ts';
import type { Standing } from '../effect/standing.ts';
import { inWords } from '../effect/statistics.ts';
import type { Trial } from '../effect/trials.ts';
import { rulesSize, sizeInWords } from '../harness/budget.ts';
import { applyEdit, type Rewrite } from '../harness/edit.ts';
import type { Edit } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import type { HookEdit, RuleRemoval } from '../harness/hook-edit.ts';
import type { Audience } from '../proposals/overview.ts';
import { type Offer, compressionKey, type Proposal, removalKey } from '../proposals/proposal.ts';
import { agentDefinition, type Task } from '../proposals/task.ts';
import { cite, shortId } from './citations.ts';
import { type GuardChange, guardNotes } from './hook.ts';
import { CLOSING, diffBlock, titleOf } from './pull-request.ts';
import { code } from './quoting.ts';

const HEADLINES = {
  harm: 'take back a rule that does harm',
  stale: 'remove a rule that is out of date',
  useless: 'remove a rule that did not help',
  outgrown: 'remove a rule that the current model does not need',
};
const NEEDLESS = {
  block: 'Needless means that the command did its job, and that no instruction forbids it.',
  protect: 'Needless means that a person had named the file.',
  require:
    'Needless means that a similar check had passed, a person had waived it, or the call did not depend on it.',
};

export type Ground = keyof typeof HEADLINES;

export function describeRemoval(
  original: Proposal,
  edit: Edit,
  ground: Ground,
  standing: Standing,
): Offer {
  const { effect, harms, gone } = standing;
  const reasons = {
    harm: `Since it was merged, ${harms.join(', and ')}.`,
    stale: `It names ${gone.map(code).join(' and ')}, which the repository no longer has.`,
    outgrown:
      'In a replay, the model that your newest sessions use got it right without this line, at moments where an earlier model made the mistake. The counts are in a comment there.',
    useless: `The mistake happened in ${inWords(effect.before)} before it and in **${inWords(effect.after)}** after, so it costs something and buys nothing.`,
  };
  const lead = `This takes back #${original.number}. ${reasons[ground]}`;
  return upkeep(edit, HEADLINES[ground], lead, {
    weakness: original.weakness,
    keys: [removalKey(original.branch)],
    sources: original.sources,
  });
}

export function describeTrial(
  { rule, sessions, hits, sessionsHit, needless }: Trial,
  edit: HookEdit | RuleRemoval,
  about: About,
  guard: GuardChange = { bringsGuard: false },
): Offer {
  const counts =
    hits === 0
      ? '**never** have acted'
      : `have acted **${plural(hits, 'time')}, in ${plural(sessionsHit, 'session')}, ${needless > 0 ? `${needless} of those times` : 'never'} needlessly**`;
  const lead = `The rule ${code(rule.id)} has only observed so far. In the ${plural(sessions, 'session')} read that started after it was committed, it would ${counts}.`;
  const notes =
    edit.kind === 'hook'
      ? [
          'This moves it from `observe` to `rules`, where the guard acts on it.',
          ...guardNotes(edit, guard),
        ]
      : [
          hits > 0 &&
            `That is more than one time in five. ${NEEDLESS['block' in rule ? 'block' : 'protect' in rule ? 'protect' : 'require']}`,
          'To keep it, narrow it, and the counts start again. Or move it to `rules` yourself.',
        ];
  const headline = `${edit.kind === 'hook' ? 'enforce' : 'drop'} the observing rule \`${rule.id}\``;
  const offer = upkeep(edit, headline, lead, about, bullets(notes));
  return { ...offer, change: { ...offer.change, endsTrial: true } };
}

export function describeCompression(edit: Rewrite, { files, settings }: Harness): Offer {
  const text = files.get(edit.path);
  const [before, after] = [text, applyEdit(edit, text)].map((it) =>
    sizeInWords(rulesSize(it ?? ''), settings),
  );
  const lead = `"Project-local rules" is at ${before}. This brings it to **${after}**. It is meant to add no constraint. Code has checked that every command and path is still there, and that none is new; the wording needs your eye.`;
  const key = compressionKey(edit.path);
  return upkeep(edit, 'compress "Project-local rules"', lead, {
    weakness: { id: shortHash(key), title: 'The rules section is too long' },
    keys: [key],
    sources: [edit.path],
  });
}

export function describeAgent(task: Task, { to }: Audience): Offer {
  const { id, name, description, citations } = task;
  const sources = uniq(citations.map(({ session }) => shortId(session)));
  const quotes = citations.slice(0, 5).map((it) => cite(it, to));
  const lead = `You asked for an agent for this kind of task, which came up in **${plural(sources.length, 'session')}**. The model wrote its steps, so check them. Only its description is loaded until it is used.\n\n${bullets(quotes)}`;
  return upkeep(agentDefinition(task), `define the agent \`${name}\``, lead, {
    weakness: { id, title: description },
    keys: [id],
    sources,
    isWanted: true,
  });
}

type About = Pick<Offer, 'weakness' | 'keys' | 'sources' | 'isWanted' | 'exposure'>;

function upkeep(edit: Edit, headline: string, lead: string, about: About, notes = ''): Offer {
  const change = { edit, headline, addedTokens: 0, warnings: [] };
  const body = paragraphs(lead, diffBlock(change), notes, CLOSING);
  return { title: titleOf(change), body, change, citations: [], ...about };
}
