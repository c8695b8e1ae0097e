"""gate under the real cargo and nextest, and the cases of libtest and Criterion."""

import json
import os
import shutil
from pathlib import Path

import pytest
from gating import gate, verdicts
from support import PATIENCE_S, ROOT, SANITIZED, needs, needs_exact

pytestmark = needs("cargo")

TOOLS = ROOT / ".tools/bin"
REGISTRY = Path("/usr/share/cargo/registry")
needs_nextest = pytest.mark.skipif(
    not shutil.which("cargo-nextest", path=f"{os.environ['PATH']}:{TOOLS}"),
    reason="not installed: cargo-nextest",
)
needs_criterion = pytest.mark.skipif(
    not list(REGISTRY.glob("criterion-0.*")), reason="not installed: librust-criterion-dev"
)

NEXTEST = ["cargo", "nextest", "run", "--offline"]
MANIFEST = '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n[profile.test]\ndebug = false\n'
WORK = "#[inline(never)] pub fn work(n: u64) { for i in 0..n { unsafe { std::ptr::read_volatile(&i); } } }\n"


@pytest.fixture
def crate(repo):
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    repo.env["PATH"] += f":{TOOLS}"
    repo.commit(files={"Cargo.toml": MANIFEST, ".gitignore": "target\nCargo.lock\n", "src/lib.rs": ""})
    return repo


def costing(name, cost, more=""):
    """A test that reports a statistic."""
    write = f'std::fs::write(std::env::var("PERFWARD_STATS").unwrap(), "cost={cost}").unwrap();'
    return f"#[test] fn {name}() {{ {write} {more} }}\n"


def counted(crate, *words, **options):
    """Runs gate under the exact counter, and gives its results by test, and its process."""
    report = crate.sandbox / "report.json"
    done = crate.perfward("gate", "--counter", "exact", "-o", f"json={report}", *words, **options)
    return {result["test"]: result for result in json.loads(report.read_text())["results"]}, done


@needs_nextest
def test_nextest_s_tests_keep_the_series_that_hand_wiring_gave_them(crate, base_is_never_measured):
    host = crate.call("rustc", "-vV").stdout.split("host: ")[1].split()[0]
    by_hand = {f"CARGO_TARGET_{host.upper().replace('-', '_')}_RUNNER": "perfward run --"}
    crate.commit(
        files={"src/lib.rs": costing("a", 100) + costing("b", 100), "tests/it.rs": costing("a", 100)}
    )
    assert set(gate(crate, "--", *NEXTEST, env=by_hand)) == {"p a", "p b", "p::it a"}

    crate.commit(files={"tests/it.rs": costing("a", 103)})
    expected = {"p a": "unchanged", "p b": "unchanged", "p::it a": "increase"}
    assert verdicts(gate(crate, "--", *NEXTEST, status=1)) == expected
    assert (
        verdicts(gate(crate, "--against", "HEAD~", "--", "cargo-nextest", *NEXTEST[1:], status=1)) == expected
    )
    shards = [gate(crate, "--shard", f"{i}/2", "--", *NEXTEST, status=(0, 1)) for i in (1, 2)]
    assert sorted([*shards[0], *shards[1]]) == sorted(expected)


@needs_nextest
def test_a_runner_in_cargo_s_configuration_keeps_its_own_options(crate):
    config = "[target.'cfg(unix)']\nrunner = 'perfward run --way mine --'\n"
    crate.commit(files={"src/lib.rs": costing("a", 100), ".cargo/config.toml": config})
    assert gate(crate, "--", *NEXTEST)["p a"]["way"] == "mine"


@needs_nextest
def test_tests_that_call_perfward_run_themselves_get_no_wrapper(crate):
    command = 'Command::new("perfward").args(["run", "--", "sh", "-c", "echo cost=7 > $PERFWARD_STATS"])'
    tests = f"#[test] fn a() {{ std::process::{command}.status().unwrap(); }}\n#[test] fn b() {{}}\n"
    crate.commit(files={"src/lib.rs": tests})
    report = crate.sandbox / "report.json"
    assert gate(crate, "--measure-base", "never", "--", *NEXTEST)["p a"]["actual"] == 7
    assert {result["test"] for result in json.loads(report.read_text())["results"]} == {"p a"}


@needs_nextest
def test_a_try_that_nextest_repeats_is_no_failure(crate):
    flaky = 'assert!(std::fs::create_dir("target/tried").is_err());'
    crate.commit(files={"src/lib.rs": costing("a", 100, flaky)})
    assert verdicts(gate(crate, "--measure-base", "never", "--", *NEXTEST, "--retries", "1")) == {
        "p a": "new"
    }


@needs_nextest
@needs_exact
def test_nextest_s_timeouts_are_scaled(crate, base_is_never_measured):
    limits = '[profile.default]\nslow-timeout = { period = "500ms", terminate-after = 1 }\n'
    nap = "#[test] fn nap() { std::thread::sleep(std::time::Duration::from_secs(1)) }\n"
    crate.commit(files={"src/lib.rs": nap, ".config/nextest.toml": limits + 'global-timeout = "900ms"\n'})
    assert list(counted(crate, "--timeout-scale", "100", "--", *NEXTEST)[0]) == ["p nap"]
    crate.call(*NEXTEST, status=(100, 105))


def cases(steps, more=""):
    return f"""{WORK}
        #[test] fn light() {{ work(1000) }}
        #[test] fn heavy() {{ work({steps}) }}
        #[test] #[should_panic] fn panics() {{ panic!() }}
        #[test] #[ignore] fn ignored() {{}}
        #[test] fn finds_its_package() {{ std::env::var("CARGO_MANIFEST_DIR").unwrap(); }}
        {more}"""


