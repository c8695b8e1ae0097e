"""The exact counter has an optimiser of its own: random integer code must compute what the CPU computes."""

import random

import pytest
from exact import RUN, assemble, counts, on_x86
from support import needs_exact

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
def test_random_code_computes_the_same_and_counts_right(place, seed):
    source, total = program(random.Random(seed))
    name = assemble(place, place.write("random.s", source))
    assert place.perfward(*RUN, name, text=False).stdout == place.call(name, text=False).stdout
    assert counts(place) == [total]
