# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

tracing_state() { cat /sys/kernel/tracing/{current_tracer,set_ftrace_filter,enabled_functions,set_event}; }

step tracing_before tracing_state
(while :; do echo >/dev/null; sleep 0.05; done) &
step count kprof record --count-calls 'vfs_*' -o count.kprof -- sh -c 'dd if=/dev/zero of=/dev/null bs=1 count=50000; true'
kill $!
step no_match kprof record --count-calls 'vfs_wirte' -- true
# shellcheck disable=SC2016
step overflow kprof record --count-calls 'vfs_*' -m 32 -o overflow.kprof -- sh -c \
    'kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=5000; kill -CONT $PPID'
# shellcheck disable=SC2016
step killed kprof record --count-calls 'vfs_*' -o killed -- sh -c 'kill -KILL $PPID'
sleep 1
step tracing_after tracing_state

truncate -s 8M /tmp/disk
losetup /dev/loop0 /tmp/disk
step module kprof record --count-calls lo_ioctl --off-cpu -o module.kprof -- sh -c 'for i in 1 2 3; do losetup -c /dev/loop0; done'
step tracepoint kprof record -e syscalls:sys_enter_write -o tracepoint.kprof -- dd if=/dev/zero of=/dev/null count=100 status=none
step list kprof list 'sched:*'