@needs_exact
def test_only_the_case_that_does_more_fails(crate):
    strict = (
        'fn main() { assert_eq!(std::env::args().count(), 1); std::fs::create_dir("target/once").ok(); }\n'
    )
    own_harness = '[[test]]\nname = "own"\nharness = false\n'
    crate.commit(
        files={"Cargo.toml": MANIFEST + own_harness, "src/lib.rs": cases(100_000), "tests/own.rs": strict}
    )
    crate.commit(files={"src/lib.rs": cases(105_000, "#[test] fn added() { work(100_000) }")})
    results, done = counted(
        crate, "--cases", "--steady", "--against", "HEAD~", "--", "cargo", "test", status=1
    )
    assert verdicts(results) == {
        "p :: added": "new",
        "p :: finds_its_package": "unchanged",
        "p :: heavy": "increase",
        "p :: light": "unchanged",
        "p :: panics": "unchanged",
        "own": "unchanged",
    }
    assert results["p :: finds_its_package"]["actual"] < 50_000
    assert "5 passed; 0 failed; 1 ignored" in done.stdout + done.stderr
    assert "'own'" not in done.stderr


@needs_exact
def test_libtest_s_filters_choose_the_cases_and_move_no_count(crate, base_is_never_measured):
    others = "".join(f"#[test] fn t{i:04}() {{}}\n" for i in range(400))
    crate.commit(files={"src/lib.rs": cases(1000)})

    def measure(*words):
        results = counted(crate, "--cases", "--steady", "--", "cargo", "test", "--lib", "--", *words)[0]
        return {test: result["actual"] for test, result in results.items() if result["verdict"] != "missing"}

    first = measure("--skip", "pa", "--skip=heavy", "--format", "terse", "--include-ignored")
    assert set(first) == {"p :: light", "p :: ignored"}
    assert measure("--ignored") == {"p :: ignored": first["p :: ignored"]}
    crate.commit(files={"src/lib.rs": cases(1000, others)})
    assert measure("--exact", "light", "heav") == {"p :: light": pytest.approx(first["p :: light"], abs=2000)}


@needs_exact
@pytest.mark.skipif(SANITIZED, reason="Valgrind cannot run this perfward as a test")
def test_a_test_binary_in_perfward_ini_has_cases_and_perfward_has_none(crate):
    ini = "[settings]\nbuild = rustc --test src/lib.rs -o unit\ncases = yes\n"
    ini += "[test unit]\nrun = ./unit light\n[test itself]\nrun = perfward --version\n"
    crate.commit(files={"src/lib.rs": cases(1000), "perfward.ini": ini, ".gitignore": "unit\n"})
    results, done = counted(crate, "--measure-base", "never", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert set(results) == {"unit :: light", "itself"}
    assert "cannot be told apart" not in done.stderr


@needs_nextest
@needs_exact
def test_a_case_under_nextest_is_named_once(crate):
    crate.commit(files={"tests/it.rs": cases(100_000)})
    crate.commit(files={"tests/it.rs": cases(105_000)})
    words = ["--cases", "--steady", "--against", "HEAD~", "--", *NEXTEST, "heavy", "finds"]
    results = counted(crate, *words, status=1)[0]
    assert verdicts(results) == {"p::it :: heavy": "increase", "p::it :: finds_its_package": "unchanged"}


BENCHMARKS = """use criterion::*;
use p::*;
use std::time::Instant;

fn all(c: &mut Criterion) {
    c.bench_function("plain (a+b) é", |b| { work(1_000_000); b.iter(|| work(STEPS)) });
    c.bench_function("batched", |b| b.iter_batched(|| work(STEPS), |_| work(STEPS), BatchSize::SmallInput));
    c.bench_function("timed", |b| b.iter(|| { let start = Instant::now(); work(STEPS); start.elapsed() }));
    c.bench_function("early", |b| { Instant::now(); b.iter(|| work(STEPS)) });
}
criterion_group!(group, all);
criterion_main!(group);
"""


@pytest.mark.slow
@needs_criterion
@needs_exact
def test_criterion_s_benchmarks_cost_one_iteration_without_their_set_up(crate, base_is_never_measured):
    benchmarks = '[dev-dependencies]\ncriterion = "0"\n[[bench]]\nname = "loops"\nharness = false\n'
    sources = f'[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "{REGISTRY}"\n'
    files = {
        "Cargo.toml": MANIFEST + benchmarks,
        ".cargo/config.toml": sources,
        "benches/loops.rs": BENCHMARKS,
    }
    bench = ["cargo", "bench", "--offline", "--profile=test", "--bench=loops"]
    words = ["--cases", "--", *bench, "--", "--test"]

    crate.commit(files=files | {"src/lib.rs": WORK + "pub const STEPS: u64 = 10_000;\n"})
    crate.call(*bench, "--no-run", timeout=5 * PATIENCE_S)
    done = counted(crate, *words)[1]
    assert "'loops :: early' is not measured, because it reads the clock before" in done.stderr

    crate.commit(files={"src/lib.rs": WORK + "pub const STEPS: u64 = 12_000;\n"})
    results = counted(crate, *words, status=1)[0]
    plain = results["loops :: plain (a+b) é"]["actual"]
    for name in ("plain (a+b) é", "batched", "timed"):
        result = results[f"loops :: {name}"]
        assert result["actual"] / result["expected"] == pytest.approx(1.2, abs=0.005)
        assert result["actual"] == pytest.approx(plain, rel=0.01)
    assert not (crate.path / "target/criterion").exists()
