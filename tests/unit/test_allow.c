#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "allow/allow.h"
#include "seeded.h"
#include "util/cleanup.h"

enum {
	TRIALS = 5000,
	MOST_PIECES = 6,
	TEXT_BYTES = 1024
};

static const char *const pieces[] = {
	"a",          "T1",
	" ",          "\t",
	"\n",         "\r",
	"'",          "\"",
	"\\",         "\\x41",
	"*",          "?",
	"[",          "]",
	"(",          ")",
	",",          ":",
	"-",          "#",
	"é",          "\xff",
	"\xc2\x9b",   "<!--",
	"Metric",     "Metric Increase",
	"\n    ",     "way=",
	"up_to='5%'", "runtime/",
};

static void make_text(struct seeded *random, char text[TEXT_BYTES], int most_pieces)
{
	char *end = text;
	for (int count = 1 + (int)(seeded_uniform(random) * most_pieces); count > 0; count--)
		end = stpcpy(end, pieces[nrand48(random->state) % LENGTH(pieces)]);
}

static void parse(struct allowances *set, const char *text)
{
	allow_parse(set, text, strlen(text), &(struct allow_source){ .name = "test" });
}

static void what_is_written_is_read_back_exactly(void **state)
{
	struct seeded random = seeded_from(1);
	(void)state;

	for (int i = 0; i < TRIALS; i++) {
		char names[4][TEXT_BYTES];
		for (size_t j = 0; j < LENGTH(names); j++)
			make_text(&random, names[j], MOST_PIECES);
		struct allow_wish wish = { { names[0], names[1], names[2], names[3] },
					   seeded_normal(&random) };

		AUTO_FREE char *text = NULL;
		size_t size;
		FILE *out = open_memstream(&text, &size);
		allow_write(out, &wish, 1);
		assert_int_equal(fclose(out), 0);

		AUTO_ALLOWANCES struct allowances set = { 0 };
		parse(&set, text);
		assert_int_equal(set.problems.count, 0);
		assert_int_equal(set.all.count, 1);
		const struct allowance *read = set.all.items[0];
		assert_false(read->is_glob);
		assert_string_equal(read->test, wish.series.test);
		assert_string_equal(read->block->env, wish.series.env);
		assert_string_equal(read->block->way, wish.series.way);
		assert_string_equal(read->block->metrics[0], wish.series.metric);
		assert_true(allow_covers(read->block, (struct allow_step){ 0, ALLOW_NOW, wish.change }));
		assert_false(allow_covers(read->block, (struct allow_step){ 0, ALLOW_NOW, -wish.change }));
	}
}

static void any_block_is_read_or_reported(void **state)
{
	struct seeded random = seeded_from(2);
	(void)state;

	for (int i = 0; i < TRIALS; i++) {
		char text[2 * TEXT_BYTES];
		make_text(&random, stpcpy(text, i % 2 ? "Metric Increase" : "Metric Increase: "),
			  3 * MOST_PIECES);
		AUTO_ALLOWANCES struct allowances set = { 0 };
		parse(&set, text);
		assert_true(set.all.count + set.problems.count > 0);
	}
}

static void problem_names_its_line_and_spares_the_next_block(void **state)
{
	AUTO_ALLOWANCES struct allowances set = { 0 };
	(void)state;

	parse(&set,
	      "Subject\n\nMetric Decrease ['a',\n  'b']:\n  x\nMetric Increase (up_to='5'):\n  y\nMetric Increase: z");
	assert_int_equal(set.all.count, 2);
	assert_int_equal(set.all.items[0]->block->n_metrics, 2);
	assert_string_equal(set.all.items[1]->test, "z");
	assert_int_equal(set.problems.count, 1);
	assert_int_equal(set.problems.items[0].line, 6);
	assert_string_equal(set.problems.items[0].why, "up_to='5' is not a percentage such as '5%'");
}

#define EXAMPLE "Metric Increase:\n    example\n"
#define MEANT "\nMetric Increase: meant\n"

