import { isSecretName, redactAssignments, SECRET } from './assignments.ts';

// Every repetition is bounded, so that no input makes a pattern slow.

const WORD = String.raw`(?:[A-Z]?[a-z]{1,15}\d{0,3}|[A-Z]{1,6}\d{0,3}|\d{1,8})`;
/** A short prefix also starts names made of words, such as the branch sk-1234-fix-the-login-page. */
const NOT_WORDS = String.raw`(?!(?:${WORD}[-_]){2,30}${WORD}(?![\w-]))`;

/** A key may also follow an escape or an underscore: \nghp_…, %20ghp_…, backup_ghp_… */
const KEY_START = String.raw`(?:\b|(?<=\\[nrt]|_|%[\dA-F]{2}))`;

/** Every key is at least this long. Spelled out, not counted, it lets the search leap over prose. */
const LONG_RUN = `(?=${String.raw`[\w.:=+/-]`.repeat(15)})`;

/** Keys that their issuer marks with a prefix. */
const VENDOR_KEYS = [
  /(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt)-)[\w.-]{20,4000}/, // GitHub, GitLab
  new RegExp(String.raw`sk-${NOT_WORDS}(?=[\w-]{0,200}[A-Z\d])[\w-]{20,400}`), // OpenAI, Anthropic
  new RegExp(String.raw`re_${NOT_WORDS}(?:(?=\w{0,60}\d)\w{20,100}|[A-Za-z]{8}_[A-Za-z]{24}\b)`), // Resend
  /(?:gsk_|xai-|pplx-|hf_|r8_)[A-Za-z\d]{30,200}/, // model providers
  /(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z\d]|AGPA|AIDA|AROA|AIPA|ANPA|ANVA)[A-Z\d]{16}\b/, // AWS
  /AIza[\w-]{35}|(?:ya29\.|GOCSPX-|1\/\/0)[\w.-]{20,2000}/, // Google
  /(?:xox[a-z]|xapp)-[\w-]{10,300}/, // Slack
  /(?:[sr]k_(?:live|test)_|whsec_|sq0(?:atp|csp)-|shp(?:at|ca|pa|ss)_)[\w-]{16,250}/, // payments
  /(?:npm_[A-Za-z\d]{36}|pypi-AgE[\w-]{30,500}|rubygems_[a-f\d]{48}|dckr_pat_[\w-]{20,100})/, // registries
  /SG\.[\w-]{16,40}\.[\w-]{16,80}|(?:SK|key-)[a-f\d]{32}\b|[a-f\d]{32}-us\d{1,2}\b/, // mail, SMS
  /(?:do[opr]_v1_|sbp_|sb_secret_|nfp_|vc[kp]_|pscale_(?:tkn|pw)_|hv[sb]\.|dp\.(?:st|pt)\.|tskey-|fo1_)[\w.-]{20,500}|dapi[a-f\d]{32}/, // hosting
  /(?:lin_api_|ntn_|figd_|sntry[su]_|glsa_|glc_|PMAK-|ATATT|NRAK-|ops_eyJ|hsm_)[\w=+/-]{24,2000}/, // tools, and our own
  /AGE-SECRET-KEY-1[A-Z\d]{50,70}|\d{8,10}:AA[\w-]{33}/, // age, Telegram
  /eyJ[\w-]{8,4000}\.[\w-]{8,8000}\.[\w-]{0,2000}/, // JSON Web Tokens
];

