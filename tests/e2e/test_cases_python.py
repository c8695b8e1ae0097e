"""pytest as a driver, and its cases one by one."""

import json
import re

import pytest
from support import Place, needs, needs_exact

pytestmark = [needs("pytest-3"), needs_exact]

SLACK = 20_000
PYTHON = "/usr/bin/python3"
PYTEST = ["pytest-3", "-p", "no:cacheprovider", "-p", "no:benchmark"]

LIBRARY = """
def work(n):
    for i in range(n):
        pass

def sort():
    work(%d)
"""

TESTS = """
import shop

def test_sort():
    shop.sort()

def test_other():
    shop.work(20_000)
"""

VARIED = r'''
import os, re, subprocess, sys, unittest, warnings
import pytest
from shop import work

@pytest.fixture(scope="session")
def shared():
    work(200_000)

def test_small(shared): pass
def test_asks_for_a_fixture(request): request.getfixturevalue("late")
def test_large(): work(20_000)
def test_fails(): assert [1] == [2]
def test_skips(): pytest.skip("no")
def test_bad_import(): import nowhere_to_be_found
def test_bad_pattern(): re.compile("[[a]")

@pytest.fixture(scope="module")
def late():
    work(200_000)

@pytest.mark.xfail
def test_meant_to_fail(): assert False

@pytest.mark.parametrize("text", ["a 'b', é\n", __file__, "x" * 5000])
def test_text(text): pass

class Old(unittest.TestCase):
    def test_method(self): work(20_000)

def test_forks():
    if os.fork() == 0:
        import wave
        work(20_000)
        os._exit(0)
    os.wait()

def test_sees_nothing_of_ours():
    assert [name for name in os.environ if re.match("PERFWARD_CASE|PYTEST_PLUGINS|LD_BIND", name)] == []
    assert os.environ["PYTHONPATH"] == "mine"
    assert not [folder for folder in sys.path if folder.endswith("hooks")]

def documented():
    """
    >>> work(20_000)
    """
'''

# Whichever of the two runs first would pay for the imports, the pattern, the codec and the garbage.
FIRST_USES = """
import collections.abc, gc, importlib, re

class Odd: pass
heap = [[] for _ in range(100_000)]
heap.append(heap)

def use():
    from wave import open
    importlib.import_module("ftplib")
    re.match(r"(?i)[a-z\\\\d]+(foo|bar){2,9}$", "x")
    "x".encode("cp1251")
    isinstance(Odd(), collections.abc.Iterable)
    globals()["heap"] = None
    gc.collect()

def test_one(): use()
def test_two(): use()
"""

HEAP = """
import pytest
from shop import work
kept = []

@pytest.fixture(params=range(20))
def numbers():
    kept.extend(range(1000, 1777))

def test_loop(numbers): work(20_000)
"""

BENCHMARKS = """
import pytest
from shop import work

@pytest.mark.parametrize("n", [1000, 1200])
def test_timed(benchmark, n):
    work(50_000)
    benchmark(sum, b"x" * 50 * n)

def test_pedantic(
    benchmark,
):
    benchmark.pedantic(sum, setup=lambda: work(50_000) or ((b"x" * 50_000,), {}), rounds=3, warmup_rounds=2)
"""


def runs_of(place):
    """The exact counts by the case's own name, or by the name of a whole test."""
    rows = place.samples()
    return {row["test"].split(" :: ", 1)[-1]: row for row in rows if row["metric"].endswith(":exact")}


def measure(place, *words, **options):
    return place.perfward("run", "--counter", "exact", "--cases", *words, **options)


def gate(repo, *words, **options):
    """The verdicts by test."""
    report = repo.sandbox / "report.json"
    repo.perfward("gate", "--counter", "exact", "-o", f"json={report}", *words, **options)
    assert not [path for path in repo.scratch.iterdir() if path.name.startswith("perfward")]
    return {result["test"]: result["verdict"] for result in json.loads(report.read_text())["results"]}


@pytest.fixture
def shop(repo):
    repo.commit("Add the shop", {"shop.py": LIBRARY % 20_000, "test_shop.py": TESTS})
    return repo


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """A suite with every kind of test, run plainly and by case."""
    sandbox = tmp_path_factory.mktemp("varied")
    place = Place(sandbox / "place", sandbox)
    place.env["PYTHONPATH"] = "mine"
    place.write("shop.py", LIBRARY % 1)
    place.write("test_varied.py", VARIED)
    command = [*PYTEST, "--doctest-modules", "--junitxml=report.xml"]

    def outputs(done):
        text = done.stdout + done.stderr + (place.path / "report.xml").read_text()
        return re.sub(r' in [\d.]+s|time(stamp)?="[^"]*"|={3,}', "", text)

    plain = outputs(place.call(*command, status=1))
    return plain, outputs(measure(place, "--", *command, status=1)), runs_of(place)


