#include "bisect/search.h"

#include <math.h>
#include <sys/param.h>

#include "display/human.h"
#include "model/unit.h"
#include "util/text.h"

enum {
	NOISY_BATCH = 5, /* the samples that one build of a noisy series gives */
	TRIAL_BATCH = 2, /* enough to learn whether a series is noisy */
	/* Another folder or environment moves a count of instructions by about this much. */
	INSTRUCTIONS_FLOOR = 1000,
};

#define LEAST_FRACTION 0.001 /* of a change between the ends */
#define SURE_ERRORS 3.0      /* standard errors, for a difference to be believed */
#define MEDIAN_ERROR 1.25    /* a median's standard error, over a mean's */
#define MOST_SHARE 0.8L      /* of the whole change, for one step to be the answer */
#define NOTABLE_SHARE 0.2L   /* for a step to be worth narrowing down */

static struct point *at(const struct search *search, size_t place)
{
	return line_point(search->line, place);
}

static bool has_value(const struct search *search, size_t place)
{
	return !isnan(at(search, place)->value);
}

static bool is_noisy(const struct line *line)
{
	quantity probe = 1;
	if (!line->metric || metric_counts_instructions(line->metric))
		return false;
	return line->noise > 0 || (line->unit && unit_convert(&probe, line->unit, UNIT_NS));
}

static quantity error_at(const struct search *search, size_t place)
{
	quantity noise = isnan(search->line->noise) ? 0 : search->line->noise;
	return MEDIAN_ERROR * noise / sqrtl(at(search, place)->samples.count);
}

bool search_differs(const struct search *search, size_t a, size_t b, double fraction)
{
	quantity size = fabsl(at(search, a)->value - at(search, b)->value);
	if (metric_counts_instructions(search->line->metric) && size <= INSTRUCTIONS_FLOOR &&
	    at(search, a)->was_built != at(search, b)->was_built)
		return false;
	return size > fraction * fabsl(at(search, a)->value) &&
	       size > SURE_ERRORS * hypotl(error_at(search, a), error_at(search, b));
}

static int batch_size(const struct search *search)
{
	const struct line *line = search->line;
	bool is_unknown = line->metric && !metric_counts_instructions(line->metric) && isnan(line->noise);
	return (int)MIN(search->most_samples, is_noisy(line) ? NOISY_BATCH : is_unknown ? TRIAL_BATCH : 1U);
}

/* A commit that gives no value is skipped, unless the search cannot do without it. */
static int measure(struct search *search, size_t place, size_t n_left, struct diag *diag)
{
	const struct git_commit *commit = &search->line->history.commits.items[place];
	struct point *point = at(search, place);
	bool is_needed = (place == 0 || place == search->good) && !has_value(search, place);
	char text[HUMAN_TEXT_MAX];

	fprintf(stderr, "Measuring %.*s%s", GIT_SHORT_LENGTH, commit->name,
		has_value(search, place) ? " again" : "");
	if (n_left > 1)
		fprintf(stderr, " (%zu commits left, about %.0f to measure)", n_left,
			ceil(log2((double)n_left)));
	fputc('\n', stderr);

	int result = line_measure(search->line, place, batch_size(search), !is_needed, diag);
	if (result >= 0 && has_value(search, place))
		fprintf(stderr, "  %s\n", human_quantity(text, point->value, search->line->unit));
	if (result < 0 && (result != -ENOEXEC || is_needed))
		diag_prefix(diag, "at %.*s", GIT_SHORT_LENGTH, commit->name);
	if (result != -ENOEXEC || is_needed)
		return result;

	point->exhausted = true;
	point->skipped = !has_value(search, place);
	fprintf(stderr, "  %s: %s\n", point->skipped ? "skipped" : "no more samples",
		text_escape(text, sizeof(text), diag->cause));
	return line_note_skipped(search->line, false, diag);
}

int search_measure_bad(struct search *search, struct diag *diag)
{
	return has_value(search, 0) ? 0 : measure(search, 0, 0, diag);
}

static bool can_take_more(const struct search *search, size_t place)
{
	const struct point *point = at(search, place);
	return is_noisy(search->line) && !point->exhausted && point->samples.count < search->most_samples;
}

/* Takes samples until the two differ for sure, or there can be no more. Returns 1 if it took any. */
static int confirm(struct search *search, size_t a, size_t b, struct diag *diag)
{
	for (int took = 0;; took = 1) {
		bool a_is_next = can_take_more(search, a) &&
				 (!can_take_more(search, b) ||
				  at(search, a)->samples.count <= at(search, b)->samples.count);
		size_t place = a_is_next ? a : b;
		if (!can_take_more(search, place) ||
		    (at(search, place)->samples.count >= NOISY_BATCH && search_differs(search, a, b, 0)))
			return took;
		TRY(measure(search, place, 0, diag));
	}
}

