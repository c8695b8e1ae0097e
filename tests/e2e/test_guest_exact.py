"""The exact counter on arm64, where its portable core works alone: right counts and an untouched command."""

import attributed
import costly
import pytest
from exact import (
    KNOWN_PROGRAMS,
    RUN,
    costs_of,
    counted_programs,
    counts,
    heap_of,
    same_as_native,
    stated_count,
)
from guest import IN_GUEST
from probes import PROBES, source_of

pytestmark = IN_GUEST

TOOL = "/usr/local/libexec/perfward/perfward-exact"


def test_the_checks_of_a_native_build_pass(guest):
    known = {source.stem: stated_count(source) for source in counted_programs("arm64")}
    known |= {"arithmetic": 0, "floats": 0}
    words = [word for name in known for word in (guest.take_built(f"src/vgtool/check/{name}"), known[name])]
    checker = guest.take_built("src/vgtool/check/check")
    guest.call(checker, TOOL, *words)
    assert "but the tool counts" in guest.call(checker, TOOL, words[0], 1, status=1).stderr


def test_fork_exec_and_kill_are_counted_for_a_user(guest):
    source = KNOWN_PROGRAMS / "arm64/family.S"
    program = guest.assemble("family", source.read_text(), "-I", source.parent)
    guest.become_user(paranoid=3)
    assert guest.perfward(*RUN, program).stderr == ""
    assert counts(guest) == [stated_count(source)]


def test_a_region_grows_by_exactly_its_work(guest):
    source = """#include <perfward/region.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            long rounds = atol(argv[1]);
            struct perfward_region region;
            perfward_region_open(&region);
            PERFWARD_REGION_MEASURE(&region)
                __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
        }"""
    program = guest.compile("program", source)
    for rounds in ("001000", "501000"):
        guest.perfward("run", "--counter", "exact", "--region", "-r", "2", "--", program, rounds)
    small, again, large, _ = sorted(row["value"] for row in guest.samples())
    assert 2000 < small == again < 3000 and large - small == 1_000_000


@pytest.mark.parametrize("body", PROBES.values(), ids=PROBES)
def test_the_program_sees_no_difference(guest, body):
    assert same_as_native(guest, guest.compile("program", source_of(body), "-w"), perfward="perfward").stdout


def test_floating_point_has_its_rounding_and_flags(guest):
    same_as_native(guest, guest.take_built("src/vgtool/check/floats"), perfward="perfward")


def test_multiply_adds_of_vectors_round_once(guest):
    forms = [
        f"v0.{lanes}, v1.{lanes}, v{second}.{lanes}" for lanes in ("2s", "4s", "2d") for second in (0, 17)
    ]
    forms += ["v0.4s, v1.4s, v17.s[3]", "v0.2s, v0.2s, v0.s[1]", "v0.2d, v1.2d, v17.d[1]"]
    forms += ["s0, s1, v17.s[2]", "d0, d1, v17.d[1]"]
    source = r"""#include <fenv.h>
        #include <stdio.h>
        #include <stdlib.h>
        #define TRY(code) for (int i = 0; i < 20; i++) { \
            unsigned v[12]; \
            for (int k = 0; k < 12; k++) v[k] = 0x3f800000 + rand() % (1 << 23); \
            fesetround(i % 4 << 22); \
            __asm__("ldp q0, q1, [%0]; ldr q17, [%0, 32];" code "; str q0, [%0]" \
                    : : "r"(v) : "v0", "v1", "v17", "memory"); \
            printf("%x %x %x %x\n", v[0], v[1], v[2], v[3]); }
        int main(void) {"""
    source += "".join(f'TRY("{name} {form}")' for name in ("fmla", "fmls") for form in forms) + "}"
    same_as_native(guest, guest.compile("program", source, "-lm"), perfward="perfward")


def test_flush_to_zero_is_named(guest):
    program = guest.compile("program", 'int main(void) { __asm__("msr fpcr, %0" : : "r"(1L << 24)); }')
    assert "floating point" in guest.perfward(*RUN, program).stderr


def test_real_programs_print_the_same(guest):
    guest.init()
    script = "git log --format=%s; seq 300 | sort -r | sha256sum; numfmt --to=si 9007199254740993"
    same_as_native(guest, "sh", "-c", script, perfward="perfward")
    assert counts(guest)


def costs_in_guest(guest, body, *words, flags=(), arguments=()):
    program = guest.compile("program", costly.source_of(body), *costly.FLAGS, *flags)
    return costs_of(guest, *words, "--", program, *arguments, perfward="perfward")


@pytest.mark.parametrize("body, heap", costly.HEAPS.values(), ids=costly.HEAPS)
def test_costs_of_the_heap_are_the_programs_own(guest, body, heap):
    assert heap_of(costs_in_guest(guest, body)) == heap


@pytest.mark.parametrize("body, calls", costly.CALLS.values(), ids=costly.CALLS)
def test_costs_have_each_system_call_once(guest, body, calls):
    found = costs_in_guest(guest, body)["calls"]
    assert {name: found.get(name, 0) for name in calls} == calls


def test_costs_leave_the_instructions_of_a_static_program_alone(guest):
    body, heap = costly.HEAPS["many-blocks"]
    costs = costs_in_guest(guest, body, flags=["-static"])
    guest.perfward(*RUN, "./program")
    assert counts(guest) == [costs["instructions"]] * 2 and 0 <= costs["allocations"] - heap[0] < 20


def test_costs_in_regions_come_beside_the_pmus_count(guest):
    costs = costs_in_guest(guest, costly.REGIONS, "--counter", "auto", "--region", arguments=["10"])
    assert heap_of(costs) == (21, 1750, 1050) and costs["calls"]["getppid"] == 10
    assert counts(guest, "runtime/instructions:u@region")


def test_a_test_that_finds_its_work_done_the_second_time_has_no_costs(guest):
    body = """int main(void) {
            if (access("done", F_OK) != 0) for (volatile int i = 0; i < 2000000; i++);
            fclose(fopen("done", "w"));
        }"""
    assert "far less work" in costs_in_guest(guest, body, "--counter", "auto")["allocations"]


def test_costs_have_what_dc_zva_fills(guest):
    """Older versions of Valgrind tell the program that it must not use the instruction."""
    body = """static char lines[100][2048] __attribute__((aligned(2048)));
        int main(void) {
            long id;
            __asm__("mrs %0, dczid_el0" : "=r"(id));
            for (int i = 0; i < 100 && !(id & 16); i++) {
                __asm__ volatile("dc zva, %0" : : "r"(lines[i]) : "memory");
                for (int words = 1 << id; words > 0; words--) getppid();
            }
        }"""
    costs = costs_in_guest(guest, body)
    assert costs["copied-bytes"] == 4 * costs["calls"].get("getppid", 0)


def test_attribution_adds_up_and_follows_calls_but_not_jumps(guest):
    printer = guest.take_built("print-attribution")
    guest.shell(f"mkdir -p src/vgtool && ln -s {TOOL} src/vgtool")
    for name, (body, chains) in attributed.CHAINS.items():
        program = guest.compile(name, attributed.source_of(body), *attributed.FLAGS)
        found = attributed.attribute(guest, printer, program, costs="yes")
        found.assert_adds_up()
        assert found.costs("work") == attributed.instructions_of(chains), name
