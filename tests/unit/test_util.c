#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "model/series.h"
#include "model/unit.h"
#include "process/spawn.h"
#include "stats/basic.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/keyset.h"
#include "util/number.h"
#include "util/text.h"

static void numbers_survive_text(void **state)
{
	(void)state;
	static const char *const texts[] = {
		"0", "-7", "0.1", "9007199254740993", "18446744073709551615", "1e+300", "0.30000000000000004"
	};
	for (size_t i = 0; i < LENGTH(texts); i++) {
		quantity value;
		char text[NUMBER_TEXT_MAX];
		assert_int_equal(number_parse(texts[i], &value), 0);
		assert_string_equal(number_format(text, value), texts[i]);
	}
}

static void only_plain_decimals_are_numbers(void **state)
{
	(void)state;
	static const char *const texts[] = { "",    " 1",    "1 ", "1,5", "0x10", "nan",
					     "inf", "1e999", "1e", "-",   "." };
	quantity value;
	for (size_t i = 0; i < LENGTH(texts); i++)
		assert_int_equal(number_parse(texts[i], &value), -EINVAL);
}

static void numbers_are_grouped_for_people(void **state)
{
	(void)state;
	char text[NUMBER_TEXT_MAX];
	assert_string_equal(number_format_grouped(text, 999), "999");
	assert_string_equal(number_format_grouped(text, -1234.5), "-1,234.5");
	assert_string_equal(number_format_grouped(text, 12345678.6), "12,345,679");
	assert_string_equal(number_format_grouped(text, NAN), "-");
}

static void control_characters_and_bad_bytes_are_spelled_out(void **state)
{
	(void)state;
	char text[64];
	assert_string_equal(text_escape(text, sizeof(text), "é\033[1m\n\xff\xc2\x9b"),
			    "é\\x1b[1m\\x0a\\xff\\xc2\\x9b");
	assert_string_equal(text_escape(text, 3, "aé"), "a");
	assert_false(text_is_utf8("\xed\xa0\x80"));
}

static void a_shell_reads_joined_words_back_unchanged(void **state)
{
	(void)state;
	struct diag diag;
	AUTO_FREE char *line =
		text_shell_join(WORDS("printf", "[%s]", "", "a b", "it's", "$HOME", "--a=b", "*", "~"));
	AUTO_CAPTURE struct capture shell = { 0 };
	assert_int_equal(capture_run(&shell, &(struct spawn){ .argv = WORDS("sh", "-c", line) }, &diag), 0);
	assert_string_equal(shell.out, "[][a b][it's][$HOME][--a=b][*][~]");
}

static void a_child_gets_its_changes_to_the_environment(void **state)
{
	(void)state;
	struct diag diag;
	AUTO_CAPTURE struct capture shell = { 0 };
	setenv("GONE", "1", 1);
	struct spawn spawn = { .argv = WORDS("sh", "-c", "echo ${GONE-unset} $A; echo ' oops' >&2; kill $$"),
			       .env = WORDS("GONE", "A=1", "A=2") };
	assert_int_equal(capture_run(&shell, &spawn, &diag), 0);
	assert_string_equal(shell.out, "unset 2\n");
	assert_string_equal(shell.err, "oops");
	assert_int_equal(shell.status, 143);
}

static void keys_keep_their_numbers_as_the_set_grows(void **state)
{
	(void)state;
	AUTO_KEYSET struct keyset set = { 0 };
	for (size_t i = 0; i < 2000; i++) {
		size_t key = i % 1000;
		size_t index;
		assert_int_equal(keyset_add_bytes(&set, &key, sizeof(key), &index), i < 1000);
		assert_int_equal(index, key);
	}
	assert_false(keyset_find(&set, "absent", NULL));
}

static void units_convert_within_their_kind_only(void **state)
{
	(void)state;
	quantity value = 0.001;
	assert_true(unit_convert(&value, "s/iter", "ns/iter"));
	assert_true(value == 1000000);
	assert_false(unit_convert(&value, "ms", "MiB"));
	assert_false(unit_convert(&value, "ops/s", "s"));
}

static void averages_are_exact_past_a_double(void **state)
{
	(void)state;
	quantity values[] = { 0x1p63L + 5, 0x1p63L + 1, 0x1p63L + 3 };
	assert_true(stats_mean(values, 3) == 0x1p63L + 3);
	assert_true(stats_median(values, 2) == 0x1p63L + 3);
}

static void a_metric_glob_may_leave_out_the_phase(void **state)
{
	(void)state;
	assert_true(metric_matches("instructions*", "runtime/instructions:u"));
	assert_true(metric_matches("*", "runtime/cpu/event=0xc0/"));
	assert_false(metric_matches("compile_time/*", "runtime/instructions:u"));
}

static void a_scratch_folder_goes_with_its_read_only_folders(void **state)
{
	(void)state;
	struct diag diag;
	AUTO_FREE char *scratch = NULL;
	assert_int_equal(file_make_scratch(&scratch, &diag), 0);
	AUTO_FREE char *locked = text_printf("%s/locked", scratch);
	AUTO_FREE char *inner = text_printf("%s/locked/inner", scratch);
	assert_int_equal(file_make_dirs(inner, &diag), 0);
	assert_int_equal(chmod(locked, 0555), 0);

	file_remove_scratch(&(char *){ text_copy(scratch) });
	assert_int_equal(access(scratch, F_OK), -1);
}

static void an_unfinished_output_is_not_in_the_way_of_the_next(void **state)
{
	(void)state;
	struct diag diag;
	struct output unfinished, next;
	AUTO_SCRATCH char *scratch = NULL;
	assert_int_equal(file_make_scratch(&scratch, &diag), 0);
	AUTO_FREE char *path = text_printf("%s/report", scratch);

	assert_int_equal(output_open(&unfinished, path, &diag), 0);
	assert_int_equal(output_open(&next, path, &diag), 0);
	assert_int_equal(output_commit(&next, &diag), 0);
	output_discard(&unfinished);
	assert_int_equal(access(path, F_OK), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_survive_text),
		cmocka_unit_test(only_plain_decimals_are_numbers),
		cmocka_unit_test(numbers_are_grouped_for_people),
		cmocka_unit_test(control_characters_and_bad_bytes_are_spelled_out),
		cmocka_unit_test(a_shell_reads_joined_words_back_unchanged),
		cmocka_unit_test(a_child_gets_its_changes_to_the_environment),
		cmocka_unit_test(keys_keep_their_numbers_as_the_set_grows),
		cmocka_unit_test(units_convert_within_their_kind_only),
		cmocka_unit_test(averages_are_exact_past_a_double),
		cmocka_unit_test(a_metric_glob_may_leave_out_the_phase),
		cmocka_unit_test(a_scratch_folder_goes_with_its_read_only_folders),
		cmocka_unit_test(an_unfinished_output_is_not_in_the_way_of_the_next),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
