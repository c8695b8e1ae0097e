/* test_cost_verdicts.c: the names of the costs, the comparison of two lists of system calls, and the
 * diagnosis of noise, on texts that anyone may have pushed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "baseline/unsteady.h"
#include "model/costs.h"
#include "model/series.h"

static void a_cost_is_an_exact_count_but_no_count_of_instructions(void **state)
{
	(void)state;
	for (const char *const *metric =
		     WORDS("runtime/syscalls:exact", "compile_time/peak-heap:exact@region");
	     *metric; metric++) {
		assert_true(metric_is_cost(*metric) && !metric_counts_instructions(*metric));
		assert_int_equal(metric_sensitivity(*metric, &(struct value_form){ "bytes" }),
				 SENSITIVE_TO_COUNTING);
	}
	assert_false(metric_is_cost("runtime/syscalls") || metric_is_cost("runtime/syscalls:exactly"));
}

static void the_calls_that_grew_come_largest_first(void **state)
{
	(void)state;
	AUTO_ARENA struct arena arena = { 0 };
	struct grown_calls calls =
		calls_compare("write 128, close 9, read 3", "brk 2, close 1, read 3, write 8192", &arena);
	assert_int_equal(calls.count, 2);
	assert_string_equal(calls.items[0].name, "write");
	assert_true(calls.items[0].before == 128 && calls.items[0].after == 8192);
	assert_true(calls.items[1].before == 0 && calls.items[1].after == 2);
}

static void a_malformed_list_names_no_call(void **state)
{
	(void)state;
	AUTO_ARENA struct arena arena = { 0 };
	for (const char *const *text =
		     WORDS("", "write", "write x", "write 1,", "write -1", " 1", "a 1 2", "a nan");
	     *text; text++) {
		assert_int_equal(calls_compare(*text, "write 9", &arena).count, 0);
		assert_int_equal(calls_compare("write 0", *text, &arena).count, 0);
	}
	assert_int_equal(calls_compare(NULL, "write 9", &arena).count, 0);
}

static void only_known_causes_of_noise_are_repeated(void **state)
{
	(void)state;
	AUTO_ARENA struct arena arena = { 0 };
	const struct conditions pushed = {
		"exact", { .conditions = "v|#noise=,threads,, <b>clocks, random, random" }
	};
	struct noise_diagnosis diagnosis =
		noise_diagnose("runtime/instructions:exact", &(struct value_form){ 0 }, &pushed, &arena);
	assert_string_equal(diagnosis.cause, "it read random bytes and it has threads");
	assert_string_equal(diagnosis.cure, "measure it with --steady");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cost_is_an_exact_count_but_no_count_of_instructions),
		cmocka_unit_test(the_calls_that_grew_come_largest_first),
		cmocka_unit_test(a_malformed_list_names_no_call),
		cmocka_unit_test(only_known_causes_of_noise_are_repeated),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
