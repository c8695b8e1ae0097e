#include "suite/alias.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/shell.h"
#include "util/text.h"

/* What a call of make, ninja or cmake --build asks for. */
struct request {
	const char *target;
	const char *arguments;     /* make's ARGS */
	const char *configuration; /* cmake's --config */
	string_list variables;     /* the CTEST_ ones among make's, which it exports */
};

static void request_free(struct request *request)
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

/* Returns 1, or 0 if the command asks for more than one target. */
static int read_request(struct driving *driving, struct request *ret)
{
	if (driving_runs(driving, "cmake")) {
		driving_take_build_dir(driving, WORDS("--build"));
		ret->target = driving_take_option(driving, WORDS("--target", "-t"));
		ret->configuration = driving_take_option(driving, WORDS("--config"));
	} else if (driving_runs(driving, "make") || driving_runs(driving, "gmake") ||
		   driving_runs(driving, "ninja")) {
		driving_take_build_dir(driving, WORDS("-C", "--directory"));
	} else {
		return 0;
	}

	for (const char *const *word = driving->argv.items + 1; *word; word++) {
		if (text_after_prefix(*word, "ARGS="))
			ret->arguments = text_after_prefix(*word, "ARGS=");
		else if (text_after_prefix(*word, "CTEST_") && strchr(*word, '='))
			string_list_add(&ret->variables, *word);
		else if (!ret->target && (text_equal(*word, "test") || text_equal(*word, "benchmark")))
			ret->target = *word;
		else if (!leaves_tests_alone(*word))
			return 0;
	}
	return 1;
}

static bool has_file(const struct driving *driving, const char *name)
{
	AUTO_FREE char *path = text_printf("%s/%s", driving->build_dir, name);
	return path && access(path, F_OK) == 0;
}

static int expand_for_meson(struct driving *driving, const struct request *request)
{
	driving->builds_all = true;
	string_list_extend(&driving->argv, WORDS("meson", "test", "-C", driving->build_dir));
	string_list_extend(&driving->argv,
			   text_equal(request->target, "test")
				   ? WORDS("--print-errorlogs")
				   : WORDS("--benchmark", "--logbase", "benchmarklog", "--num-processes=1"));
	return 1;
}

/* What the project's CMAKE_CTEST_ARGUMENTS holds shows only in the target's recipe. */
static int add_project_arguments(struct driving *driving, struct diag *diag)
{
	bool for_ninja = has_file(driving, "build.ninja");
	AUTO_FREE char *rules = NULL;
	TRY(driver_read(driving->build_dir, for_ninja ? "build.ninja" : "Makefile", &rules, diag));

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
	return shell_split(recipe, &driving->arena, &driving->argv, diag);
}

static int expand_for_cmake(struct driving *driving, const struct request *request, struct diag *diag)
{
	/* ninja knows no ARGS. */
	const char *arguments =
		has_file(driving, "build.ninja") ? "" : request->arguments ?: text_getenv("ARGS") ?: "";
	if (!shell_is_plain(arguments))
		return 0;

	string_list_extend(&driving->argv, WORDS("ctest", "--test-dir", driving->build_dir));
	if (request->configuration)
		string_list_extend(&driving->argv, WORDS("-C", request->configuration));
	TRY(add_project_arguments(driving, diag));
	TRY(shell_split(arguments, &driving->arena, &driving->argv, diag));
	ARRAY_FOREACH(variable, &request->variables)
		string_list_add(&driving->test_env, *variable);
	return 1;
}

int alias_expand(struct driving *driving, struct diag *diag)
{
	AUTO(request_free) struct request request = { 0 };
	int is_plain = read_request(driving, &request);
	if (is_plain <= 0)
		return is_plain;

	bool tests = text_equal(request.target, "test");
	driving->argv.count = 0;
	if (has_file(driving, "meson-info") && (tests || text_equal(request.target, "benchmark")))
		return expand_for_meson(driving, &request);
	if (has_file(driving, "CTestTestfile.cmake") && tests)
		return expand_for_cmake(driving, &request, diag);
	return 0;
}
