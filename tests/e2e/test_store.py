"""The store stays whole, and one that cannot be used is refused untouched."""

import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from support import PERFWARD, SANITIZED, needs, wait_for

RUN = ("run", "--counter", "native", "--", "true")
not_as_root = pytest.mark.skipif(os.geteuid() == 0, reason="root may write to anything")


@pytest.fixture
def store(place):
    place.record({f"t{n}": n for n in range(300)})
    return place.path / ".perfward/store.db"


@pytest.fixture
def tracing(place):
    if not shutil.which("strace") or place.call("strace", "-o", "/dev/null", "true", status=None).returncode:
        pytest.skip("strace is not installed, or may not trace here")


def sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return [db.execute(statement).fetchall() for statement in statements][-1]


def many_rows(place, count):
    return place.write("many.tsv", "".join(f"local\tbig{n}\tnormal\truntime/m\t{n}\n" for n in range(count)))


def folder_state(path):
    return {entry.name: entry.read_bytes() for entry in path.parent.iterdir()}


def make_foreign(path, journal="delete"):
    path.unlink()
    sql(path, f"PRAGMA journal_mode={journal}", "CREATE TABLE mine (x)")


SPOILERS = {
    "newer": (lambda path: sql(path, "PRAGMA user_version=999"), "is from a newer perfward"),
    "foreign": (make_foreign, "is not a perfward store"),
    "foreign with a log": (lambda path: make_foreign(path, "wal"), "is not a perfward store"),
    "text": (lambda path: path.write_text("some notes\n" * 99), "is not a perfward store"),
    "one byte": (lambda path: path.write_text("\n"), "is not a perfward store"),
    "cut off": (lambda path: os.truncate(path, 8192), "is damaged"),
    "overwritten": (
        lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"x")),
        "is damaged",
    ),
    "without a table": (lambda path: sql(path, "DROP TABLE run"), "is damaged"),
}


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_bad_store_is_refused_untouched(place, store, kind):
    spoil, cause = SPOILERS[kind]
    spoil(store)
    before = folder_state(store)
    for words in (RUN, ["check"], ["export"], ["prune"], ["import", many_rows(place, 1)]):
        assert cause in place.perfward(*words, status=125).stderr, words
        assert folder_state(store) == before


def test_stray_bytes_never_crash_a_reader(place):
    # With a fixed time, every run of this test spoils the same bytes of the same file.
    rows = "".join(f"work,local,t{n},normal,runtime/instructions:u,{n},1\n" for n in range(300))
    place.perfward("import", "-", input=f"commit,env,test,way,metric,value,time_ms\n{rows}")
    store = place.path / ".perfward/store.db"
    whole = store.read_bytes()
    dice = random.Random(1)
    for _ in range(25):
        spoilt = bytearray(whole)
        for _ in range(20):
            spoilt[dice.randrange(4096, len(whole))] = dice.randrange(256)
        store.write_bytes(spoilt)
        for words in (["export"], ["check", "--baseline", "work"]):
            assert place.perfward(*words, status=None, errors="replace").returncode in (0, 1, 125)


def test_an_empty_file_is_a_new_store_and_reading_creates_nothing(place):
    assert place.samples() == []
    assert not list(place.path.iterdir())
    empty = place.write("empty.db", "")
    assert place.samples("--db", empty) == []
    assert empty.stat().st_size == 0
    place.record({"t": 1}, "--db", empty)
    assert len(place.samples("--db", empty)) == 1


def test_the_store_is_one_file_that_can_be_copied(place, store):
    place.perfward(*RUN)
    assert list(store.parent.iterdir()) == [store]
    assert place.samples("--db", shutil.copy(store, place.path / "copy.db")) == place.samples()


@not_as_root
@pytest.mark.parametrize("what", ["file", "folder"])
def test_a_read_only_store_is_read_but_not_written(place, store, what):
    guarded = store if what == "file" else store.parent
    before = folder_state(store)
    guarded.chmod(0o555)
    assert len(place.samples()) == 300
    assert "is read-only" in place.perfward(*RUN, status=125).stderr
    guarded.chmod(0o755)
    assert folder_state(store) == before


