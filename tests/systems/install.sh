# shellcheck shell=bash disable=SC2154 # scripts/test-systems sets $root, $work and $system
# The two ways in which profinj gets onto a system.

# test_from_source RELEASE: installs by the README's own line, and runs the main job as `nobody`.
test_from_source() {
    local commands
    commands=$(grep -m 1 '^ *scripts/install-packages .*meson install' "$root/README.md")
    make_root "$1" "$system" --include=sqlite3,sudo
    copy_source "$system"
    enter "$system" root:root "cd /src && $commands"
    enter "$system" root:root "rm -r /src && /checks/build-workload /usr/local/bin/hot_line"
    enter "$system" nobody:nogroup "/checks/main-job libprofinj.so"
}

# Prints the path of the portable archive, which is built once for all systems.
portable_archive() {
    if [ -n "${TEST_ARCHIVE-}" ]; then
        realpath -e "$TEST_ARCHIVE"
        return
    fi
    if [ ! -e "$work/profinj.tar.gz" ]; then
        "$root/scripts/build-portable" | tee "$work/build-portable.log" >&2 || return
        cp "$(tail -n 1 "$work/build-portable.log")" "$work/profinj.tar.gz" || return
    fi
    echo "$work/profinj.tar.gz"
}

# add_archive DIR: puts the archive where /checks/unpack-archive expects it.
add_archive() {
    local archive
    archive=$(portable_archive) && install -m 644 "$archive" "$1/profinj.tar.gz"
}
