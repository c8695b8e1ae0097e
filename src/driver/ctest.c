/* ctest.c: the driver for CTest, which has no wrapper that works without configuring again. But its list of
 * tests is a CMake script, so gate runs it on a script that redefines add_test() and then reads the project's
 * own. */
#include <glob.h>
#include <string.h>

#include "driver/ctest.h"
#include "driver/test_index.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#define SCRIPT_FILE "CTestTestfile.cmake"
#define SETTINGS_FILE "CTestConfiguration.ini"

/* The arguments go by reference, which keeps empty ones and semicolons. A program that is missing must still
 * make its test "Not Run". */
static const char redefinition[] =
	"function(add_test name program)\n"
	"  if(program STREQUAL \"NOT_AVAILABLE\")\n"
	"    _add_test(\"${name}\" \"${program}\")\n"
	"    return()\n"
	"  endif()\n"
	"  set(words \"\")\n"
	"  math(EXPR last \"${ARGC} - 1\")\n"
	"  foreach(index RANGE 1 ${last})\n"
	"    string(APPEND words \" \\\"\\${ARGV${index}}\\\"\")\n"
	"  endforeach()\n"
	"  cmake_language(EVAL CODE \"_add_test(\\\"\\${name}\\\" ${perfward_wrapper} --name \\\"\\${name}\\\" -- ${words})\")\n"
	"  if(IS_ABSOLUTE \"${program}\")\n"
	"    set_tests_properties(\"${name}\" PROPERTIES REQUIRED_FILES \"${program}\")\n"
	"  endif()\n"
	"endfunction()\n";

/* A preset's folder is known only to ctest, which names it when it lists the tests. */
static int find_preset_dir(struct driver_call *call, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	AUTO_CAPTURE struct capture listing = { 0 };
	string_list_extend(&argv, call->argv.items);
	string_list_add(&argv, "-N");
	TRY(driver_ask(call, argv.items, &listing, diag));

	for (char *rest = listing.out, *line; (line = strsep(&rest, "\n"));) {
		if (text_after_prefix(line, "Test project ")) {
			call->build_dir = text_after_prefix(line, "Test project ");
			arena_keep(&call->arena, &call->build_dir);
			return 0;
		}
	}
	return diag_fail(diag, -EINVAL, NULL, "ctest cannot list the preset's tests: %s", listing.err);
}

static int ctest_recognise(struct driver_call *call, struct diag *diag)
{
	if (!driver_runs(call, "ctest"))
		return 0;
	ARRAY_FOREACH(word, &call->argv)
		if (text_after_prefix(*word, "--preset"))
			TRY(find_preset_dir(call, diag));
	driver_take_build_dir(call, WORDS("--test-dir"));
	return 1;
}

/* Writes text as a quoted argument of CMake's. */
static void write_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++) {
		if (strchr("\\\"$", *text))
			fputc('\\', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

static const json_t *property_of(const json_t *test, const char *name)
{
	size_t i;
	const json_t *property;
	json_array_foreach(json_object_get(test, "properties"), i, property)
		if (text_equal(json_text_at(property, "name"), name))
			return json_object_get(property, "value");
	return NULL;
}

static void write_script(const struct driver_call *call, const json_t *tests, FILE *out)
{
	fputs("cmake_policy(PUSH)\ncmake_policy(VERSION 3.18)\nset(perfward_wrapper [=======[", out);
	ARRAY_FOREACH(word, &call->wrapper) {
		write_quoted(out, *word);
		fputc(' ', out);
	}
	fprintf(out, "]=======])\n%scmake_policy(POP)\nsubdirs(", redefinition);
	write_quoted(out, call->build_dir);
	fputs(")\n", out);

	size_t i;
	const json_t *test;
	json_array_foreach(tests, i, test) {
		double timeout_s = json_number_value(property_of(test, "TIMEOUT")) * call->timeout_scale;
		if (timeout_s > 0 && call->timeout_scale != 1) {
			fputs("set_tests_properties(", out);
			write_quoted(out, json_text_at(test, "name") ?: "");
			fprintf(out, " PROPERTIES TIMEOUT %f)\n", timeout_s);
		}
	}
}

/* The project's settings, but for the folder, which would lead ctest back to the tests as they are. */
static int copy_settings(const struct driver_call *call, struct diag *diag)
{
	AUTO_FREE char *settings = NULL;
	if (driver_read(call->build_dir, SETTINGS_FILE, &settings, diag) < 0)
		driver_read(call->build_dir, "DartConfiguration.tcl", &settings, diag);

	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(call->spool, SETTINGS_FILE, &out, diag));
	fprintf(out, "%s\nBuildDirectory: %s\n", settings ?: "", call->spool);
	const char *timeout = settings ? strstr(settings, "\nTimeOut:") : NULL;
	if (timeout)
		fprintf(out, "TimeOut: %.0f\n", strtod(strchr(timeout, ':') + 1, NULL) * call->timeout_scale);
	return file_close(&out, SETTINGS_FILE, diag);
}

/* Makes the folder that ctest is pointed at. Links keep its logs in the project's own. */
static int make_test_dir(struct driver_call *call, const json_t *tests, struct diag *diag)
{
	static const char *const linked[] = { "Testing", "CTestCustom.cmake", "CTestCustom.ctest" };

	for (size_t i = 0; i < LENGTH(linked); i++) {
		AUTO_FREE char *own = text_printf("%s/%s", call->build_dir, linked[i]);
		AUTO_FREE char *link = text_printf("%s/%s", call->spool, linked[i]);
		if (access(own, F_OK) == 0 && symlink(own, link) < 0)
			return diag_errno(diag, NULL, "cannot create '%s'", link);
	}

	TRY(copy_settings(call, diag));

	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(call->spool, SCRIPT_FILE, &out, diag));
	write_script(call, tests, out);
	return file_close(&out, SCRIPT_FILE, diag);
}

