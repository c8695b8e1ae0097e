#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "config/config.h"
#include "seeded.h"
#include "util/cleanup.h"
#include "util/text.h"

static void parse(struct config *config, const char *text)
{
	struct diag diag;
	if (config_parse(config, "x.ini", text, strlen(text), &diag) < 0)
		fail_msg("%s", diag.cause);
}

static void assert_words(const string_list *list, const char *joined)
{
	AUTO_FREE char *line = text_shell_join(list->items);
	assert_string_equal(line, joined);
}

static void every_setting_is_read(void **state)
{
	(void)state;
	AUTO_CONFIG struct config config = { 0 };
	parse(&config,
	      "[settings]\nenv = ci-x86\ncounter = Exact\nevents = {cycles,instructions}:u\n"
	      "repeats = 3 ; enough\ntimeout = 2 min\nclean-env = yes\nkeep-env = HOME, TZ\njobs = 4\n"
	      "baseline-depth = 200\nstrict = off\nignore = decreases\ndrift = 2.5%\ndrift-span = 30\n"
	      "retry = 2\nremote = up-stream\nbuild = make; make tests\n");
	const struct config_settings *settings = &config.settings;

	assert_string_equal(settings->plan.env, "ci-x86");
	assert_string_equal(settings->plan.counter, "exact");
	assert_words(&settings->plan.events, "'{cycles,instructions}:u'");
	assert_int_equal(settings->plan.repeats, 3);
	assert_true(settings->plan.timeout_s == 120);
	assert_true(settings->plan.clean_env);
	assert_words(&settings->plan.keep_env, "HOME TZ");
	assert_int_equal(settings->plan.jobs, 4);
	assert_int_equal(settings->baseline_depth, 200);
	assert_false(settings->strict);
	assert_string_equal(settings->ignore, "decreases");
	assert_true(settings->drift_pct == 2.5);
	assert_int_equal(settings->drift_span, 30);
	assert_int_equal(settings->plan.retry, 2);
	assert_string_equal(settings->remote, "up-stream");
	assert_string_equal(settings->plan.build, "make; make tests");
}

static void windows_keep_their_order_and_lines(void **state)
{
	(void)state;
	AUTO_CONFIG struct config config = { 0 };
	parse(&config, "[window]\nwindow = 2%\n[window]\ntest = \"bug #12*\" # why\nway = O2\nenv = ci*\n"
		       "metric = instructions:u\nwindow = +1%,floor=5000 # loose\n");

	assert_int_equal(config.windows.count, 2);
	assert_null(config.windows.items[0].pattern.test);
	const struct config_window *second = &config.windows.items[1];
	assert_string_equal(second->pattern.test, "bug #12*");
	assert_string_equal(second->pattern.way, "O2");
	assert_string_equal(second->pattern.env, "ci*");
	assert_string_equal(second->pattern.metric, "instructions:u");
	assert_string_equal(second->spec, "+1%,floor=5000");
	assert_int_equal(second->line, 8);
}

static void tests_and_ways_are_read(void **state)
{
	(void)state;
	AUTO_CONFIG struct config config = { 0 };
	parse(&config,
	      "repeats = 5\ntimeout = 9\n"
	      "[test a::b[1]] ; comment\nsetup = mkdir -p out\ncompile = cc $FLAGS a.c\nrun = ./a.out\n"
	      "ways = normal fast\nvariable = A = \"x #y\"\nfolder = sub\ninput = in.txt\nexpect-exit = 3\n"
	      "repeats = 2\nregion = true\nrts = 1\nstat = rows=12 # fixed\nstat-size = binary = a.out\n"
	      "stat-command = lines=wc -l <a.c # kept\n"
	      "[test]\nname = plain\nrun = true\n"
	      "[way fast]\nflags = -O2 -g\nvariable = 'CC=clang'\nvariable = EMPTY=\n");

	const struct config_test *test = config_find_test(&config, "a::b[1]");
	assert_ptr_equal(test, &config.tests.items[0]);
	assert_string_equal(test->setup, "mkdir -p out");
	assert_string_equal(test->compile, "cc $FLAGS a.c");
	assert_string_equal(test->folder, "sub");
	assert_string_equal(test->plan.stdin_path, "in.txt");
	assert_words(&test->ways, "normal fast");
	assert_words(&test->variables, "'A=x #y'");
	assert_int_equal(test->plan.expect_exit, 3);
	assert_true(test->plan.region && test->plan.rts);

	AUTO_PLAN struct plan plan = { 0 };
	plan_inherit(&plan, &test->plan, PLAN_ANY);
	config_complete(&config, &plan);
	assert_int_equal(plan.repeats, 2);
	assert_true(plan.timeout_s == 9);
	assert_words(&plan.stat_values, "'rows=12'");
	assert_words(&plan.stat_sizes, "'binary=a.out'");
	assert_words(&plan.stat_commands, "'lines=wc -l <a.c # kept'");

	assert_words(&config_find_test(&config, "plain")->ways, "normal");
	assert_string_equal(config_find_way(&config, "fast")->flags, "-O2 -g");
	assert_words(&config_find_way(&config, "fast")->variables, "'CC=clang' 'EMPTY='");
	assert_null(config_find_way(&config, "slow"));
}

