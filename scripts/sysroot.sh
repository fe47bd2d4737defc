# shellcheck shell=bash
# Debian for amd64 or arm64, unpacked into the cache and not installed: a root to build against, or to run as a guest.
# It is of this machine's release of Debian. Each function takes the architecture first.

readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kprof-lab
SCRIPTS=$(realpath "$(dirname "${BASH_SOURCE[0]}")")

processor_of() { if [[ $1 == arm64 ]]; then echo aarch64; else echo x86_64; fi; }

# private_apt ARCH apt-get|apt-cache ARG...: this machine's sources, as a system with nothing installed sees them.
private_apt() {
    local state=$CACHE/$1/apt
    "$2" -oAPT::Architecture="$1" -oAPT::Architectures="$1" -oDir::State::Lists="$state/lists" \
        -oDir::State::status="$state/status" -oDir::State::extended_states="$state/extended_states" \
        -oDir::Cache="$state/cache" -oDir::Etc::SourceList=/dev/null -oDir::Etc::SourceParts="$state/sources" \
        -oAPT::Sandbox::User=root "${@:3}"
}

update_private_apt() {
    local state=$CACHE/$1/apt file
    rm -rf "$state/sources"
    mkdir -p "$state"/{lists/partial,cache/archives/partial,sources}
    : >"$state/status"
    # With Debian's source packages too.
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        ! grep -qs '/debian' "$file" ||
            sed -E 's/^Types: deb$/& deb-src/; s/^deb (.*)/&\ndeb-src \1/' "$file" >"$state/sources/${file##*/}"
    done
    private_apt "$1" apt-get -qq update 2>"$state/log" || { cat "$state/log" >&2; return 1; }
}

# What installing would have done, with links that hold from outside as well.
finish_root() {
    local root=$1 name link target
    for name in bin sbin lib lib64; do
        mkdir -p "$root/usr/$name"
        [[ ! -d $root/$name || -L $root/$name ]] || cp -al --remove-destination "$root/$name/." "$root/usr/$name/"
        rm -rf "${root:?}/$name"
        ln -s "usr/$name" "$root/$name"
    done
    ln -s mawk "$root/usr/bin/awk"
    while IFS= read -r -d '' link && IFS= read -r -d '' target; do
        ln -sfn "$(realpath -ms --relative-to="$(realpath "${link%/*}")" "$root$target")" "$link"
    done < <(find "$root" -type l -lname '/*' -printf '%p\0%l\0')
}

# Debian has Zydis only as a shared library, so the root gets a static one from Debian's source.
add_static_zydis() {
    local arch=$1 root=$2
    private_apt "$arch" apt-get -qq source zydis >source.log 2>&1 || { cat source.log >&2; return 1; }
    clang --target="$(processor_of "$arch")-linux-gnu" --sysroot="$root" -c -O2 -fPIC -DNDEBUG -DZYDIS_STATIC_BUILD \
        -DZYCORE_STATIC_BUILD -I zydis-*/include -I zydis-*/src zydis-*/src/*.c
    llvm-ar rcs "$root/usr/lib/$(processor_of "$arch")-linux-gnu/libZydis.a" ./*.o
}

# clang builds for either processor, and Debian's cross gcc can't be installed beside gcc-multilib.
print_cross_file() {
    local processor
    processor=$(processor_of "$1")
    cat <<END
[constants]
root = '$CACHE/$1/root'

[binaries]
cpp = ['clang++', '--target=$processor-linux-gnu', '--sysroot=' + root]
cpp_ld = 'lld'
ar = 'llvm-ar'
strip = 'llvm-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = root
pkg_config_libdir = [root / 'usr/lib/$processor-linux-gnu/pkgconfig', root / 'usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = '$processor'
cpu = '$processor'
endian = 'little'
END
}

# Makes $CACHE/ARCH/root and Meson's $CACHE/ARCH/cross.ini, unless they are there and have the packages now wanted.
fetch_sysroot() (
    set -e
    kind=$1 home=$CACHE/$1
    wanted=$("$SCRIPTS/install-packages" --list sysroot)
    mkdir -p "$home"
    exec 9>"$home/lock"
    flock 9
    print_cross_file "$kind" | cmp -s - "$home/cross.ini" || print_cross_file "$kind" >"$home/cross.ini"
    [[ $(cat "$home/root/wanted" 2>/dev/null) != "$wanted" ]] || exit 0
    echo "Fetching Debian for $arch into $home/root" >&2
    update_private_apt "$kind"
    rm -rf "$home/partial" "$home/root"
    mkdir -p "$home/partial/root"
    cd "$home/partial"
    # shellcheck disable=SC2086
    private_apt "$kind" apt-get -s --no-install-recommends install $wanted | awk '$1 == "Inst" { print $2 }' >closure
    mapfile -t closure <closure
    private_apt "$kind" apt-get -qq download "${closure[@]}"
    for deb in *.deb; do
        dpkg -x "$deb" root
        # shellcheck disable=SC2016
        dpkg-deb -W --showformat '${Package} ${source:Package}=${source:Version}\n' "$deb" >>root/packages
    done
    finish_root "$PWD/root"
    add_static_zydis "$kind" "$PWD/root"
    echo "$wanted" >root/wanted
    mv root "$home/root"
    rm -rf "$home/partial"
)
