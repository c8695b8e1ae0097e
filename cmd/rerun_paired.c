/* rerun_paired.c: times the chosen test at one commit against another, for bisect and explain. Such a timing
 * is not stored, since it is not against the commit's base. The older side stays built from one call to the
 * next. */
#include <math.h>

#include "model/paired.h"
#include "rerun.h"
#include "stats/ratio.h"
#include "timing/timing.h"
#include "util/text.h"

static int take_ratio(void *context, const struct run *run, struct diag *diag)
{
	const struct rerun *rerun = context;
	AUTO_ARENA struct arena arena = { 0 };
	struct paired_tags tags = paired_tags_of(&(struct conditions){ .machine = run->machine }, &arena);

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		if (!text_equal(reading->metric, rerun->metric))
			continue;
		if (reading->n_samples == 0)
			return diag_fail(diag, -ENOEXEC, NULL, "%s", reading->why);
		struct ratio_estimate ratio = ratio_estimate(reading->samples, reading->n_samples);
		struct ratio_range interval = ratio_interval(&ratio);
		rerun->paired->base_ns = paired_base_ns(&tags, reading->metric);
		rerun->paired->ratio = exp(ratio.centre);
		rerun->paired->error = (interval.high - interval.low) / 4;
	}
	return 0;
}

/* The user's own files are timed in a fresh copy, as under gate. */
static int break_down(struct rerunner *rerunner, const struct rerun *rerun, const struct plan *plan,
		      struct timed_checkouts checkouts, struct diag *diag)
{
	const struct chosen_test *chosen = &rerunner->chosen;
	AUTO_CHECKOUT struct checkout copy = { 0 };
	struct rename rename = { chosen->former_name, chosen->series.test };

	if (!rerun->at) {
		TRY(checkout_open_copy(&copy, &rerunner->project, diag));
		checkouts.sides[SIDE_AFTER] = &copy;
	}
	if (chosen->former_name && text_equal(rerun->paired->against->commit, chosen->baseline))
		checkouts.renames = (rename_list){ &rename, 1 };
	const struct timing_request request = { plan, plan->budget_s, .breakdown = rerun->paired->breakdown };
	return timing_suite(&request, &checkouts, diag);
}

int rerunner_time(struct rerunner *rerunner, const struct rerun *rerun, const struct plan *plan,
		  struct timed_checkouts checkouts, struct diag *diag)
{
	AUTO(window_rules_free) struct window_rules windows = { 0 };
	char spec[NUMBER_TEXT_MAX];

	if (!rerunner->older.project)
		TRY(checkout_open(&rerunner->older, &rerunner->project, rerun->paired->against, diag));
	checkouts.sides[SIDE_BEFORE] = &rerunner->older;
	if (rerun->paired->breakdown)
		return break_down(rerunner, rerun, plan, checkouts, diag);

	snprintf(spec, sizeof(spec), "%.2f%%", 100 * rerun->paired->threshold);
	TRY(window_rules_add(&windows, &(struct series){ 0 }, "always", diag));
	TRY(window_rules_add(&windows, &(struct series){ .metric = rerun->metric }, spec, diag));

	const struct timing_request request = { plan,
						plan->budget_s > 0 ? plan->budget_s
								   : rerunner->config.settings.plan.budget_s,
						&windows,
						rerun->paired->against->commit,
						{ take_ratio, (void *)rerun } };
	TRY(timing_suite(&request, &checkouts, diag));
	return rerun->paired->ratio > 0
		       ? 0
		       : diag_fail(diag, -ENOEXEC, NULL, "the good end has no such test to time against");
}
