"""The exact counter attributes what it counts: all of it, to the right callers, and without changing it."""

import shutil
import sys
from pathlib import Path

import costly
import pytest
from attributed import CHAINS, FLAGS, attribute, instructions_of, source_of
from exact import COUNTED, assemble, on_x86, stated_count, with_core_alone
from support import BUILD, ROOT, needs, needs_exact

pytestmark = needs_exact

PRINTER = BUILD / "print-attribution"


@pytest.fixture(params=["tool", "core"])
def printer(request, place):
    return PRINTER if request.param == "tool" else shutil.copy(PRINTER, Path(with_core_alone(place)).parent)


def build(place, body, *flags):
    return place.compile("program", source_of(body), *FLAGS, "-I", ROOT / "src/region", *flags)


@pytest.mark.parametrize("source", COUNTED, ids=lambda source: source.stem)
def test_each_instruction_of_a_known_count_has_a_place(place, printer, source):
    found = attribute(place, printer, assemble(place, source, "-I", source.parent), costs="yes", brief="yes")
    found.assert_adds_up()
    assert found.sums("placed")["instructions"] == stated_count(source)


@pytest.mark.parametrize("body, chains", CHAINS.values(), ids=CHAINS)
def test_work_is_found_under_its_callers(place, printer, body, chains):
    found = attribute(place, printer, build(place, body), costs="yes")
    found.assert_adds_up()
    assert found.costs("work") == instructions_of(chains)
    assert found.calls("work") + found.calls("hop") == sum(map(len, chains.values()))
    assert found.n_frames < 3000 and not found.has_cut_chains


def test_a_steady_count_is_the_same_without_attribution(place, printer):
    """The count depends on addresses, descriptors, variables and the instruction at which a turn ends."""
    body = """volatile long shared;
        extern char **environ;
        void *spin(void *unused) { for (long i = 0; i < 3000000; i++) shared = shared * 3 + i; }
        int main(void) {
            pthread_t other;
            pthread_create(&other, NULL, spin, NULL);
            for (long i = 0; i < 1500000; i++) work(1 + (shared++ & 3));
            pthread_join(other, NULL);
            unsigned long seen = (long)malloc(1 << 20) + (long)&other + (long)malloc(3L << 30);
            seen += dup(0) + shared;
            for (char **each = environ; *each; each++) seen += strlen(*each);
            work(1 + seen % 100003);
        }"""
    program = build(place, body)
    found = attribute(place, printer, program, steady="yes", brief="yes")
    found.assert_adds_up()
    assert attribute(place, printer, program, steady="yes", folder=None).readings == found.readings


@needs("c++")
def test_an_exception_ends_the_frames_that_it_leaves(place, printer):
    source = """extern "C" {
        void work(long rounds) { while (rounds--) __asm__ volatile(""); }
        struct guard { __attribute__((always_inline)) ~guard() { work(5); } };
        void fail(int depth) { if (depth) fail(depth - 1); else throw depth; }
        void guarded(int depth) { guard each; fail(depth); }
        void recover() { work(9); }
        }
        int main() { for (int i = 0; i < 40; i++) try { guarded(i); } catch (int) { recover(); } }"""
    place.call("c++", *FLAGS, place.write("program.cc", source), "-o", "program")
    found = attribute(place, printer, "./program")
    found.assert_adds_up()
    assert set(found.costs("work")) == {"main guarded", "main recover"}


def test_signals_from_a_timer_and_a_fatal_one_leave_the_sum_whole(place, printer):
    body = """volatile int ticks;
        void tick(int signal) { ticks++; }
        int main(void) {
            signal(SIGALRM, tick);
            setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
            while (ticks < 40) { work(1000); getppid(); }
            return *(volatile int *)0;
        }"""
    found = attribute(place, printer, build(place, body), costs="yes", status=139)
    found.assert_adds_up()
    assert found.calls("tick") >= 40


def test_a_process_that_is_killed_as_it_runs_keeps_its_costs(place):
    body = """int main(void) {
            int ends[2];
            pipe(ends);
            pid_t child = fork();
            if (child == 0) for (work(1000000), close(ends[1]);;) work(3);
            close(ends[1]);
            read(ends[0], ends, 1);
            usleep(20000);
            kill(child, SIGKILL);
            wait(NULL);
        }"""
    found = attribute(place, PRINTER, build(place, body))
    placed, unplaced = (found.sums(row)["instructions"] for row in ("placed", "unplaced"))
    assert placed + unplaced == found.readings["t"]["instructions"] and abs(unplaced) <= 64
    assert found.costs("work")["main"] > 2_000_000 and found.n_lost == 0


