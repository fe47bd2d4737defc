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
exit_unless_verdict() { (($1 <= 1)) || exit "$1"; }
for report in comment.md junit.xml diff.html; do
    kprof diff "$@" -o "kprof-gate/$report" kprof-gate/old.kprof kprof-gate/new.kprof 2>/dev/null || exit_unless_verdict $?
done
exit "$status"
