import { uniq } from 'es-toolkit';

const COMMON = new Set(
  `about after again agent agents all also always and any are been before but can could did does doesn doing don done each every for from get going had has have here how
  instead into its just keep let like make more much must need never not now off often once one only other our out please really remember same should some still such than that the their them then there
  these they thing this those too try use used using very want was way were what when where which while who why will with without would yes yet you your`.split(
    /\s+/,
  ),
);

/** A text's significant words, stemmed: "pushing" and "pushes" both become "push". */
export function keywordsIn(text: string): string[] {
  const words = text.toLowerCase().match(/\p{L}[\p{L}\d]{2,}/gu) ?? [];
  const stemOf = (word: string): string =>
    word.replace(/(?<=.{3})(?:ing|ed|es|(?<!s)s|e)$/, '').replace(/(?<=.{2})(.)\1$/, '$1');
  const stems = words.filter((word) => !COMMON.has(word)).map(stemOf);
  return uniq(stems).filter((stem) => !COMMON.has(stem));
}
