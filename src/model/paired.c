/* paired.c: the tags of a paired run travel among its conditions, so the store, the notes and the exports
 * carry them with no change of format. */
#include "model/paired.h"

#include <math.h>

#include "model/series.h"
#include "util/text.h"

#define TAG_ADDED "#added cases"
#define TAG_AGAINST "#against"
#define TAG_AMONG "#among"
#define TAG_BASE_CPU "#base cpu-time"
#define TAG_BASE_WALL "#base wall-time"
#define TAG_PAIRING "#pairing"
#define TAG_SPARED "#spared"

#define MOST_SERIES 1e9

static const char *const pairing_names[] = {
	[PAIRING_TOGETHER] = "together",
	[PAIRING_IN_TURNS] = "in-turns",
	[PAIRING_IN_SUITE] = "in-suite",
};

const char *pairing_name(enum pairing pairing)
{
	return pairing_names[pairing];
}

static const char *spell(double number, struct arena *arena)
{
	return isnan(number) ? NULL : arena_printf(arena, "%.0f", number);
}

const char *paired_tags_add(const char *text, const struct paired_tags *tags, struct arena *arena)
{
	AUTO_ARRAY string_list entries = { 0 };
	conditions_add(&entries, arena, TAG_ADDED, tags->added_ns > 0 ? spell(tags->added_ns, arena) : NULL);
	conditions_add(&entries, arena, TAG_AGAINST, tags->against);
	conditions_add(&entries, arena, TAG_AMONG, spell((double)tags->n_series, arena));
	conditions_add(&entries, arena, TAG_BASE_CPU, spell(tags->cpu_ns, arena));
	conditions_add(&entries, arena, TAG_BASE_WALL, spell(tags->wall_ns, arena));
	conditions_add(&entries, arena, TAG_PAIRING, pairing_name(tags->pairing));
	conditions_add(&entries, arena, TAG_SPARED, tags->spared ? "" : NULL);
	return conditions_join(text, &entries, arena);
}

/* NAN unless the tag holds a number over zero. */
static double number_of(const char *text, const char *tag, struct arena *arena)
{
	quantity number;
	return number_parse(conditions_get(text, tag, arena) ?: "", &number) == 0 && number > 0
		       ? (double)number
		       : NAN;
}

struct paired_tags paired_tags_of(const struct conditions *conditions, struct arena *arena)
{
	const char *text = conditions_text(conditions);
	struct paired_tags tags = {
		.against = conditions_get(text, TAG_AGAINST, arena),
		.n_series = (size_t)fmin(fmax(1, number_of(text, TAG_AMONG, arena)), MOST_SERIES),
		.cpu_ns = number_of(text, TAG_BASE_CPU, arena),
		.wall_ns = number_of(text, TAG_BASE_WALL, arena),
		.added_ns = fmax(0, number_of(text, TAG_ADDED, arena)),
		.spared = conditions_have(text, TAG_SPARED),
	};
	const char *pairing = conditions_get(text, TAG_PAIRING, arena);
	for (size_t i = 0; i < LENGTH(pairing_names); i++)
		if (text_equal(pairing, pairing_names[i]))
			tags.pairing = (enum pairing)i;
	return tags;
}

bool metric_is_paired(const char *metric)
{
	return text_ends_with(metric, PAIRED_SUFFIX) &&
	       (metric_is_paired_cpu_time(metric) || text_equal(metric_name(metric), PAIRED_WALL_TIME));
}

bool metric_is_paired_cpu_time(const char *metric)
{
	return text_equal(metric_name(metric), PAIRED_CPU_TIME);
}

double paired_base_ns(const struct paired_tags *tags, const char *metric)
{
	return metric_is_paired_cpu_time(metric) ? tags->cpu_ns : tags->wall_ns;
}
