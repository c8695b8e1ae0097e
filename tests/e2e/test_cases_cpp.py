"""The cases of GoogleTest, Google Benchmark, Catch2 and doctest, on real programs. pkg-config finds the
harnesses, so PKG_CONFIG_PATH tries other versions of them."""

import functools
import json
import re
import subprocess
from pathlib import Path

import pytest
from support import PERFWARD, needs, needs_exact

pytestmark = [needs("c++", "pkg-config"), needs_exact]

SLACK = 10_000

# work() takes about a million instructions. The file `percent` changes that for hot(), with no new build.
WORK = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
static int percent = [] {
    int number = 100;
    if (FILE *file = fopen("percent", "r")) fscanf(file, "%d", &number), fclose(file);
    return number;
}();
__attribute__((noinline)) static int work(long n = 200000) {
    for (volatile long i = 0; i < n; i = i + 1);
    return 1;
}
static int n_more = fopen("more", "r") ? 300 : 0; // cases that a program registers as it starts
static int hot(long n = 2000) { return work(n * percent); }
"""

# Its main() leaves the harness alone, or keeps the command line from it, and logs how it was started.
DECOY = r"""
static int decoy(int argc) {
    FILE *log = fopen("started", "a");
    fprintf(log, "%d\n", argc - 1);
    return fclose(log);
}
"""

GOOGLETEST = r"""
#include <gtest/gtest.h>
#include <fcntl.h>
#include <future>
#include <map>
#include <mutex>
static void first_uses() {
    static int table = work();
    static std::once_flag flag;
    std::call_once(flag, [] { work(); });
    try { throw std::runtime_error("no"); } catch (const std::exception &) {}
    std::map<int, std::string> tree;
    for (int i = 0; i < 2000; i++) tree[i].assign(i % 300, 'x');
    std::vector<char> large(1 << 20, table);
}
TEST(Lazy, One) { first_uses(); }
TEST(Lazy, Litter) {
    std::vector<void *> blocks;
    for (int i = 0; i < 30000; i++) blocks.push_back(malloc(16 + i % 200));
    for (int i = 0; i < 30000; i++) if (i % 30) free(blocks[i]);
}
TEST(Lazy, Two) { first_uses(); }
TEST(Plain, Hot) { hot(); }
TEST(Plain, Async) { std::async(std::launch::deferred, [] { return hot(); }).get(); }
TEST(Plain, Cold) { work(); }
TEST(Plain, DISABLED_Off) {}
TEST(Plain, Skips) { GTEST_SKIP() << "not today"; }
TEST(Plain, Sees) {
    for (auto name : {"LD_PRELOAD", "LD_BIND_NOW", "GTEST_STREAM_RESULT_TO", "PERFWARD_CASE_CTL"})
        EXPECT_EQ(getenv(name), nullptr) << name;
    printf("descriptor %d\n", open("/dev/null", O_RDONLY));
}
TEST(Plain, Obeys) { if (percent == 1) FAIL(); if (percent == 2) abort(); }
TEST(EndDeathTest, Dies) { EXPECT_EXIT(_exit(3), testing::ExitedWithCode(3), ""); }
TEST(EndDeathTest, Anew) {
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    EXPECT_EXIT(_exit(3), testing::ExitedWithCode(3), "");
    hot();
}
struct Shared : testing::Test { static void SetUpTestSuite() { hot(); } };
TEST_F(Shared, Empty) {}
struct More : testing::Test { void TestBody() override {} };
struct Sized : testing::TestWithParam<int> {};
TEST_P(Sized, Runs) { work(GetParam()); }
INSTANTIATE_TEST_SUITE_P(Few, Sized, testing::Values(1, 2));
template <class T> struct Typed : testing::Test {};
using Types = testing::Types<int>;
TYPED_TEST_SUITE(Typed, Types);
TYPED_TEST(Typed, Runs) {}
int main(int argc, char **argv) {
    if (strstr(argv[0], "decoy")) return decoy(argc);
    for (int i = 0; i < n_more; i++)
        testing::RegisterTest("More", std::to_string(i).c_str(), 0, 0, "", 0, [] { return new More; });
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
"""
GOOGLETEST_CASES = {
    *("Lazy.One", "Lazy.Litter", "Lazy.Two", "EndDeathTest.Dies", "Shared.Empty", "Typed/0.Runs"),
    *("Plain.Hot", "Plain.Async", "Plain.Cold", "Plain.Sees", "Plain.Obeys"),
    *("Few/Sized.Runs/0", "Few/Sized.Runs/1", "EndDeathTest.Anew"),
}

BENCHMARK = r"""
#include <benchmark/benchmark.h>
static void Loop(benchmark::State &state) { work(); for (auto _ : state) hot(state.range(0)); }
static void Paused(benchmark::State &state) {
    for (auto _ : state) { state.PauseTiming(); work(20000); state.ResumeTiming(); hot(400); }
}
static void Batch(benchmark::State &state) {
    if (percent == 1) return state.SkipWithError("no");
    while (state.KeepRunningBatch(7)) hot(7 * 400);
}
BENCHMARK(Loop)->Arg(400);
BENCHMARK(Loop)->Name("a+b (c)")->Arg(400)->MinTime(0.001)->UseRealTime();
BENCHMARK(Loop)->Arg(400)->Iterations(30)->Repetitions(2);
BENCHMARK(Loop)->Arg(400)->Threads(2);
BENCHMARK(Paused);
BENCHMARK(Batch);
int main(int argc, char **argv) {
    if (strstr(argv[0], "decoy")) return decoy(argc);
    puts("a greeting");
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
}
"""

ODD_NAMES = ["a, b", "[not] a tag", '"quoted" \\ <&> é', "st*", "star", "#1 -x"]
ODD_CASES = "".join(
    f"TEST_CASE({json.dumps(name, ensure_ascii=False)}) {{ CHECK(work()); }}\n" for name in ODD_NAMES
)
HOT_CASE = 'TEST_CASE("hot") { CHECK(hot()); }\n'

CATCH2 = r"""
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif
TEST_CASE("hidden", "[.]") {}
int main(int argc, char **argv) {
    for (int i = 0; i < n_more; i++) { REGISTER_TEST_CASE(+[] {}, strdup(std::to_string(i).c_str())); }
    return strstr(argv[0], "decoy") ? decoy(argc) + Catch::Session().run() : Catch::Session().run(argc, argv);
}
"""

DOCTEST = r"""
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
TEST_CASE("hidden" * doctest::skip()) {}
TEST_CASE("twin") {}
TEST_CASE("twin") {}
int main(int argc, char **argv) {
    for (int i = 0; i < n_more; i++)
        doctest::detail::regTest(doctest::detail::TestCase([] {}, "", i, {}) * "more");
    if (strstr(argv[0], "decoy")) return decoy(argc) + doctest::Context().run();
    return doctest::Context(argc, argv).run();
}
"""

SOURCES = {
    "gtest": GOOGLETEST,
    "benchmark": BENCHMARK,
    "catch2": CATCH2 + ODD_CASES + HOT_CASE,
    "doctest": DOCTEST + ODD_CASES + HOT_CASE,
}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """built(package, *link_flags) is the stripped program for that harness. Each is compiled once."""
    folder = tmp_path_factory.mktemp("cpp")

    def flags(package, kind):
        done = subprocess.run(["pkg-config", kind, package], capture_output=True, text=True)
        # Debian's doctest is one header, of which pkg-config knows nothing.
        if done.returncode and not Path(f"/usr/include/{package}/{package}.h").exists():
            pytest.skip(f"not installed: {package}")
        return done.stdout.split()

    @functools.cache
    def compiled(package):
        (folder / f"{package}.cc").write_text(WORK + DECOY + SOURCES[package])
        words = ["c++", "-w", "-c", f"{package}.cc", *flags(package, "--cflags")]
        subprocess.run(words, cwd=folder, check=True)
        return f"{package}.o"

    @functools.cache
    def linked(package, *link_flags):
        path = folder / "".join([package, *link_flags])
        libraries = flags(package, "--libs")
        search = [f"-Wl,-rpath,{word[2:]}" for word in libraries if word.startswith("-L")]
        words = ["c++", "-s", "-pthread", compiled(package), "-o", path, *link_flags, *libraries, *search]
        subprocess.run(words, cwd=folder, check=True)
        return path

    return linked


def offer(repo, program, words="", name="t"):
    """Makes the program the test `t` of perfward.ini."""
    (repo.path / name).unlink(missing_ok=True)
    (repo.path / name).symlink_to(program)
    repo.commit(files={"perfward.ini": f"[test t]\nrun = ./{name} {words}\n"})


def gate(repo, *words, **options):
    """Runs gate --cases, and gives the results on instructions by the case's own name."""
    report = repo.sandbox / "report.json"
    words = ("--cases", "--counter", "exact", "--measure-base", "never", "-o", f"json={report}", *words)
    repo.last = repo.perfward("gate", *words, **options)
    results = json.loads(report.read_text())["results"]
    return {
        result["test"].removeprefix("t :: "): result
        for result in results
        if result["metric"] == "runtime/instructions:exact" and result["actual"] is not None
    }


def counts(results):
    return {name: result["actual"] for name, result in results.items()}


def increases(results):
    return {name for name, result in results.items() if result["verdict"] == "increase"}


def assert_alike(some, others):
    assert some
    assert {name: others[name] for name in some} == pytest.approx(some, abs=SLACK)


def test_more_work_fails_the_googletest_cases_that_do_it(repo, built):
    offer(repo, built("gtest"))
    before = counts(gate(repo))
    assert set(before) == GOOGLETEST_CASES
    assert before["Shared.Empty"] < SLACK
    assert before["EndDeathTest.Anew"] < 1.2 * before["Plain.Hot"]
    repo.commit(files={"percent": "105"})
    assert increases(gate(repo, status=1)) == {"Plain.Hot", "Plain.Async", "EndDeathTest.Anew"}


def test_a_googletest_case_costs_the_same_in_any_company(repo, built):
    offer(repo, built("gtest"))
    among_all = counts(gate(repo))
    assert among_all["Lazy.One"] == pytest.approx(among_all["Lazy.Two"], abs=SLACK)
    assert_alike(counts(gate(repo, env={"GTEST_SHUFFLE": "1", "GTEST_RANDOM_SEED": "7"})), among_all)
    alone = counts(gate(repo, "-t", "t :: Lazy.Two"))
    assert list(alone) == ["Lazy.Two"]
    assert_alike(alone, among_all)


def test_googletest_prints_and_reports_as_in_a_plain_run(repo, built):
    def seen(*words):
        done = repo.call(
            *words, built("gtest"), "--gtest_output=xml:out.xml", "--gtest_print_time=0", status=1
        )
        return done.stdout, re.sub(r' time(stamp)?="[^"]*"', "", (repo.path / "out.xml").read_text())

    repo.write("percent", "1")
    assert seen(PERFWARD, "run", "--cases", "--counter", "native", "-e", "page-faults", "--") == seen()


@pytest.mark.parametrize("percent", ["1", "2"], ids=["fails", "crashes"])
def test_a_googletest_case_that_fails_takes_no_earlier_one_with_it(repo, built, percent):
    offer(repo, built("gtest"), "--gtest_filter=Plain.Cold:Plain.Obeys")
    repo.commit(files={"percent": percent})
    gate(repo, status=1)
    assert {row["test"]: row["failed"] for row in repo.samples()} == {
        "t :: Plain.Cold": False,
        "t :: Plain.Obeys": True,
    }


def test_our_filter_keeps_to_the_users_filter_and_shard(repo, built):
    offer(repo, built("gtest"), "--gtest_filter='Plain.*'")
    shard = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "0"}
    assert set(gate(repo, env=shard)) == {"Plain.Hot", "Plain.Cold", "Plain.Sees"}
    repo.commit()
    assert set(gate(repo, "-t", "t :: *o*", env=shard)) == {"Plain.Hot", "Plain.Cold"}


