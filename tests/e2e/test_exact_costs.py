"""--costs: right figures beside an unmoved count of instructions, and no figure for a heap that is hidden."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from costly import CALLS, FLAGS, HEAPS, REGIONS, source_of
from exact import COUNTED, RUN, assemble, costs_of, counts, heap_of, on_x86, with_core_alone
from support import PERFWARD, ROOT, needs, needs_exact, needs_perf, wait_for

pytestmark = needs_exact

COSTS = ("syscalls", "copied-bytes", "allocations", "allocated-bytes", "peak-heap")
NATIVE = ("--counter", "native", "-e", "page-faults")
INCLUDE_REGION = ("-I", ROOT / "src/region")


@pytest.fixture(params=["tool", "core"])
def perfward(request, place):
    return PERFWARD if request.param == "tool" else with_core_alone(place)


def build(place, body, *flags):
    return place.compile("program", source_of(body), *FLAGS, *flags)


def build_cxx(place, source, *flags):
    place.call("g++", "-w", "-std=c++17", "-O1", place.write("program.cc", source), "-o", "program", *flags)
    return "./program"


def metrics_of(place):
    return {row["metric"].removeprefix("runtime/") for row in place.samples()}


def heap_by_dhat(place, *command):
    options = ("--tool=dhat", "--dhat-out-file=dhat.out", "--run-libc-freeres=no", "--run-cxx-freeres=no")
    said = place.call("valgrind", *options, *command, errors="replace").stderr.replace(",", "")
    total = re.search(r"Total: +(\d+) bytes in (\d+) blocks", said)
    return int(total[2]), int(total[1]), int(re.search(r"At t-gmax: (\d+) bytes", said)[1])


def assert_heap_is_absent(costs, reason):
    assert all(reason in why for why in heap_of(costs)), costs
    assert costs["syscalls"] > 0


# The metrics


def test_costs_come_only_when_asked_for(place):
    place.perfward(*RUN, "true")
    assert metrics_of(place) == {"instructions:exact"} and "#syscalls" not in place.samples()[0]["conditions"]
    costs_of(place, "--", "true")
    units = {row["metric"]: row["unit"] for row in place.samples()}
    assert [units[f"runtime/{cost}:exact"] for cost in COSTS] == [None, "bytes", None, "bytes", "bytes"]


def test_instructions_stay_the_same_to_the_digit(place, perfward):
    place.write("words", "".join(f"{n * 7919 % 1000}\n" for n in range(1000)))
    # The C library reads /proc/self/maps to find the stack.
    finds_stack = build(place, "int main(void) { pthread_attr_t a; pthread_getattr_np(pthread_self(), &a); }")
    for flags in ((), ("--costs",)):
        place.call(perfward, "run", *flags, *RUN[1:], "sort", "--parallel=1", "words")
        place.call(perfward, "run", *flags, *RUN[1:], finds_stack)
    values = sorted(counts(place))
    assert values[0] == values[1] < values[2] == values[3]


@pytest.mark.parametrize("body, heap", HEAPS.values(), ids=HEAPS)
def test_the_heap_is_the_programs_own(place, perfward, body, heap):
    assert heap_of(costs_of(place, "--", build(place, body), perfward=perfward)) == heap


@pytest.mark.parametrize("body, calls", CALLS.values(), ids=CALLS)
def test_each_system_call_counts_once(place, perfward, body, calls):
    costs = costs_of(place, "--", build(place, body), perfward=perfward)
    assert {name: costs["calls"].get(name, 0) for name in calls} == calls
    assert sum(costs["calls"].values()) == costs["syscalls"]
    assert list(costs["calls"]) == sorted(costs["calls"])


@needs("strace")
def test_system_calls_agree_with_strace(place):
    command = ("gzip", "-c", place.write("words", "word " * 100_000))
    place.call("strace", "-o", "trace", *command, errors="replace")
    traced = re.findall(r"^(\w+)\(", (place.path / "trace").read_text(), re.M)[1:]  # without its own exec
    assert costs_of(place, "--", *command, errors="replace")["calls"] == {
        name: traced.count(name) for name in traced
    }


def test_the_calls_that_are_kept_are_those_of_the_median_repeat(place):
    program = build(
        place,
        """int main(void) {
            int fd = open("turns", O_WRONLY | O_CREAT | O_APPEND, 0600);
            write(fd, "x", 1);
            for (int n = (int[]){ 0, 90, 10, 40 }[lseek(fd, 0, SEEK_END)]; n > 0; n--) getppid();
        }""",
    )
    assert costs_of(place, "-r", "3", "--", program)["calls"]["getppid"] == 40


STRINGS = r"""
    #define REPEAT(code, to, n) { void *d = to, *s = pages; long c = n; \
        __asm__ volatile(code : "+D"(d), "+S"(s), "+c"(c) : "a"(0) : "memory", "cc"); }
    static char *pages;
    static sigjmp_buf away;
    static void mend(int signal) { mprotect(pages + 8192, 4096, PROT_READ | PROT_WRITE); }
    static void leave(int signal) { siglongjmp(away, 1); }
    int main(int argc, char **argv) {
        pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
        mprotect(pages + 8192, 4096, PROT_NONE);
        signal(SIGSEGV, *argv[1] == 'm' ? mend : leave);
        if (sigsetjmp(away, 1)) return 0;
        if (*argv[1] == 'w') {
            REPEAT("rep movsb", pages + 4096, 1) REPEAT("rep movsw", pages + 4096, 5)
            REPEAT("rep movsl", pages + 4096, 25) REPEAT("rep movsq", pages + 4096, 125)
            REPEAT("rep stosb", pages, 2) REPEAT("rep stosq", pages, 250) REPEAT("rep stosb", pages, 0)
            REPEAT("std; rep stosl; cld", pages + 4096, 50)
            REPEAT("movsb; stosq; repe cmpsb", pages, 9)
        }
        if (*argv[1] == 'a') REPEAT("addr32 rep stosb", pages, (1L << 40) + 77)
        if (*argv[1] == 'l' || *argv[1] == 'm') REPEAT("rep stosq", pages + 8192 - 800, 300)
    }"""


@on_x86
@pytest.mark.parametrize("case, copied", [("whole", 3313), ("left", 800), ("mended", 2400), ("address", 77)])
def test_copied_bytes_are_what_was_moved_or_filled(place, perfward, case, copied):
    program = build(place, STRINGS)
    none, some = (costs_of(place, "--", program, word, perfward=perfward) for word in ("-" * len(case), case))
    assert some["copied-bytes"] - none["copied-bytes"] == copied


def test_threads_are_switched_in_the_middle_of_calls(place, perfward):
    program = build(
        place,
        """static int rounds;
        static void *work(void *unused) {
            for (int i = 0; i < rounds; i++) free(realloc(calloc(1, 30), 2000));
            return NULL;
        }
        int main(int argc, char **argv) {
            pthread_t threads[4];
            rounds = atoi(argv[1]);
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, NULL);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
        }""",
    )
    idle, busy = (heap_of(costs_of(place, "--", program, n, perfward=perfward)) for n in (0, 100_000))
    assert (busy[0] - idle[0], busy[1] - idle[1]) == (800_000, 400_000 * 2030)
    assert 2000 <= busy[2] <= idle[2] + 4 * 2000


def test_steady_threads_take_the_same_turns(place, perfward):
    """How long each thread waits for the other depends on where their timeslices end."""
    program = build(
        place,
        """static volatile int turn;
        static void *work(void *own) {
            for (int i = 0; i < 5; i++, turn = !turn)
                while (turn != (long)own) free(memset(malloc(5000), 0, 5000));
            return NULL;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, work, (void *)1);
            work(NULL);
            pthread_join(thread, NULL);
        }""",
    )
    for flags in ((), ("--costs",)):
        place.call(perfward, "run", "--steady", *flags, *RUN[1:], program)
    plain, with_costs = counts(place)
    assert plain == with_costs and counts(place, "runtime/allocations:exact")[0] > 10


def test_only_regions_count_and_their_peak_is_their_growth(place, perfward):
    costs = costs_of(place, "--region", "--", build(place, REGIONS, *INCLUDE_REGION), 10, perfward=perfward)
    assert heap_of(costs) == (21, 1750, 1050) and costs["calls"]["getppid"] == 10
    assert metrics_of(place) == {f"{name}:exact@region" for name in ("instructions", *COSTS)}


@pytest.mark.parametrize("between, peak", [("", 62_000), ("free(block);", 1000)])
def test_a_leak_adds_up_over_regions(place, between, peak):
    body = f"""#include <perfward/region.h>
        int main(void) {{
            struct perfward_region region;
            void *block;
            perfward_region_open(&region);
            for (int i = 0; i < 62; i++) {{
                PERFWARD_REGION_MEASURE(&region) block = malloc(1000);
                {between}
            }}
        }}"""
    assert costs_of(place, "--region", "--", build(place, body, *INCLUDE_REGION))["peak-heap"] == peak


# Allocators


CXX = """
    #include <cstdlib>
    #include <map>
    #include <new>
    #include <string>
    struct alignas(256) wide { char bytes[512]; };
    void *volatile kept;
    int main(int argc, char **argv) {
        for (int i = std::atoi(argv[1]); i > 0; i--) {
            try { kept = new char[1UL << 60]; } catch (std::bad_alloc &) {}
            char place[8];
            kept = new (place) long;
            kept = new long;                     delete (long *)kept;
            kept = new char[100];                delete[] (char *)kept;
            kept = new (std::nothrow) char[50];  delete[] (char *)kept;
            kept = new wide;                     delete (wide *)kept;
            kept = std::realloc(std::calloc(3, 10), 300);  std::free(kept);
        }
    }"""
CXX_THAT_SUCCEEDS = re.sub("try .*", "", CXX)


@needs("g++")
@pytest.mark.parametrize("flags", [(), ("-O0",), ("-static",), ("-static-pie",)], ids=str)
def test_new_counts_once_also_after_an_exception(place, perfward, flags):
    program = build_cxx(place, CXX, *flags)
    few, many = (heap_of(costs_of(place, "--", program, n, perfward=perfward)) for n in (10, 30))
    # The exception is allocated too, with a header whose size depends on the library.
    assert many[0] - few[0] == 20 * 7 and 1000 < (many[1] - few[1]) / 20 < 1200 and many[2] == few[2]


@needs("g++")
@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_another_allocator_stays_in_place_and_gives_the_same_figures(place, perfward, library):
    path = Path(place.call("cc", f"-print-file-name={library}").stdout.strip())
    if not path.is_absolute():
        pytest.skip(f"not installed: {library}")
    program = build_cxx(place, CXX_THAT_SUCCEEDS, "-Wl,--no-as-needed", path)
    few, many = (heap_of(costs_of(place, "--", program, n, perfward=perfward)) for n in (10, 30))
    assert (many[0] - few[0], many[1] - few[1], many[2] - few[2]) == (20 * 6, 20 * 1000, 0)


@needs("g++")
def test_a_new_that_adds_a_header_counts_once(place):
    source = """#include <cstdlib>
        [[gnu::noinline]] void *operator new(std::size_t size) { return (char *)std::malloc(size + 16) + 16; }
        inline void operator delete(void *block, std::size_t) noexcept { std::free((char *)block - 16); }
        long *volatile kept;
        int main(int argc, char **argv) {
            for (int i = std::atoi(argv[1]); i--; delete kept) kept = new long;
        }"""
    program = build_cxx(place, source)
    few, many = (heap_of(costs_of(place, "--", program, n)) for n in (10, 30))
    assert (many[0] - few[0], many[2] - few[2]) == (20, 0)


@needs("musl-gcc")
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=str)
def test_musl_calls_its_own_malloc_and_that_counts_once(place, flags):
    body = """int main(void) {
        for (int i = 0; i < 10; i++) free(realloc(calloc(2, 50), 9000)), free(aligned_alloc(4096, 8));
    }"""
    place.call("musl-gcc", *FLAGS, *flags, place.write("program.c", source_of(body)), "-o", "program")
    assert heap_of(costs_of(place, "--", "./program")) == (30, 91_080, 9000)


def test_a_library_takes_its_allocator_away_when_it_is_closed(place, perfward):
    library = "void *NAME(unsigned long size) { static char arena[1 << 20]; return arena; }"
    for name in ("valloc", "other"):
        place.compile(f"{name}.so", library, "-shared", "-fPIC", f"-DNAME={name}")
    program = build(
        place,
        """#include <dlfcn.h>
        void *call(const char *path, const char *name, int n) {
            void *library = dlopen(path, RTLD_NOW), *(*function)(size_t) = dlsym(library, name);
            while (n--) function(1000);
            dlclose(library);
            return function;
        }
        int main(int argc, char **argv) {
            void *first = call("./valloc.so", "valloc", atoi(argv[1]));
            CHECK(call("./other.so", "other", 10 * atoi(argv[1])) == first);
        }""",
        "-ldl",
    )
    none, some = (costs_of(place, "--", program, n, perfward=perfward) for n in (0, 7))
    assert some["allocations"] - none["allocations"] == 7


REAL_PROGRAMS = {
    "sort": ("sort", "--parallel=1", "words"),
    "sqlite3": (
        "sqlite3",
        ":memory:",
        "create table t(w); insert into t select hex(zeroblob(99999)); vacuum",
    ),
    "ninja": ("ninja", "-n"),
}


@pytest.mark.parametrize(
    "command",
    [pytest.param(each, id=name, marks=needs("valgrind", name)) for name, each in REAL_PROGRAMS.items()],
)
def test_real_programs_agree_with_dhat(place, command):
    place.write("words", "".join(f"{n * 7919 % 1000}\n" for n in range(5000)))
    place.write("build.ninja", "rule r\n command = true\n" + "".join(f"build o{n}: r\n" for n in range(300)))
    assert heap_of(costs_of(place, "--", *command)) == heap_by_dhat(place, *command)


RUST = """
    #[cfg(own)]
    mod own {
        use std::{alloc::*, sync::atomic::*};
        struct Bump;
        static mut ARENA: [u128; 1 << 20] = [0; 1 << 20];
        static USED: AtomicUsize = AtomicUsize::new(0);
        unsafe impl GlobalAlloc for Bump {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                ARENA.as_mut_ptr().add(USED.fetch_add(layout.size() / 16 + 1, Ordering::Relaxed)).cast()
            }
            unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
        }
        #[global_allocator]
        static ALLOCATOR: Bump = Bump;
    }
    fn main() {
        let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
        for _ in 0..n {
            let block = vec![1u8; 1000];
            unsafe { std::ptr::read_volatile(block.as_ptr()) };
        }
    }"""
RUST_BUILDS = {
    "debug": (),
    "release": ("-O", "-Clto", "-Cstrip=symbols"),
    "static": ("-Ctarget-feature=+crt-static",),
}


def build_rust(place, *flags):
    # rustup finds its toolchains through the user's own home.
    home = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
    place.call("rustc", "-Awarnings", *flags, place.write("program.rs", RUST), env=home)
    return "./program"


@needs("rustc")
@pytest.mark.parametrize("flags", RUST_BUILDS.values(), ids=RUST_BUILDS)
def test_rusts_default_allocator_is_seen(place, flags):
    program = build_rust(place, *flags)
    few, many = (heap_of(costs_of(place, "--", program, n)) for n in (10, 30))
    assert (many[0] - few[0], many[1] - few[1], many[2] - few[2]) == (20, 20_000, 0)


# Heaps that cannot be seen


@needs("rustc")
@pytest.mark.parametrize("flags", RUST_BUILDS.values(), ids=RUST_BUILDS)
def test_a_rust_program_with_its_own_allocator_has_no_figures(place, flags):
    program = build_rust(place, "--cfg=own", *flags)
    if "-Clto" in flags and b"rustc version" not in (place.path / program).read_bytes():
        pytest.skip("this rustc leaves no sign of itself in a stripped program")
    assert_heap_is_absent(costs_of(place, "--", program, 10), "global allocator")


def test_a_stripped_static_program_has_no_figures_unless_it_takes_no_memory(place):
    program = build(place, "int main(void) { malloc(100); }", "-static", "-s")
    assert_heap_is_absent(costs_of(place, "--", "sh", "-c", program), f"'{program}' is linked statically")
    bare = assemble(place, next(each for each in COUNTED if each.stem == "shortcut"), "-s")
    assert heap_of(costs_of(place, "--", bare)) == (0, 0, 0)


def test_an_allocator_that_is_chosen_at_load_time_has_no_figures(place):
    body = """static void *own(size_t size) { static char arena[100]; return arena; }
        static void *choose(void) { return own; }
        void *valloc(size_t size) __attribute__((ifunc("choose")));
        int main(void) { valloc(100); }"""
    assert_heap_is_absent(costs_of(place, "--", build(place, body)), "IFUNC")


def test_a_damaged_file_that_is_mapped_as_code_does_no_harm(place):
    body = """int main(int argc, char **argv) {
        for (int i = 1; i < argc; i++)
            CHECK(mmap(0, 1 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(argv[i], O_RDONLY), 0) != -1);
    }"""
    program = build(place, body)
    whole, rng = program.read_bytes(), random.Random(1)
    files = [place.write(f"cut{size}", whole[:size]) for size in (1, 63, 64, 1000, len(whole) - 1)]
    for n in range(200):
        damaged = bytearray(whole)
        # The header is at the start, and the symbols and the table of sections are at the end.
        for at in (rng.randrange(24, 64), *rng.sample(range(len(whole) - 3000, len(whole)), 60)):
            damaged[at] = rng.choice((0, 0x7F, 0xFF))
        files.append(place.write(f"damaged{n}", bytes(damaged)))
    assert costs_of(place, "--", program, *files)["calls"]["mmap"] > len(files)


@needs("go")
def test_go_has_no_figures_and_its_gate_is_green(repo):
    repo.write("main.go", "package main\nfunc main() { println(len(make([]int, 1000000))) }\n")
    repo.call("go", "build", "-ldflags=-s -w", "-o", "program", "main.go")
    assert_heap_is_absent(costs_of(repo, "--", "./program"), "the heap of Go")
    assert {each["state"] for each in repo.samples()[0]["not_measured"]} == {"unavailable"}
    assert not any("alloc" in result["metric"] for result in repo.check()["results"])


@pytest.mark.parametrize(
    "command, runtime",
    [
        pytest.param(("node", "-e", "0"), "V8", marks=needs("node")),
        pytest.param(("java", "-version"), "the JVM", marks=[needs("java"), pytest.mark.slow]),
        pytest.param(("luajit", "-e", "x = {}"), "LuaJIT", marks=needs("luajit")),
    ],
)
def test_a_runtime_with_its_own_heap_has_no_figures(place, command, runtime):
    assert_heap_is_absent(costs_of(place, "--", *command), runtime)


@needs("ghc")
@pytest.mark.slow
def test_ghcs_own_figure_comes_with_rts(place):
    place.call("ghc", "-rtsopts", place.write("Main.hs", "main = print (sum [1 .. 100000])"))
    place.call("strip", "Main")
    for counter in (("--counter", "exact"), NATIVE):
        costs = costs_of(place, *counter, "--rts", "--", "./Main")
        assert_heap_is_absent(costs, "--rts")
        assert costs["bytes allocated"] > 1_000_000
    assert len(counts(place, "runtime/bytes allocated")) == 2


def test_a_cost_that_was_named_is_unmeasured_if_it_cannot_be_seen(place):
    program = build(place, "int main(void) { malloc(100); }", "-static", "-s")
    assert (
        "peak-heap:exact is unmeasured"
        in place.perfward("run", "-e", "peak-heap:exact", "--", program).stderr
    )


def test_a_gap_in_the_count_leaves_every_cost_unmeasured(place):
    program = build(place, "int main(void) {}")
    program.chmod(0o4755)
    costs = costs_of(place, "--", "sh", "-c", program)
    assert all("setuid" in costs[name] for name in COSTS) and not costs["calls"]


# Asking for costs


def test_an_event_can_name_a_cost(place):
    place.perfward("run", "-e", "allocations:exact,syscalls:exact", "--", "true")
    assert metrics_of(place) == {"instructions:exact", "allocations:exact", "syscalls:exact"}


@needs_perf
def test_a_cost_can_be_named_beside_other_events(place):
    assert place.perfward("run", "-e", "peak-heap:exact,page-faults", "--", "true").stderr == ""
    assert {"page-faults", "peak-heap:exact"} <= metrics_of(place) and "syscalls:exact" not in metrics_of(
        place
    )


@pytest.mark.parametrize("glob, asks", [("runtime/peak-heap:exact", True), ("*bytes*", False), ("*", False)])
def test_a_window_that_names_a_cost_asks_for_the_costs(repo, glob, asks):
    repo.perfward(
        "run", "--counter", "exact", "--check", "--window", f"{glob}=+1%", "--", "true", status=None
    )
    assert ("peak-heap:exact" in metrics_of(repo)) == asks and "instructions:exact" in metrics_of(repo)


# The extra execution under another counter


@needs_perf
@pytest.mark.parametrize("counter", ["perf", "native"])
def test_another_counter_adds_one_silent_execution(place, counter):
    command = ("sh", "-c", "echo out; echo err >&2; echo >> executions; exit 3")
    words = ("--counter", counter, "-e", "page-faults", "-r", "2", "--expect-exit", "3", "--", *command)
    done = place.perfward("run", "--costs", *words, status=None)
    assert (done.stdout, done.stderr) == ("out\n" * 2, "err\n" * 2)
    assert (place.path / "executions").read_text() == "\n" * 3 and list(place.scratch.iterdir()) == []
    assert [len(counts(place, f"runtime/{name}")) for name in ("page-faults", "syscalls:exact")] == [2, 1]
    assert "instructions:exact" not in metrics_of(place)
    assert "counter of costs=valgrind" in place.samples()[0]["conditions"]


@needs_perf
def test_the_extra_execution_gives_the_exact_counters_figures(place):
    words = ("--region", "--", build(place, REGIONS, *INCLUDE_REGION), 10)
    apart, together = costs_of(place, *NATIVE, *words), costs_of(place, *words)
    assert [apart[name] for name in (*COSTS, "calls")] == [together[name] for name in (*COSTS, "calls")]


READER = "int main(void) { char byte; while (read(0, &byte, 1) == 1) getppid(); }"


@needs_perf
def test_a_file_is_read_again_from_where_it_stood(place):
    program, text = build(place, READER), place.write("text", "x" * 100)
    assert costs_of(place, *NATIVE, "--stdin", text, "--", program)["calls"]["getppid"] == 100
    with text.open("rb", buffering=0) as file:
        file.seek(30)
        assert costs_of(place, *NATIVE, "--", program, stdin=file)["calls"]["getppid"] == 70


@needs_perf
def test_a_pipe_that_was_read_cannot_be_given_again(place):
    costs = costs_of(place, *NATIVE, "--", "sh", "-c", "cat > copy", input="text")
    assert "--stdin" in costs["syscalls"] and costs["page-faults"] > 0
    assert (place.path / "copy").read_text() == "text"
    assert costs_of(place, *NATIVE, "--", "true", input="unread")["syscalls"] > 0


@needs_perf
def test_the_file_of_stdout_keeps_the_first_output(place):
    costs_of(place, *NATIVE, "--stdout", "out", "--", "sh", "-c", "echo x >> marks; cat marks")
    assert (place.path / "out").read_text() == "x\n"


@needs_perf
def test_a_failed_test_does_not_run_again(place):
    done = place.perfward("run", "--costs", *NATIVE, "--", "sh", "-c", "echo >> executions; exit 7", status=7)
    assert done.stderr == "" and (place.path / "executions").read_text() == "\n"


@needs_perf
@pytest.mark.parametrize(
    "script, why",
    [
        ("mkdir once", "status 1 when it ran again"),
        ("mkdir once || sleep 600", "timed out when it ran again"),
    ],
)
def test_a_test_that_fails_only_the_second_time_passes_without_costs(place, script, why):
    costs = costs_of(place, *NATIVE, "--timeout", "0.5", "--", "sh", "-c", script)
    assert all(why in costs[name] for name in COSTS) and costs["page-faults"] > 0


@needs_perf
def test_a_signal_ends_the_extra_execution_too(place):
    script = "mkdir once || { touch again; exec sleep 600; }"
    running = place.start("run", "--costs", *NATIVE, "--", "sh", "-c", script, stdin=subprocess.DEVNULL)
    wait_for((place.path / "again").exists)
    running.terminate()
    assert running.wait() == -signal.SIGTERM
    assert counts(place, "runtime/page-faults") and not counts(place, "runtime/syscalls:exact")


@needs_perf
def test_without_the_tool_the_costs_are_unmeasured(place):
    costs = costs_of(place, *NATIVE, "--", "true", perfward=shutil.copy(PERFWARD, place.sandbox))
    assert all("is not built" in costs[name] for name in COSTS) and costs["page-faults"] > 0


@needs_perf
def test_the_earlier_stages_of_a_test_run_again_before_the_extra_execution(repo):
    ini = "[test t]\nsetup = rm -rf a b\ncompile = mkdir a\nrun = mkdir a/1 a/2 a/3 b\n"
    repo.commit(files={"perfward.ini": ini})
    repo.perfward("gate", "--costs", *NATIVE, "--measure-base", "never")
    calls = {row["metric"]: row["conditions"] for row in repo.samples()}
    assert re.search(r"mkdir(at)? 1\b", calls["compile_time/syscalls:exact"])
    assert re.search(r"mkdir(at)? 4\b", calls["runtime/syscalls:exact"])


@pytest.mark.parametrize("allocator, is_partial", [("pymalloc", True), ("malloc", False)])
def test_a_run_records_that_pythons_small_objects_are_left_out(place, allocator, is_partial):
    costs_of(place, "--", sys.executable, "-S", "-c", "", env={"PYTHONMALLOC": allocator})
    assert ("#heap-lacks=Python's" in place.samples()[0]["conditions"]) == is_partial


@needs_perf
@needs("meson")
def test_a_drivers_timeout_covers_both_executions(repo):
    script = "import os, time; time.sleep(3 * os.path.exists('once')); open('once', 'w')"
    test = f"test('t', find_program('{sys.executable}'), args: ['-I', '-c', '''{script} '''], timeout: 2)"
    repo.commit("Add a test", {"meson.build": f"project('p')\n{test}\n", ".gitignore": "build\n"})
    repo.call("meson", "setup", "build")
    repo.perfward("gate", "--costs", *NATIVE, "--measure-base", "never", "--", "meson", "test", "-C", "build")
    assert counts(repo, "runtime/syscalls:exact")


# Cachegrind's simulations


@needs("valgrind")
def test_cachegrind_simulates_a_cache_of_fixed_size_and_branches(place):
    program = build(
        place,
        """static volatile char memory[16 << 20];
        int main(int argc, char **argv) {
            for (int round = 0; round < 4; round++)
                for (int i = 0; i < atoi(argv[1]) << 20; i += 64) memory[i]++;
            for (int i = 0; i < 10000 * atoi(argv[2]); i++) if (rand() & 64) memory[0]++;
        }""",
    )
    words = ("--counter", "cachegrind", "-e", "cache-misses,branch-misses:u", "--", program)
    fits, spills = costs_of(place, *words, 7, 0), costs_of(place, *words, 9, 1)
    lines = (1 << 20) // 64
    assert fits["cache-misses"] == pytest.approx(7 * lines, rel=0.05)
    assert spills["cache-misses"] == pytest.approx(4 * 9 * lines, rel=0.05)
    assert 4000 < spills["branch-misses"] - fits["branch-misses"] < 7000
    assert {"cache-misses:cachegrind", "branch-misses:cachegrind", "syscalls:exact"} <= metrics_of(place)


@needs("valgrind")
def test_cachegrind_simulates_only_what_is_named(place):
    place.perfward("run", "--counter", "cachegrind", "--ghc-events", "--", "true")
    assert metrics_of(place) == {"instructions:cachegrind"}
    place.perfward("run", "-e", "branch-misses:cachegrind", "--", "true")
    assert metrics_of(place) == {"instructions:cachegrind", "branch-misses:cachegrind"}
