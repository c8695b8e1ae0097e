/* difference.c: the cost of a case as the difference between two runs, of which one has done the case's work
 * and the other has not. */
#include <math.h>

#include "cases/splitting.h"
#include "model/conditions.h"
#include "model/costs.h"
#include "model/series.h"
#include "run/terms.h"
#include "util/text.h"

struct run run_copy(const struct run *run, struct arena *arena)
{
	struct run copy = *run;
	struct reading *readings = arena_copy(arena, run->readings, run->n_readings, sizeof(*readings));

	run_keep_texts(&copy, arena);
	for (struct reading *reading = readings; reading < readings + run->n_readings; reading++) {
		arena_keep(arena, &reading->metric);
		arena_keep(arena, &reading->unit);
		arena_keep(arena, &reading->why);
		if (reading->n_samples > 0)
			reading->samples =
				arena_copy(arena, reading->samples, reading->n_samples, sizeof(quantity));
	}
	copy.readings = readings;
	return copy;
}

/* A peak does not grow with the number of iterations. */
static bool is_peak(const char *metric)
{
	return metric_is_named(metric, COST_PEAK_HEAP_NAME) || metric_is_named(metric, "max-rss");
}

static const struct reading *find_reading(const struct run *run, const char *metric)
{
	for (size_t i = 0; i < run->n_readings; i++)
		if (text_equal(run->readings[i].metric, metric))
			return &run->readings[i];
	return NULL;
}

void run_subtract(struct run *run, const struct run *less, quantity divisor, struct arena *arena)
{
	struct reading *readings = (struct reading *)run->readings;
	const char **text = &run->machine.conditions;
	const char *terms =
		terms_subtract(conditions_get(*text, TAG_ATTRIBUTION, arena),
			       less ? conditions_get(less->machine.conditions, TAG_ATTRIBUTION, arena) : NULL,
			       divisor, arena);

	if (terms)
		*text = conditions_with(conditions_without(*text, TAG_ATTRIBUTION, arena), TAG_ATTRIBUTION,
					terms, arena);
	for (struct reading *reading = readings; reading < readings + run->n_readings; reading++) {
		const struct reading *other = less ? find_reading(less, reading->metric) : NULL;
		quantity *samples = (quantity *)reading->samples;

		if (less && reading->n_samples > 0 && (!other || other->n_samples == 0))
			*reading = (struct reading){
				reading->metric, reading->unit, READING_UNMEASURED,
				.why = arena_printf(arena, "the program's start-up could not be measured%s%s",
						    other && other->why ? ": " : "",
						    other && other->why ? other->why : "")
			};
		for (size_t i = 0; i < reading->n_samples; i++) {
			if (other && other->n_samples > 0)
				samples[i] = fmaxl(0, samples[i] - other->samples[i % other->n_samples]);
			if (!is_peak(reading->metric))
				samples[i] /= divisor;
		}
	}
}
