/* ctest.c: CTest has no wrapper that works without configuring again. But its list of tests is a CMake
 * script, so gate runs it on a script that redefines add_test() and then reads the project's own. */
#include <glob.h>
#include <string.h>

#include "suite/driver.h"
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
static int find_preset_dir(struct driving *driving, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	AUTO_CAPTURE struct capture listing = { 0 };
	string_list_extend(&argv, driving->argv.items);
	string_list_add(&argv, "-N");
	TRY(capture_run(&listing, &(struct spawn){ .argv = argv.items, .cwd = driving->cwd }, diag));

	for (char *rest = listing.out, *line; (line = strsep(&rest, "\n"));) {
		if (text_after_prefix(line, "Test project ")) {
			driving->build_dir = text_after_prefix(line, "Test project ");
			arena_keep(&driving->arena, &driving->build_dir);
			return 0;
		}
	}
	return diag_fail(diag, -EINVAL, NULL, "ctest cannot list the preset's tests: %s", listing.err);
}

static int ctest_recognise(struct driving *driving, struct diag *diag)
{
	if (!driving_runs(driving, "ctest"))
		return 0;
	ARRAY_FOREACH(word, &driving->argv)
		if (text_after_prefix(*word, "--preset"))
			TRY(find_preset_dir(driving, diag));
	driving_take_build_dir(driving, WORDS("--test-dir"));
	return 1;
}

/* Turns a line of CMakeCache.txt, NAME:TYPE=VALUE, into what sets it again. */
static void copy_cache_entry(struct pass *pass, const char *own, char *line, string_list *argv,
			     const char **source)
{
	const char *name = strsep(&line, ":");
	const char *type = strsep(&line, "=");
	if (!line || *name == '#' || *name == '/')
		return;
	if (text_equal(name, "CMAKE_HOME_DIRECTORY"))
		*source = line;
	if (text_equal(name, "CMAKE_GENERATOR")) {
		words_add(argv, &pass->arena, "-G%s", line);
		return;
	}
	if (text_equal(type, "INTERNAL") || text_equal(type, "STATIC"))
		return;

	const char *moved = pass_path(pass, line);

	/* A place in the user's build folder, such as one for programs, is for the project to work out again.
	 */
	const char *inside = text_after_prefix(line, own);
	bool is_of_build = moved == line ? inside && (!*inside || *inside == '/') : access(moved, F_OK) < 0;
	if (is_of_build && !text_equal(type, "FILEPATH") && !strstr(name, "PREFIX"))
		return;
	/* An untracked toolchain or dependency exists only in the user's checkout. */
	words_add(argv, &pass->arena, "-D%s:%s=%s", name, type, access(moved, F_OK) == 0 ? moved : line);
}

