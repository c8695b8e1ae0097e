/* meson.c: meson test --wrapper. */
#include <string.h>

#include "process/interrupt.h"
#include "suite/driver.h"
#include "suite/lookup.h"
#include "suite/meson_configure.h"
#include "suite/meson_test_setup.h"
#include "util/text.h"

#define INFO_FILE "meson-info/meson-info.json"

static int meson_recognise(struct driving *driving, struct diag *diag)
{
	(void)diag;
	if (!(driving_runs(driving, "meson") || driving_runs(driving, "meson.py")) ||
	    !text_equal(driving->argv.items[1], "test"))
		return 0;
	driving_take_build_dir(driving, WORDS("-C"));
	return 1;
}

static int meson_build(struct pass *pass, const struct driving *driving, const char *own, struct diag *diag)
{
	AUTO_JSON json_t *info = NULL;
	AUTO_ARRAY string_list setup = { 0 };
	const char *meson = driving->argv.items[0];
	const char *source;

	TRY(driver_read_json(own, INFO_FILE, &info, diag));
	TRY(driver_map_source(pass, json_text_at(json_object_get(info, "directories"), "source"), &source,
			      diag));
	TRY(meson_configure_command(pass, meson, own, driving->build_dir, &setup, diag));
	TRY(pass_build(pass, setup.items, source, "configuring with meson", diag));
	return pass_build(pass, WORDS(meson, "compile", "-C", driving->build_dir), source,
			  "building with meson", diag);
}

static int load_tests(struct driving *driving, json_t **ret, struct diag *diag)
{
	const char *ninja = text_getenv("NINJA") ?: "ninja";
	if (driving->builds_all) {
		struct spawn build = { .argv = WORDS(ninja, "-C", driving->build_dir),
				       .out = driving->out,
				       .err = driving->err };
		int status = interrupt_run(&build, diag);
		if (status != 0)
			return status < 0 ? status
					  : diag_fail(diag, -ENOEXEC, NULL, "the build failed with status %d",
						      status);
	} else if (!string_list_contains(&driving->argv, "--no-rebuild")) {
		/* meson would bring its list up to date only once it runs. If this fails, it will say why. */
		spawn_run(&(struct spawn){ .argv = WORDS(ninja, "-C", driving->build_dir, "build.ninja") },
			  diag);
	}

	const char *kind = string_list_contains(&driving->argv, "--benchmark") ? "benchmarks" : "tests";
	AUTO_FREE char *path = text_printf("%s/meson-info/intro-%s.json", driving->build_dir, kind);
	json_error_t error;
	*ret = json_load_file(path, 0, &error);
	if (!*ret)
		return diag_fail(diag, -ENOENT, "run 'meson setup' first, and name the folder with -C",
				 "'%s' is not a build folder of meson's: %s", driving->build_dir, error.text);
	return 0;
}

/* A name that several tests share gains the first suite, as in meson's own output, and then a number. */
static int name_test(struct driving *driving, const json_t *test, const struct keyset *repeated,
		     struct keyset *taken, const char **ret)
{
	const char *name = json_text_at(test, "name") ?: "";
	const char *suite = json_string_value(json_array_get(json_object_get(test, "suite"), 0));
	if (suite && keyset_find(repeated, name, NULL))
		name = arena_printf(&driving->arena, "%s / %s", suite, name);

	*ret = name;
	for (int number = 2; *ret && keyset_find(taken, *ret, NULL); number++)
		*ret = arena_printf(&driving->arena, "%s #%d", name, number);
	return keyset_add(taken, *ret, NULL);
}

/* Tests with one command line are told apart last by their order, so those that the user's command leaves out
 * must not be filed; nor may narrowing bring them in. Only meson knows which they are. */
