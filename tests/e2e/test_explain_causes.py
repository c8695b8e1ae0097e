"""explain from the exact counter: its figures are gate's, and it names the function that is to blame."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from explaining import SPIN, explain, program
from support import ROOT, needs, needs_exact

pytestmark = [needs_exact, needs("cc")]

WORK = """#include <stdlib.h>
#include <string.h>
#include <unistd.h>
char from[1 << 16], to[1 << 16];
volatile size_t size = 1 << 14;
__attribute__((noinline)) void helper(int n)
{
    for (volatile int i = 0; i < n; i++) continue;
}
static inline __attribute__((always_inline)) void small(void)
{
    helper(7);
    /* small */
}
__attribute__((noinline)) void parse(void)
{
    helper(50);
    /* parse */
    small();
}
int main(void)
{
    /* main */
    for (int i = 0; i < 1000; i++) parse();
    return 0;
}
"""


def edited(**changes):
    source = WORK
    for name, code in changes.items():
        source = source.replace(f"/* {name} */", code)
    return source


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


def start(repo, source=WORK, flags="-O2 -g", more=""):
    settings = f"[settings]\ncounter = exact\n[test t]\nsetup = cc {flags} w.c -o w\nrun = ./w\n{more}"
    repo.commit(files={"w.c": source, "perfward.ini": settings, ".gitignore": "w\n"})


def gate(repo, *words, status=1):
    done = repo.perfward("gate", "--against", "HEAD~", "--format", "json", *words, status=status)
    return {result["metric"].split("/")[1]: result for result in json.loads(done.stdout)["results"]}


def test_a_repeated_string_instruction_counts_as_it_does_for_gate(repo):
    start(repo)
    repo.commit(files={"w.c": edited(parse="memset(to, 1, size); memcpy(to, from, size);")})
    judged = gate(repo)["instructions:exact"]
    report = explain(repo, "t")
    assert (report["before"], report["after"]) == (judged["expected"], judged["actual"])
    assert report["remark"] is None and "(not attributed)" not in json.dumps(report)


def test_a_region_counts_as_it_does_for_gate(repo):
    source = """#include <perfward/region.h>
__attribute__((noinline)) void inside(void) {{ {} }}
__attribute__((noinline)) void outside(void) {{ {} }}
int main(void) {{
    struct perfward_region region;
    perfward_region_open(&region);
    perfward_region_start(&region); inside(); perfward_region_stop(&region);
    outside();
}}
"""
    start(
        repo, source.format(SPIN.format(1000), SPIN.format(10)), f"-O1 -I{ROOT}/src/region", "region = yes\n"
    )
    repo.commit(files={"w.c": source.format(SPIN.format(9000), SPIN.format(900_000))})
    judged = gate(repo)["instructions:exact@region"]
    report = explain(repo, "t")
    assert (report["before"], report["after"]) == (judged["expected"], judged["actual"])
    assert [row["function"] for row in report["functions"]] == ["inside"]


@pytest.mark.parametrize("flags", ["-O2 -g", "-O2"])
@pytest.mark.parametrize("code", ["helper(50);", "helper(900);"])
def test_the_edited_caller_is_the_cause_of_what_its_callee_spends(repo, flags, code):
    start(repo, flags=flags)
    source = edited(parse=f"{code} /* planted */", main="/* Only a comment. */")
    repo.commit(files={"w.c": source})
    report = explain(repo, "t")
    cause, row = report["causes"][0], report["functions"][0]
    assert (cause["function"], cause["through"], cause["caller"]) == ("parse", "helper", "main")
    assert (cause["file"], cause["line"], cause["touched"]) == ("w.c", line_of(source, "planted"), True)
    assert cause["change"] == pytest.approx(report["change"], rel=0.01)
    assert (row["function"], row["touched"]) == ("helper", False)
    assert (row["callers"][0]["function"], row["callers"][0]["change"]) == ("parse", row["change"])
    assert row["callers"][0]["calls_after"] - row["callers"][0]["calls_before"] == 1000


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"parse": "helper(50);"}, "parse"), ({"main": "for (int n = 0; n < 2; n++)"}, "main")],
)
def test_without_a_diff_the_number_of_calls_tells_the_cause(place, change, cause):
    place.compile("old", WORK, "-O0")
    place.compile("new", edited(**change), "-O0")
    report = explain(place, "--before", "./old", "--after", "./new")
    assert (report["causes"][0]["function"], report["functions"][0]["function"]) == (cause, "helper")


def test_lines_follow_the_diff_and_name_the_inlined_function(repo):
    start(repo)
    source = "\n\n\n" + edited(small=SPIN.format(200))
    repo.commit(files={"w.c": source})
    report = explain(repo, "t")
    row, line = report["functions"][0], line_of(source, "(200)")
    assert row["function"] == "parse" and report["causes"][0]["function"] == "small"
    assert row["lines"][0] | {"change": 0} == dict(
        file="w.c", line=line, inlined="small", change=0, touched=True
    )
    assert sum(each["change"] for each in row["lines"]) == row["change"]
    assert all(abs(each["change"]) <= 5000 for each in row["lines"][1:])
    assert f"at w.c:{line}, in the inlined small (edited)" in repo.perfward("explain", "t").stdout


def test_an_edit_that_slows_other_code_is_named_beside_it(repo):
    source = """__attribute__((noinline)) int limit(void)
{{
    volatile int n = {};
    return n;
}}

