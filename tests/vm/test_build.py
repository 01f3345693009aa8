import re
import shutil
import subprocess

import pytest

from guest import CHECKOUT, kernel, samples

pytestmark = pytest.mark.no_guest

PANIC = r" core::\S*(?:panicking|_fail)\S*|U rust_begin_unwind"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def copy_of_the_source(tmp_path):
    ignored = shutil.ignore_patterns("build", "target", ".git")
    return shutil.copytree(CHECKOUT, tmp_path / "tree", ignore=ignored, symlinks=True)


def test_make_builds_against_debians_headers(tmp_path):
    headers, release = kernel() / "headers", (kernel() / "release").read_text().strip()
    tree = copy_of_the_source(tmp_path)
    made = run("make", f"KDIR={headers}", cwd=tree)
    assert made.returncode == 0 and "warning" not in made.stderr, made.stderr
    assert run("modinfo", "-F", "vermagic", tree / "boottrace.ko").stdout.split()[0] == release
    # The compiler has proved every index and every division, so nothing in the module can panic.
    # A kernel with Rust has the panic functions itself. Otherwise they would be linked in.
    symbols = run("nm", "-C", tree / "boottrace.ko").stdout
    assert "core::fmt" in symbols and not re.findall(PANIC, symbols)
    assert run("make", f"KDIR={headers}", f"INSTALL_MOD_PATH={tmp_path}", "modules_install", cwd=tree).returncode == 0
    assert list((tmp_path / "lib/modules" / release).rglob("boottrace.ko*"))
    assert run("make", f"KDIR={headers}", "clean", cwd=tree).returncode == 0
    assert not list(tree.rglob("*.o")) + list(tree.rglob("*.ko"))


@pytest.mark.slow
def test_an_index_that_could_panic_shows_in_the_modules_symbols(tmp_path):
    tree = copy_of_the_source(tmp_path)
    root, start = tree / "rust_boottrace.rs", "let recorder = Recorder::new()?;"
    index = 'core::hint::black_box(b"ab"[sys::here::now() as usize]);'
    root.write_text(root.read_text().replace(start, start + index))
    assert run("make", f"KDIR={kernel()}/headers", cwd=tree).returncode == 0
    assert re.findall(PANIC, run("nm", "-C", tree / "boottrace.ko").stdout)


@pytest.mark.parametrize("config, series, option, cause, cure", [
    (None, None, "", "holds no kernel headers", "apt install linux-headers"),
    ("CONFIG_X86=y", None, "", "a 32-bit one", "64-bit kernel"),
    ("CONFIG_64BIT=y", None, "", "not built", "Build it first"),
    ("CONFIG_64BIT=y", (5, 15), "", "too old", "Linux 6.1 or later"),
    ("CONFIG_64BIT=y", (6, 6), "RUSTC=false", "needs rustc 1.85", "RUSTC="),
])
def test_an_unfit_kernel_gets_the_cause_and_the_cure(tmp_path, config, series, option, cause, cure):
    if config:
        (tmp_path / ".config").write_text(config + "\n")
    if series:
        (tmp_path / "include/generated/uapi/linux").mkdir(parents=True)
        (tmp_path / "include/generated/uapi/linux/version.h").write_text(
            "#define LINUX_VERSION_MAJOR %d\n#define LINUX_VERSION_PATCHLEVEL %d\n" % series)
    made = run("make", "-C", CHECKOUT, f"KDIR={tmp_path}", *option.split())
    assert made.returncode != 0 and cause in made.stderr and cure in made.stderr


def test_a_kernel_whose_code_cannot_be_matched_is_refused(tmp_path):
    made = run("make", f"KDIR={kernel()}/headers", "CONFIG_CFI_CLANG=y", cwd=copy_of_the_source(tmp_path))
    assert made.returncode != 0 and "cannot match the code of a kernel that has CONFIG_CFI_CLANG" in made.stderr


@pytest.mark.parametrize("language", [path.removeprefix("samples/") for path in samples()])
def test_an_instrumented_driver_needs_us_only_when_asked_to(language):
    def build(*arguments):
        built = run(CHECKOUT / "scripts/stock-module", CHECKOUT / "samples" / language, *arguments)
        assert built.returncode == 0 and "warning" not in built.stderr, built.stderr
        module = f"{built.stdout.strip()}/boottrace_sample_{language}.ko"
        return run("modinfo", "-F", "depends", module).stdout.strip(), "reset of port" in run("strings", module).stdout
    assert build() == ("boottrace", True)
    assert build("BOOTTRACE=") == ("", False)


@pytest.mark.parametrize("prefix", ["/usr", "/opt/trace"])
def test_install_and_uninstall_honour_destdir_and_prefix(tmp_path, prefix):
    def files():
        return {"/" + str(path.relative_to(root)) for path in root.rglob("*") if path.is_symlink() or path.is_file()}
    root, module = tmp_path / "a root", run(CHECKOUT / "scripts/stock-module").stdout.strip() + "/boottrace.ko"
    make = ["make", "-C", CHECKOUT, f"DESTDIR={root}", f"PREFIX={prefix}"]
    assert run(*make, f"MODULE={module}", "install").returncode == 0
    release = (kernel() / "release").read_text().strip()
    assert files() >= {f"/lib/modules/{release}/updates/boottrace.ko", *(prefix + path for path in (
        "/bin/boottrace", "/share/man/man1/boottrace.1", "/share/man/man1/boottrace-doctor.1",
        "/share/bash-completion/completions/boottrace", "/share/zsh/site-functions/_boottrace"))}
    assert f"ExecStart=-{prefix}/bin/boottrace save" in next(root.rglob("system/boottrace-save.service")).read_text()
    completed = run("bash", "-c", f'. "{root}{prefix}/share/bash-completion/completions/boottrace"; '
                    'COMP_WORDS=(boottrace crit) COMP_CWORD=1; _boottrace boottrace crit boottrace; echo $COMPREPLY')
    assert completed.stdout == "critical-path\n"

    (root / "var/lib/boottrace").mkdir(parents=True)
    (root / "var/lib/boottrace/saved.trace").touch()
    assert run(*make, "uninstall").returncode == 0 and files() == {"/var/lib/boottrace/saved.trace"}
