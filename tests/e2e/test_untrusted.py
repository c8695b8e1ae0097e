"""What comes with a repository is data: it makes no reading verb run a command, hang, or write elsewhere.

Each trap, if sprung, creates or removes a file in the test's own folder.
"""

import os
import struct

import pytest
from checking import by_test
from faults import PERF_FILE, add_origin, regress

TRAP = 'touch "$HOME/sprung"'
WORDS = [f"$({TRAP})", f"`{TRAP}`", f"'; {TRAP}; '", "--output=sprung", "../../../sprung", "%n%s", "|sh"]
READING = ["check", "check --format github", "import ../counts.csv", "pull", "log", "report -o ../page.html"]
OURS = (".git/perfward", ".git/objects", ".git/refs/perfward", "page.html")


def snapshot(place):
    files = (path for path in place.sandbox.rglob("*") if not path.is_dir())
    return {
        path: (path.lstat().st_mtime_ns, path.lstat().st_size)
        for path in files
        if not any(part in str(path) for part in OURS)
    }


def read_in_every_way(repo, folder="."):
    """Returns what was said."""
    (repo.path / folder / "../counts.csv").write_text(PERF_FILE)
    before = snapshot(repo)
    said = ""
    for line in READING:
        done = repo.perfward(*line.split(), status=(0, 1, 125), cwd=repo.path / folder, errors="replace")
        said += done.stdout + done.stderr
        assert snapshot(repo) == before, line
    assert "\033" not in said
    return said


@pytest.fixture
def project(repo):
    regress(repo)
    add_origin(repo)
    return repo


def commit_all(repo, message="Add"):
    repo.git("add", "--all", "--force")
    repo.commit(message, files={})
    repo.record({"parse": 3_000_000}, "--config", os.devnull)


def bare_repository(repo, name, config=""):
    """Files that git takes for a repository, and that can be committed like any others."""
    repo.write(f"{name}/HEAD", "ref: refs/heads/main\n")
    repo.write(f"{name}/config", f"[core]\nrepositoryformatversion = 0\n{config}")
    for path in ("objects/keep", "refs/keep"):
        repo.write(f"{name}/{path}", "")


def test_no_setting_is_run(project):
    keys = "".join(f"{key} = {TRAP}\n" for key in ("setup", "compile", "run", "stat-command = n"))
    project.write("perfward.ini", f"build = {TRAP}\ndriver = $({TRAP})\n[test parse]\n{keys}")
    commit_all(project)
    assert "parse" in read_in_every_way(project)


@pytest.mark.parametrize("remote", [f"--upload-pack={TRAP}", f"ext::sh -c {TRAP}", "../origin.git", "inner"])
def test_the_configured_remote_is_only_ever_a_name(project, remote):
    bare_repository(project, "inner")
    project.write("inner/hooks/pre-receive", f"#!/bin/sh\n{TRAP}\n").chmod(0o755)
    project.write("perfward.ini", f"remote = {remote}\n")
    commit_all(project)
    read_in_every_way(project)
    for verb in ("pull", "push"):
        assert "remote" in project.perfward(verb, status=125).stderr
    assert not (project.sandbox / "home/sprung").exists()


def test_attributes_start_none_of_the_users_diff_or_merge_tools(project):
    for key in ("diff.x.textconv", "diff.x.command", "diff.external", "merge.x.driver", "core.pager"):
        project.git("config", key, TRAP)
    project.write(".gitattributes", "* diff=x merge=x filter=unset\n")
    project.write("perf-allow/a", "Metric Increase: parse\n")
    commit_all(project)
    project.write("perf-allow/a", "Metric Increase: parse lex\n")
    assert "perf-allow/a" in read_in_every_way(project)


def test_a_committed_repository_is_a_plain_folder(project):
    bare_repository(project, "inner", f"bare = false\nworktree = .\nfsmonitor = {TRAP}\n")
    commit_all(project)
    assert "parse" in read_in_every_way(project, "inner")


