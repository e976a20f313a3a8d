# shellcheck shell=bash
# What the scripts here share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Where scripts/install-runtimes puts what it installs.
# shellcheck disable=SC2034
runtimes=$root/build-test/runtimes

# Debian's own Python sees Debian's modules; another one, earlier in PATH, may not.
python=/usr/bin/python3
[ -x "$python" ] || python=python3

say() {
    printf 'scripts/%s: %s\n' "${0##*/}" "$*" >&2
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# configure DIR [OPTION...]: sets up a build directory, unless that was done before.
configure() {
    local directory=$1
    shift
    [ -f "$directory/build.ninja" ] || meson setup "$directory" "$root" "$@"
}

# build_quietly TARGET...: brings build/ up to date. Its output is shown only if it fails.
build_quietly() {
    local log
    [ -x "$root/build/analyzer/profinj" ] || say "building in $root/build"
    log=$({ configure "$root/build" && ninja -C "$root/build" "$@"; } 2>&1 </dev/null) && return
    printf '%s\n' "$log" >&2
    return 1
}
