/* gate_base.c: a stored baseline is only a cache. Where a judgement doubts one, this builds the base in a
 * scratch checkout and measures it, and stores that for the next job.
 *
 * Both sides must start alike. So if the user's checkout holds anything that a fresh one lacks, such as an
 * earlier build or a cache, a fresh copy of it is built and measured first, and takes its place. Each side
 * runs all of the gate's tests, since one test may leave a cache for the next. */
#include <math.h>
#include <string.h>

#include "counter/counter.h"
#include "gate.h"
#include "git/ancestors.h"
#include "plan/selection.h"
#include "util/text.h"

static bool is_doubted(const struct gate *gate, const struct result *result)
{
	return !isnan(result->actual) &&
	       (gate->always_measures || (result->gated && result->doubt != DOUBT_NONE));
}

/* On a trunk, each series has a base of its own. A revision is never measured as its own base. */
static void list_bases(const struct gate *gate, const struct judgement *judgement, struct keyset *ret)
{
	const struct revision *ours = &gate->project->revision;
	ARRAY_FOREACH(result, &judgement->results) {
		const char *commit = gate->base.commit ?: result->baseline_commit ?: judgement->base;
		if (commit && is_doubted(gate, result) &&
		    (ours->changes || !text_equal(commit, ours->commit)))
			keyset_add(ret, commit, NULL);
	}
}

static const char *give_reason(struct gate *gate, const struct judgement *judgement)
{
	static const char *const reasons[] = {
		[DOUBT_UNMEASURED] = "the store had no value of it for some series",
		[DOUBT_UNLIKE] = "the conditions have changed since it was last measured: ",
		[DOUBT_UNKNOWN] = "its stored runs do not show that they had the same conditions",
		[DOUBT_STALE] = "its stored runs may come from a stale build",
		[DOUBT_DISPUTED] = "its stored runs disagreed",
	};
	const struct result *telling = NULL;
	ARRAY_FOREACH(result, &judgement->results)
		if (is_doubted(gate, result) &&
		    (!telling || (result->doubt == DOUBT_UNLIKE && telling->doubt != DOUBT_UNLIKE)))
			telling = result;
	struct arena *arena = &gate->remarks.arena;
	if (gate->base_counter)
		return arena_printf(arena, "it had no value from the counter %s", gate->base_counter);
	if (!telling || telling->doubt != DOUBT_UNLIKE)
		return telling ? reasons[telling->doubt] : "";
	return arena_printf(arena, "%s%s", reasons[DOUBT_UNLIKE],
			    differences_describe(telling->differences, arena));
}

/* What a scratch checkout's runs have shown, besides their values. */
struct side {
	struct keyset measured; /* the selection keys of the tests that have given a run */
	const char *failed;     /* the name of the first test that did not */
	const char *strayed;    /* the user's file that it used, if that was why */
	const char *detached;   /* the name of the first test that used no file of the checkout */
	struct arena arena;
};

static void side_free(struct side *side)
{
	keyset_free(&side->measured);
	arena_free(&side->arena);
}

/* A failed run would be no baseline, and would hide the runs that its commit can borrow. */
static bool is_worth_storing(void *context, const struct run *run)
{
	struct side *side = context;
	const char *strayed = conditions_get(run->machine.conditions, TAG_STRAYED, &side->arena);
	if (run->failed && !side->failed) {
		side->failed = arena_strdup(&side->arena, run->test);
		side->strayed = strayed;
	}
	if (run->failed)
		return false;
	if (!side->detached && conditions_have(run->machine.conditions, TAG_DETACHED))
		side->detached = arena_strdup(&side->arena, run->test);
	keyset_add(&side->measured, selection_key(run->test, run->way, &side->arena), NULL);
	return true;
}

static int measure_side(struct gate *gate, struct recording *recording, struct checkout *checkout,
			const struct plan *plan, struct side *side, struct diag *diag)
{
	struct suite_context context = gate->context;
	context.output = SUITE_OUTPUT_ON_ERROR;
	recording->accepts = is_worth_storing;
	recording->accepts_context = side;
	int result = recording_measure(recording, checkout, plan, context, diag);
	recording->accepts = NULL;
	return result;
}

