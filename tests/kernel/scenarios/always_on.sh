# shellcheck shell=bash
# shellcheck source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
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
kprof record -q -a -F 199 -o idle.kprof &
sleep 5
wakings() { cat /proc/$!/task/*/status | awk '/^voluntary/ { sum += $2 } END { print sum }'; }
step wakings echo "$(wakings)" "$(sleep 4 && wakings)"
kill $!
wait

step parts kprof record -a -e cpu-clock/freq=199/,syscalls:sys_enter_getppid --rotate 0.7 -o parts -- ./ever_new 40 0.05
cp -r parts "$shared"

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
ExecStart=sh -c 'until [ $$(cat /var/cache/kprof/hooked | wc -l) -ge 4 ]; do /tmp/work/split 0.5; done'
ExecStart=systemctl stop kprof
ExecStart=sh -c 'systemctl show -p Result -p ExecMainStatus -p NRestarts kprof >/var/log/result'
END
step systemd timeout 120 unshare --pid --fork --mount-proc --cgroup sh -c \
    'umount /sys/fs/cgroup; container=guest exec /usr/lib/systemd/systemd --unit=trial.service --log-target=console'
step service cat /var/log/result /var/log/kprof
step hooked cat /var/cache/kprof/hooked
step modes stat -c %a /var/lib/kprof /var/lib/kprof/* /var/cache/kprof
cp -r /var/lib/kprof "$shared/service"