@pytest.mark.parametrize("name", ["perf-allow", "perf-allow/link", "perfward.ini"])
@pytest.mark.parametrize("target", ["pipe", "elsewhere", "elsewhere/text", "/dev/zero"])
def test_links_lead_to_no_hang_and_no_allowance(project, name, target):
    os.mkfifo(project.sandbox / "pipe")
    project.write("../elsewhere/text", "Metric Increase: parse\n")
    (project.path / name).parent.mkdir(exist_ok=True)
    (project.path / name).symlink_to(project.sandbox / target)

    def assert_not_allowed():
        if name == "perfward.ini":
            cause = "perfward.ini:1: " if target == "elsewhere/text" else "is not a regular file"
            assert cause in project.perfward("check", status=125).stderr
        else:
            result = by_test(project.check(status=1))["parse"]
            assert (result["verdict"], result["allowed"]) == ("increase", False)

    assert_not_allowed()
    commit_all(project)
    read_in_every_way(project)
    assert_not_allowed()


def test_a_pipe_among_the_allowances_is_passed_over(project):
    project.write("perf-allow/a", "Metric Increase: parse\n")
    commit_all(project)
    (project.path / "perf-allow/a").unlink()
    for name in ("a", "b"):
        os.mkfifo(project.path / "perf-allow" / name)
    read_in_every_way(project)
    project.perfward("check", status=1)


def test_names_in_messages_files_and_notes_stay_text(project):
    names = [*WORDS, "\033[2J"]
    blocks = "".join(f"Metric Increase: {name}\n\n" for name in [*names, "*a" * 200 + "b"])
    for number, word in enumerate(WORDS):
        project.write(f"perf-allow/{number}/{word.replace('/', '_')}", blocks)
    commit_all(project, f"{' '.join(names)}\n\n{blocks}")
    project.record(dict.fromkeys([*names, "a" * 4000], 1))
    lines = "".join(f"{name}\t{name}\t{name}\t{name}\t1\n" for name in names)
    for field in range(15):
        for name in names:
            run = ["pw1", *[""] * 5, "local", "normal", "ok", "0", "0", "t", "", "1", f"{field + 1:016x}"]
            run[field] = name
            lines += "\t".join([*run, "m", "", "counted", "", "1", "."]) + "\n"
    for ref in ("perfward", "perf", "ci/perf"):
        project.git("notes", f"--ref={ref}", "add", "-F", "-", "HEAD~", input=lines)
    project.git("push", "-q", "origin", "refs/notes/*")
    assert "the line is skipped" in read_in_every_way(project)
    project.perfward("check", status=1)


@pytest.mark.parametrize("name", [".perfward", ".perfward/store.db"])
def test_a_committed_store_is_not_ours(project, name):
    (project.sandbox / "elsewhere").mkdir()
    (project.path / name).parent.mkdir(exist_ok=True)
    (project.path / name).symlink_to(project.sandbox / name.replace(".perfward", "elsewhere"))
    commit_all(project)
    assert "parse" in read_in_every_way(project)


@pytest.mark.parametrize("name", [".perfward", ".perfward/store.db"])
def test_an_unpacked_archive_cannot_move_the_store(place, name):
    elsewhere = place.sandbox / "elsewhere"
    elsewhere.mkdir()
    (place.path / name).parent.mkdir(exist_ok=True)
    (place.path / name).symlink_to(place.sandbox / name.replace(".perfward", "elsewhere"))
    rows = place.write("rows", "e\tt\tw\tm\t1\n")
    assert "is a symbolic link" in place.perfward("import", rows, status=125).stderr
    assert not list(elsewhere.iterdir())
    place.perfward("import", "--db", ".perfward/store.db", rows)


def test_a_journal_beside_an_imported_store_removes_no_other_file(place):
    """SQLite removes the file that a journal names as that of a transaction over several databases."""
    place.record({"t": 1}, "--db", "shard.db")
    bystander = place.write("../bystander", "text\n")
    magic, name = bytes.fromhex("d9d505f920a163d7"), bytes(bystander)
    pages = (place.path / "shard.db").stat().st_size // 4096
    header = (magic + struct.pack(">5I", 0, 0, pages, 512, 4096)).ljust(512, b"\0")
    place.write(
        "shard.db-journal", header + bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + magic
    )
    done = place.perfward("import", "shard.db", status=None)
    assert bystander.exists()
    assert done.returncode == 125 and "shard.db-journal" in done.stderr
