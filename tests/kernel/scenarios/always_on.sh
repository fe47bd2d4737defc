# shellcheck shell=bash
# shellcheck source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

# kallsyms is read a page at a time.
for name in uncached cached; do
    take "$name-reads" -e syscalls:sys_enter_pread64 --filter 'count == 4096' --no-python --call-graph none -- \
        env XDG_CACHE_HOME=/tmp/cache kprof record -q -o "$name.kprof" -- ./faults 30000
done
step cache sh -c 'stat -c "%a %n" /tmp/cache/kprof /tmp/cache/kprof/*; grep -c ffffffff /tmp/cache/kprof/*'
insmod built/first.ko
take module -- sh -c 'echo 300 >/sys/module/first/parameters/hot'
rmmod first

# The recorder dozes by then, and must still find a program that is soon gone.
take dozing -a -F 499 -- sh -c 'sleep 2; cp split fleeting; ./fleeting 0.3; rm fleeting; sleep 0.1'
mkfifo never
wakings=()
kprof record -q -a -F 199 -o idle.kprof &
# A new process would wake it, so the shell does all this by itself.
for pause in 6 4; do
    read -rt "$pause" <>never || true
    sum=0
    for status in "/proc/$!"/task/*/status; do
        while read -r key value; do [[ $key != voluntary* ]] || sum=$((sum + value)); done <"$status"
    done
    wakings+=("$sum")
done
step wakings echo "${wakings[@]}"
kill $!
wait

step parts kprof record -a -e cpu-clock/freq=199/,syscalls:sys_enter_getppid --rotate 0.7 -o parts -- ./ever_new 40 0.05
cp -r parts "$shared"

# A service's cgroup is made anew at each restart.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/service
# shellcheck disable=SC2016
step restarts kprof record -G service -F 199 --rotate 1 -o restarts -- bash -ec 'for run in 1 2 3 4; do
    cp split run$run; sleep 0.3
    (echo $BASHPID >/sys/fs/cgroup/service/cgroup.procs; exec ./run$run 0.5)
    ls -l /proc/$PPID/fd | grep -c perf_event
    rmdir /sys/fs/cgroup/service; sleep 0.1; mkdir /sys/fs/cgroup/service
done'
cp -r restarts "$shared"

mkdir full
mount -t tmpfs -o size=256k none full
for number in 1 2 3 4; do head -c 64k /dev/zero >"full/2000010${number}T000000.000Z.kprof"; done
step full sh -c 'kprof record --rotate 9 --keep 2 -o full -- ./split 0.1 && ls full'

# The unit, under systemd itself.
mkdir -p /etc/systemd/system/kprof.service.d /var/lib /var/cache /var/log /run/systemd
cp kprof.service /etc/systemd/system
mount -t tmpfs none /usr/local
mkdir /usr/local/bin
cp /tmp/bin/kprof /usr/local/bin
cat >/etc/systemd/system/kprof.service.d/test.conf <<'END'
[Unit]
DefaultDependencies=no
[Service]
Environment="KPROF_OPTIONS=-F 99 --rotate 1 --keep 3"
Environment="KPROF_HOOK=sleep 0.2; basename $KPROF_FILE >>/var/cache/kprof/hooked"
StandardError=append:/var/log/kprof
END
cat >/etc/systemd/system/trial.service <<'END'
[Unit]
DefaultDependencies=no
Wants=kprof.service
After=kprof.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=sh -c '/tmp/work/split 1000 & \
    until [ $$(cat /var/cache/kprof/hooked | wc -l) -ge 4 ]; do sleep 1; done; systemctl stop kprof; kill $$!'
ExecStart=sh -c 'systemctl show -p Result -p ExecMainStatus -p NRestarts kprof >/var/log/result'
END
step systemd timeout 120 unshare --pid --fork --mount-proc --cgroup sh -c \
    'umount /sys/fs/cgroup; container=guest exec /usr/lib/systemd/systemd --unit=trial.service --log-target=console'
step service cat /var/log/result /var/log/kprof
step hooked cat /var/cache/kprof/hooked
step modes stat -c %a /var/lib/kprof /var/lib/kprof/* /var/cache/kprof
cp -r /var/lib/kprof "$shared/service"