def test_the_other_costs_are_found_under_their_callers(place, printer):
    body = """void small(void) { for (int i = 0; i < 30; i++) free(malloc(10)); }
        void large(void) { free(realloc(calloc(100, 10), 5000)); }
        void asks(void) { for (int i = 0; i < 17; i++) getppid(); }
        int main(void) { small(); large(); asks(); }"""
    found = attribute(place, printer, build(place, body), costs="yes")
    found.assert_adds_up()
    assert found.costs(kind="allocations") == {"main small": 30, "main large": 2}
    assert found.costs(kind="allocated-bytes") == {"main small": 300, "main large": 6000}
    assert found.costs(kind="syscalls")["main asks"] == 17


@on_x86
def test_a_string_instruction_counts_once_with_the_bytes_that_it_has_copied(place, printer):
    """It runs backwards, and faults halfway."""
    body = """char *pages;
        void mend(int signal) { mprotect(pages, 4096, PROT_READ | PROT_WRITE); }
        void fill(char *last);
        __asm__(".text; .type fill, @function; fill: std; mov $8192, %ecx; jmp 1f; 1: rep stosb; cld; ret;"
                ".size fill, . - fill");
        int main(void) {
            pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(pages, 4096, PROT_NONE);
            signal(SIGSEGV, mend);
            fill(pages + 8191);
        }"""
    found = attribute(place, printer, build(place, body), costs="yes")
    found.assert_adds_up()
    assert (found.costs("fill"), found.costs("fill", "copied-bytes")) == ({"main": 6}, {"main": 8192})


def test_libraries_that_have_had_one_address_are_kept_apart(place, printer):
    for name in ("one", "two"):
        place.compile(f"{name}.so", f"void {name}(void) {{}}", "-shared", "-fPIC")
    body = """void *use(const char *path, const char *name) {
            void *library = dlopen(path, RTLD_NOW), (*function)(void) = dlsym(library, name);
            function();
            dlclose(library);
            return function;
        }
        int main(void) {
            void *last = NULL, *next;
            for (int i = 0; i < 5; i++, last = next) {
                next = i % 2 ? use("./two.so", "two") : use("./one.so", "one");
                CHECK(!last || next == last);
            }
        }"""
    found = attribute(place, printer, build(place, body, "-ldl"))
    found.assert_adds_up()
    assert (found.calls("one"), found.calls("two")) == (3, 2)
    assert 2 * found.costs("one")["main use"] == 3 * found.costs("two")["main use"] > 0


def test_regions_have_only_what_is_inside_them(place, printer):
    body = """#include <perfward/region.h>
        struct perfward_region region;
        void inside(void) { work(10); free(malloc(5)); if (fork() == 0) { work(70); _exit(0); } wait(NULL); }
        void start(void) { work(1000); perfward_region_start(&region); }
        void middle(void) { start(); inside(); }
        int main(void) {
            perfward_region_open(&region);
            for (int i = 0; i < 5; i++) { middle(); work(3); perfward_region_stop(&region); work(2000); }
        }"""
    found = attribute(place, printer, build(place, body), region="yes", costs="yes")
    found.assert_adds_up()
    assert found.costs("work") == instructions_of({"main middle inside": [10, 70] * 5, "main": [3] * 5})
    assert (found.calls("inside"), found.calls("middle")) == (5, 0)


CASES = """#include <perfward/region.h>
    void first(void) { work(10); }
    void second(void) { work(500); getppid(); }
    int main(void) {
        struct perfward_region region;
        work(9000);
        perfward_region_open(&region);
        for (int i = 0; i < 20; i++) {
            PERFWARD_REGION_CASE(&region, "a") first();
            work(8000);
            PERFWARD_REGION_CASE(&region, "b") second();
        }
    }"""


def test_cases_are_read_by_their_numbers(place, printer):
    whole = attribute(place, printer, build(place, CASES), cases="yes", costs="yes", folder="kept")
    assert whole.costs("work") == instructions_of({"main first": [10] * 20, "main second": [500] * 20})

    parts = [attribute(place, printer, folder="kept", number=number) for number in range(5)]
    for name, function in (("t :: a", "main first"), ("t :: b", "main second")):
        (part,) = (each for each in parts if function in each.costs("work"))
        part.readings = whole.readings
        part.assert_adds_up(name)
    assert not parts[0].costs()


