# shellcheck shell=bash
# How a test says what should hold, in the guest or on the host.
patience=120

# A test on the host redefines this, since it outlives its guest.
has_node_died() { false; }

# eventually WHAT COMMAND...
eventually() {
  local what=$1 deadline=$((SECONDS + patience)) last
  until last=$("${@:2}" 2>&1); do
    if ((SECONDS > deadline)) || has_node_died; then
      echo "FAILED: $what"
      echo "$last"
      exit 1
    fi
    sleep 0.3
  done
  echo "ok: $what"
}

# check WHAT COMMAND...
check() {
  "${@:2}" || { echo "FAILED: $1" && exit 1; }
  echo "ok: $1"
}
