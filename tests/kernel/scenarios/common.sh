# shellcheck shell=bash
# Scenarios work in the guest's own /tmp, or file sharing would show in their profiles, and copy the results out.
set -eu
readonly shared=$PWD
mkdir -m 777 /tmp/work /tmp/bin
cp "$KPROF" /tmp/bin/
cp -r . /tmp/work
cd /tmp/work
PATH=/tmp/bin:$PATH
trap 'cp ./*.status ./*.out ./*.err ./*.kprof "$shared"' EXIT

# step NAME COMMAND...: keeps the command's status and output for the tests.
step() {
    local name=$1 status=0
    shift
    "$@" >"$name.out" 2>"$name.err" || status=$?
    echo "$status" >"$name.status"
}

as_user() { setpriv --reuid 1000 --regid 1000 --clear-groups env HOME=/tmp/work/home "$@"; }

# take NAME [OPTION...] -- COMMAND...
take() { step "$1" kprof record -o "$1.kprof" "${@:2}"; }
