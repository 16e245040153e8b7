# What clients outside the job ask of a node, through exec.

requeue() {
  speaker=scontrol
  exec 8>&2
  [ "$has_script" ] || fail "Only batch jobs are accepted or processed for job $job_id"
  [ "$may_requeue" ] || fail "Requested operation is presently disabled for job $job_id, which has --no-requeue"
  [ -e "$home/stopping" ] && ! grep -q REQUEUE "$home/stopping" && fail "job $job_id is being stopped already"
  echo yes >>"${mailbox:-$home}/requeue" && ring "$home"
}

signal() { tell 0 signal_job "$1" "$2"; }

# A session lasts as long as its client's connection, and ends what the client has started. With the argument `holds`,
# that is the job too.
#
# It prints its pid and the job's nodes once they are ready. The first line of its input is commands that set the
# client's variables, as base64. Then come lines "signal NUMBER", for the client's srun, and "release CODE".
session() {
  local folder="$home/session.$$" word value
  # containerd ends a command's input once it closes either of its outputs, so both stay open.
  exec 8>&2 2>/dev/null
  trap 'signal_session 15; rm -rf "$folder"' EXIT
  trap 'exit 129' HUP TERM PIPE
  [ "$1" = holds ] && tell 0 hold $$
  mkdir "$folder"
  read -r value || exit
  until [ -e "$home/ready" ]; do [ -d "$folder" ] && sleep 0.1 || exit; done
  { cat "$home/job.env"; printf '%s\n' "$value" | base64 -d; } >"$folder/env"
  echo $$ $names
  while read -r word value; do
    is_number "$value" || continue
    case $word in
      signal) signal_session "$value" ;;
      release) [ "$1" = holds ] && tell 0 release "$value"; exit 0 ;;
    esac
  done
}

signal_session() {
  local pid
  echo "$1" >"$folder/ended"
  [ "$1" = 2 ] && set -- $INTERRUPT
  read -r pid <"$folder/task.0" && [ -d "$home/srun.$pid" ] && kill "-$1" "$pid"
}

# Takes the pid of a session, a directory, and srun's arguments.
session_srun() {
  local folder="$home/session.$1" directory="$2"
  shift 2
  umask "$job_mask"
  [ "$TERM" ] && add_exports "TERM=$TERM"
  become_task '' "$folder" 0 "$folder/env" "$directory" "$home/bin/srun" "$@"
}