static int ask_which_run(struct driving *driving, struct keyset *ret_names, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, driving->argv.items);
	string_list_extend(&argv, WORDS("-C", driving->build_dir, "--list"));

	AUTO_CAPTURE struct capture listing = { 0 };
	TRY(capture_run(&listing, &(struct spawn){ .argv = argv.items, .cwd = driving->cwd }, diag));
	for (char *rest = listing.out, *line; (line = strsep(&rest, "\n"));) {
		/* A line is the name after any of "PROJECT:SUITE / ", "SUITE - " and "PROJECT:". */
		for (const char *name = line; name;
		     name = strpbrk(name, " :") ? strpbrk(name, " :") + 1 : NULL)
			keyset_add(ret_names, name, NULL);
	}
	return 0;
}

/* Whether argv may choose among the tests: it has a suite, a setup or any word that is not an option. */
static bool may_filter(const struct driving *driving)
{
	for (const char *const *word = driving->argv.items + 2; *word; word++)
		if (**word != '-' || strstr(*word, "suite") || text_after_prefix(*word, "--s"))
			return true;
	return false;
}

static int meson_list(struct driving *driving, struct diag *diag)
{
	AUTO_JSON json_t *tests = NULL;
	AUTO_KEYSET struct keyset seen = { 0 };
	AUTO_KEYSET struct keyset repeated = { 0 };
	AUTO_KEYSET struct keyset taken = { 0 };
	AUTO_KEYSET struct keyset running = { 0 };
	size_t i;
	const json_t *test;

	TRY(load_tests(driving, &tests, diag));
	json_array_foreach(tests, i, test) {
		const char *name = json_text_at(test, "name") ?: "";
		int is_new = keyset_add(&seen, name, NULL);
		TRY(is_new == 0 ? keyset_add(&repeated, name, NULL) : is_new);
	}
	bool filtered = may_filter(driving);
	if (filtered)
		TRY(ask_which_run(driving, &running, diag));

	json_array_foreach(tests, i, test) {
		struct listed_test listed = { .driver_name = json_text_at(test, "name") ?: "" };
		arena_keep(&driving->arena, &listed.driver_name);
		TRY(name_test(driving, test, &repeated, &taken, &listed.name));
		arena_keep(&driving->arena, &listed.name);
		if (filtered && !keyset_find(&running, listed.driver_name, NULL))
			continue;
		TRY(lookup_file(driving->scratch, test, listed.name, diag));
		ARRAY_PUSH(&driving->tests, listed);
	}
	return 0;
}

/* The colon means any project. */
static const char *spell_operand(struct arena *arena, const char *name, bool as_glob)
{
	char *operand = arena_alloc(arena, strlen(name) + 1, sizeof("[*]"));
	if (!operand)
		return NULL;
	for (char *end = stpcpy(operand, ":"); *name; name++)
		end += sprintf(end, as_glob && strchr("*?[", *name) ? "[%c]" : "%c", *name);
	return operand;
}

static int name_selected(struct driving *driving, struct diag *diag)
{
	AUTO_JSON json_t *info = NULL;
	TRY(driver_read_json(driving->build_dir, INFO_FILE, &info, diag));
	bool takes_globs =
		strverscmp(json_text_at(json_object_get(info, "meson_version"), "full") ?: "", "1.2") >= 0;

	AUTO_KEYSET struct keyset named = { 0 };
	for (size_t i = 2; i < driving->argv.count; i++)
		keyset_add(&named, driving->argv.items[i], NULL);

	/* Straight after "test", since meson takes its operands in one piece. */
	AUTO_ARRAY string_list names = { 0 };
	ARRAY_FOREACH(test, &driving->tests) {
		if (keyset_find(&named, test->driver_name, NULL))
			return 0;
		if (!test->selected)
			continue;
		const char *operand = spell_operand(&driving->arena, test->driver_name, takes_globs);
		string_list_add(&names, operand);
	}
	if (names.count)
		driving_insert(driving, 2, names.items);
	return 0;
}

