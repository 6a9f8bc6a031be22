# The real coding agents, and a way to run them that cannot reach their makers' servers.

agent_packages=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  @github/copilot@1.0.102
  @google/gemini-cli@0.72.0
)

agent_versions=$(cksum <<<"${agent_packages[*]}" | cut -d ' ' -f 1)
export AGENTS_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/harnessmith-agents/$agent_versions

install_agents() {
  install_packages iproute2
  # An interrupted install leaves node_modules behind, so that is no sign of a whole one.
  [ ! -e "$AGENTS_DIR/installed" ] || return 0
  mkdir -p "$AGENTS_DIR"
  npm install --prefix "$AGENTS_DIR" --ignore-scripts --no-audit --no-fund "${agent_packages[@]}"
  touch "$AGENTS_DIR/installed"
}

# Runs a command in a network that has only loopback.
offline() {
  local namespaces=(--net)
  [ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
  unshare "${namespaces[@]}" sh -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"' sh "$@"
}
