"""go test under gate: a test for each package, and with --cases a series for each test and benchmark."""

import json
import subprocess

import pytest
from support import needs, needs_exact

pytestmark = [needs("go"), needs_exact]

A, B = "example.com/m/a/util", "example.com/m/b/util"
TURNS = 500_000
NATIVE = ["--counter", "native", "-e", "page-faults"]

CODE = """package util

var sink int

//go:noinline
func spin(n int) {
	for i := 0; i < n; i++ {
		sink += i
	}
}

const turns = %d
"""

TESTS = r"""package util

import ("flag"; "fmt"; "os"; "testing")

var word = flag.String("run", "", "a flag of the user's")

func note(what string) {
	log, _ := os.OpenFile(os.Getenv("RAN"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0600)
	fmt.Fprintln(log, what)
}

func TestMain(m *testing.M) { spin(5000000); fmt.Print("Testing, set up..."); os.Exit(m.Run()) }
func TestWork(t *testing.T) { spin(turns) }
func TestWorkless(t *testing.T) {}
func TestSkips(t *testing.T) { t.Skip() }
func TestÜber(t *testing.T) { if os.Getenv("WORD") != *word { t.Fatal(*word) } }
func TestSub(t *testing.T) {
	for _, name := range []string{"x", "y", "z"} {
		t.Run(name, func(*testing.T) { note(name) })
	}
}
func Example() {
	fmt.Println("hello")
	// Output: hello
}
func FuzzSeeds(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }

func BenchmarkWork(b *testing.B) {
	spin(5000000)
	b.ResetTimer()
	for i := 0; i < b.N; i++ { spin(turns) }
}
func BenchmarkSub(b *testing.B) {
	for _, name := range []string{"a b", "(x+|[", "é/z-2", "a b"} {
		b.Run(name, func(b *testing.B) { for i := 0; i < b.N; i++ { spin(500000) } })
	}
	b.Run("skips", func(b *testing.B) { b.Skip() })
}
"""

OTHER_TESTS = """package util

import ("os"; "testing"; "time")

func TestOther(t *testing.T) {
	deadline, _ := t.Deadline()
	t.Log("minutes:", time.Until(deadline).Round(time.Minute).Minutes())
	if os.Getenv("FAIL") != "" { t.Fail() }
}
"""


