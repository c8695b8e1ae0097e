"""check --window learned, on histories in real repositories."""

import csv
import random
import subprocess
from array import array

import pytest
from support import BUILD, SHARED, needs_shared

METRIC = "runtime/wall-time"


def add_history(repo, tests, env="local", way="normal"):
    """Makes a commit for each value of {test: values} and stores them; None is a gap. Returns commits."""
    count = max(map(len, tests.values()))
    start = repo.head()
    stream = "".join(
        "commit refs/heads/main\ncommitter test <test@example.invalid> 1700000000 +0000\ndata 6\nChange\n"
        + (f"from {start}\n" if n == 0 else "")
        + f"M 644 inline file\ndata <<END\n{start} {n}\nEND\n"
        for n in range(count)
    )
    repo.git("fast-import", "--quiet", input=stream)
    repo.git("reset", "-q", "--hard")
    commits = repo.git("rev-list", "--reverse", f"{start}..HEAD").split()
    store(repo, commits, tests, env, way)
    return commits


def store(repo, commits, tests, env="local", way="normal"):
    rows = [
        f"{commit},{env},{test},{way},{METRIC},{value!r}\n"
        for test, values in tests.items()
        for commit, value in zip(commits, values, strict=False)
        if value is not None
    ]
    path = repo.sandbox / "history.csv"
    path.write_text("commit,env,test,way,metric,value\n" + "".join(rows))
    repo.perfward("import", path)


def judge(repo, *words, window="learned", status=None):
    return {row["test"]: row for row in repo.check("--window", window, *words, status=status)["results"]}


def noisy(count, noise, level=1000, seed=1):
    seeded = random.Random(seed)
    return [round(level * (1 + seeded.uniform(-noise, noise)), 3) for _ in range(count)]


def shared_runner(factors):
    """Tests that follow a machine whose speed varies by 10%, and end at factors times the usual 1000."""
    machine = noisy(45, 0.1, level=1)
    return {
        f"t{n}": [speed * own for speed, own in zip(machine, noisy(45, 0.004, seed=10 + n), strict=True)]
        + [1000 * factor]
        for n, factor in enumerate(factors)
    }


def failing(results):
    return [test for test, row in results.items() if not row["pass"]]


def test_width_follows_each_series_own_noise(repo):
    add_history(repo, {"quiet": [*noisy(25, 0.001), 1015], "loud": [*noisy(25, 0.05, seed=2), 1015]})
    results = judge(repo, status=1)
    assert (results["quiet"]["verdict"], results["loud"]["verdict"]) == ("increase", "unchanged")
    assert results["quiet"]["learned"]["points"] == 25
    assert "learned from 25 points" in repo.perfward("check", "--window", "learned", status=1).stdout


def test_short_history_gets_the_fixed_window_and_says_so(repo):
    add_history(repo, {"edge": [900, 1000, 1050], "over": [900, 1000, 1051], "new": [None, None, 5]})
    results = judge(repo, status=1)
    assert failing(results) == ["over"]
    assert (results["over"]["lower"], results["over"]["upper"]) == (950, 1050)
    assert results["over"]["learned"]["fixed"]
    assert results["new"]["verdict"] == "new"
    assert "too little history" in repo.perfward("check", "--window", "learned", status=1).stdout


@pytest.mark.parametrize(
    ("window", "failed"), [("learned", ["down", "up"]), ("+learned", ["up"]), ("learned,floor=30", [])]
)
def test_sign_and_floor(repo, window, failed):
    add_history(repo, {"down": [1000] * 10 + [970], "up": [1000] * 10 + [1030]})
    assert failing(judge(repo, window=window)) == failed


def test_step_fails_once_and_starts_a_new_level(repo):
    add_history(repo, {"t": [*noisy(25, 0.002), 1300]})
    judge(repo, status=1)
    add_history(repo, {"t": [1301]})
    assert judge(repo, status=0)["t"]["expected"] == 1300
    add_history(repo, {"t": [1330]})
    judge(repo, status=1)


def test_later_commits_side_branches_and_modified_files_teach_nothing(repo):
    commits = add_history(repo, {"t": [*noisy(12, 0.002), 1020]})
    before = judge(repo, status=1)
    add_history(repo, {"t": noisy(20, 0.3)})

    repo.git("checkout", "-q", commits[8])
    repo.write("file", "modified\n")
    repo.record({"t": 9000}, metric=METRIC)
    repo.git("checkout", "-q", "-f", commits[-1])
    assert judge(repo, status=1) == before

    repo.git("checkout", "-q", commits[-2])
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "main")
    repo.commit()
    repo.record({"t": 1020}, metric=METRIC)
    # The merge has its branch's tree, and so that one measurement; the rest of the branch stays out.
    assert judge(repo)["t"]["learned"]["points"] == 13


