// What the commands say and do in each state of a job or a node. The forms are those of the real Slurm.
import { expect, test } from "vitest";
import { site } from "./site.ts";

test("squeue --start gives the likely start once there is one, and says so", async () => {
  const muster = await site();
  await muster.sbatch("-N2 -c4 -t 60", "-N2 -c4 -t 60", "-N2 -c4 -t 60");
  await muster.shows(`
    $ squeue --start -o %i|%S
    JOBID|START_TIME
    2|2030-01-01T01:00:00
    3|2030-01-01T02:00:00`);
  await muster.pass(600);
  await muster.finish(1);
  await muster.shows(`
    $ squeue --start -o %i|%S
    JOBID|START_TIME
    3|2030-01-01T00:20:00
    squeue: START_TIME is the likely start, from past run times; -O StartByLimits gives that from time limits
    $ squeue --start -h -O LikelyStart:20,StartByLimits:19
    2030-01-01T00:20:00 2030-01-01T01:10:00`);
});

test("each way to wait has Slurm's reason", async () => {
  const muster = await site();
  await muster.queue("small", { max: { cpu: 1 } });
  await muster.queue("fair", { perUser: { maxRunningJobs: 1 } });
  await muster.sbatch("-H", "-d afterok:1,afterany:1", "-p small", "-p small", "-p fair", "-p fair", "-a 1-4%1");
  await muster.sbatch("-N2 -c4 -t 10", "-H -a 0-20:2", "-d afterok:7");
  await muster.shows(`
    $ squeue -S i -o %i|%t|%R|%E
    JOBID|ST|NODELIST(REASON)|DEPENDENCY
    1|PD|(JobHeldUser)|(null)
    2|PD|(Dependency)|afterok:1(unfulfilled),afterany:1(unfulfilled)
    3|R|n1|(null)
    4|PD|(QOSResourceLimit)|(null)
    5|R|n1|(null)
    6|PD|(AssociationResourceLimit)|(null)
    7_1|R|n1|(null)
    7_[2-4%1]|PD|(JobArrayTaskLimit)|(null)
    11|PD|(Resources)|(null)
    12_[0-20:2]|PD|(JobHeldUser)|(null)
    23|PD|(Dependency)|afterok:7_*(unfulfilled)
    $ squeue -h -t PD -p small,fair -O JobID:4,State:.8,Reason:.30
    6    PENDING      AssociationResourceLimit
    4    PENDING              QOSResourceLimit
    $ sacct -XnP -o JobID,State,Reason,NodeList,Start
    3|RUNNING|None|n1|2030-01-01T00:00:00
    4|PENDING|QOSResourceLimit|None assigned|Unknown
    5|RUNNING|None|n1|2030-01-01T00:00:00
    6|PENDING|AssociationResourceLimit|None assigned|Unknown
    7_1|RUNNING|None|n1|2030-01-01T00:00:00
    7_[2-4%1]|PENDING|JobArrayTaskLimit|None assigned|Unknown
    11|PENDING|Resources|None assigned|Unknown
    $ sacct -XnP -j 1,2 -o JobID,State,Reason,Eligible,Timelimit
    1|PENDING|JobHeldUser|Unknown|Partition_Limit
    2|PENDING|Dependency|Unknown|Partition_Limit`);
});

