"""parse: every layout of perf stat gives its totals, and anything else an error that names the line."""

import itertools

import pytest
from support import SHARED, TESTDATA, needs_perf, needs_shared

STARTED = "# started on Mon Jan  5 10:00:00 2026\n\n"


def totals(place, text):
    lines = place.perfward("parse", "-", input=text).stdout.splitlines()
    return [tuple(line.split("\t")) for line in lines]


def refusal(place, content):
    done = place.perfward("parse", place.write("counts.csv", content).name, status=125)
    assert done.stdout == ""
    return done.stderr


def test_recorded_files_give_their_totals(place):
    files = sorted(file for file in (TESTDATA / "perf").iterdir() if file.suffix != ".want")
    assert files
    for file in files:
        done = place.perfward("parse", file)
        assert (done.stdout, done.stderr) == (file.with_suffix(".want").read_text(), ""), file


@needs_shared
def test_reference_files_give_their_totals(place):
    files = sorted((SHARED / "perf-csv").glob("*/*.csv"))
    assert files
    for file in files:
        if file.with_suffix(".error").exists():
            assert place.perfward("parse", file, status=125).stdout == ""
        else:
            assert place.perfward("parse", file).stdout == file.with_suffix(".want").read_text(), file


TIMES = [[], ["     1.000123456"], ["         summary"]]
PLACES = [
    *([name] for name in ["CPU12", "make-4242", "a,b;c|d 7-99", "7,8-31", "CPU0-17", "-5"]),
    *([name, "4"] for name in ["S1", "S0-D1", "S0-C2", "S0-D0-C3", "S0-D0-L3-ID1", "S0-D0-CLS2", "N0"]),
    [],
]
CGROUPS = [[], [""], ["/"], ["system.slice/a b.scope"], ["1234"]]
NOISES = [[], ["12_50%"]]
TAILS = [["", ""], ["0_997", "CPUs utilized"], ["3", "GHz"], []]
COUNTERS = [
    (["1234_56", "msec", "task-clock:u"], "100_00", ("task-clock:u", "1234560000", "counted")),
    (
        ["98765", "", "cpu/event=0xc0,umask=0x1,any/u"],
        "7_50",
        ("cpu/event=0xc0,umask=0x1,any/u", "98765", "scaled"),
    ),
    (["0", "", "mem:0x1000/8:w"], "100_00", ("mem:0x1000/8:w", "0", "counted")),
    (["3_50", "Joules", "power/energy-pkg/"], "100_00", ("power/energy-pkg/", "3.5", "counted")),
    (["<not counted>", "msec", "cpu-clock"], "0_00", ("cpu-clock", "-", "not-counted")),
    (["<not supported>", "", "cycles"], "100_00", ("cycles", "-", "not-supported")),
]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("separator", [*",;|\t:# $", "::", "||", " - "])
def test_every_combination_of_columns(place, separator, mark):
    def line(*parts):
        return separator.join(cell.replace("_", mark) for part in parts for cell in part) + "\n"

    text, wanted = "", []
    cgroups = CGROUPS[:2] if separator in ": " else CGROUPS
    counters = [counter for counter in COUNTERS if separator != ":" or "mem:" not in counter[0][2]]
    for time, where, cgroup, noise, tail in itertools.product(TIMES, PLACES, cgroups, NOISES, TAILS):
        text += STARTED
        for counter, percent, total in counters:
            text += line(time, where, counter, cgroup, noise, ["5000123", percent], tail)
            wanted.append(total)
        text += line(time, where, ["", "", "", "", "", "0_25", "stalled cycles per insn"])
    assert totals(place, text) == sorted(wanted)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("separator", ",;")