/* CMake lets tests in different folders share a name. The wrapper tells those apart by where they run. */
static int list_tests(struct driver_call *call, const json_t *tests, struct diag *diag)
{
	size_t i;
	const json_t *test;

	json_array_foreach(tests, i, test) {
		const char *folder = json_string_value(property_of(test, "WORKING_DIRECTORY")) ?: "";
		const char *below = text_below_folder(folder, call->build_dir);
		struct listed_test listed = {
			.driver_name = arena_strdup(&call->arena, json_text_at(test, "name") ?: ""),
			.group = below && *below ? arena_strdup(&call->arena, below + 1) : NULL,
			.any_status = property_of(test, "WILL_FAIL") ||
				      property_of(test, "PASS_REGULAR_EXPRESSION"),
			.prepares_others = property_of(test, "FIXTURES_SETUP"),
			.runs_alone = json_is_true(property_of(test, "RUN_SERIAL")) ||
				      property_of(test, "RESOURCE_LOCK"),
		};
		ARRAY_PUSH(&call->tests, listed);
	}
	driver_name_tests(call);

	json_array_foreach(tests, i, test) {
		const struct listed_test *listed = &call->tests.items[i];
		AUTO_JSON json_t *entry = json_pack("{s:[s], s:O?}", "cmd", listed->driver_name, "workdir",
						    property_of(test, "WORKING_DIRECTORY"));
		if (listed->has_namesake)
			TRY(test_index_add(call->spool, entry, listed->name, diag));
	}
	return 0;
}

static int ctest_identify(const char *spool, const char *const *command, struct arena *arena,
			  const char **name, struct diag *diag)
{
	(void)command;
	int result = test_index_identify(spool, WORDS(*name), arena, name, diag);
	return result == -ENOENT ? 0 : result;
}

static int ctest_list(struct driver_call *call, struct diag *diag)
{
	/* ctest takes this path as relative to the folder that it is pointed at. */
	const char *junit = driver_take_option(call, WORDS("--output-junit"));

	AUTO_ARRAY string_list argv = { 0 };
	AUTO_CAPTURE struct capture listing = { 0 };
	string_list_extend(&argv, call->argv.items);
	string_list_extend(&argv, WORDS("--test-dir", call->build_dir, "--show-only=json-v1"));
	TRY(driver_ask(call, argv.items, &listing, diag));
	AUTO_JSON json_t *root = json_loads(strchr(listing.out, '{') ?: "", JSON_DISABLE_EOF_CHECK, NULL);
	const json_t *tests = json_object_get(root, "tests");
	if (json_array_size(tests) == 0)
		return diag_fail(diag, -ENODATA,
				 "configure and build first, and name the folder with --test-dir",
				 "ctest finds no test in '%s'%s%s", call->build_dir, *listing.err ? ": " : "",
				 listing.err);

	TRY(list_tests(call, tests, diag));
	if (junit && !call->is_extra) {
		string_list_add(&call->argv, "--output-junit");
		words_add(&call->argv, &call->arena, "%s/%s", *junit == '/' ? "" : call->build_dir,
			  junit + (*junit == '/'));
	}
	return make_test_dir(call, tests, diag);
}

