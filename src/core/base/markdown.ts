import MarkdownIt, { type Token } from 'markdown-it';

// At the preset's depth of 20, a list of ten levels would hide the rest of its file.
const parser = new MarkdownIt('commonmark', { maxNesting: 100 }).disable('inline');

/** The blocks of a text in order, nested ones too. `map` gives each one's range of lines. */
export function blocksIn(text: string): Token[] {
  return parser.parse(text, {});
}

/** The text, code spans, links and line breaks inside one paragraph. */
export function spansIn(paragraph: string): Token[] {
  const spans: Token[] = [];
  parser.inline.parse(paragraph, parser, {}, spans);
  return spans;
}