def test_every_combination_of_old_columns(place, separator, mark):
    text, wanted = "", []
    for time, where, unit, cgroup, noise in itertools.product(
        TIMES[:2], [[], ["CPU1"], ["S0", "2"]], [[], [""]], [[], ["batch"]], NOISES
    ):
        text += STARTED
        for value, event, total in [("1_000000", "task-clock", "1000000"), ("77", "faults", "77")]:
            cells = [*time, *where, value, *unit, event, *cgroup, *noise]
            text += separator.join(cells).replace("_", mark) + "\n"
            wanted.append((event, total, "counted"))
    assert totals(place, text) == sorted(wanted)


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        (["4000;;cpu_atom/x/u;1;10.00;;", "10000;;cpu_core/x:u/;9;90.00;;"], ("x:u", "9400", "scaled")),
        (["1;;cpu_atom/x/;1;25.00;;", "1;;cpu_core/x/;1;25.00;;"], ("x", "1", "scaled")),
        (["40;;cpu_atom/x/;1;80.00;;", "100;;cpu_core/x/;1;75.00;;"], ("x", "140", "scaled")),
        (["CPU0;40;;cpu_atom/x/;1;50.00;;", "CPU1;100;;cpu_core/x/;1;50.00;;"], ("x", "140", "scaled")),
        (
            [f"{t}.000000001;100;;cpu_{k}/x/;1;50.00;;" for t in (1, 2) for k in ("core", "atom")],
            ("x", "200", "scaled"),
        ),
        (
            [f"job-{t};100;;cpu_{k}/x/;1;50.00;;" for t in (1, 2) for k in ("core", "atom")],
            ("x", "200", "scaled"),
        ),
        ([f"CPU{n};18446744073709551615;;x;1;100.00;;" for n in (0, 1)], ("x", str(2**65 - 2), "counted")),
        (["CPU0;0.10;MiB;x;1;100.00;;", "CPU1;0.20;MiB;x;1;100.00;;"], ("x", "0.3", "counted")),
        (["CPU0;<not supported>;;x;0;100.00;;", "CPU1;<not counted>;;x;0;0.00;;"], ("x", "-", "not-counted")),
        (["CPU0;5;;x;1;100.00;;", "CPU1;<not counted>;;x;0;0.00;;"], ("x", "5", "counted")),
        (["1.000000001;5;;x;1;100.00;;", "summary;5;;x;1;50.00;;", "5;;y;1;100.00;;"], ("x", "5", "counted")),
        (["2500000;;task-clock;2500000;100.00;;"], ("task-clock", "2500000", "counted")),
        (["5;;x;12;100.00;1.5%;;"], ("x", "5", "counted")),
        (["S0-D0-C0,5,,x,1,100,00,,", "S0-D0-C1,6,,x,1,100,00,,"], ("x", "11", "counted")),
        (["5;;x;12;;;"], ("x", "5", "counted")),
        (["x:u: 5 12 12", "x:u: 0: 5 12 12", "5;;x:u;12;100.00;;"], ("x:u", "5", "counted")),
        ([STARTED + "4,04:msec:task-clock:4040731:100,00::"], ("task-clock", "4040000", "counted")),
    ],
)
def test_rows_are_summed_by_the_rules(place, rows, total):
    assert totals(place, "\n".join(rows) + "\n") == [total]


@pytest.mark.parametrize(
    ("rows", "events"),
    [
        ("5;;a,b;1;100.00;;\n", ["a,b"]),
        ("5,,a,/b,1,100.00,,\n", ["a"]),
        ("5,,cycles,b,1,100.00,,\n5,,slots,b,1,100.00,,\n5,,x,,1,100.00,,\n", ["cycles", "slots", "x"]),
    ],
)
def test_a_cgroup_is_told_from_a_name_with_a_comma(place, rows, events):
    assert totals(place, rows) == [(event, "5", "counted") for event in events]


def test_json_as_perf_really_writes_it(place):
    text = (
        '{"interval" : 1.000000001, "cpu" : "0", "counter-value" : "1,250000", "unit" : "msec", '
        '"event" : "cpu-clock", "pcnt-running" : 99,50, "metric-value" : -nan, }\n'
        '{"interval" : 1.000000001, "counter-value" : "2500.000000", "unit" : "", "event" : "task-clock"}\n'
        '{"metric-value" : "0.5", "metric-unit" : "insn per cycle"}\n'
        '{"counter-value" : "2500.000000", "unit" : "", "event" : "task-clock"}'
    )
    assert totals(place, text) == [("cpu-clock", "1250000", "scaled"), ("task-clock", "2500", "counted")]


def test_appended_runs_may_differ_in_form(place):
    text = f"\ufeff{STARTED}5;;x;1;100.00;;\n{STARTED}{STARTED}5,,x,1,100,00,,\n".replace("\n", "\r\n")
    assert totals(place, text) == [("x", "5", "counted")] * 2