int main(void)
{{
    int n = limit();
    for (volatile int i = 0; i < n; i++) continue;
}}
"""
    start(repo, source.format(10))
    repo.commit(files={"w.c": source.format(90_000)})
    report = explain(repo, "t")
    assert (report["causes"][0]["function"], report["causes"][0]["touched"]) == ("main", False)
    assert "it has edited limit." in report["remark"]


@pytest.mark.parametrize(
    ("metric", "code", "callee", "change"),
    [
        ("allocations", "void *volatile p = malloc(24); free(p);", "malloc", 1000),
        ("allocated-bytes", "void *volatile p = malloc(2400); free(p);", "malloc", 2_400_000),
        ("syscalls", "getppid();", "getppid", 1000),
        ("copied-bytes", "memcpy(to, from, size);", "", None),
    ],
)
def test_costs_are_explained_as_instructions_are(repo, metric, code, callee, change):
    start(repo)
    repo.commit(files={"w.c": edited(parse=code)})
    judged = gate(repo, "--costs", "--explain")[f"{metric}:exact"]
    report = explain(repo, "t", "--metric", metric)
    assert (report["before"], report["after"]) == (judged["expected"], judged["actual"])
    assert callee in report["functions"][0]["function"]
    if change:
        assert report["causes"][0] == judged["causes"]["functions"][0]
        assert (report["causes"][0]["function"], report["causes"][0]["change"]) == ("parse", change)


def test_a_metric_that_is_not_a_sum_is_refused(place):
    words = ["explain", "--before", "true", "--after", "true", "--metric", "max-rss"]
    assert "'max-rss' cannot be explained" in place.perfward(*words, status=125).stderr


@needs("callgrind_annotate")
def test_valgrinds_own_reader_takes_the_profiles(place):
    place.compile("old", program(1000), "-g")
    place.compile("new", program(90_000), "-g")
    report = explain(place, "--before", "./old", "--after", "./new", "--callgrind", "out")
    for side in ("before", "after"):
        text = (place.path / f"out/callgrind.out.{side}").read_text()
        own = re.sub(r"^calls=.*\n.*\n", "", text, flags=re.MULTILINE)
        assert sum(map(int, re.findall(r"^\d+ (\d+)$", own, re.MULTILINE))) == report[side]

        done = place.call(
            "callgrind_annotate",
            "--auto=no",
            "--inclusive=yes",
            "--threshold=100",
            f"out/callgrind.out.{side}",
        )
        costs = {
            name: int(cost.replace(",", ""))
            for cost, name in re.findall(r"^ *([\d,]+) .*\.c:(\w+) \[", done.stdout, re.MULTILINE)
        }
        assert costs["planted"] == report["functions"][0][side]
        assert costs["main"] > costs["planted"] + costs["steady"] and not done.stderr


def test_gate_explains_each_failure_and_check_repeats_that(repo):
    start(repo, more="[test u]\nsetup = cc -O2 -g w.c -o w\nrun = ./w\n[test same]\nrun = true\n")
    source = edited(parse="helper(500);")
    repo.commit(files={"w.c": source})
    done = repo.perfward(
        "gate", "--against", "HEAD~", "--explain", "-o", "json=r.json", "--format", "github", status=1
    )
    assert re.search(
        rf"^::error .*file=w\.c,line={line_of(source, 'helper(500)')}\b.*parse", done.stdout, re.MULTILINE
    )

    for report in (json.loads((repo.path / "r.json").read_text()), repo.check(status=1)):
        results = {result["test"]: result for result in report["results"]}
        assert results["same"]["causes"] is None
        for result in (results["t"], results["u"]):
            assert result["causes"]["change"] == result["actual"] - result["expected"]
            assert result["causes"]["functions"][0]["function"] == "parse"
    assert not list(repo.scratch.iterdir()) and len(repo.git("worktree", "list").splitlines()) == 1
    assert "#attribution" not in json.dumps(repo.samples())


def test_explaining_runs_nothing_more_when_all_passes(repo):
    log = repo.sandbox / "log"
    repo.commit(files={"perfward.ini": f"[settings]\ncounter = exact\n[test t]\nrun = echo x >>{log}\n"})
    repo.commit()
    gate(repo, "--explain", status=0)
    assert log.read_text() == "x\nx\n"


def test_a_baseline_that_no_longer_builds_leaves_the_verdict_and_says_why(repo):
    start(repo, flags=f"-O2 -include {repo.sandbox}/gone.h")
    (repo.sandbox / "gone.h").write_text("")
    repo.perfward("gate")
    start(repo, edited(parse="helper(500);"), "-O2")
    (repo.sandbox / "gone.h").unlink()
    done = repo.perfward("gate", "--explain", "--format", "json", status=1)
    (result,) = json.loads(done.stdout)["results"]
    assert result["verdict"] == "increase" and result["causes"]["functions"] == []
    assert "The cause could not be found" in result["causes"]["remark"]


@needs("/usr/bin/python3")
def test_a_python_function_is_edited_anywhere_in_its_body(repo):
    source = """import functools

