# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

step kallsyms cat /proc/kallsyms
load=(dd if=/dev/zero of=/dev/null bs=64k count=5000)

# attempt NAME [OPTION...]: what the doctor predicts for a user, and what then happens.
attempt() {
    local name=$1
    shift
    step "$name-doctor" as_user kprof doctor
    step "$name" as_user kprof record -o "$name.kprof" "$@" -- "${load[@]}"
}

# follow_advice NAME: runs the sysctl command that the step recommended.
follow_advice() {
    local settings
    # shellcheck disable=SC2016
    read -ra settings < <(sed -n 's/.*sudo sysctl \([^`]*\)`.*/\1/p' "$1.err")
    sysctl -q "${settings[@]}"
}

for paranoid in 3 2; do
    sysctl -q kernel.perf_event_paranoid=$paranoid kernel.kptr_restrict=0
    attempt "paranoid$paranoid"
    step "off_cpu$paranoid" as_user kprof record --off-cpu -- true
    step "stat$paranoid" as_user kprof stat --format json -- sh -c 'sleep 0.1; sleep 0.1'
    follow_advice "paranoid$paranoid"
    attempt "paranoid$paranoid-lifted"
done

attempt system -a
step top as_user kprof top --iterations 1
step stat as_user kprof stat -a -- true
follow_advice system
attempt system-lifted -a
step top-lifted as_user kprof top --iterations 1

for restrict in 1 2; do
    sysctl -q kernel.perf_event_paranoid=1 kernel.kptr_restrict=$restrict
    attempt "restrict$restrict"
    follow_advice "restrict$restrict"
    attempt "restrict$restrict-lifted"
done

sysctl -q kernel.kptr_restrict=2
step with_vmlinux kprof record -o with_vmlinux.kprof -k "$VMLINUX" -- "${load[@]}"
step with_kallsyms kprof record -o with_kallsyms.kprof --kallsyms kallsyms.out -- "${load[@]}"
sed 's/^ffffffff./ffffffff7/' kallsyms.out >other-boot
step other_boot kprof record --kallsyms other-boot -- true

sysctl -q kernel.perf_event_mlock_kb=4
step no_memory as_user prlimit --memlock=0 kprof record -- true
follow_advice no_memory
step memory_lifted as_user prlimit --memlock=0 kprof record -- true

# contained CAPABILITIES COMMAND...: as the root of a container that has Docker's default capabilities and those.
contained() {
    local kept=-all,+chown,+dac_override,+fowner,+kill,+setgid,+setuid,+setpcap$1
    # shellcheck disable=SC2016
    unshare --mount sh -ec 'mount --bind -o ro /proc/sys /proc/sys; umount /sys/kernel/debug; "$@"' - \
        prlimit --memlock=65536 setpriv --bounding-set "$kept" --inh-caps -all "${@:2}"
}
advised() { grep -o -- '--cap-add [A-Z_]*' "$1.out" | sed 's/.* /,+/' | tr -d '\n' | tr '[:upper:]' '[:lower:]'; }

for paranoid in 3 2; do
    sysctl -q kernel.perf_event_paranoid=$paranoid kernel.kptr_restrict=0 kernel.perf_event_mlock_kb=516
    step "container$paranoid-doctor" contained '' kprof doctor
    # What it can say of the buffers depends on being allowed to sample.
    step second contained "$(advised "container$paranoid-doctor")" kprof doctor
    capabilities=$(advised "container$paranoid-doctor")$(advised second)
    step "container$paranoid-lifted-doctor" contained "$capabilities" kprof doctor
done
step container contained "$capabilities" kprof record -a -o container.kprof -- "${load[@]}"
step rootless-doctor as_user unshare --user --map-root-user kprof doctor

step ibs env LD_PRELOAD=./quirks.so PMU=ibs kprof record -a -e cycles:P -o ibs.kprof -- ./split 0.3