def test_an_event_printed_twice_is_pointed_out(place):
    done = place.perfward("parse", "-", input="5;;x;1;100.00;;\n" * 2)
    assert done.stdout == "x\t10\tcounted\n"
    assert "'x' is printed more than once" in done.stderr


def test_a_file_cut_anywhere_in_a_line_is_refused(place):
    first, last = "12,msec,task-clock,12,100.00,,\n", "9508,,page-faults,233217,100.00,40.769,K/sec"
    for size in range(1, len(last)):
        assert "counts.csv:2: " in refusal(place, first + last[:size])
    assert ("page-faults", "9508", "counted") in totals(place, first + last)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: the file is empty"),
        (STARTED, ":2: the file ends without a row"),
        (f"5;;x;1;100.00;;\n{STARTED}", ":3: the file ends without a row"),
        ("5;;x;1;100.00;;\n9508;;page-fa\n", ":2: not a whole row"),
        (f"9508;;page-fa{STARTED}5;;x;1;100.00;;\n", ":1: not a whole row"),
        ("5;;x;1;100.00;;\n;;y;1;100.00;;\n", ":2: not a whole row"),
        ("1.000000001;n/a;msec;task-clock;1;100.00;;\n", ":1: not a whole row"),
        (",cycles,3.75%\n", ":1: not a whole row"),
        ("1.50;msec.;task-clock;1;100.00;;\n", ":1: 'msec.' is not a unit of time"),
        ("1,234;;x;1;100.00;;\n", ":1: not a whole row"),
        ("5::sched:sched_switch:1:100.00::\n", ":1: between colons, 'sched:sched_switch' may be"),
        ("5,,a,b,1382,100.00,,\n", ":1: between commas, an event's name"),
        ("5,,a,b,1382,100,00,,\n", ":1: between commas, an event's name"),
        ("5,,ports,1,5,1382,100.00,,\n", ":1: between commas, an event's name"),
        ("5,,cycles,1,5,25,1382,100.00,,\n", ":1: between commas, an event's name"),
        ("5,,a,b,c,1382,100.00,,\n", ":1: not a whole row"),
        ("1,,cs,1382,100.00,,\n5,,cycles,all,1382,100.00,,\n", ":2: between commas, an event's name"),
        ("5,,cycles,all,1382,100.00,,\n1,,cs,1382,100.00,,\n", ":2: between commas, an event's name"),
        ("5--page-faults-1-100.00--\n", ":1: not a whole row"),
        ("5;;x;1;100.00;;\n#DIV/0!;;y;1;100.00;;\n", ":2: not a whole row"),
        ("name,age\nann,31\n", ":1: not a whole row"),
        ("1,apples\n2,pears\n", ":1: not a whole row"),
        ("1,2,3\n", ":1: not a whole row"),
        ("\n Performance counter stats for 'true':\n", ":2: not a whole row"),
        ("     1,234,567      cycles\n", ":1: not a whole row"),
        ('{"name": "x"}\n', ":1: the file ends without a row"),
        ('{"counter-value" : "5", "event" : "x", "pcnt', ":1: not a whole row of perf stat -j"),
        ('{"event" : "x"}\n', ":1: the event 'x' has no counter-value"),
        ("1" * 21 + ";;x;1;100.00;;\n", ":1: the value '111"),
        ("CPU0;1;MiB;x;1;100.00;;\nCPU1;1;Joules;x;1;100.00;;\n", ":2: 'x' is in 'Joules' here"),
        ("5;;x;1;100.00;;\n".encode("utf-16"), ":1: a NUL byte: this is UTF-16"),
        pytest.param("x" * (2**20 + 1), ":1: the line is over the limit", id="long"),
    ],
)
def test_bad_files_name_the_line(place, content, message):
    assert f"counts.csv{message}" in refusal(place, content)


@needs_perf
@pytest.mark.parametrize("words", [["-x,"], ["-x;", "-r2"], ["-x|", "-I20"], ["-x:"], ["-x "]])
def test_real_perf(place, words):
    # perf may print no interval at all for a command that ends before it has looked.
    command = "until grep -q '|[1-9][0-9]*||' counts; do sleep 0.02; done" if "-I20" in words else "true"
    place.call("perf", "stat", *words, "-o", "counts", "-e", "page-faults", "--", "sh", "-c", command)
    [(event, value, status)] = totals(place, (place.path / "counts").read_text())
    assert event.startswith("page-faults") and int(value) > 0 and status == "counted"
