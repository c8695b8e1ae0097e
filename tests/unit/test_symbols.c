/* test_symbols.c: the names that come of a runtime's map, in the forms that several versions write, and the
 * tidying of names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "symbols/symbols.h"
#include "symbols/tidy.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

/* What a map says of the address 0x1008. */
static struct source_line look_up(const char *map, struct arena *arena)
{
	AUTO_SCRATCH char *folder = NULL;
	struct diag diag;
	assert_int_equal(file_make_scratch(&folder, &diag), 0);
	FILE *out = fopen(arena_printf(arena, "%s/perf-7.map", folder), "we");
	fputs(map, out);
	assert_int_equal(file_close(&out, "map", &diag), 0);

	struct symbols_request request = {
		.pid = 7, .folder = folder, .offsets = &(uint64_t){ 0x1008 }, .count = 1
	};
	struct symbol symbol = { 0 };
	assert_int_equal(symbols_resolve(&request, &symbol, arena, &diag), 0);
	return symbol.function;
}

static void a_name_has_no_tier_and_no_address(void **state)
{
	static const struct {
		const char *description, *name, *file;
		int line;
	} cases[] = {
		{ "JS:*hot /no where/a.js:3:13", "hot", "/no where/a.js", 3 },
		{ "JS:+'get x file:///no%20where/a.mjs:2:15", "get x", "/no where/a.mjs", 2 },
		{ "JS:o* /no/a.js:1:1", "(top level)", "/no/a.js", 1 },
		{ "JS:^ node:internal/util:9:4", "(anonymous)", "node:internal/util", 9 },
		{ "LazyCompile:~open node:fs:5:1", "open", "node:fs", 5 },
		{ "RegExp:a.(b c)", "RegExp:a.(b c)" },
		{ "int shop.Cart.fill(int, long)", "shop.Cart.fill(int, long)" },
		{ "int W$$Lambda$14/0x00007fc9e8000a08.apply(int)", "W$$Lambda.apply(int)" },
		{ "void W$$Lambda/0x0000000801001000.run()", "W$$Lambda.run()" },
		{ "StubRoutines (1)", "StubRoutines (1)" },
	};
	AUTO_ARENA struct arena arena = { 0 };

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct source_line found =
			look_up(arena_printf(&arena, "1000 10 %s\n", cases[i].description), &arena);
		assert_string_equal(found.function, cases[i].name);
		assert_string_equal(found.file ?: "", cases[i].file ?: "");
		assert_int_equal(found.line, cases[i].line);
	}
}

static void the_last_whole_line_has_an_address(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };

	(void)state;
	assert_string_equal(look_up("1000 10 old\nno line\n0x1004 0x8 new\n1000 10 cut sho", &arena).function,
			    "new");
	assert_null(look_up("1000 8 before\n1009 8 after\n", &arena).function);
}

static void only_a_compilers_ending_is_cut(void **state)
{
	(void)state;
	assert_string_equal(symbols_tidy_name((char[]){ "parse.isra.0.cold" }), "parse");
	assert_string_equal(symbols_tidy_name((char[]){ "a::b::h0123456789abcdef" }), "a::b");
	assert_string_equal(symbols_tidy_name((char[]){ "main.coldStart" }), "main.coldStart");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_has_no_tier_and_no_address),
		cmocka_unit_test(the_last_whole_line_has_an_address),
		cmocka_unit_test(only_a_compilers_ending_is_cut),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
