"""import: sample rows as people save them, all or nothing, and only once."""

import json
import os
import pty
import shutil

import pytest

HEADER = "commit,env,test,way,metric,value\n"
CLEAN = HEADER + "c1,ci,parse,normal,runtime/size,1234567\nc1,ci,lex é,opt,runtime/time,0.25\n"
WANTED = [
    ("c1", "ci", "lex é", "opt", "runtime/time", 0.25),
    ("c1", "ci", "parse", "normal", "runtime/size", 1234567),
]


def six(place):
    return sorted(tuple(row[key] for key in HEADER.strip().split(",")) for row in place.samples())


def values(place):
    return sorted(row["value"] for row in place.samples())


def load(place, content, *words, **options):
    return place.perfward("import", *words, place.write("rows.csv", content).name, **options)


def rows(*cells, commit="c1"):
    return HEADER + "".join(f"{commit},e,t,w,m,{cell}\n" for cell in cells)


SAVED = {
    "clean": CLEAN,
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes and blanks": CLEAN.replace(",", " | "),
    "german": "sep=;\n" + CLEAN.replace(",", ";").replace("0.25", "0,25").replace("1234567", "1.234.567"),
    "french": CLEAN.replace(",", ";").replace("0.25", "0,25").replace("1234567", "1\u202f234\u202f567"),
    "thousands": CLEAN.replace("1234567", '"1,234,567"'),
    "title and empty rows": "Nightly test, by commit,,\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n") + "# end\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "order, case and extras": 'Value,"METRIC",Note,Way,Test,Env,Commit\n'
    '1234567,runtime/size,"two\nlines",normal,parse,ci,c1\n.25,runtime/time,,opt,lex é,ci,c1\n',
    "comments": "# " + CLEAN.replace("\nc1", "\n# nightly, on the new box\nc1"),
    "joined without a header": CLEAN.replace("\nc1", "\n\ufeffc1"),
    "json in capitals": json.dumps(
        [dict(zip(HEADER.upper()[:-1].split(","), r, strict=True)) for r in WANTED]
    ),
    "joined files": HEADER.join(["", *CLEAN.splitlines(keepends=True)[1:]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(place, way):
    load(place, SAVED[way])
    assert six(place) == WANTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: the file is empty"),
        ("hello\n", "1: not in a format that perfward reads"),
        (CLEAN.encode("utf-16"), "1: a NUL byte: this is UTF-16"),
        (CLEAN.encode("cp1252"), "3: the test 'lex \\xe9' is not UTF-8"),
        (CLEAN.replace("way", "mode"), "1: the header has no column 'way'"),
        (CLEAN.replace("value", "value,Value"), "1: the header names 'value' twice"),
        (rows(1, "1,234"), "3: the row has 7 cells, and the header 6"),
        (rows("1,234").replace("value", "value,unit"), "2: the unit '234' is a number"),
        (rows('"1,234"'), "2: the value '1,234' is ambiguous"),
        (rows("1.234").replace(",", ";"), "2: the value '1.234' is ambiguous"),
        (rows("1.234", '"1,5"'), "3: the value '1,5' does not fit the file's decimal mark"),
        (rows('"12,34,567"'), "2: the value '12,34,567' is not a number"),
        *[
            (rows(1, text), f"3: the value '{text}' is not a number")
            for text in ["nan", "inf", "0x10", "1e999", "5%"]
        ],
        (rows(1, "").replace("\n", "\r\n"), "3: the value is empty"),
        (HEADER + 'c,e,"a\nb",w,m,1\n\nc,e,,w,m,1\n', "5: the test is empty"),
        (rows(1) + "#c1,e,t,w,m,2\n", "3: '#c1' is ambiguous: a sample that is commented out"),
        ("e\tt\tw\tm\t1\n# e\tt\tw\tm\t2\n", "2: '# e' is ambiguous"),
        ("#t//run//perf//cycles\t1\n", "1: '#t' is ambiguous"),
        (HEADER.replace("value", "value,sd") + "c,e,t,m,7,2\n", "2: the row lacks a cell"),
        (rows("1,mainline").replace("value", "value,tree"), "2: the tree 'mainline' is not"),
        (rows("1,0").replace("value", "value,modified files"), "2: the modified_files '0' is not"),
        ('[{"metric": "m", "value": 1, "Value": 2}]', "1: the object names 'value' twice"),
        (rows(1) + "c1,e,t", "3: the row is cut off"),
        (rows(1, '"2'), "3: the file ends inside a quoted cell"),
        (rows(1, '2"'), "3: a quote stands in the middle of a cell"),
        ("e\tt\tw\tm\t1\ne\tt\tw\t2\n", "2: the line has fewer than 5 fields"),
        (
            '[{"commit": "c", "env": "e", "test": "t", "way": "w", "metric": "m", "value": 1},\n{"com',
            "2: cut-off JSON",
        ),
        ('[\n{"commit": "c", "env": "e", "way": "w",\n"metric": "m", "value": 1}]', "2: the test is empty"),
        pytest.param(
            rows('"' + "x" * 2**21), "2: the row is over the limit of 1048576 bytes", id="long cell"
        ),
        pytest.param(rows("1" + "," * 2000), "2: the row is over the limit of 1024 fields", id="many cells"),
        pytest.param(rows(1).replace(",t,", f",{'t' * 5000},"), "2: the test 'ttt", id="long name"),
        pytest.param(
            '[{"metric": 1, "value": ' + "[" * 5000, "1: bad JSON: maximum parsing depth", id="deep"
        ),
    ],
)
def test_bad_input_names_the_line_and_stores_nothing(place, content, message):
    done = load(place, content, place.write("good.csv", CLEAN), status=125)
    assert f"rows.csv:{message}" in done.stderr
    assert place.samples() == []


