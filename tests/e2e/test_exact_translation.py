"""The exact counter's tuned part runs copies of a program's code. They must compute what the CPU computes,
and count what the portable core counts."""

import random
import re
import shlex
import shutil

import pytest
from exact import RUN, assemble, counts, on_x86, same_as_native, with_core_alone
from support import PERFWARD, ROOT, needs, needs_exact

pytestmark = [needs_exact, on_x86]

# Each in its four widths. The loop counter (r15) and the stack pointer are not among them.
REGISTERS = [("al", "ax", "eax", "rax"), ("bl", "bx", "ebx", "rbx"), ("cl", "cx", "ecx", "rcx")]
REGISTERS += [("dl", "dx", "edx", "rdx"), ("r8b", "r8w", "r8d", "r8"), ("r9b", "r9w", "r9d", "r9")]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
ARITHMETIC = "add sub adc sbb and or xor cmp test".split()

# These keep or read some flags. A byte 1 is an ADD to whoever gets an instruction's length wrong.
ONES = "0x01010101"
NEUTRAL = f"""movl ${ONES}, area + 8(%rip); movw $0x0101, area; movb $1, area(%r15); movq ${ONES}, %rdx;
    movabs ${ONES}01010101, %rdx; mov $0x0101, %dx; mov ${ONES}, %r8d; mov %eax, %ecx; cltq; cqto; nop;
    nopl 1(%rax, %rax); nopw {ONES}(%rax, %rax); lea {ONES}(, %rax, 2), %edx; lea 1(%r15), %ecx;
    lea {ONES}(%r15), %r9; movzwl area + 1(%r15), %eax; notl %ecx; adcb $1, %cl; sbbl ${ONES}, %ecx;
    incl %ecx; jmp 7f\n.byte 1, 1\n7:""".split(";")


def step(rng):
    """A few instructions, all of which run. They leave no flag undefined that a condition reads."""
    width = rng.randrange(4)
    wide = max(width, 1)
    suffix = "bwlq"[width]

    def register(size=width):
        return "%" + rng.choice(REGISTERS)[size]

    memory = f"area + {rng.randrange(24)}"
    constant = f"${rng.choice([0, 1, -1, rng.randrange(-128, 128)])}"
    target = rng.choice([register(), register(), memory])
    source = rng.choice([register(), constant] + [memory] * (target != memory))
    condition = rng.choice(CONDITIONS)
    define_flags = f"cmp {register()}, {register()}"
    shift = rng.choice(["%cl", "$0", "$1", f"${rng.randrange(64)}"])
    return rng.choice(
        [
            [f"{rng.choice(ARITHMETIC)}{suffix} {source}, {target}"],
            [f"{rng.choice(ARITHMETIC)}{suffix} {source}, {target}"],
            [f"mov{suffix} {source}, {target}"],
            [f"{rng.choice(['inc', 'dec', 'neg', 'not'])}{suffix} {target}"],
            [f"{rng.choice(['shl', 'shr', 'sar', 'rol', 'ror'])}{suffix} {shift}, {target}", define_flags],
            [f"shr ${rng.randrange(1, 8)}, {register()}", f"adc {constant}, {register()}"],
            [f"imul {register(wide)}, {register(wide)}", f"seto {register(0)}", define_flags],
            [f"set{condition} {rng.choice([register(0), '%ah', '%dh'])}"],
            [f"cmov{condition} {register(wide)}, {register(wide)}"],
            [f"{rng.choice(['movzbl', 'movsbl'])} {rng.choice(['%ah', '%cl', '%bh'])}, %edx"],
            [f"movslq {register(2)}, {register(3)}"],
            [f"lea {rng.randrange(9)}({register(3)}, {register(3)}, {rng.choice('1248')}), %edx"],
            [f"xchg {register(2)}, {register(2)}"],  # Valgrind 3.19 gets the 16-bit form wrong
            [f"push {register(3)}", f"pop {register(3)}"],
            [f"movq {register(3)}, %xmm1", f"movd %xmm1, {register(2)}"],
            [f"j{condition} 8f\n8:"],
            ["jmp 8f\n8:"],
            *[
                [define_flags, f"{jump} 8f\n8:", *rng.sample(NEUTRAL, 2), f"set{condition} %bl"]
                for jump in ("jmp", "jne", "js")
            ],
        ]
    )


def program(rng):
    """The source of a program that prints its state after each stretch, and how many instructions it runs."""
    lines, total = [], 0
    for _ in range(300):
        start = [f"movabs ${rng.getrandbits(64)}, %{names[3]}" for names in REGISTERS]
        rounds = rng.choice([1, 1, 3, 9])
        start += [f"mov ${rounds}, %r15d", "cmp %rax, %rbx\n1:"]
        body = [line for _ in range(rng.randrange(1, 12)) for line in step(rng)] + ["dec %r15d", "jnz 1b"]
        show = [f"mov %{names[3]}, area + {32 + 8 * i}" for i, names in enumerate(REGISTERS)]
        show += [
            "setc area + 80",
            "mov $1, %eax",
            "mov $1, %edi",
            "mov $area, %esi",
            "mov $81, %edx",
            "syscall",
        ]
        lines += start + body + show
        total += len(start) + rounds * len(body) + len(show)
    lines += ["mov $60, %eax", "xor %edi, %edi", "syscall"]
    return "\n".join([".lcomm area, 88", ".globl _start", "_start:", *lines, ""]), total + 3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("flags", [(), ("-Wl,-N", "-w")], ids=["fixed", "writable"])
