"""scripts/check-layers, on a small sound tree with one fault planted at a time."""

import subprocess
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / "scripts/check-layers"
COMMAND = "tools/boottrace/src/"
SOUND = {
    "rust_boottrace.rs": "#![deny(unsafe_code)]\nmod store; mod sys; mod table; use store::phase::Phase;",
    "sys/mod.rs": "pub(crate) mod task;",
    "sys/task.rs": "pub(crate) fn now() { unsafe { kernel::bindings::now() } }",
    "table.rs": "use crate::sys::task;",
    "store/mod.rs": "pub(crate) mod phase; mod spans;",
    "store/phase.rs": "use crate::{sys::task::{self, now}, table::Table};",
    "store/spans.rs": "use super::phase::Phase;",
    "tests/host/model.rs": "unsafe fn is_not_the_modules() {}",
    COMMAND + "main.rs": "fn main() { boottrace::main() }",
    COMMAND + "lib.rs": "pub mod render; pub mod trace;",
    COMMAND + "trace/mod.rs": "pub struct Trace;",
    COMMAND + "render/mod.rs": "use crate::trace::Trace;",
}


@pytest.fixture
def check(tmp_path):
    def with_lines_added(added):
        for name in {**SOUND, **added}:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("\n".join(files[name] for files in (SOUND, added) if name in files))
        done = subprocess.run([CHECKER, tmp_path], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return done.stdout.splitlines()
    return with_lines_added


def test_a_sound_tree_passes(check):
    assert check({}) == []


@pytest.mark.parametrize("code", [
    "use crate::store::spans::Span;",
    "pub(crate) use crate::{sys::{self, task as t}, store::{spans::{Span as S, *},},};",
    "use super::store::spans::*;",
    "fn f() { let _ = ('\"', '{'); crate::store::spans::open::<u8>(); }",
    "fn f<'a>(span: &'a super::store::spans::Span<'a>) {}",
    "macro_rules! m { () => { $crate::store::spans::open() } }",
    "mod inner { use super::super::store::spans; }",
    "use crate::store as s; fn f() { s::spans::open() }",
    "use crate::*; fn f() { store::spans::open() }",
    "#[cfg(not(test))] mod shipped { use crate::store::spans; }",
    "#[cfg(test)] mod tests { fn f() {} } use crate::store::spans;",
])
def test_a_use_of_a_later_layer_fails(check, code):
    assert "table.rs:2: uses store/spans.rs, which is in a later layer" in check({"table.rs": code})


def test_the_crate_root_is_the_last_layer(check):
    assert "table.rs:2: uses rust_boottrace.rs, which is in a later layer" in check({"table.rs": "use crate::NAME;"})


def test_the_command_has_layers_too(check):
    assert check({COMMAND + "trace/event.rs": "use crate::render::text;"}) == [
        f"{COMMAND}trace/event.rs:1: uses render/mod.rs, which is in a later layer"]


@pytest.mark.parametrize("code", [
    "// crate::store::spans::open() is unsafe",
    "/* /* nested */ use crate::store::spans; */",
    r'const A: &str = "\" crate::store::spans::open()"; const B: &[u8] = br#"" crate::store::spans::x unsafe"#;',
    "#[cfg(test)] #[allow(unused)] pub(crate) mod tests { fn f() { crate::store::spans::open() } }",
    "pub(in crate::store) fn f() { kernel::store::spans::open(); ::store::spans::open() }",
])
def test_what_only_looks_like_a_use_passes(check, code):
    assert check({"table.rs": code}) == []


def test_a_file_of_tests_is_exempt(check):
    assert check({"sys/mod.rs": "#[cfg(test)] mod tests;", "sys/tests.rs": "use crate::store::spans;"}) == []


def test_a_circle_within_a_layer_is_named(check):
    assert check({"store/phase.rs": "use super::Store;", "store/mod.rs": "fn f() { spans::open() }"}) == [
        "store/mod.rs:2: is in a circle: store/mod.rs:2 -> store/spans.rs:1 -> store/phase.rs:2 -> store/mod.rs"]


@pytest.mark.parametrize("file", ["loose.rs", "helpers/mod.rs", "sysfs/mod.rs", COMMAND + "text.rs"])
def test_a_file_in_no_layer_fails(check, file):
    [problem] = check({file: ""})
    assert problem.startswith(f"{file}: is in no layer")


@pytest.mark.parametrize("code", ["fn f() { unsafe { g() } }", "unsafe impl Sync for T {}", "#[unsafe(no_mangle)]"])
def test_unsafe_outside_sys_fails(check, code):
    assert check({"store/spans.rs": code}) == ["store/spans.rs:2: has `unsafe` outside sys/"]


def test_a_module_cannot_hide_behind_a_path_attribute(check):
    assert check({"table.rs": '#[path = "store/spans.rs"] mod spans;'}) == [
        "table.rs:2: has #[path], which hides a module's layer"]


def test_the_command_may_borrow_one_file_of_the_module(check):
    borrowing = '#[path = "../../../../record/{}.rs"] mod borrowed;'
    assert check({COMMAND + "trace/mod.rs": borrowing.format("private_names")}) == []
    assert check({COMMAND + "trace/mod.rs": borrowing.format("text")}) == [
        f"{COMMAND}trace/mod.rs:2: has #[path], which hides a module's layer"]
