"""Reads what print-attribution prints, and has the programs whose chains of calls are known, for the tuned
part, the core alone and arm64 alike."""

import bisect
import functools
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import costly
from exact import SERIALS

KINDS = ("instructions", "syscalls", "copied-bytes", "allocations", "allocated-bytes")
FLAGS = ("-w", "-O1", "-fno-builtin", "-fno-inline", "-fno-optimize-sibling-calls", "-pthread")

# work() runs two instructions in each round, and one more to return.
PRELUDE = r"""
#include <dlfcn.h>
#include <ucontext.h>
void work(long rounds);
#ifdef __x86_64__
__asm__(".text; .globl work; .type work, @function; work: dec %rdi; jnz work; ret; .size work, . - work");
#else
__asm__(".text; .globl work; .type work, @function;"
        "work: subs x0, x0, 1; b.ne work; ret; .size work, . - work");
#endif
"""

# Each has the rounds that work() does, by its callers from the outermost on.
CHAINS = {
    "calls": (
        """void inner(void) { work(10); }
        void outer(void) { inner(); work(200); inner(); }
        int main(void) { void (*volatile each[])(void) = { inner, outer };
                         for (int i = 0; i < 6; i++) each[i % 2](); }""",
        {"main inner": [10] * 3, "main outer": [200] * 3, "main outer inner": [10] * 6},
    ),
    "jump": (
        """void hop(long rounds);
        #ifdef __x86_64__
        __asm__(".text; .type hop, @function; hop: jmp work; .size hop, . - hop");
        #else
        __asm__(".text; .type hop, @function; hop: b work; .size hop, . - hop");
        #endif
        void after(void) { work(7); }
        int main(void) { hop(5); hop(6); after(); }""",
        {"main hop": [5, 6], "main after": [7]},
    ),
    "recursion": (
        """void odd(int depth);
        void even(int depth) { if (depth) odd(depth - 1); else work(3); }
        void odd(int depth) { even(depth - 1); work(1); }
        int main(void) { even(20000); work(9); }""",
        {"main even": [3], "main even odd": [1] * 10000, "main": [9]},
    ),
    "longjmp": (
        """jmp_buf back;
        void fail(int depth) { if (depth) fail(depth - 1); longjmp(back, 1); }
        void after(void) { work(4); }
        int main(void) {
            for (volatile int i = 0; i < 3000; i++) if (setjmp(back)) after(); else fail(i % 50);
        }""",
        {"main after": [4] * 3000},
    ),
    "threads": (
        """void *first(void *unused) { for (int i = 0; i < 3; i++) work(300000); }
        void *second(void *unused) { for (int i = 0; i < 4; i++) work(200000); }
        int main(void) {
            pthread_t threads[3];
            pthread_create(threads, NULL, first, NULL);
            pthread_create(threads + 1, NULL, second, NULL);
            work(500000);
            for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
            pthread_create(threads + 2, NULL, second, NULL);
            pthread_join(threads[2], NULL);
        }""",
        {"first": [300000] * 3, "second": [200000] * 8, "main": [500000]},
    ),
    "family": (
        """void child(char **argv) { work(20); execl(argv[0], argv[0], "again", NULL); }
        void again(void) { work(300); raise(SIGKILL); }
        void spawn(char **argv) { if (fork() == 0) child(argv); wait(NULL); }
        int main(int argc, char **argv) { if (argc > 1) again(); work(1); spawn(argv); work(4000); }""",
        {"main": [1, 4000], "main spawn child": [20], "main again": [300]},
    ),
    "faults": (
        """char *page;
        sigjmp_buf back;
        void mend(int signal) { work(50); mprotect(page, 1, PROT_READ | PROT_WRITE); }
        void flee(int signal) { work(60); siglongjmp(back, 1); }
        void touch(void) { work(1); *(volatile char *)page = 1; work(2); mprotect(page, 1, PROT_NONE); }
        int main(void) {
            page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            signal(SIGSEGV, mend);
            touch();
            signal(SIGSEGV, flee);
            if (!sigsetjmp(back, 1)) touch();
            work(7);
        }""",
        {"main touch": [1, 2, 1], "main touch mend": [50], "main touch flee": [60], "main": [7]},
    ),
    "coroutines": (
        """ucontext_t home, away[2];
        char stacks[2][1 << 16];
        void yield(int which) { swapcontext(away + which, &home); }
        void left_inner(void) { yield(0); work(10); }
        void left(void) { for (;;) left_inner(); }
        void right(void) { for (;;) { yield(1); work(20); } }
        void resume(int which) { swapcontext(&home, away + which); work(1); }
        int main(void) {
            for (int i = 0; i < 2; i++) {
                getcontext(away + i);
                away[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
                makecontext(away + i, i ? right : left, 0);
            }
            for (int i = 0; i < 6002; i++) resume(i % 2);
        }""",
        {"left left_inner": [10] * 3000, "right": [20] * 3000, "main resume": [1] * 6002},
    ),
}


