/* Measuring a suite with a real git and real wrappers: two checkouts at once, and no store. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "process/interrupt.h"
#include "suite/suite.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

/* Two commits, whose one test reports the number that the build has copied. Each build leaves a line in a
 * log. */
static const char make_repository[] =
	"set -e; git init -q; git config user.name t; git config user.email t@example.invalid\n"
	"printf 'build = cp n built; echo >> %s/builds\\n[test t]\\nstat-command = n=cat built\\n' \"$PWD\" > perfward.ini\n"
	"for n in 1 2; do echo $n > n; git add .; git commit -qm $n; done";

struct seen {
	const char *commit;
	quantity n;
};

static int look(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	for (size_t i = 0; i < run->n_readings; i++)
		if (text_equal(run->readings[i].metric, "runtime/n"))
			*(struct seen *)context =
				(struct seen){ run->revision.commit, run->readings[i].samples[0] };
	return 0;
}

#define OK(call)                                    \
	do {                                        \
		if ((call) < 0)                     \
			fail_msg("%s", diag.cause); \
	} while (0)

static void two_checkouts_are_measured_in_turn_and_built_once(void **state)
{
	(void)state;
	struct diag diag;
	AUTO_SCRATCH char *folder = NULL;
	AUTO_FREE char *perfward = realpath(getenv("TEST_PERFWARD") ?: "build/perfward", NULL);
	OK(file_make_scratch(&folder, &diag));
	assert_int_equal(chdir(folder), 0);
	const struct spawn script = { .argv = WORDS("sh", "-c", make_repository),
				      .env = WORDS(GIT_FORGET_REPOSITORY, "GIT_CONFIG_GLOBAL=/dev/null") };
	assert_int_equal(spawn_run(&script, &diag), 0);

	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO_CHECKOUT struct checkout older = { 0 };
	AUTO_CHECKOUT struct checkout newer = { 0 };
	struct revision commits[2];
	OK(project_open(&project, &(struct project_options){ 0 }, &diag));
	OK(config_load(&config, NULL, project.root, &diag));
	OK(project_resolve(&project, "HEAD~", &commits[0], &diag));
	OK(project_resolve(&project, "HEAD", &commits[1], &diag));
	OK(checkout_open(&older, &project, &commits[0], &diag));
	OK(checkout_open(&newer, &project, &commits[1], &diag));

	struct seen seen = { 0 };
	const struct suite_context context = {
		&config, perfward, { look, &seen }, .output = SUITE_OUTPUT_ON_FAILURE
	};
	char **variables = environ;
	interrupt_defer();
	for (int turn = 0; turn < 4; turn++) {
		struct suite_result result;
		OK(suite_measure(turn % 2 ? &newer : &older, &(struct plan){ .counter = "native" }, &context,
				 &result, &diag));
		assert_false(result.failed);
		assert_string_equal(seen.commit, commits[turn % 2].commit);
		assert_true(seen.n == turn % 2 + 1);
	}

	AUTO_FREE char *builds = NULL;
	OK(file_read("builds", 100, &builds, NULL, &diag));
	assert_string_equal(builds, "\n\n");
	assert_int_equal(access(project.store_path, F_OK), -1);
	assert_ptr_equal(environ, variables);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		two_checkouts_are_measured_in_turn_and_built_once) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
