"""The names that explain gives to the code of each language, with real compilers and runtimes."""

import json
import os
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from exact import counts, with_core_alone
from explaining import explain
from support import needs, needs_exact

pytestmark = needs_exact


def grown(place, command, before=10, after=100_000, **options):
    """The rows of a command whose last argument is the size of its work, by their functions."""
    sides = ["--before", f"{command} {before}", "--after", f"{command} {after}"]
    report = explain(place, *sides, "--top", 200, **options)
    return {row["function"]: row for row in reversed(report["functions"])}, report["functions"][0]


def where(spot):
    return Path(spot["file"]).name, spot["line"]


C = """#include <stdlib.h>
#include <string.h>
static volatile long sink;
static inline __attribute__((always_inline)) void inner(long i) { sink += i * i; sink ^= i; sink -= 3; }
static __attribute__((noinline)) void work(long n, int unused)
{
	for (long i = 0; i < n; i++)
		inner(i);
}
int main(int argc, char **argv) { work(atol(argv[1]), 0); }
"""


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        pytest.param("gcc", "-gdwarf-5", marks=needs("gcc")),
        pytest.param("gcc", "-gdwarf-4 -gz -no-pie", marks=needs("gcc")),
        pytest.param("gcc", "-g -gsplit-dwarf", marks=needs("gcc")),
        pytest.param("gcc", "-g -flto", marks=needs("gcc")),
        pytest.param("clang", "-gdwarf-5", marks=needs("clang")),
        pytest.param("clang", "-gdwarf-4", marks=needs("clang")),
    ],
)
def test_debug_information_gives_lines_and_inlined_functions(place, compiler, flags):
    source = place.write("src/work.c", C)
    (place.path / "out").mkdir()
    place.call(compiler, "-O2", *flags.split(), "../src/work.c", "-o", "work", cwd=place.path / "out")
    _, top = grown(place, "out/work")
    assert top["function"] == "work"
    assert (place.path / top["source"]["file"], top["source"]["line"]) == (source, 5)
    assert (where(top["lines"][0]), top["lines"][0]["inlined"]) == (("work.c", 4), "inner")


@needs("objcopy")
def test_a_debug_link_is_followed_only_to_the_file_of_this_build(place):
    place.compile("work", C, "-g")
    place.call("objcopy", "--only-keep-debug", "work", "work.debug")
    place.call("objcopy", "--strip-all", "--add-gnu-debuglink=work.debug", "work")
    assert where(grown(place, "./work")[1]["source"]) == ("work.c", 5)

    place.compile("other", C.replace("work", "other"), "-g")
    place.call("objcopy", "--only-keep-debug", "other", "work.debug")
    rows, _ = grown(place, "./work")
    assert "work" not in rows and "other" not in rows


def test_debuginfod_is_not_asked(place):
    place.compile("work", C, "-g", "-Wl,--build-id")
    build_id = re.search(r"Build ID: (\w+)", place.call("readelf", "-n", "work").stdout)[1]
    place.write(f"served/buildid/{build_id}/debuginfo", (place.path / "work").read_bytes())
    place.call("strip", "work")
    rows, _ = grown(place, "./work", env={"DEBUGINFOD_URLS": (place.path / "served").as_uri()})
    assert "work" not in rows and not list((place.sandbox / "home").iterdir())


LIBRARY = """
static __attribute__((noinline)) void variant(long n) { for (volatile long i = 0; i < n; i++) continue; }
static void *choose(void) { return variant; }
void chosen(long n) __attribute__((ifunc("choose")));
void __lib_spin(long n) { for (volatile long i = 0; i < n; i++) continue; }
void spin(long n) __attribute__((weak, alias("__lib_spin")));
"""


def test_a_stripped_library_has_its_public_names_its_variants_and_its_plt(place):
    place.compile("libwork.so", LIBRARY, "-shared", "-fPIC", "-s")
    main = """#include <stdlib.h>
    void chosen(long), spin(long);
    int main(int c, char **v) { long n = atol(v[1]); chosen(n); while (n--) spin(1); }"""
    place.compile("main", main, "-L.", "-lwork", f"-Wl,-rpath,{place.path}")
    rows, _ = grown(place, "./main")
    assert rows["spin"]["object"] == rows["chosen"]["object"] == "libwork.so"
    assert rows["spin@plt"]["change"] >= 99_990


def test_a_label_of_assembly_without_a_size_names_its_code(place):
    loop = "dec %rdi; jnz 1b" if platform.machine() == "x86_64" else "subs x0, x0, 1; b.ne 1b"
    source = f"""#include <stdlib.h>
    __asm__(".text; bare: nop; 1: {loop}; ret");
    void bare(long);
    int main(int c, char **v) {{ bare(atol(v[1])); }}"""
    place.compile("work", source)
    _, top = grown(place, "./work")
    assert (top["function"], top["change"]) == ("bare", 2 * 99_990)


