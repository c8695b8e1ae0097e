/* Plans: their precedence, their text, their variables, and which tests they select. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "config/config.h"
#include "plan/selection.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/variables.h"

static void read_plan(struct plan *plan, const char *text, struct arena *arena)
{
	struct diag diag;
	if (plan_from_text(plan, text, arena, &diag) < 0)
		fail_msg("%s", diag.cause);
}

static void assert_plan(const struct plan *plan, enum plan_use uses, const char *wanted)
{
	AUTO_FREE char *text = plan_to_text(plan, uses);
	assert_string_equal(text, wanted);
}

/* Gives every field of the table a value, with text that needs all kinds of quoting. */
static void fill_every_field(struct plan *plan)
{
	struct diag diag;
	for (const struct plan_field *field = plan_fields; field->name; field++) {
		enum option_type type = field->option.type;
		bool is_text = type == OPTION_TEXT || type == OPTION_LIST;
		const char *value = is_text                 ? "it's \"a=b\"\n\\ $x \xff"
				    : type == OPTION_NUMBER ? "0.1"
							    : "3";
		assert_int_equal(plan_set(plan, field->name, value, &diag), 0);
		if (type == OPTION_LIST)
			assert_int_equal(plan_set(plan, field->name, "", &diag), 0);
	}
}

static void every_field_survives_its_text_and_a_copy(void **state)
{
	(void)state;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_PLAN struct plan read = { 0 };
	AUTO_PLAN struct plan copy = { 0 };

	fill_every_field(&plan);
	AUTO_FREE char *text = plan_to_text(&plan, PLAN_ANY);
	read_plan(&read, text, &arena);
	plan_inherit(&copy, &read, PLAN_ANY);
	assert_plan(&copy, PLAN_ANY, text);
	assert_string_equal(copy.build, plan.build);
	assert_string_equal(copy.driver.items[1], "");
	assert_true(copy.timeout_s == 0.1 && copy.repeats == 3 && copy.rts);
}

/* A field without a row would be lost on its way to a wrapper. Only padding may lie between the rows. */
static void every_field_has_one_row(void **state)
{
	(void)state;
	static const size_t sizes[] = { [OPTION_FLAG] = sizeof(bool),
					[OPTION_TEXT] = sizeof(char *),
					[OPTION_LIST] = sizeof(string_list),
					[OPTION_COUNT] = sizeof(int),
					[OPTION_NUMBER] = sizeof(double) };
	int rows[offsetof(struct plan, given)] = { 0 };

	for (const struct plan_field *field = plan_fields; field->name; field++)
		for (size_t i = 0; i < sizes[field->option.type]; i++)
			assert_int_equal(++rows[field->option.offset + i], 1);
	for (size_t word = 0; word < LENGTH(rows); word += sizeof(void *))
		assert_int_equal(rows[word], 1);
}

static void flags_come_before_a_test_s_keys_and_those_before_the_settings(void **state)
{
	(void)state;
	static const char file[] =
		"counter = perf\nevents = a\nrepeats = 2\ntimeout = 9\nretry = 4\nclean-env = yes\n"
		"keep-env = FILE\n[test t]\nrun = x\ncounter = exact\nevents = b\n";
	struct diag diag;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO_PLAN struct plan plan = { 0 };

	assert_int_equal(config_parse(&config, "x.ini", file, sizeof(file) - 1, &diag), 0);
	read_plan(&plan, "env=e counter=native retry=0 clean_env=0 keep_env=FLAG", &arena);
	plan_inherit(&plan, &config_find_test(&config, "t")->plan, PLAN_ANY);
	config_complete(&config, &plan);
	assert_plan(
		&plan, PLAN_ANY,
		"'way=normal' 'env=e' 'retry=0' 'events=b' 'counter=native' 'repeats=2' 'timeout_s=9' 'clean_env=0' "
		"'keep_env=FLAG' 'keep_env=FILE'");
}

static void a_recipe_says_how_to_measure_and_not_which_run_it_was(void **state)
{
	(void)state;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	read_plan(&plan, "name=t attempt=2 shard=1/2 output=o keep_env=A region=1 from_a_later_release=1",
		  &arena);
	assert_plan(&plan, PLAN_RECIPE, "'region=1' 'keep_env=A'");
}

static void malformed_text_is_refused(void **state)
{
	(void)state;
	for (const char *const *text = WORDS("repeats=0", "timeout_s=x", "word", "name='open"); *text;
	     text++) {
		struct diag diag;
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_PLAN struct plan plan = { 0 };
		assert_int_equal(plan_from_text(&plan, *text, &arena, &diag), -EINVAL);
	}
}

static void a_list_is_exported_as_one_variable(void **state)
{
	(void)state;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_ARRAY string_list changes = { 0 };

	read_plan(&plan, "events=a events=p/x=1/ clean_env=1 region=1", &arena);
	plan_export(&plan, &changes, &arena);
	assert_int_equal(changes.count, 2);
	assert_string_equal(variables_get(changes.items, "PERFWARD_EVENTS"), "a,p/x=1/");
	assert_string_equal(variables_get(changes.items, "PERFWARD_CLEAN_ENV"), "1");
}

/* Gives a bit for each of the tests a0, b1, a2, b3… that the plan selects. */
static unsigned selected(const char *text, bool listed)
{
	struct diag diag;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_SELECTION struct selection selection = { 0 };
	unsigned bits = 0;

	read_plan(&plan, text, &arena);
	assert_int_equal(selection_open(&selection, &plan, &diag), 0);
	for (int i = 0; i < 8; i++)
		bits |= selection_takes(&selection, arena_printf(&arena, "%c%d", 'a' + i % 2, i), "w", listed)
			<< i;
	return bits;
}

static void shards_are_dealt_from_what_the_globs_leave(void **state)
{
	(void)state;
	assert_int_equal(selected("", true), 0xff);
	assert_int_equal(selected("ways=x", true), 0);
	assert_int_equal(selected("tests=a* shard=1/2", true), 0x11);
	assert_int_equal(selected("tests=a* shard=2/2", true), 0x44);
	assert_int_equal(selected("shard=1/2", false) ^ selected("shard=2/2", false), 0xff);
	assert_int_equal(selected("tests=a* shard=1/2 only=1:wb3", true), 0x08);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_survives_its_text_and_a_copy),
		cmocka_unit_test(every_field_has_one_row),
		cmocka_unit_test(flags_come_before_a_test_s_keys_and_those_before_the_settings),
		cmocka_unit_test(a_recipe_says_how_to_measure_and_not_which_run_it_was),
		cmocka_unit_test(malformed_text_is_refused),
		cmocka_unit_test(a_list_is_exported_as_one_variable),
		cmocka_unit_test(shards_are_dealt_from_what_the_globs_leave),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