@functools.wraps(
    print,
)
def work(
    n,
):
    total = 0

# The body goes on.
    for i in range({}):
        total += i
    return total

def main():
    work(1)

main()
"""
    settings = "[settings]\ncounter = exact\nsteady = yes\n[test t]\nrun = /usr/bin/python3 -SB w.py\n"
    repo.commit(files={"w.py": source.format(10), "perfward.ini": settings})
    repo.commit(files={"w.py": source.format(50_000)})
    cause = explain(repo, "t")["causes"][0]
    assert (cause["function"], cause["file"], cause["line"], cause["touched"]) == ("work", "w.py", 12, True)


@pytest.mark.parametrize("name", ["moved.c", 'an "odd"\\ \x01\tname.c'])
@pytest.mark.parametrize("is_edited", [False, True])
def test_lines_follow_a_file_to_its_new_name(repo, name, is_edited):
    source = edited(main=SPIN.format("N"))
    settings = "[settings]\ncounter = exact\n[test t]\nsetup = cc -O1 -g -DN={} *.c -o w\nrun = ./w\n"
    repo.commit(files={"w.c": source, "perfward.ini": settings.format(10), ".gitignore": "w\n"})
    repo.git("mv", "w.c", name)
    moved = source.replace("(N)", "(N + 1)") if is_edited else source
    repo.commit(files={name: moved, "perfward.ini": settings.format(100)})
    report = explain(repo, "t")
    cause, row = report["causes"][0], report["functions"][0]
    assert (cause["file"], cause["line"], cause["touched"]) == (name, line_of(source, "(N)"), is_edited)
    assert [(line["file"], line["change"]) for line in row["lines"]] == [(name, row["change"])]


RECURSIVE = """__attribute__((noinline)) int value(int n);
static inline __attribute__((INLINING)) int list(int n)
{
    volatile int sum = value(n - 1);
    /* list */
    return sum;
}

