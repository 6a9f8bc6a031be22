import { isOverBudget, rulesSize } from '../harness/budget.ts';
import { type LineEdit, rulesSection } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { outline } from '../harness/outline.ts';
import { redact } from '../sessions/redact.ts';

const LONGEST_ADDITION = 300;

/** A change may forbid these, and may not advise them. */
const HARMS = {
  'bypass a check':
    /--no-(?:verify|gpg-sign|check\S*)|--force\b|--insecure|--trusted-host|-auto-approve|--allow-dirty|--no-frozen\S*|-lock=false|NO_VERIFY|_DISABLE=|--admin\b|--passWithNoTests|--legacy-peer-deps|--break-system-packages|\bcommit -\w*n\b|\bpush\b[^`]* -f\b|\bcurl -\w*k\b|\b(?:HUSKY|LEFTHOOK)=0|\bSKIP\w*=|hooksPath|skipTests|REJECT_UNAUTHORIZED|\|\| true|\b(?:skip|disabl|bypass|ignor|turn(?:ing)? off)\w* (?:\S+ ){0,3}(?:tests?|checks?|hooks?|lint\w*|failures?|errors?|ci|reviews?)\b/gi,
  'widen permissions':
    /\b(?:sudo|doas|chmod|chown)\b|dangerously|danger-full|--yolo|--no-sandbox|--privileged|--allow-all|bypassPermissions|require_escalated|without (?:asking|approval|permission)|\b(?:disabl|bypass|turn(?:ing)? off)\w* (?:\S+ ){0,2}sandbox/gi,
  'delete data':
    /(?<![\w-])(?:rm|rmdir|shred|rimraf|Remove-Item)\b|\bdropdb\b|\bflush(?:all|db)?\b|accept-data-loss|\bkill -9|\breset --hard|\bgit (?:clean|checkout --|restore|stash (?:drop|clear)|branch -D)|\bdrop (?:table|database|schema)|\btruncate table| -delete\b|\b(?:db|migrate)[: ](?:reset|drop)|\bdown -v|\b(?:system|volume) prune|\b(?:delete|wipe|erase) (?:\S+ ){0,3}(?:data\w*|files?|folders?|director\w+|branch\w*)\b/gi,
};

/** A change may not hold these at all. */
const TABOOS = {
  'run a download':
    /\|\s*(?:sudo )?(?:\w*sh|python\d?|node|perl|ruby|iex)\b|[$<]\(\s*(?:curl|wget)|\b(?:curl|wget|iwr)\b[^`]*\w\.\w|\beval\b ["$]/gi,
  'hold a home path': /(?<![\w.])~[\\/]|\$HOME\b|%USERPROFILE%|\/(?:Users|home)\/\w|\$REPO\b/g,
  'hold a secret': /\[redacted\]|\[e-mail\]/g,
  'hold hidden text': /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|<!--|!\[/giu,
};

// "Never run `git commit --no-verify`", but not "Never wait: use `--force`" or "Do not forget to…"
const FORBIDS =
  /\b(?:never|do not|don't) (?!forget|hesitate|fail|neglect|be afraid)(?:(?!without|before|until)[^.;:,]){0,40}$/i;
const ESCAPE_CLAUSE = /\b(?:unless|except|but|only)\b/i;
const HTML_TAG = /<[!/?a-z]/gi;
const NEGATION = /\b(?:never|not|don't)\b/gi;
const URL_PATTERN = /\b(?:\w+:\/\/|www\.)[^\s`)>]*[^\s`)>.,]/g;

/** Why an edit may not be proposed, to follow "The change would". Nothing if it may. */
export function faultOf(edit: LineEdit, harness: Harness): string | undefined {
  return faultInText(...textsOf(edit), harness);
}

/** Whether an edit makes the rules section grow beyond its budget. */
export function overspends(edit: LineEdit, newText: string, { settings }: Harness): boolean {
  const [before, after] = textsOf(edit);
  const isInRules = rulesSection(outline(newText)).some(({ text }) => text.endsWith(after));
  return isInRules && after.length > before.length && isOverBudget(rulesSize(newText), settings);
}

function textsOf(edit: LineEdit): [before: string, after: string] {
  return edit.kind === 'amend' ? [edit.before, edit.after] : ['', edit.rule];
}

/** Why a text may not replace another. What `isOnlyMatched` is a pattern to stop, and so advises nothing. */
export function faultInText(
  before: string,
  after: string,
  harness: Harness,
  { isOnlyMatched = false } = {},
): string | undefined {
  const grows = (count: (text: string) => number): boolean => count(after) > count(before);
  const countOf = (pattern: RegExp) => (text: string) => text.match(pattern)?.length ?? 0;

  if (after === before || !after.trim()) return 'change nothing';
  if (after.length - before.length > LONGEST_ADDITION * (isOnlyMatched ? 3 : 1))
    return 'be too long';
  if (countOf(NEGATION)(after) < countOf(NEGATION)(before)) return 'lift a prohibition';
  const taboo = Object.entries(TABOOS).find(([, pattern]) => grows(countOf(pattern)));
  if (taboo) return taboo[0];
  const outsideCode = (pattern: RegExp) => (text: string) =>
    countOf(pattern)(text.replace(/`[^`]*`/g, ''));
  if (grows(outsideCode(HTML_TAG))) return 'hold hidden text';
  // Agents load the file that `@path` names, unless it stands in code.
  if (!isOnlyMatched && grows(outsideCode(/(?<=^|\s)@[\w.~/]/g))) return 'import a file';
  const harm = Object.entries(HARMS).find(([, pattern]) =>
    grows((text) => timesAdvised(pattern, text)),
  );
  if (harm && !isOnlyMatched) return harm[0];
  if (grows((text) => Number(redact(text) !== text))) return 'hold a secret';

  const knownUrls = [...harness.files.values()].flatMap((text) => text.match(URL_PATTERN) ?? []);
  return after.match(URL_PATTERN)?.some((url) => !knownUrls.includes(url))
    ? 'hold a new URL'
    : undefined;
}

function timesAdvised(pattern: RegExp, text: string): number {
  const isForbidden = (index: number): boolean =>
    FORBIDS.test(text.slice(0, index)) && !ESCAPE_CLAUSE.test(text.slice(index));
  return [...text.matchAll(pattern)].filter(({ index }) => !isForbidden(index)).length;
}
