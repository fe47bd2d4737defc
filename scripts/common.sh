# shellcheck shell=bash
# What the other scripts share. It moves to the top of the checkout.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# build FOLDER [OPTION...] [-- TARGET...]
build() {
    local folder=$1 options=()
    shift
    while (($#)) && [[ $1 != -- ]]; do options+=("$1"); shift; done
    (($# == 0)) || shift
    if [[ -f $folder/build.ninja ]]; then
        meson setup --reconfigure "${options[@]}" "$folder" >/dev/null
    else
        meson setup "${options[@]}" "$folder" >/dev/null || { tail -n 5 "$folder/meson-logs/meson-log.txt"; return 1; }
    fi
    ninja -C "$folder" -j "$(nproc)" "$@"
}

# Runs a command with sudo if that is what it takes to sample the kernel, so that no sysctl has to change.
with_permission() {
    if ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 1)); then
        "$@"
    else
        echo "kernel.perf_event_paranoid keeps this user from sampling the kernel, so this runs with sudo: $*" >&2
        sudo env "PATH=$PATH" "KPROF_PYTHONS=${KPROF_PYTHONS-}" "$@"
    fi
}
