# shellcheck shell=bash disable=SC2154 # scripts/test-systems sets $root and $work
# Makes Debian root file systems, runs commands in them and removes them.

# The address of the Debian archive that this machine's apt uses.
debian_archive() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep -m 1 . && return
    say "apt knows no Debian archive here; add one to its sources, and run apt-get update"
    return 1
}

# bootstrap RELEASE DIR [OPTION...]: mmdebstrap, with this machine's archive and download settings.
bootstrap() {
    local archive
    archive=$(debian_archive) || return
    apt-config dump | grep -iE '^Acquire::(https?::|Check-|Retries)' >"$work/apt.conf"
    unshare --mount --pid --fork --kill-child mmdebstrap --mode=root --aptopt="$work/apt.conf" \
        --dpkgopt=force-unsafe-io "${@:3}" "$1" "$2" "deb $archive $1 main"
}

# make_root RELEASE DIR [OPTION...]: a minimal system, with tests/systems at /checks.
make_root() {
    bootstrap "$1" "$2" --variant=minbase "${@:3}" && cp -R "$root/tests/systems" "$2/checks"
}

# copy_source DIR: the checkout as it is now, without what was built in it, at /src.
copy_source() {
    mkdir -p "$1/src" &&
        tar -C "$root" -c --exclude node_modules --exclude __pycache__ --anchored \
            --exclude './build*' --exclude ./.git --exclude ./profinj.data . |
        tar -C "$1/src" -x --no-same-owner
}

# enter DIR USER:GROUP COMMAND: runs a shell command in a root, with a clean environment. Its mounts
# and processes are in namespaces of its own, and end with it. Unlike chroot, pivot_root lets the
# command make namespaces in turn.
enter() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$1" "$1"
        cd "$1"
        mount -t proc proc proc
        mount --rbind -o ro /sys sys
        mount -t tmpfs -o mode=1777 shm dev/shm
        mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
        pivot_root . mnt
        umount --lazy /mnt
        env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp \
            LANG=C.UTF-8 chroot --userspec "$2" / sh -ec "$3"' enter "$@"
}

# remove_tree DIR: refuses if anything is mounted in it.
remove_tree() {
    if findmnt --list --noheadings --output TARGET | grep -qF "$1/"; then
        say "left $1 in place, because something is mounted in it"
        return 1
    fi
    rm -rf --one-file-system "$1"
}