def source_of(body):
    return costly.PRELUDE + PRELUDE + body


def instructions_of(chains):
    return {chain: sum(2 * each + 1 for each in rounds) for chain, rounds in chains.items()}


@functools.cache
def functions_of(path):
    """The start in the file, the end and the name of each function, in order."""
    segments = subprocess.run(["readelf", "-lW", path], capture_output=True, text=True).stdout.splitlines()
    code = next(line.split() for line in segments if "LOAD" in line and " E " in line)
    shift = int(code[2], 16) - int(code[1], 16)
    symbols = subprocess.run(["nm", "-S", path], capture_output=True, text=True).stdout.splitlines()
    rows = [row for row in map(str.split, symbols) if len(row) == 4 and row[2] in "tTwW"]
    return sorted(
        (int(at, 16) - shift, int(at, 16) - shift + int(size, 16), name) for at, size, _, name in rows
    )


class Attributed:
    """One execution. Only the functions of the files in the test's own folder get names."""

    def __init__(self, text, folder):
        self.folder = folder
        self.rows = defaultdict(list)
        for kind, *fields in (line.split("\t") for line in text.splitlines()):
            self.rows[kind].append(fields)
        self.readings = defaultdict(dict)
        for test, metric, value in self.rows["reading"]:
            self.readings[test][metric.split("/")[1].split(":")[0]] = int(value)

    def sums(self, row):
        return dict(zip(KINDS, map(int, self.rows[row][0]), strict=True))

    @property
    def n_frames(self):
        return int(self.rows["sizes"][0][0])

    @property
    def n_lost(self):
        return int(self.rows["sizes"][0][2])

    @property
    def has_cut_chains(self):
        return self.rows["sizes"][0][3] == "1"

    def assert_adds_up(self, test="t"):
        """All that the counter has reported has a place."""
        counted = {kind: self.readings[test][kind] for kind in KINDS if kind in self.readings[test]}
        assert counted["instructions"] and counted == {kind: self.sums("placed")[kind] for kind in counted}
        assert not any(self.sums("unplaced").values()) and self.n_lost == 0

    def function_at(self, place):
        index, offset = map(int, place.split(":"))
        path = self.folder / Path(self.rows["object"][index][0]).name
        functions = functions_of(path) if path.is_file() else []
        rank = bisect.bisect(functions, (offset + 1,))
        return functions[rank - 1][2] if rank and offset < functions[rank - 1][1] else None

    def chain_of(self, frame):
        names = []
        while frame >= 0:
            parent, _, _, entry = self.rows["frame"][frame]
            names.insert(0, self.function_at(entry))
            frame = int(parent)
        return [name for name in names if name and not name.startswith("_start")]

    def costs(self, function=None, kind="instructions"):
        """What a function, or all code, has cost under each chain of its callers."""
        found = Counter()
        for frame, block, *amounts in self.rows["cost"]:
            amount = int(amounts[KINDS.index(kind)])
            if amount and function in (None, self.function_at(self.rows["block"][int(block)][-1])):
                found[" ".join(name for name in self.chain_of(int(frame)) if name != function)] += amount
        return found

    def calls(self, function):
        return sum(
            int(calls) for _, calls, _, entry in self.rows["frame"] if self.function_at(entry) == function
        )


def attribute(place, printer, *command, status=0, **settings):
    """Runs a command. A setting of None is left out."""
    settings = {"folder": f"attribution-{next(SERIALS):06}"} | settings
    words = [f"{name}={value}" for name, value in settings.items() if value is not None]
    return Attributed(place.call(printer, *words, "--", *command, status=status).stdout, place.path)
