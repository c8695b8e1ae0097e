/* Lists of events, their encodings, and the arithmetic of hardware that the test machine may lack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "counter/encoding.h"
#include "counter/perf_counts.h"
#include "counter/raw_events.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

static struct diag diag;

static void lists_split_outside_groups_and_terms(void **state)
{
	AUTO_EVENTS struct event_list list = { 0 };
	const char *const names[] = { "cpu/event=1,umask=2/u", "a:u", "b:ku", "p/x,y/u", "mem:0x10/8", "cs" };

	(void)state;
	assert_int_equal(
		event_list_add(&list, "cpu/event=1,umask=2/u, {a,b:k,p/x,y/}:uW,mem:0x10/8,cs", true, &diag),
		0);
	assert_int_equal(event_list_add(&list, "cs", false, &diag), 0);
	assert_int_equal(list.events.count, LENGTH(names));
	for (size_t i = 0; i < LENGTH(names); i++) {
		assert_string_equal(list.events.items[i].name, names[i]);
		assert_int_equal(list.events.items[i].group != 0, i >= 1 && i <= 3);
		assert_int_equal(list.events.items[i].optional, i != 5);
	}
	assert_int_equal(list.terms.count, 4);
	assert_string_equal(list.terms.items[1], "{a:u,b:ku,p/x,y/u}:W");
}

static void malformed_lists_are_refused(void **state)
{
	(void)state;
	for (const char *const *text = WORDS("a,", "{a", "a}", "}a{", "{}", "{a}b", "{{a}}", "p/x,a"); *text;
	     text++) {
		AUTO_EVENTS struct event_list list = { 0 };
		assert_int_equal(event_list_add(&list, *text, false, &diag), -EINVAL);
		assert_non_null(strstr(diag.cause, *text));
	}
}

static void names_are_encoded_as_by_perf(void **state)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config;
		bool no_user, no_kernel, no_guest;
	} cases[] = {
		{ "instructions:u", 0, 1, false, true, true },
		{ "cs:k", 1, 3, true, false, false },
		{ "branch-misses", 0, 5, false, false, true },
		{ "branch-load-misses", 3, 0x10005, false, false, true },
		{ "LLC-stores:uk", 3, 0x102, false, false, true },
		{ "r1a8:uG", 4, 0x1a8, false, true, false },
	};
	struct perf_event_attr attr;

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		assert_true(encoding_parse(cases[i].name, &attr));
		assert_int_equal(attr.type, cases[i].type);
		assert_int_equal(attr.config, cases[i].config);
		assert_int_equal(attr.exclude_user, cases[i].no_user);
		assert_int_equal(attr.exclude_kernel, cases[i].no_kernel);
		assert_int_equal(attr.exclude_guest, cases[i].no_guest);
	}
	for (const char *const *name = WORDS("r", "rx", "iTLB-stores", "cs:", "cs:uu", "cs:x", "a:b"); *name;
	     name++)
		assert_false(encoding_parse(*name, &attr));
}

static void add_file(const char *sysfs, const char *name, const char *text)
{
	AUTO_FREE char *path = text_printf("%s/%s", sysfs, name);
	AUTO_OUTPUT struct output output = { 0 };

	assert_int_equal(file_make_parents(path, &diag), 0);
	assert_int_equal(output_open(&output, path, &diag), 0);
	fputs(text, output.stream);
	assert_int_equal(output_commit(&output, &diag), 0);
}

static size_t spread(const char *sysfs, const char *name, struct perf_event_attr parts[CORE_KINDS_MAX])
{
	struct core_kinds kinds;
	struct perf_event_attr attr;

	encoding_find_core_kinds(sysfs, &kinds);
	assert_true(encoding_parse(name, &attr));
	return encoding_spread(&attr, &kinds, parts);
}

static void a_hybrid_cpu_counts_on_each_kind_of_core(void **state)
{
	AUTO_SCRATCH char *sysfs = NULL;
	struct perf_event_attr parts[CORE_KINDS_MAX];

	(void)state;
	assert_int_equal(file_make_scratch(&sysfs, &diag), 0);
	add_file(sysfs, "uncore_imc/type", "12\n");
	add_file(sysfs, "armv8_cortex_a53/type", "4\n");
	add_file(sysfs, "armv8_cortex_a53/cpus", "0-3\n");
	assert_int_equal(spread(sysfs, "instructions:u", parts), 1);
	assert_int_equal(parts[0].config, 1);

	add_file(sysfs, "armv8_cortex_a72/type", "10\n");
	add_file(sysfs, "armv8_cortex_a72/cpus", "4-5\n");
	assert_int_equal(spread(sysfs, "instructions:u", parts), 2);
	assert_int_equal(parts[0].config, 0x400000001);
	assert_int_equal(parts[1].config, 0xa00000001);
	assert_true(parts[1].exclude_kernel);

	assert_int_equal(spread(sysfs, "rc0", parts), 2);
	assert_int_equal(parts[1].type, 10);
	assert_int_equal(parts[1].config, 0xc0);
	assert_int_equal(spread(sysfs, "page-faults", parts), 1);
}

static void counts_are_scaled_and_folded(void **state)
{
	static const struct {
		struct raw_count parts[2];
		size_t n_parts;
		enum reading_state state;
		uint64_t value;
	} cases[] = {
		{ { { UINT64_MAX, 7, 7 } }, 1, READING_COUNTED, UINT64_MAX },
		{ { { 1000, 100, 25 } }, 1, READING_SCALED, 4000 },
		{ { { 0, 100, 0 } }, 1, READING_UNMEASURED, 0 },
		{ { { 400, 100, 10 }, { 9000, 100, 90 } }, 2, READING_COUNTED, 9400 },
		{ { { 400, 100, 10 }, { 4000, 100, 40 } }, 2, READING_SCALED, 8800 },
		{ { { 0, 100, 0 }, { 4000, 100, 50 } }, 2, READING_SCALED, 8000 },
		{ { { 0, 100, 0 }, { 9000, 100, 100 } }, 2, READING_COUNTED, 9000 },
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct count count = { 0 };
		encoding_total(cases[i].parts, cases[i].n_parts, &count);
		assert_int_equal(count.state, cases[i].state);
		assert_int_equal((uint64_t)count.value, cases[i].value);
	}
}

static void read_counts(const char *events, const char *text, struct count *counts)
{
	AUTO_EVENTS struct event_list list = { 0 };
	assert_int_equal(event_list_add(&list, events, false, &diag), 0);
	assert_int_equal(perf_counts_read(&list, text, strlen(text), counts, &diag), 0);
}

static void perfs_rows_find_their_events(void **state)
{
	struct count counts[5] = { 0 };

	(void)state;
	read_counts("instructions:u,cycles,branches,task-clock,sched:*",
		    "4000;;cpu_atom/instructions/u;10;10.00;;\n"
		    "10000;;cpu_core/instructions/u;90;90.00;;\n"
		    "<not supported>;;cycles:u;0;100.00;;\n"
		    "<not counted>;;branches:u;0;0.00;;\n"
		    "1.25;msec;task-clock:u;100;100.00;;\n"
		    "3;;sched:a;100;100.00;;\n"
		    "4;;sched:b;100;100.00;;\n",
		    counts);
	assert_true(counts[0].state == READING_COUNTED && counts[0].value == 9400 && !counts[0].user_only);
	assert_int_equal(counts[1].state, READING_UNAVAILABLE);
	assert_int_equal(counts[2].state, READING_UNMEASURED);
	assert_true(counts[3].value == 1250000 && counts[3].user_only);
	assert_int_equal(counts[4].value, 7);
}

static void every_kind_of_core_is_added(void **state)
{
	struct count counts[5] = { 0 };

	(void)state;
	read_counts("instructions:u,cycles,branches,cache-misses,bus-cycles",
		    "4000;;cpu_atom/instructions/u;10;10.00;;\n"
		    "10000;;cpu_core/instructions/u;70;70.00;;\n"
		    "1000;;cpu_lowpower/instructions/u;20;20.00;;\n"
		    "<not counted>;;armv8_cortex_a53/cycles:u/;0;0.00;;\n"
		    "500;;armv8_cortex_a72/cycles:u/;100;100.00;;\n"
		    "800;;armv8_pmuv3_0/branches/;50;50.00;;\n"
		    "<not supported>;;armv8_cortex_a53/cache-misses/;0;100.00;;\n"
		    "<not supported>;;armv8_cortex_a72/cache-misses/;0;100.00;;\n"
		    "7;;bus-cycles;100;100.00;;\n"
		    "1.25;msec;task-clock;100;100.00;;\n",
		    counts);
	assert_true(counts[0].state == READING_COUNTED && counts[0].value == 7600 && !counts[0].user_only);
	assert_true(counts[1].state == READING_COUNTED && counts[1].value == 500 && counts[1].user_only);
	assert_true(counts[2].state == READING_SCALED && counts[2].value == 800);
	assert_int_equal(counts[3].state, READING_UNAVAILABLE);
	assert_int_equal(counts[4].value, 7);
}

static void multiplexed_kinds_of_core_are_scaled(void **state)
{
	struct count counts[2] = { 0 };

	(void)state;
	read_counts("instructions,instructions:u",
		    "4000;;cpu_atom/instructions/;10;10.00;;\n"
		    "10000;;cpu_core/instructions/;40;40.00;;\n"
		    "300;;cpu_atom/instructions/u;10;33.33;;\n"
		    "600;;cpu_core/instructions/u;20;66.66;;\n"
		    "1.25;msec;task-clock;100;100.00;;\n",
		    counts);
	assert_true(counts[0].state == READING_SCALED && counts[0].value == 8800 && !counts[0].user_only);
	assert_true(counts[1].state == READING_COUNTED && counts[1].value == 500);
}

static void events_that_perf_names_alike_get_a_row_each(void **state)
{
	struct count counts[3] = { 0 };

	(void)state;
	read_counts(
		"cs,cs:u,software/config=3,name=mine/",
		"5;;cs:u;1;100.00;;\n6;;cs:u;1;100.00;;\n7;;mine:u;1;100.00;;\n1.0;msec;task-clock:u;1;100.00;;\n",
		counts);
	assert_true(counts[0].value == 5 && counts[0].user_only);
	assert_true(counts[1].value == 6 && !counts[1].user_only);
	assert_true(counts[2].value == 7 && counts[2].user_only);
}

static void an_event_can_be_taken_out_of_a_list(void **state)
{
	static const struct {
		size_t index;
		const char *terms;
	} steps[] = { { 3, "a '{b:u,c:u}:W' '{e}' f" },
		      { 1, "a '{c:u}:W' '{e}' f" },
		      { 2, "a '{c:u}:W' f" },
		      { 0, "'{c:u}:W' f" },
		      { 1, "'{c:u}:W'" } };
	AUTO_EVENTS struct event_list list = { 0 };

	(void)state;
	assert_int_equal(event_list_add(&list, "a,{b,c}:uW,{d,e},f", false, &diag), 0);
	for (size_t i = 0; i < LENGTH(steps); i++) {
		event_list_remove(&list, steps[i].index);
		AUTO_FREE char *terms = text_shell_join(list.terms.items);
		assert_string_equal(terms, steps[i].terms);
	}
}

static void only_a_common_event_that_is_not_listed_is_lacking(void **state)
{
	static const char listed[] = "event=0x0011\nevent=0x0008\n";

	(void)state;
	for (const char *const *event = WORDS("r17", "r17:u", "armv8_pmuv3_0/event=0x4005/u"); *event;
	     event++) {
		assert_true(raw_event_is_lacking(*event, listed));
		assert_false(raw_event_is_lacking(*event, ""));
	}
	for (const char *const *event = WORDS("r08", "r11c", "arm_cmn/event=0x17/", "branches"); *event;
	     event++)
		assert_false(raw_event_is_lacking(*event, listed));
}

static void only_an_unknown_event_is_the_users_mistake(void **state)
{
	(void)state;
	assert_int_equal(perf_counts_explain("event syntax error: 'x'\n \\___ parser error\n", &diag),
			 -EINVAL);
	assert_string_equal(diag.cause, "perf does not know the event 'x'");
	assert_int_equal(perf_counts_explain("event syntax error: 'a:b'\n can't access trace events", &diag),
			 -EACCES);
	assert_non_null(strstr(diag.hint, "/sys/kernel/tracing"));
	assert_int_equal(perf_counts_explain("Error: unknown option `control'\n", &diag), -EIO);
	assert_string_equal(diag.cause, "perf stopped: unknown option `control'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_split_outside_groups_and_terms),
		cmocka_unit_test(malformed_lists_are_refused),
		cmocka_unit_test(names_are_encoded_as_by_perf),
		cmocka_unit_test(a_hybrid_cpu_counts_on_each_kind_of_core),
		cmocka_unit_test(counts_are_scaled_and_folded),
		cmocka_unit_test(perfs_rows_find_their_events),
		cmocka_unit_test(every_kind_of_core_is_added),
		cmocka_unit_test(multiplexed_kinds_of_core_are_scaled),
		cmocka_unit_test(events_that_perf_names_alike_get_a_row_each),
		cmocka_unit_test(an_event_can_be_taken_out_of_a_list),
		cmocka_unit_test(only_a_common_event_that_is_not_listed_is_lacking),
		cmocka_unit_test(only_an_unknown_event_is_the_users_mistake),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