def test_commits_that_share_a_measurement_are_one_point(repo):
    add_history(repo, {"t": noisy(10, 0.05)})
    for _ in range(10):
        repo.commit(files={})
    add_history(repo, {"t": [1000]})
    assert judge(repo, status=0)["t"]["learned"]["points"] == 10


def test_series_that_is_measured_seldom_is_looked_for_further_back(repo):
    nightly = [value if n % 10 == 0 else None for n, value in enumerate(noisy(121, 0.002))]
    add_history(repo, {"every": noisy(121, 0.002), "nightly": nightly})
    results = judge(repo, status=0)
    assert (results["every"]["learned"]["points"], results["nightly"]["learned"]["points"]) == (30, 12)


def test_slow_runner_passes_and_a_small_step_on_it_fails(repo):
    add_history(repo, shared_runner([1.08, 1.08 * 1.04, 1.08, 1.08, 1.08, 1.08, 1.08, 1.08]))
    results = judge(repo, status=1)
    assert failing(results) == ["t1"]
    assert results["t1"]["learned"]["siblings"] == 6
    assert judge(repo, "t1", status=1) == {"t1": results["t1"]}


def test_change_that_slows_every_test_is_reported(repo):
    add_history(repo, shared_runner([1.4] * 5))
    assert len(failing(judge(repo, status=1))) == 5


@pytest.mark.parametrize("elsewhere", [{"env": "other"}, {"way": "other"}])
def test_other_envs_and_ways_are_no_siblings(repo, elsewhere):
    tests = shared_runner([1, 1, 1])
    commits = add_history(repo, {"t0": tests.pop("t0")})
    store(repo, commits, tests, **elsewhere)
    assert judge(repo, status=0)["t0"]["learned"]["siblings"] == 0


def assert_agrees_with_the_benchmark(repo, tests):
    rows = [tests[name] for name in sorted(tests)]
    table = array("d", [len(rows), len(rows[0]), *(value for row in rows for value in row)])
    edges = subprocess.check_output([BUILD / "bench-learned", "bands"], input=table.tobytes()).split()[:-1]
    add_history(repo, tests)
    ours = [row[edge] for _, row in sorted(judge(repo).items()) for edge in ("lower", "upper")]
    assert ours == pytest.approx([float(edge) for edge in edges], rel=1e-9)


def test_bounds_are_those_that_the_benchmark_scores(repo):
    assert_agrees_with_the_benchmark(repo, shared_runner([1, 1.05, 0.9, 2]) | {"zero": [0, 1, -1] * 15 + [0]})


def test_bounds_are_those_that_the_benchmark_scores_on_rough_histories(repo):
    """Each series has a shape that real histories have, and that steady noise lacks."""
    shapes = {
        "old-step": lambda n, value: value * (1.3 if n >= 20 else 1),
        "new-step": lambda n, value: value * (0.7 if n >= 66 else 1),
        "spikes": lambda n, value: value * (3 if n % 17 == 0 else 1),
        "reverted": lambda n, value: value * (1.2 if 60 <= n < 63 else 1),
        "creeping": lambda n, value: value * 1.004**n,
        "two-speeds": lambda n, value: value * (1.15 if value * 1000 % 3 < 1 else 1),
        "coarse-clock": lambda _, value: round(value / 15),
        "exact-count": lambda n, _: 10**9 + n // 25 * 40_000,
    }
    tests = {
        name: [shape(n, value) for n, value in enumerate(noisy(70, 0.01, seed=seed))]
        for seed, (name, shape) in enumerate(shapes.items())
    }
    assert_agrees_with_the_benchmark(repo, tests)


@needs_shared
@pytest.mark.parametrize("source", ["minetest", "ra-time", "zlib-ins"])
def test_bounds_are_those_that_the_benchmark_scores_on_real_histories(repo, source):
    tests = {}
    with (SHARED / "series" / "series.csv").open() as file:
        for row in csv.DictReader(file):
            if row["series"].startswith(source) and int(row["index"]) < 70:
                tests.setdefault(row["series"], []).append(float(row["value"]))
    assert_agrees_with_the_benchmark(repo, tests)


def test_fixed_window_lies_around_the_pin_and_not_the_newest_label(place):
    place.record({"t": 1000})
    place.perfward("accept")
    place.record({"t": 7}, "--commit", "trial")
    place.record({"t": 1010})
    result = judge(place, status=0)["t"]
    assert (result["lower"], result["expected"], result["upper"]) == (950, 1000, 1050)