test("each way to end has Slurm's state and exit code", async () => {
  const muster = await site();
  await muster.sbatch("", "", "", "", "-t 1", "", "-H", "-d afterok:2", "");
  await muster.pass(5);
  await muster.finish(1, { exitCode: 0, usage: { cpuSeconds: 1.5, peakMemory: 5_000_000 } });
  await muster.finish(2, { exitCode: 3 });
  await muster.finish(3, { exitCode: 139 });
  await muster.finish(4, { exitCode: 137, reason: "OOMKilled" });
  await muster.finish(9, { reason: "Refused", message: "no such image" });
  await muster.run("scancel 6 7");
  await muster.pass(65);
  await muster.shows(`
    $ squeue -h
    $ squeue -h -t all -S i -O JobID:2,StateCompact:4,exit_code:6,TimeUsed:5,ReasonList:0
    1 CD  0     0:05 n1
    2 F   768   0:05 (NonZeroExitCode)
    3 F   35584 0:05 (NonZeroExitCode)
    4 OOM 125   0:05 (OutOfMemory)
    5 TO  15    1:00 (TimeLimit)
    6 CA  15    0:05 n2
    7 CA  0     0:00 │
    8 CA  0     0:00 │
    9 F   256   0:05 (JobLaunchFailure)
    $ sacct -nP -j 1,2,3,4,5,6,7,8,9 -o JobID,State,ExitCode,Elapsed
    1|COMPLETED|0:0|00:00:05
    1.batch|COMPLETED|0:0|00:00:05
    2|FAILED|3:0|00:00:05
    2.batch|FAILED|3:0|00:00:05
    3|FAILED|11:0|00:00:05
    3.batch|FAILED|11:0|00:00:05
    4|OUT_OF_MEMORY|0:125|00:00:05
    4.batch|OUT_OF_MEMORY|0:125|00:00:05
    5|TIMEOUT|0:0|00:01:00
    5.batch|CANCELLED|0:15|00:01:00
    6|CANCELLED by UID|0:0|00:00:05
    6.batch|CANCELLED|0:15|00:00:05
    7|CANCELLED by UID|0:0|00:00:00
    8|CANCELLED|0:0|00:00:00
    9|FAILED|1:0|00:00:05
    9.batch|FAILED|1:0|00:00:05
    $ sacct -nP -j 1 -o JobID,TotalCPU,MaxRSS,ReqMem,AllocTRES
    1|00:01.500||100M|billing=1,cpu=1,mem=100M,node=1
    1.batch|00:01.500|4883K||cpu=1,mem=100M,node=1
    $ sacct -XnP -s F,TO -S 2030-01-01 -E now -o JobID
    2
    3
    5
    9
    $ squeue -h -j 1
    $ scancel -v 1
    scancel: Terminating job 1
    scancel: error: Kill job error on job id 1: Job/step already completing or completed
    $ scontrol hold 1
    Job has already finished for job 1
    [1]`);
  await muster.pass(301);
  await muster.shows(`
    $ squeue -h -t all
    $ squeue -h -j 1
    slurm_load_jobs error: Invalid job id specified
    [1]
    $ sacct -XnP -j 1 -o State
    COMPLETED`);
});

test("a job that loses its nodes waits again, and its earlier attempts are duplicates", async () => {
  const muster = await site();
  await muster.queue("default", { maxPriority: 9 });
  await muster.queue("owner", { min: { cpu: 8 } });
  await muster.sbatch("-N2 -c4");
  await muster.pass(10);
  muster.cluster.lingers = true;
  await muster.sbatch("-p owner -c4");
  await muster.shows(`
    $ squeue -h -S i -o %i|%T|%r
    1|PENDING|BeginTime
    2|PENDING|Resources`);
  muster.cluster.lingers = false;
  await muster.finish(1, { exitCode: 143 });
  await muster.shows(`
    $ squeue -h -S i -O JobID:2,State:8,RestartCnt:2,ReasonList:0
    1 PENDING 1 (Resources)
    2 RUNNING 0 n1`);
  await muster.finish(2);
  await muster.pass(10);
  await muster.finish(1, { exitCode: 213 });
  await muster.pass(10);
  await muster.finish(1, { reason: "NodeFault" });
  await muster.pass(60);
  await muster.shows(`
    $ sacct -DXnP -j 1 -o State,Start,End,NodeList
    PREEMPTED|2030-01-01T00:00:00|2030-01-01T00:00:10|n[1-2]
    REQUEUED|2030-01-01T00:00:10|2030-01-01T00:00:20|n[1-2]
    NODE_FAIL|2030-01-01T00:00:20|2030-01-01T00:00:30|n[1-2]
    RUNNING|2030-01-01T00:00:31|Unknown|n[1-2]
    $ sacct -XnP -j 1 -o State
    RUNNING
    $ squeue -h -O State:8,RestartCnt:2,TimeUsed:0
    RUNNING 3 0:59`);
  await muster.finish(1, { reason: "Lost" });
  await muster.pass(60);
  expect(await muster.run("squeue -h -O State:8,RestartCnt:0")).toBe("RUNNING 4");
  await muster.run("scancel 1");
  await muster.sbatch("--no-requeue");
  await muster.finish(3, { reason: "Lost" });
  await muster.shows(`
    $ sacct -XnP -j 3 -o State,ExitCode
    NODE_FAIL|0:0`);
});