/* The list has been through the user's filters. A later -R replaces theirs, and -I would count among ours. */
static void name_selected(struct driver_call *call)
{
	enum {
		PATTERN_MAX_BYTES = 8000
	}; /* CMake compiles no larger expression; the rest then run unmeasured */
	char pattern[PATTERN_MAX_BYTES];
	size_t used = 0;

	ARRAY_FOREACH(test, &call->tests) {
		if (!test->selected)
			continue;
		if (used + 2 * strlen(test->driver_name) + 2 > sizeof(pattern))
			return;
		pattern[used++] = '|';
		for (const char *at = test->driver_name; *at; at++) {
			if (strchr("^$.[]()|*+?\\", *at))
				pattern[used++] = '\\';
			pattern[used++] = *at;
		}
	}
	driver_take_option(call, WORDS("-I", "--tests-information"));
	for (size_t i = call->argv.count; i-- > 1;)
		if (text_equal(call->argv.items[i], "-U") || text_equal(call->argv.items[i], "--union") ||
		    text_equal(call->argv.items[i], "--rerun-failed"))
			driver_remove(call, i, 1);
	string_list_add(&call->argv, "-R");
	words_add(&call->argv, &call->arena, "^(%.*s)$", (int)used - 1, pattern + 1);
}

static int ctest_wire(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	if (call->narrowed)
		name_selected(call);

	const char *timeout_s = driver_take_option(call, WORDS("--timeout"));
	if (timeout_s) {
		string_list_add(&call->argv, "--timeout");
		words_add(&call->argv, &call->arena, "%f", strtod(timeout_s, NULL) * call->timeout_scale);
	}
	/* A preset's folder wins over --test-dir, but not over this. */
	string_list_extend(&call->argv, WORDS("--test-dir", call->spool, "--overwrite"));
	words_add(&call->argv, &call->arena, "BuildDirectory=%s", call->spool);
	return 0;
}

/* Each line is NUMBER:NAME. The log's own name may end in a dashboard's tag. Returns how many it lists. */
static int read_list(struct driver_call *call, const char *log_name, enum outcome outcome,
		     struct outcomes *ret)
{
	AUTO_FREE char *pattern = text_printf("%s/Testing/Temporary/%s*.log", call->spool, log_name);
	AUTO_FREE char *line = NULL;
	AUTO(globfree) glob_t logs = { 0 };
	size_t size = 0;
	int count = 0;
	if (glob(pattern, 0, NULL, &logs) == GLOB_NOSPACE)
		memory_exhausted();

	for (size_t i = 0; i < logs.gl_pathc; i++) {
		AUTO_FCLOSE FILE *log = driver_open_log(call, logs.gl_pathv[i]);
		for (; log && getline(&line, &size, log) > 0 && strchr(line, ':'); count++) {
			*strchrnul(line, '\n') = '\0';
			outcomes_add(ret, strchr(line, ':') + 1, outcome);
		}
	}
	return count;
}

/* The other tests are left to their status, since --repeat runs a test that fails again. */
static void ctest_finish(struct driver_call *call)
{
	AUTO(outcomes_free) struct outcomes logged = { 0 };
	read_list(call, "LastTestsDisabled", OUTCOME_SKIPPED, &logged);
	int n_failed = read_list(call, "LastTestsFailed", OUTCOME_FAILED, &logged);
	driver_take_outcomes(call, &logged);

	ARRAY_FOREACH(test, &call->tests)
		if (test->any_status && (call->passed || n_failed > 0) &&
		    !outcomes_find(&call->outcomes, test->name))
			outcomes_add(&call->outcomes, test->name, OUTCOME_PASSED);
}

const struct driver driver_ctest = {
	.name = "ctest",
	.finds_programs_here = true,
	.recognise = ctest_recognise,
	.top_file = "CMakeCache.txt",
	.build = ctest_build,
	.refresh = ctest_refresh,
	.kept_defaults = &ctest_kept_defaults,
	.describe = ctest_describe,
	.list = ctest_list,
	.wire = ctest_wire,
	.finish = ctest_finish,
	.identify = ctest_identify,
};
