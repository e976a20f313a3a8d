# shellcheck shell=bash disable=SC2154 # scripts/test-systems sets $root and $system
# Cross-builds profinj, and runs tests on Debian's arm64 kernel under QEMU; see aarch64/emulated.py.
# shellcheck source=scripts/cross.sh
source "$root/scripts/cross.sh"

sysroot=$system/root
libraries=$sysroot/usr/lib/aarch64-linux-gnu

# What the build and the tests need, and a kernel.
make_sysroot() {
    local release path
    "$root/scripts/install-packages" build
    "$root/scripts/install-packages" --named cpio g++-aarch64-linux-gnu python3-pytest \
        qemu-system-arm qemu-user
    # The cross compiler's C library is that of this computer's release.
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    bootstrap "$release" "$sysroot" --variant=extract --architectures=arm64 --skip=check/qemu \
        --include="$(library_packages | xargs) base-files busybox-static dash libopenblas-dev \
            libjemalloc2 linux-image-cloud-arm64 python3 sqlite3"
    link_within "$sysroot"
    # In place of update-alternatives.
    for path in "$libraries"/openblas-pthread/libopenblas.so* \
        "$sysroot"/usr/include/aarch64-linux-gnu/openblas-pthread/*.h; do
        ln -sfr "$path" "${path%/*/*}"
    done
}

# cross_build TARGET...
cross_build() {
    cross_file "$sysroot" >"$system/cross.ini"
    configure "$system/build" --cross-file "$system/cross.ini" -Dwerror=true -Ddebug=false
    ninja -C "$system/build" "$@"
}

# The initramfs has the sysroot's files at /, and a link to them at their path here.
make_machine() {
    local extra=$system/extra module count=0
    rm -rf "$extra" && mkdir -p "$extra/modules" "$extra${sysroot%/*}"
    ln -s / "$extra$sysroot"
    cp -R "$root/tests/systems" "$extra/checks"
    cp "$root/tests/systems/aarch64/init" "$extra/init"
    for module in virtio{,_ring,_mmio,_console}; do
        find "$sysroot" -name "$module.ko*" -exec cp {} "$extra/modules/$((++count)).ko" \;
    done
    cp "$sysroot"/boot/vmlinuz-* "$system/vmlinuz"
    {
        (cd "$sysroot" && find . \( -name boot -o -name modules -o -name include -o -name share \
            -o -name gconv -o -name gcc -o -name '*.a' -o -name 'liblapack*' \) -prune -o -print |
            cpio --quiet --create --format newc)
        (cd "$extra" && find . | cpio --quiet --create --format newc)
    } >"$system/initramfs"
}

# The tests read the dumps with the analyzer of $TEST_BUILD, or else with a new one.
find_analyzer() {
    [ -z "${TEST_BUILD-}" ] || return 0
    export TEST_BUILD=$system/native
    configure "$TEST_BUILD" -Dbuildtype=plain
    ninja -C "$TEST_BUILD" analyzer/profinj
}

# emulated_tests PYTEST-ARGUMENT...: TEST_CFLAGS adds flags to every workload's build.
emulated_tests() {
    (cd "$root" && PYTHONPATH=tests/systems/aarch64:tests/integration TEST_MACHINE=$system \
        TEST_CROSS_BUILD=$system/build TEST_LIBRARY=$system/build/preload/libprofinj.so \
        "$python" -m pytest --quiet -m "not slow" -p emulated "$@")
}
