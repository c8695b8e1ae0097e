/* meson.c: the driver for meson test, which takes a wrapper with --wrapper. meson does not tell the wrapper
 * which test it starts, so the tests are filed in an index by their commands beforehand. */
#include <string.h>

#include "driver/meson.h"
#include "driver/test_index.h"
#include "process/interrupt.h"
#include "util/text.h"
#include "util/variables.h"

#define INFO_FILE "meson-info/meson-info.json"

static int meson_recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	if (!(driver_runs(call, "meson") || driver_runs(call, "meson.py")) ||
	    !text_equal(call->argv.items[1], "test"))
		return 0;
	driver_take_build_dir(call, WORDS("-C"));
	return 1;
}

static int meson_build(struct driver_call *call, const char *own, struct diag *diag)
{
	AUTO_JSON json_t *info = NULL;
	AUTO_ARRAY string_list setup = { 0 };
	const char *meson = call->argv.items[0];
	const char *source;

	TRY(driver_read_json(own, INFO_FILE, &info, diag));
	const char *own_source = json_text_at(json_object_get(info, "directories"), "source");
	TRY(driver_map_source(call, own_source, &source, diag));
	TRY(meson_configure_command(call, own, own_source, &setup, diag));
	TRY(driver_build(call, setup.items, source, "configuring with meson", diag));
	return driver_build(call, WORDS(meson, "compile", "-C", call->build_dir), source,
			    "building with meson", diag);
}

static void meson_describe(struct driver_call *call, struct build_facts *ret)
{
	AUTO_JSON json_t *info = NULL;
	driver_read_json(ret->folder, INFO_FILE, &info, &(struct diag){ 0 });
	ret->source = json_text_at(json_object_get(info, "directories"), "source");
	arena_keep(&call->arena, &ret->source);
	meson_describe_configuration(call, ret);
}

/* meson builds what its tests need, unless it is told not to. */
static int meson_refresh(struct driver_call *call, const char *top, struct diag *diag)
{
	AUTO_CAPTURE struct capture plan = { 0 };
	if (!string_list_contains(&call->argv, "--no-rebuild") ||
	    driver_ask(call, WORDS(driver_variable(call, "NINJA") ?: "ninja", "-C", top, "-n"), &plan, diag) <
		    0 ||
	    plan.status != 0 || strstr(plan.out, "no work to do"))
		return 0;
	return diag_fail(diag, -ENOEXEC, "build first, or leave that option out",
			 "ninja has work to do, and meson was given --no-rebuild");
}

static int load_tests(struct driver_call *call, json_t **ret, struct diag *diag)
{
	const char *ninja = driver_variable(call, "NINJA") ?: "ninja";
	if (call->builds_all) {
		struct spawn build = { .argv = WORDS(ninja, "-C", call->build_dir),
				       .variables = call->variables.items,
				       .out = call->out,
				       .err = call->err };
		int status = interrupt_run(&build, diag);
		if (status != 0)
			return status < 0 ? status
					  : diag_fail(diag, -ENOEXEC, NULL, "the build failed with status %d",
						      status);
	} else if (!string_list_contains(&call->argv, "--no-rebuild")) {
		/* meson would bring its list up to date only once it runs. If this fails, it will say why. */
		spawn_run(&(struct spawn){ .argv = WORDS(ninja, "-C", call->build_dir, "build.ninja"),
					   .variables = call->variables.items },
			  diag);
	}

	const char *kind = string_list_contains(&call->argv, "--benchmark") ? "benchmarks" : "tests";
	AUTO_FREE char *path = text_printf("%s/meson-info/intro-%s.json", call->build_dir, kind);
	json_error_t error;
	*ret = json_load_file(path, 0, &error);
	if (!*ret)
		return diag_fail(diag, -ENOENT, "run 'meson setup' first, and name the folder with -C",
				 "'%s' is not a build folder of meson's: %s", call->build_dir, error.text);
	return 0;
}