def test_a_locked_store_is_waited_for_and_then_named(place, store):
    with closing(sqlite3.connect(store, isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        refused = place.perfward(*RUN, status=125, env={"PERFWARD_LOCK_TIMEOUT": "0.05"})
        assert "is locked by another process" in refused.stderr
        patient = place.start(*RUN)
    assert patient.wait() == 0


def test_a_stalled_export_holds_up_no_writer(place, store):
    place.perfward("import", many_rows(place, 5000))
    with place.start("export", stdout=subprocess.PIPE) as export:
        export.stdout.readline()
        place.perfward(*RUN, env={"PERFWARD_LOCK_TIMEOUT": "20"})
        assert len(export.stdout.readlines()) >= 5300


def test_a_store_that_cannot_grow_keeps_what_it_has(place, store):
    def limit_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    size = store.stat().st_size + 8192
    before = folder_state(store)
    refused = place.perfward("import", many_rows(place, 5000), status=125, preexec_fn=limit_size)
    assert "File too large" in refused.stderr
    assert folder_state(store) == before


@needs("unshare")
def test_a_full_disk_is_named(place, store):
    script = """mount -t tmpfs -o size=256k none small || exit 77
        cp "$1" small/db && perfward import --db small/db "$2"; cmp "$1" small/db && ls small"""
    (place.path / "small").mkdir()
    if place.call("unshare", "-Urm", "true", status=None).returncode != 0:
        pytest.skip("user namespaces are off, so there is no small disk to fill")
    done = place.call("unshare", "-Urm", "sh", "-c", script, "sh", store, many_rows(place, 9000), status=None)
    if done.returncode == 77:
        pytest.skip("a small disk cannot be mounted")
    assert "the disk is full" in done.stderr
    assert done.stdout == "db\n"


def test_many_writers_starting_with_no_store_lose_nothing(place):
    count = 64 if SANITIZED else 256
    patient = {"PERFWARD_LOCK_TIMEOUT": "1000"}  # however slow the disk is
    writers = [place.start("run", "-n", f"t{n % 8}", *RUN[1:], env=patient) for n in range(count)]
    assert [writer.wait() for writer in writers] == [0] * count
    assert sum(sample["metric"] == "runtime/wall-time" for sample in place.samples()) == count


def test_sigkill_at_every_write_leaves_the_store_whole(place, tracing):
    """From the migration of a new store to the commit of its first run."""
    rows = many_rows(place, 3)
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    for call in ("pwrite64", "fdatasync", "unlink"):
        for nth in range(1, 999, 3 if call == "pwrite64" else 1):
            db = place.path / f"{call}-{nth}.db"
            tracer = ["strace", "-o", "/dev/null", "-e", f"inject=?{call}:signal=KILL:when={nth}"]
            if (
                place.call(*tracer, PERFWARD, "import", "--db", db, rows, status=None, env=env).returncode
                == 0
            ):
                assert nth > 1 or call != "pwrite64"
                break
            assert len(place.samples("--db", db)) in (0, 3)
            place.perfward("import", "--db", db, rows)
            assert sql(db, "PRAGMA integrity_check") == [("ok",)]
            assert sql(db, "SELECT count(*) FROM run") == [(3,)]


def test_sigkill_during_an_import_leaves_all_or_nothing(place, store):
    rows = many_rows(place, 70_000)
    importer = place.start("import", rows)
    wait_for(lambda: store.with_name("store.db-journal").exists() or importer.poll() is not None)
    time.sleep(0.05)
    importer.kill()
    importer.wait()
    assert sql(store, "SELECT count(*) FROM run") in ([(300,)], [(70_300,)])
    assert sql(store, "PRAGMA integrity_check") == [("ok",)]


def test_path_too_long_for_sqlite_is_named_as_the_cause(place):
    folder = place.path.resolve() / ("a" * 200)
    longest = folder / ("b" * 100) / ("c" * (504 - len(str(folder)) - 102))
    place.record({"t": 1}, "--db", longest)
    assert (
        "over the limit of 504 bytes"
        in place.perfward("import", "--db", f"{longest}c", longest, status=125).stderr
    )


def test_a_large_import_is_sorted_beside_the_store(place, tracing):
    trace = place.sandbox / "trace"
    words = ("strace", "-o", trace, "-e", "trace=%file", PERFWARD, "import", "--db", "big/db")
    place.call(*words, many_rows(place, 30_000), env={"ASAN_OPTIONS": "detect_leaks=0"})
    folders = set(re.findall(r'"([^"]*)/etilqs_', trace.read_text()))  # how SQLite names its temporary files
    assert folders == {str(place.path.resolve() / "big")}
    assert os.listdir(place.path / "big") == ["db"]


def test_a_large_import_needs_no_room_in_the_path_of_the_store(place):
    folder = place.path.resolve() / ("a" * 200) / ("b" * 100)
    longest = folder / ("c" * (504 - len(str(folder)) - len("//db"))) / "db"
    assert "30000 samples" in place.perfward("import", "--db", longest, many_rows(place, 30_000)).stdout


def test_import_that_names_the_store_itself_keeps_its_lock(place, store, tracing):
    """Closing any descriptor of a file drops all of the process's locks on it."""
    rows = many_rows(place, 3)
    trace = place.sandbox / "trace"
    words = ("strace", "-o", trace, "-P", store, "-e", "trace=fcntl,close", PERFWARD, "import", rows, store)
    place.call(*words, env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = trace.read_text()
    assert "close(" not in calls[calls.index("F_WRLCK") : calls.rindex("F_WRLCK")]
    assert len(place.samples()) == 303
