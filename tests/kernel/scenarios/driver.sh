# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

insmod built/driver.ko
readonly knobs=/sys/module/driver/parameters
# turn NAME KNOB NUMBER OPTION...: records a write to one of the module's parameters.
turn() { step "$1" kprof record -o "$1.kprof" "${@:4}" -- sh -c "echo $3 >$knobs/$2"; }
probes() {
    cat /sys/kernel/debug/kprobes/list /sys/kernel/tracing/{kprobe_events,uprobe_events,enabled_functions}
    grep -c kprof_probe /proc/kallsyms
}

step probes_before probes
turn steps steps 200 --time-calls 'driver_st*'
turn recursions recursions 2 --time-calls driver_descend --count-calls driver_descend
# An emulated probe can add 0.2 ms to a call, so these calls are much longer.
step c kprof record -o c.kprof --time-calls ./timed:step -- sh -c './timed steps 200 3000; true'
step cpp kprof record -o cpp.kprof --time-calls ./timed_cpp:shop::step -- ./timed_cpp 100 3000
step go kprof record -o go.kprof --time-calls ./timed_go:main.step -- ./timed_go 100 3000
step writes kprof record -o writes.kprof --time-calls vfs_write --time-calls libc.so.6:write -- \
    dd if=/dev/zero of=/dev/null count=500 status=none
step sleepers kprof record -o sleepers.kprof --time-calls do_nanosleep -- bash -c \
    'for _ in {1..20}; do /boot/busybox sleep 4 & done; wait'
step while_set kprof record --time-calls driver_step -o while_set -- bash -c "$(declare -f probes); probes"
step too_many kprof record --time-calls 'tcp_*' -- true
step not_root as_user kprof record --time-calls vfs_write -- true
# shellcheck disable=SC2016
step killed kprof record --time-calls driver_step --time-calls ./timed:step -o killed -- sh -c 'kill -KILL $PPID'
for _ in $(seq 50); do [[ $(probes) == "$(<probes_before.out)" ]] || sleep 0.2; done
step probes_after probes

step idle kprof record -a -F 99 -D 5000 -o idle.kprof -- sleep 8
echo 1 >$knobs/ticking
step ticking kprof record -o ticking.kprof -- ./split 2
step ticking_perf perf record -q -g -e cpu-clock -F 999 -o ticking.data -- ./split 2
echo 0 >$knobs/ticking
step kernel perf record -q -e cpu-clock:k -F 999 -o kernel.data -- dd if=/dev/zero of=/dev/null bs=1 count=100000
cp ticking.data kernel.data /proc/kallsyms "$shared"

turn bytes allocations 100 -e kmem:kmalloc
turn large allocations 100 -e kmem:kmalloc --filter 'bytes_req == 3333'
turn locks contentions 3 -e lock:contention_begin
step opens kprof record -o opens.kprof -e sched:sched_process_exec -- sh -c '/usr/bin/true; /usr/bin/true; :'
step silent kprof record -o silent.kprof -e kmem:kmalloc --filter 'bytes_req == 3333' -- true
step bad_filter kprof record -e kmem:kmalloc --filter 'size > 1' -- true

printf '%s\n' '2000 T three_quarters' '2100 T one_quarter' >guest.kallsyms
cp guest.kallsyms "$shared"
step machine kprof record -o machine.kprof -- ./machine 3
step named_machine kprof record -o named_machine.kprof --guest-kallsyms guest.kallsyms -- ./machine 1
step machines kprof record -o machines.kprof -- sh -c './machine 1 & ./machine 1; wait'

take switches -- ./ping_pong 5000

step session bash -ec "kprof session start --time-calls driver_step; echo 20 >$knobs/steps; kprof session stop
    kprof export -o session.kprof session:current; kprof session shutdown"

mount --bind /dev/null /proc/kcore
turn no_kcore steps 100
take no_kcore_switches -- ./ping_pong 5000
turn no_kcore_steps steps 200 --time-calls driver_step