test("a job that is being stopped is COMPLETING, and a suspended one SUSPENDED", async () => {
  const muster = await site();
  await muster.sbatch("", "");
  await muster.admin.suspend("2");
  await muster.pass();
  muster.cluster.lingers = true;
  await muster.shows(`
    $ scancel 1
    $ squeue -h -S i -o %i|%t|%T
    1|CG|COMPLETING
    2|S|SUSPENDED
    $ sacct -XnP -o JobID,State
    1|CANCELLED by UID
    2|SUSPENDED`);
});

test("an array has a line for each element that has started, and one for those that wait", async () => {
  const muster = await site();
  await muster.sbatch("-a 1-9%2");
  await muster.finish("1_1", { exitCode: 4 });
  await muster.finish("1_2", { exitCode: 213 });
  await muster.shows(`
    $ scancel 1_3 1_[7-8]
    $ squeue -h -o %i|%A|%F|%K|%T
    1_2|2|1|2|PENDING
    1_[6,9%2]|1|1|6,9%2|PENDING
    1_4|4|1|4|RUNNING
    1_5|5|1|5|RUNNING
    $ squeue -hr -t PD -o %i
    1_2
    1_6
    1_9
    $ squeue -h -j 1_9,4,1_3 -o %i|%T
    1_9|PENDING
    1_4|RUNNING
    $ sacct -XnP -j 1 -o JobID,JobIDRaw,State,ExitCode
    1_1|1|FAILED|4:0
    1_2|2|PENDING|0:0
    1_3|3|CANCELLED by UID|0:0
    1_4|4|RUNNING|0:0
    1_5|5|RUNNING|0:0
    1_[6,9%2]|1|PENDING|0:0
    1_[7-8%2]|1|CANCELLED|0:0
    $ sacct -nP -j 1_1.batch,1_7,1_9,1_10 -o JobID,State
    1_1.batch|FAILED
    1_7|CANCELLED
    1_9|PENDING
    $ sacct -DXnP -j 1_2 -o JobID,State
    1_2|REQUEUED
    1_2|PENDING
    $ scontrol hold 1_9
    1_9: Requested operation not supported on this system; only a whole array can be held, released or updated, so write 1
    [1]
    $ scontrol update job=1 ArrayTaskThrottle=3
    $ squeue -h -t R -o %i
    1_4
    1_5
    1_6`);
  // In its first element, the array's id is also that element's own.
  const env = { SLURM_JOB_ID: "1", SLURM_ARRAY_JOB_ID: "1", SLURM_ARRAY_TASK_ID: "1" };
  expect(await muster.run("scancel 1", { env })).toContain("1 is taken for this element, 1_1");
  expect(await muster.run("scancel --state=PENDING 1", { env })).toBe("");
  await muster.shows(`
    $ squeue -h -o %i|%T
    1_4|RUNNING
    1_5|RUNNING
    1_6|RUNNING`);
});