@pytest.fixture(scope="session")
def go_cache():
    """The user's own, since building the standard library takes longer than all these tests."""
    return subprocess.run(["go", "env", "GOCACHE"], capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def module(repo, go_cache):
    repo.env |= {"GOCACHE": go_cache, "RAN": str(repo.sandbox / "ran")}
    files = {
        "go.mod": '// module other\nmodule "example.com/m" // why\n\ngo 1.18\n',
        "a/util/util.go": CODE % TURNS,
        "a/util/util_test.go": TESTS,
        "b/util/util_test.go": OTHER_TESTS,
    }
    repo.commit("Add a module", files)
    return repo


def gate(repo, *words, **options):
    """Gives what gate printed, and its results by test, less those of series that it did not measure."""
    report = repo.sandbox / "report.json"
    done = repo.perfward("gate", "-o", f"json={report}", *words, **options)
    assert not list(repo.scratch.iterdir())
    results = json.loads(report.read_text())["results"]
    return done.stdout + done.stderr, {r["test"]: r for r in results if r["verdict"] != "missing"}


def cases(results):
    return {name.partition(" :: ")[2] for name in results}


def failed(results):
    return {name for name, result in results.items() if not result["pass"]}


def work_more(repo):
    repo.commit("Work more", {"a/util/util.go": CODE % (TURNS * 1.2)})


def test_each_package_is_a_test_whatever_go_has_cached(module):
    module.call("go", "test", "./...")
    assert "(cached)" in module.call("go", "test", "./b/...").stdout
    for _ in range(2):
        module.commit()
        output, results = gate(module, *NATIVE, "--", "go", "test", "./...")
        assert set(results) == {A, B}
    assert "command" not in output
    assert "conditions" not in output


def test_slower_package_fails_against_a_scratch_worktree(module):
    work_more(module)
    profile = module.sandbox / "cover.out"
    module.write("a/util/util.go", "\n" + CODE % (TURNS * 2))
    words = ["--steady", "--against", "HEAD~", "--retry", "1", "--", "go", "test", f"-coverprofile={profile}"]
    _, results = gate(module, *words, "./...", status=1)
    assert set(results) == {A, B}
    assert failed(results) == {A}
    assert "util.go:7." in profile.read_text()
    assert "util.go:6." not in profile.read_text()


def test_package_outside_a_module_is_named_by_its_folder(module):
    (module.path / "go.mod").unlink()
    _, results = gate(module, *NATIVE, "--", "go", "test", "./...", env={"GO111MODULE": "off"})
    assert set(results) == {"a/util", "b/util"}


def test_filter_and_shards_choose_packages(module):
    assert set(gate(module, *NATIVE, "--test", "*/b/*", "--", "go", "test", "./...")[1]) == {B}
    shards = [gate(module, *NATIVE, "--shard", f"{i}/2", "--", "go", "test", "./...")[1] for i in (1, 2)]
    assert sorted([*shards[0], *shards[1]]) == [A, B]


def test_failing_package_fails_the_gate(module):
    done = module.perfward(
        "gate", *NATIVE, "--cases", "--", "go", "test", "./b/...", env={"FAIL": "1"}, status=1
    )
    assert done.stdout.count("--- FAIL: TestOther") == 1


@pytest.mark.parametrize(
    ("words", "goflags", "minutes"),
    [([], "", 100), (["-timeout", "1m30s"], "-timeout=5m", 15), ([], "-short -timeout=0.5h", 300)],
)
def test_timeout_is_scaled(module, words, goflags, minutes):
    command = ["go", "test", "-v", "./b/...", *words]
    output, _ = gate(module, "--counter", "exact", "--", *command, env={"GOFLAGS": goflags})
    assert f"minutes: {minutes}\n" in output


def test_build_flags_and_version_are_conditions(module):
    gate(module, *NATIVE, "--", "go", "test", "-tags", "extra", "./b/...")
    sample = module.samples()[0]
    assert "tags=extra" in sample["conditions"]
    assert "GOVERSION=go1." in sample["conditions"]


def test_wiring_by_hand_keeps_its_series(module):
    assert set(gate(module, *NATIVE, "--", "go", "test", "-exec", "perfward run --", "./b/...")[1]) == {
        "util.test"
    }


def test_another_exec_is_kept(module):
    command = ["go", "test", "-exec", "env 'WORD=a b'", "-run", "ber", "./a/...", "-args", "-run", "a b"]
    assert cases(gate(module, *NATIVE, "--cases", "--", *command)[1]) == {"TestÜber"}


def test_cases_leave_out_the_start_and_the_skipped(module):
    output, results = gate(module, "--cases", "--counter", "exact", "--", "go", "test", "-json", "./a/...")
    assert cases(results) == {"TestWork", "TestWorkless", "TestÜber", "TestSub", "Example", "FuzzSeeds"}
    assert results[f"{A} :: TestWorkless"]["actual"] < TURNS
    assert results[f"{A} :: TestWork"]["actual"] > 3 * TURNS
    assert output.count('"Output":"=== RUN   TestSub\\n"') == 1


def test_filter_for_subtests_holds_in_the_extra_execution(module):
    command = ["go", "test", "./a/...", "-count=2", "-run", "Sub/x|less$|(Nothing|Su[b/])/y"]
    assert cases(gate(module, *NATIVE, "--cases", "--", *command)[1]) == {"TestSub", "TestWorkless"}
    assert (module.sandbox / "ran").read_text().split() == ["x", "y"] * 3


def test_extra_executions_write_no_profile(module):
    command = ["go", "test", "-covermode=count", "-coverprofile=count.out", "-run=Work", "./a/..."]
    gate(module, *NATIVE, "--cases", "--", *command)
    assert f" {5000000 + TURNS}\n" in (module.path / "count.out").read_text()


def test_more_work_fails_its_cases_and_new_cases_fail_none(module):
    work_more(module)
    new = "".join(f"func TestWork{i}(*testing.T) {{}}\n" for i in range(300))
    module.commit("Add cases", {"a/util/a_test.go": f'package util\nimport "testing"\n{new}'})
    words = ["--cases", "--steady", "--against", "HEAD~2", "--test", "* :: *[a-z]"]
    _, results = gate(module, *words, "--", "go", "test", "-run", "Work|Example", "./a/...", status=1)
    assert cases(results) == {"TestWork", "TestWorkless", "Example"}
    assert cases(failed(results)) == {"TestWork"}


def test_unchanged_cases_pass_without_steady(module):
    module.commit()
    words = ["--cases", "--counter", "exact", "--against", "HEAD~", "--", "go", "test", "./..."]
    assert {result["verdict"] for result in gate(module, *words)[1].values()} == {"unchanged"}


def test_benchmark_costs_one_iteration_without_its_set_up(module):
    work_more(module)
    words = ["--cases", "--counter", "exact", "--against", "HEAD~", "--", "go", "test", "-run=^$"]
    _, results = gate(module, *words, "-bench=Work", "-benchtime=1x", "./a/...", status=1)
    result = results[f"{A} :: BenchmarkWork"]
    assert result["actual"] / result["expected"] == pytest.approx(1.2, abs=0.005)


@pytest.mark.slow
def test_each_sub_benchmark_has_a_series(module):
    command = ["go", "test", "-run=^$", "-bench=Sub", "-benchtime=1x", "-cpu=1,2", "./a/..."]
    _, results = gate(module, "--cases", "--counter", "exact", "--", *command)
    assert cases(results) == {f"BenchmarkSub/{name}" for name in ("a_b", "(x+|[", "é/z-2", "a_b#01")}
    values = [result["actual"] for result in results.values()]
    assert max(values) / min(values) < 1.005


def test_benchmarks_measured_whole_are_marked(module):
    gate(module, *NATIVE, "--", "go", "test", "-bench=.", "-benchtime=1x", "./b/...")
    gate(module, *NATIVE, "--way", "tests", "--", "go", "test", "-benchtime=1x", "./b/...")
    assert {s["way"] for s in module.samples() if "#benchmarks=go" in s["conditions"]} == {"normal"}


def test_only_a_test_binary_gets_test_flags(module):
    source = (
        'package main\nimport ("os"; "testing")\nfunc main() { testing.Init(); os.Exit(len(os.Args) - 1) }\n'
    )
    module.write("main.go", source)
    module.call("go", "build", "-o", "program", "main.go")
    module.call("go", "test", "-c", "-ldflags=-s -w", "-o", "suite", "./a/util")
    module.write(
        "perfward.ini", "[test program]\nrun = ./program\n[test suite]\nrun = ./suite -test.run Work\n"
    )
    _, results = gate(module, *NATIVE, "--cases")
    assert set(results) == {"program", "suite :: TestWork", "suite :: TestWorkless"}


@pytest.mark.slow
def test_explain_names_the_function(module):
    work_more(module)
    gate(
        module,
        "--cases",
        "--steady",
        "--against",
        "HEAD~",
        "--",
        "go",
        "test",
        "-run=Work$",
        "./a/...",
        status=1,
    )
    assert "util.spin" in module.perfward("explain", f"{A} :: TestWork").stdout


@pytest.mark.slow
def test_paired_timing_keeps_the_binaries(module):
    module.commit()
    words = ["--paired", "--budget", "2", "--against", "HEAD~", "--", "go", "test", "./b/..."]
    gate(module, *NATIVE, *words, status=(0, 1))
    conditions = [s["conditions"] for s in module.samples() if s["metric"].endswith(":paired")]
    assert conditions
    assert not any("in-suite" in text for text in conditions)
