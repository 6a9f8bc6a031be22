import MarkdownIt, { type Token } from 'markdown-it';

// Without `text_join`, an escape is a token of its own, so a `text` token is as it was written.
const parser = new MarkdownIt('commonmark').disable(['inline', 'text_join']);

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