static void saved_any_way_it_reads_the_same(void **state)
{
	(void)state;
	static const char *const files[] = {
		"[test a]\nrun = x ; y # z\nexpect-exit = 1\n",
		"\xef\xbb\xbf[test a]\r\nrun = x ; y # z\r\n\r\nexpect-exit = 1",
		"[test a]\rrun = x ; y # z\rexpect-exit = 1\r",
		"  [ TEST  a ]  \n\tRun=x ; y # z  \n\t\tEXPECT_EXIT : 1\n",
		"# ends in \\\n[test]\nname = 'a'\n; b\nrun = x \\\r\n; y \\ \n# z\nexpect-exit = \"1\"\n",
	};
	for (size_t i = 0; i < LENGTH(files); i++) {
		AUTO_CONFIG struct config config = { 0 };
		parse(&config, files[i]);
		assert_string_equal(config.tests.items[0].name, "a");
		assert_string_equal(config.tests.items[0].run, "x ; y # z");
		assert_int_equal(config.tests.items[0].plan.expect_exit, 1);
	}
}

static void long_lines_and_names_are_whole(void **state)
{
	(void)state;
	AUTO_CONFIG struct config config = { 0 };
	AUTO_FREE char *text = text_printf("[test %04000d]\nrun = %0100000d\n", 1, 2);
	parse(&config, text);
	assert_int_equal(strlen(config.tests.items[0].name), 4000);
	assert_int_equal(strlen(config.tests.items[0].run), 100000);
	assert_true(text_ends_with(config.tests.items[0].run, "02"));
}

static void a_driver_gets_a_shell_only_if_it_needs_one(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "driver = meson test -C \"my build\" --suite=a", "meson test -C 'my build' --suite=a" },
		{ "driver = make && make check", "/bin/sh -c 'make && make check'" },
		{ "driver = ctest -j $(nproc)", "/bin/sh -c 'ctest -j $(nproc)'" },
		{ "driver = V=1 make check", "env 'V=1' make check" },
		{ "driver = V=$X make check", "/bin/sh -c 'V=$X make check'" },
		{ "driver = make \"check", "/bin/sh -c 'make \"check'" },
	};
	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_CONFIG struct config config = { 0 };
		parse(&config, cases[i][0]);
		assert_words(&config.settings.plan.driver, cases[i][1]);
	}
}

static const struct mistake {
	const char *text;
	const char *cause;
	const char *hint;
} mistakes[] = {
	{ "\nrepeets = 3", "x.ini:2: unknown key 'repeets' in [settings]", "'repeats'" },
	{ "[test a]\njobs = 3", ":2: unknown key 'jobs' in [test]", "belongs in a [settings]" },
	{ "db = /etc/x", ":1: unknown key 'db'" },
	{ "[windows]", ":1: unknown section [windows]", "mean [window]" },
	{ "[window parse]", ":1: [window] takes no name" },
	{ "[test a", ":1: '[test a' does not end with ']'" },
	{ "[test a] run = x", ":1: '[test a] run = x' does not end" },
	{ "counter = exat", ":1: 'counter' cannot be 'exat'", "mean 'exact'" },
	{ "strict = ture", "cannot be 'ture'", "mean 'true'" },
	{ "repeats = 0", "from 1 to 1000000, not '0'" },
	{ "repeats = 1.000", "not '1.000'" },
	{ "timeout = 1,5", "not '1,5'" },
	{ "timeout = 5 MB", "takes a time" },
	{ "drift = 0.03", "a percentage" },
	{ "env =", ":1: 'env' has no value" },
	{ "env = ci # ours", "'# ours' could be a comment or part of the value", "quotes" },
	{ "env = caf\xe9", ":1: the line is not UTF-8" },
	{ "env =\u00a0ci", ":1: the line holds a no-break space" },
	{ "build = \"make all\"", ":1: the whole command is in quotes", "remove the quotes" },
	{ "remote = ext::sh", "the name of a git remote" },
	{ "remote = --upload-pack", "the name of a git remote" },
	{ "remote = ..", "the name of a git remote" },
	{ "jobs = 1\n[settings]\nJOBS = 1", ":3: key 'jobs' was already given on line 1" },
	{ "[test a]\nname = b", ":2: key 'name' was already given on line 1" },
	{ "[test a]\nrun = x\n[test a]\nrun = y", ":3: test 'a' was already defined on line 1" },
	{ "[way a]\n[way a]", ":2: way 'a' was already defined on line 1" },
	{ "[way a b]", "holds a blank" },
	{ "[way a]\nvariable = A=1\nvariable = A=2", ":3: variable 'A' was already given on line 2" },
	{ "[way a]\nvariable = A", "takes NAME=VALUE" },
	{ "[test a]\nstat = n=1\nstat-size = n=f", ":3: statistic 'n' was already given" },
	{ "[test a]\nstat = n=1,200", "takes a number" },
	{ "[test a]\nways = fsat\nrun = x\n[way fast]", ":2: there is no [way fsat]", "'fast'" },
	{ "\n[test]\nrun = x\n", ":2: this [test] has no name" },
	{ "[test a]\nsetup = x\n[window]", ":1: test 'a' measures nothing" },
	{ "[test a]\ncompile = x\ninput = y", "no 'run' to read it" },
	{ "[window]\ntest = a", ":1: this [window] sets no window" },
	{ "[test a]\nrun = x\n    more", ":3: expected KEY = VALUE", "'\\'" },
	{ "[test a]\nrun = x \\\n", ":2: no line follows" },
};

