"""Release 0.1.0, built from this repository's history, works beside today's perfward on one remote."""

import subprocess

import pytest
from comparing import INI, judge, loop
from sharing import Server
from support import ROOT, needs_exact

RELEASE = "8e7da69ccb7218f864d6f8ff35b093bceefa9985"
pytestmark = [needs_exact, pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    source = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if source.returncode or subprocess.run(["pkg-config", "inih"]).returncode:
        pytest.skip("0.1.0 needs this repository's history, and inih")
    subprocess.run(["tar", "-x"], input=source.stdout, cwd=folder, check=True)
    subprocess.run(["meson", "setup", "--buildtype=plain", "build"], cwd=folder, check=True)
    subprocess.run(["ninja", "-C", "build", "perfward", "src/vgtool/perfward-exact"], cwd=folder, check=True)
    return folder / "build/perfward"


def test_each_release_pulls_judges_and_pushes_beside_the_other(tmp_path, old):
    server = Server(tmp_path)
    author = server.author

    def job(files, is_old, *words, status=0):
        author.commit(files=files)
        server.publish()
        clone = server.checkout()
        words = [
            "gate",
            "--counter",
            "exact",
            "--pull",
            "--must-push",
            "--config",
            "sub/perfward.ini",
            *words,
        ]
        if not is_old:
            return clone, judge(clone, *words, status=status)
        assert "skipped" not in clone.call(old, *words, status=status).stderr
        return clone, None

    job({"sub/perfward.ini": INI, "sub/loop.c": loop(1_000_000)}, True)
    _, report = job({"sub/loop.c": loop(1_200_000)}, False, "--measure-base", "never", status=1)
    assert report.said("unknown-conditions") and not report.warnings

    # A request leaves its allowance among the runs.
    author.git("checkout", "-q", "-b", "topic")
    author.commit(files={"sub/loop.c": loop(1_400_000)})
    description = author.write("../description", "Metric Increase: loop\n")
    judge(
        author, "gate", "--config", "sub/perfward.ini", "--allow-file", description, "--pull", "--must-push"
    )
    author.git("checkout", "-q", "main")

    clone, _ = job({"sub/loop.c": loop(1_300_000)}, True, status=1)
    assert job(None, False)[1].said("base-measured")

    # The old release's store, its export and the notes that it pushes all keep what it does not understand.
    def conditions(*words):
        return sorted(row.get("conditions", "") for row in clone.samples(*words))

    assert any("compiler cc" in text for text in conditions())
    clone.call(old, "export", "-o", "../old.csv")
    clone.perfward("import", "--db", "../imported.db", "../old.csv")
    assert conditions("--db", "../imported.db") == conditions()
    clone.call("git", "init", "-q", "--bare", "../relay.git")
    clone.call(old, "push", "../relay.git")
    clone.perfward("pull", "--db", "../relayed.db", "../relay.git")
    assert conditions("--db", "../relayed.db") == conditions()

    clone.perfward("export", "-o", "../new.csv")
    clone.call(old, "import", "--db", "../back.db", "../new.csv")
    clone.call(old, "check", "--db", "../back.db", status=1)
