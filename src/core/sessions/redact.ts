const SECRET = '[redacted]';

// Every repetition is bounded, so that no input makes a pattern slow.

/** Keys that their issuer marks with a prefix. */
const VENDOR_KEYS = [
  /(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt)-)[\w.-]{20,4000}/, // GitHub, GitLab
  /sk-(?=[\w-]{0,200}[A-Z\d])[\w-]{20,400}|(?:gsk_|xai-|pplx-|hf_|r8_)[A-Za-z\d]{30,200}/, // model providers
  /(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b/, // AWS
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

// A name that ends in one of these holds a secret. In capitals, more words count: STRIPE_KEY.
const SECRET_WORD = String.raw`secret(?:_key_base)?|token|passw(?:or)?d|passphrase|credentials?|[_.-]pass|pwd|(?:api|access|private|secret|signing|encryption|account|master|subscription|client)[_-]?key(?:-data)?`;
const CAPITAL_NAME = /(?:SECRET|TOKEN|PASSW(?:OR)?D|CREDENTIAL)_|_(?:KEY|AUTH|DSN|PAT|SALT)$/;
const SECRET_NAME = new RegExp(`(?:${SECRET_WORD})$|^(?:authorization|cookie|_?auth)$`, 'i');
const NOT_A_SECRET_NAME =
  /^(?:PWD|OLDPWD|(?:PRIMARY|FOREIGN|SORT|CACHE|PARTITION)_KEY)$|_(?:FILE|PATH|NAME|TYPE|URL|TTL|LIMIT|COUNT)$/;

// Every secret's name holds one of these words, which are much quicker to search for.
const NAME_CUE = /secret|token|pass|pwd|credential|key|auth|_(?:dsn|pat|salt)/i;
const SUSPECT_NAME =
  /(?<![\w$-])[\w-]{0,60}?(?:secret|token|pass|pwd|credential|key|auth|dsn|pat|salt)[\w-]{0,30}/gi;
/** What follows a name: an operator (`=`, `: `, `'] = `, `=>`, `: string = `, `>`) and a value. */
const VALUE =
  /(\\?["']?\]?(?:: string)? {0,3}(?::-|:=|=>|[:=>]) {0,20}| )(\\?"[^"\n]{1,2000}"|'[^'\n]{1,2000}'|[^\s"'`;&|<]{1,8000})/y;
// $OTHER, <placeholder>, a number or a switch
const NO_VALUE = /^\\?["']?(?:[$<[{(=-].*|\d{1,6}|true|false|null|none)\\?["']?,?$/is;
// In code and prose, what follows `token:` or `token = ` is mostly a name, a call or a word.
const WORD_OR_CODE = /^[a-z_]+[\w.]*[([,)]|^[a-z_.:]+[,.:]?$/i;

function redactAssignments(text: string): string {
  if (!NAME_CUE.test(text)) return text;
  let [result, done] = ['', 0];
  for (const { 0: name, index } of text.matchAll(SUSPECT_NAME)) {
    VALUE.lastIndex = index + name.length;
    const [, sign = '', value = ''] = (index >= done && VALUE.exec(text)) || [];
    if (!value || !isSecret(name, sign, value)) continue;
    result += text.slice(done, index) + name + sign + (isQuoted(value) ? `"${SECRET}"` : SECRET);
    done = VALUE.lastIndex;
  }
  return result + text.slice(done);
}

function isSecret(name: string, sign: string, value: string): boolean {
  const isSecretName =
    (SECRET_NAME.test(name) || CAPITAL_NAME.test(name)) && !NOT_A_SECRET_NAME.test(name);
  if (!isSecretName || NO_VALUE.test(value)) return false;
  if (sign !== ' ')
    return (
      isQuoted(value) ||
      !WORD_OR_CODE.test(value) ||
      (/^(?:=|:-|>)$/.test(sign) && !/[([,)]/.test(value))
    );
  // After a bare space: a flag's value, SQL's PASSWORD '…', or a mix of letters and digits.
  return (
    name.startsWith('--') ||
    (isQuoted(value) && /^password$/i.test(name)) ||
    /^(?=.*\d)(?=.*[a-z])[\w+/=!@#%^*~-]{8,}$/i.test(value)
  );
}

function isQuoted(value: string): boolean {
  return /^\\?["']/.test(value);
}

/** In each of these, the first group is the label that stays, and the rest is the secret. */
const LABELLED = [
  /(\b(?:Bearer|Authorization["']?: ?["']?(?:Basic|token|Digest|ApiKey)) )(?=[\w.~+/=-]{0,200}[A-Z\d=])[\w.~+/=-]{8,4000}/g,
  /(\b(?:authorization: ?(?:bearer|basic|token) |(?:set-)?cookie: ))(?![$<[]|string\b)[^"'\n]{8,4000}/gi,
  // https://user:password@host, https://token@host
  /(:\/\/)(?:[^\s/:@]{0,200}:(?!\d{1,5}\/)[^\s]{1,500}|[\w-]{20,200})(?=@)/g,
  /([?&](?:sig|signature|key|code|x-amz-signature|x-goog-signature)=)[^\s&"']{12,2000}/gi,
  /(hooks\.slack\.com\/\w{1,20}\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{20,300}/g,
  /(\bcurl\b[^\n]{0,300}? (?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"'$]{1,200}/g,
  /(\b(?:mysql\w{0,6}\b[^\n;&|]{0,200}? -p|(?:sshpass|docker login\b[^\n;&|]{0,200}?) -p |redis-cli\b[^\n;&|]{0,200}? -a ))[^\s$]{1,200}/g,
  // Kubernetes puts a variable's name and its value on two lines.
  /(name: \w{0,40}(?:SECRET|TOKEN|PASSWORD|KEY)\s{1,40}value: )[^\n]{1,2000}/g,
];

const HOME_CUE = /(?:[\\/-]|%2F)(?:Users|home)/iu;

/** A cue is a quick pattern that every match contains. Without a cue hit, the rule is skipped. */
const RULES: [pattern: RegExp, replacement: string, cue?: RegExp][] = [
  // A PEM block, also one whose end was cut off, and one in base64
  [
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----(?:[^]{0,16000}?-----END [A-Z ]{0,50}-----|(?:\s|\\n){0,9}[\w+/=]{20}[\w+/=\s\\]{0,16000})|\bLS0tLS1CRUdJTi[\w+/=]{40,16000}/g,
    SECRET,
  ],
  [
    new RegExp(
      String.raw`(?:\b|(?<=\\n))(?:${VENDOR_KEYS.map(({ source }) => source).join('|')})`,
      'g',
    ),
    SECRET,
  ],
  ...LABELLED.map((pattern): [RegExp, string] => [pattern, `$1${SECRET}`]),
  // Not git@host:repo, or a version or a picture: react@18.2.0.patch, logo@2x.png
  [
    /(?<![\p{L}\w.+-])(?!git@)[\p{L}\w.+-]{1,64}(?:@|%40)(?!\d{1,3}[x.])(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b/giu,
    '[e-mail]',
    /@[a-z\d-]{1,63}\.|%40/iu,
  ],
  // C:\Users\Ann Lee\, /c/Users/ann, /var/home/ann, \\wsl$\Ubuntu\home\ann
  [
    /(?:\b[a-z]:|(?:\/mnt)?\/[a-z]|\/var|\/mnt\/\w{1,30}|wsl\S{1,40}?)[\\/]{1,2}(?:Users|home)[\\/]{1,2}(?:\p{L}{1,30} \p{L}{1,30}(?=[\\/])|[\p{L}\w.-]{1,64})/giu,
    '~',
    HOME_CUE,
  ],
  // /home/ann where a path starts, but not app/(site)/home/page.tsx or GET /home/index
  [
    /(?<=^|[\s"'`=:,;([<>]|:\/\/|\s-[A-Za-z]|\\n)(?<!(?:GET|POST) )\/(?:Users|home)\/[\p{L}\w.-]{1,64}|%2F(?:Users|home)%2F[\w.-]{1,64}/gu,
    '~',
    HOME_CUE,
  ],
  // The same in a folder that an agent names after a path: -Users-ann-shop
  [/(?<=[\\/](?:-|[A-Z]-)?)-(?:Users|home)-[\w.]{1,64}/g, '-~', HOME_CUE],
];

/** Text without secrets, e-mail addresses or home folders. */
export function redact(text: string): string {
  let rest = text;
  for (const [pattern, replacement, cue = pattern] of RULES) {
    if (rest.search(cue) !== -1) rest = rest.replace(pattern, replacement);
  }
  return redactAssignments(rest);
}

/**
 * Only a PEM block or a Kubernetes variable spans lines, so other text can be redacted by line.
 * A new pattern that can match a line break must be added here.
 */
export function secretMaySpanLines(text: string): boolean {
  return text.includes('PRIVATE KEY') || /(?:SECRET|TOKEN|PASSWORD|KEY)\s{1,40}value: /.test(text);
}

/** Redacts an argument's whole value if its name, such as `password`, marks a secret. */
export function redactNamed(name: string, value: string): string {
  return SECRET_NAME.test(name) ? SECRET : value;
}