test("jobs that no Slurm command made are shown and cancelled too", async () => {
  const muster = await site();
  const group = (name, replicas) => ({ name, replicas, command: ["train", "--fast"], resources: { cpu: "500m" } });
  await (await muster.client("ann")).submit([
    { metadata: { name: "gang" }, spec: { groups: [group("chief", 1), group("worker", 2)] } },
    { metadata: { name: "2030" }, spec: { gang: "none", parallelism: 2, groups: [group("main", 5)] } },
    { metadata: { name: "indexed" }, spec: { indexes: "3-5", parallelism: 1, groups: [group("main")] } },
  ]);
  await muster.pass(5);
  await muster.shows(`
    $ squeue -h -S i -o %i|%j|%T|%M|%D|%C|%o
    1|gang|RUNNING|0:05|3|3|train --fast
    2|2030|RUNNING|0:05|5|5|train --fast
    3_3|indexed|RUNNING|0:05|1|1|train --fast
    3_[4-5%1]|indexed|PENDING|0:00|1|1|train --fast
    $ squeue -h -n 2030 -o %i
    2
    $ scontrol requeue 1
    Only batch jobs are accepted or processed for job 1
    [1]
    $ scancel -s USR1 1
    scancel: error: Kill job error on job id 1: no Slurm command made this job; signal it through muster exec
    [1]
    $ scontrol write batch_script 1 -
    job script retrieval failed: the job has no script
    [1]
    $ scancel --me
    $ sacct -nP -o JobID,State,Elapsed
    1|CANCELLED by UID|00:00:05
    2|CANCELLED by UID|00:00:05
    3_3|CANCELLED by UID|00:00:05
    3_[4-5%1]|CANCELLED by UID|00:00:00`);
});