static void quoted_block_allows_nothing_and_is_reported(void **state)
{
	static const struct {
		const char *text, *stands_in;
		size_t n_allowed;
	} cases[] = {
		{ "```\n" EXAMPLE "```\n" MEANT, "a code fence", 1 },
		{ "For example:\n~~~\n" EXAMPLE "~~~\n" MEANT, "a code fence", 1 },
		{ "```text\r\nMetric Increase: example\r\n```  \r\n" MEANT, "a code fence", 1 },
		{ "    ```\n    Metric Increase: example\n    ```\n" MEANT, "a code fence", 1 },
		{ "1. ```\n   Metric Increase: example\n   ```\n" MEANT, "a code fence", 1 },
		{ "````\n```\n" EXAMPLE "```\n````\n" MEANT, "a code fence", 1 },
		{ "```\n~~~\n" EXAMPLE "```\n" MEANT, "a code fence", 1 },
		{ "```\n        ```\n" EXAMPLE "```\n" MEANT, "a code fence", 1 },
		{ "```\n<!--\n" EXAMPLE "```\n" MEANT "-->", "a code fence", 1 },
		{ MEANT "    ~~~\n" EXAMPLE, "a code fence", 1 },
		{ "```\nnever closed\n\n" EXAMPLE, "a code fence", 0 },
		{ "> Metric Increase:\n>     example\n" MEANT, "a block quote", 1 },
		{ "> You wrote:\n" EXAMPLE MEANT, "a block quote", 1 },
		{ ">>>\n\n" EXAMPLE ">>>\n" MEANT, "a block quote", 1 },
		{ "<blockquote>\n\n" EXAMPLE "</blockquote>\n" MEANT, "a block quote", 1 },
		{ "<pre lang=x>\n" EXAMPLE "</pre>\n" MEANT, "a <pre> element", 1 },
		{ "<PRE>\n" EXAMPLE "</PRE>\n" MEANT, "a <pre> element", 1 },
		{ "- > You wrote:\n" EXAMPLE MEANT, "a block quote", 1 },
		{ "Example:\n~~~~~~~~\n" EXAMPLE "~~~~~~~~\n" MEANT, "a code fence", 1 },
		{ "Write `<!--` so:\n```\n-->\n" EXAMPLE "```\n" MEANT, "a code fence", 1 },
		{ "Handle <!-- in the lexer\n\n" EXAMPLE "\n10 --> 12" MEANT, "an HTML comment", 1 },
		{ "<!--\n" EXAMPLE, "an HTML comment that is not closed", 0 },
	};
	(void)state;

	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_ALLOWANCES struct allowances set = { 0 };
		parse(&set, cases[i].text);
		assert_int_equal(set.all.count, cases[i].n_allowed);
		ARRAY_FOREACH(allowance, &set.all)
			assert_string_equal((*allowance)->test, "meant");
		assert_int_equal(set.problems.count, 1);
		assert_true(set.problems.items->is_quoted);
		assert_string_equal(set.problems.items->why, cases[i].stands_in);
	}
}

static void comments_and_what_only_looks_like_a_quotation_spare_the_block_after_them(void **state)
{
	static const char *const texts[] = {
		"<!--\n" EXAMPLE "-->" MEANT,
		"Fill this in. <!-- like so:\n" EXAMPLE "--> Thanks." MEANT,
		"<!-- one --> <!-- two\n" EXAMPLE "-->" MEANT,
		"<!--\n```\n-->" MEANT,
		"The lexer now skips <!-- too." MEANT,
		"```inline``` code" MEANT,
		"Note [Inlining]\n~~~~~~~~~~~~~~~~~\nText." MEANT,
		"Results\n~~~~~~~" MEANT,
		"    f(a + b);\n      ~~~^~~\n" MEANT,
		"> ghci> main\n-------------------------" MEANT,
		"<prefix> is gone" MEANT,
		"Résumé\n~~~~~~" MEANT,
		"-> slower\n10 > 5" MEANT,
	};
	(void)state;

	for (size_t i = 0; i < LENGTH(texts); i++) {
		AUTO_ALLOWANCES struct allowances set = { 0 };
		parse(&set, texts[i]);
		assert_int_equal(set.problems.count, 0);
		assert_int_equal(set.all.count, 1);
		assert_string_equal(set.all.items[0]->test, "meant");
	}
}

static void comment_among_the_names_makes_the_block_malformed(void **state)
{
	AUTO_ALLOWANCES struct allowances set = { 0 };
	(void)state;

	parse(&set, "Metric Increase: a <!--\n    b\n" EXAMPLE "-->\n");
	assert_int_equal(set.all.count, 0);
	assert_int_equal(set.problems.count, 1);
}

static void allowance_covers_only_the_steps_that_it_came_with(void **state)
{
	/* The commits at depths 4, 3 and 2 have the file. */
	const struct allow_source source = { "file", .added_after = 5, .removed = true, .removed_after = 2 };
	const struct allow_block block = { &source, .increase = true, .up_to = 0.1 };
	(void)state;

	assert_true(allow_covers(&block, (struct allow_step){ 5, 4, 0.1 }));
	assert_true(allow_covers(&block, (struct allow_step){ 9, 2, 0.1 }));
	assert_false(allow_covers(&block, (struct allow_step){ 6, 5, 0.1 }));
	assert_false(allow_covers(&block, (struct allow_step){ 4, 3, 0.1 }));
	assert_false(allow_covers(&block, (struct allow_step){ 5, 1, 0.1 }));
	assert_false(allow_covers(&block, (struct allow_step){ 5, ALLOW_NOW, 0.1 }));
	assert_false(allow_covers(&block, (struct allow_step){ 5, 4, 0.11 }));
	assert_false(allow_covers(&block, (struct allow_step){ 5, 4, -0.1 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read_back_exactly),
		cmocka_unit_test(any_block_is_read_or_reported),
		cmocka_unit_test(problem_names_its_line_and_spares_the_next_block),
		cmocka_unit_test(quoted_block_allows_nothing_and_is_reported),
		cmocka_unit_test(comments_and_what_only_looks_like_a_quotation_spare_the_block_after_them),
		cmocka_unit_test(comment_among_the_names_makes_the_block_malformed),
		cmocka_unit_test(allowance_covers_only_the_steps_that_it_came_with),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
