"""The plug-in through which pytest reports its cases to perfward, by the protocol of docs/regions.md. It
counts the call of each test, less the first uses that one test would pay for and the next would not.
docs/python.md is its manual.

Whatever runs between `enable` and `disable` is part of a count, so those paths are short. They hold on to the
functions that they call, since a test may replace anything. PYTEST_DONT_REWRITE
"""

# mypy: allow-untyped-decorators

from __future__ import annotations

import codecs
import encodings
import gc
import hashlib
import inspect
import math
import os
import select
import shlex
import sys
import tracemalloc
import types
from _thread import get_ident
from collections.abc import Callable, Generator
from contextlib import nullcontext, suppress
from functools import partial, update_wrapper
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    Wrapper = Generator[None, Any, None]

ANSWER_BYTES = 5
NAME_MAX_BYTES = 1000
QUESTIONS_AT_ONCE = 500  # whose answers fit into the smallest pipe
WARM_UP_ITERATIONS = 10
ITERATIONS_FOR_A_ROUND = 20  # of those that a benchmark asks for

# The functions that fill a cache of the interpreter or its library: the module, the function, and how many of
# its arguments say what is looked up. Those that this version of Python lacks are passed over.
FIRST_USES = [
    ("_frozen_importlib", "_find_and_load", 1),
    ("re", "_compile", 2),
    ("re", "_compile_repl", 2),
    ("re", "_compile_template", 2),
    ("fnmatch", "_compile_pattern", 1),
    ("abc", "_abc_subclasscheck", 2),
    ("functools", "_find_impl", 1),
    ("typing", "_SpecialForm.__getitem__", 2),
    ("typing", "_SpecialGenericAlias.__getitem__", 2),
    ("typing", "_TupleType.__getitem__", 2),
    ("copyreg", "_slotnames", 1),
    ("linecache", "updatecache", 1),
    ("tempfile", "_get_default_tempdir", 0),
]


def disguise(stand_in: Any, function: Any, module: str) -> Any:
    """Makes a closure that uses no global look like the function that it calls. Warnings and tracebacks pass
    over a frame with this file name, and typing asks for the module of its caller."""
    code = stand_in.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    scope = {"__name__": module, "__builtins__": __builtins__, "__tracebackhide__": True}
    disguised = types.FunctionType(code, scope, None, None, stand_in.__closure__)
    for member in ("cache_clear", "cache_info"):
        if hasattr(function, member):
            setattr(disguised, member, getattr(function, member))
    return update_wrapper(disguised, function)


class Counter:
    """Our end of the two pipes. Once nobody answers, it goes on as if every case were wanted."""

    def __init__(self, control: str, ack: str) -> None:
        # Opening must not wait for a perfward that is gone.
        reader, writer = (
            os.open(ack, os.O_RDONLY | os.O_NONBLOCK),
            os.open(control, os.O_WRONLY | os.O_NONBLOCK),
        )
        os.set_blocking(reader, True)
        os.set_blocking(writer, True)
        self.write: Callable[[bytes], int] = partial(os.write, writer)
        self.read: Callable[[], bytes] = partial(os.read, reader, ANSWER_BYTES)
        self.has_answer = partial(select.select, [reader], [], [], 0)
        self.thread: int | None = None  # that has switched counting on, and alone may switch it off
        self.used: set[int] = set()  # hashes of what the case has looked up
        os.register_at_fork(after_in_child=partial(setattr, self, "thread", None))

    def say(self, line: bytes) -> bytes:
        try:
            self.write(line)
            return self.read()
        except OSError:
            self.write, self.read = len, bytes
            return b""

    def ask(self, lines: list[bytes]) -> list[bool]:
        """Says all lines before it waits, as each wait costs a turn on a busy machine. Returns for each
        whether it was taken."""
        answers = b""
        with suppress(OSError, ValueError):
            # An exception from a signal's handler, as at a timeout, may have left an answer unread.
            while self.has_answer()[0] and self.read():
                pass
            for line in lines:
                self.write(line + b"\n")
            answers = b"".join(self.read() for _ in lines)
        return [not answers.startswith(b"nak", n * ANSWER_BYTES) for n in range(len(lines))]

    def start(self) -> None:
        """The order matters here and in stop(), since a collection can come between any two steps."""
        if self.thread is None:
            self.say(b"enable\n")
            self.thread = get_ident()

    def stop(self) -> bool:
        """Returns whether this thread was counting."""
        if self.thread is None or self.thread != get_ident():
            return False
        self.thread = None
        self.say(b"disable\n")
        return True

    def without_first_use(self, function: Any, module: str, n_keys: int) -> Any:
        """A stand-in for a function, so that a case does not pay for its first call with the same arguments.
        It pays for the others, since a cache that does not work is a cost of its own."""
        used, start, stop, hash_of, unhashable = self.used, self.start, self.stop, hash, TypeError

        def stand_in(*arguments: Any, **options: Any) -> Any:
            if self.thread is None:
                return function(*arguments, **options)
            try:
                key = hash_of((module, arguments[:n_keys]))
            except unhashable:
                key = 0
            if key in used or not stop():
                return function(*arguments, **options)
            used.add(key)
            try:
                return function(*arguments, **options)
            finally:
                start()

        return disguise(stand_in, function, module)

    def leave_out_first_uses(self) -> None:
        for module, path, n_keys in FIRST_USES:
            outer, _, name = path.rpartition(".")
            owner = getattr(sys.modules.get(module), outer, None) if outer else sys.modules.get(module)
            if hasattr(owner, name):
                setattr(owner, name, self.without_first_use(getattr(owner, name), module, n_keys))
        if hasattr(codecs, "unregister"):
            codecs.unregister(encodings.search_function)
            codecs.register(self.without_first_use(encodings.search_function, "encodings", 1))

    def leave_out_collections(self) -> None:
        """When the collector runs, and how much it has to look at, is up to the cases that came before."""
        was_counting = False

        def on_collection(phase: str, _: object) -> None:
            nonlocal was_counting
            if phase == "start":
                was_counting = self.stop()
            elif was_counting:
                self.start()

        gc.callbacks.append(on_collection)