def test_output_and_reports_are_those_of_a_plain_run(varied):
    plain, by_case, _ = varied
    assert "2 failed, 11 passed, 1 skipped, 1 xfailed, 1 warning" in plain
    assert by_case == plain


def test_each_test_that_ran_is_a_case_under_its_node_id(varied):
    runs = {name.removeprefix("test_varied.py::"): run for name, run in varied[2].items()}
    assert {name for name, run in runs.items() if run["failed"]} == {"test_fails", "test_bad_import"}
    assert not {"test_skips", "test_meant_to_fail", "pytest-3"} & set(runs)
    assert {r"test_text[a 'b', \xe9\n]", "test_text[./test_varied.py]"} < set(runs)
    assert len(runs) == 13


def test_a_case_has_its_own_work_and_no_fixture(varied):
    counts = {name.removeprefix("test_varied.py::"): run["value"] for name, run in varied[2].items()}
    assert counts["test_small"] < 50_000
    assert counts["test_asks_for_a_fixture"] < counts["test_large"] / 4
    for name in ("Old::test_method", "test_forks", "test_varied.documented"):
        assert counts[name] > counts["test_large"] > 1_000_000


def test_first_uses_are_left_out(place):
    place.write("test_first.py", FIRST_USES)
    measure(place, "--", *PYTEST)
    one, two = (run["value"] for run in runs_of(place).values())
    assert abs(one - two) < 2 * SLACK  # each of the six leaves a few thousand, of millions


def test_the_state_of_the_heap_moves_no_count(shop):
    shop.write("test_heap.py", HEAP)
    measure(shop, "--", *PYTEST, "test_heap.py")
    counts = [run["value"] for run in runs_of(shop).values()]
    assert len(counts) == 20
    assert max(counts) - min(counts) < SLACK


def test_a_test_that_is_run_again_counts_once(shop):
    again = "def pytest_runtest_protocol(item):\n    runtestprotocol(item, log=False)\n"
    shop.write("conftest.py", f"from _pytest.runner import runtestprotocol\n{again}")
    measure(shop, "--", *PYTEST, "-k", "other")
    assert 1_000_000 < runs_of(shop)["test_shop.py::test_other"]["value"] < 5_000_000


