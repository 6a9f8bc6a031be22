// Finds a secret by the name that it is given: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`.
// Every repetition is bounded, so that no input makes a pattern slow.

export const SECRET = '[redacted]';

// A name that ends in one of these holds a secret. In capitals, more words count: STRIPE_KEY.
const SECRET_WORD = String.raw`secret(?:_key_base)?|token|passw(?:or)?d|passphrase|credentials?|[_.-]pass|pwd|(?:api|access|private|secret|signing|encryption|account|master|subscription|client)[_-]?key(?:-data)?`;
const SECRET_NAME = new RegExp(`(?:${SECRET_WORD})$|^(?:authorization|cookie|_?auth)$`, 'i');
const CAPITAL_NAME =
  /(?:SECRET|TOKEN|PASSW(?:OR)?D|CREDENTIAL|API_?KEY)_|_(?:KEY|AUTH|DSN|PAT|SALT|PW)$|^[A-Z]{2,9}(?<!BY|COM)PASS$/;
/** Says which of several secrets it is: API_KEY_2, apiKeyProd */
const QUALIFIER =
  /(?:[_-]?(?:v?\d{1,4}|prod(?:uction)?|dev(?:elopment)?|stag(?:e|ing)|test|live|local|old|new|backup)){1,3}$/i;
/** Holds a secret only if the value looks like one: api_key_billing, PASS */
const DOUBTFUL_NAME = new RegExp(`(?:${SECRET_WORD}|_KEY)[_-]|^pass$|_pass$`, 'i');
const NOT_A_SECRET_NAME =
  /^(?:OLDPWD|NOPASS(?:WD)?)$|^(?:PRIMARY|FOREIGN|SORT|CACHE|PARTITION)_KEY|[_-](?:FILE|PATH|DIR|NAME|TYPE|URL|TTL|LIMIT|COUNT)$/i;

// Every secret's name holds one of these words, which are much quicker to search for.
const NAME_CUE = /secret|token|pass|pwd|credential|key|auth|_(?:dsn|pat|salt|pw)/i;
const SUSPECT_NAME =
  /(?<![\w$-])[\w-]{0,60}?(?:secret|token|pass|pw|credential|key|auth|dsn|pat|salt)[\w-]{0,30}/gi;

const QUOTE = String.raw`\\?["'\x60]`;
const GAP = String.raw`[ \t]{0,40}`;
const VALUE_LABEL = String.raw`(?:${QUOTE})?(?:Parameter)?[Vv]alue(?:${QUOTE})?${GAP}[:=]`;
const LINE_BREAK = String.raw`(?:${QUOTE})?:(?: [|>][+-]?)?\r?\n[ \t]{1,40}`;
/** What stands between a name and its value. */
const SIGNS = [
  // The value on the next line, as in a YAML block: `: |`
  LINE_BREAK,
  // A field of its own, as in Kubernetes and ECS: `", "value": `
  String.raw`(?:${QUOTE})?(?:,|\s)(?:\s|\\n){0,40}${VALUE_LABEL}${GAP}`,
  // A call's next argument: `', `
  String.raw`${QUOTE},${GAP}(?=${QUOTE})`,
  // An operator: `=`, `: `, ` ?= `, `'] = `, `: string = `, `:** `, `>`. Not `::` or `==`.
  String.raw`(?:${QUOTE})?\]?(?:\*\*)?(?:\??: (?:&?str|[Ss]tring))?${GAP}(?::-|=>|(?:::?|[?+]|\?\?|\|\|)?=(?!=)|:(?!:)(?:\*\*(?=\s))?|>)${GAP}`,
  String.raw`[ \t]`,
];
// Punctuation belongs to a bare value, unless it starts a command, a closing tag or a field.
const BARE = String.raw`(?:[^\s"'\x60;&|<]|[|<"'](?=\w)|&(?=[^\s&>])|;(?=\w)(?![\w ]{1,30}=))`;
const VALUES = [
  String.raw`\\"[^"\n]{1,2000}"|"(?:[^"\\\n]|\\.){1,2000}"|"[^"\n]{1,2000}"|'[^'\n]{1,2000}'|\x60[^\x60\s]{1,2000}\x60`,
  // A quote that is never closed
  String.raw`["'][\w+/-]{8,2000}(?=\s|$)`,
  String.raw`(?:[^\s"'\x60;&|<]|(?<=[A-Z]=)&(?=\w))${BARE}{0,200}`,
];
/** A bare value is judged by its start. The rest is read only if it is a secret. */
const REST_OF_VALUE = new RegExp(`${BARE}{0,8000}`, 'y');
const SIGN_AND_VALUE = new RegExp(`(${SIGNS.join('|')})(${VALUES.join('|')})`, 'y');