def fix_iterations(benchmark: Any, counter: Counter) -> None:
    """Makes pytest-benchmark's fixture run a fixed number of iterations, and counts those in place of the
    test. Its runner reads a timer just before and after each round, and there the counting is switched."""
    make_runner, pedantic = benchmark._make_runner, benchmark._raw_pedantic
    n_uncounted_rounds = 0.0  # before the next that is counted

    def make_counting_runner(*arguments: Any) -> Callable[[Any], Any]:
        runner = make_runner(*arguments)
        if counter.stop():
            counter.say(b"discard\n")

        def switching_timer() -> Any:
            if counter.stop():
                return benchmark._timer()
            now = benchmark._timer()
            counter.start()
            return now

        def counting_runner(loops: Any) -> Any:
            nonlocal n_uncounted_rounds
            n_uncounted_rounds -= 1
            if n_uncounted_rounds >= 0:
                return runner(loops)
            counter.say(b"iterations %d\n" % (len(loops) if loops else 1))
            return runner(loops, timer=switching_timer)

        return counting_runner

    def calibrate(runner: Callable[[Any], Any]) -> tuple[float, int, range]:
        """All iterations are counted in one round, since switching costs more than many a function. The
        fixture's own rounds only fill its table, and an endless duration makes it take the fewest."""
        nonlocal n_uncounted_rounds
        n_uncounted_rounds = 1
        runner(range(WARM_UP_ITERATIONS))
        runner(range(ITERATIONS_FOR_A_ROUND * max(benchmark._min_rounds, 1)))
        n_uncounted_rounds = math.inf
        return math.inf, 1, range(1)

    def counting_pedantic(*arguments: Any, **options: Any) -> Any:
        nonlocal n_uncounted_rounds
        n_uncounted_rounds = options.get("warmup_rounds", 0)
        return pedantic(*arguments, **options)

    benchmark._make_runner = make_counting_runner
    benchmark._calibrate_timer = calibrate
    benchmark._raw_pedantic = counting_pedantic


def name_of(item: pytest.Item) -> bytes:
    """The node id as the protocol spells it, and the same in every checkout."""
    name = item.nodeid
    if len(item.config.rootpath.parts) > 1:
        name = name.replace(f"{item.config.rootpath}/", "./")

    # One cold call with the test around it cannot be compared with an iteration.
    benchmarks = getattr(item.config, "_benchmarksession", None)
    if benchmarks and benchmarks.disabled and "benchmark" in getattr(item, "fixturenames", ()):
        name += " (disabled)"

    spelled = name.replace("\0", "\\x00").encode(errors="backslashreplace")
    if len(spelled) > NAME_MAX_BYTES:
        start = spelled[:NAME_MAX_BYTES].decode(errors="ignore")
        spelled = f"{start}... {hashlib.sha256(spelled).hexdigest()[:16]}".encode()
    return spelled.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")