def test_random_code_computes_the_same_and_counts_right(place, seed, flags):
    source, total = program(random.Random(seed))
    name = assemble(place, place.write("random.s", source), *flags)
    for perfward in (PERFWARD, with_core_alone(place)):
        same_as_native(place, name, perfward=perfward, text=False)
    assert counts(place) == [total, total]


REAL_COMMANDS = [
    "gzip -c words",
    "sort --parallel=1 words",
    "sha512sum words",
    "sed -E 's/([0-9])1+/\\1/g' words",
    "sqlite3 :memory: 'select sum(value * 1.5), hex(max(value)) from generate_series(1, 9999)'",
    "awk '{ sum += sqrt($1) } END { print sum }' words",
]


@pytest.mark.parametrize("command", REAL_COMMANDS, ids=lambda command: command.split()[0])
def test_the_tuned_part_counts_what_the_core_counts(place, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"not installed: {command.split()[0]}")
    place.write("words", "".join(f"{n * 7919 % 10007}\n" for n in range(5000)))
    for perfward in (PERFWARD, with_core_alone(place)):
        place.call(perfward, *RUN, *shlex.split(command), text=False)
    tuned, core = counts(place)
    assert tuned == core > 500_000


def test_an_instruction_may_lie_across_two_pages_at_any_offset(place):
    step = "movl $6, area(%rip)"  # It has ten bytes.
    lines = [
        f"jmp 1f; .balign 4096; .skip {4096 - before}; 1: {step}; add area, %edi" for before in range(12)
    ]
    lines = [".lcomm area, 4; .globl _start; _start:", *lines, "sub $72, %edi; mov $60, %eax; syscall\n"]
    place.perfward(*RUN, assemble(place, place.write("across.s", "\n".join(lines))))
    assert counts(place) == [12 * 3 + 3]


def test_more_code_than_there_is_room_for_copies(place):
    source = """.globl _start
        _start: mov $2, %ebx
        1:      .fill 1200000, 2, 0x00eb  # Each jumps to the next.
                dec %ebx; jnz 1b
                mov $60, %eax; xor %edi, %edi; syscall
    """
    place.perfward(*RUN, assemble(place, place.write("long.s", source)))
    assert counts(place) == [1 + 2 * 1_200_002 + 3]


def test_copied_code_may_become_a_system_call_and_back(place):
    source = r"""#include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        int main(void) {
            char *code = mmap(0, 99, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\xb8\x18\0\0\0\xf3\x90..\xc3", 10); /* sched_yield's number, and a PAUSE */
            for (int i = 0; i < 6; i++) {
                memcpy(code + 7, i % 2 ? "\x0f\x05" : "\xff\xc0", 2);
                printf("%d\n", ((int (*)(void))code)());
            }
        }"""
    assert same_as_native(place, place.compile("program", source), timeout=30).stdout == "25\n0\n" * 3


def test_a_block_may_rewrite_its_own_next_instruction(place):
    source = ".globl _start; _start: movb $0, 1f + 1(%rip); 1: mov $9, %edi; mov $60, %eax; syscall\n"
    place.perfward(*RUN, assemble(place, place.write("own.s", source), "-Wl,-N", "-w"))
    assert counts(place) == [4]


def test_a_block_may_start_with_an_instruction_that_valgrind_gives_up_on(place):
    source = r"""int main(void) {
        if (__builtin_cpu_supports("avx")) /* VXORPS with VEX.W set, which the CPU ignores. */
            __asm__ volatile("pause; .byte 0xc4, 0xe1, 0xf8, 0x57, 0xca" : : : "xmm1");
    }"""
    assert place.perfward(*RUN, place.compile("program", source)).stderr == ""


DECODER = r"""#include <stdio.h>
    #include "vgtool/amd64/decode.c"
    UInt steady_parts;
    int main(void) {
        for (UChar code[DECODE_READS_AT_MOST]; fread(code, sizeof(code), 1, stdin);) {
            struct instruction found = decode(code);
            printf("%d %d %d %d\n", found.kind, found.length, found.is_relative, found.sets_flags);
        }
    }"""
LEAVES_THE_BLOCK = re.compile(r"(\w+ )*(j\w+|call|l?ret|loop|syscall|xbegin|int|cpuid|xgetbv)")
SETS_FLAGS = re.compile(r"(\w+ )*(add|or|and|sub|xor|cmp|test|v?u?comis[sd])[bwlq]? ")


@needs("objdump", "pkg-config")
@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"])
def test_the_decoder_agrees_with_objdump(place, library):
    flags = place.call("pkg-config", "--cflags", "valgrind").stdout.split()
    flags += [f"-D{name}=1" for name in ("VGA_amd64", "VGO_linux", "VGP_amd64_linux")]
    decoder = place.compile("decoder", DECODER, "-I", ROOT / "src", *flags)
    path = place.call("cc", f"-print-file-name={library}").stdout.strip()
    listing = place.call("objdump", "-d", "--insn-width=15", path).stdout
    known = {bytes.fromhex(code): text for code, text in re.findall(r":\t([0-9a-f ]+)\t(.*)", listing)}
    known = {code: text for code, text in known.items() if code[0] != 0x9B}  # objdump joins FWAIT to the next
    found = place.call(decoder, input=b"".join(code.ljust(32, b"\xff") for code in known), text=False).stdout

    accepted = 0
    for (code, text), line in zip(known.items(), found.splitlines(), strict=True):
        kind, length, is_relative, sets_flags = map(int, line.split())
        if kind:
            accepted += 1
            assert (length, is_relative) == (len(code), "(%rip)" in text), text
            assert (kind > 2) == bool(LEAVES_THE_BLOCK.match(text)), text
            assert not sets_flags or SETS_FLAGS.match(text), text
    assert accepted > 0.9 * len(known) > 1000
