import { estimateTokenCount } from 'tokenx';
import { unique } from '../base/lists.ts';
import { SEVERITIES } from '../base/severity.ts';
import type { Group } from '../causes/groups.ts';
import { countSources, failuresAmong, type Finding } from '../findings/finding.ts';
import type { ReviewedPull } from '../findings/reviews.ts';
import type { Harness } from '../harness/harness.ts';
import { sessionsUnder, writtenAt } from '../harness/line-age.ts';
import { isAboutAnotherPackage } from '../harness/mentions.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import type { Session } from '../sessions/session.ts';
import { type Advice, asSentence } from './advice.ts';
import { blame, lineBanning, linePreferring, lineWith } from './blame.ts';
import { addRule, checkedChange, filesAffecting } from './change.ts';
import { type Decision, decisionOn } from './decisions.ts';
import { diagnose } from './diagnose.ts';
import { checkedHook } from './hooks/hook-change.ts';
import type { Lead } from './hooks/lead.ts';
import { folderInWords } from './lessons.ts';
import { severityOf, wastedCalls } from './rank.ts';
import { type NoChange, tell, type Verdict, wait, type Weakness } from './weakness.ts';

// What one wasted call costs. A line costs its own tokens in every session.
const TOKENS_PER_CALL = 1000;
// How much of a mistake a line prevents when agents half know it already
const GENERIC_SHARE = 1 / 8;

/** What a group is judged against. */
export type Grounds = {
  harness: Harness;
  sessions: Session[];
  /** How many independent sessions there were. */
  sessionCount: number;
  reviews: ReviewedPull[];
  decisions: Decision[];
  /** Whether a person has asked for a weakness's change, which then needs no more evidence. */
  isWanted: (id: string) => boolean;
  /** Who uploaded each session, where a person did. */
  people: Map<string, string>;
};

/** What to do about a group, as far as code alone can tell. Nothing once its cause is gone. */
export async function judge(group: Group, grounds: Grounds): Promise<Weakness | undefined> {
  const isWanted = grounds.isWanted(group.id);
  const { harness, sessions, sessionCount } = grounds;
  const diagnosis = diagnose(group, harness, sessions);
  if (!diagnosis) return undefined;
  const { title, subject, successes, warnsOf, hook } = diagnosis;
  const summary = { ...group, title, subject, successes, warnsOf, hook };
  const slight = isWanted ? undefined : tooSlight(group, grounds);
  if (diagnosis.verdict) {
    if (diagnosis.state === 'routine' && !group.topic) return { ...summary, ...diagnosis };
    // Where code has no advice, the model's title says more than an error's text.
    const verdict = diagnosis.state === 'routine' ? wait('no fix', 'No fix is known.') : diagnosis;
    return { ...summary, ...(slight ?? verdict), title: group.topic ?? title };
  }

  const verdict = slight ?? (await followAdvice(diagnosis, group, grounds));
  const edit = verdict.change?.edit;
  const rent = edit?.kind === 'add' ? estimateTokenCount(edit.rule) * sessionCount : 0;
  const saved = wastedCalls(group) * TOKENS_PER_CALL * (diagnosis.isGeneric ? GENERIC_SHARE : 1);
  const tooDear = wait(
    'slight',
    'A line would cost more, in every session, than the mistake does.',
  );
  return { ...summary, ...(rent > saved && !isWanted ? tooDear : verdict) };
}

export function judgeLead(
  group: Group,
  { title, hook, ignoredAt }: Lead,
  grounds: Grounds,
): Weakness {
  const { harness, sessions, isWanted } = grounds;
  const verdict =
    (!isWanted(group.id) && tooSlight(group, grounds)) ||
    checkedHook(hook, group, harness, sessions);
  return {
    ...group,
    title,
    ...(ignoredAt ? enforcing(verdict, ignoredAt) : verdict),
  };
}

/** Why a group is not enough to change the harness for, if it is not. */
export function tooSlight(group: Group, { harness, people }: Grounds): NoChange | undefined {
  const { threshold, minimumSeverity } = harness.settings;
  if (group.sources < threshold)
    return wait('slight', `It takes ${threshold} independent sessions or changes to act.`);
  const askers = unique(group.findings.map(({ session }) => people.get(session.id)));
  const isTaste =
    group.findings.every(({ speaker }) => speaker === 'person') && askers.length === 1;
  if (isTaste && askers[0] && new Set(people.values()).size > 1)
    return tell(
      'Of the people who upload sessions, only one keeps saying this. It belongs in their personal instructions, unless the team agrees.',
    );
  return tooMild(group, harness)
    ? wait('slight', `The settings ask for nothing milder than ${minimumSeverity}.`)
    : undefined;
}

export function tooMild(group: Group, { settings }: Harness): boolean {
  return SEVERITIES.indexOf(severityOf(group)) > SEVERITIES.indexOf(settings.minimumSeverity);
}

