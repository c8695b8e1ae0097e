/* naming.c: the sources of a test's name, in the order in which they are asked: the file that is compiled,
 * the variable that a test harness sets, and the program itself. */
#include "run/naming.h"

#include <string.h>

#include "model/command.h"
#include "run/compiler.h"
#include "util/number.h"
#include "util/text.h"

size_t naming_cargo_stem_length(const char *program)
{
	return command_cargo_stem_length(basename(program), strlen(basename(program)));
}

static const char *as_it_is(const char *value, struct arena *arena)
{
	return arena_strdup(arena, value);
}

/* Two of a workspace's programs can have tests of the same name, so nextest shows both parts. */
static const char *with_binary(const char *value, struct arena *arena)
{
	const char *binary = text_getenv("NEXTEST_BINARY_ID");
	return binary ? arena_printf(arena, "%s %s", binary, value) : as_it_is(value, arena);
}

/* Each of Bazel's shards runs a part of the target's tests, and the parts change with their number. Bazel
 * counts shards from 0 in the variable, and from 1 in its own messages. */
static const char *with_shard(const char *value, struct arena *arena)
{
	quantity total, index;
	if (number_parse(text_getenv("TEST_TOTAL_SHARDS") ?: "", &total) < 0 || total <= 1)
		return as_it_is(value, arena);
	if (number_parse(text_getenv("TEST_SHARD_INDEX") ?: "", &index) < 0)
		return arena_printf(arena, "%s (shard ? of %.0Lf)", value, total);
	return arena_printf(arena, "%s (shard %.0Lf of %.0Lf)", value, index + 1, total);
}

static const char *without_phase(const char *value, struct arena *arena)
{
	for (const char *const *phase = WORDS(" (call)", " (setup)", " (teardown)"); *phase; phase++)
		if (text_ends_with(value, *phase))
			return arena_strndup(arena, value, strlen(value) - strlen(*phase));
	return as_it_is(value, arena);
}

/* The first whose variable is set names the test. */
static const struct {
	const char *variable;
	const char *(*name)(const char *value, struct arena *arena);
	enum name_source source;
} harnesses[] = {
	{ "NEXTEST_TEST_NAME", with_binary, NAME_OF_TEST },
	{ "LIT_CURRENT_TESTCASE", as_it_is, NAME_OF_SCRIPT },
	{ "TEST_TARGET", with_shard, NAME_OF_TEST },
	{ "PYTEST_CURRENT_TEST", without_phase, NAME_OF_SCRIPT },
};

const char *naming_nextest_test(struct arena *arena)
{
	const char *test = text_getenv("NEXTEST_TEST_NAME");
	return test ? with_binary(test, arena) : NULL;
}

enum name_source naming_choose(struct plan *plan, const struct project *project, const char *const *command,
			       struct arena *arena)
{
	if (plan->name)
		return NAME_OF_COMMAND;

	const char *file = plan->compile ? compiler_main_file(command) : NULL;
	if (file) {
		plan->name = compiler_name_file(file, plan->cwd,
						project && project->git ? project->root : NULL, arena);
		return NAME_OF_SOURCE;
	}
	for (size_t i = 0; i < LENGTH(harnesses); i++) {
		const char *value = text_getenv(harnesses[i].variable);
		if (value) {
			plan->name = harnesses[i].name(value, arena);
			return harnesses[i].source;
		}
	}

	const char *base = *basename(command[0]) ? basename(command[0]) : command[0];
	plan->name = *base ? arena_strndup(arena, base, naming_cargo_stem_length(command[0]) ?: strlen(base))
			   : "''";
	return NAME_OF_COMMAND;
}

static bool lists_rust_tests(const char *const *command)
{
	if (!naming_cargo_stem_length(command[0]) && !text_getenv("NEXTEST") && !text_getenv("CARGO"))
		return false;
	for (command++; *command; command++)
		if (text_equal(*command, "--list"))
			return true;
	return false;
}

bool naming_is_no_test(const struct plan *plan, const char *const *command)
{
	/* Only a compiler launcher or a runner gets calls that the user did not write, and it has no name or
	 * files. */
	if (plan->name || plan->cwd || plan->stdin_path || plan->stdout_path || plan->stderr_path)
		return false;
	return plan->compile ? compiler_is_asked(command) : lists_rust_tests(command);
}