int value(int n)
{
    for (volatile int i = 0; i < 50; i++) continue;
    if (n == 0) return 0;
    /* value */
    return 1 + list(n);
}

int main(void)
{
    /* main */
    value(10);
}
"""


@pytest.mark.parametrize("inlining", ["noinline", "always_inline"])
@pytest.mark.parametrize("cause", ["value", "list"])
def test_a_wider_recursion_is_not_the_doing_of_its_outer_caller(repo, inlining, cause):
    start(repo, RECURSIVE, f"-O1 -g -DINLINING={inlining}")
    source = RECURSIVE.replace(f"/* {cause} */", "value(n - 1); /* planted */")
    repo.commit(files={"w.c": source})
    report = explain(repo, "t")
    (found,) = report["causes"]
    assert (found["function"], found["line"], found["touched"]) == (cause, line_of(source, "planted"), True)
    (caller,) = report["functions"][0]["callers"]
    assert (caller["function"], caller["calls_before"], caller["calls_after"]) == ("main", 1, 1)


def test_more_calls_of_a_recursion_are_the_doing_of_its_outer_caller(place):
    place.compile("old", RECURSIVE, "-O0", "-DINLINING=noinline")
    source = RECURSIVE.replace("/* main */", "for (int i = 0; i < 9; i++)")
    place.compile("new", source, "-O0", "-DINLINING=noinline")
    assert explain(place, "--before", "./old", "--after", "./new")["causes"][0]["function"] == "main"


@pytest.mark.parametrize("flags", ["", '-ffile-prefix-map="$PWD"=/build/here'])
def test_a_dependencys_file_is_not_taken_for_the_projects_of_that_name(repo, flags):
    library = repo.sandbox / "library"
    library.mkdir()
    (library / "size.c").write_text(f"void spin(int n) {{ {SPIN.format('n')} }}\n")
    (library / "api.c").write_text("void spin(int);\nvoid api(int n) { spin(n); }\n")
    files = {
        "size.c": "int size(void) { return 10; }\n",
        "w.c": "int size(void);\nvoid api(int);\nint main(void) { api(size()); }\n",
        "make.sh": f"cc -g {flags} w.c size.c {library}/*.c -o w\n",
        "perfward.ini": "[settings]\ncounter = exact\n[test t]\nsetup = sh make.sh\nrun = ./w\n",
    }
    repo.commit(files=files | {".gitignore": "w\n"})
    repo.commit(files={"size.c": "int size(void) { return 90000; }\n"})
    report = explain(repo, "t")
    (cause,) = report["causes"]
    assert (cause["function"], cause["file"], cause["line"], cause["touched"]) == ("main", "w.c", 3, False)
    assert report["functions"][0]["source"]["file"] == str(library / "size.c")
    assert report["remark"].endswith("it has edited size.")


@needs("g++")
def test_an_edit_between_two_lambdas_is_of_neither(repo):
    source = """volatile int sink, limit = {};