/* Tests with one command line are told apart last by their order, so those that the user's command leaves out
 * must not be filed; nor may narrowing bring them in. Only meson knows which they are. */
static int ask_which_run(struct driver_call *call, struct keyset *ret_names, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, call->argv.items);
	string_list_extend(&argv, WORDS("-C", call->build_dir, "--list"));

	AUTO_CAPTURE struct capture listing = { 0 };
	TRY(driver_ask(call, argv.items, &listing, diag));
	for (char *rest = listing.out, *line; (line = strsep(&rest, "\n"));) {
		/* A line is the name after any of "PROJECT:SUITE / ", "SUITE - " and "PROJECT:". */
		for (const char *name = line; name;
		     name = strpbrk(name, " :") ? strpbrk(name, " :") + 1 : NULL)
			keyset_add(ret_names, name, NULL);
	}
	return 0;
}

/* Whether argv may choose among the tests: it has a suite, a setup or any word that is not an option. */
static bool may_filter(const struct driver_call *call)
{
	for (const char *const *word = call->argv.items + 2; *word; word++)
		if (**word != '-' || strstr(*word, "suite") || text_after_prefix(*word, "--s"))
			return true;
	return false;
}

static int meson_list(struct driver_call *call, struct diag *diag)
{
	AUTO_JSON json_t *tests = NULL;
	AUTO_KEYSET struct keyset running = { 0 };
	size_t i, n_kept = 0;
	const json_t *test;

	TRY(load_tests(call, &tests, diag));
	json_array_foreach(tests, i, test) {
		struct listed_test listed = {
			.driver_name = arena_strdup(&call->arena, json_text_at(test, "name") ?: ""),
			.group = json_string_value(json_array_get(json_object_get(test, "suite"), 0)),
			.runs_alone = json_is_false(json_object_get(test, "is_parallel")),
		};
		arena_keep(&call->arena, &listed.group);
		ARRAY_PUSH(&call->tests, listed);
	}
	/* Before the user's filters, so that a test has the same name with and without them. */
	driver_name_tests(call);

	bool filtered = may_filter(call);
	if (filtered)
		TRY(ask_which_run(call, &running, diag));
	json_array_foreach(tests, i, test) {
		const struct listed_test listed = call->tests.items[i];
		if (filtered && !keyset_find(&running, listed.driver_name, NULL))
			continue;
		TRY(test_index_add(call->spool, test, listed.name, diag));
		call->tests.items[n_kept++] = listed;
	}
	call->tests.count = n_kept;
	if (call->narrows_cases)
		meson_mark_expected_failures(call);
	return 0;
}

/* The colon means any project. */
static const char *spell_operand(struct arena *arena, const char *name, bool as_glob)
{
	char *operand = arena_alloc(arena, strlen(name) + 1, sizeof("[*]"));
	for (char *end = stpcpy(operand, ":"); *name; name++)
		end += sprintf(end, as_glob && strchr("*?[", *name) ? "[%c]" : "%c", *name);
	return operand;
}

static int name_selected(struct driver_call *call, struct diag *diag)
{
	AUTO_JSON json_t *info = NULL;
	TRY(driver_read_json(call->build_dir, INFO_FILE, &info, diag));
	bool takes_globs =
		strverscmp(json_text_at(json_object_get(info, "meson_version"), "full") ?: "", "1.2") >= 0;

	AUTO_KEYSET struct keyset named = { 0 };
	for (size_t i = 2; i < call->argv.count; i++)
		keyset_add(&named, call->argv.items[i], NULL);

	/* Straight after "test", since meson takes its operands in one piece. */
	AUTO_ARRAY string_list names = { 0 };
	ARRAY_FOREACH(test, &call->tests) {
		if (keyset_find(&named, test->driver_name, NULL))
			return 0;
		if (test->selected)
			string_list_add(&names, spell_operand(&call->arena, test->driver_name, takes_globs));
	}
	ARRAY_FOREACH(test, &call->tests)
		if (!test->selected)
			test_index_claim(call->spool, test->name);
	if (names.count)
		driver_insert(call, 2, names.items);
	return 0;
}