test("formats", async () => {
  const muster = await site();
  await muster.sbatch("-J 'a long name' -N2 -c2 -t 1-2 --mem=1536 -A lab --comment=why -D /data -o %x-%j.out");
  await muster.pass(3725);
  await muster.shows(`
    $ squeue -l -M muster
    Tue Jan 01 01:02:05 2030
    CLUSTER: muster
    │             JOBID PARTITION     NAME     USER    STATE       TIME TIME_LIMI  NODES NODELIST(REASON)
    │                 1   default a long n      ann  RUNNING    1:02:05 1-02:00:00      2 n1
    $ squeue -o '%.4i %5j|%.5j|%l %L %m %a %k %S %e %B'
    JOBI NAME | NAME|TIME_LIMIT TIME_LEFT MIN_MEMORY ACCOUNT COMMENT START_TIME END_TIME EXEC_HOST
    │   1 a lon|a lon|1-02:00:00 1-00:57:55 1.50G lab why 2030-01-01T00:00:00 2030-01-02T02:00:00 n1
    $ squeue -h -O JobID:,Name:.13|,tres-alloc:0
    1  a long name|cpu=4,mem=3G,node=2,billing=4
    $ sacct
    JobID           JobName  Partition    Account  AllocCPUS      State ExitCode │
    ------------ ---------- ---------- ---------- ---------- ---------- -------- │
    1            a long na+    default        lab          4    RUNNING      0:0 │
    1.batch           batch                   lab          2    RUNNING      0:0 │
    $ sacct -X -o jobid%3,jobname%-6,start%10,cputimeraw%2,reqmem,Timelimit --units=M
    Job JobNam      Start CP     ReqMem  Timelimit │
    --- ------ ---------- -- ---------- ---------- │
    │  1 a lon+ 2030-01-01 14900      3072M 1-02:00:00 │
    $ sacct -np --delimiter=; -o jobid,ncpus,nodelist,workdir
    1;4;n1;/data;
    1.batch;2;n1;;
    $ sacct -XnP -T -S 00:10 -E 00:30 -o start,end,elapsed
    2030-01-01T00:10:00|2030-01-01T00:30:00|00:20:00
    $ scontrol show job 1
    JobId=1 JobName=a long name
    │   UserId=ann(UID) GroupId=ann(GID) MCS_label=N/A
    │   Priority=0 Nice=0 Account=lab QOS=normal
    │   JobState=RUNNING Reason=None Dependency=(null)
    │   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
    │   RunTime=01:02:05 TimeLimit=1-02:00:00 TimeMin=N/A
    │   SubmitTime=2030-01-01T00:00:00 EligibleTime=2030-01-01T00:00:00
    │   AccrueTime=2030-01-01T00:00:00
    │   StartTime=2030-01-01T00:00:00 EndTime=2030-01-02T02:00:00 Deadline=N/A
    │   SuspendTime=None SecsPreSuspend=0
    │   Partition=default
    │   ReqNodeList=(null) ExcNodeList=(null)
    │   NodeList=n1
    │   BatchHost=n1
    │   NumNodes=2 NumCPUs=4 NumTasks=2 CPUs/Task=2 ReqB:S:C:T=0:0:*:*
    │   TRES=cpu=4,mem=3G,node=2,billing=4
    │   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
    │   MinCPUsNode=2 MinMemoryNode=1.50G MinTmpDiskNode=0
    │   Features=(null) DelayBoot=00:00:00
    │   OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)
    │   Command=(null)
    │   WorkDir=/data
    │   Comment=why
    │   StdErr=/data/a long name-1.out
    │   StdIn=/dev/null
    │   StdOut=/data/a long name-1.out
    │   MusterId=…

    $ squeue -o %9
    squeue: error: Invalid job format specification: "%9"
    [1]
    $ squeue -O Nmae
    squeue: error: Invalid job format specification: Nmae; did you mean "Name"?
    [1]
    $ squeue -o %99999i
    squeue: error: a format may have 1000 columns, each up to 10000 wide
    [1]
    $ squeue -t soon
    squeue: error: Invalid job state specified: soon
    Valid job states include: PENDING,RUNNING,SUSPENDED,COMPLETED,CANCELLED,FAILED,TIMEOUT,NODE_FAIL,PREEMPTED,OUT_OF_MEMORY,COMPLETING,REQUEUED,BOOT_FAIL,DEADLINE,CONFIGURING,RESIZING,RESV_DEL_HOLD,REQUEUE_FED,REQUEUE_HOLD,REVOKED,SIGNALING,SPECIAL_EXIT,STAGE_OUT,STOPPED
    [1]
    $ squeue --json
    squeue: error: --json is not supported: use a format, or muster get -o json
    [1]
    $ squeue -M other
    squeue: error: --clusters=other is not supported: the only cluster is muster
    [1]
    $ sacct -o nonsense
    sacct: error: Invalid field requested: "nonsense"
    [1]
    $ sacct -S never
    sacct: error: Invalid time specification: never
    [1]`);
  await muster.sbatch("-H -a 7 -D /data -o %3a-%J.%s-%% -e '\\%j'");
  expect(await muster.run("squeue -hr -j 2 -O 'StdOut: ,StdErr:'")).toBe("/data/007-2.batch-% /data/%j");
  const env = { SQUEUE_FORMAT: "%S", SLURM_TIME_FORMAT: "%s" };
  expect(await muster.run("squeue -hj1", { env })).toBe(`${Date.UTC(2030, 0, 1) / 1000}`);
});

test("filters", async () => {
  const muster = await site();
  await muster.queue("gpu", { aliases: ["a100"] });
  await muster.queue("lab.high");
  await muster.sbatch("-J 'one job' -p a100 -c4", "-J two -p gpu -A lab -q high -c4", ["bob", "-J two -H"]);
  const cases = {
    "-u bob": "3",
    "-u ann,bob": "1 2 3",
    "--me": "1 2",
    "-n two": "2 3",
    "-n 'one job,none'": "1",
    "-n two -n 'one job'": "1",
    "-n two -u bob": "3",
    "-p A100": "1 2",
    "-p gpu": "1 2",
    "-p lab": "2",
    "-A LAB": "2",
    "-q normal": "1 3",
    "-w n[2,7]": "2",
    "-t pd": "3",
    "-j 3,1,99": "1 3",
    "--job 2": "2",
  };
  const ids = async (line, env) => (await muster.run(line, { env })).replaceAll("\n", " ");
  for (const [filter, found] of Object.entries(cases))
    expect(await ids(`squeue -ho%i -Si ${filter}`), filter).toBe(found);
  // The server may know a person by another name than the machine does.
  expect(await ids("squeue -ho%i -Si -u annie", { USER: "annie" })).toBe("1 2");
  expect(await ids("sacct -XnPo jobid --name two --name 'one job'")).toBe("1 2");
});

