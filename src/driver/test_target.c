/* test_target.c: seeing through a build tool's "test" target. In a folder of meson's or CMake's, `ninja test`
 * and `make test` only start the driver, so gate runs the driver in their place, with the arguments that they
 * would give it. */
#include "driver/driver.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/shell.h"
#include "util/text.h"
#include "util/variables.h"

/* What a call of make, ninja or cmake --build asks for. */
struct target_request {
	const char *target;
	const char *arguments;     /* make's ARGS */
	const char *configuration; /* cmake's --config */
	string_list variables;     /* the CTEST_ ones among make's, which it exports */
};

static void request_free(struct target_request *request)
{
	array_free(&request->variables);
}

/* Whether the word bears only on how the build tool itself works and what it prints. */
static bool leaves_tests_alone(const char *word)
{
	static const char *const options[] = {
		"-v", "--verbose",    "-s",        "--silent", "--quiet",
		"-k", "--keep-going", "VERBOSE=1", "--",       "--no-print-directory"
	};
	for (size_t i = 0; i < LENGTH(options); i++)
		if (text_equal(word, options[i]))
			return true;
	const char *count = text_after_prefix(word, "-j") ?: text_after_prefix(word, "--parallel") ?: word;
	return !count[strspn(count, "0123456789")];
}

/* Returns false if this is no call of a build tool, or if it asks for more than one target. */
static bool read_request(struct driver_call *call, struct target_request *ret)
{
	if (driver_runs(call, "cmake")) {
		driver_take_build_dir(call, WORDS("--build"));
		ret->target = driver_take_option(call, WORDS("--target", "-t"));
		ret->configuration = driver_take_option(call, WORDS("--config"));
	} else if (driver_runs(call, "make") || driver_runs(call, "gmake") || driver_runs(call, "ninja")) {
		driver_take_build_dir(call, WORDS("-C", "--directory"));
	} else {
		return false;
	}

	for (const char *const *word = call->argv.items + 1; *word; word++) {
		if (text_after_prefix(*word, "ARGS="))
			ret->arguments = text_after_prefix(*word, "ARGS=");
		else if (text_after_prefix(*word, "CTEST_") && strchr(*word, '='))
			string_list_add(&ret->variables, *word);
		else if (!ret->target && (text_equal(*word, "test") || text_equal(*word, "benchmark")))
			ret->target = *word;
		else if (!leaves_tests_alone(*word))
			return false;
	}
	return true;
}

static int expand_for_meson(struct driver_call *call, const struct target_request *request)
{
	call->builds_all = true;
	string_list_extend(&call->argv, WORDS("meson", "test", "-C", call->build_dir));
	string_list_extend(&call->argv,
			   text_equal(request->target, "test")
				   ? WORDS("--print-errorlogs")
				   : WORDS("--benchmark", "--logbase", "benchmarklog", "--num-processes=1"));
	return 1;
}

/* What the project's CMAKE_CTEST_ARGUMENTS holds shows only in the target's recipe. */
static int add_project_arguments(struct driver_call *call, struct diag *diag)
{
	bool for_ninja = driver_has_file(call->build_dir, "build.ninja");
	AUTO_FREE char *rules = NULL;
	TRY(driver_read(call->build_dir, for_ninja ? "build.ninja" : "Makefile", &rules, diag));

	char *rule = strstr(rules, for_ninja ? "\nbuild CMakeFiles/test.util:" : "\ntest:");
	char *recipe = rule ? strstr(rule, "/ctest") : NULL;
	if (!recipe)
		return 0;
	recipe += strcspn(recipe, " \n");
	*strchrnul(recipe, '\n') = '\0';
	if (text_ends_with(recipe, "$(ARGS)"))
		*strrchr(recipe, '$') = '\0';

	/* Both tools write a dollar twice. */
	for (char *dollar = recipe; (dollar = strstr(dollar, "$$")); dollar++)
		memmove(dollar, dollar + 1, strlen(dollar));
	return shell_split(recipe, &call->arena, &call->argv, diag);
}

static int expand_for_cmake(struct driver_call *call, const struct target_request *request, struct diag *diag)
{
	/* ninja knows no ARGS. */
	const char *arguments =
		driver_has_file(call->build_dir, "build.ninja") ? "" : request->arguments ?: driver_variable(call, "ARGS") ?: "";
	if (!shell_is_plain(arguments))
		return 0;

	string_list_extend(&call->argv, WORDS("ctest", "--test-dir", call->build_dir));
	if (request->configuration)
		string_list_extend(&call->argv, WORDS("-C", request->configuration));
	TRY(add_project_arguments(call, diag));
	TRY(shell_split(arguments, &call->arena, &call->argv, diag));
	variables_change(&call->variables, request->variables.items);
	return 1;
}

int driver_expand_test_target(struct driver_call *call, struct diag *diag)
{
	AUTO(request_free) struct target_request request = { 0 };
	if (!read_request(call, &request))
		return 0;

	bool tests = text_equal(request.target, "test");
	call->argv.count = 0;
	if (driver_has_file(call->build_dir, "meson-info") &&
	    (tests || text_equal(request.target, "benchmark")))
		return expand_for_meson(call, &request);
	if (driver_has_file(call->build_dir, "CTestTestfile.cmake") && tests)
		return expand_for_cmake(call, &request, diag);
	return 0;
}
