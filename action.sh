#!/usr/bin/env bash
# The steps of the GitHub Action. action.yml passes the inputs as variables.
# It must run in bash 3.2, which is what macOS has.
set -euo pipefail

fail() { echo "error: $1" >&2 && exit 2; }
do_nothing() { echo "I did nothing. $1" | tee -a "$GITHUB_STEP_SUMMARY" && exit; }
ask_github() {
  curl -gsS -H @- -H 'X-GitHub-Api-Version: 2022-11-28' "${@:2}" \
    "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" <<<"Authorization: Bearer $INPUT_TOKEN"
}

# The checkout may be missing, or be a pull request's, which can lack words that must be redacted.
fetch_settings() {
  mkdir "$1/.github"
  for path in .github/harnessmith.y{,a}ml; do
    status=$(ask_github "contents/$path" -o "$1/answer" -w '%{http_code}')
    case $status in
    200) node -e 'process.stdout.write(JSON.parse(fs.readFileSync(0)).content, "base64")' <"$1/answer" >"$1/$path" ;;
    404) ;;
    *) fail "GitHub answered $status for $path, which may name words to redact, so nothing was sent. The job needs the permission contents: read." ;;
    esac
  done
}

# Installs the named packages alone, with the lock file's versions and hashes, and no install scripts.
install_only() {
  node -e 'const [file, ...names] = process.argv.slice(1);
    const { devDependencies, ...manifest } = require(file);
    const ranges = { ...manifest.dependencies, ...devDependencies };
    manifest.dependencies = Object.fromEntries(names.map((name) => [name, ranges[name]]));
    fs.writeFileSync("package.json", JSON.stringify(manifest))' "$GITHUB_ACTION_PATH/package.json" "$@" &&
    npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
}

# Builds the one command in the current folder. A model's library is loaded only when it is asked.
build() {
  local unused=@anthropic-ai/ needed
  case $model:${MODEL_PROVIDER:-} in
  ?*:bedrock) unused=vertex-sdk ;;
  ?*:vertex) unused=bedrock-sdk ;;
  ?*:*) unused='(bedrock|vertex)-sdk' ;;
  esac
  cp -R "$GITHUB_ACTION_PATH"/{src,prompts,bundle.js,tsconfig.json,package-lock.json} . &&
    install_only rolldown &&
    cp "$GITHUB_ACTION_PATH/package.json" . &&
    needed=$(node bundle.js "$command" | grep -vE "$unused") &&
    install_only $needed
}

case $INPUT_DRY_RUN in
[Tt][Rr][Uu][Ee]) dry_run=--dry-run ;;
[Ff][Aa][Ll][Ss][Ee] | '') dry_run= ;;
*) fail 'The input dry-run must be true or false.' ;;
esac

if [ -n "$INPUT_SERVER" ]; then
  # claude-code-action writes no file if nobody called it, and an empty list if it could not start.
  if [ ! -s "$INPUT_SESSION" ] || cmp -s -- "$INPUT_SESSION" <(printf '[]') 2>/dev/null; then
    do_nothing 'The agent left no session.'
  fi
elif [ -n "$INPUT_SESSION" ]; then
  fail 'The input session needs the input server.'
elif [ "$GITHUB_EVENT_NAME" = issue_comment ]; then
  # A stranger's comment must not cost a build. `run` checks the access again, by the person's id.
  access=$(ask_github "collaborators/$COMMENTER/permission" -w '\n%{http_code}')
  [[ $access =~ (200|404)$ ]] || fail "GitHub answered ${access: -3} when asked for the commenter's access. Check the token."
  grep -qE '"permission": *"(admin|write)"' <<<"$access" || do_nothing "The comment's author has no write access."
fi

if [ -n "$INPUT_SERVER" ]; then command=upload; else command=run; fi
model=${INPUT_ANTHROPIC_API_KEY:+yes}${INPUT_MODEL_ID:+yes}
built=$GITHUB_ACTION_PATH
if [ ! -f "$built/dist/cli/main.js" ]; then
  built=$(mktemp -d "$RUNNER_TEMP/harnessmith-XXXXXX")
  # The build gets no secret.
  (unset ${!INPUT_*} ${!ACTIONS_ID_TOKEN_*} && cd "$built" && build) ||
    fail 'Harnessmith could not be built. The lines above say why.'
fi
harnessmith=(node "$built/dist/cli/main.js")

# The output quotes logs, in which the runner would obey a line such as `::add-mask::`.
pause=$(node -p 'crypto.randomUUID()')
echo "::stop-commands::$pause"
trap 'echo "::$pause::"' EXIT

if [ -n "$INPUT_SERVER" ]; then
  settings=$(mktemp -d "$RUNNER_TEMP/harnessmith-XXXXXX")
  fetch_settings "$settings"
  # After a comment, GITHUB_REF and GITHUB_SHA are the default branch's, so ask the checkout.
  branch=${INPUT_BRANCH:-$(git branch --show-current 2>/dev/null || true)}
  commit=$(git rev-parse --verify -q HEAD 2>/dev/null || true)
  # A dry run prints the session, which does not belong in a log that others can read.
  if [ -n "$dry_run" ]; then exec 3>/dev/null; else exec 3>&1; fi
  "${harnessmith[@]}" upload --server "$INPUT_SERVER" --repo "$settings" --to "$GITHUB_REPOSITORY" \
    --branch "${branch:-${GITHUB_HEAD_REF:-}}" --commit "$commit" $dry_run -- "$INPUT_SESSION" >&3
  exit
fi

flags=(run $dry_run)
[ -z "$INPUT_ANTHROPIC_API_KEY" ] || { export ANTHROPIC_API_KEY=$INPUT_ANTHROPIC_API_KEY && flags+=(--model); }
[ -z "$INPUT_MODEL_ID" ] || flags+=(--model --model-id "$INPUT_MODEL_ID")
GH_TOKEN=$INPUT_TOKEN "${harnessmith[@]}" "${flags[@]}"
