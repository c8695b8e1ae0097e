"""What each release stored still opens, whole. A release adds to testdata/releases, and edits nothing."""

import json
import shutil

import pytest
from support import TESTDATA

pytestmark = pytest.mark.parametrize(
    "release", sorted((TESTDATA / "releases").iterdir()), ids=lambda p: p.name
)


@pytest.fixture
def clone(place, release):
    place.call("git", "clone", "-q", "--mirror", release / "repository.bundle", "../remote")
    place.call("git", "clone", "-q", "--branch=main", "../remote", ".")
    return place


def assert_holds(place, expected):
    """Later releases may add fields to a row, and order the rows otherwise."""
    fields = sorted({field for row in expected for field in row})

    def spell(rows):
        return sorted(json.dumps([row.get(field) for field in fields]) for row in rows)

    assert spell(place.samples()) == spell(expected)
    results = place.check("--window", "cost=1%", status=1)["results"]
    values = {(r["test"], r["metric"]): (r["expected"], r["actual"]) for r in results}
    assert values["sum", "runtime/cost"] == (100, 200)
    assert values["big", "runtime/instructions:u"] == (9007199254740993, 9007199254740995)
    if any("#causes" in (row.get("conditions") or "") for row in expected):
        causes = {r["test"]: r["causes"]["functions"][0]["function"] for r in results if r["causes"]}
        assert causes == {"sum": "add", 'parts :: odd: [é], "name"': "add"}


def exported(release):
    return json.loads((release / "export.json").read_text())


def test_the_store_opens(clone, release):
    clone.env["PERFWARD_DB"] = str(shutil.copyfile(release / "store.db", clone.sandbox / "store.db"))
    assert_holds(clone, exported(release))


@pytest.mark.parametrize("name", ["export.json", "export.csv"])
def test_the_exports_import(clone, release, name):
    clone.perfward("import", release / name)
    assert_holds(clone, exported(release))


def test_the_notes_pull(clone, release):
    clone.perfward("pull")
    assert_holds(clone, [row for row in exported(release) if not row["modified_files"]])
