# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

load() { ./lives named "$1"; }
keep() { kprof export "session:$1" -o "$2.kprof"; }

export KPROF_SESSION_DIR=/tmp/sessions
kprof session start &
kprof session start
wait $!
step recorders pgrep -x -r RSD kprof
load A
kprof session stop
load B
kprof session dump
kprof session save first
kprof session start
load C
step stranger_stop as_user kprof session stop
step stranger_read as_user kprof report session:first
kprof session shutdown
keep first saved
keep current current

kprof session start
load D
kprof session dump
keep current accumulated
kprof session reset
load E
sleep 1
pkill -KILL -x kprof
step status_after_kill kprof session status
kprof session start
load F
kprof session shutdown
keep current survived

# The container has its own files where the host has another program.
mkdir /tmp/box
cp split /tmp/box/app
# shellcheck disable=SC2016
contain=(unshare --mount --pid --fork --mount-proc sh -ec 'mount -t tmpfs box /tmp/box; cp contained /tmp/box/app; "$@"; true' -)
step outside kprof record -o outside.kprof -- "${contain[@]}" /tmp/box/app 2
step inside "${contain[@]}" kprof record -o inside.kprof -- /tmp/box/app 1

# Seen from a PID namespace, two programs at the same addresses are both task 0.
./split 100 &
./contained 100 &
step namespace unshare --pid --fork --mount-proc kprof record -a -F 199 -o namespace.kprof -- ./lives named inside
pkill -x split
pkill -x contained
step idle_namespace unshare --pid --fork --mount-proc kprof record -a -F 199 -o idle_namespace.kprof -- sleep 1
step foreign_proc unshare --pid --fork kprof record -a -o foreign_proc -- true
step foreign_proc_command unshare --pid --fork kprof record -o foreign_proc_command.kprof -- ./contained 0.5

mkdir /sys/fs/cgroup/service
step bare_cgroup kprof record -G service -o bare -- true
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
./split 100 &
join=(sh -c 'echo $$ >/sys/fs/cgroup/service/cgroup.procs; exec ./contained 1')
step cgroup kprof record -G service -o cgroup.kprof -- "${join[@]}"
step top_cgroup kprof top -G service --window 1000 --format json -- "${join[@]}"
step stat_cgroup kprof stat -G service --format json -- "${join[@]}"
kill $!

# shellcheck disable=SC2016
step reused kprof record -o reused.kprof -- sh -ec \
    'for program in ./split ./contained; do echo 4999 >/proc/sys/kernel/ns_last_pid; $program 0.5; done'

step one_cpu kprof record -C 1 -o one_cpu.kprof -- taskset 2 ./split 0.5
echo 0 >/sys/devices/system/cpu/cpu1/online
step offline kprof record -C 0-1 -o offline.kprof -- ./split 0.5
