/** A second look that changes nothing. */
export const KEEP = {
  gap: '',
  strike: [],
  decision: 'keep',
  path: null,
  line: null,
  text: '',
  headline: '',
};

export const NOTHING_FOUND = {
  critique: () => ({ findings: [] }),
  survey: () => ({ weaknesses: [] }),
  label: () => ({ labels: [] }),
  remedy: () => KEEP,
  replay: () => ({ steps: [], reply: '' }),
  judge: () => ({ repeats: false }),
};

/** The numbers of the messages in a request whose words match a pattern. */
export function messagesLike(pattern, input) {
  const lines = input
    .split('<messages>')
    .at(-1)
    .matchAll(/^(\d+)\. .*?» (.*)/gm);
  return [...lines].filter(([, , text]) => pattern.test(text)).map(([, number]) => Number(number));
}

/** A model that takes the messages which match a pattern for one weakness, and answers it with a line. */
export function noticing(pattern, title, text) {
  return {
    survey(input) {
      const existing = /^(\w+) \([\w ]+\): Agents/m.exec(input)?.[1] ?? null;
      return { weaknesses: [{ title, existing, items: messagesLike(pattern, input) }] };
    },
    label: (input) => ({ labels: [{ weakness: 1, messages: messagesLike(pattern, input) }] }),
    remedy: () => ({ ...KEEP, gap: 'Nothing says so.', decision: 'add', text, headline: 'say so' }),
  };
}