static void remark_on_leftovers(struct gate *gate, const struct judgement *own, const struct judgement *fresh)
{
	char before[NUMBER_TEXT_MAX], after[NUMBER_TEXT_MAX];
	ARRAY_FOREACH(result, &fresh->results) {
		const struct result *first = ARRAY_FIND(&own->results, result, series_compare);
		if (!first || !result->gated || result->unsteady ||
		    !(fabs(change_fraction(result->actual, first->actual)) > NOTABLE_FRACTION))
			continue;
		judgement_remark(
			&gate->remarks, "unlike-checkout",
			"noise can do that, and so can a stale build, an untracked file or a cache, which 'git status --ignored' lists",
			"%s of '%s' was %s in your checkout, but %s in a fresh copy of it, which is what is judged",
			result->series.metric, result->series.test,
			number_format_grouped(before, first->actual),
			number_format_grouped(after, result->actual));
		return;
	}
}

int gate_open_copy(struct gate *gate, struct diag *diag)
{
	int result = gate->copy.project ? 0 : checkout_open_copy(&gate->copy, gate->project, diag);

	/* What is left of a failed attempt may lack the user's changes. */
	if (result < 0)
		checkout_close(&gate->copy);
	return result;
}

/* Measures a fresh copy of the user's checkout, and judges again. If that fails, the user's own runs stand.
 * Gives the judgement that there was before. */
static int measure_copy(struct gate *gate, struct judgement *judgement, struct judgement *ret_own,
			struct diag *diag)
{
	AUTO(side_free) struct side side = { 0 };
	struct diag failure = { 0 };

	fputs("Building a fresh copy of your checkout, ", stderr);
	text_write_safe(stderr, gate->suspicion ? arena_printf(&side.arena, "as its build may be stale: %s",
							       gate->suspicion)
						: "so that both sides start alike");
	fputc('\n', stderr);
	AUTO_STAGE("Measuring a fresh copy of your checkout");
	int result = gate_open_copy(gate, &failure);
	if (result >= 0)
		result = measure_side(gate, &gate->recording, &gate->copy, gate->plan, &side, &failure);
	if (result == -EINTR) {
		*diag = failure;
		return result;
	}
	if (result < 0 || side.failed)
		judgement_warn(
			&gate->remarks, "own-checkout",
			"--verbose shows why; add new files to git, and have --build make the others",
			"a fresh copy of your checkout could not be measured (%s%s%s), so a stale build, an untracked file or a cache in yours may decide the verdict",
			side.failed ? "the test '" : "", side.failed ?: failure.cause,
			side.failed ? "' fails there" : "");
	gate->copy_is_judged = result == 0 && !side.failed;

	/* Unmarked, the runs of a stale build would make a test look unsteady. */
	if (gate->copy_is_judged && gate->suspicion)
		TRY(recording_mark_stale(&gate->recording, diag));

	*ret_own = *judgement;
	*judgement = (struct judgement){ 0 };
	return gate_judge(gate, judgement, diag);
}

/* A part of a suite is named test by test, since the base may deal its tests out to the shards otherwise. */
static void choose_tests(const struct gate *gate, const struct judgement *judgement, struct plan *plan,
			 struct arena *arena)
{
	const struct result *previous = NULL;
	if (selection_is_whole(gate->plan, true) && !gate->base_counter)
		return;
	ARRAY_FOREACH(result, &judgement->results) {
		const struct series *series = &result->series;
		if (gate->base_counter &&
		    !(result->counter_changed && text_equal(result->counter, gate->base_counter)))
			continue;
		if (previous && text_equal(previous->series.test, series->test) &&
		    text_equal(previous->series.way, series->way))
			continue;
		previous = result;
		string_list_add(&plan->only, selection_key(series->test, series->way, arena));
	}
}

/* The base's own section of a test may not ask for the costs that the user's does. */
static bool lacks_costs(const struct judgement *judgement)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (result->doubt == DOUBT_UNMEASURED && metric_is_cost(result->series.metric))
			return true;
	return false;
}

static bool lacks_some(const struct side *side, const string_list *keys)
{
	ARRAY_FOREACH(key, keys)
		if (!keyset_find(&side->measured, *key, NULL))
			return true;
	return false;
}

