"""export: nothing is lost on the way out and back in, and merging does not depend on order."""

import csv
import io
import json
import random

import pytest

TEXTS = [
    "plain",
    "=1+1",
    "+x",
    "-x",
    "@x",
    "'=x",
    "''-x",
    "'x",
    " =x",
    "\tx",
    "\rx",
    "a,b;c",
    'q"q',
    "a\nb",
    "x ",
]
TEXTS += ["#x", "é😀", "007", "value", "\\xff", "\ufeffx"]
VALUES = [0, 1, -5, 0.1, -2.5e-7, 1e300, 1.234, 2**53 + 1, 2**63 - 1]


def random_rows(generator, runs):
    """Rows as export writes them, with every field in use."""

    def text():
        return generator.choice(TEXTS)

    def maybe():
        return generator.choice([None, text()])

    rows = []
    for _ in range(runs):
        commit = text()
        run = {"commit": commit, "env": text(), "test": text(), "way": text(), "tree": "ab" * 20}
        run |= {"run_id": f"r{generator.getrandbits(64):016x}", "time_ms": generator.choice([5, 2**41])}
        run |= {"attempt": generator.randrange(3), "exit_status": generator.choice([0, 139])}
        run |= {"failed": generator.random() < 0.3, "modified_files": generator.choice([None, "f00d"])}
        run |= {key: maybe() for key in ("counter", "cpu", "kernel", "tools", "command")}
        if generator.random() < 0.5:
            run["conditions"] = text()
        gap, *metrics = generator.sample(TEXTS, generator.randint(1, 4))
        empty = dict.fromkeys(["metric", "value", "unit", "state", "user_only", "why"])
        samples = []
        for metric in metrics:
            reading = {"metric": metric, "unit": maybe(), "state": generator.choice(["counted", "scaled"])}
            reading |= {"user_only": generator.random() < 0.5, "why": None}
            samples += [reading | {"value": generator.choice(VALUES)} for _ in range(generator.randint(1, 3))]
        state = generator.choice(["unmeasured", "unavailable"])
        gaps = [empty | {"metric": gap, "state": state, "user_only": False, "why": text()}]
        for index, sample in enumerate(samples or [empty]):
            rows.append(
                run | sample | {"not_measured": gaps if index == 0 and state != "unavailable" else None}
            )
    return rows


def canonical(rows):
    """The samples of each metric in their order, and the gaps, by run."""
    runs = {}
    for row in rows:
        run = runs.setdefault(row["run_id"], {})
        run.setdefault(row["metric"], []).append(row | {"not_measured": None})
        run.setdefault(0, []).extend(row["not_measured"] or [])
    return runs


def exported(place, db, *words):
    return place.perfward("export", "--db", db, *words, text=False).stdout


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize("seed", range(3))
def test_export_then_import_loses_nothing(place, form, seed):
    rows = random_rows(random.Random(seed), 200)
    place.perfward("import", "--db", "a.db", "-", input=json.dumps(rows))
    place.perfward("export", "--db", "a.db", "-o", f"all.{form}")
    place.perfward("import", f"all.{form}")
    assert canonical(place.samples()) == canonical(rows)
    assert (
        exported(place, ".perfward/store.db", "--format", form) == (place.path / f"all.{form}").read_bytes()
    )


@pytest.mark.parametrize("seed", range(3))
def test_merging_is_commutative_and_idempotent(place, seed):
    generator = random.Random(seed)
    shared, left, right = (random_rows(generator, 40) for _ in range(3))
    place.perfward("import", "--db", "a.db", "-", input=json.dumps(left + shared))
    place.perfward("import", "--db", "b.db", "-", input=json.dumps(shared + right))
    place.write("a.csv", exported(place, "a.db"))
    place.write("both.csv", exported(place, "b.db") + exported(place, "a.db"))

    place.perfward("import", "--db", "1.db", "a.db", "b.db")
    for file in ("b.db", "a.csv", "b.db"):
        place.perfward("import", "--db", "2.db", file)
    place.perfward("import", "--db", "3.db", "both.csv")
    assert canonical(place.samples("--db", "1.db")) == canonical(left + shared + right)
    assert exported(place, "1.db") == exported(place, "2.db") == exported(place, "3.db")


@pytest.mark.parametrize("form", ["csv", "json"])
def test_what_json_cannot_hold_comes_back(place, form):
    note = b"e\tt\xff\tw\tm\t18446744073709551615\n"
    place.perfward("import", "--db", "a.db", place.write("note", note))
    place.perfward("import", place.write("all", exported(place, "a.db", "--format", form)))
    assert exported(place, ".perfward/store.db", "--format", "notes") == note


def test_no_cell_is_a_formula(place):
    place.perfward("import", "--db", "a.db", "-", input=json.dumps(random_rows(random.Random(0), 100)))
    rows = list(csv.DictReader(io.StringIO(exported(place, "a.db").decode(), newline="")))
    assert "-5" in {row.pop("value") for row in rows}
    cells = {cell for row in rows for cell in row.values()}
    assert {"'=1+1", "''=x", "'x"} <= cells
    assert not [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))]


def test_notes_hold_the_good_runs_of_one_commit(repo):
    repo.record({"a": [1, 1], "b": 2}, metric="size")
    repo.commit()
    repo.record({"a": 3}, metric="size")
    repo.perfward("import", "-", input="commit,env,test,way,metric,value,failed\nHEAD,e,t,w,m,4,yes\n")
    assert repo.perfward("export", "--format", "notes").stdout == "local\ta\tnormal\tsize\t3\n"
    older = repo.perfward("export", "--format", "notes", "--commit", "HEAD~", "a*").stdout
    assert older == "local\ta\tnormal\tsize\t1\n" * 2


def test_a_failed_export_leaves_the_old_file(place):
    place.perfward("import", "-", input='commit,env,test,way,metric,value\nwork,e,"a\tb",w,m,1\n')
    old = place.write("old", "kept")
    assert (
        "cannot hold the tab" in place.perfward("export", "--format", "notes", "-o", old, status=125).stderr
    )
    assert old.read_text() == "kept"
    assert "is the store itself" in place.perfward("export", "-o", ".perfward/store.db", status=125).stderr
    assert "No space left" in place.perfward("export", "-o", "/dev/full", status=125).stderr


def test_an_absent_store_exports_as_empty(place):
    assert place.samples() == []
    assert not list(place.path.iterdir())
    for form in ("csv", "json"):
        empty = place.perfward("export", "--format", form).stdout
        assert place.perfward("import", "-", input=empty).stdout == "Imported 0 samples in 0 runs.\n"