@needs("g++", "c++filt")
def test_cxx_is_demangled_and_a_copy_has_its_functions_name(place):
    source = """#include <cstdlib>
    namespace shop { template <typename T> struct cart {
        __attribute__((noinline)) static void fill(T n, int step) {
            for (volatile T i = 0; i < n; i = i + step) continue;
        }
    }; }
    int main(int, char **v) { shop::cart<long>::fill(atol(v[1]), 1); }"""
    place.call("g++", "-O3", "-fipa-cp-clone", "-fwhole-program", place.write("w.cc", source), "-o", "work")
    assert re.search(r"fill\w+\.(constprop|isra)", place.call("nm", "work").stdout)
    assert grown(place, "./work")[1]["function"] == "shop::cart<long>::fill(long, int)"


RUST = """mod shop {
    #[inline(never)]
    pub fn fill(n: u64) { for i in 0..n { unsafe { std::ptr::read_volatile(&i); } } }
}
fn main() { shop::fill(std::env::args().nth(1).unwrap().parse().unwrap()) }
"""


@needs("rustc", "c++filt")
@pytest.mark.parametrize("mangling", [[], ["-C", "symbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_is_demangled_without_hashes(place, mangling):
    place.write("work.rs", RUST)
    place.call("rustc", "-O", "-g", *mangling, "work.rs", env={"HOME": str(Path.home())})
    _, top = grown(place, "./work")
    assert (top["function"], where(top["source"])) == ("work::shop::fill", ("work.rs", 3))


GO = """package main

import ("os"; "strconv")

var sink int

func inner(i int) { sink += i * i; sink ^= i; sink -= sink >> 3 }

//go:noinline
func coldStart(n int) {
	for i := 0; i < n; i++ { inner(i) }
}

func main() { n, _ := strconv.Atoi(os.Args[1]); coldStart(n) }
"""


@needs("go")
def test_a_stripped_go_program_has_functions_lines_and_inlined_calls(place):
    place.write("work.go", GO)
    place.call("go", "build", "-ldflags=-s -w", "work.go")
    _, top = grown(place, "./work", after=3_000_000)
    assert (top["function"], where(top["source"])) == ("main.coldStart", ("work.go", 10))
    assert (where(top["lines"][0]), top["lines"][0]["inlined"]) == (("work.go", 7), "main.inner")


HASKELL = """module Data.Zoo (size') where
{-# NOINLINE hidden #-}
hidden :: Int -> Int
hidden n = if n < 2 then n else hidden (n - 1) + hidden (n - 2)
{-# NOINLINE size' #-}
size' :: Int -> Int
size' n = if n < 2 then hidden (n + 3) else size' (n - 1) + size' (n - 2)
"""


@needs("ghc")
@pytest.mark.parametrize(("flags", "local"), [([], "Data.Zoo.(local)"), (["-g"], "Data.Zoo.hidden")])
def test_haskell_is_decoded_and_local_code_has_its_module(place, flags, local):
    place.write("Data/Zoo.hs", HASKELL)
    main = "import Data.Zoo\nimport System.Environment\nmain = getArgs >>= print . size' . read . head\n"
    place.call("ghc", "-v0", "-O", *flags, place.write("Main.hs", main), "-o", "work")
    rows, top = grown(place, "./work", 1, 20)
    assert top["function"] == local and rows["Data.Zoo.size'"]["change"] > 100_000


NODE = """function hot(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum + i) %% 1001;
  return sum;
}
if (process.env.NODE_OPTIONS !== process.env.EXPECTED || process.execArgv.length) process.exit(1);
hot(%d);
"""


def maps_in_tmp():
    return set(Path("/tmp").glob("perf-*.map"))


@needs("node")
@pytest.mark.parametrize(("name", "options"), [("work.js", None), ("work.mjs", "--v8-pool-size=1")])
def test_nodes_compiled_code_has_one_name_in_two_folders_and_the_script_sees_no_option(place, name, options):
    place.write(f"old one/{name}", NODE % 2_000_000)
    place.write(f"new one/{name}", NODE % 12_000_000)
    env = {"NODE_OPTIONS": options, "EXPECTED": options} if options else {}
    maps = maps_in_tmp()
    report = explain(place, "--before", f"node old*/{name}", "--after", f"node new*/{name}", env=env)
    top = report["functions"][0]
    assert top["function"] == "hot" and top["before"] > 0
    assert (place.path / top["source"]["file"], top["source"]["line"]) == (place.path / "new one" / name, 1)
    assert maps_in_tmp() <= maps and not list(place.path.glob("*.log"))


JAVA = """package shop;
public class Work {
    public static void main(String[] words) {
        java.util.function.IntUnaryOperator hot = new java.util.function.IntUnaryOperator() {
            public int applyAsInt(int n) {
                int sum = 0;
                for (int i = 0; i < n; i++) sum = (sum + i * i) % 1001;
                return sum;
            }
        };
        for (int i = Integer.parseInt(words[0]); i > 0; i--) hot.applyAsInt(1000);
    }
}
"""


@needs("java", "javac")
def test_the_jvms_compiled_code_is_named_without_a_word_on_standard_error(place):
    if (
        "DumpPerfMapAtExit"
        not in place.call("java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintFlagsFinal", "-version").stdout
    ):
        pytest.skip("this JVM writes no map")
    place.call("javac", "-d", ".", place.write("Work.java", JAVA))
    maps = maps_in_tmp()
    java = "java -Xbatch -XX:TieredStopAtLevel=1 -XX:+UseSerialGC shop.Work 2>>errors"
    assert grown(place, java, 100, 5000)[1]["function"] == "shop.Work$1.applyAsInt(int)"
    assert maps_in_tmp() <= maps and not (place.path / "errors").read_text()


PYTHON = """import os, sys, _thread

def größe(n):
    total = 0
    for i in range(n):
        total += i * i
    return total

class Shop:
    def __init__(self, n):
        self.size = größe(n)

def items(n):
    for i in range(n):
        yield i * 3

def key(x):
    return -x

def deep(n):
    return deep(n - 1) + 1 if n else 0

def fails(i):
    raise ValueError(i)

def in_thread(n, lock):
    for i in range(n):
        i * i
    lock.release()

def in_child(n):
    for i in range(n):
        i * i

def main(n):
    Shop(n * 50)
    sorted(items(n), key=key)
    deep(n * 4 // 5)
    for i in range(n):
        try:
            fails(i)
        except ValueError:
            pass
    lock = _thread.allocate_lock()
    lock.acquire()
    _thread.start_new_thread(in_thread, (n, lock))
    lock.acquire()
    if os.fork() == 0:
        in_child(n)
        os._exit(0)
    os.wait()

main(int(sys.argv[1]))
"""


def pythons():
    """The system's, and those that TEST_PYTHONS lists with colons between them."""
    return ["/usr/bin/python3", *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]


def calls(row):
    return {each["function"]: each["calls_after"] - each["calls_before"] for each in row["callers"]}


@pytest.mark.parametrize("python", pythons())
def test_python_functions_have_their_costs_callers_and_calls(place, python):
    if not shutil.which(python):
        pytest.skip(f"not installed: {python}")
    minor = int(subprocess.check_output([python, "-c", "import sys; print(sys.version_info[1])"]))
    place.write("work.py", PYTHON)
    rows, top = grown(place, f"{python} -S -W ignore work.py", 10, 1010, env={"PYTHONHASHSEED": "0"})

    assert (top["function"], where(top["source"])) == ("größe", ("work.py", 3))
    assert calls(top) == {"Shop.__init__" if minor >= 11 else "__init__": 0}
    assert calls(rows["key"]) == calls(rows["fails"]) == calls(rows["items"]) == {"main": 1000}
    assert rows["deep"]["change"] > 800 * 50
    assert rows["in_thread"]["change"] > 1000 * 50 < rows["in_child"]["change"]
    assert list(calls(rows["in_child"])) == ["main"]


SHORT_PYTHON = "def work(n):\n    return sum(i * i for i in range(n))\n"


@needs("/usr/bin/python3")
def test_following_python_changes_no_count_with_the_core_alone_either(place):
    core = with_core_alone(place)
    before, after = (place.write(f"scripts/{n}.py", f"{SHORT_PYTHON}work({n})") for n in (1000, 9000))
    sides = ["--before", f"/usr/bin/python3 -SB {before}", "--after", f"/usr/bin/python3 -SB {after}"]
    report = json.loads(place.call(core, "explain", "--steady", "--format", "json", *sides).stdout)
    assert report["functions"][0]["function"].endswith("<genexpr>")

    run = ["run", "--counter", "exact", "--steady", "-n", "t", "--"]
    place.call(
        core, *run, "/usr/bin/python3", "-SB", after, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    assert counts(place) == [report["after"]]


@needs("/usr/bin/python3", "readelf")
def test_an_unknown_python_shows_the_interpreters_own_functions(place):
    listing = place.call("readelf", "-lW", "--dyn-syms", "/usr/bin/python3").stdout
    version = re.search(r": (\w+) .* \d+ Py_Version$", listing, re.M)
    if not version:
        pytest.skip("this Python's program does not hold its version")
    address = int(version[1], 16)
    segments = [[int(n, 16) for n in each] for each in re.findall(r"LOAD +(\w+) (\w+)", listing)]
    offset, start = max(each for each in segments if each[1] <= address)
    program = bytearray(Path("/usr/bin/python3").read_bytes())
    struct.pack_into("B", program, address - start + offset + 2, 99)
    place.write("python3", bytes(program)).chmod(0o755)

    place.write("work.py", f"import sys\n{SHORT_PYTHON}work(int(sys.argv[1]))")
    rows, _ = grown(place, "./python3 -S work.py", env={"PYTHONHOME": "/usr"})
    assert "_PyEval_EvalFrameDefault" in rows and not any("work" in name for name in rows)
