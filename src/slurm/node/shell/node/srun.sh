# srun in a job. It asks the runner for cpus and GPUs, has the nodes start the tasks, and passes on their output.

srun() {
  speaker=srun srun_folder=$home/srun.$$ directory=$PWD appends=
  # containerd ends a command's input once it closes either of its outputs, so both stay open.
  exec 3>&1 8>&2 7>&2 2>/dev/null
  trap end_srun EXIT
  [ "$node" = 0 ] || fail "steps can be started only from the job's first node, and this is $node_name"
  [ -s "$srun_folder/env" ] || fail "cannot write to $srun_folder"
  inherit_options
  read_options "$@"
  size_step
  divide_step
  choose_variables
  refuse_mpi
  open_bell "$srun_folder"
  for number in 1 2 3 10 12 14 15 23 24; do
    # shellcheck disable=SC2064
    trap "signals=\"\$signals $number\"; echo >&9" $number
  done
  trap 'signals="$signals 2"; echo >&9' $INTERRUPT
  await_grant
  number_tasks
  connect_streams
  launch_step
  [ "$has_terminal" ] && { run_on_terminal; signals=; }
  oversee_step
  exit "$highest"
}

end_srun() {
  [ "$input_copier" ] && kill -KILL "$input_copier"
  if [ "$has_asked" ]; then tell 0 free $$; else rm -rf "$srun_folder"; fi
}

await_grant() {
  local asked_at has_said=
  join_commas $required
  set -- "${joined:-,}"
  join_commas $excluded
  has_asked=yes
  tell 0 ask $$ "${overlaps:-0}" "$1" "${joined:-,}" $shares
  read_clock
  asked_at=$now
  until read -r step layout <"$srun_folder/grant"; do
    [ -e "$home/stopping" ] || [ ! -d "$srun_folder" ] && cannot_create "Job/step already completing or completed"
    for number in $signals; do
      case $number in 1 | 2 | 3 | 15) say "Cancelled pending job step with signal $number"; exit 1 ;; esac
    done
    if [ "$now" -gt $((asked_at + 400)) ] && [ -z "$has_said$is_quiet" ]; then
      say "Job $job_id step creation temporarily disabled, retrying (Requested nodes are busy)"
      has_said=yes
    fi
    await 5
  done
  [ -z "$has_said" ] || say "Step created for job $job_id"
}

# Settles where the tasks' streams lead. A file that is one for the whole step is opened here.
connect_streams() {
  output_of=all error_of=all input_to=all
  [ "$has_terminal" ] && step_output=0 step_error=0 step_input=none
  case $step_output in
    '' | all) ;;
    none) output_of=none ;;
    *[!0-9]*) if is_for_each "$step_output"; then task_output=$step_output; else open_step_output "$step_output"; exec >>"$path"; fi ;;
    *) output_of=$step_output ;;
  esac
  case $step_error in
    '') error_of=$output_of task_error=$task_output; [ -z "$path" ] || exec 7>&1 ;;
    all) ;;
    none) error_of=none ;;
    *[!0-9]*) if is_for_each "$step_error"; then task_error=$step_error; else open_step_output "$step_error"; exec 7>>"$path"; fi ;;
    *) error_of=$step_error ;;
  esac
  case $step_input in
    '' | all) ;;
    none) input_to=none ;;
    *[!0-9]*)
      expand_pattern "$step_input"
      if is_for_each "$step_input"; then task_input=$step_input input_to=none
      elif [ -r "$path" ]; then exec <"$path"
      else fail "Could not open stdin file $path"
      fi ;;
    *) input_to=$step_input ;;
  esac
  # shellcheck disable=SC3013
  [ /proc/self/fd/0 -ef /dev/null ] || [ ! -e /proc/self/fd/0 ] && input_to=none
  # A single reader on this node takes srun's own input. For any others it is copied to a file.
  [ "$input_to" = all ] && [ "$task_count" = 1 ] && input_to=0
  [ "$input_to" = none ] || is_among "$input_to" "$ids_0" || copies_input=yes
  is_one_file 7 && is_merged=yes
  [ "$task_count" = 1 ] || [ "$is_unbuffered" ] || has_whole_lines=yes
}

open_step_output() {
  expand_pattern "$1"
  prepare_output || fail "Could not open $path: $problem"
}

launch_step() {
  local at kind
  if [ "$step_nodes" = ' 0' ]; then box=$home/box.$step; else box=$mailbox/$step; fi
  mkdir "$box" && cat "$srun_folder/env" >"$box/env" || fail "cannot write to $box"
  mask=$(umask)
  limits=$(for kind in c l n s; do printf 'ulimit -S -%s ' $kind; ulimit -S -$kind; done)
  describe_step
  {
    print_variables srun_folder layout task_count directory command mask limits step_exports is_exact gpus_per_task \
      tasks_per_gpu has_labels has_whole_lines has_terminal is_merged appends task_output task_error task_input \
      output_of error_of input_to copies_input
    for at in $step_nodes; do print_variables "ids_$at"; done
  } >"$box/spec" || fail "cannot write to $box"
  : >"$box/in"
  : >"$box/in.end"
  for at in $step_nodes; do
    for kind in status out err; do : >"$box/$at.$kind"; done
    if [ $at = 0 ]; then
      mkdir "$home/step.$step"
      mkfifo "$home/step.$step/bell"
      # The runner may have begun to stop the job since it granted this step.
      [ -e "$home/stopping" ] && echo 15 >"$home/step.$step/ended"
      detach run_tasks "$step"
    else
      tell $at start "$step"
      [ -e "$home/stopping" ] && tell $at signal "$step" 15
    fi
  done
  [ "$copies_input" ] && copy_input
}

# The limit is in blocks, which are 512 bytes in some shells and 1,024 in bash.
copy_input() {
  local blocks=2097152
  [ "$BASH_VERSION" ] && blocks=1048576
  {
    (
      trap '' HUP USR1 USR2 ALRM TERM XCPU
      ulimit -f $blocks
      exec cat <&6 >>"$box/in" 6<&- 7>&- 8>&- 9<&-
    ) &
  } 6<&0
  input_copier=$!
}

# The first task stays in srun's session and group, so that the terminal is its own. What is typed is for it alone.
run_on_terminal() (
  trap : INT QUIT
  open_step "$step"
  # A person may start mpirun there, which passes on what it inherits.
  task=0 local_id=0 step_exports="${step_exports}unset PMI_FD PMIX_NAMESPACE$NEWLINE"
  run_task ''
  report drained
)
