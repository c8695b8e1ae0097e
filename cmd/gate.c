/* gate.c: `perfward gate`, which puts the other jobs in a row. It measures a suite in the user's checkout,
 * judges that, measures the base if the store cannot stand in for it, confirms any failure, and reports. */
#include "gate.h"

#include "checkout/stale.h"
#include "process/interrupt.h"
#include "util/text.h"

struct arguments {
	struct plan plan;
	const char *against;
	const char *at;
	bool must_gate;
	struct check_options check;
	struct check_outputs outputs;
	struct project_options project;
	struct sharing sharing;
};

#define FIELD(name) OPTION_FIELD(struct arguments, name)

static const struct option_spec options[] = {
	{ "against", 0, "REV", "build and measure the merge base with REV, and judge against it",
	  FIELD(against) },
	{ "at", 0, "REV",
	  "only build and measure REV, or each commit of A..B that lacks its runs; judge nothing",
	  FIELD(at) },
	{ "must-gate", 0, NULL, "it is an error if nothing measured is under a window that can fail",
	  FIELD(must_gate) },
	{ 0 },
};

void gate_free(struct gate *gate)
{
	plan_free(&gate->completed);
	keyset_free(&gate->untimed);
	recording_free(&gate->recording);
	checkout_close(&gate->of_base);
	checkout_close(&gate->copy);
	checkout_close(&gate->checkout);
	array_free(&gate->rejected_retries);
	judgement_free(&gate->remarks);
}

/* Only the gate's own runs are judged. Where they share an env, or the one way that was asked for, the series
 * of other envs and ways are not missed either. */
int gate_judge(struct gate *gate, struct judgement *judgement, struct diag *diag)
{
	const struct check_selection selection = {
		.tests = gate->plan->tests.items,
		.env = gate->recording.env,
		.way = gate->plan->ways.count == 1 ? gate->recording.way : NULL,
		.measured_only = !suite_is_whole(gate->plan, gate->context.config),
		.expects_pairs = gate->is_paired,
		.untimed = &gate->untimed,
		.runs = &gate->recording.ids,
		.rejected_retries = &gate->rejected_retries,
	};
	judgement_free(judgement);
	TRY(sharing_deepen(gate->sharing, gate->project, gate->check, &selection, diag));
	return check_judge(gate->project, gate->check, &selection, judgement, diag);
}

/* --against asks for a comparison, so passing with every series new would be a lie. */
static int refuse_uncompared(const struct gate *gate, const struct judgement *judgement, struct diag *diag)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (result->baseline_commit && result->verdict != VERDICT_MISSING)
			return 0;
	if (*gate->base_failure.cause) {
		*diag = gate->base_failure;
		return -ENOEXEC;
	}
	return diag_fail(
		diag, -ENODATA,
		"--verbose shows why; a fresh checkout has no untracked files, so --build must make them",
		"no test could be measured at %.*s, so there is nothing to compare with",
		GIT_SHOWN(gate->base.commit));
}

/* Looks for the signs of a stale build that only the base can give. */
static void suspect_more(struct gate *gate, const struct judgement *judgement)
{
	const struct kept_defaults *defaults = &gate->recording.result.defaults;
	const char *changed = checkout_suspect_defaults(&gate->checkout, judgement->base, defaults);
	if (changed && defaults->kind->reach_a_copy)
		judgement_warn(&gate->remarks, "stale-build",
			       "remove the build folder, and configure it again",
			       "the tests may come from a stale build: %s", changed);
	else
		gate->suspicion = gate->suspicion ?: changed;

	ARRAY_FOREACH(result, &judgement->results)
		if (!gate->suspicion && result->gated && result->needs_fresh_build &&
		    gate->checkout.leftovers.count > 0)
			gate->suspicion =
				"when the baseline was measured, a fresh build gave other counts than the one at hand";
}

/* Returns 0, or 1 if a test failed when it was measured again. The base is not worth a build once a test has
 * failed. */
static int judge_and_confirm(struct gate *gate, bool has_failed, struct judgement *judgement,
			     struct diag *diag)
{
	const struct plan *completed = &gate->completed;
	const char *when = gate->plan->measure_base
				   ?: gate->needs_comparison ? "always"
							     : completed->measure_base;
	gate->always_measures = text_equal(when, "always");