@pytest.mark.parametrize("flag", ["-static", "-static-libstdc++"])
def test_googletest_goes_apart_where_first_uses_cannot_be_seen(repo, built, flag):
    offer(
        repo,
        built("gtest", flag),
        "--gtest_filter=Lazy.One:Lazy.Two:Plain.Skips:Plain.DISABLED_Off --gtest_output=xml:out.xml",
    )
    found = counts(gate(repo))
    assert set(found) == {"Lazy.One", "Lazy.Two"}
    assert found["Lazy.One"] == pytest.approx(found["Lazy.Two"], abs=SLACK)
    assert (repo.path / "out.xml").read_text().count("<testcase ") == 4


@needs("cmake", "ctest")
def test_each_test_that_ctest_has_discovered_is_one_case(repo, built):
    lists = f"""cmake_minimum_required(VERSION 3.18)
        project(p NONE)
        enable_testing()
        add_test(NAME Plain.Hot COMMAND {built("gtest")}
            --gtest_filter=Plain.Hot --gtest_also_run_disabled_tests)
        """
    repo.commit(files={"CMakeLists.txt": lists, ".gitignore": "build\n"})
    repo.call("cmake", "-B", "build")
    assert set(gate(repo, "--steady", "--", "ctest", "--test-dir", "build")) == {"Plain.Hot :: Plain.Hot"}