static int ctest_build(struct pass *pass, const struct driving *driving, const char *own, struct diag *diag)
{
	const char *fresh = driving->build_dir;
	AUTO_FREE char *cache = NULL;
	AUTO_ARRAY string_list argv = { 0 };
	const char *source = NULL;

	TRY(driver_read(own, "CMakeCache.txt", &cache, diag));
	string_list_extend(&argv, WORDS("cmake", "-S", ".", "-B", fresh));
	for (char *rest = cache, *line; (line = strsep(&rest, "\n"));)
		copy_cache_entry(pass, own, line, &argv, &source);
	TRY(driver_map_source(pass, source, &source, diag));
	TRY(pass_build(pass, argv.items, source, "configuring with cmake", diag));

	const char *jobs = arena_printf(&pass->arena, "-j%ld", sysconf(_SC_NPROCESSORS_ONLN));
	AUTO_ARRAY string_list build = { 0 };
	string_list_extend(&build, WORDS("cmake", "--build", fresh, jobs));

	/* A generator with several configurations would build its first, not the one that is tested. */
	for (const char *const *word = driving->argv.items; *word; word++)
		if ((text_equal(*word, "-C") || text_equal(*word, "--build-config")) && word[1])
			string_list_extend(&build, WORDS("--config", word[1]));
	return pass_build(pass, build.items, source, "building with cmake", diag);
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

static void write_script(const struct driving *driving, const json_t *tests, FILE *out)
{
	fputs("cmake_policy(PUSH)\ncmake_policy(VERSION 3.18)\nset(perfward_wrapper [=======[", out);
	ARRAY_FOREACH(word, &driving->wrapper) {
		write_quoted(out, *word);
		fputc(' ', out);
	}
	fprintf(out, "]=======])\n%scmake_policy(POP)\nsubdirs(", redefinition);
	write_quoted(out, driving->build_dir);
	fputs(")\n", out);

	size_t i;
	const json_t *test;
	json_array_foreach(tests, i, test) {
		double timeout_s = json_number_value(property_of(test, "TIMEOUT")) * driving->timeout_scale;
		if (timeout_s > 0 && driving->timeout_scale != 1) {
			fputs("set_tests_properties(", out);
			write_quoted(out, json_text_at(test, "name") ?: "");
			fprintf(out, " PROPERTIES TIMEOUT %f)\n", timeout_s);
		}
	}
}

/* The project's settings, but for the folder, which would lead ctest back to the tests as they are. */
static int copy_settings(const struct driving *driving, struct diag *diag)
{
	AUTO_FREE char *settings = NULL;
	if (driver_read(driving->build_dir, SETTINGS_FILE, &settings, diag) < 0)
		driver_read(driving->build_dir, "DartConfiguration.tcl", &settings, diag);

	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(driving->scratch, SETTINGS_FILE, &out, diag));
	fprintf(out, "%s\nBuildDirectory: %s\n", settings ?: "", driving->scratch);
	const char *timeout = settings ? strstr(settings, "\nTimeOut:") : NULL;
	if (timeout)
		fprintf(out, "TimeOut: %.0f\n",
			strtod(strchr(timeout, ':') + 1, NULL) * driving->timeout_scale);
	return file_close(&out, SETTINGS_FILE, diag);
}

/* Makes the folder that ctest is pointed at. Links keep its logs in the project's own. */
static int make_test_dir(struct driving *driving, const json_t *tests, struct diag *diag)
{
	static const char *const linked[] = { "Testing", "CTestCustom.cmake", "CTestCustom.ctest" };

	for (size_t i = 0; i < LENGTH(linked); i++) {
		AUTO_FREE char *own = text_printf("%s/%s", driving->build_dir, linked[i]);
		AUTO_FREE char *link = text_printf("%s/%s", driving->scratch, linked[i]);
		if (access(own, F_OK) == 0 && symlink(own, link) < 0)
			return diag_errno(diag, NULL, "cannot create '%s'", link);
	}

	TRY(copy_settings(driving, diag));

	AUTO_FCLOSE FILE *out = NULL;
	TRY(driver_create(driving->scratch, SCRIPT_FILE, &out, diag));
	write_script(driving, tests, out);
	return file_close(&out, SCRIPT_FILE, diag);
}

static int ctest_list(struct driving *driving, struct diag *diag)
{
	/* ctest takes this path as relative to the folder that it is pointed at. */
	const char *junit = driving_take_option(driving, WORDS("--output-junit"));

	AUTO_ARRAY string_list argv = { 0 };
	AUTO_CAPTURE struct capture listing = { 0 };
	string_list_extend(&argv, driving->argv.items);
	string_list_extend(&argv, WORDS("--test-dir", driving->build_dir, "--show-only=json-v1"));
	TRY(capture_run(&listing, &(struct spawn){ .argv = argv.items, .cwd = driving->cwd }, diag));
	AUTO_JSON json_t *root = json_loads(strchr(listing.out, '{') ?: "", JSON_DISABLE_EOF_CHECK, NULL);
	const json_t *tests = json_object_get(root, "tests");
	if (json_array_size(tests) == 0)
		return diag_fail(diag, -ENODATA,
				 "configure and build first, and name the folder with --test-dir",
				 "ctest finds no test in '%s'%s%s", driving->build_dir,
				 *listing.err ? ": " : "", listing.err);

	size_t i;
	const json_t *test;
	json_array_foreach(tests, i, test) {
		struct listed_test listed = { .name = json_text_at(test, "name") ?: "",
					      .any_status = property_of(test, "WILL_FAIL") ||
							    property_of(test, "PASS_REGULAR_EXPRESSION") };
		arena_keep(&driving->arena, &listed.name);
		listed.driver_name = listed.name;
		ARRAY_PUSH(&driving->tests, listed);
	}
	if (junit && !driving->is_extra) {
		string_list_add(&driving->argv, "--output-junit");
		words_add(&driving->argv, &driving->arena, "%s/%s", *junit == '/' ? "" : driving->build_dir,
			  junit + (*junit == '/'));
	}
	return make_test_dir(driving, tests, diag);
}