// $OTHER, <placeholder>, a list, a number or a switch
const NO_VALUE =
  /^(?:(?:\$(?!\d[a-z])|[<[{(]).*|[-=>]{1,3}|%[a-z]|-?\d{1,6}|true|false|null|none),?$/is;
// In code and prose, what follows `token:` or `token = ` is mostly a name, a call or a word.
const WORD_OR_CODE = /^[a-z_]+[\w.]*(?:[([,)]|<[\w.]{1,40}[<>,[])|^[a-z_.:]+[,.:]?$/i;
const TYPE_OR_STATE =
  /^(?:str(?:ing)?|secretstr|text|bytes|number|boolean|any|unknown|undefined|required|optional|missing|invalid|incorrect|expired|unset|empty|present|found|set|configured|environment|permission|authentication)$/i;
/** Words joined as in a path, a script or a test: src/auth2/login, parses_1 */
const JOINED_WORDS = /^(?:[a-z]{0,15}\d{0,2}[/_.:-]){1,12}[a-z]{0,15}\d{0,2}$/;
const LETTERS_AND_DIGITS = /^(?=.*\d)(?=.*[a-z])[\w+/=!@#%^&*~-]{8,}$/i;
const END_OF_LINE = /^(?:[ \t]*(?:[\r\n#]|$)|["'`]|\\n)/;
/** Punctuation alone, a version or a range of them, or one of fetch's credential modes. */
const NOT_A_SECRET =
  /^(?:[^\p{L}\p{N}]{1,3}|\*+|[=^~]?v?\d{1,3}(?:\.[\dx]{1,3}){1,2}|include|omit|same-origin),?$/u;
/** A parser's token is a piece of the source: Unexpected token: 'else' */
const PARSERS_WORD = /\b(?:(?:un)?expected|unknown|unrecogni[sz]ed|illegal) $/i;
/** A sentence about a flag: --token requires a value */
const PROSE =
  /^(?:a[nst]|and|or|to|is|in|if|for|was|not|must|cannot|requires|needs|option|flag|argument|instead)$/;

type Assignment = {
  /** The few characters on either side. */
  before: string;
  after: string;
  name: string;
  sign: string;
  /** Without its quotes. */
  value: string;
  isQuoted: boolean;
};

export function redactAssignments(text: string): string {
  if (!NAME_CUE.test(text)) return text;
  let [result, done] = ['', 0];
  for (const { 0: name, index } of text.matchAll(SUSPECT_NAME)) {
    if (index < done) continue;
    SIGN_AND_VALUE.lastIndex = index + name.length;
    const [, sign = '', found] = SIGN_AND_VALUE.exec(text) ?? [];
    if (!found) continue;
    const before = text.slice(Math.max(0, index - 15), index);
    const isQuoted = /^\\?["'`]/.test(found);
    // In a URL's query, `&` starts the next parameter.
    const written = !isQuoted && /[^&\s][?&]$/.test(before) ? found.replace(/&.*/, '') : found;
    const end = index + name.length + sign.length + written.length;
    const value = isQuoted ? written.replace(/^\\?.|\\?["'`]$/g, '') : written;
    const after = text.slice(end, end + 9);
    if (!written || !isSecret({ before, name, sign, value, isQuoted, after })) continue;
    result += text.slice(done, index) + name + sign + (isQuoted ? `"${SECRET}"` : SECRET);
    REST_OF_VALUE.lastIndex = end;
    done =
      !isQuoted && written === found && REST_OF_VALUE.test(text) ? REST_OF_VALUE.lastIndex : end;
  }
  return result + text.slice(done);
}

/** Whether an argument's name, such as `password`, marks its whole value as a secret. */
export function isSecretName(name: string): boolean {
  if (name === 'PWD' || NOT_A_SECRET_NAME.test(name)) return false;
  const stem = name.replace(QUALIFIER, '');
  return SECRET_NAME.test(stem) || CAPITAL_NAME.test(stem) || CAPITAL_NAME.test(name);
}

function isSecret(assignment: Assignment): boolean {
  const { before, name, sign, value, isQuoted } = assignment;
  if (NOT_A_SECRET.test(value)) return false;
  if (name === 'token' && sign.startsWith(':') && PARSERS_WORD.test(before))
    return value.length > 15 || looksRandom(value);
  if (!isSecretName(name)) return isSecretDespiteName(assignment);
  if (/:[^v]*\n[ \t]+$/.test(sign)) return looksRandom(value);
  if (NO_VALUE.test(value)) return isPasswordDespiteShape(assignment);
  if (/value/i.test(sign)) return true;
  // define('DB_PASSWORD', '…'), but not a list of names
  if (/,\s*$/.test(sign))
    return (
      /\( ?\\?["'`]$/.test(before) &&
      (isCapitals(name) ? !/^[A-Z_]+$/.test(value) : looksRandom(value))
    );
  if (sign.trim() === '') {
    if (before.endsWith('/') || value.startsWith('-') || PROSE.test(value)) return false;
    // A flag's value, SQL's PASSWORD '…', or a mix of letters and digits
    return name.startsWith('--') || (isQuoted && /^password$/i.test(name)) || looksRandom(value);
  }
  if (isQuoted) return true;
  // A script or a place in a file: token:refresh-all, src/token:12:5
  const isScript = (): boolean => JOINED_WORDS.test(value) && !/pass|key/i.test(name);
  if (sign === ':' && (before.endsWith('/') || isScript())) return false;
  if (!WORD_OR_CODE.test(value)) return true;
  if (/^(?:=|:-|>)$/.test(sign)) return isCapitals(name) || !/[([,)]/.test(value);
  return isPlainWordSecret(assignment);
}

function isSecretDespiteName({ name, sign, value, isQuoted }: Assignment): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, '_');
  if (!DOUBTFUL_NAME.test(words) || NOT_A_SECRET_NAME.test(words) || !/[:=]/.test(sign))
    return false;
  if (!/^pass$/i.test(name)) return !/[_-]id$/i.test(words) && looksRandom(value);
  // Test runners print `PASS: TestLogin2`, and code has `ok ? 'pass' : 'fail'`.
  const isField = isQuoted && !/^['"] :/.test(sign);
  const isAssigned = sign === '=' || isField || (looksRandom(value) && !/test/i.test(value));
  return isAssigned && !NO_VALUE.test(value);
}

/** A password can be all digits, or start with a bracket that never closes. */
function isPasswordDespiteShape({ name, sign, value, isQuoted }: Assignment): boolean {
  // A variable's name is in one case, and a placeholder has no digits.
  const inner = value.replace(/^[$<[{(]|[>\]})]$/g, '');
  if (isQuoted && looksRandom(inner) && /[a-z]/.test(inner) && /[A-Z]/.test(inner)) return true;
  if (!/pass(?:w(?:or)?d)?$/i.test(name) || !/[:=]/.test(sign)) return false;
  return /^\d{4,6}$/.test(value) || (/^[<[{(]/.test(value) && looksRandom(value.slice(1)));
}

/** `DB_PASSWORD: opensesame`, but not `password: string` or `API_TOKEN: unbound variable`. */
function isPlainWordSecret({ name, value, after }: Assignment): boolean {
  if (!/^[a-z_]+$/i.test(value) || TYPE_OR_STATE.test(value)) return false;
  const endsLine = END_OF_LINE.test(after);
  if (isCapitals(name)) return !/^[A-Z]+_[A-Z_]+$/.test(value) && (endsLine || value.length >= 10);
  // In code, `self.password = password` and `secret: clientSecret` name a variable.
  const isVariable =
    name.toLowerCase().includes(value.toLowerCase()) ||
    (/pass/i.test(name) ? /^[a-z]+[A-Z]|[Pp]ass.*_|_pass|^Pass/.test(value) : /[A-Z_]/.test(value));
  return endsLine && !isVariable && value.length >= 6 && /pass|secret|key/i.test(name);
}

function looksRandom(value: string): boolean {
  return LETTERS_AND_DIGITS.test(value) && !JOINED_WORDS.test(value);
}

function isCapitals(name: string): boolean {
  return !/[a-z]/.test(name);
}
