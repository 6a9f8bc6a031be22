// Made-up values, put together here so that no scanner takes this file for a leak.
const body = (length, alphabet = 'aB3dE5gH7jK9mN1pQ2sT4vW6yZ8') =>
  alphabet.repeat(20).slice(0, length);
const hex = (length) => body(length, '9f3a7c1e5b2d');
const alone = (secret) => [secret, secret];
let count = 0;
const within = (template) => {
  const secret = `Zq${++count}hunter${count}Xw`;
  return [template.replace('…', secret), secret];
};

/** By kind: some text, and the part of it that must never be seen again. */
export const SECRETS = {
  'GitHub token': alone(`ghp_${body(36)}`),
  'GitHub fine-grained token': alone(`github_pat_${body(60)}`),
  'GitHub installation token': [
    `ghs_123_eyJ${body(40)}.${body(60)}.tail${body(30)}`,
    `tail${body(30)}`,
  ],
  'GitLab token': alone(`glpat-${body(20)}`),
  'Anthropic key': alone(`sk-ant-api03-${body(80)}`),
  'OpenAI key': alone(`sk-proj-${body(60)}`),
  'Hugging Face token': alone(`hf_${body(34)}`),
  'AWS key id': alone(`AKIA${body(16, 'QZ7XW3')}`),
  'AWS secret': [`aws_secret_access_key = wJ/${body(37)}`, `wJ/${body(37)}`],
  'Google key': alone(`AIza${body(35)}`),
  'Google OAuth token': alone(`ya29.${body(50)}`),
  'Slack token': alone(`xoxb-123456789-${body(24)}`),
  'Slack webhook': [`https://hooks.slack.com/services/T01/B02/hook${body(20)}`, `hook${body(20)}`],
  'Stripe key': alone(`sk_live_${body(24)}`),
  'npm token': alone(`npm_${body(36)}`),
  'PyPI token': alone(`pypi-AgE${body(60)}`),
  'SendGrid key': alone(`SG.${body(22)}.${body(43)}`),
  'Twilio key': alone(`SK${hex(32)}`),
  'DigitalOcean token': alone(`dop_v1_${hex(64)}`),
  'Vault token': alone(`hvs.${body(40)}`),
  'our own token': alone(`hsm_${body(43)}`),
  JWT: alone(`eyJ${body(20)}.eyJ${body(30)}.${body(43)}`),
  'private key': [
    `-----BEGIN EC PRIVATE${' '}KEY-----\nMHcC${body(60)}\n-----END EC PRIVATE KEY-----`,
    `MHcC${body(60)}`,
  ],
  'password in a URL': within('postgres://app:…@db.internal/shop'),
  'signed URL': within('https://files.example/a.zip?sig=…&v=1'),
  'Azure connection string': within('AccountName=shop;AccountKey=…;'),
  'Bearer header': within('Authorization: Bearer …'),
  'Basic header': within('authorization: Basic …'),
  'key header': within('X-Api-Key: …'),
  cookie: within('Cookie: session=…'),
  variable: within('export DB_PASSWORD=…'),
  'quoted variable': within('STRIPE_KEY="… two"'),
  'JSON field': within('{"client_secret": "…"}'),
  'YAML field': within('password: …'),
  npmrc: within('//registry.example/:_authToken=…'),
  flag: within('deploy --token …'),
  'curl user': within('curl -s -u app:… localhost'),
  'mysql password': within('mysql -u root -p… shop'),
  'variable that starts with digits': within('API_TOKEN=1234-…'),
  'variable in code': within(`os.environ['API_TOKEN'] = '…'`),
  'typed field': within('apiKey: string = "…"'),
  passphrase: within('"password": "correct … battery"'),
  'XML field': within('<password>…</password>'),
  'shell default': within('${DB_PASSWORD:-…}'),
  'SQL password': within("create user app with password '…'"),
  'Kubernetes variable': within('name: DB_PASSWORD\n  value: …'),
  setting: within('aws configure set aws_secret_access_key …'),
  'home after a flag': within('cc -I/home/…/include'),
  'WSL home': within('Git/mnt/c/Users/…/notes'),
  'e-mail address': alone('someone@corp.example'),
  'Linux home': within('/home/…/notes'),
  'macOS home': within('/Users/…/notes'),
  'Windows home': within(String.raw`C:\Users\…\notes`),
  'home in a folder name': within('/tmp/agent/-Users-…-shop/x'),
};

export const HARMLESS = [
  `commit ${hex(40)}`,
  `sha256:${hex(64)}`,
  '3c794a22-3def-441a-affd-b7ff986fb3bf',
  'git@github.com:acme/shop.git',
  'npm i zod@4.1.0 @types/node',
  'logo@2x.png',
  'src/home/page.ts',
  'app/(site)/home/page.tsx',
  'patches/react@18.2.0.patch',
  'GITHUB_TOKEN: unbound variable',
  'TOKENIZERS_PARALLELISM=False PRIMARY_KEY=id',
  'a key starts with "-----BEGIN PRIVATE KEY-----" and so on',
  'DB_PASSWORD=$PASSWORD MAX_TOKENS=4096',
  'const token = await getToken(user);',
  'type Login = { password: string; apiKey?: string };',
  'connect(token=token, password=settings.password)',
  'task-runner --sk-ip the-sk-learn-compatible-estimators',
  'the Bearer authentication scheme',
];
