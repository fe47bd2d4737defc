#!/bin/bash
# Builds two revisions of the repository in the current folder, and fails if the second is slower.
#
#   gate.sh OLD_REVISION NEW_REVISION 'BUILD COMMAND' 'BENCHMARK COMMAND' [KPROF DIFF OPTION...]
#
# Both commands run at the top of each revision's tree. The traces and the reports are left in kprof-gate/.
set -euo pipefail
# Status 1 is kept for a regression.
trap 'exit 2' ERR

(($# >= 4)) || { echo "usage: $0 OLD NEW 'BUILD COMMAND' 'BENCHMARK COMMAND' [OPTION...]" >&2; exit 2; }
declare -A revision=([old]=$1 [new]=$2)
build=$3 benchmark=$4
shift 4

rm -f kprof-gate/{comment.md,junit.xml,diff.html,old.kprof,new.kprof}
trees=$(mktemp -d)
trap 'rm -rf "$trees"' EXIT
for side in old new; do
    mkdir "$trees/$side"
    git archive "${revision[$side]}" | tar -x -C "$trees/$side"
    (cd "$trees/$side" && sh -c "$build")
done

status=0
kprof diff --run --save kprof-gate "$@" "cd '$trees/old' && $benchmark" "cd '$trees/new' && $benchmark" || status=$?
((status <= 1)) || exit "$status"

# The reports come from the saved traces, so the options that only say how to record are left out.
options=()
while (($#)); do
    case $1 in
        --repeat | --warmup | --freq | -F | --max-time | --timeout) shift ;;
        --repeat=* | --warmup=* | --freq=* | -F* | --max-time=* | --timeout=* | --together) ;;
        *) options+=("$1") ;;
    esac
    shift
done
for report in comment.md junit.xml diff.html; do
    said=$(kprof diff "${options[@]}" -o "kprof-gate/$report" kprof-gate/{old,new}.kprof 2>&1 || echo "status $?")
    [[ $said != *'status '[23] ]] || { echo "$said" >&2; exit 2; }
done
exit "$status"