def test_a_case_that_is_not_wanted_leaves_nothing(place):
    found = attribute(place, PRINTER, build(place, CASES), cases="yes", case="b")
    found.assert_adds_up("t :: b")
    assert found.costs("work") == instructions_of({"main second": [500] * 20})


@pytest.mark.slow
def test_more_chains_than_there_is_room_for_keep_their_sum(place):
    levels = "".join(f"void level{n}(void) {{ level{n - 1}(); level{n - 1}(); }}\n" for n in range(1, 22))
    program = build(place, "void level0(void) { work(1); }\n" + levels + "int main(void) { level21(); }")
    found = attribute(place, PRINTER, program, brief="yes")
    found.assert_adds_up()
    assert found.n_frames < 800_000 and found.has_cut_chains


def test_a_chain_that_is_too_deep_keeps_its_inner_end(place):
    levels = "".join(f"void level{n}(void) {{ level{n - 1}(); }}\n" for n in range(1, 600))
    program = build(place, "void level0(void) { work(1); }\n" + levels + "int main(void) { level599(); }")
    found = attribute(place, PRINTER, program)
    found.assert_adds_up()
    (chain,) = found.costs("work")
    assert chain.endswith("level1 level0") and len(chain.split()) <= 251 and found.has_cut_chains


@pytest.mark.parametrize("blocks", [64, 512], ids=["no-file", "full-file"])
def test_a_process_without_room_for_its_records_runs_on_and_is_lost(place, blocks):
    found = attribute(place, PRINTER, "sh", "-c", f"ulimit -f {blocks}; ls -l / >/dev/null", brief="yes")
    placed, unplaced = (found.sums(row)["instructions"] for row in ("placed", "unplaced"))
    assert found.n_lost > 0 and unplaced > 0 and placed + unplaced == found.readings["t"]["instructions"]


def test_records_that_were_scribbled_on_are_lost(place):
    total = attribute(place, PRINTER, build(place, CHAINS["calls"][0]), folder="kept").sums("placed")
    (path,) = place.path.glob("kept/*/0")
    with path.open("rb") as file:
        intact = file.read(1 << 20)
    for start, byte in ((0, 0), (96, 0xFF), (100, 0xFF), (5000, 0x7F), (20000, 0xFF), (20004, 0x1F)):
        path.write_bytes(intact[:start] + bytes([byte]) * 100 + intact[start + 100 :])
        found = attribute(place, PRINTER, folder="kept", brief="yes")
        assert found.n_lost == 1
        assert sum(found.sums(row)["instructions"] for row in ("placed", "unplaced")) == total["instructions"]


@needs("go")
def test_goroutines_keep_their_callers_when_they_switch_and_their_stacks_move(place):
    source = """package main
        var sink int
        func work(rounds int) { for i := 0; i < rounds; i++ { sink += i } }
        func deep(depth int) { if depth > 0 { deep(depth - 1) }; work(1) }
        func send(out chan int) {
            for i := 0; i < 300; i++ { work(10); out <- i }
            deep(3000); work(10); close(out)
        }
        func take(in chan int) { for range in { work(20) } }
        func main() { channel := make(chan int); go send(channel); take(channel); deep(3000); work(30) }"""
    place.write("program.go", source)
    place.call("go", "build", "-gcflags=-l", "program.go", env={"GOFLAGS": "", "CGO_ENABLED": "0"})
    found = attribute(place, PRINTER, "./program")
    found.assert_adds_up()
    ours = {
        " ".join(name for name in chain.split() if name.startswith("main.") and ".func" not in name)
        for chain in found.costs("main.work")
    }
    assert ours == {
        "main.main",
        "main.main main.take",
        "main.main main.deep",
        "main.send",
        "main.send main.deep",
    }


@pytest.mark.slow
def test_a_real_program_adds_up(place):
    script = "import json, os; os.system('ls | sort'); json.dumps(list(range(1000)))"
    attribute(place, PRINTER, sys.executable, "-c", script, costs="yes", brief="yes").assert_adds_up()


@pytest.mark.parametrize("name", costly.CALLS)
def test_system_calls_add_up(place, name):
    program = place.compile("program", costly.source_of(costly.CALLS[name][0]), *costly.FLAGS)
    found = attribute(place, PRINTER, program, costs="yes", brief="yes")
    assert found.sums("placed")["syscalls"] == found.readings["t"]["syscalls"]