/** Mend the line at fault; else enforce a line that is ignored; else automate; else add a line. */
async function followAdvice(advice: Advice, group: Group, grounds: Grounds): Promise<Verdict> {
  const { harness, sessions, decisions } = grounds;
  const { headline, keywords, hook, cure, culprits = [] } = advice;
  const folders = foldersOf(group);
  const lines = linesIn(filesAffecting(group, harness));
  const loaded = lines.filter((it) => !isAboutAnotherPackage(it, folders, harness));
  const ban = cure && lineBanning(cure, loaded, harness);
  if (ban)
    return tell(
      `${placeOf(ban)} speaks against \`${cure}\`, which is what gets agents past it. Say there what they should run.`,
    );

  const merged = decisionOn(group, decisions)?.line;
  const amendment = merged ? undefined : amendCulprit(advice, loaded, group, harness);
  if (amendment) return amendment;
  const wrong = hook && 'block' in hook ? hook.block : undefined;
  const isOtherProgram = cure && wrong && cure.split(' ')[0] !== wrong.split(' ')[0];
  const existing =
    merged ??
    lineWith(keywords, loaded) ??
    (wrong && lineBanning(wrong, loaded, harness)) ??
    (isOtherProgram && linePreferring(cure, wrong, loaded, harness));
  if (existing) return enforce(existing, advice, group, grounds);

  if (hook && 'afterEdit' in hook) {
    const why = 'Formatting is needed after every edit, so a hook can do it and no text is added.';
    const draft = { rule: hook, headline: `run \`${hook.afterEdit}\` after each edit`, why };
    const automated = checkedHook(draft, group, harness, sessions);
    if (automated.verdict !== 'tell') return automated;
  }
  // Where another package is told otherwise, the rule must say where it holds.
  const isLocal = folders.length === 1 && blame(culprits, lines, harness).length > 0;
  const scoped = `In ${folderInWords(folders.join())}, ${headline}.`;
  const edit = addRule(isLocal ? scoped : (advice.rule ?? asSentence(headline)), group, harness);
  return checkedChange({ edit, headline, warnings: [] }, group, harness);
}

/** Where a group's commands failed, and where they then worked. */
function foldersOf({ findings }: Group): string[] {
  return unique(
    failuresAmong(findings).flatMap(({ folder = '.', differences }) => [
      folder,
      ...differences.flatMap((it) => (it.kind === 'folder' ? it.value : [])),
    ]),
  );
}

function amendCulprit(
  { culprits = [], headline }: Advice,
  loaded: Place[],
  group: Group,
  harness: Harness,
): Verdict | undefined {
  // The rule itself has to name what fails.
  const isRule = ({ line }: Place): boolean =>
    line.text.toLowerCase().includes(headline.toLowerCase());
  const everywhere = blame(culprits, linesIn(harness.files), harness).filter(
    (it) => !isAboutAnotherPackage(it, foldersOf(group), harness),
  );
  // A skill or a command is read on demand, so it is blamed only when no loaded file is.
  const blamed =
    blame(culprits, loaded, harness).find((it) => !isRule(it)) ??
    everywhere.find(({ path, edit }) => edit && path.startsWith('.'));
  if (!blamed) return undefined;
  const { edit, line } = blamed;
  if (!edit)
    return tell(
      `${placeOf(blamed)} names what fails, and I cannot be sure how to mend that line. It should say: ${headline}.`,
      'unworded',
    );
  const copies = everywhere.filter(
    (it) =>
      it.edit && it.line.text.includes(culprits[0]?.text ?? '') && placeOf(it) !== placeOf(blamed),
  );
  const warnings =
    copies.length > 0 ? [`It is also named at ${copies.slice(0, 5).map(placeOf).join(', ')}.`] : [];
  return checkedChange(
    { edit, headline, why: `Line ${line.number} names what fails.`, warnings },
    group,
    harness,
  );
}

/** A line is ignored only if the mistake went on after it was written. */
async function enforce(
  existing: Place,
  { hook, headline }: Advice,
  group: Group,
  { harness, sessions }: Grounds,
): Promise<Verdict> {
  const under = new Set((await sessionsUnder(existing, sessions, harness)).map(({ id }) => id));
  const since = await writtenAt(existing, harness);
  const isLater = ({ session, foundBy, at = '' }: Finding): boolean =>
    foundBy === 'ci' ? Date.parse(at) >= since : under.has(session.id);
  const place = placeOf(existing);
  if (countSources(group.findings.filter(isLater)) < harness.settings.threshold)
    return {
      verdict: 'wait',
      state: 'covered',
      coveredAt: place,
      reason: `${place} already says how, so another line would not help.`,
    };
  const why = `Line ${existing.line.number} of ${existing.path} already says how, and agents ignore it.`;
  const verdict = hook
    ? checkedHook({ rule: hook, headline, why }, group, harness, sessions)
    : tell(
        `${place} already says how, and agents ignore it. Make the line more prominent, or remove the need for it.`,
      );
  return enforcing(verdict, place);
}

function enforcing(verdict: Verdict, ignoredAt: string): Verdict {
  if (verdict.verdict === 'wait') return verdict;
  return verdict.verdict === 'change'
    ? { ...verdict, state: 'enforced', ignoredAt }
    : { verdict: 'tell', state: 'ignored', reason: verdict.reason, ignoredAt };
}
