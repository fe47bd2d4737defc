# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

load=(dd if=/dev/zero of=/dev/null bs=64k count=5000)
# Only the code of sampled kernel functions is kept, and this spreads its time over many.
many_calls=(dd if=/dev/zero of=/dev/null bs=1 count=100000)

step doctor kprof doctor

echo 64M >/sys/block/zram0/disksize
take module -F 5000 -- dd if=/dev/zero of=/dev/zram0 bs=1M count=60 oflag=direct
take kernel -- "${load[@]}"
take largest --call-graph dwarf,65528 -- ./lives deep
take user -e cycles:u -- "${many_calls[@]}"
take spread -- "${many_calls[@]}"

# also FIRST LAST: more events that count cycles.
also() { seq -s , -f 'armv8_pmuv3/event=0x11,name=other%g/' "$1" "$2"; }
many=cycles,$(also 1 13)
take alone -- ./split 1
take shared -e "$many" -- ./split 1
take grouped -e "{cycles,$(also 1 3)},{$(also 4 8)}" -- ./split 0.5
take with_timer -e "{cycles,cpu-clock},$(also 1 13)" -- ./split 0.5
take too_many -e "{$many}" -- true
step top kprof top -d 0.2 --iterations 2 --format json -e "$many" --no-python -- ./split 1
step counted_all kprof stat -a -- true
perf record -q -F 99 -e "$many" -o "$shared/shared.data" -- ./split 0.1
step counted_alone kprof stat --format json -e cycles -- ./split 0.5
step counted_shared kprof stat --format json -e "$many" -- ./split 0.5

export KPROF_SESSION_DIR=/tmp/sessions
kprof session start --no-python
"${many_calls[@]}"
./split 0.3
kprof session dump
kprof export session:current -o dumped.kprof
kprof session shutdown

step kallsyms cat /proc/kallsyms
step wrong kprof report -k "$OTHER_VMLINUX" kernel.kprof
step boot_image kprof doctor -k "$VMLINUZ"
sysctl -q kernel.kptr_restrict=2
take hidden -- "${load[@]}"
take supplied -k "$VMLINUX" -- "${load[@]}"
sysctl -q kernel.kptr_restrict=0

step release ./try-release kprof ./split

echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
take throttled -c 200000 -- sh -c 'for _ in 1 2 3 4; do ./split 0.1; done'
