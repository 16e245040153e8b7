# A process sleeps until its bell rings, and then looks at all that may have changed. A bell is a named pipe in the
# process's folder. No bell reaches another node, so files that other nodes write are polled.

open_bell() { mkfifo "$1/bell" && exec 9<>"$1/bell"; }
ring() { echo 1<>"$1/bell"; }

# Sets $now, in hundredths of a second, by a clock that nobody sets.
read_clock() {
  read -r now _ </proc/uptime
  now=$((${now%.*} * 100 + 1${now#*.} - 100))
}

# Waits for the bell, a trapped signal, or so many seconds. With no argument it waits longer the more often it has
# since $idle was 0.
await() {
  idle=$((idle + 1))
  if [ "$1" ]; then :
  elif [ $idle -le 10 ]; then set -- 0.02
  elif [ $idle -le 25 ]; then set -- 0.1
  elif [ $idle -le 60 ]; then set -- 0.25
  elif [ $idle -le 120 ]; then set -- 0.5
  else set -- 1
  fi
  # `read -t` starts no process, but dash lacks it, and older shells take only whole seconds.
  # bash takes fractions, and needs them: if a trapped signal comes as its timer ends, its next `wait` may never return.
  # shellcheck disable=SC3045,SC3028
  if [ "$has_timed_read" ] && { is_number "$1" || [ "${BASH_VERSINFO:-0}" -ge 4 ]; }; then
    read -r -t "$1" _ <&9
  else
    await_with_timer "$1"
  fi
  read_clock
}

await_with_timer() {
  local timer listener
  sleep "$1" &
  timer=$!
  { read -r _ <&9; kill -KILL $timer; } &
  listener=$!
  wait $timer || kill -KILL $timer
  kill -KILL $listener
  wait $timer $listener
}

# Sets $grown to those of a folder's files whose sizes have changed since the last call.
find_grown() {
  local before="$sizes" entry
  # NFS shows what another machine has written only once the file is opened again.
  sizes=$(cd "$1" && shift && for entry; do true <"$entry"; done && exec stat -L -c %n:%s "$@")
  grown=
  [ "$sizes" = "$before" ] && return
  for entry in $sizes; do
    [ "${entry#*:}" = 0 ] || contains "$NEWLINE$before$NEWLINE" "$NEWLINE$entry$NEWLINE" || grown="$grown ${entry%:*}"
  done
}

# Copies a growing file from standard input, each time that a line comes on descriptor 4, until the line is "end". If
# its reader goes, it runs the given command.
follow() {
  local word
  while read -r word <&4; do
    cat || "${@:-true}"
    [ "$word" != end ] || return 0
  done
}

# Sets $order to the next whole line of the file that is open as descriptor 5.
next_order() {
  local piece
  if read -r piece <&5; then
    order=$unfinished$piece unfinished=
  else
    unfinished=$unfinished$piece
    false
  fi
}

# Adds a line to a file that another process waits for. That one would wait for ever if the disk is full, so the runner
# is then told by an empty file, which takes no space.
post() {
  { echo "$2" || { true >"$home/full"; ring "$home"; }; } >>"$1"
}

# Gives an order to a node's runner. Only the first node does so, since NFS cannot append from two machines.
tell() {
  local to="$1"
  shift
  if [ "$to" = 0 ]; then
    post "$home/orders" "$*" && ring "$home"
  else
    post "$mailbox/orders.$to" "$*"
  fi
}
