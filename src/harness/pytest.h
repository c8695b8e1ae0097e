/* pytest.h: what pytest's harness shares with its driver: how a command that starts pytest is read, and how a
 * plug-in of ours gets into it. */
#pragma once

#include "harness/harness.h"

/* Where pytest itself starts in a command: at its first word, or behind a launcher such as "uv run". It is
 * pytest's own script, or an interpreter with "-m pytest". NULL if the command is anything else. */
const char *const *pytest_find_start(const char *const *command);

/* Changes the variables of a command that starts pytest, so that it loads the hook of that name, less ".py".
 * It fails if the interpreter would ignore them. */
int pytest_add_plugin(struct harness_call *call, const char *name, struct harness_command *command,
		      struct diag *diag);

/* Keeps Python from writing bytecode, unless the variables say otherwise. A first run would compile what the
 * later ones only read. */
void pytest_keep_bytecode_still(const char *const *variables, string_list *changes);

/* pytest_benchmarks.c. Whether pytest, with these arguments, would run a test that uses pytest-benchmark. */
bool pytest_runs_benchmarks(const char *const *arguments, const char *folder);
