"""Release 0.1.0, built from this repository's history, works beside today's perfward on one remote."""

import subprocess

import pytest
from comparing import INI, judge, loop, start_loop
from sharing import Server
from support import ROOT, needs_exact

pytestmark = [needs_exact, pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "bench")
        from release import RELEASE, build_release

    needed = [["git", "-C", ROOT, "cat-file", "-e", RELEASE], ["pkg-config", "inih"]]
    if any(subprocess.run(words).returncode for words in needed):
        pytest.skip("0.1.0 needs this repository's history, and inih")
    return build_release(tmp_path_factory.mktemp("release"), "--buildtype=plain")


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


def test_drift_blames_no_commit_for_a_compiler_that_came_with_the_upgrade(repo, old):
    start_loop(repo, "[settings]\ndrift = 3%\n" + INI)
    for _ in range(5):
        repo.commit()
        repo.call(old, "gate", "--counter", "exact")
    for _ in range(2):
        repo.commit()
        judge(repo, "gate", env={"OPT": "-O0"})
