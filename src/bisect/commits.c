/* commits.c: further measurements of a commit are stored as attempts of the run that it has, so they are
 * pooled into its value as retries are. After each measurement the values are read from the store again,
 * since other commits with that tree now borrow the new runs. */
#include "bisect/commits.h"

#include <math.h>
#include <string.h>

#include "baseline/unsteady.h"
#include "model/paired.h"
#include "model/unit.h"
#include "model/verdict.h"
#include "stats/basic.h"
#include "util/text.h"

/* Other options may build what these could not. */
static char *skipped_key(const struct bisect_commits *commits)
{
	return text_printf("bisect\t%s%s", commits->chosen->options, commits->chosen->driver);
}

int commits_remember_skipped(const struct bisect_commits *commits, bool forget, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	AUTO_FREE char *key = skipped_key(commits);
	AUTO_TEXT_BUFFER struct text_buffer trees = { 0 };
	FILE *out = text_buffer_open(&trees);

	for (size_t i = 0; i < commits->trees.keys.count; i++)
		if (commits->tree_states[i].skipped)
			fprintf(out, "%s\n", commits->trees.keys.items[i].bytes);
	if (!*text_buffer_flush(&trees))
		return 0;
	TRY(store_open(commits->project->store_path, STORE_WRITE, &store, diag));
	return store_set(store, key, forget ? NULL : trees.bytes, diag);
}

static int open_ancestry(struct bisect_commits *commits, struct store *store, const struct revision *newest,
			 size_t max_depth, struct diag *diag)
{
	struct ancestry_options options = { .max_depth = max_depth, .with_revision = true };
	ancestry_free(&commits->ancestry);
	return ancestry_open(store, commits->project->git, newest, &options, &commits->ancestry, diag);
}

int commits_open(struct bisect_commits *commits, const struct revision *newest, size_t max_depth,
		 struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	AUTO_FREE char *key = skipped_key(commits);
	const char *skipped;
	TRY(store_open(commits->project->store_path, STORE_READ, &store, diag));
	TRY(store_get(store, key, &commits->arena, &skipped, diag));
	TRY(open_ancestry(commits, store, newest, max_depth, diag));

	const struct git_history *history = &commits->ancestry.history;
	commits->tree_states =
		arena_alloc(&commits->arena, history->commits.count, sizeof(struct tree_state));
	for (size_t depth = 0; depth < history->commits.count && depth <= max_depth; depth++) {
		const struct git_commit *found = &history->commits.items[depth];
		size_t tree;
		keyset_add(&commits->trees, found->tree, &tree);
		struct bisect_commit commit = { arena_strdup(&commits->arena, found->name),
						arena_strdup(&commits->arena, found->subject), NAN,
						.tree = &commits->tree_states[tree] };
		commit.tree->skipped = skipped && strstr(skipped, found->tree);
		ARRAY_PUSH(&commits->list, commit);
	}
	return 0;
}

static void take_value(void *context, size_t series, size_t depth, const struct value *value)
{
	(void)series;
	struct bisect_commit *commit = &((struct bisect_commits *)context)->list.items[depth];
	commit->value = value->amount;
	commit->n_samples = value->n_samples;
	commit->n_attempts = value->n_attempts;
	commit->deviation = stats_standard_error(value->samples, value->n_samples) * sqrtl(value->n_samples);
	commit->spread = spread_of(value->samples, value->n_samples);
	commit->tree->skipped = false;
	commit->conditions = value->run->conditions;
	commit->has_company = conditions_include(commit->conditions, TAG_COMPANY);
	commit->is_aside = conditions_include(commit->conditions, TAG_ASIDE);
}

/* The store's own conditions go when it is closed, so these are a copy. */
static void offer_telling(struct bisect_commits *commits, const struct conditions *conditions)
{
	if (commits->telling && (noise_was_met(commits->telling) || !noise_was_met(conditions)))
		return;
	commits->telling = conditions_keep(conditions->counter, &conditions->machine, &commits->arena);
}

/* A step between two values is a commit's only if their conditions and company are alike. What this search
 * has measured sets the standard; until it has measured anything, the newest value does. */