/* Without leftovers, only the length of its path can set the user's checkout apart from a scratch one. */
static bool is_like_a_fresh_checkout(const struct gate *gate)
{
	return gate->checkout.leftovers.count == 0 && worktree_can_match_length(gate->project->git);
}

int gate_open_base(struct gate *gate, const char *name, struct diag *diag)
{
	struct revision commit;
	TRY(project_resolve(gate->project, name, &commit, diag));
	if (gate->of_base.worktree.root && text_equal(gate->of_base.revision.commit, commit.commit))
		return 0;
	checkout_close(&gate->of_base);
	return checkout_open(&gate->of_base, gate->project, &commit, diag);
}

/* A checkout that has run its tests may hold caches that a new one lacks, so both sides are used or both new.
 */
int gate_open_sides(struct gate *gate, const char *commit, struct checkout **ret_ours, struct diag *diag)
{
	if (!git_has_commit(gate->project->git, commit))
		return diag_fail(diag, -ENOENT, "add --pull, which fetches it",
				 "this shallow clone lacks it");
	TRY(gate_open_base(gate, commit, diag));
	*ret_ours = gate->of_base.built && !gate->copy_is_judged ? &gate->checkout : &gate->copy;
	return *ret_ours == &gate->copy ? gate_open_copy(gate, diag) : 0;
}

static int measure_commit(struct gate *gate, const struct judgement *judgement, const char *name,
			  struct side *side, struct diag *diag)
{
	bool starts_alike = gate->copy_is_judged || is_like_a_fresh_checkout(gate);
	AUTO_RECORDING struct recording recording = { .project = gate->project,
						      .manner = gate->manner,
						      .beside = starts_alike ? &gate->recording : NULL };
	AUTO_PLAN struct plan plan = { .counter = gate->base_counter,
				       .costs = lacks_costs(judgement),
				       .own_tests_only = !gate->needs_comparison };

	plan_inherit(&plan, gate->plan, PLAN_ANY);
	choose_tests(gate, judgement, &plan, &side->arena);
	TRY(gate_open_base(gate, name, diag));
	fprintf(stderr, "Building %.*s to measure it\n", GIT_SHOWN(name));
	AUTO_STAGE("Measuring the base %.*s", GIT_SHOWN(name));
	int result = measure_side(gate, &recording, &gate->of_base, &plan, side, diag);
	if ((result < 0 && result != -ENODATA) || side->failed || !lacks_some(side, &plan.only))
		return result;

	/* A test that the base lacks may have another name there. */
	array_free(&plan.only);
	array_free(&plan.tests);
	plan.shard = NULL;
	return measure_side(gate, &recording, &gate->of_base, &plan, side, diag);
}

static void warn_of_base(struct gate *gate, const char *commit, const struct side *side,
			 const struct diag *failure)
{
	static const char kind[] = "base-failed";
	struct judgement *remarks = &gate->remarks;

	if (side->strayed)
		judgement_warn(
			remarks, kind, "name the files of the project by relative paths",
			"'%s' was not measured at the base %.*s, because it used '%s' from your own checkout there",
			side->failed, GIT_SHOWN(commit), side->strayed);
	else if (side->failed)
		judgement_warn(
			remarks, kind,
			plan_implies(&gate->completed, "steady")
				? "--verbose shows why; it may need --no-steady there, or an untracked file, which --build must make"
				: "--verbose shows why; a fresh checkout has no untracked files, so --build must make them",
			"'%s' fails at the base %.*s, so its verdict rests on what is stored, if anything is",
			side->failed, GIT_SHOWN(commit));
	else if (*failure->cause)
		judgement_warn(
			remarks, kind, *failure->hint ? failure->hint : NULL,
			"the base %.*s could not be built and measured, so the verdict rests on what is stored, if anything is: %s",
			GIT_SHOWN(commit), failure->cause);
	if (side->detached)
		judgement_warn(
			remarks, "detached-test",
			"if this repository makes what the test runs, have --build make it",
			"at the base, '%s' used no file of the checkout, so it would cost the same at any commit",
			side->detached);
}

