/* gate.c: perfward gate, which is the other jobs in a row: measure, measure the baseline, judge, confirm. */
#include "counter/counter.h"
#include "process/interrupt.h"
#include "run/run.h"
#include "sharing.h"
#include "suite/retry.h"
#include "util/cleanup.h"
#include "util/text.h"

struct arguments {
	struct suite_options suite;
	const char *against;
	const char *at;
	const char *retry; /* text, so that 0 overrides perfward.ini too */
	struct check_options check;
	struct check_outputs outputs;
	struct project_options project;
	struct sharing sharing;
};

#define FIELD(name) OPTION_FIELD(struct arguments, name)

static const struct option_spec options[] = {
	{ "against", 0, "REV", "build and measure REV in a scratch worktree, and judge against it",
	  FIELD(against) },
	{ "at", 0, "REV", "only build and measure REV in a scratch worktree; judge nothing", FIELD(at) },
	{ "build", 0, "COMMAND", "the shell command that builds a checkout, run before the tests",
	  FIELD(suite.build) },
	{ "test", 't', "GLOB", "measure only these tests", FIELD(suite.tests) },
	{ "way", 'w', "WAY", "only these ways of perfward.ini; with a command, the name of its way",
	  FIELD(suite.ways), .env = "PERFWARD_WAY" },
	{ "shard", 0, "I/N", "measure the Ith of N parts of the suite", FIELD(suite.shard) },
	{ "jobs", 'j', "N", "run N tests of perfward.ini at once (1)", FIELD(suite.jobs), .least = 1,
	  .most = 1024 },
	{ "retry", 0, "N", "measure what fails a window N more times, and judge by the median",
	  FIELD(retry) },
	{ "env", 0, "ENV", "the kind of machine and toolchain (TEST_ENV, else local)", FIELD(suite.env),
	  .env = "PERFWARD_ENV" },
	{ "counter", 0, "COUNTER", "what counts (auto)", FIELD(suite.counter), .env = "PERFWARD_COUNTER",
	  .choices = COUNTER_CHOICES },
	{ "events", 'e', "EVENTS", "what to count, as for perf", FIELD(suite.events),
	  .env = "PERFWARD_EVENTS" },
	{ "repeat", 'r', "N", "run each test of perfward.ini N times", FIELD(suite.repeats), .least = 1 },
	{ "region", 0, NULL, "count only between each test's own enable and disable", FIELD(suite.region) },
	{ "stats", 0, NULL, "give a driver's tests $PERFWARD_STATS to write NAME=VALUE lines to",
	  FIELD(suite.stats_file) },
	{ "clean-env", 0, NULL, "give the tests a small fixed environment", FIELD(suite.clean_env),
	  .env = "PERFWARD_CLEAN_ENV" },
	{ "keep-env", 0, "NAME", "a variable that --clean-env lets through", FIELD(suite.keep_env) },
	{ "timeout-scale", 0, "X", "multiply timeouts by X when tests run under Valgrind (10)",
	  FIELD(suite.timeout_scale) },
	{ 0 },
};

static int open_suite(struct suite *suite, struct project *project, const struct config *config,
		      struct arguments *arguments, const char *const *driver, struct diag *diag)
{
	arguments->suite.verbose = arguments->outputs.verbose;
	arguments->suite.spare_stdout = check_prints_document(&arguments->outputs);
	TRY(suite_open(suite, project, config, &arguments->suite, driver, diag));

	const char *counter;
	AUTO_ARRAY string_list events = { 0 };
	struct run_options run = { .counter = arguments->suite.counter ?: config->settings.measuring.counter,
				   .events = arguments->suite.events };
	if (run.events.count == 0 && config->settings.measuring.events) {
		string_list_add(&events, config->settings.measuring.events);
		run.events = events;
	}
	TRY(run_choose_counter(&run, &counter, diag));
	suite->slowed = !text_equal(counter, "perf") && !text_equal(counter, "native");
	return 0;
}

static int judge(const struct suite *suite, const struct arguments *arguments, const char *env,
		 struct judgement *judgement, struct diag *diag)
{
	const string_list *ways = &suite->options.ways;
	const char *way = ways->count == 1 ? ways->items[0] : NULL;
	bool is_glob = way && !suite->driver && !config_find_way(suite->config, way);
	struct check_selection selection = {
		.tests = suite->options.tests.items,
		.env = env,
		.way = is_glob ? NULL : way,
		.measured_only = suite_is_partial(suite),
	};
	judgement_free(judgement);
	TRY(sharing_deepen(&arguments->sharing, suite->project, &arguments->check, &selection, diag));
	return check_judge(suite->project, &arguments->check, &selection, judgement, diag);
}

