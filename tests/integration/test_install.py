"""Each way of installing gives a working profiler outside the checkout."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Recording, need, profinj, run


def install(build_directory, destination):
    """Returns the prefix inside `destination`."""
    run([need("meson"), "install", "-C", build_directory, "--no-rebuild", "--destdir", destination])
    (analyzer,) = destination.glob("**/bin/profinj")
    return analyzer.parents[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(BUILD, tmp_path_factory.mktemp("installed"))


@pytest.fixture
def check_works(build, tmp_path):
    def check(prefix):
        analyzer = prefix / "bin" / "profinj"
        script = f"{build('call_graph.c')} 0; grep -E 'lib(profinj|unwind|Zydis)' /proc/self/maps"
        maps = run([analyzer, "record", "--heap", "exact", "sh", "-c", script], cwd=tmp_path).stdout
        (library,) = prefix.glob("**/libprofinj.so")
        assert {line.split()[-1] for line in maps.splitlines()} == {str(library)}
        zydis = re.search(r"libZydis\S* => (.*) \(", run(["ldd", analyzer]).stdout)[1]
        assert Path(zydis).resolve().parent == library.parent / "profinj"
        tree = run([analyzer, "tree", "--metric", "alloc", "--focus", "left"], cwd=tmp_path).stdout
        assert re.search(r"29.3 KiB .* shared +call_graph.c:", tree)

    return check


def build_and_install(source, tmp_path):
    run([need("meson"), "setup", tmp_path / "build", source, "--prefix", "/opt/tools",
         "--libdir", "lib64"])
    run(["ninja", "-C", tmp_path / "build"], timeout=1800)
    prefix = install(tmp_path / "build", tmp_path / "root")
    shutil.rmtree(source)
    shutil.rmtree(tmp_path / "build")
    return prefix


@pytest.fixture
def clone(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run([need("git"), "clone", "--quiet", ROOT.as_uri(), tmp_path / "clone"])
    return tmp_path / "clone"


def test_installed_tree_works_wherever_it_is(prefix, check_works):
    check_works(prefix)


def test_the_decoders_come_with_their_licences(prefix):
    if not Path("/usr/share/doc/libzydis-dev/copyright").exists():
        pytest.skip("the decoders are not from Debian's packages")
    for name in ("libunwind", "zydis"):
        notice = prefix / "share/doc/profinj/licenses" / f"{name}.txt"
        assert not notice.is_symlink() and "Permission is hereby granted" in notice.read_text()


@pytest.mark.parametrize("options, libdir", [([], "lib"), (["--libdir", "lib64"], "lib64")])
def test_libdir_does_not_depend_on_dpkg_dev(tmp_path, options, libdir):
    (tmp_path / "dpkg-architecture").symlink_to("/bin/false")
    run([need("meson"), "setup", "build", ROOT, *options], cwd=tmp_path,
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    installed = json.loads(run(["meson", "introspect", "--installed", tmp_path / "build"]).stdout)
    assert f"/usr/local/{libdir}/libprofinj.so" in installed.values()


def test_plain_preload_works_after_installing(tmp_path):
    """In a mount namespace of its own, so that the machine stays as it is."""
    private = [need("unshare"), "--map-root-user", "--mount"]
    if run([*private, "mount", "-t", "tmpfs", "none", "/usr/local"], status=None).returncode != 0:
        pytest.skip("mount namespaces are not allowed here")
    if "prefix=/usr/local\n" not in (BUILD / "meson-private" / "profinj.pc").read_text():
        pytest.skip("the build is for another prefix than /usr/local")
    if Path("/usr/local") in [*ROOT.parents, *Path(need("meson")).parents]:
        pytest.skip("the checkout or meson is under /usr/local")
    script = """
        mkdir etc && cp -R /etc/ld.so.* /etc/passwd etc && mount --bind etc /etc
        for directory in /usr/local /var/cache; do mount -t tmpfs none $directory; done
        meson install -C "$0" --no-rebuild --quiet
        LD_PRELOAD=libprofinj.so /bin/true"""
    result = run([*private, "sh", "-ec", script, BUILD], cwd=tmp_path)
    assert result.stderr == ""
    assert len(Recording(tmp_path / "profinj.data", "", "", 0).dumps()) == 1


def test_header_is_found_by_pkg_config_and_needs_no_link_flag(prefix, tmp_path):
    (file,) = prefix.glob("**/profinj.pc")

    def ask(*options):
        return run([need("pkg-config"), f"--define-variable=prefix={prefix}", *options, "profinj"],
                   env={"PKG_CONFIG_PATH": file.parent}).stdout.split()

    assert ask("--libs") == []
    assert Path(*ask("--variable", "library")).is_file()
    assert ask("--modversion") == profinj("--version").stdout.split()[1:]
    (tmp_path / "marked.c").write_text(
        '#include <profinj.h>\nint main(void) { PROFINJ_BEGIN("a"); PROFINJ_END("a"); }\n')
    run(["gcc", *ask("--cflags"), "marked.c"], cwd=tmp_path)
    run([tmp_path / "a.out"])


def test_man_page_is_well_formed_and_has_every_option(prefix):
    page = run([need("groff"), "-man", "-ww", "-Tascii", "-P-cbou",
                prefix / "share/man/man1/profinj.1"])
    assert page.stderr == ""
    for command in ("record", "tree", "annotate", "diff"):
        assert f"profinj {command} [options]" in page.stdout
        for word in re.findall(r"--[a-z-]+|PROFINJ_\w+", profinj(command, "--help").stdout):
            assert word in page.stdout


@pytest.mark.parametrize("words, offered", [
    (["ann"], ["annotate"]), (["tree", "--inv"], ["--inverted"]),
    (["report", "--metric", "alloc"], ["alloc", "allocs"]), (["tree", "-m", "wa"], ["wall"]),
    (["report", "--by", "=", "li"], ["line"]), (["report", "--top", ""], []),
    (["report", "r"], ["run file", "runs"]), (["record", "--out", "r"], ["runs"]),
    (["record", "--max-r"], ["--max-run-size"]),
    (["record", "--hz", "9", "pkg-confi"], ["pkg-config"])])
def test_bash_completion(prefix, tmp_path, words, offered):
    (tmp_path / "runs").mkdir()
    (tmp_path / "run file").touch()
    script = ('source "$0"; COMP_WORDS=(profinj "$@"); COMP_CWORD=$#; _profinj;'
              'for word in "${COMPREPLY[@]}"; do echo "$word"; done')
    result = run(["bash", "-c", script, prefix / "share/bash-completion/completions/profinj",
                  *words], cwd=tmp_path)
    assert sorted(set(result.stdout.splitlines())) == offered and result.stderr == ""


@pytest.mark.parametrize("typed, completed", [
    ("ann", "annotate"), ("tree --inv", "tree --inverted"), ("report --by=li", "report --by=line"),
    ("callers -m wa", "callers -m wall"),
    ("record --hz 9 -- pkg-confi", "record --hz 9 -- pkg-config")])
def test_zsh_completion(prefix, tmp_path, typed, completed):
    """Types into an interactive zsh, in which `profinj` only writes its arguments down."""
    (tmp_path / ".zshrc").write_text(
        f"fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D\n"
        'profinj() { print -r -- "$*" >typed; exit }; PS1="ready>"\n')
    script = ('zmodload zsh/zpty; zpty shell zsh -d -i; zpty -r shell line "*ready>*";'
              'zpty -w shell "profinj $1\t"; zpty -r shell >/dev/null; true')
    run([need("zsh"), "-f", "-c", script, "zsh", typed], cwd=tmp_path,
        env={"ZDOTDIR": tmp_path, "TERM": "xterm"})
    assert (tmp_path / "typed").read_text() == completed + "\n"


def test_other_architecture_stops_the_build_with_a_message(tmp_path):
    (tmp_path / "cross").write_text(
        "[binaries]\nc = 'gcc'\n[host_machine]\nsystem = 'linux'\ncpu_family = 'riscv64'\n"
        "cpu = 'riscv64'\nendian = 'little'\n")
    result = run([need("meson"), "setup", "--cross-file", "cross", "build", ROOT], cwd=tmp_path,
                 status=1)
    assert "x86-64 and aarch64 only; this is linux on riscv64" in result.stdout


@pytest.mark.slow
def test_clone_by_url(clone, tmp_path, check_works):
    check_works(build_and_install(clone, tmp_path))


@pytest.mark.slow
def test_archive_of_meson_dist(clone, tmp_path, check_works):
    run([need("meson"), "setup", "build"], cwd=clone)
    run(["meson", "dist", "-C", "build", "--no-tests"], cwd=clone, timeout=1800)
    (archive,) = clone.glob("build/meson-dist/*.tar.xz")
    run(["tar", "-xf", archive, "-C", tmp_path])
    shutil.rmtree(clone)
    check_works(build_and_install(*tmp_path.glob("profinj-*"), tmp_path))


@pytest.mark.slow
def test_debian_package(tmp_path, check_works):
    need("dpkg-shlibdeps")
    package = run([ROOT / "scripts" / "build-deb", tmp_path], timeout=1800).stdout.strip()
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert "libc6" in depends and "libdw" in depends
    assert "libunwind" not in depends and "libzydis" not in depends
    run(["dpkg-deb", "--raw-extract", package, tmp_path / "root"])
    assert "ldconfig" in (tmp_path / "root/DEBIAN/triggers").read_text()
    check_works(tmp_path / "root/usr")