class Cases:
    """pytest's hooks."""

    def __init__(self, counter: Counter, worker_wrapper: str | None) -> None:
        self.counter = counter
        self.worker_wrapper = worker_wrapper
        self.names: dict[pytest.Item, bytes] = {}
        self.has_deselected = False
        self.outcome = ""  # of the test that is running
        self.has_called = False
        self.holding_messages: Any = nullcontext()
        self.clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Later, xdist adds a test's group to its node id."""
        self.names[item] = name_of(item)

    def choice_of(self, item: pytest.Item) -> bytes:
        return b"case " + (self.names.get(item) or name_of(item))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        unwanted: dict[pytest.Item, None] = {}
        for first in range(0, len(items), QUESTIONS_AT_ONCE):
            some = items[first : first + QUESTIONS_AT_ONCE]
            answers = self.counter.ask([self.choice_of(item) for item in some])
            unwanted.update((item, None) for n, item in enumerate(some) if not answers[n])
        if unwanted:
            self.has_deselected = True
            getattr(config, "workeroutput", {})["perfward_has_deselected"] = True
            items[:] = [item for item in items if item not in unwanted]
            config.hook.pytest_deselected(items=list(unwanted))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.has_deselected and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.outcome = "failed"
        self.counter.ask([self.choice_of(item), b"discard", b"failed"])  # in case the process dies
        self.has_called = False
        with self.holding_messages:
            yield
        self.counter.say(self.outcome.encode() + b"\n")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A test that is run again after a failure starts again from its set-up. A subtest has a context."""
        if report.skipped and hasattr(report, "context"):
            return
        self.has_called |= report.when == "call"  # perhaps in a forked process
        if report.when == "setup" or (self.outcome != "failed" and not report.passed):
            self.outcome = report.outcome

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        benchmark: Any = getattr(item, "funcargs", {}).get("benchmark")
        if type(benchmark).__name__ == "BenchmarkFixture" and not benchmark.disabled:
            fix_iterations(benchmark, self.counter)

        # Of a test that is run several times, the last counts.
        if self.has_called:
            self.counter.say(b"discard\n")
        self.has_called = True
        self.counter.used.clear()
        self.clear_type_cache()
        if type(item).runtest is not pytest.Function.runtest:
            self.counter.start()
        yield
        self.counter.stop()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Wrapper:
        """pytest's own way to a test function costs more than many a test, so this counts from its very
        entry. A coroutine is counted with the plug-in that runs it."""
        function, start, stop = pyfuncitem.obj, self.counter.start, self.counter.stop

        def stand_in(*arguments: Any, **fixtures: Any) -> Any:
            pyfuncitem.obj = function
            start()
            try:
                return function(*arguments, **fixtures)
            finally:
                stop()

        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            start()
        else:
            pyfuncitem.obj = disguise(stand_in, function, __name__)
        yield
        stop()
        pyfuncitem.obj = function

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self) -> Wrapper:
        """A test can ask for a fixture while it runs."""
        was_counting = self.counter.stop()
        yield
        if was_counting:
            self.counter.start()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        """Counting is for a whole process tree, so each of xdist's workers needs a wrapper of its own."""
        for spec in specs:
            if self.worker_wrapper and spec.popen and not spec.via:
                spec.python = f"{self.worker_wrapper} {spec.python or shlex.quote(sys.executable)}"

    def pytest_plugin_registered(self, plugin: Any) -> None:
        """In a worker, a thread takes in the controller's messages. They wait for the test's end."""
        if type(plugin).__name__ == "WorkerInteractor":
            self.holding_messages = getattr(plugin.channel.gateway, "_receivelock", self.holding_messages)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.has_deselected |= "perfward_has_deselected" in getattr(node, "workeroutput", {})


def take_item(variable: str, item: str, separator: str) -> None:
    """Takes back what perfward has put before the user's own value of a variable."""
    first, _, rest = os.environ.get(variable, "").partition(separator)
    if first == item and rest:
        os.environ[variable] = rest
    elif first == item:
        del os.environ[variable]


def replace_allocator() -> None:
    """python_heap.c says why. An allocator that the user has chosen stays, as does one that checks or traces,
    and that of a Python without a GIL."""
    is_chosen = "PYTHONMALLOC" in os.environ or sys.flags.dev_mode or tracemalloc.is_tracing()
    if is_chosen or sys.implementation.name != "cpython" or sys.abiflags:
        return
    with suppress(ImportError, OSError):
        import ctypes

        heap, python = ctypes.PyDLL(os.path.join(FOLDER, "python_heap.so")), ctypes.pythonapi
        heap.perfward_replace_allocator(python.PyMem_GetAllocator, python.PyMem_SetAllocator)


def connect() -> Cases | None:
    control, ack, worker_wrapper = (
        os.environ.pop(f"PERFWARD_CASE_{name}", None) for name in ("CTL", "ACK", "WORKER")
    )
    take_item("PYTHONPATH", FOLDER, ":")
    take_item("PYTEST_PLUGINS", __name__, ",")
    take_item("LD_BIND_NOW", "perfward", ":")
    try:
        return Cases(Counter(control, ack), worker_wrapper) if control and ack else None
    except OSError:
        return None


FOLDER = os.path.dirname(__file__)
CASES = connect()

# Before any conftest.py, so that a codec of the project's own is still asked after Python's.
if CASES:
    replace_allocator()
    CASES.counter.leave_out_first_uses()
    CASES.counter.leave_out_collections()


def pytest_configure(config: pytest.Config) -> None:
    # Only now, since xdist has to pass this folder on to its workers.
    if FOLDER in sys.path:
        sys.path.remove(FOLDER)
    if not CASES:
        return
    config.pluginmanager.register(CASES, "perfward-cases")
    CASES.counter.say(b"case\n")