	TRY(gate_judge(gate, judgement, diag));
	suspect_more(gate, judgement);
	if (!has_failed && !text_equal(when, "never") && gate->project->git) {
		TRY(gate_measure_base(gate, judgement, diag));
		TRY(gate_rematch(gate, judgement, completed->retry, diag));
	}
	if (!has_failed && gate->needs_comparison)
		TRY(refuse_uncompared(gate, judgement, diag));

	size_t n_runs = gate->recording.ids.keys.count;
	int failed = gate_retry(gate, judgement, completed->retry, diag);
	TRY(failed);
	if (completed->paired && !has_failed && !failed)
		TRY(gate_compare_time(gate, judgement, diag));
	if (gate->is_paired || gate->recording.ids.keys.count > n_runs || gate->rejected_retries.count > 0)
		TRY(gate_judge(gate, judgement, diag));
	if (gate->base.is_request && !gate->needs_comparison)
		TRY(check_carry_allowances(gate->project, gate->check, judgement, diag));
	if (completed->explain && !has_failed && !failed)
		TRY(gate_explain(gate, judgement, diag));
	return failed;
}

static int refuse_ungated(const struct judgement *judgement, struct diag *diag)
{
	ARRAY_FOREACH(notice, &judgement->notices)
		if (text_equal(notice->kind, "nothing-gated"))
			return diag_fail(diag, -ENODATA, notice->hint, "--must-gate: %s", notice->text);
	return 0;
}

/* A report that is read elsewhere, as comment does, has no exit status beside it. */
static const char *find_trouble(const struct gate *gate, const struct judgement *judgement, bool test_failed,
				bool must_gate)
{
	struct diag ignored;
	if (test_failed)
		return "a test failed";
	if (*gate->timing_failure.cause)
		return gate->timing_failure.cause;
	return must_gate && refuse_ungated(judgement, &ignored) < 0 ? "nothing was held to a window" : NULL;
}

static int judge_and_report(struct gate *gate, const struct arguments *arguments, bool has_failed,
			    struct diag *diag)
{
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	const struct suite_result own = gate->recording.result;
	int failed = 0;

	gate->suspicion = checkout_suspect_stale(&gate->checkout, &gate->recording.commands);
	if (own.is_empty_shard) {
		judgement = (struct judgement){ gate->project->revision.commit,
						gate->project->revision.changes, .pass = true };
		judgement_remark(&judgement, "empty-shard", NULL,
				 "shard %s has no test: the other shards have them all", gate->plan->shard);
	} else {
		TRY(failed = judge_and_confirm(gate, has_failed, &judgement, diag));
	}
	const char *stale = *own.stale_build.cause ? own.stale_build.cause : gate->suspicion;
	if (stale)
		TRY(recording_mark_stale(&gate->recording, diag));
	if (stale && !gate->copy_is_judged)
		judgement_warn(&judgement, "stale-build",
			       "build from scratch before the gate, or give a command for that with --build",
			       "the tests may come from a stale build: %s", stale);
	gate_drop_advice_to_time(gate, &judgement);
	ARRAY_FOREACH(notice, &gate->remarks.notices)
		judgement_notice(&judgement, notice->warning, notice->kind, notice->hint, "%s", notice->text);
	judgement.shard = gate->plan->shard;
	judgement.trouble = find_trouble(gate, &judgement, has_failed || failed, arguments->must_gate);

	TRY(check_publish(&judgement, &arguments->outputs, stdout, diag));
	int verdict = check_conclude(&judgement, diag) ?: failed;
	if (verdict == 0 && *gate->timing_failure.cause) {
		*diag = gate->timing_failure;
		return -ENODATA;
	}
	return verdict == 0 && arguments->must_gate ? refuse_ungated(&judgement, diag) : verdict;
}

/* Outside git, --against names a label, as --baseline does. */
static int prepare_judging(struct gate *gate, struct arguments *arguments, struct diag *diag)
{
	struct project *project = gate->project;
	struct base_request request = { .against = project->git ? arguments->against : NULL,
					.fetch = BASE_FETCH_IN_CI };
	if (arguments->against)
		arguments->check.baseline = project->git ? NULL : arguments->against;
	TRY(check_validate(project, &arguments->check, &arguments->outputs, diag));
	return sharing_find_base(&arguments->sharing, project, &arguments->check, request, &gate->base, diag);
}