static int meson_wire(struct driving *driving, struct diag *diag)
{
	/* meson otherwise picks a value that makes malloc fill each block, at many times the test's own cost.
	 */
	if (!text_getenv("MALLOC_PERTURB_"))
		string_list_add(&driving->test_env, "MALLOC_PERTURB_=0");
	if (driving->narrowed)
		TRY(name_selected(driving, diag));

	const char *given = driving_take_option(driving, WORDS("-t", "--timeout-multiplier"));
	double multiplier = (given ? strtod(given, NULL) : 1) * driving->timeout_scale;
	if (given || multiplier != 1)
		words_add(&driving->argv, &driving->arena, "--timeout-multiplier=%g", multiplier);

	const char *theirs = driving_take_option(driving, WORDS("--wrapper", "--wrap"));
	AUTO_FREE char *ours = text_shell_join(driving->wrapper.items);
	words_add(&driving->argv, &driving->arena, "--wrapper=%s -- %s", ours, theirs ?: "");
	string_list_extend(&driving->argv, WORDS("-C", driving->build_dir));
	return meson_test_setup_wire(driving, given ? 0 : driving->timeout_scale, diag);
}

/* The listed name that a name in the log ends with, after any of "PROJECT:SUITE / " and "PROJECT:". */
static const char *listed_name(const struct keyset *listed, const char *logged)
{
	while (logged && !keyset_find(listed, logged, NULL)) {
		logged = strpbrk(logged, " :");
		logged += logged != NULL;
	}
	return logged;
}

/* The log cannot tell apart tests that share a name, so a failure of one counts for them all. */
static void read_outcomes(struct driving *driving, FILE *log)
{
	AUTO_KEYSET struct keyset listed = { 0 };
	AUTO(outcomes_free) struct outcomes logged = { 0 };
	ARRAY_FOREACH(test, &driving->tests)
		keyset_add(&listed, test->driver_name, NULL);

	for (;;) {
		AUTO_JSON json_t *entry = json_loadf(log, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
		if (!entry)
			break;
		const char *name = listed_name(&listed, json_text_at(entry, "name"));
		if (name)
			outcomes_add(&logged, name, outcome_of_word(json_text_at(entry, "result")));
	}
	ARRAY_FOREACH(test, &driving->tests) {
		enum outcome outcome = outcomes_find(&logged, test->driver_name);
		if (outcome != OUTCOME_PASSED || text_equal(test->name, test->driver_name))
			outcomes_add(&driving->outcomes, test->name, outcome);
	}
}

/* meson names its logs after the wrapper; CI jobs look for them under the usual names. */
static int meson_finish(struct driving *driving, struct diag *diag)
{
	(void)diag;
	static const char *const endings[] = { "txt", "json", "junit.xml" };
	const char *wrapper = basename(driving->wrapper.items[0]);
	const char *base = driving_take_option(driving, WORDS("--logbase")) ?: "testlog";
	const char *setup = driving_take_option(driving, WORDS("--setup"));
	char *suffix = arena_printf(&driving->arena, "%s%s", setup ? "-" : "", setup ?: "");
	for (char *at = suffix; (at = strpbrk(at, ": "));)
		*at = '_';

	for (size_t i = 0; i < LENGTH(endings); i++) {
		AUTO_FREE char *ours =
			text_printf("%s/meson-logs/%s-%s.%s", driving->build_dir, base, wrapper, endings[i]);
		AUTO_FREE char *usual =
			text_printf("%s/meson-logs/%s%s.%s", driving->build_dir, base, suffix, endings[i]);
		AUTO_FCLOSE FILE *log = driving_open_log(driving, ours);
		if (log && text_equal(endings[i], "json"))
			read_outcomes(driving, log);
		if (log && usual && !driving->is_extra)
			rename(ours, usual);
	}
	return 0;
}

const struct driver driver_meson = {
	.name = "meson",
	.recognise = meson_recognise,
	.top_file = INFO_FILE,
	.build = meson_build,
	.list = meson_list,
	.wire = meson_wire,
	.finish = meson_finish,
	.outcome = driver_outcome_by_status,
	.identify = lookup_identify,
};
