"""Under the exact counter, floating point gives what the CPU gives, which stock Valgrind's does not."""

import random
from pathlib import Path

import pytest
from exact import RUN, assemble, counts, on_x86, same_as_native, with_core_alone
from support import needs, needs_exact

pytestmark = [needs_exact, on_x86]

PRELUDE = r"""
#include <fenv.h>
#include <immintrin.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

volatile double zero = 0, one = 1, three = 3, tiny = 1e-308, huge = 1e308, sink;
volatile long double long_one = 1;
sigjmp_buf escape;
long double *page;

void show(void)
{
    int flags = fetestexcept(FE_ALL_EXCEPT);
    printf("%x %x %La %a %a %d %ld\n", flags, fegetround(), long_one / 3, one / three, (float)(one / three),
           (int)(-5 / three), lrint(one / three));
}
void *in_thread(void *unused) { show(); fesetround(FE_DOWNWARD); show(); return 0; }
void on_signal(int number) { in_thread(0); }
void mend(int number) { sink = long_one / 7; mprotect(page, 4096, PROT_READ); }
void leave(int number, siginfo_t *info, void *context) { siglongjmp(escape, info->si_code); }
void mask_traps(int number, siginfo_t *info, void *context) {
    ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr |= 0x1f80; }
"""
PROGRAMS = {
    "long_double": r"""
        long double sum = 0;
        for (int i = 1; i < 300000; i++)
            sum += i % 3 ? long_one / i : fmaxl(sum, 9) / 1e6L;
        printf("%La %La %La %La\n", sum, powl(sum, 3000.5L), sinl(sum), fmodl(1e4000L, sum));
        printf("%La %lld\n", strtold("0.1", 0), (long long)(long_one * 9007199254740993LL));""",
    "rounding": """
        int modes[] = { FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST };
        for (int i = 0; i < 4; i++) {
            fesetround(modes[i]); show(); printf("%a\\n", fma(one / 3, tiny, 1));
        }""",
    "flags": """
        sink = one / zero; show(); feclearexcept(FE_ALL_EXCEPT);
        sink = huge * huge; sink = (int)one; usleep(1); show(); feclearexcept(FE_ALL_EXCEPT);
        sink = sqrt(-one); show(); feclearexcept(FE_ALL_EXCEPT);
        feraiseexcept(FE_UNDERFLOW); show();""",
    "flush_to_zero": """
        _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
        printf("%a %x\\n", tiny / 1e5, _mm_getcsr() & 0xffc0);""",
    "threads": """
        pthread_t thread;
        fesetround(FE_UPWARD); pthread_create(&thread, 0, in_thread, 0); pthread_join(thread, 0); show();""",
    "signals": "fesetround(FE_UPWARD); signal(SIGUSR1, on_signal); raise(SIGUSR1); show();",
    "resumed_fault": """
        page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        signal(SIGSEGV, mend); fesetround(FE_UPWARD);
        printf("%La\\n", long_one / 3 + *(volatile long double *)page); show();""",
    "traps": """
        sigaction(SIGFPE, &(struct sigaction){ .sa_sigaction = leave, .sa_flags = SA_SIGINFO }, 0);
        for (volatile int i = 0; i < 2; i++) {
            int code = sigsetjmp(escape, 1);
            if (!code) { feenableexcept(FE_DIVBYZERO); sink = i ? one / zero : (double)(long_one / zero); }
            printf("%d\\n", code); show();
        }""",
    "saved_and_restored": """
        _Alignas(16) char area[512];
        fesetround(FE_UPWARD); _fxsave(area); fesetround(FE_DOWNWARD); _fxrstor(area); show();""",
    "fused": r"""
        fesetround(FE_UPWARD);
        double third = one / 3, sum = 1e-20;
        if (__builtin_cpu_supports("fma")) __asm__("vfnmadd231sd %1, %1, %0" : "+x"(sum) : "x"(third));
        printf("%a\n", sum);""",
    "changed_by_a_handler": """
        sigaction(SIGFPE, &(struct sigaction){ .sa_sigaction = mask_traps, .sa_flags = SA_SIGINFO }, 0);
        feenableexcept(FE_DIVBYZERO); sink = one / zero; printf("%a\\n", sink); show();""",
    "kept_by_xsave": """
        static _Alignas(64) char area[4096];
        fesetround(FE_UPWARD);
        if (__builtin_cpu_supports("avx")) {
            __asm__ volatile("xsave %0" : "+m"(area) : "a"(7), "d"(0));
            fesetround(FE_DOWNWARD);
            __asm__ volatile("xrstor %0" : : "m"(area), "a"(7), "d"(0));
        }
        show();""",
    "beside_roundsd": """
        double rounded; long double kept;
        __asm__("fldpi; fld1; fld1; fld1; fld1; fld1; fld1; fld1; roundsd $2, %2, %0;"
                ".rept 7; faddp; .endr; fstpt %1" : "=x"(rounded), "=m"(kept) : "x"(one / three));
        printf("%a %La\\n", rounded, kept);""",
}


