# Installs the package as a user would, outside the checkout, and runs it.

# Takes the command that starts it.
try_installed() (
  local home pid port
  home=$(mktemp -d) port=$(free_port)
  trap 'rm -rf "$home"' EXIT
  cp -r examples "$home"
  cd "$home/examples/shop"
  git init -q
  isolated=(env -i PATH="$PATH" HOME="$home" PORT="$port")

  "${isolated[@]}" "$@" scan ../sessions | grep 'run `pnpm test`, not `npm test`' >/dev/null
  "${isolated[@]}" "$@" init --agent claude-code >/dev/null
  grep -q 'harnessmith hook' .claude/settings.json

  "${isolated[@]}" "$@" serve >"$home/log" &
  pid=$!
  trap 'kill "$pid" 2>/dev/null || true; rm -rf "$home"' EXIT
  curl -fs --retry 60 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$port/healthz" >/dev/null
  # This page reads app.yml, which the package must bring.
  curl -fs -d publicUrl=https://smith.example "$(grep -o 'http\S*setup\S*' "$home/log")" | grep 'Continue to GitHub' >/dev/null

  # The small package, from that server, while nothing answers at the registry's address.
  "${isolated[@]}" npm_config_prefix="$home/small" npm_config_registry="http://127.0.0.1:$(free_port)" \
    npm install --global --allow-remote=all "http://127.0.0.1:$port/client.tgz" >/dev/null
  "${isolated[@]}" "$home/small/bin/harnessmith" scan ../sessions | grep 'run `pnpm test`, not `npm test`' >/dev/null
  kill "$pid" && wait "$pid"
)

# Runs one of the README's commands. The variables change only where npm installs, and how fast.
install_into() {
  local prefix=$1 output status=0
  shift
  output=$(npm_config_prefix=$prefix npm_config_prefer_offline=true npm_config_audit=false \
    npm_config_loglevel=warn "$@" 2>&1) || status=$?
  if [ "$status" != 0 ] || grep -q EBADENGINE <<<"$output"; then
    printf '%s\n`%s` failed, or warned of an engine, on Node %s.\n' "$output" "$*" "$(node --version)" >&2
    return 1
  fi
}

check_installs() {
  local folder
  folder=$(mktemp -d)

  # The install uses no lock file for what it leaves, so a dependency's new release can fail it.
  echo 'From a git URL, through the packed file, and the small package from its server'
  mkdir "$folder/source"
  git ls-files -z | xargs -0 cp --parents -t "$folder/source"
  git -C "$folder/source" init -q
  git -C "$folder/source" add .
  git -C "$folder/source" -c user.name=CI -c user.email=ci@example.invalid commit -qm Snapshot
  (cd "$folder" && install_into "$folder/cloned" \
    sh -c 'npm pack --allow-git=all "$0" && npm install --global ./harnessmith-0.2.0.tgz' "git+file://$folder/source")
  try_installed "$folder/cloned/bin/harnessmith"

  echo 'In a clone'
  (cd "$folder/source" && install_into "$folder/unused" npm ci --dry-run --ignore-scripts)
  rm -rf "$folder"
}