static void mistakes_are_named_with_their_line(void **state)
{
	(void)state;
	for (const struct mistake *mistake = mistakes; mistake < mistakes + LENGTH(mistakes); mistake++) {
		AUTO_CONFIG struct config config = { 0 };
		struct diag diag = { "accepted" };
		int result = config_parse(&config, "x.ini", mistake->text, strlen(mistake->text), &diag);
		if (result != -EINVAL || !strstr(diag.cause, mistake->cause) ||
		    !strstr(diag.hint, mistake->hint ?: ""))
			fail_msg("%s\ngave: %s\nhint: %s", mistake->text, diag.cause, diag.hint);
	}
}

static void binary_and_oversized_files_are_refused(void **state)
{
	(void)state;
	AUTO_CONFIG struct config config = { 0 };
	struct diag diag;

	assert_int_equal(config_parse(&config, "x.ini", "", CONFIG_MAX_BYTES + 1, &diag), -EFBIG);
	assert_string_equal(diag.cause, "'x.ini' is over the limit of 16 MiB");
	assert_int_equal(config_parse(&config, "x.ini", "\nenv=a\0b", 8, &diag), -EINVAL);
	assert_string_equal(diag.cause, "x.ini:2: the line holds a NUL byte");
}

static void fifty_thousand_tests_are_all_found(void **state)
{
	(void)state;
	enum {
		TESTS = 50000
	};
	AUTO_CONFIG struct config config = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	for (int i = 0; i < TESTS; i++)
		fprintf(out, "[way w%d]\n[test t%d]\nrun = echo %d\nways = w%d\n", i, i, i, i);
	fclose(out);

	parse(&config, text);
	assert_int_equal(config.tests.count, TESTS);
	assert_string_equal(config_find_test(&config, "t49999")->run, "echo 49999");
}

static void random_files_are_read_or_refused_by_line(void **state)
{
	(void)state;
	static const char *const pieces[] = {
		"\n",      "\n",        "\n[test a]\n", "\n[way",       "\n[window]", "]",
		" ",       "=",         "\\",           "\"",           "'",          " #",
		"\r",      "1",         "normal",       "\xef\xbb\xbf", "\nrun=",     "\nways=",
		"\nstat=", "\ndriver=", "\nvariable=",  "\nkeep-env=",  "\ntimeout=", ",",
	};
	struct seeded random = seeded_from(1);

	for (int round = 0; round < 50000; round++) {
		char text[256] = "";
		char *end = text;
		for (int left = round % 16; left > 0; left--)
			end = stpcpy(end, pieces[nrand48(random.state) % LENGTH(pieces)]);

		AUTO_CONFIG struct config config = { 0 };
		struct diag diag;
		if (config_parse(&config, "x.ini", text, end - text, &diag) < 0) {
			assert_in_range(strtol(diag.cause + strlen("x.ini:"), NULL, 10), 1, end - text);
			continue;
		}
		ARRAY_FOREACH(test, &config.tests)
			assert_true(test->name && test->ways.count > 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_setting_is_read),
		cmocka_unit_test(windows_keep_their_order_and_lines),
		cmocka_unit_test(tests_and_ways_are_read),
		cmocka_unit_test(saved_any_way_it_reads_the_same),
		cmocka_unit_test(long_lines_and_names_are_whole),
		cmocka_unit_test(a_driver_gets_a_shell_only_if_it_needs_one),
		cmocka_unit_test(mistakes_are_named_with_their_line),
		cmocka_unit_test(binary_and_oversized_files_are_refused),
		cmocka_unit_test(fifty_thousand_tests_are_all_found),
		cmocka_unit_test(random_files_are_read_or_refused_by_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
