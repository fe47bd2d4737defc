# shellcheck shell=bash source=tests/kernel/scenarios/common.sh
source "$(dirname "$0")/common.sh"

take split -- ./split 1
take sqlite -- sqlite3 :memory: '.read join.sql'
take python --no-python -- python3 -S parse.py 1
take shares -F 499 -- python3 -S shares.py 2
take thread -F 299 -- python3 -S -c 'import threading
def inner(): sum(range(3000000))
threading.Thread(target=inner).start()'
for mode in signal recursion realigned vdso; do take "$mode" -- ./signed "$mode"; done
# A new thread inherits its parent's period, which under -F can be longer than its life.
take threads -c 2000000 -- ./signed threads
for program in no_tables spills leaves go go_stripped; do take "$program" -- "./$program" 0.5; done
take edges -c 100003 -- ./edges 0.5
take chains --call-graph fp -- ./leaves 0.5
take system -a --call-graph fp -- ./leaves 0.5
take blocked --off-cpu -- ./signed block
take calls --time-calls ./timed:step --time-calls vfs_write -- sh -c \
    './timed steps 100 1000; dd if=/dev/zero of=/dev/null count=50 status=none'
take go_calls --time-calls ./timed_go:main.step -- ./timed_go 100 1000

# compare NAME CALL_GRAPH COMMAND...: perf's recording, and the stacks that perf makes of it.
compare() {
    perf record -q -F 199 --call-graph "$2" -o "$1.data" -- "${@:3}" >/dev/null
    step "perf_$1" perf script -i "$1.data" -F ip,sym,dso --no-inline
}
compare sqlite dwarf,32768 sqlite3 :memory: 'select count(*) from generate_series(1, 200000) group by value % 7'
compare signed dwarf ./signed signal
compare chains fp ./leaves 0.5
cp ./*.data "$shared"
step foreign kprof export --count samples -p . x86.data
step foreign_code kprof annotate --format json -i x86.data -p . hot
