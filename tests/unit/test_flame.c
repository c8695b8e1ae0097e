/* Folded stacks, flame graphs and the terminal plot. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "display/plot.h"
#include "flame/flame.h"
#include "util/cleanup.h"

static struct diag diag;

/* What call writes to the stream named out, for free(). */
#define WRITTEN(call)                                       \
	({                                                  \
		char *text_ = NULL;                         \
		size_t size_;                               \
		FILE *out = open_memstream(&text_, &size_); \
		call;                                       \
		fclose(out);                                \
		text_;                                      \
	})

static void assert_folds_to(const char *script, const char *wanted)
{
	AUTO_STACKS struct stacks stacks = { 0 };
	AUTO_FCLOSE FILE *in = fmemopen((char *)script, strlen(script), "r");
	assert_int_equal(stacks_read_perf_script(&stacks, in, &diag), 0);
	AUTO_FREE char *folded = WRITTEN(stacks_write_folded(&stacks, out));
	assert_string_equal(folded, wanted);
}

static void equal_stacks_add_their_periods(void **state)
{
	(void)state;
	assert_folds_to("app         10 cycles:u: \n\t    11 add (/bin/app)\n\t    22 main (/bin/app)\n\n"
			"app          5 cycles:u: \n\t    13 add (/bin/app)\n\t    22 main (/bin/app)\n\n"
			"app 12345678901 cycles:u: \n\t    22 main (/bin/app)\n",
			"app;main 12345678901\napp;main;add 15\n");
}

static void odd_names_stay_one_frame(void **state)
{
	(void)state;
	assert_folds_to("a 1 b: c          7 cpu-clock: \n"
			"\t 1 f<void (*)(int)>;\033[2J (/lib/x y.so (deleted))\n"
			"\t 2 [unknown] (/lib/libc.so.6)\n"
			"\t 3 [unknown] ([unknown])\n",
			"a 1 b: c;[unknown];[libc.so.6];f<void (*)(int)>:\\x1b[2J 7\n");
}

static void samples_without_call_graphs_are_read(void **state)
{
	(void)state;
	assert_folds_to("             app          3 cpu-clock:  ffff81 clear_page ([kernel.kallsyms])\n",
			"app;clear_page 3\n");
}

static void events_are_never_mixed_but_kinds_of_core_are(void **state)
{
	(void)state;
	assert_folds_to("app          3 cpu_core/cycles/: \n\t 1 f (/a)\n\n"
			"app        100 page-faults: \n\t 1 g (/a)\n\n"
			"app          4 cpu_atom/cycles/: \n\t 1 f (/a)\n\n",
			"app;f 7\n");
}

static void add(struct stacks *stacks, const char *leaf, quantity cost)
{
	stacks_add(stacks, WORDS("main", leaf), 2, cost);
}

static void width_is_the_share_of_the_cost(void **state)
{
	AUTO_STACKS struct stacks stacks = { 0 };
	(void)state;
	add(&stacks, "z", 3);
	add(&stacks, "<a>", 1);
	AUTO_FREE char *svg = WRITTEN(flame_write(out, &(struct flame){ "t", "ns", &stacks }));
	assert_non_null(
		strstr(svg, "&lt;a&gt;: 1 ns (25.00%)</title><rect x=\"10.00\" y=\"58\" width=\"295.00\""));
	assert_non_null(strstr(svg, "z: 3 ns (75.00%)</title><rect x=\"305.00\" y=\"58\" width=\"885.00\""));
}

static void assert_frame(const char *svg, const char *tooltip, const char *fill)
{
	const char *frame = strstr(svg, tooltip);
	assert_non_null(frame);
	assert_memory_equal(strstr(frame, "rgb("), fill, strlen(fill));
}

static void a_difference_shows_growth_and_what_vanished(void **state)
{
	AUTO_STACKS struct stacks before = { 0 };
	AUTO_STACKS struct stacks after = { 0 };
	(void)state;
	add(&before, "gone", 40);
	add(&before, "same", 10);
	add(&after, "same", 10);
	add(&after, "new", 40);
	AUTO_FREE char *svg = WRITTEN(flame_write(out, &(struct flame){ "t", "ns", &after, &before }));
	assert_frame(svg, "gone: 40 → 0 ns (-40)", "rgb(93,93,255)");
	assert_frame(svg, "new: 0 → 40 ns (+40)", "rgb(255,93,93)");
	assert_frame(svg, "same: 10 → 10 ns (0)", "rgb(228,228,228)");
}

static void an_empty_graph_says_so(void **state)
{
	const struct stacks none = { 0 };
	(void)state;
	AUTO_FREE char *svg = WRITTEN(flame_write(out, &(struct flame){ "t", NULL, &none }));
	assert_non_null(strstr(svg, "No samples"));
}

static void a_plot_places_points_levels_and_marks(void **state)
{
	const struct plot_point points[] = { { 0, 1000 }, { 3, NAN, "?" }, { 7, 3000 } };
	const struct plot plot = { points, 3, &(quantity){ 2000 }, 1, "a", "z", .width = 18, .height = 3 };
	(void)state;
	AUTO_FREE char *text = WRITTEN(plot_write(out, &plot));
	assert_string_equal(text, "  3,000 ┤       ●\n"
				  "  2,000 ┤┈┈┈┈┈┈┈┈\n"
				  "  1,000 ┤●\n"
				  "        └───?────\n"
				  "         a      z\n");
}

static void a_flat_series_lies_in_the_middle(void **state)
{
	const struct plot_point points[] = { { 0, 5 }, { 1, 5 } };
	(void)state;
	AUTO_FREE char *text =
		WRITTEN(plot_write(out, &(struct plot){ points, 2, .width = 18, .height = 3 }));
	assert_non_null(strstr(text, "        │\n      5 ┤●      ●\n        │\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_stacks_add_their_periods),
		cmocka_unit_test(odd_names_stay_one_frame),
		cmocka_unit_test(samples_without_call_graphs_are_read),
		cmocka_unit_test(events_are_never_mixed_but_kinds_of_core_are),
		cmocka_unit_test(width_is_the_share_of_the_cost),
		cmocka_unit_test(a_difference_shows_growth_and_what_vanished),
		cmocka_unit_test(an_empty_graph_says_so),
		cmocka_unit_test(a_plot_places_points_levels_and_marks),
		cmocka_unit_test(a_flat_series_lies_in_the_middle),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
