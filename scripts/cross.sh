# shellcheck shell=bash disable=SC2154 # scripts/common.sh sets $root
# What the scripts that build for aarch64 on another architecture share. Source it.

# The packages of the section [build] of scripts/packages.txt that hold libraries.
library_packages() {
    sed -n '/^\[build\]/,/^$/p' "$root/scripts/packages.txt" | grep -E -- '-dev$'
}

# arm64_apt DIR ARGUMENT...: apt-get for an empty arm64 system whose lists and downloads are in DIR,
# so that it needs no root, and this computer's apt and dpkg stay as they are.
arm64_apt() {
    mkdir -p "$1"/{lists,archives}/partial
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$1" \
        -o Dir::State::status=/dev/null -o Dir::Cache="$1" -o APT::Sandbox::User="$(id -un)" \
        -o Debug::NoLocking=true "${@:2}"
}

# link_within DIR: makes its absolute links relative, so that they do not lead out of it.
link_within() {
    local link
    find "$1" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln -sfnr "$1$(readlink "$link")" "$link"
    done
}

# cross_file SYSROOT: prints a cross file for meson. The build runs two of its own programs.
cross_file() {
    cat <<CROSS
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot=$1']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-cpu', 'max,pauth-impdef=on', '-L', '$1']
[properties]
sys_root = '$1'
pkg_config_libdir = '$1/usr/lib/aarch64-linux-gnu/pkgconfig:$1/usr/share/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
CROSS
}
