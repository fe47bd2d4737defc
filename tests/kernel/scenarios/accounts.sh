# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

quick=(-F 199 --call-graph none)
online=/sys/devices/system/cpu/cpu1/online
cp tree brief
cp tree late

step dead kprof record -a --off-cpu -F 49 --call-graph fp -m 1024 -o dead.kprof -- \
    sh -c 'for i in 1 2 3 4 5 6 7 8; do ./brief /dev/null s1; done; sleep 2'
step wall kprof record -a --wall -F 49 --call-graph fp -m 1024 -o wall.kprof -- sh -c './late /dev/null z700000; true'
sleep 60 &
sleep 0.3
step hung kprof record --off-cpu -F 49 -o hung.kprof -p $! --duration 0.5
kill $!
# It blocks on one CPU, and runs on the other.
step one_cpu taskset -c 0 kprof record -C 0 --off-cpu -F 49 --call-graph fp -m 1024 -o one_cpu.kprof -- \
    sh -c './late /dev/null z500000s1500000 & sleep 0.2; taskset -p -c 1 $!; wait'

taskset -c 1 insmod built/hog.ko
step interrupts kprof record -F 999 --call-graph none -o interrupts.kprof -- taskset -c 1 ./tree ledger s2000000
step interrupts_on_cpu kprof record -C 1 -F 999 --call-graph none -o interrupts_on_cpu.kprof -- \
    taskset -c 1 ./tree ledger s2000000
rmmod hog

step cycled kprof record -a "${quick[@]}" -o cycled.kprof -- \
    sh -c "echo 0 >$online; echo 1 >$online; sleep 0.5; taskset -c 1 ./late ledger s1000000"
for target in system command; do
    echo 0 >$online
    flags=("${quick[@]}")
    [[ $target == command ]] || flags+=(-a)
    step "woken_$target" kprof record "${flags[@]}" -o "woken_$target.kprof" -- \
        sh -c "sleep 0.2; echo 1 >$online; sleep 0.5; taskset -c 1 ./late ledger s1000000"
done

echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/service
# shellcheck disable=SC2016
step cgroup kprof record -G service "${quick[@]}" -o cgroup.kprof -- \
    sh -c 'echo $$ >/sys/fs/cgroup/service/cgroup.procs; exec ./tree /dev/null "(s500000)s500000"'
step cgroup_usage cat /sys/fs/cgroup/service/cpu.stat

sysctl -q kernel.perf_event_paranoid=2
step user as_user kprof record "${quick[@]}" -o user.kprof -- dd if=/dev/urandom of=/dev/null bs=1M count=50
