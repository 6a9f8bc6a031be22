#!/usr/bin/env bash
# The steps of the GitHub Action. action.yml passes the inputs as variables.
set -euo pipefail
harnessmith=(node "$GITHUB_ACTION_PATH/dist/cli/main.js")

# A stranger's comment must not cost a build. `run` checks the access again, by the person's id.
if [ "$GITHUB_EVENT_NAME" = issue_comment ]; then
  access=$(curl -gsS -H @- "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$COMMENTER/permission" \
    -H 'X-GitHub-Api-Version: 2022-11-28' <<<"Authorization: Bearer $INPUT_TOKEN")
  if ! grep -qE '"permission": *"(admin|write)"' <<<"$access"; then
    echo "I did nothing. The comment's author has no write access." | tee -a "$GITHUB_STEP_SUMMARY"
    exit
  fi
fi

# Other packages' install scripts do not run, and the build gets no secret.
[ -f "${harnessmith[1]}" ] || (
  cd "$GITHUB_ACTION_PATH"
  unset "${!INPUT_@}"
  npm ci --ignore-scripts --no-audit --no-fund --loglevel error
  npm run build --silent
)

# The output quotes logs, in which the runner would obey a line such as `::add-mask::`.
pause=$(node -p 'crypto.randomUUID()')
echo "::stop-commands::$pause"
trap 'echo "::$pause::"' EXIT

flags=()
[ -z "$INPUT_ANTHROPIC_API_KEY" ] || { export ANTHROPIC_API_KEY=$INPUT_ANTHROPIC_API_KEY && flags+=(--model); }
[ -z "$INPUT_MODEL_ID" ] || flags+=(--model --model-id "$INPUT_MODEL_ID")
case "${INPUT_DRY_RUN,,}" in
true) flags+=(--dry-run) ;;
false | '') ;;
*) echo 'error: The input dry-run must be true or false.' >&2 && exit 2 ;;
esac
GH_TOKEN=$INPUT_TOKEN "${harnessmith[@]}" run "${flags[@]}"