# Plain.Obeys fails where the file `percent` holds 1.
MEANT_TO_FAIL = {
    "ini": ("perfward.ini", "[test t]\nexpect-exit = 1\nrun = {} --gtest_filter=Plain.Cold:Plain.Obeys\n"),
    "ctest": (
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.18)
        project(p NONE)
        enable_testing()
        add_test(NAME t COMMAND {} --gtest_filter=Plain.Cold:Plain.Obeys)
        set_tests_properties(t PROPERTIES WILL_FAIL TRUE WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})
        """,
    ),
    "meson": (
        "meson.build",
        """project('p')
        test('t', find_program('{}'), args: '--gtest_filter=Plain.Cold:Plain.Obeys', should_fail: true,
             workdir: meson.current_source_dir())
        """,
    ),
}


@pytest.mark.parametrize(
    ("kind", "setup", "driver"),
    [
        ("ini", "true", ""),
        pytest.param("ctest", "cmake -B build", "-- ctest --test-dir build", marks=needs("cmake")),
        pytest.param("meson", "meson setup build", "-- meson test -C build", marks=needs("meson")),
    ],
)
def test_a_test_that_is_meant_to_fail_still_does_when_its_cases_are_chosen(repo, built, kind, setup, driver):
    name, text = MEANT_TO_FAIL[kind]
    repo.commit(files={name: text.format(built("gtest")), "percent": "1", ".gitignore": "build\n"})
    repo.call(*setup.split())
    assert set(gate(repo, *driver.split())) == {"Plain.Cold"}
    assert set(gate(repo, "-t", "*Cold", *driver.split())) == {"Plain.Cold"}


def test_a_shard_whose_cases_all_skip_themselves_is_not_green(repo, built):
    offer(repo, built("gtest"), "--gtest_filter=Plain.Skips")
    statuses = [
        repo.perfward("gate", "--cases", "--shard", shard, status=(0, 125)).returncode
        for shard in ("1/2", "2/2")
    ]
    assert sorted(statuses) == [0, 125]


def test_a_benchmark_costs_one_iteration_however_it_is_set_up(repo, built):
    offer(repo, built("benchmark"), "--benchmark_min_time=0.001 --benchmark_out=out.json")
    before = counts(gate(repo))
    assert len(before) == 6
    assert before == pytest.approx(dict.fromkeys(before, before["Loop/400"]), rel=0.005)
    assert len(json.loads((repo.path / "out.json").read_text())["benchmarks"]) > 6
    repo.commit(files={"percent": "120"})
    after = counts(gate(repo, "-t", "t :: Loop/400", "-t", "t :: Paused", status=1))
    assert [count / before[name] for name, count in after.items()] == pytest.approx([1.2, 1.2], abs=0.005)
    repo.commit(files={"percent": "1"})
    assert "SkipWithError" in repo.perfward("gate", "--cases", "-t", "t :: Batch", status=125).stderr


@pytest.mark.parametrize(
    ("package", "words", "more"),
    [
        ("catch2", "-r junit -o out.xml", set()),
        ("doctest", "-r=junit --out=out.xml", {"twin (1 of 2)", "twin (2 of 2)"}),
    ],
)
def test_cases_of_any_name_are_measured_apart(repo, built, package, words, more):
    offer(repo, built(package), words)
    before = counts(gate(repo))
    assert set(before) == {*ODD_NAMES, "hot", *more}
    assert [before[name] for name in ODD_NAMES] == pytest.approx([before["hot"]] * len(ODD_NAMES), rel=0.2)
    assert (repo.path / "out.xml").read_text().count("<testcase ") == len(before)
    repo.commit(files={"percent": "105"})
    assert increases(gate(repo, "-t", "t :: hot", "-t", "t :: star", status=1)) == {"hot"}


@pytest.mark.parametrize(("package", "words"), [("catch2", "hidden"), ("doctest", "-ns -tc=hidden")])
def test_the_users_filter_chooses_the_cases(repo, built, package, words):
    offer(repo, built(package), words)
    assert set(gate(repo)) == {"hidden"}


@pytest.mark.parametrize("package", ["gtest", "catch2", "doctest"])
def test_new_cases_fail_no_other(repo, built, package):
    offer(repo, built(package))
    wanted = ("-t", "t :: Lazy.Two" if package == "gtest" else "t :: star")
    before = counts(gate(repo, *wanted))
    repo.commit(files={"more": ""})
    assert_alike(counts(gate(repo, *wanted)), before)


@needs_exact
@pytest.mark.parametrize(("package", "case"), [("gtest", "Plain.Hot"), ("benchmark", "Loop/400")])
def test_explain_gives_a_case_and_a_benchmark_the_figures_of_gate(repo, built, package, case):
    repo.commit(files={"perfward.ini": f"[test t]\nrun = {built(package)} --benchmark_min_time=0.001\n"})
    gate(repo, "--steady", "-t", f"t :: {case}")
    repo.commit(files={"percent": "200"})
    gate(repo, "--steady", "-t", f"t :: {case}", status=1)
    (judged,) = (result for result in repo.check(status=1)["results"] if not result["pass"])
    report = json.loads(repo.perfward("explain", "--format", "json", f"t :: {case}").stdout)
    assert report["change"] == pytest.approx(judged["actual"] - judged["expected"], rel=1e-9)
    assert sum(row["change"] for row in report["functions"]) == pytest.approx(report["change"], rel=1e-9)
    assert "(not attributed)" not in str(report) and "verdict" not in (report["remark"] or "")


@pytest.mark.parametrize("package", SOURCES)
def test_a_program_that_only_contains_a_harness_gets_no_flag(repo, built, package):
    offer(repo, built(package), name="decoy")
    assert set(gate(repo, "--shard", "1/1", "-t", "t")) == {"t"}
    assert set((repo.path / "started").read_text().split()) == {"0"}


def test_perfward_itself_is_no_harness(repo):
    offer(repo, PERFWARD, "--version")
    gate(repo, "--counter", "native", "-e", "page-faults")
    assert "as a whole" not in repo.last.stderr