static int meson_wire(struct driver_call *call, struct diag *diag)
{
	/* meson otherwise picks a value that makes malloc fill each block, at many times the test's cost. */
	if (!driver_variable(call, "MALLOC_PERTURB_"))
		variables_change(&call->variables, WORDS("MALLOC_PERTURB_=0"));
	if (call->narrowed)
		TRY(name_selected(call, diag));

	const char *given = driver_take_option(call, WORDS("-t", "--timeout-multiplier"));
	double multiplier = (given ? strtod(given, NULL) : 1) * call->timeout_scale;
	if (given || multiplier != 1)
		words_add(&call->argv, &call->arena, "--timeout-multiplier=%g", multiplier);

	const char *theirs = driver_take_option(call, WORDS("--wrapper", "--wrap"));
	AUTO_FREE char *ours = text_shell_join(call->wrapper.items);
	words_add(&call->argv, &call->arena, "--wrapper=%s -- %s", ours, theirs ?: "");
	string_list_extend(&call->argv, WORDS("-C", call->build_dir));
	return meson_test_setup_wire(call, given ? 0 : call->timeout_scale, diag);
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

static void read_outcomes(struct driver_call *call, FILE *log)
{
	AUTO_KEYSET struct keyset listed = { 0 };
	AUTO(outcomes_free) struct outcomes logged = { 0 };
	ARRAY_FOREACH(test, &call->tests)
		keyset_add(&listed, test->driver_name, NULL);

	for (;;) {
		AUTO_JSON json_t *entry = json_loadf(log, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
		if (!entry)
			break;
		const char *name = listed_name(&listed, json_text_at(entry, "name"));
		if (name)
			outcomes_add(&logged, name, outcome_of_word(json_text_at(entry, "result")));
	}
	driver_take_outcomes(call, &logged);
}

/* meson names its logs after the wrapper; CI jobs look for them under the usual names. */
static void meson_finish(struct driver_call *call)
{
	static const char *const endings[] = { "txt", "json", "junit.xml" };
	const char *wrapper = basename(call->wrapper.items[0]);
	const char *base = driver_take_option(call, WORDS("--logbase")) ?: "testlog";
	const char *setup = driver_take_option(call, WORDS("--setup"));
	char *suffix = arena_printf(&call->arena, "%s%s", setup ? "-" : "", setup ?: "");
	for (char *at = suffix; (at = strpbrk(at, ": "));)
		*at = '_';

	for (size_t i = 0; i < LENGTH(endings); i++) {
		AUTO_FREE char *ours =
			text_printf("%s/meson-logs/%s-%s.%s", call->build_dir, base, wrapper, endings[i]);
		AUTO_FREE char *usual =
			text_printf("%s/meson-logs/%s%s.%s", call->build_dir, base, suffix, endings[i]);
		AUTO_FCLOSE FILE *log = driver_open_log(call, ours);
		if (log && text_equal(endings[i], "json"))
			read_outcomes(call, log);
		if (log && !call->is_extra)
			rename(ours, usual);
	}
}

static const char *const files_with_defaults[] = { "*meson.build", "*meson_options.txt", "*meson.options",
						   NULL };
static const struct defaults_kind kept_defaults = {
	"meson-private", files_with_defaults,
	"default_options|option *\\(|value *:|^[[:space:]]*'[a-z_:]+(=|' *:)"
};

const struct driver driver_meson = {
	.name = "meson",
	.recognise = meson_recognise,
	.top_file = INFO_FILE,
	.build = meson_build,
	.refresh = meson_refresh,
	.kept_defaults = &kept_defaults,
	.describe = meson_describe,
	.list = meson_list,
	.wire = meson_wire,
	.finish = meson_finish,
	.outcome = driver_outcome_by_status,
	.identify = test_index_identify,
};