@pytest.mark.parametrize(("mark", "value"), [("point", 1234), ("comma", 1.234)])
def test_the_option_settles_an_ambiguous_number(place, mark, value):
    load(place, rows('"1,234"'), "--decimal", mark)
    assert values(place) == [value]


def test_options_stand_in_for_absent_columns(place):
    load(place, "metric,value,Units\nsize,3,KiB\n", "--commit", "v1", "--env", "e", "-n", "t", "-w", "w")
    assert six(place) == [("v1", "e", "t", "w", "size", 3)]
    assert place.samples()[0]["unit"] == "KiB"


def test_a_number_after_a_hash_sign_is_a_label(place):
    load(place, rows(1, commit="#123"))
    assert six(place) == [("#123", "e", "t", "w", "m", 1)]


@pytest.mark.parametrize(
    ("column", "cells"), [("failed", ["9,no", "0,yes"]), ("exit_status", ["9,0", "0,1"])]
)
@pytest.mark.parametrize("step", [1, -1])
def test_one_failed_row_fails_its_run(place, column, cells, step):
    load(place, rows(*cells[::step]).replace("value", f"value,{column}"))
    assert [row["failed"] for row in place.samples()] == [True, True]


def test_labels_keep_the_order_of_the_file(place):
    labels = [f"v{n}" for n in range(300)]
    load(place, HEADER + "".join(f"{label},e,t,w,m,1\n" for label in labels))
    assert [row["commit"] for row in place.samples()] == labels


def test_one_import_is_one_run_whatever_the_order(place):
    other = place.write("other.csv", rows(7))
    load(place, HEADER + "c1,e,t,w,m,5\nc2,e,t,w,m,6\nc1,e,t,w,m,5\n", other, other)
    samples = [row for row in place.samples() if row["commit"] == "c1"]
    assert sorted(row["value"] for row in samples) == [5, 5, 7]
    assert len({row["run_id"] for row in samples}) == 1


def test_the_run_id_of_another_tool_is_ignored(place):
    header = "commit,env,test,way,metric,value,run_id\n"
    load(place, header + "c1,e,t,w,m,5,8812\nc1,e,t,w,m,6,run-2\n")
    assert [row["value"] for row in place.samples()] == [5, 6]
    assert len({row["run_id"] for row in place.samples()}) == 1
    damaged = place.write("damaged.csv", header + "c1,e,t,w,m,5,r12ab\n")
    assert "not one that perfward wrote" in place.perfward("import", damaged, status=125).stderr


def test_the_same_content_again_changes_nothing(place):
    load(place, rows(1, 2, 2))
    store = place.path / ".perfward/store.db"
    before = store.read_bytes()
    assert load(place, rows(2, 1, 2)).stdout == "Imported 0 samples in 0 runs; the store had 1 already.\n"
    assert store.read_bytes() == before
    load(place, rows(1, 2, 2) + "c2,e,t,w,m,9\n")
    load(place, rows(1, 2))
    assert values(place) == [1, 1, 2, 2, 2, 9]