static int gate_main(void *untyped, const char *const *driver, struct diag *diag)
{
	struct arguments *arguments = untyped;
	struct plan *plan = &arguments->plan;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO(gate_free)
	struct gate gate = {
		.project = &project,
		.plan = plan,
		.check = &arguments->check,
		.sharing = &arguments->sharing,
		.needs_comparison = arguments->against,
		.context = { .config = &config,
			     .output = arguments->at ? SUITE_OUTPUT_ON_ERROR : SUITE_OUTPUT_LIVE,
			     .verbose = arguments->outputs.verbose,
			     .spare_stdout = check_prints_document(&arguments->outputs) },
		.recording = { .project = &project, .recipe = plan },
	};

	if (arguments->at && arguments->against)
		return diag_fail(diag, -EINVAL, NULL, "--at and --against cannot be used together");
	TRY(project_open(&project, &arguments->project, diag));
	TRY(config_load(&config, &arguments->check.config, project.root, diag));
	string_list_extend(&plan->driver, driver);
	plan->folder = project_folder(&project);
	TRY(suite_validate(plan, &config, diag));
	plan_inherit(&gate.completed, plan, PLAN_ANY);
	config_complete(&config, &gate.completed);
	if (*driver && config.tests.count > 0)
		diag_warn("without a command, gate runs the file's driver and its tests",
			  "the command takes the place of the [test] sections of %s, which are not run",
			  config.path);

	TRY(project_revision(&project, diag));
	TRY(gate_fit_full(&gate, arguments->at, diag));
	gate.manner = gate.recording.manner =
		suite_manner(&gate.completed, &config, &project, &project.arena);
	const char *rev = arguments->at ? NULL : arguments->against ?: arguments->check.baseline;
	TRY(sharing_pull(&arguments->sharing, &project, &arguments->check.config, rev, diag));
	if (arguments->at)
		return gate_fill_history(&gate, arguments->at, diag);
	TRY(prepare_judging(&gate, arguments, diag));

	TRY(checkout_open(&gate.checkout, &project, NULL, diag));
	stage_begin("Measuring your checkout");
	int failed = gate_measure_first(&gate, &gate.recording, &gate.checkout, diag);
	stage_end();
	TRY(failed);

	int verdict = check_hold_allow_files(&arguments->check, &project.arena, diag)
			      ?: judge_and_report(&gate, arguments, failed, diag);
	TRY(interrupt_check(diag));
	if (failed && verdict < 0)
		diag_print(diag);
	if (failed)
		diag_warn(NULL, "the gate fails because a test did");
	return sharing_push(&arguments->sharing, &project, failed ? EXIT_VERDICT : verdict, diag);
}

const struct verb verb_gate = {
	.name = "gate",
	.operands = "[-- DRIVER…]",
	.summary = "run a test suite with every test measured, then check",
	.description = "Wraps the tests of meson test, ctest, make check, cargo test, cargo bench,\n"
		       "cargo nextest run, go test, pytest, node --test and JUnit's console launcher.\n"
		       "Under any other command it collects the 'perfward run' calls made inside. With\n"
		       "no command it runs the driver and the tests of perfward.ini.\n"
		       "\n"
		       "A branch is judged against its merge base. If the store has no run of that under\n"
		       "the same conditions, gate builds and measures it in a scratch worktree.\n"
		       "--full measures all that can be measured here, and explains each failure.\n"
		       "Without it or --paired, time is not compared.\n"
		       "\n"
		       "Exits with 0 for a pass, 1 when a test or a verdict fails, and 125 when it\n"
		       "cannot judge, as when no test was measured or --pull failed.\n",
	.examples = "perfward gate --full -- meson test -C build\n"
"perfward gate --full --at v1.0..main --push\n"
		    "perfward gate --against origin/main -- cargo test --release\n"
		    "perfward gate --paired --budget 120 -- ctest --test-dir build\n"
		    "perfward gate -j 4 --shard 2/8 --retry 2 --pull --push\n",
	.groups = {
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ pull_option_specs, offsetof(struct arguments, sharing) },
		{ push_option_specs, offsetof(struct arguments, sharing) },
		{ ghc_option_specs, offsetof(struct arguments, sharing.to) },
		{ output_option_specs, offsetof(struct arguments, outputs) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.plan_use = PLAN_GATE,
	.plan_offset = offsetof(struct arguments, plan),
	.arguments_size = sizeof(struct arguments),
	.takes_command = true,
	.defers_interrupts = true,
	.main = gate_main,
};
