# Postgres and Redis from Debian, on free ports and in a scratch folder, until the script exits.

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Postgres refuses to run as root.
unprivileged() { if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi; }

install_packages() {
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" = installed ] && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

free_port() {
  node -e "const s = net.createServer().listen(0, () => (console.log('' + s.address().port), s.close()))"
}

start_servers() {
  local postgres_port redis_port
  postgres_port=$(free_port) redis_port=$(free_port)
  postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
  servers=$(unprivileged mktemp -d -p /tmp)
  trap stop_servers EXIT

  unprivileged "$postgres_bin/initdb" -D "$servers/pg" -U test -A trust -E UTF8 --no-locale >/dev/null
  unprivileged "$postgres_bin/pg_ctl" -D "$servers/pg" -l "$servers/pg.log" -s -w start \
    -o "-p $postgres_port -k $servers -c listen_addresses=127.0.0.1"
  restart_postgres="$(declare -f unprivileged); unprivileged $postgres_bin/pg_ctl -D $servers/pg -l $servers/pg.log -s -w -m immediate restart"
  redis-server --bind 127.0.0.1 --port "$redis_port" --dir "$servers" --appendonly yes >/dev/null &
  redis_pid=$!

  postgres_url=postgres://test@127.0.0.1:$postgres_port/postgres
  redis_url=redis://127.0.0.1:$redis_port
}

on_servers() {
  TEST_DATABASE_URL=$postgres_url TEST_REDIS_URL=$redis_url TEST_POSTGRES_RESTART=$restart_postgres "$@"
}

stop_servers() {
  [ -z "${redis_pid:-}" ] || { kill "$redis_pid" && wait "$redis_pid"; } || true
  unprivileged "$postgres_bin/pg_ctl" -D "$servers/pg" -s -m immediate stop || true
  rm -rf "$servers"
}
