"""gate under a plain Makefile, whose tests it must tell from its build, and the drivers that init names."""

import pytest
from gating import add_work, gate, ran, verdicts
from support import needs

pytestmark = needs("make")

MAKEFILE = """\
SHELL = /bin/bash
.SHELLFLAGS = -eu -o pipefail -c
all:
	./work build
test_data:
	./work generate && touch $@
check: all test_data test-more
	@echo "read $(firstword $(MAKEFILE_LIST)) with $$# words"
	for t in ./work; do echo "; ./work quoted"; X=1 $$t loop 2>&1 >/dev/null || exit 1; done
	! ./work meant 3
	env X=1 $(MAKE) -f Makefile --no-print-directory -C sub check
test-more:
	./work piped | cat
"""


def make_project(repo, makefile=MAKEFILE):
    add_work(repo)
    repo.commit(
        files={
            "Makefile": makefile,
            "sub/Makefile": "check:\n\tsh ../work below\n",
            ".gitignore": "test_data",
        }
    )


def test_the_tests_are_told_from_the_build_and_judged_against_the_base(repo):
    make_project(repo)
    repo.commit(files={"loop.cost": "110\n"})
    assert verdicts(gate(repo, "--against", "HEAD~", "--", "make", "-j2", "check", status=1)) == {
        "work loop": "increase",
        "work piped": "unchanged",
        "sub/sh ../work below": "unchanged",
    }


def test_make_prints_and_runs_what_it_does_without_gate(repo):
    make_project(repo)
    plain = repo.call("make", "check").stdout
    commands = ran(repo)
    (repo.path / "test_data").unlink()
    assert repo.perfward("gate", "--counter", "native", "--", "make", "check").stdout.startswith(plain)
    assert ran(repo) == commands


def test_the_flags_of_the_makefiles_shell_still_hold(repo):
    make_project(repo, MAKEFILE.replace("piped", "piped 1"))
    assert (
        "a test did" in repo.perfward("gate", "--counter", "native", "--", "make", "check", status=1).stderr
    )


@pytest.mark.parametrize(
    "line, tests",
    [
        ("./work a && (./work b; ./work c) > /dev/null", ["a", "b", "c"]),
        ("if ./work a; then ./work b; else ./work c; fi # ./work d", ["a", "b"]),
        ("x=`./work a`$$(./work b) ./work c; echo './work d' \\\n\t./work e", ["c"]),
        ("cd sub && 2>&1 ../work a </dev/null & wait", ["sub/../work a"]),
        ("t=work; ./$${t} a; ./$$t b", ["a", "b"]),
        ("[[ -d sub && ./x < ./y || ./z == ' ]]' ]] && ./work a; ./work b", ["a", "b"]),
    ],
)
def test_each_command_of_a_line_is_a_test(repo, line, tests):
    make_project(repo, f"SHELL = {'/bin/bash' if '[[' in line else '/bin/sh'}\ntest:\n\t{line}\n")
    assert [name.removeprefix("work ") for name in gate(repo, "--", "make", "test")] == tests


def test_a_command_that_gets_other_input_is_another_test(repo):
    lines = [
        "for f in Makefile sub/Makefile; do ./work a < $$f; done",
        "for i in 1 2; do echo $$i | ./work b; done",
    ]
    make_project(repo, "test:\n" + "".join(f"\t{line}\n" for line in lines))
    names = {"work a < Makefile", "work a < sub/Makefile", "work b", "work b #2"}
    repo.commit(files={"other": ""})
    assert verdicts(gate(repo, "--against", "HEAD~", "--", "make", "test")) == dict.fromkeys(
        names, "unchanged"
    )
    assert "as in 'work b #2'" in repo.perfward("gate", "--", "make", "test").stderr


@pytest.mark.parametrize(
    "makefile, line",
    [
        (
            "check:\n\tcase $$0 in *) ./work a;; esac\n",
            "perfward run -n NAME -- sh -c 'case $$0 in *) ./work a;; esac'",
        ),
        ("check:\n\tgrep -q a Makefile\n", "perfward run -n NAME -- grep -q a Makefile"),
        ("check: a.out\na.out:\n\t./work a > $@\n", "perfward run -n NAME -- ./PROGRAM"),
        (".ONESHELL:\ncheck:\n\t./work a\n\t./work b\n", "perfward run -n NAME -- ./PROGRAM"),
    ],
)
def test_where_no_test_can_be_told_the_message_shows_the_line_to_add(repo, makefile, line):
    make_project(repo, makefile)
    assert line in repo.perfward("gate", "--counter", "native", "--", "make", "check", status=125).stderr


def test_a_makefile_that_calls_perfward_itself_keeps_its_series_alone(repo):
    make_project(repo, "check:\n\tperfward run -n mine -- ./work a\n\t./work b\n")
    assert list(gate(repo, "--", "make", "check")) == ["mine"]


@pytest.mark.parametrize(
    "files, driver",
    [
        ({"Makefile": "all:\ncheck: all\n"}, "make check"),
        ({"GNUmakefile": "test :\n"}, "make test"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
        ({"pyproject.toml": ""}, "pytest"),
        ({"tests/test_a.py": ""}, "pytest"),
        ({"package.json": '{"scripts": {"test": "node --test"}}'}, "node --test"),
        ({"package.json": "{}", "test/a.js": "require('node:test')\n"}, "node --test"),
        ({"Cargo.toml": "", ".config/nextest.toml": ""}, "cargo nextest run"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "Makefile": "testing = 1\n"}, None),
    ],
)
def test_init_names_the_projects_driver(repo, files, driver):
    repo.commit(files=files)
    repo.perfward("init")
    lines = (repo.path / "perfward.ini").read_text().splitlines()
    assert [line for line in lines if line.startswith("driver")] == ([f"driver = {driver}"] if driver else [])