def test_more_work_fails_the_case_that_does_it_even_in_an_editable_install(repo):
    repo.commit("Add", {"src/shop.py": LIBRARY % 20_000, "test_shop.py": TESTS, ".gitignore": "env\n"})
    repo.call(PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", "env")
    (packages,) = repo.path.glob("env/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{repo.path}/src\n")
    repo.commit("Sort more slowly", {"src/shop.py": LIBRARY % 21_000})

    command = ["env/bin/python", "-Wdefault", "-m", "pytest", *PYTEST[1:]]
    assert gate(repo, "--cases", "--steady", "--against", "HEAD~", "--", *command, status=1) == {
        "pytest :: test_shop.py::test_sort": "increase",
        "pytest :: test_shop.py::test_other": "unchanged",
    }


@pytest.mark.parametrize("verb", [["gate", "--measure-base", "never"], ["run", "--cases"]])
def test_clean_variables_keep_the_virtual_environment(repo, verb):
    repo.commit("Add", {"test_env.py": "import sys\ndef test_env(): assert sys.prefix.endswith('/env')\n"})
    repo.call(PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", "../env")
    repo.env["PATH"] = f"{repo.sandbox}/env/bin:{repo.env['PATH']}"
    repo.perfward(
        *verb, "--counter", "native", "-e", "page-faults", "--clean-env", "--", "python3", "-mpytest"
    )


def test_a_project_that_is_installed_as_a_copy_draws_a_warning(shop):
    origin = {"url": shop.path.as_uri(), "dir_info": {}}
    shop.write("../packages/shop-1.dist-info/direct_url.json", json.dumps(origin))
    shop.write("../packages/shop-1.dist-info/METADATA", "Name: shop\n")
    shop.commit()
    words = ["--counter", "native", "-e", "page-faults", "--against", "HEAD~", "--", *PYTEST]
    done = shop.perfward("gate", *words, env={"PYTHONPATH": str(shop.sandbox / "packages")})
    assert "is installed as a copy" in done.stderr


def test_without_cases_the_suite_is_one_test_that_leaves_no_bytecode(shop):
    assert gate(shop, "--measure-base", "never", "--", *PYTEST) == {"pytest": "new"}
    assert not list(shop.path.rglob("*.pyc"))
    assert "#benchmarks" not in json.dumps(shop.samples())


def test_a_suite_that_calls_perfward_itself_is_left_alone(repo):
    call = 'subprocess.run(["perfward", "run", "--", "true"], check=True)'
    repo.commit("Add", {"test_own.py": f"import subprocess\ndef test_own(): {call}\n"})
    assert gate(repo, "--measure-base", "never", "--", *PYTEST) == {"test_own.py::test_own": "new"}


def test_a_shard_without_a_case_passes(shop):
    found = []
    for shard in ("1/2", "2/2"):
        words = ["--cases", "--measure-base", "never", "--shard", shard, "--", *PYTEST, "-k", "sort"]
        shop.perfward("gate", "--counter", "native", "-e", "page-faults", *words)
        found.append({row["test"] for row in shop.samples()})
    assert found[-1] == {"pytest :: test_shop.py::test_sort"}


def test_an_interpreter_that_ignores_the_plug_in_is_measured_whole(shop):
    words = ["--counter", "native", "-e", "page-faults", "--cases", "--", PYTHON, "-E", "-m", "pytest"]
    assert "is measured as a whole" in shop.perfward("run", *words).stderr
    assert {row["test"] for row in shop.samples()} == {"python3"}


@pytest.mark.slow
def test_workers_give_each_case_its_own_count(shop):
    words = ["--cases", "--steady", "--measure-base", "never", "--", *PYTEST]
    gate(shop, *words)
    shop.commit("Use workers", {"pytest.ini": "[pytest]\naddopts = -n 2\n"})
    assert list(gate(shop, *words).values()) == ["unchanged"] * 2
    assert len({row["command"] for row in shop.samples()}) == 1


@pytest.mark.slow
def test_a_failure_in_a_worker_adds_nothing_to_the_output(shop):
    shop.write("test_bad.py", "def test_bad(): assert False\n")
    assert measure(shop, "--", *PYTEST, "-n1", "test_bad.py", status=1).stderr == ""
    assert [run["failed"] for run in runs_of(shop).values()] == [True]


def test_the_repeats_of_workers_are_samples_of_one_run(shop):
    shop.perfward("run", "--counter", "native", "-e", "page-faults", "--cases", "-r", 2, "--", *PYTEST, "-n2")
    rows = [row for row in shop.samples() if "test_sort" in row["test"] and "page-faults" in row["metric"]]
    assert len(rows) == 2
    assert len({row["run_id"] for row in rows}) == 1


def test_a_benchmark_is_the_cost_of_one_iteration(shop):
    shop.write("test_timed.py", BENCHMARKS)
    done = measure(shop, "--", "pytest-3", "test_timed.py", "--benchmark-json=times.json")
    counts = {name.split("::")[1]: run["value"] for name, run in runs_of(shop).items()}
    assert counts["test_timed[1200]"] / counts["test_timed[1000]"] == pytest.approx(1.2, abs=0.005)
    assert counts["test_pedantic"] == pytest.approx(counts["test_timed[1000]"], rel=0.02)
    assert "benchmark: 3 tests" in done.stdout
    assert len(json.loads((shop.path / "times.json").read_text())["benchmarks"]) == 3


def test_the_switching_does_not_dilute_a_tiny_benchmark(repo):
    text = "def test_tiny(benchmark): benchmark(sum, bytes(20))\n"
    text += "def test_long(benchmark): benchmark.pedantic(sum, (bytes(20),), iterations=10_000)\n"
    repo.commit("Add benchmarks", {"test_a.py": text})
    measure(repo, "--", "pytest-3")
    counts = {name.split("::")[1]: run["value"] for name, run in runs_of(repo).items()}
    assert counts["test_tiny"] == pytest.approx(counts["test_long"], abs=100)


@pytest.mark.parametrize(
    ("settings", "words", "is_tagged"),
    [
        ("", [], True),
        ("", ["test_shop.py"], False),
        ("", ["--benchmark-skip"], False),
        ("testpaths =\n  test_shop.py", [], False),
        ("testpaths =\n  test_shop.py", ["timed/test_timed.py::test_pedantic"], True),
    ],
)
def test_a_whole_suite_is_tagged_only_if_it_has_benchmarks(shop, settings, words, is_tagged):
    shop.write("timed/test_timed.py", "def test_pedantic(\n    benchmark,\n): pass\n")
    shop.write("pytest.ini", f"[pytest]\n{settings}\n")
    shop.perfward("run", "--counter", "native", "-e", "page-faults", "--", "pytest-3", "--co", *words)
    assert ("#benchmarks=pytest" in json.dumps(shop.samples())) == is_tagged
