# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

# An emulated walk is slow.
record=(kprof record -F 299)

step debian "${record[@]}" -o debian.kprof -- /usr/bin/python3 -S shares.py 3
if [[ -e newer ]]; then step newer "${record[@]}" -o newer.kprof -- "$(readlink newer)" -S shares.py 3; fi
step blocked "${record[@]}" --off-cpu -o blocked.kprof -- /usr/bin/python3 -S -c 'import time
def nap(): time.sleep(1)
nap()'

# The container has its own file where the host has another.
mkdir /tmp/box
echo pass >/tmp/box/shares.py
unshare --mount --pid --fork --kill-child --mount-proc sh -ec \
    'mount -t tmpfs box /tmp/box; cp shares.py /tmp/box; touch started; exec /usr/bin/python3 -S /tmp/box/shares.py 300' &
until [[ -e started ]]; do sleep 0.1; done
step system "${record[@]}" -a -o system.kprof -- sleep 4

export KPROF_SESSION_DIR=/tmp/sessions
kprof session start -F 299
sleep 4
kprof session shutdown
kprof export session:current -o session.kprof
kill -KILL $!

step inside unshare --pid --fork --mount-proc "${record[@]}" -o inside.kprof -- /usr/bin/python3 -S shares.py 1

sysctl -q kernel.perf_event_paranoid=2
step capable setpriv --reuid 1000 --regid 1000 --clear-groups --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \
    "${record[@]}" -o capable.kprof -- /usr/bin/python3 -S shares.py 1
step ordinary as_user "${record[@]}" -o ordinary.kprof -- /usr/bin/python3 -S shares.py 1
