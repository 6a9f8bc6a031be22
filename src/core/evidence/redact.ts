const SECRET = '[redacted]';

// Every repetition is bounded, so that no input makes a pattern slow.
const RULES: [pattern: RegExp, replacement: string][] = [
  // A PEM block, also one whose end was cut off
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY[^]{0,16000}?(?:-----END [A-Z ]{0,50}-----|$)/g, SECRET],
  // ghp_…, sk-ant-…, xoxb-…
  [/\b(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|npm_)[\w.-]{20,2000}/g, SECRET],
  [/\bA[KS]IA[A-Z0-9]{16}\b/g, SECRET],
  // A JSON Web Token
  [/\beyJ[\w-]{8,4000}\.[\w-]{8,8000}\.[\w-]{0,2000}/g, SECRET],
  // https://user:password@host
  [/(:\/\/)[^\s/:@]{0,200}:[^\s/@]{1,500}@/g, `$1${SECRET}@`],
  [/\b(Bearer |Authorization: (?:Basic|token) )[\w.~+/=-]{12,4000}/gi, `$1${SECRET}`],
  // DB_PASSWORD=…, but not DB_PASSWORD=$OTHER
  [
    /((?:SECRET|TOKEN|PASSWORD|KEY)=)(?:"[^"$\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'$]{1,2000})/g,
    `$1${SECRET}`,
  ],
  [/\b(?!git@)[\w.+-]{1,64}@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b/gi, '[e-mail]'],
  // /home/ann, /Users/ann, C:\Users\ann
  [/(?<![\w.])(?:\/home\/|\/Users\/|[A-Z]:\\{1,2}Users\\{1,2})[\w.-]{1,64}/g, '~'],
];

/** Text without secrets, e-mail addresses or home folders. */
export function redact(text: string): string {
  return RULES.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text);
}
