# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

# An emulated walk is slow.
record=(kprof record -F 299)

step debian "${record[@]}" -o debian.kprof -- /usr/bin/python3 -S shares.py 3
if [[ -e newer ]]; then step newer "${record[@]}" -o newer.kprof -- "$(readlink newer)" -S shares.py 3; fi
step blocked "${record[@]}" --off-cpu -o blocked.kprof -- /usr/bin/python3 -S -c 'import time
def nap(): time.sleep(1)
nap()'

has_walker() { grep -qsE '^verified_insns:\s+[0-9]{4}' /proc/[0-9]*/fdinfo/*; }
python_ticks() { cut -d ' ' -f 14 "/proc/$(pgrep -x python3)/stat"; }

# Emulated, loading the walker can take any number of seconds, so the clock can't say when Python has run under it.
let_python_run() {
    local deadline=$((SECONDS + 120)) enough
    until has_walker || ((SECONDS > deadline)); do sleep 1; done
    enough=$(($(python_ticks) + 200))
    until (($(python_ticks) >= enough || SECONDS > deadline)); do sleep 1; done
}

# The container has its own file where the host has another.
mkdir /tmp/box
echo pass >/tmp/box/shares.py
unshare --mount --pid --fork --kill-child --mount-proc sh -ec \
    'mount -t tmpfs box /tmp/box; cp shares.py /tmp/box; touch started; exec /usr/bin/python3 -S /tmp/box/shares.py 300' &
container=$!
until [[ -e started ]]; do sleep 0.1; done
# The command is no script, or kprof would load the walker without having to notice Python.
mkfifo finished
let_python_run 3>finished &
step system "${record[@]}" -a -o system.kprof -- cat finished

export KPROF_SESSION_DIR=/tmp/sessions
kprof session start -F 299
let_python_run
kprof session shutdown
kprof export session:current -o session.kprof
kill -KILL "$container"

step inside unshare --pid --fork --mount-proc "${record[@]}" -o inside.kprof -- /usr/bin/python3 -S shares.py 1

sysctl -q kernel.perf_event_paranoid=2
step capable setpriv --reuid 1000 --regid 1000 --clear-groups --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \
    "${record[@]}" -o capable.kprof -- /usr/bin/python3 -S shares.py 1
step ordinary as_user "${record[@]}" -o ordinary.kprof -- /usr/bin/python3 -S shares.py 1