static int measure_base(struct gate *gate, const struct judgement *judgement, const char *commit,
			struct diag *diag)
{
	AUTO(side_free) struct side side = { 0 };
	struct diag failure = { 0 };
	int result = measure_commit(gate, judgement, commit, &side, &failure);
	if (result == -EINTR) {
		*diag = failure;
		return result;
	}
	if (result >= 0)
		failure = (struct diag){ 0 };
	if (result < 0 && result != -ENODATA) {
		gate->base_failure = failure;
		diag_prefix(&gate->base_failure, "at %.*s", GIT_SHOWN(commit));
	}
	if (side.measured.keys.count > 0 && !gate->always_measures)
		judgement_remark(&gate->remarks, "base-measured", NULL,
				 "the base %.*s was built and measured, because %s", GIT_SHOWN(commit),
				 give_reason(gate, judgement));
	warn_of_base(gate, commit, &side, &failure);
	return 0;
}

static int measure_bases(struct gate *gate, struct judgement *judgement, struct diag *diag)
{
	AUTO_KEYSET struct keyset bases = { 0 };
	list_bases(gate, judgement, &bases);
	ARRAY_FOREACH(base, &bases.keys)
		TRY(measure_base(gate, judgement, base->bytes, diag));
	return bases.keys.count > 0 ? gate_judge(gate, judgement, diag) : 0;
}

/* A base that has just been measured, and still with another counter, names that in its own perfward.ini. */
static int measure_with_our_counter(struct gate *gate, struct judgement *judgement, struct diag *diag)
{
	if (gate->plan->counter || *gate->base_failure.cause)
		return 0;
	ARRAY_FOREACH(result, &judgement->results) {
		if (!result->counter_changed || !counter_named(result->counter))
			continue;
		gate->base_counter = counter_named(result->counter)->name;
		int outcome = measure_bases(gate, judgement, diag);
		gate->base_counter = NULL;
		return outcome;
	}
	return 0;
}

/* Under a long TMPDIR the base has a longer path than the user's checkout, which costs a test that prints it.
 * That shows as an improvement, and can hide a regression in the same test or in another. */
static bool may_gain_by_path(const struct gate *gate, const struct judgement *judgement)
{
	const char *root = gate->of_base.worktree.root;
	if (gate->copy.project || !root || strlen(root) == strlen(gate->project->root))
		return false;
	ARRAY_FOREACH(result, &judgement->results)
		if (result->gated && result_is_better(result))
			return true;
	return false;
}

/* The base is measured once more, so that its runs tell later jobs if the copy was unlike the checkout. */
static int measure_with_equal_paths(struct gate *gate, struct judgement *judgement, struct judgement *ret_own,
				    struct diag *diag)
{
	AUTO(side_free) struct side side = { 0 };
	const char *base = arena_strdup(&side.arena, gate->of_base.revision.commit);

	TRY(measure_copy(gate, judgement, ret_own, diag));
	if (gate->copy_is_judged && measure_commit(gate, judgement, base, &side, diag) == -EINTR)
		return -EINTR;
	return gate_judge(gate, judgement, diag);
}

int gate_measure_base(struct gate *gate, struct judgement *judgement, struct diag *diag)
{
	AUTO_KEYSET struct keyset bases = { 0 };
	list_bases(gate, judgement, &bases);
	if (bases.keys.count == 0 && !gate->suspicion)
		return 0;
	ARRAY_FOREACH(base, &bases.keys) {
		if (git_has_commit(gate->project->git, base->bytes))
			continue;
		judgement_warn(&gate->remarks, "base-failed", "add --pull, which fetches it",
			       "the base %.*s could not be measured, because this shallow clone lacks it",
			       GIT_SHOWN(base->bytes));
		return 0;
	}

	AUTO_JUDGEMENT struct judgement own = { 0 };
	if (!is_like_a_fresh_checkout(gate))
		TRY(measure_copy(gate, judgement, &own, diag));
	TRY(measure_bases(gate, judgement, diag));
	if (may_gain_by_path(gate, judgement))
		TRY(measure_with_equal_paths(gate, judgement, &own, diag));
	TRY(measure_with_our_counter(gate, judgement, diag));
	remark_on_leftovers(gate, &own, judgement);
	return 0;
}
