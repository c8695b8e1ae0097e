#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "display/escape.h"
#include "report/markdown.h"
#include "report/report.h"
#include "report/wording.h"
#include "seeded.h"
#include "util/cleanup.h"
#include "util/text.h"

/* What a call that takes `out` writes, for free(). */
#define WRITTEN(call)                                        \
	({                                                   \
		char *written = NULL;                        \
		size_t size;                                 \
		FILE *out = open_memstream(&written, &size); \
		call;                                        \
		fclose(out);                                 \
		written;                                     \
	})

static void assert_holds(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

static char *render(const char *format, const struct judgement *judgement)
{
	struct diag diag;
	return WRITTEN(assert_int_equal(report_write(format, out, judgement, NULL, &diag), 0));
}

static struct result *add(struct judgement *judgement, const char *test, quantity expected, quantity actual)
{
	struct result result = {
		.series = { "local", test, "normal", "runtime/n" },
		.expected = expected,
		.actual = actual,
		.lower = expected,
		.upper = expected,
		.verdict = actual == expected  ? VERDICT_UNCHANGED
			   : actual > expected ? VERDICT_INCREASE
					       : VERDICT_DECREASE,
		.pass = actual == expected,
		.gated = true,
	};
	ARRAY_PUSH(&judgement->results, result);
	return &judgement->results.items[judgement->results.count - 1];
}

static void quantities_are_shown_in_a_fitting_unit(void **state)
{
	(void)state;
	static const struct {
		quantity value;
		const char *unit;
		const char *text;
	} cases[] = {
		{ 1234567, NULL, "1,234,567" },
		{ 0x1p64L - 1, NULL, "18,446,744,073,709,551,615" },
		{ 999, "ns", "999 ns" },
		{ 1234567, "ns", "1.235 ms" },
		{ 0.25, "s", "250.0 ms" },
		{ 7.2e12, "ns", "7,200 s" },
		{ 12 << 20, "bytes", "12.00 MiB" },
		{ 1500, "ns/iter", "1.500 µs/iter" },
		{ 5, "frames/s", "5 frames/s" },
		{ -2048, "B", "-2.000 KiB" },
		{ NAN, "ns", "-" },
		{ -INFINITY, "ns", "none" },
	};
	char text[HUMAN_TEXT_MAX];
	for (size_t i = 0; i < LENGTH(cases); i++)
		assert_string_equal(human_quantity(text, cases[i].value, cases[i].unit), cases[i].text);
}

static void a_change_is_never_shown_as_none(void **state)
{
	(void)state;
	char text[HUMAN_TEXT_MAX];
	assert_string_equal(human_percent(text, 0.2), "+20.00%");
	assert_string_equal(human_percent(text, 0), "0.00%");
	assert_string_equal(human_percent(text, -3e-6), "-0.0003%");
	assert_string_equal(human_percent(text, 1e-15), "+1.0e-13%");
	assert_string_equal(human_percent(text, INFINITY), "up from 0");
}

static void the_geometric_mean_leaves_out_changes_from_and_to_zero(void **state)
{
	(void)state;
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	AUTO_DIGEST struct digest digest = { 0 };
	add(&judgement, "a", 100, 400);
	add(&judgement, "b", 0, 0);
	add(&judgement, "c", 0, 5);
	add(&judgement, "d", 5, 0);

	digest_make(&digest, &judgement);
	const struct metric_summary *summary = &digest.metrics.items[0];
	assert_int_equal(summary->compared, 4);
	assert_true(fabs(summary->geometric_mean - 1) < 1e-12);
	assert_true(summary->minimum == -1 && isinf(summary->maximum));
}

static void markup_in_names_is_escaped(void **state)
{
	(void)state;
	static const struct {
		void (*write)(FILE *out, const char *text);
		const char *text;
		const char *written;
	} cases[] = {
		{ xml_write_text, "<a b=\"'&\">\n", "&lt;a b=&quot;&#39;&amp;&quot;&gt;\\x0a" },
		{ xml_write_text, "é\xff\xef\xbf\xbe\xc2\x9b", "é\\xff\\xef\\xbf\\xbe\\xc2\\x9b" },
		{ markdown_write_text, "[a](http://b) www.c @d", "\\[a\\](http\\://b) www\\.c @&#8203;d" },
		{ markdown_write_text, "1. a", "1\\. a" },
		{ markdown_write_text, "-1.5%", "-1.5%" },
		{ markdown_write_code, "a_*b", "`a_*b`" },
		{ markdown_write_code, "a|`b", "<code>a&#124;\\`b</code>" },
		{ markdown_write_block, "```\n\033", "````\n```\n\\x1b\n````\n" },
		{ workflow_write_property, "a::b,%\r\n", "a%3A%3Ab%2C%25\\x0d\\x0a" },
	};
	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_FREE char *text = WRITTEN(cases[i].write(out, cases[i].text));
		assert_string_equal(text, cases[i].written);
	}
}