/* The list has been through the user's filters. A later -R replaces theirs, and -I would count among ours. */
static void name_selected(struct driving *driving)
{
	enum {
		PATTERN_MAX_BYTES = 8000
	}; /* CMake compiles no larger expression; the rest then run unmeasured */
	char pattern[PATTERN_MAX_BYTES];
	size_t used = 0;

	ARRAY_FOREACH(test, &driving->tests) {
		if (!test->selected)
			continue;
		if (used + 2 * strlen(test->name) + 2 > sizeof(pattern))
			return;
		pattern[used++] = '|';
		for (const char *at = test->name; *at; at++) {
			if (strchr("^$.[]()|*+?\\", *at))
				pattern[used++] = '\\';
			pattern[used++] = *at;
		}
	}
	driving_take_option(driving, WORDS("-I", "--tests-information"));
	for (size_t i = driving->argv.count; i-- > 1;)
		if (text_equal(driving->argv.items[i], "-U") ||
		    text_equal(driving->argv.items[i], "--union") ||
		    text_equal(driving->argv.items[i], "--rerun-failed"))
			driving_remove(driving, i, 1);
	string_list_add(&driving->argv, "-R");
	words_add(&driving->argv, &driving->arena, "^(%.*s)$", (int)used - 1, pattern + 1);
}

static int ctest_wire(struct driving *driving, struct diag *diag)
{
	(void)diag;
	if (driving->narrowed)
		name_selected(driving);

	const char *timeout_s = driving_take_option(driving, WORDS("--timeout"));
	if (timeout_s) {
		string_list_add(&driving->argv, "--timeout");
		words_add(&driving->argv, &driving->arena, "%f",
			  strtod(timeout_s, NULL) * driving->timeout_scale);
	}
	/* A preset's folder wins over --test-dir, but not over this. */
	string_list_extend(&driving->argv, WORDS("--test-dir", driving->scratch, "--overwrite"));
	words_add(&driving->argv, &driving->arena, "BuildDirectory=%s", driving->scratch);
	return 0;
}

/* Each line is NUMBER:NAME. The log's own name may end in a dashboard's tag. Returns how many it lists. */
static int read_list(struct driving *driving, const char *log_name, enum outcome outcome)
{
	AUTO_FREE char *pattern = text_printf("%s/Testing/Temporary/%s*.log", driving->scratch, log_name);
	AUTO_FREE char *line = NULL;
	AUTO(globfree) glob_t logs = { 0 };
	size_t size = 0;
	int count = 0;
	if (glob(pattern, 0, NULL, &logs) == GLOB_NOSPACE)
		memory_exhausted();

	for (size_t i = 0; i < logs.gl_pathc; i++) {
		AUTO_FCLOSE FILE *log = driving_open_log(driving, logs.gl_pathv[i]);
		for (; log && getline(&line, &size, log) > 0 && strchr(line, ':'); count++) {
			*strchrnul(line, '\n') = '\0';
			outcomes_add(&driving->outcomes, strchr(line, ':') + 1, outcome);
		}
	}
	return count;
}

/* The other tests are left to their status, since --repeat runs a test that fails again. */
static int ctest_finish(struct driving *driving, struct diag *diag)
{
	(void)diag;
	TRY(read_list(driving, "LastTestsDisabled", OUTCOME_SKIPPED));
	int n_failed = read_list(driving, "LastTestsFailed", OUTCOME_FAILED);
	TRY(n_failed);
	ARRAY_FOREACH(test, &driving->tests)
		if (test->any_status && (driving->passed || n_failed > 0) &&
		    !outcomes_find(&driving->outcomes, test->name))
			outcomes_add(&driving->outcomes, test->name, OUTCOME_PASSED);
	return 0;
}

const struct driver driver_ctest = {
	.name = "ctest",
	.finds_programs_here = true,
	.recognise = ctest_recognise,
	.top_file = "CMakeCache.txt",
	.build = ctest_build,
	.list = ctest_list,
	.wire = ctest_wire,
	.finish = ctest_finish,
};
