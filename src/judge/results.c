/* results.c: each series' result by its window, --ignore and --strict. */
#include <math.h>

#include "judge/history.h"
#include "judge/judging.h"
#include "util/text.h"

/* Gives a band for each pair of the comparison, or NULL if no window wants one. */
static int learn_bands(const struct judging *judging, struct learned_bounds **ret, struct diag *diag)
{
	const struct comparison *comparison = &judging->comparison;
	AUTO_FREE bool *wanted = memory_alloc(comparison->pairs.count + 1, sizeof(*wanted));

	bool any = false;
	ARRAY_FOREACH(subject, &judging->subjects)
		if (subject_learns(subject))
			any = wanted[subject->pair - comparison->pairs.items] = true;
	if (!any || !judging->has_history)
		return 0;

	*ret = memory_alloc(comparison->pairs.count + 1, sizeof(**ret));
	struct history_source source = {
		.store = judging->store,
		.git = judging->project->git,
		.revision = &judging->revision,
		.search = &judging->search,
		.comparison = comparison,
	};
	return history_learn(&source, wanted, *ret, diag);
}

static void describe_band(const struct learned_bounds *band, struct arena *arena, struct result *result)
{
	struct learned_basis basis = { .width = LEARNED_FIXED_PERCENT / 100.0, .fixed = true };
	if (band)
		basis = (struct learned_basis){
			.width = band->width,
			.common = band->common,
			.points = band->points,
			.siblings = band->siblings,
			.fixed = band->fixed,
		};
	result->learned = arena_copy(arena, &basis, 1, sizeof(basis));
}

static bool is_flaky(const struct subject *subject, const struct window_basis *basis)
{
	const struct actual *actual = &subject->pair->actual;
	size_t passes = 0;
	if (actual->n_attempts < 2)
		return false;
	for (size_t i = 0; i < actual->n_attempts; i++)
		passes += window_judge(subject->window, basis, actual->attempts[i]).pass;
	return passes > 0 && passes < actual->n_attempts;
}

static const char *give_reason(const struct pair *pair, char *buffer, size_t size)
{
	if (pair->actual.state == ACTUAL_FAILED) {
		snprintf(buffer, size, "the command failed with status %d", pair->actual.status);
		return buffer;
	}
	if (pair->actual.state == ACTUAL_UNMEASURED)
		return pair->actual.why ?: "the counter gave nothing usable";
	if (pair->actual.why || pair->baseline.commit)
		return pair->actual.why;
	if (pair->baseline.passed_unit) {
		snprintf(buffer, size, "earlier values are in '%s', which cannot be converted",
			 pair->baseline.passed_unit);
		return buffer;
	}
	return pair->baseline.passed_user_only ? "only one side was narrowed to user space" : NULL;
}

static void apply_policy(const struct policy *policy, const struct pair *pair, struct result *result)
{
	if (pair->actual.state == ACTUAL_MISSING)
		result->verdict = VERDICT_MISSING;
	if (result->verdict == VERDICT_NEW || result->verdict == VERDICT_MISSING)
		result->pass = !policy->strict;
	if (!is_outside_window(result))
		return;

	result->improved = result->pass;
	result->ignored = !result->pass && (result->verdict == VERDICT_INCREASE ? policy->ignore_increases
										: policy->ignore_decreases);
	result->pass |= result->ignored;
}

void result_keep_strings(struct result *result, struct arena *arena)
{
	const char **strings[] = {
		&result->series.env, &result->series.test, &result->series.way, &result->series.metric,
		&result->unit,       &result->counter,     &result->window,     &result->baseline_commit,
		&result->why,
	};
	for (size_t i = 0; i < LENGTH(strings); i++)
		arena_keep(arena, strings[i]);
}

struct result judging_result(const struct judging *judging, const struct subject *subject,
			     const struct window_basis *basis)
{
	const struct pair *pair = subject->pair;
	struct window_outcome outcome = window_judge(subject->window, basis, pair->actual.value);
	struct result result = {
		.series = pair->series,
		.unit = pair->unit,
		.counter = pair->actual.from.counter,
		.window = subject->window->spec,
		.baseline_commit = pair->baseline.commit,
		.actual = pair->actual.value,
		.expected = outcome.expected,
		.lower = outcome.bounds.lower,
		.upper = outcome.bounds.upper,
		.verdict = outcome.verdict,
		.pass = outcome.pass,
		.gated = !subject->window->kind->never_fails,
		.flaky = is_flaky(subject, basis),
		.attempts = (int)pair->actual.n_attempts,
	};
	apply_policy(&judging->policy, pair, &result);
	return result;
}

static void add_result(struct judging *judging, const struct subject *subject,
		       const struct learned_bounds *band)
{
	struct judgement *judgement = judging->judgement;
	struct window_basis basis = { subject->pair->baseline.value, subject->counts, band };
	struct result result = judging_result(judging, subject, &basis);
	char reason[256];

	result.why = give_reason(subject->pair, reason, sizeof(reason));
	if (subject_learns(subject))
		describe_band(band, &judgement->arena, &result);
	result_keep_strings(&result, &judgement->arena);
	ARRAY_PUSH(&judgement->results, result);
}

int judging_apply_windows(struct judging *judging, struct diag *diag)
{
	AUTO_FREE struct learned_bounds *bands = NULL;
	TRY(learn_bands(judging, &bands, diag));

	ARRAY_RESERVE(&judging->judgement->results, judging->subjects.count);
	ARRAY_FOREACH(subject, &judging->subjects) {
		size_t pair = subject->pair - judging->comparison.pairs.items;
		add_result(judging, subject, bands && subject_learns(subject) ? &bands[pair] : NULL);
	}
	return 0;
}
