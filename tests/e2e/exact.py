"""What the tests of the exact counter share: running a command under it, and reading its counts."""

RUN = ("run", "--counter", "exact", "-n", "t", "--")


def counts(place, metric="runtime/instructions:exact"):
    return [
        int(row["value"]) for row in place.samples() if row["metric"] == metric and row["value"] is not None
    ]


def assemble(place, source, *flags):
    place.call("cc", "-nostdlib", "-static", source, "-o", source.stem, *flags)
    return f"./{source.stem}"


def same_as_native(place, *command, **options):
    """Runs the command both ways, and returns the run under the counter."""
    native = place.call(*command, status=None, **options)
    wrapped = place.perfward(*RUN, *command, status=native.returncode, **options)
    assert (wrapped.stdout, wrapped.stderr) == (native.stdout, native.stderr)
    return wrapped