def build(place, body):
    source = f"{PRELUDE}int main(void) {{ {body} return 0; }}\n"
    return place.compile("program", source, "-D_GNU_SOURCE", "-frounding-math", "-pthread", "-lm")


@pytest.mark.parametrize("body", PROGRAMS.values(), ids=PROGRAMS)
def test_a_program_computes_the_same(place, body):
    if "roundsd" in body and "sse4_1" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this CPU lacks SSE4.1, so there is nothing to compare with")
    assert same_as_native(place, build(place, body)).returncode == 0
    assert counts(place)


@pytest.mark.parametrize("name", ["long_double", "flush_to_zero"])
def test_the_core_alone_says_that_it_computes_differently(place, name):
    done = place.call(with_core_alone(place), *RUN, build(place, PROGRAMS[name]))
    assert "floating point" in done.stderr and counts(place)


@needs("numfmt")
def test_coreutils_print_the_same_digits(place):
    same_as_native(place, "sh", "-c", "env printf '%.25f\\n' 0.1; numfmt --to=none 9007199254740993")


def x87_step(rng):
    """A few instructions that leave as many registers on the stack as they found."""
    other = f"%st({rng.randrange(1, 4)})"
    memory = rng.choice(["numbers + 8(%rip)", "(%rbx)", "4(%rbx, %rcx, 2)", "16(%r9)"])
    operation = rng.choice("add sub subr mul div divr".split())
    condition = rng.choice("b e be u nb ne nbe nu".split())
    return rng.choice(
        [
            [f"f{operation} {other}, %st"],
            [f"f{operation}{rng.choice('sl')} {memory}"],
            [f"fi{operation}{rng.choice('sl')} {memory}"],
            [f"fild{rng.choice(['s', 'l', 'll'])} {memory}", f"f{operation}p"],
            [f"fxch {other}"],
            [rng.choice(["fabs", "fchs", "frndint", "fwait"])],
            [f"f{rng.choice(['', 'u'])}comi {other}, %st", f"fcmov{condition} {other}, %st", "setp %dl"],
            [f"fucom {other}", "fnstsw %ax", "and $0x4500, %eax", "add %eax, %r10d"],
            ["fld %st", f"{rng.choice(['fstps', 'fstpl', 'fistpll', 'fisttpl', 'fstpt'])} area + 48"],
            ["jmp 8f\n8:"],
        ]
    )


def test_random_x87_code_computes_the_same_and_counts_right(place):
    rng = random.Random(1)
    lines = ["mov $numbers, %ebx", "mov %rbx, %r9", "xor %r10d, %r10d"]
    for _ in range(300):
        lines += ["mov $3, %ecx", "fldpi", "fldl2e", "fldlg2", "fld1"]
        lines += [line for _ in range(rng.randrange(1, 12)) for line in x87_step(rng)]
        lines += [f"fstpt area + {10 * i}" for i in range(4)] + ["mov %dl, area + 40", "mov %r10d, area + 44"]
        lines += ["mov $1, %eax", "mov $1, %edi", "mov $area, %esi", "mov $64, %edx", "syscall"]
    lines += ["mov $60, %eax", "xor %edi, %edi", "syscall"]
    head = [".lcomm area, 64", "numbers: .double 0.1, 3.7, 1e10, -2.3", ".globl _start", "_start:"]
    name = assemble(place, place.write("random.s", "\n".join([*head, *lines, ""])))
    assert place.perfward(*RUN, name, text=False).stdout == place.call(name, text=False).stdout
    assert counts(place) == [len(lines)]
