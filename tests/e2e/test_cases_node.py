"""node --test as a driver, and the cases of node:test. The first node in PATH is the one that is tried."""

import json
import re

import pytest
from support import needs, needs_exact

pytestmark = [needs("node"), needs_exact]

SLACK = 20_000

LIBRARY = """
const work = (n) => { let sum = 0; for (let i = 0; i < n; i++) sum += String(i).length; return sum; };
exports.cold = () => work(5000);
exports.hot = () => work(%d);
"""

COMMON = r"""
const { test, describe, it, before, beforeEach } = require('node:test');
const assert = require('node:assert');
const { hot, cold } = require('../library.js');
hot();
// more
test('same', (t) => { t.plan?.(1); t.assert?.ok(true); cold(); });
test('same', () => { hot(); });
test('a "b", (c.*\n\\é', () => {
  assert.deepStrictEqual(Object.keys(process.env).filter((name) => /PERFWARD_(CASE_|NODE)/.test(name)), []);
  assert.doesNotMatch(process.execArgv.join(), /perfward-node/);
});
test.skip('skipped', () => {});
test('skips itself', (t) => t.skip());
test('to do', { todo: true }, () => { throw new Error('not yet'); });
describe('suite', { concurrency: true }, () => {
  before(() => { hot(); });
  beforeEach(() => { hot(); });
  it('waits', { timeout: 30000 }, async () => { await new Promise((go) => setTimeout(go, 5)); cold(); });
  it('calls back', (t, done) => { setImmediate(() => { hot(); done(); }); });
});
"""

MODULE = """
import test from 'node:test';
import library from '../library.js';
test('same', async (t) => {
  library.cold();
  await t.test('inner', () => { library.hot(); });
  // more
});
"""

HOT = {"a.js > same #2", "a.js > suite > calls back", "b.mjs > same > inner", "plain.js"}
COLD = {"a.js > same", 'a.js > a "b", (c.*\n\\é', "a.js > suite > waits", "b.mjs > same"}

SMALL = "const test = require('node:test');\ntest('one', () => { console.log('said'); %s });\n"


def gate(repo, *words, **options):
    """Gives what gate printed, and the results on instructions by test."""
    report = repo.sandbox / "report.json"
    done = repo.perfward("gate", "-o", f"json={report}", *words, timeout=600, **options)
    assert not list(repo.scratch.iterdir())
    results = json.loads(report.read_text())["results"]
    return done, {
        r["test"].removeprefix("node :: test/"): r for r in results if "instructions" in r["metric"]
    }


def without_times(output):
    return re.sub(r"duration_ms.*", "", output)


@pytest.mark.slow
def test_more_work_fails_the_cases_that_do_it_and_new_cases_move_no_other(repo):
    files = {"test/a.js": COMMON, "test/b.mjs": MODULE, "test/plain.js": "require('../library.js').hot();"}
    repo.commit("Add tests", files | {"library.js": LIBRARY % 20000})
    words = ["--cases", "--steady", "--retry", "0"]
    _, before = gate(repo, *words, "--", "node", "--test")
    assert before.keys() == HOT | COLD
    assert before["a.js > suite > waits"]["actual"] < before["a.js > same #2"]["actual"] / 2

    more = "for (let i = 0; i < 20; i++) test(`new ${i}`, () => {});"
    files = {name: text.replace("// more", more) for name, text in files.items()}
    repo.commit("Change", files | {"library.js": LIBRARY % 21000})
    _, after = gate(
        repo, *words, "-t", "* > *[!0-9]", "-t", "*.js", "-t", "*#2", "--", "node", "--test", status=1
    )
    assert {name for name, result in after.items() if result["verdict"] != "unchanged"} == HOT
    for name in COLD:
        assert abs(after[name]["actual"] - before[name]["actual"]) <= SLACK, name


@pytest.mark.parametrize("words", [[], ["--cases"]], ids=["whole", "cases"])
def test_output_status_and_reports_are_those_of_a_plain_run(repo, words):
    repo.commit("Add tests", {"a.test.js": SMALL % "" + "test('two', () => { throw 'no'; });"})
    command = ["node", "--test-reporter", "tap", "--test-reporter-destination", "stdout", "--test"]
    command += ["--test-reporter=tap", f"--test-reporter-destination={repo.sandbox}/tap", "a.test.js"]
    plain = without_times(repo.call(*command, status=1).stdout)
    report = without_times((repo.sandbox / "tap").read_text())
    (repo.sandbox / "tap").unlink()

    done = repo.perfward("gate", *words, "--", *command, status=(1, 2), timeout=600)
    assert without_times(done.stdout).startswith(plain)
    assert done.stdout.count("# said") == 1
    assert without_times((repo.sandbox / "tap").read_text()) == report


def test_case_that_needs_another_is_named_and_fails_nothing(repo):
    needy = "test('two', () => { clearInterval(timer); if (!globalThis.isReady) throw 'no'; });"
    needy += "const timer = setInterval(() => {}, 100);"
    repo.commit("Add tests", {"test/a.js": SMALL % "globalThis.isReady = true;" + needy})
    done, results = gate(repo, "--cases", "--", "node", "--test")
    assert results.keys() == {"a.js > one"}
    assert "'node :: test/a.js > two' is not measured" in done.stderr


def test_suite_whose_tests_are_all_skipped_is_not_green(repo):
    repo.commit("Add tests", {"test/a.js": "require('node:test').skip('one', () => {});"})
    done = repo.perfward("gate", "--cases", "--", "node", "--test", status=125)
    assert "no test was measured" in done.stderr


def test_file_that_runs_without_the_runner_has_cases_too(repo):
    ini = "cases = yes\n[test unit]\nrun = node a.js\nfolder = sub\n"
    repo.commit("Add tests", {"sub/a.js": SMALL % "", "perfward.ini": ini})
    assert gate(repo)[1].keys() == {"unit :: a.js > one"}


@needs("npm")
def test_npm_test_is_followed_to_its_script(repo):
    scripts = {"pretest": "echo before", "test": "node --test 'test/a.js'"}
    files = {"package.json": json.dumps({"scripts": scripts}), "test/a.js": SMALL % ""}
    repo.commit("Add tests", files)
    done, results = gate(repo, "--cases", "--", "npm", "test", env={"npm_config_update_notifier": "false"})
    assert results.keys() == {"a.js > one"}
    assert "\nbefore\n" in done.stdout


def test_suite_that_calls_perfward_itself_keeps_its_series(repo):
    call = "require('node:child_process').execFileSync('perfward', ['run', '-n', 'own', '--', 'true']);"
    repo.commit("Add tests", {"test/a.js": SMALL % call})
    assert gate(repo, "--", "node", "--test")[1].keys() == {"own"}


def test_flag_of_a_script_does_not_make_it_the_runner(repo):
    repo.commit("Add a script", {"script.js": ""})
    done = repo.perfward("gate", "--", "node", "script.js", "--test", status=125)
    assert "no test was measured" in done.stderr