@pytest.mark.parametrize("imports", [["a b", "a", "b", "b a"], ["a", "a b", "b"], ["a b", "b c", "a c"]])
def test_a_file_counts_once_whatever_it_is_imported_with(place, imports):
    values = {"a": 1, "b": 2, "c": 3}
    for name, value in values.items():
        place.write(name, f"local\tshared\tnormal\tm\t{value}\nlocal\t{name}\tnormal\tm\t{value}\n")
    for names in imports:
        place.perfward("import", *names.split())
    given = set(" ".join(imports).split())
    expected = [(test, values[name]) for name in given for test in (name, "shared")]
    assert sorted((row["test"], row["value"]) for row in place.samples()) == sorted(expected)


def test_two_machines_agree_on_an_imported_run(place):
    load(place, CLEAN)
    load(place, CLEAN, "--db", "other.db")
    place.perfward("import", "other.db")
    assert six(place) == WANTED


def test_units_within_a_run_are_converted_or_refused(place):
    with_units = rows("1500,ms", "2,s").replace("value", "value,unit")
    assert "both 'ms' and 'MiB'" in load(place, with_units.replace(",s", ",MiB"), status=125).stderr
    load(place, with_units)
    assert [(row["value"], row["unit"]) for row in place.samples()] == [(1500, "ms"), (2000, "ms")]


def test_revisions_are_resolved_by_one_git_process(repo):
    first, second, absent = repo.head(), repo.commit(), "ab" * 20
    repo.git("tag", "-a", "-m", "One", "v1", first)
    names = [first[:8], "v1", "HEAD~", first, repo.git("rev-parse", "v1"), second.upper(), absent.upper()]
    log = repo.sandbox / "git.log"
    text = HEADER + "".join(f"{name},e,t,w,m,1\n" for name in names)
    load(repo, text, env={"GIT_TRACE": str(log), "PERFWARD_COMMIT": second})

    samples = repo.samples()
    assert sorted(row["commit"] for row in samples) == sorted([first] * 5 + [second, absent])
    assert {row["commit"]: row["tree"] for row in samples}[first] == repo.git("rev-parse", "v1^{tree}")
    assert log.read_text().count("built-in: git") == 1


@pytest.mark.parametrize("name", ["nothing", "--all", "HEAD@{99}", "HEAD^{tree}"])
def test_an_unknown_revision_is_refused(repo, name):
    stderr = load(repo, rows(1, commit=name), status=125).stderr
    assert "rows.csv:2: " in stderr and f"'{name}'" in stderr


def test_note_lines_belong_to_the_code_checked_out(repo):
    first, second = repo.head(), repo.commit()
    note = '"ci"\tt\tw\truntime/bytes allocated\t5\n\n"ci"\t"t"\t"w"\t"runtime/bytes allocated"\t"5"\n'
    repo.perfward("import", "-", input=note)
    repo.perfward("import", "--commit", "HEAD~", "-", input=note)
    assert six(repo) == sorted(
        [(c, "ci", "t", "w", "runtime/bytes allocated", 5) for c in (first, second)] * 2
    )
    assert not list(repo.scratch.iterdir())

    repo.write("change-2", "modified\n")
    repo.perfward("import", "-", input=note)
    assert sum(row["modified_files"] is not None for row in repo.samples()) == 2


def test_stores_merge_without_doubling(place):
    load(place, rows(1, 1), "--db", "a.db")
    shutil.copy(place.path / "a.db", place.path / "b.db")
    load(place, rows(2), "--db", "b.db")
    with open(place.path / "a.db") as stream:
        place.perfward("import", "a.db", "b.db", "-", stdin=stream)
    place.perfward("import", ".perfward/store.db")
    assert values(place) == [1, 1, 2]


def test_a_foreign_database_is_refused(place):
    place.call("python3", "-c", "import sqlite3; sqlite3.connect('x.db').execute('create table t(x)')")
    said = place.perfward("import", "x.db", status=125).stderr
    assert "'x.db' is not a perfward store" in said and "leave it out" in said


def test_unreadable_files_are_named(place):
    assert "cannot read 'absent': No such file" in place.perfward("import", "absent", status=125).stderr
    assert "cannot read '.': it is a folder" in place.perfward("import", ".", status=125).stderr


def test_progress_shows_on_a_terminal_only(place):
    text = rows(*range(10000))
    assert load(place, text).stderr == ""
    ours, theirs = pty.openpty()
    load(place, text, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    assert b"% reading" in os.read(ours, 4096)
    os.close(ours)