/** In each of these, the first group is the label that stays, and the rest is the secret. Each needs a cue in `RULES`. */
const LABELLED = [
  /(\b(?:Bearer|Authorization["']?: ?["']?(?:Basic|token|Digest|ApiKey)) )(?![Aa]uth[a-z]{1,12}\b)(?=[\w.~+/=-]{0,200}[A-Z\d=])[\w.~+/=-]{8,4000}/g,
  /(\b(?:authorization: ?(?:bearer|basic|token) |(?:set-)?cookie: ))(?![$<[^~]|string\b)[^"'\n]{8,4000}/gi,
  // https://user:password@host, https://token@host
  /(:\/\/)(?:[^\s/:@]{0,200}:(?!\d{1,5}\/)[^\s]{1,500}|[\w-]{20,200})(?=@)/g,
  /([?&](?:sig|signature|key|code|x-amz-signature|x-goog-signature)=)(?!ERR_)[^\s&"']{12,2000}/gi,
  /(hooks\.slack\.com\/\w{1,20}\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{20,300}/g,
  /(\bcurl\b[^\n]{0,300}? (?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"'$]{1,200}/g,
  /(\b(?:mysql\w{0,6}\b[^\n;&|]{0,200}? -p|(?:sshpass|docker login\b[^\n;&|]{0,200}?) -p |redis-cli\b[^\n;&|]{0,200}? -a ))[^\s$]{1,200}/g,
  // A value that comes before its name: {"value": "…", "name": "DB_PASSWORD"}
  /("value": ?")[^"\n]{1,2000}(?=", ?"(?:name|key)": ?"\w{0,40}(?:SECRET|TOKEN|PASSWORD|_KEY))/g,
];

const DATABASE_SCHEME = String.raw`\b(?:postgres(?:ql)?|mysql2?|mariadb|mongodb|rediss?|valkey|amqps?|mssql|sqlserver|oracle|clickhouse|cockroachdb|cassandra|neo4j|libsql|snowflake|redshift)(?:\+\w{1,20})?://`;
// This machine's own address tells nothing, and its port is often the mistake.
const NOT_LOOPBACK = String.raw`(?!(?:localhost|127\.0\.0\.1)(?![\w.-]))`;
/** The user, password and hosts of postgres://app:pw@db.internal:5432/shop */
const DATABASE_ADDRESS = new RegExp(
  String.raw`(${DATABASE_SCHEME})(?:(?:[^\s/:@"']{0,200}(?::(?!\d{1,5}/)\S{1,500})?@)?${NOT_LOOPBACK}(?:\w[\w.:%-]{0,300}|\[[\da-f:]{2,45}\](?::\d{1,5})?)(?:,\w[\w.:-]{0,300}){0,20}(?![\w.:%@-])|[^\s/:@"'[]{1,200}(?=@))`,
  'gi',
);

/** A PEM block, also one whose end was cut off, and one in base64 */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----(?:[^]{0,16000}?-----END [A-Z ]{0,50}-----|(?:\s|\\n){0,9}[\w+/=]{20}[\w+/=\s\\]{0,16000})|\bLS0tLS1CRUdJTi[\w+/=]{40,16000}/g;
const VENDOR_KEY = new RegExp(
  `${LONG_RUN}${KEY_START}(?:${VENDOR_KEYS.map(({ source }) => source).join('|')})`,
  'g',
);
// Not git@host:repo, or a version or a picture: react@18.2.0.patch, logo@2x.png
// Nor a file: render@bundle.js, getty@tty1.service
const E_MAIL =
  /(?<![\p{L}\w.+-])(?!git@)[\p{L}\w.+-]{1,64}(?:@|%40)(?!\d{1,3}[x.]|[\w.-]{1,100}\.(?:[cm]?[jt]sx?|tgz|service)(?![\w.-]))(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b/giu;
const HOMES = [
  // C:\Users\Ann Lee\, /c/Users/ann, /var/home/ann, \\wsl$\Ubuntu\home\ann
  /(?:\b[a-z]:|(?:\/mnt)?\/[a-z]|\/var|\/mnt\/\w{1,30}|wsl\S{1,40}?)[\\/]{1,2}(?:Users|home)[\\/]{1,2}(?:\p{L}{1,30} \p{L}{1,30}(?=[\\/])|[\p{L}\w.-]{1,64})/giu,
  // /home/ann where a path starts, but not app/(site)/home/page.tsx or GET /home/index
  /(?<=^|[\s"'`=:,;([<>]|:\/\/|\s-[A-Za-z]|\\n)(?<!(?:GET|POST) )\/(?:Users|home)\/[\p{L}\w.-]{1,64}|%2F(?:Users|home)%2F[\w.-]{1,64}/gu,
  // The same in a folder that an agent names after a path: -Users-ann-shop
  /(?<=[\\/](?:-|[A-Z]-)?-)(?:Users|home)-[\w.]{1,64}/g,
];

/** A cue is a quick pattern that every match of the others contains. Without it, they are skipped. */
const RULES: [cue: RegExp, patterns: RegExp[], replacement: string][] = [
  [/-----BEGIN|LS0tLS1C/, [PRIVATE_KEY], SECRET],
  [VENDOR_KEY, [VENDOR_KEY], SECRET],
  [
    /:\/\/|[?&](?:sig|key|code|x-)|bearer|authoriz|cookie|hooks|curl|mysql|sshpass|docker l|redis-cli|"value"/i,
    [DATABASE_ADDRESS, ...LABELLED],
    `$1${SECRET}`,
  ],
  [/@[a-z\d-]{1,63}\.|%40/i, [E_MAIL], '[e-mail]'],
  [/(?:[\\/-]|%2F)(?:Users|home)/i, HOMES, '~'],
];

/** Text without secrets, e-mail addresses or home folders. */
export function redact(text: string): string {
  let rest = text;
  for (const [cue, patterns, replacement] of RULES)
    if (rest.search(cue) !== -1)
      for (const pattern of patterns) rest = rest.replace(pattern, replacement);
  return redactAssignments(rest);
}

/** Any other secret is on one line, with its name on that line or the one before. A pattern that reaches further must be added here. */
export function secretMaySpanLines(text: string): boolean {
  return text.includes('PRIVATE KEY');
}

/** Redacts an argument's whole value if its name, such as `password`, marks a secret. */
export function redactNamed(name: string, value: string): string {
  return isSecretName(name) ? SECRET : value;
}