static void drift_and_learned_windows_say_what_they_rest_on(void **state)
{
	(void)state;
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	struct drift_contributor step = { "0123456789abcdef0123456789abcdef01234567", "Add a pass", 0.009 };
	struct result *result = add(&judgement, "creeper", 100, 101);
	result->verdict = VERDICT_DRIFT;
	result->drift = &(struct drift_finding){ 0.042, 0.03, 97, "v1", 12, &step, 1 };
	result->learned = &(struct learned_basis){ .width = 0.02, .points = 30 };

	for (const char *const *format = WORDS("text", "markdown", "junit"); *format; format++) {
		AUTO_FREE char *text = render(*format, &judgement);
		assert_holds(text, "drifted by +4.20%");
		assert_holds(text, "over 12 measured commits since v1, against a budget of 3%");
		assert_holds(text, "+0.90% at 0123456789 Add a pass");
		assert_holds(text, "±2.00%, learned from 30 points");
	}
}

static void markdown_fits_any_limit_and_never_cuts_the_allowance(void **state)
{
	(void)state;
	struct seeded random = seeded_from(7);

	for (int round = 0; round < 60; round++) {
		AUTO_JUDGEMENT struct judgement judgement = { 0 };
		AUTO_DIGEST struct digest digest = { 0 };
		struct arena *arena = &judgement.arena;
		for (int i = 0; i < 100; i++) {
			const char *name = arena_printf(arena, "<%0*d",
							(int)(nrand48(random.state) % (1 + round * 60)), i);
			add(&judgement, name, 100, 100 + i % 2)->why = name;
			judgement_warn(&judgement, "kind", name, "%s", name);
		}
		judgement.allowance = arena_printf(arena, "Metric Increase:\n    %0*d end\n", round * 100, 0);
		digest_make(&digest, &judgement);

		size_t limit = MARKDOWN_LEAST_BYTES + nrand48(random.state) % 40000;
		AUTO_FREE char *text = WRITTEN(markdown_write_report(out, &digest, limit, true));
		assert_in_range(strlen(text), 1, limit);
		assert_holds(text,
			     strstr(text, "Metric Increase") ? judgement.allowance : "too long to show");
		assert_true(text_ends_with(text, "</details>\n"));
	}
}

static void every_listed_format_exists(void **state)
{
	(void)state;
	char *names = strdupa(REPORT_FORMAT_NAMES);
	const struct report_format *format;
	struct diag diag;

	for (char *rest = names, *name; (name = strsep(&rest, "|"));)
		assert_int_equal(report_find(name, &format, &diag), 0);
	assert_int_equal(report_find("jnuit", &format, &diag), -EINVAL);
	assert_holds(diag.hint, "did you mean 'junit'?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_are_shown_in_a_fitting_unit),
		cmocka_unit_test(a_change_is_never_shown_as_none),
		cmocka_unit_test(the_geometric_mean_leaves_out_changes_from_and_to_zero),
		cmocka_unit_test(markup_in_names_is_escaped),
		cmocka_unit_test(drift_and_learned_windows_say_what_they_rest_on),
		cmocka_unit_test(markdown_fits_any_limit_and_never_cuts_the_allowance),
		cmocka_unit_test(every_listed_format_exists),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
