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
  kill "$pid" && wait "$pid"
)

check_installs() {
  local folder
  folder=$(mktemp -d)
  local quietly=(--no-audit --no-fund --prefer-offline --loglevel error)

  echo 'From the tarball'
  npm pack --silent --ignore-scripts --pack-destination "$folder" >/dev/null
  npm install --global --prefix "$folder/packed" "${quietly[@]}" "$folder"/*.tgz
  try_installed "$folder/packed/bin/harnessmith"

  echo 'From a git URL'
  mkdir "$folder/source"
  git ls-files -z | xargs -0 cp --parents -t "$folder/source"
  git -C "$folder/source" init -q
  git -C "$folder/source" add .
  git -C "$folder/source" -c user.name=CI -c user.email=ci@example.invalid commit -qm Snapshot
  mkdir "$folder/project"
  echo '{}' >"$folder/project/package.json"
  (cd "$folder/project" && npm install "${quietly[@]}" "git+file://$folder/source")
  try_installed "$folder/project/node_modules/.bin/harnessmith"
  rm -rf "$folder"
}
