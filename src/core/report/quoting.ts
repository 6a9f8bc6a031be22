import { oneLine } from '../base/text.ts';

// A code span, or what GitHub would link by itself: a URL, an e-mail address or a commit's id.
const CODE_OR_LINK =
  /(`[^`]+`|(?:[a-z]+:\/\/|www\.)[^\s`]*|[\w.+-]+@[^\s`]+|\b(?=[a-f]*\d)[\da-f]{7,40}\b)/i;
const INVISIBLE = /[^\P{C}\n\t]|\p{Default_Ignorable_Code_Point}/gu;

/**
 * Text that cannot mention anyone or refer to an issue, even without Markdown around it: a title
 * has none, other bots read the raw text, and a squash merge copies a description into a commit.
 */
export function inert(text: string): string {
  return text
    .replace(INVISIBLE, '')
    .replace(/(?<![a-z\d])@(?=\w)/gi, '＠')
    .replace(/#(?=\d)/g, '＃')
    .replace(/(?<![a-z\d])(GH)-(?=\d)/gi, '$1‑')
    .replace(/(?<=\/\/)(?:www\.)?github\.com(?=\/\S+\/(?:issues|pull)\/)/gi, 'redirect.github.com');
}

/** Makes text harmless for a title or a commit message, where nothing can be escaped. */
export function plain(text: string): string {
  return oneLine(inert(text))
    .replace(/:(?=\/\/)|(?<=\bwww)\./gi, '[$&]')
    .replace(/(?<=\w)@(?=[\w-]+\.)/g, '＠')
    .replace(/\[((?:skip|no)[ -]\w+|\w+[ -]skip)\]/gi, '($1)')
    .replace(/<(?=[!/a-z])/gi, '‹');
}

export function code(text: string): string {
  const content = oneLine(inert(text)) || ' ';
  const fence = longerFence(content, 1);
  const padding = content.includes('`') ? ' ' : '';
  return `${fence}${padding}${content}${padding}${fence}`;
}

export function codeBlock(text: string, language: string): string {
  const content = inert(text);
  const fence = longerFence(content, 3);
  return `${fence}${language}\n${content}\n${fence}`;
}

/** Escapes a sentence for Markdown. `Code spans` stay, and a URL does not become a link. */
export function prose(text: string): string {
  return oneLine(inert(text))
    .split(CODE_OR_LINK)
    .map((part, index) => (index % 2 ? code(part.replaceAll('`', '')) : escapeMarkdown(part)))
    .reduce((all, part) =>
      all.endsWith('`') && part.startsWith('`') ? `${all} ${part}` : all + part,
    );
}

/** Like `prose`, and ends the text with exactly one full stop. */
export function sentence(text: string): string {
  return prose(text.trim().replace(/[.:]*(?<![?!])$/, '.'));
}

function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_[\]<>&~$]|^[#+=-]|(?<=^\d+)[.)]/g, '\\$&');
}

function longerFence(content: string, shortest: number): string {
  const runs = content.match(/`+/g) ?? [];
  return '`'.repeat(Math.max(shortest, ...runs.map((run) => run.length + 1)));
}

/** Nothing unless the address is a plain one, since another CI system chooses its own. */
export function link(label: string, url = ''): string {
  return /^https?:\/\/[\w.:/%?=&+#-]+$/.test(url) ? `[${label}](${url})` : '';
}
