# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

truncate -s 512M /tmp/disk
mkfs.xfs -q /tmp/disk
mount -o loop /tmp/disk /mnt
# The emulator translates code when it first runs, which would make creating the file cost as much as filling it.
dd if=/dev/zero of=/mnt/first bs=1024 count=100 conv=fsync status=none
# These two are annotated from files, which binutils can check.
mount --bind /dev/null /proc/kcore
step xfs kprof record -a -o xfs.kprof -- sh -c 'dd if=/dev/zero of=/mnt/file bs=1024 count=60000 conv=fsync; sleep 0.3'
step kallsyms cat /proc/kallsyms

# shellcheck disable=SC2016
step modules kprof record -a -o modules.kprof -- sh -ec '
    for name in first second; do
        insmod built/$name.ko
        cat /sys/module/$name/sections/.text
        echo as_$name >/proc/$$/comm
        echo 700 >/sys/module/$name/parameters/hot
        echo 700 >/sys/module/$name/parameters/unlikely
        echo between >/proc/$$/comm
        rmmod $name
    done'
umount /proc/kcore

step bpf_during kprof record -o bpf_during.kprof -- ./bpf_load 1
mkfifo loaded
./bpf_load 100 >loaded &
head -c 1 loaded >/dev/null
step bpf_before kprof record -o bpf_before.kprof -p $! --duration 1
kill $!

step doctor_same kprof doctor -k "$VMLINUX"

./split 10000 &
step top script -qec "stty columns 120 rows 40; TERM=xterm-256color LC_ALL=C.UTF-8 kprof top -F 199 --iterations 3 --window 100" /dev/null
step top_json kprof top -a -F 199 --iterations 3 --window 100 --format json -o top.kprof
kill $!
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
step stat kprof stat -a -e page-faults,cpu-clock,syscalls:sys_enter_sync --format json -- sh -c 'sync; sync; sync'
