"""JUnit's console launcher as a driver, and its cases. A JVM starts slowly, so each test asks much."""

import json
import os
import re
from pathlib import Path

import pytest
from support import needs, needs_exact

JAR = Path(os.environ.get("JUNIT_JAR", "/usr/share/java/junit-platform-console-standalone.jar"))
pytestmark = [needs("java", "javac"), pytest.mark.skipif(not JAR.exists(), reason=f"not installed: {JAR}")]

SLACK = 20_000

SOURCE = """
import static org.junit.jupiter.api.Assertions.*;
import java.util.stream.*;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.*;
import org.junit.jupiter.params.provider.*;

@TestMethodOrder(MethodOrderer.MethodName.class)
class ShopTest {
    static int work(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += ("k" + i).length(); return sum; }
    static void hot() { work(%d); }
    static void firstUses() { String.format("%%s", IntStream.range(0, 99).boxed().distinct().count()); }
    static int calls;

    @BeforeAll static void prepare() { hot(); }
    %s
    @Test void lazy() { firstUses(); }
    @Test void slow() { hot(); System.out.println("said"); }
    @Test void sees() { assertNull(System.getenv("PERFWARD_CASE_CTL")); }
    @Test void once() { assertEquals(0, calls++); }
    @Test @Disabled void disabled() {}
    @Test void assumes() { Assumptions.assumeTrue(false); }
    @ParameterizedTest @ValueSource(booleans = {false, true}) void maybe(boolean does) { if (does) hot(); }
    @TestFactory Stream<DynamicTest> made() { return Stream.of(DynamicTest.dynamicTest("x", () -> hot())); }
    @Nested class Inner { @Test void slow() { work(100); } }
}
"""

HOT = {".slow", ".maybe(boolean)[2]", ".made[1]"}
COLD = {".lazy", ".sees", ".maybe(boolean)[1]", "$Inner.slow"}

LAUNCH = ["java", "-jar", JAR, "-cp", "out", "--scan-classpath", "--disable-ansi-colors"]


def commit(repo, hot=1000, more=""):
    repo.commit("Change", {"ShopTest.java": SOURCE % (hot, more), ".gitignore": "out\n"})
    repo.call("javac", "-J-XX:TieredStopAtLevel=1", "-cp", JAR, "-d", "out", "ShopTest.java")


def counts(repo, *words, status=0):
    """Runs gate, and gives what it printed and its results by the end of their names."""
    done = repo.perfward("gate", "-o", "json=out/report.json", *words, status=status, timeout=900)
    results = json.loads((repo.path / "out/report.json").read_text())["results"]
    return done, {result["test"].removeprefix("junit :: ShopTest"): result for result in results}


@needs_exact
@pytest.mark.slow
def test_more_work_fails_the_cases_that_do_it_and_first_uses_are_left_out(repo):
    commit(repo)
    plain = repo.call(*LAUNCH).stdout
    words = ["--cases", "--steady", "--retry", "0", "--measure-base", "never", "--"]
    done, before = counts(repo, *words, *LAUNCH, "--reports-dir", "out/reports")
    assert before.keys() == HOT | COLD
    assert re.sub(r"\d+ ms", "", done.stdout).startswith(re.sub(r"\d+ ms", "", plain))
    assert (
        "'junit :: ShopTest.once' is not measured, because the case fails when it runs again" in done.stderr
    )
    assert 'failures="0"' in (repo.path / "out/reports/TEST-junit-jupiter.xml").read_text()

    commit(repo, 1050, "@Test void earlier() { firstUses(); }")
    _, after = counts(repo, *words, *LAUNCH, status=1)
    assert {name for name, result in after.items() if result["verdict"] == "increase"} == HOT
    for name in COLD:
        assert abs(after[name]["actual"] - before[name]["actual"]) <= SLACK, name
    assert abs(after[".earlier"]["actual"] - after[".lazy"]["actual"]) <= SLACK


def test_launcher_is_one_test_and_keeps_its_status(repo):
    commit(repo, more='@Test void fails() { fail("no"); }')
    words = ["--counter", "native", "-e", "page-faults", "--window", "page-faults=+50%", "--"]
    words += ["java", "-cp", f"{JAR}:out", "org.junit.platform.console.ConsoleLauncher", "-m"]
    assert counts(repo, *words, "ShopTest#slow")[1].keys() == {"junit"}
    assert "1 tests failed" in repo.perfward("gate", *words, "ShopTest#fails", status=(1, 2)).stdout