/* Finds the place strictly inside that is nearest the middle: a measured one if there is any. */
static bool find_middle(const struct search *search, const struct gap *gap, size_t *ret)
{
	size_t best_cost = SIZE_MAX;
	size_t middle = (gap->older + gap->newer) / 2;
	for (size_t place = gap->newer + 1; place < gap->older; place++) {
		size_t cost =
			MAX(place, middle) - MIN(place, middle) + (has_value(search, place) ? 0 : gap->older);
		if (cost < best_cost && (has_value(search, place) || !at(search, place)->skipped)) {
			best_cost = cost;
			*ret = place;
		}
	}
	return best_cost != SIZE_MAX;
}

/* Imported values may have no command behind them, and what they show is still worth telling. */
static int measure_inside(struct search *search, size_t place, const struct gap *gap, struct diag *diag)
{
	const struct git_commit *commits = search->line->history.commits.items;
	int result = measure(search, place, gap->older - gap->newer, diag);
	if (result < 0 && result != -EINTR)
		fprintf(stderr, "The values so far put the change in %.*s..%.*s.\n", GIT_SHORT_LENGTH,
			commits[gap->older].name, GIT_SHORT_LENGTH, commits[gap->newer].name);
	return result;
}

/* Shrinks the gap to where the series crosses the level halfway between its ends. */
static int narrow(struct search *search, struct gap *gap, struct diag *diag)
{
	quantity from = at(search, gap->older)->value;
	quantity level = (from + at(search, gap->newer)->value) / 2;

	for (size_t place; find_middle(search, gap, &place);) {
		const struct point *point = at(search, place);
		if (!has_value(search, place) ||
		    (can_take_more(search, place) &&
		     fabsl(point->value - level) < SURE_ERRORS * error_at(search, place)))
			TRY(measure_inside(search, place, gap, diag));
		else if ((point->value < level) == (from < level))
			gap->older = place;
		else
			gap->newer = place;
	}
	gap->change = at(search, gap->newer)->value - at(search, gap->older)->value;
	return 0;
}

static quantity share_of(const struct search *search, const struct gap *gap)
{
	return gap->change / (at(search, 0)->value - at(search, search->good)->value);
}

static int compare_gaps(const void *a, const void *b)
{
	const struct gap *left = a;
	const struct gap *right = b;
	quantity excess = fabsl(right->change) - fabsl(left->change);
	if (excess == 0)
		excess = (quantity)right->older - (quantity)left->older;
	return (excess > 0) - (excess < 0);
}

/* Lists the steps that go the way of the whole change. */
static void list_steps(struct search *search)
{
	search->steps.count = 0;
	for (size_t newer = 0, older = 1; older <= search->good; older++) {
		if (!has_value(search, older))
			continue;
		struct gap gap = { older, newer, at(search, newer)->value - at(search, older)->value };
		if (share_of(search, &gap) > 0)
			ARRAY_PUSH(&search->steps, gap);
		newer = older;
	}
	ARRAY_SORT(&search->steps, compare_gaps);
}

/* Narrows the largest notable step that spans several commits. Returns 1, or 0 if there is none. */
static int narrow_another(struct search *search, struct diag *diag)
{
	size_t place;
	list_steps(search);
	ARRAY_FOREACH(step, &search->steps) {
		if (share_of(search, step) >= NOTABLE_SHARE &&
		    search_differs(search, step->older, step->newer, 0) &&
		    find_middle(search, step, &place)) {
			TRY(narrow(search, step, diag));
			return 1;
		}
	}
	return 0;
}

static int conclude(struct search *search, const struct gap *found, struct diag *diag)
{
	quantity doubt = SURE_ERRORS * hypotl(error_at(search, found->older), error_at(search, found->newer));
	struct gap at_most = { .change = found->change + copysignl(doubt, found->change) };

	if (share_of(search, &at_most) >= MOST_SHARE &&
	    (!is_noisy(search->line) || search_differs(search, found->older, found->newer, 0))) {
		search->outcome = found->older - found->newer == 1 ? BISECT_FOUND : BISECT_RANGE;
		ARRAY_PUSH(&search->steps, *found);
		return 0;
	}

	search->outcome = BISECT_SPREAD;
	int result;
	while ((result = narrow_another(search, diag)) > 0)
		continue;
	return result;
}

int search_run(struct search *search, struct diag *diag)
{
	TRY(search_measure_bad(search, diag));
	if (!has_value(search, search->good))
		TRY(measure(search, search->good, 0, diag));

	/* More samples can move a value to the other side, so the search is made until it needs none. */
	struct gap gap;
	for (int took = 1; took > 0;) {
		TRY(confirm(search, search->good, 0, diag));
		if (!search_differs(search, search->good, 0, LEAST_FRACTION)) {
			search->outcome = BISECT_SAME;
			return 0;
		}
		gap = (struct gap){ .older = search->good };
		TRY(narrow(search, &gap, diag));
		TRY(took = confirm(search, gap.older, gap.newer, diag));
	}
	return conclude(search, &gap, diag);
}