template <class F> inline __attribute__((always_inline)) void call(F f) {{ f(); }}
__attribute__((noinline)) void first()
{{
    call([] {{ for (int i = 0; i < limit; i++) sink = i; }});
}}
// {}
int main()
{{
    first();
    call([] {{ sink = 0; }});
}}
"""
    settings = "[settings]\ncounter = exact\n[test t]\nsetup = g++ -O2 -g w.cc -o w\nrun = ./w\n"
    repo.commit(files={"w.cc": source.format(10, "Old."), "perfward.ini": settings, ".gitignore": "w\n"})
    repo.commit(files={"w.cc": source.format(90_000, "New.\n")})
    (cause,) = explain(repo, "t")["causes"]
    assert (cause["line"], cause["touched"]) == (5, False)


def test_static_namesakes_are_found_again_in_a_renamed_file(repo):
    part = "static void spin(int n) {{ {} }}\nvoid {}(int n) {{ spin(n); }}\n"
    files = {f"{name}.c": part.format(SPIN.format("n"), name) for name in ("one", "two")}
    main = "void one(int), two(int);\nint main(void) {{ one(90000); two({}); }}\n"
    start(repo, main.format(10), "-g one*.c two.c")
    repo.commit(files=files)
    repo.git("mv", "one.c", "one_more.c")
    repo.commit(files={"w.c": main.format(9000)})
    rows = explain(repo, "t")["functions"]
    assert [row["file"] for row in rows if row["function"] == "spin"] == ["two.c"]


def test_of_a_drift_only_the_last_edit_is_this_changes(repo):
    start(repo, program(100_000, 100_000), "-g")
    repo.perfward("gate")
    for planted in (101_500, 103_000):
        repo.commit(files={"w.c": program(planted, 100_000)})
        repo.perfward("gate")
    source = program(103_000, 101_500)
    repo.commit(files={"w.c": source})
    done = repo.perfward("gate", "--drift", "2%", "--explain", "--format", "github", status=1)
    assert f"::error file=w.c,line={line_of(source, 'void steady')}," in done.stdout
    assert re.findall(r"cause: (\w+) at w.c:\d(, which)?", done.stdout) == [
        ("planted", ""),
        ("steady", ", which"),
    ]


def test_causes_that_cannot_be_stored_leave_the_verdict(repo):
    start(repo)
    repo.perfward("gate")
    with closing(sqlite3.connect(next(repo.path.glob(".git/**/*.db")))) as store:
        (last,) = store.execute("SELECT max(id) FROM machine").fetchone()
        store.execute(f"CREATE UNIQUE INDEX no_room_for_a_tag ON machine (min(id, {last}))")
    repo.commit(files={"w.c": edited(parse="helper(500);")})
    done = repo.perfward("gate", "--explain", status=1)
    assert "cause: parse" in done.stdout and "the causes were not stored" in done.stderr


def test_without_debug_information_the_main_of_another_program_is_not_taken_for_ours(repo):
    other = "int main(void)\n{{\n    return {};\n}}\n"
    repo.commit(files={"other.c": other.format(0), "n.h": "#define N 1\n"})
    start(repo, '#include "n.h"\n' + edited(main="for (int n = 0; n < N; n++)"), "-O0")
    repo.commit(files={"other.c": other.format(1), "n.h": "#define N 2\n"})
    cause = explain(repo, "t")["causes"][0]
    assert (cause["function"], cause["file"], cause["touched"]) == ("main", None, False)


def test_without_debug_information_an_edit_after_a_function_is_not_of_it(repo):
    source = "extern volatile int limit;\nint main(void)\n{{\n    {}\n}}\n\nvolatile int limit = {};\n"
    start(repo, source.format(SPIN.format("limit"), 10), "-O2")
    repo.commit(files={"w.c": source.format(SPIN.format("limit"), 90_000)})
    report = explain(repo, "t")
    (cause,) = report["causes"]
    assert (cause["function"], cause["file"], cause["touched"]) == ("main", None, False)
    assert "Without debug information" in report["remark"]
