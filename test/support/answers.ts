export const NOTHING_FOUND = {
  failures: () => ({ causes: [] }),
  messages: () => ({ habits: [] }),
  editor: () => ({ verdicts: [] }),
  move: () => ({ moves: [] }),
  safety: () => ({ harms: [] }),
  label: () => ({ labels: [] }),
  replay: () => ({ steps: [], reply: '' }),
  ping: () => ({ word: 'ready' }),
  judge: () => ({ repeats: false }),
};

/** The numbers of the messages in a request whose words match a pattern. In a story, those are its lines. */
export function messagesLike(pattern, input) {
  const lines = input.startsWith('<session>')
    ? input.matchAll(/^\[(\d+)\] (.*)/gm)
    : input
        .split('<messages>')
        .at(-1)
        .matchAll(/^(\d+)\. .*?» (.*)/gm);
  return [...lines].filter(([, , text]) => pattern.test(text)).map(([, number]) => Number(number));
}

/** An editor that gives one verdict on each candidate whose title matches a pattern. */
export function ruling(fields, pattern = /./) {
  return (input) => ({
    verdicts: [...input.matchAll(/^## (\d+)\. (.*)/gm)]
      .filter(([, , title]) => pattern.test(title))
      .map(([, number, title]) => ({
        candidates: [Number(number)],
        title,
        why: 'Nothing says so.',
        verdict: 'change',
        worth: 'medium',
        headline: 'say so',
        ...(typeof fields === 'function' ? fields(input) : fields),
      })),
  });
}

/** A model that takes the messages which match a pattern for one weakness, and answers it with a line. */
export function noticing(pattern, title, add) {
  const sameAs = (input) => /^(\w+) \((?:declined|muted)\): Agents/m.exec(input)?.[1] ?? '';
  return {
    messages: (input) => ({ habits: [{ title, items: messagesLike(pattern, input) }] }),
    label: (input) => ({ labels: [{ weakness: 1, messages: messagesLike(pattern, input) }] }),
    editor: ruling((input) => ({ add, sameAs: sameAs(input) }), /^[^`]/),
  };
}

/** A model that gives one answer, such as a refusal, whatever it is asked. */
export const everyRequest = (answer) =>
  Object.fromEntries([...Object.keys(NOTHING_FOUND), 'retro'].map((job) => [job, () => answer]));