static void drop_unlike_values(struct bisect_commits *commits)
{
	enum sensitivity sensitivity = metric_sensitivity(commits->series.metric, &commits->form);
	AUTO_ARRAY ARRAY(const struct conditions *) standards = { 0 };
	ARRAY_FOREACH(commit, &commits->list)
		if (commit->conditions && commit->tree->was_built)
			ARRAY_PUSH(&standards, commit->conditions);
	ARRAY_FOREACH(commit, &commits->list)
		if (commit->conditions && standards.count == 0)
			ARRAY_PUSH(&standards, commit->conditions);

	commits->telling = NULL;
	ARRAY_FOREACH(commit, &commits->list) {
		const struct conditions *conditions = TAKE(commit->conditions);
		bool is_alike = !conditions || !standards.items;
		ARRAY_FOREACH(standard, &standards)
			is_alike = is_alike || (conditions_are_alike(conditions, *standard, sensitivity) &&
						conditions_share_company(conditions, *standard));
		if (is_alike && conditions)
			offer_telling(commits, conditions);
		if (is_alike)
			continue;
		commits->n_dropped += !commit->was_dropped;
		commit->was_dropped = true;
		commit->value = NAN;
		commit->n_samples = commit->n_attempts = 0;
		struct differences differences =
			conditions_compare(conditions, standards.items[0], sensitivity, &commits->arena);
		if (!commits->other_conditions && differences.count > 0)
			commits->other_conditions = differences_describe(differences, &commits->arena);
	}
}

/* A commit keeps a value that it borrowed, even if a failed run of its own now hides the lender. */
static int read_values(struct bisect_commits *commits, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	TRY(store_open(commits->project->store_path, STORE_READ, &store, diag));
	TRY(open_ancestry(commits, store, &(struct revision){ commits->list.items->name },
			  commits->list.count, diag));

	AUTO_ARRAY commit_list measured = { 0 };
	for (size_t depth = 0; depth < commits->list.count; depth++)
		ARRAY_PUSH(&measured, ancestry_at(&commits->ancestry, depth));
	/* This search measures a case alone, so it prefers the runs without company. */
	const struct conditions alone = { 0 };
	struct series_in_form wanted = { commits->series, commits->form,
					 commits->chosen->has_company ? &alone : NULL };
	TRY(values_visit(&(struct value_reader){ store, .subset.scope = commits->chosen->scope },
			 &(series_list){ &wanted, 1 }, &measured, take_value, commits, diag));

	drop_unlike_values(commits);

	AUTO_ARRAY ARRAY(quantity) deviations = { 0 };
	ARRAY_FOREACH(commit, &commits->list)
		if (commit->n_samples > 1)
			ARRAY_PUSH(&deviations, commit->deviation);
	commits->noise = stats_median(deviations.items, deviations.count);
	return 0;
}

struct metric_choice {
	struct bisect_commits *commits;
	const char *glob;
	int rank;
	int64_t time_ms;
};

/* What check fails, then what is steady, then times, which every run has. */
static int rank_metric(const struct chosen_test *chosen, const struct reading *reading)
{
	if (text_equal(reading->metric, chosen->failing_metric))
		return 5;
	if (metric_counts_instructions(reading->metric))
		return 4;
	if (!reading->unit)
		return 3;
	return text_equal(metric_name(reading->metric), "wall-time") ? 2 : 1;
}

static int consider_metrics(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct metric_choice *choice = context;
	struct bisect_commits *commits = choice->commits;
	const struct chosen_test *chosen = commits->chosen;
	if (run->failed || !text_equal(run->test, chosen->series.test) ||
	    !text_equal(run->way, chosen->series.way))
		return 0;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		int rank = rank_metric(chosen, reading);
		if (reading->n_samples == 0 || metric_is_paired(reading->metric) ||
		    !text_after_prefix(reading->metric, chosen_test_phase(chosen)) ||
		    (choice->glob && !metric_matches(choice->glob, reading->metric)) || rank < choice->rank ||
		    (rank == choice->rank && run->time_ms <= choice->time_ms))
			continue;
		choice->rank = rank;
		choice->time_ms = run->time_ms;
		commits->series = (struct series){ run->env, run->test, run->way, reading->metric };
		commits->form = (struct value_form){ reading->unit, reading->user_only };
		series_keep(&commits->series, &commits->arena);
		arena_keep(&commits->arena, &commits->form.unit);
	}
	return 0;
}

