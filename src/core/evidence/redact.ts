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

const SECRET_WORD =
  '(?:secret|token|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret|signing|encryption|account|master)[_-]?key)';
const SECRET_NAME = new RegExp(`${SECRET_WORD}$|^(?:authorization|cookie|auth)$`, 'i');
const QUOTED = String.raw`\\?"[^"$\n][^"\n]{0,2000}"|'[^'\n]{1,2000}'`;
// `$OTHER`, `<placeholder>`, a number or a switch is no secret.
const BARE = String.raw`(?![$<[{(=]|(?:\d{1,5}|true|false|null)\b)[^\s"'\x60;&|]{1,2000}`;

/** In each of these, the first group is the label that stays, and the rest is the secret. */
const LABELLED = [
  // DB_PASSWORD=…, STRIPE_KEY: …
  new RegExp(
    String.raw`((?:(?:SECRET|TOKEN|PASSW(?:OR)?D|CREDENTIAL|APIKEY)[A-Z\d_]{0,40}|_(?:KEY|PASS|PWD|AUTH|DSN|PAT|SALT))(?:=|: ))(?:${QUOTED}|${BARE})`,
    'g',
  ),
  // "password": "…", apiKey = '…'
  new RegExp(
    String.raw`(${SECRET_WORD}\\?["']? {0,3}[:=]{1,2} {0,3}\\?["'])(?![$<[{])[^\s"'\\]{4,2000}(?=\\?["'])`,
    'gi',
  ),
  // password=…, _authToken=…, but not the argument in f(token=token)
  new RegExp(String.raw`(${SECRET_WORD}=)(?![a-z_.]{1,60}[,()])${BARE}`, 'gi'),
  // aws_secret_access_key = …, password: …, if it has a digit and so is no name in code
  new RegExp(
    String.raw`(${SECRET_WORD}(?: = |: | is ))(?=[^\s(]{0,100}\d)[\w+/=!@#%^*~-]{6,2000}(?![\w.(<])`,
    'gi',
  ),
  new RegExp(String.raw`(--[a-z-]{0,20}${SECRET_WORD} )(?!-)(?:${QUOTED}|${BARE})`, 'gi'),
  /(\b(?:Bearer|Authorization["']?: ["']?(?:Basic|token|Digest|ApiKey)) )(?=[\w.~+/=-]{0,200}[A-Z\d=])[\w.~+/=-]{8,4000}/g,
  /(\b(?:authorization: (?:bearer |basic |token )?|(?:set-)?cookie: |x-[a-z-]{0,30}(?:key|token|secret): ))(?!bearer |basic |token |[$<[]|string\b)[^"'\n]{8,4000}/gi,
  // https://user:password@host, https://token@host
  /(:\/\/)(?:[^\s/:@]{0,200}:[^\s/]{1,500}|[\w-]{20,200})(?=@)/g,
  /([?&](?:sig|signature|key|code|auth|x-amz-(?:signature|credential)|x-goog-signature)=)[^\s&"']{12,2000}/gi,
  /(hooks\.slack\.com\/\w{1,20}\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{20,300}/g,
  /(\bcurl\b[^\n]{0,300}? (?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"'$]{1,200}/g,
  /(\b(?:mysql\w{0,6}\b[^\n]{0,200}? -p|(?:sshpass|docker login\b[^\n]{0,200}?) -p ))[^\s$]{1,200}/g,
];

const RULES: [pattern: RegExp, replacement: string][] = [
  // A PEM block, also one whose end was cut off
  [
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?:[^]{0,16000}?-----END [A-Z ]{0,50}-----|[^]{0,16000})/g,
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
  // Not git@host:repo, or the picture logo@2x.png
  [
    /(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?!\dx\.)(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b/gi,
    '[e-mail]',
  ],
  // /home/ann, /Users/ann, /c/Users/ann, C:\Users\Ann Lee\
  [
    /(?<![\w.])(?:(?:\/mnt)?\/[a-z](?=\/Users)|[A-Z]:)?[\\/]{1,2}(?:Users|home)[\\/]{1,2}(?:[\p{L}\d]{1,30} [\p{L}\d]{1,30}(?=\\)|[\p{L}\w.-]{1,64})/gu,
    '~',
  ],
  // The same in a folder that an agent names after a path: -Users-ann-shop
  [/(?<=[\\/](?:-|[A-Z]-)?)-(?:Users|home)-[\w.]{1,64}/g, '-~'],
];

/** Text without secrets, e-mail addresses or home folders. */
export function redact(text: string): string {
  return RULES.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text);
}

/** The value of a named argument. `password` makes a secret of whatever it holds. */
export function redactNamed(name: string, value: string): string {
  return SECRET_NAME.test(name) ? SECRET : value;
}