test("scontrol changes a job that waits, and gives a running one more time", async () => {
  const muster = await site();
  await muster.queue("other");
  await muster.sbatch("-t 10", "-H");
  await muster.shows(`
    $ scontrol update JobId=2 Partition=other Nice=5 MinMemoryNode=1G Dependency=afterany:1 TimeLimit=1:00:00
    $ scontrol release 2
    $ scontrol update job 1 timelimit+=5
    $ squeue -h -S i -o %i|%P|%y|%m|%l|%r|%E
    1|default|0|100M|15:00|None|(null)
    2|other|5|1G|1:00:00|Dependency|afterany:1(unfulfilled)
    $ scontrol update JobId=1 TimeLimit=1
    Requested operation not supported on this system for job 1; what runs cannot be given less time
    [1]
    $ scontrol update JobId=1 Comment=no
    Update of this parameter is not supported: Comment=no
    Request aborted; Muster can change ArrayTaskThrottle, Dependency, MinMemoryNode, Nice, Partition, Priority and TimeLimit
    [1]
    $ scontrol update JobId=2 Dependency= Priority=0
    $ squeue -h -j 2 -o %r|%E
    JobHeldUser|(null)
    $ scontrol requeue 2
    Job is pending execution for job 2
    [1]
    $ scontrol release 2,99
    Invalid job id specified for job 99
    [1]
    $ squeue -h -j 2 -o %T
    RUNNING`);
});

test("people see all jobs but not their scripts, and change only their own", async () => {
  const muster = await site();
  await muster.queue("default", { access: { admin: ["lead"] } });
  await muster.sbatch("-D /secret -o secret.out", "-H", ["bob", "-H"]);
  await muster.shows(`
    bob$ squeue -h -S i -o %i|%u|%T|%Z
    1|ann|RUNNING|(null)
    2|ann|PENDING|(null)
    3|bob|PENDING|/data
    bob$ sacct -XnP -u ann -o JobID,User,WorkDir
    1|ann|
    bob$ scontrol write batch_script 1 -
    job script retrieval failed: Access/permission denied
    [1]
    bob$ scancel 1
    scancel: error: Kill job error on job id 1: Access/permission denied; wrap belongs to ann; only its owner, the admins of queue default and admins may change it
    [1]
    bob$ scancel -u ann -t PD
    scancel: error: Kill job error on job id 2: Access/permission denied; wrap belongs to ann; only its owner, the admins of queue default and admins may change it
    [1]
    bob$ scancel -s USR1 1
    scancel: error: Kill job error on job id 1: Access/permission denied; job wrap belongs to ann; only its owner and admins may exec into it
    [1]
    bob$ scontrol release 2
    Access/permission denied for job 2; wrap belongs to ann; only its owner, the admins of queue default and admins may change it
    [1]
    bob$ scontrol requeuehold 1
    Access/permission denied for job 1; wrap belongs to ann; only its owner, the admins of queue default and admins may change it
    [1]
    bob$ scontrol update job=2 timelimit=5
    Access/permission denied for job 2; wrap belongs to ann; only its owner, the admins of queue default and admins may change it
    [1]
    bob$ scontrol update nodename=n1 state=drain
    slurm_update error: Access/permission denied; POST /v1/nodes/:name/drain needs the role admin, and bob has the role user
    [1]
    bob$ scontrol update job=3 priority=5
    priority 5 needs an admin for job 3; the maxPriority of queue default is 0
    [1]
    bob$ scancel -n wrap
    root$ scancel -n wrap
    $ squeue -h -S i -o %i|%r
    1|None
    2|JobHeldUser
    lead$ scancel 1
    root$ scancel -u ann
    $ sacct -aXnP -j 1,2,3 -o JobID,State
    1|CANCELLED by 65534
    2|CANCELLED by 65534
    3|CANCELLED`);
  expect(await muster.run("scontrol show job", { user: "bob" })).not.toMatch(/secret|hidden/);
  expect(await muster.run("scontrol show job 1")).toContain("StdOut=/secret/secret.out");
});