static int count_retries(const char *given, const struct config *config, struct diag *diag)
{
	quantity count = config->settings.retry;
	if (given && (number_parse(given, &count) < 0 || !number_is_whole(count) || count < 0 ||
		      count > CONFIG_RETRY_MAX))
		return diag_fail(diag, -EINVAL, NULL, "--retry: '%s' is not a whole number from 0 to %d",
				 given, CONFIG_RETRY_MAX);
	return (int)count;
}

static int judge_and_confirm(const struct suite *suite, const struct arguments *arguments, const char *env,
			     int retries, struct diag *diag)
{
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	bool retried;

	TRY(judge(suite, arguments, env, &judgement, diag));
	int failed = suite_retry(suite, &judgement, retries, &retried, diag);
	TRY(failed);
	if (retried)
		TRY(judge(suite, arguments, env, &judgement, diag));
	TRY(check_publish(&judgement, &arguments->outputs, stdout, diag));
	return check_conclude(&judgement, diag) ?: failed;
}

static int gate(struct arguments *arguments, const char *const *driver, struct diag *diag)
{
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO(suite_close) struct suite suite = { 0 };
	struct revision other = { 0 };

	if (arguments->at && arguments->against)
		return diag_fail(diag, -EINVAL, NULL, "--at and --against cannot be used together");
	TRY(project_open(&project, &arguments->project, diag));
	TRY(config_load(&config, &arguments->check.config, project.root, diag));
	int retries = count_retries(arguments->retry, &config, diag);
	TRY(retries);
	TRY(open_suite(&suite, &project, &config, arguments, driver, diag));
	const char *rev = arguments->at ?: arguments->against ?: arguments->check.baseline;
	TRY(sharing_pull(&arguments->sharing, &project, &arguments->check.config, rev, diag));
	if (arguments->at || arguments->against)
		TRY(project_resolve(&project, rev, &other, diag));
	if (arguments->at) {
		int failed = suite_measure(&suite, &(struct suite_round){ .at = &other }, diag);
		TRY(failed);
		return sharing_push(&arguments->sharing, &project, failed, diag);
	}

	arguments->check.baseline = other.commit ?: arguments->check.baseline;
	TRY(check_validate(&project, &arguments->check, &arguments->outputs, diag));
	bool other_env = false;
	int failed = suite_measure(&suite, &(struct suite_round){ .ret_other_env = &other_env }, diag);
	TRY(failed);
	/* Other machines' runs are theirs to judge, but nothing that this command measured may go unjudged.
	 */
	const char *env = other_env ? NULL : suite.options.env;
	if (arguments->against && !failed)
		TRY(suite_measure_baseline(&suite, &other, env, diag));

	int verdict = judge_and_confirm(&suite, arguments, env, retries, diag);
	TRY(interrupt_check(diag));
	if (failed && verdict < 0)
		diag_print(diag);
	if (failed)
		diag_warn(NULL, "the gate fails because a test did");
	return sharing_push(&arguments->sharing, &project, failed ? EXIT_VERDICT : verdict, diag);
}

static int gate_main(void *arguments, const char *const *driver, struct diag *diag)
{
	interrupt_defer();
	int result = gate(arguments, driver, diag);
	interrupt_resume();
	return result;
}

const struct verb verb_gate = {
	.name = "gate",
	.operands = "[-- DRIVER…]",
	.summary = "run a test suite with every test measured, then check",
	.description = "Wraps the tests of meson test, ctest, automake's make check and cargo test.\n"
		       "Under any other command it collects the 'perfward run' calls made inside. With\n"
		       "no command it runs the driver or the tests of perfward.ini.\n"
		       "\n"
		       "Exits with 0 for a pass, 1 when a test or a verdict fails, and 125 when it\n"
		       "cannot judge, as when no test was measured or --pull failed.\n",
	.examples = "perfward gate -- meson test -C build\n"
		    "perfward gate --against origin/main -- cargo test --release\n"
		    "perfward gate -j 4 --shard 2/8 --retry 2 --pull --push\n",
	.groups = {
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ pull_option_specs, offsetof(struct arguments, sharing) },
		{ push_option_specs, offsetof(struct arguments, sharing) },
		{ ghc_option_specs, offsetof(struct arguments, sharing.to) },
		{ output_option_specs, offsetof(struct arguments, outputs) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ commit_option_specs, offsetof(struct arguments, project) },
		{ store_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.most_operands = OPERANDS_ANY,
	.takes_command = true,
	.main = gate_main,
};