/* A paired metric needs no stored run. It is taken if check fails it, or if the glob asks for nothing else.
 */
static bool choose_paired_metric(struct bisect_commits *commits, const char *glob)
{
	const struct chosen_test *chosen = commits->chosen;
	const char *metric = chosen->failing_metric;

	for (const char *const *name = WORDS(PAIRED_CPU_TIME, PAIRED_WALL_TIME); *name; name++)
		if (glob && text_ends_with(glob, "paired") && !(metric && metric_matches(glob, metric)))
			metric = arena_printf(&commits->arena, "%s/%s", chosen_test_phase(chosen), *name);
	if (!metric || !metric_is_paired(metric) || (glob && !metric_matches(glob, metric)))
		return false;
	commits->series = chosen->series;
	commits->series.metric = metric;
	commits->form.unit = UNIT_NS;
	return commits->is_paired = true;
}

int commits_choose_metric(struct bisect_commits *commits, const char *glob, struct diag *diag)
{
	if (choose_paired_metric(commits, glob))
		return 1;

	struct metric_choice choice = { commits, glob };
	struct run_filter filter = { .pattern = commits->chosen->series, .unmodified_only = true };
	AUTO_STORE struct store *store = NULL;
	TRY(store_open(commits->project->store_path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &filter, &(struct run_sink){ consider_metrics, &choice }, diag));
	if (!commits->series.metric)
		return 0;
	TRY(read_values(commits, diag));
	return 1;
}

/* The first timing gives the good end its value, and each value is that one multiplied by a ratio. Later
 * timings need only tell which end a commit is nearer to. */
static int time_commit(struct bisect_commits *commits, struct bisect_commit *commit, struct rerun rerun,
		       struct diag *diag)
{
	struct bisect_commit *good = &commits->list.items[commits->list.count - 1];
	double whole = fabs(change_fraction(good->value, commits->list.items->value));
	struct paired_rerun paired = { &(struct revision){ good->name },
				       fmax(whole / 2, PAIRED_LEAST_FRACTION) };

	rerun.paired = &paired;
	TRY(commits->chosen->rerun(commits->chosen->context, &rerun, diag));
	if (isnan(good->value)) {
		good->value = paired.base_ns;
		commits->n_built++;
	}
	commit->value = good->value * paired.ratio;
	commit->error = good->value * paired.error;
	return 0;
}

int commits_measure(struct bisect_commits *commits, size_t depth, int times, bool silent, struct diag *diag)
{
	struct bisect_commit *commit = &commits->list.items[depth];
	const struct ancestor *ancestor = &commits->ancestry.ancestors.items[depth];
	const char *metric = commits->series.metric;

	/* Borrowed runs stop counting once the commit has its own, so there is nothing to add attempts to.
	 * Nor is a case alone an attempt of its run among others. */
	bool has_own_runs = ancestor->own.id != 0 && !commit->has_company;
	size_t had = has_own_runs ? commit->n_samples : 0;
	struct rerun rerun = {
		.at = &(struct revision){ commit->name, ancestor->commit.tree },
		.times = times,
		.attempt = has_own_runs ? (int)commit->n_attempts : 0,
		.metric = metric,
		.paced = commits->suspects_clock || noise_is_of_clock(commits->telling),
		.silent = silent,
		.only_adds_samples = !isnan(commit->value),
		.joins_value = had > 0 && !commit->is_aside,
	};

	commits->n_built += !commit->tree->was_built;
	commit->tree->was_built = true;
	if (commits->is_paired)
		return time_commit(commits, commit, rerun, diag);
	TRY(commits->chosen->rerun(commits->chosen->context, &rerun, diag));
	if (!metric)
		return 0;
	size_t n_dropped = commits->n_dropped;
	TRY(read_values(commits, diag));
	if ((commit->n_samples > had || commits->n_dropped > n_dropped) &&
	    commits->ancestry.ancestors.items[depth].own.id != 0)
		return 0;
	return diag_fail(diag, -ENOEXEC, "--counter and --events say what is counted",
			 "the test gives no value for %s", metric);
}

void commits_free(struct bisect_commits *commits)
{
	array_free(&commits->list);
	keyset_free(&commits->trees);
	ancestry_free(&commits->ancestry);
	arena_free(&commits->arena);
}