test("squeue tells an outage from a job that is gone", async () => {
  const muster = await site();
  await muster.client("ann");
  await muster.server.close();
  expect(await muster.run("squeue -h -j 1")).toMatch(
    /^slurm_load_jobs error: Unable to contact slurm controller .*\n\[1]$/,
  );
});

test("a command reads no more for a long history or a large array", async () => {
  const muster = await site([{ name: "n1", capacity: { cpu: 200, memory: "100Gi" } }]);
  await muster.sbatch("-J old", "-J older");
  const ann = await muster.client("ann");
  const job = (spec) => ({ metadata: { name: "past" }, spec: { groups: [{ command: ["work"] }], ...spec } });
  // A larger body goes to the checker's thread, which only the built server has.
  for (const _ of [1, 2, 3]) await ann.submit(Array(50).fill(job()));
  const [array] = await ann.submit([job({ indexes: "1-100000" })]);
  await muster.pass();
  const [, , ...others] = muster.cluster.running;
  for (const { id } of others) muster.cluster.end(id);
  await muster.pass();
  await ann.hold(array.metadata.id);
  await muster.finish(array.metadata.number);
  await muster.pass(600);
  await muster.finish(1);
  const cases = [
    ["squeue -ho%i -j 2", "2"],
    ["squeue -ho%i -j 153_99999", "153_99999"],
    ["sacct -XnPo jobid,state -j 153_7,9", "9|COMPLETED\n153_7|COMPLETED"],
    ["sacct -XnPo jobid --name old", "1"],
  ];
  for (const [line, said] of cases) {
    expect(await muster.run(line)).toBe(said);
    expect(muster.cost.bytes, line).toBeLessThan(10_000);
  }
  expect(await muster.run("squeue -ho%i --me -t CD")).toBe("1");
  expect(await muster.run("squeue -ho%i --me")).toBe("153_[247-100000]\n2");
  expect(muster.cost.requests).toBeLessThan(8);
  expect((await muster.run("sacct -XnPo state")).match(/COMPLETED/g)).toHaveLength(1 + 150 + 246);
  expect(muster.cost.requests).toBeLessThan(12);

  await ann.cancelTasks(array.metadata.id, "1000-70999");
  const left = [
    ["squeue -ho%i -j 153", "153_[247-999,71000-100000]"],
    ["squeue -h -o%i/%t -t all -j 153", "153_[1000-70999]/CA\n153_[247-999,71000-100000]/PD"],
  ];
  for (const [line, said] of left) {
    expect((await muster.run(line)).split("\n").sort().join("\n")).toBe(said);
    expect(muster.cost.requests, line).toBeLessThan(6);
  }
});

