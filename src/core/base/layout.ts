/** A piece of a text. One that is empty, false or undefined is left out. */
type Part = string | false | undefined;

export function paragraphs(...parts: Part[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function sentences(...parts: Part[]): string {
  return parts.filter(Boolean).join(' ');
}

export function bullets(items: Part[]): string {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

/** Empty if there is no content. */
export function section(title: string, content: Part): string {
  return content ? `### ${title}\n\n${content}` : '';
}

/** Empty if there are no rows. */
export function table(header: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  return [header, header.map(() => '---'), ...rows].map(tableRow).join('\n');
}

/** A pipe ends a cell even in a code span, and renderers disagree about one after a backslash. */
function tableRow(cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll('\\|', '\\｜').replaceAll('|', '\\|')).join(' | ')} |`;
}
