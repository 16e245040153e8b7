# Starts, finds and signals the processes of a step. The script counts as one, and so does each srun with its helpers.
#
# A step has a folder on each of its nodes, in which task.N has the pid of a task, with a minus once it has exited. All
# that a task starts inherits the folder's path in MUSTER_SLURM_STEP, so that a daemon is found too.

KILL_WAIT=3000
# bash can drop a SIGINT that comes while it waits for a child, so a session sends its srun SIGVTALRM in its place.
INTERRUPT=26

# Runs a function in a process of its own session. Unlike `&`, this does not leave SIGINT and SIGQUIT ignored, which
# dash and busybox cannot undo. The second setsid finds that it leads a group, and so forks.
detach() {
  if [ "$setsid" ]; then
    setsid setsid "$home/node" "$@" 5<&- 9<&-
  else
    ("$home/node" "$@" 5<&- 9<&- <&3 3<&- &) 3<&0
  fi
}

# Becomes a task, with the variables in $exports. The arguments are `setsid` or nothing, the step's folder, the task's
# number, a file of variables, a directory, and the command.
become_task() {
  local prefix="$1" folder="$2" id="$3" file="$4"
  shift 4
  add_exports "MUSTER_SLURM_STEP=$folder/"
  exec env $default_signals -i $prefix "$shell" "$home/task" "$folder" "$id" "$file" "$node_exports$exports" "$@" \
    3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9<&-
}

# Notes that a task has exited.
mark_exited() {
  local pid
  read -r pid <"$1/task.$2" && echo "-$pid" >"$1/task.$2"
}

is_alive() {
  local line
  read -r line <"/proc/$1/stat" && case ${line##*) } in Z*) false ;; esac
}

# Sets $pids to the processes for which a file in /proc matches. The arguments are the file's name, and then grep's.
search_processes() {
  local file="$1" path
  shift
  pids=
  for path in $(set +f; exec grep -ls "$@" /proc/[0-9]*/"$file"); do
    path=${path#/proc/}
    pids="$pids ${path%/*}"
  done
}

# Sets $found to the processes of a step, without the sruns among them, and $exited to its tasks that have exited.
find_processes() {
  local file pid next=
  found='' exited=''
  set +f
  for file in "$1"/task.*; do
    read -r pid <"$file" && case $pid in -*) exited="$exited ${pid#-}" ;; *) is_alive $pid && next="$next $pid" ;; esac
  done
  set -f
  search_processes environ $null_lines -xF "MUSTER_SLURM_STEP=$1/"
  # A job that was submitted from this one may have inherited the mark.
  file=
  for pid in $pids; do file="$file /proc/$pid/environ"; done
  # shellcheck disable=SC2013
  [ "$file" ] && for pid in $(grep $null_lines -lsxF "MUSTER_JOB_ID=$MUSTER_JOB_ID" $file); do
    pid=${pid#/proc/}
    next="$next ${pid%/*}"
  done
  while :; do
    file=
    for pid in $next; do
      is_among $pid "$found" || { [ -d "$home/srun.$pid" ] && [ "$1" != "$home/srun.$pid" ]; } && continue
      found="$found $pid" file="$file|$pid"
    done
    [ "$file" ] || return 0
    search_processes status -E "^PPid:.(${file#|})\$"
    next=$pids
  done
}

# Sends a signal, by number, to all processes of a step on this node.
signal_step() {
  local pid
  [ -d "$1" ] || return 0
  case $2 in 2 | 9 | 15) echo "$2" >"$1/ended" ;; esac
  find_processes "$1"
  [ "$found" ] && [ "$2" = 15 ] && kill -CONT $found
  [ "$found" ] && kill "-$2" $found
  [ "$2" = 9 ] || return 0
  # What has lost both its parent and its variables is still in its task's process group.
  for pid in $exited; do [ -e /proc/$pid ] || kill -KILL -$pid; done
}

# Runs a command for the folder of each step on this node, which becomes its first argument.
for_steps() {
  local command="$1" folder
  shift
  set +f
  for folder in "$home"/step.*; do
    set -f
    [ -d "$folder" ] && "$command" "$folder" "$@"
  done
  return 0
}