test("queues are partitions, with the nodes that they may use", async () => {
  const node = (name, cpu, more?) => ({ name, capacity: { cpu, memory: `${cpu * 1000}Mi` }, ...more });
  const gpus = ["0", "1"].map((id) => ({ id, model: "NVIDIA A100" }));
  const withGpus = { gpus, labels: { kind: "gpu", "feature/ib": "true" } };
  const muster = await site([
    node("cpu9", 4),
    node("cpu10", 8),
    node("cpu11", 4, { unschedulable: "it is being mended" }),
    node("gpu01", 2, withGpus),
    node("gpu02", 2, withGpus),
  ]);
  await muster.queue("accelerated", {
    aliases: ["gpu"],
    maxTimeLimit: "36h",
    defaultTimeLimit: "1h",
    nodeGroups: [{ name: "gpu", nodes: { matchLabels: { kind: "gpu" } } }],
  });
  await muster.sbatch("-p gpu -c2 --gres=gpu:1", "-p gpu");
  await muster.shows(`
    $ sinfo
    PARTITION   AVAIL  TIMELIMIT  NODES  STATE NODELIST
    accelerated    up 1-12:00:00      1    mix gpu02
    accelerated    up 1-12:00:00      1  alloc gpu01
    default*       up   infinite      1  drain cpu11
    default*       up   infinite      1    mix gpu02
    default*       up   infinite      1  alloc gpu01
    default*       up   infinite      2   idle cpu[9-10]
    $ sinfo -s
    PARTITION   AVAIL  TIMELIMIT   NODES(A/I/O/T) NODELIST
    accelerated    up 1-12:00:00          2/0/0/2 gpu[01-02]
    default*       up   infinite          2/2/1/5 cpu[9-11],gpu[01-02]
    $ sinfo -R
    REASON               USER      TIMESTAMP           NODELIST
    it is being mended   Unknown   Unknown             cpu11
    $ sinfo -N -p gpu
    NODELIST   NODES   PARTITION STATE │
    gpu01          1 accelerated alloc │
    gpu02          1 accelerated mix   │
    $ sinfo -h -t idle -o %N|%c|%m|%C
    cpu[9-11]|4+|4000+|0/12/4/16
    $ sinfo -he -n cpu[9-10] -S -c -o %N|%c
    cpu10|8
    cpu9|4
    $ sinfo -h -p gpu -N -O NodeHost:6,Gres:12,GresUsed:12,Features:0
    gpu01 gpu:a100:2  gpu:a100:1  ib
    gpu02 gpu:a100:2  gpu:a100:0  ib
    $ sinfo -a -o '%P %G %l %p %c %m'
    PARTITION GRES TIMELIMIT PRIO_TIER CPUS MEMORY
    accelerated gpu:a100:2 1-12:00:00 1 2 2000
    default* gpu:a100:2 infinite 1 2 2000
    default* (null) infinite 1 4+ 4000+
    $ sinfo -t sleepy
    sinfo: error: Bad state string: "sleepy"
    valid states: unknown,down,idle,allocated,mixed,drained,draining,drain
    [1]
    $ scontrol show node gpu01,nowhere
    NodeName=gpu01 CoresPerSocket=1
    │   CPUAlloc=2 CPUEfctv=2 CPUTot=2 CPULoad=N/A
    │   AvailableFeatures=ib
    │   ActiveFeatures=ib
    │   Gres=gpu:a100:2
    │   NodeAddr=gpu01 NodeHostName=gpu01 Version=22.05.8
    │   RealMemory=2000 AllocMem=100 FreeMem=1900 Sockets=2 Boards=1
    │   State=ALLOCATED ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
    │   Partitions=accelerated,default
    │   CfgTRES=cpu=2,mem=2000M,billing=2,gres/gpu=2
    │   AllocTRES=cpu=2,mem=100M,gres/gpu=1

    Node nowhere not found
    [1]
    $ scontrol show partition gpu
    PartitionName=accelerated
    │   AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL
    │   AllocNodes=ALL Default=NO QoS=N/A
    │   DefaultTime=01:00:00 DisableRootJobs=NO ExclusiveUser=NO Hidden=NO
    │   MaxNodes=UNLIMITED MaxTime=1-12:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED
    │   Nodes=gpu[01-02]
    │   PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO
    │   State=UP TotalCPUs=4 TotalNodes=2 SelectTypeParameters=NONE
    │   DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED
    │   TRES=cpu=4,mem=4000M,node=2,billing=4,gres/gpu=4
`);
  muster.cluster.report({ type: "node", node: node("cpu9", 4, { unschedulable: "it is not ready" }) });
  await muster.pass();
  expect(await muster.run("sinfo -hd -o %T|%N|%E")).toBe("down|cpu9|it is not ready");
  muster.cluster.setReachable(false);
  await muster.pass();
  await muster.shows(`
    $ sinfo -h -p default -o %T|%N|%E
    down|cpu[9-11],gpu[01-02]|cluster east is out of reach
    $ sinfo -hr -o %N`);
});
