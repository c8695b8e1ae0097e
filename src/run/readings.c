/* readings.c: collecting samples by metric. The metrics keep the order in which they first came, and each
 * cause of a missing count is told to the user once. */
#include "run/readings.h"

#include "model/unit.h"
#include "util/cleanup.h"
#include "util/text.h"

static int find_entry(struct readings *readings, const char *name, const char *suffix, bool counted_by_us,
		      struct growing_reading **ret, struct diag *diag)
{
	AUTO_FREE char *metric = text_printf("%s/%s%s", readings->phase, name, suffix);
	size_t index;

	TRY(name_check("metric", metric, diag));
	ARRAY_RESERVE(&readings->entries, readings->entries.count + 1);
	bool is_new = keyset_add(&readings->metrics, metric, &index);
	if (is_new)
		readings->entries.items[readings->entries.count++] = (struct growing_reading){
			.reading.metric = readings->metrics.keys.items[index].bytes,
			.counted_by_us = counted_by_us,
		};

	*ret = &readings->entries.items[index];
	if ((*ret)->counted_by_us != counted_by_us)
		return diag_fail(diag, -EINVAL, "give the statistic another name",
				 "'%s' is measured by perfward", name);
	return 0;
}

static void warn(struct readings *readings, const char *metric, const struct count *count)
{
	if (count->why && count->state != READING_UNAVAILABLE && !readings->quiet &&
	    keyset_add(&readings->warnings, count->why, NULL))
		diag_warn(count->hint, "%s%s: %s", metric, count_has_value(count) ? "" : " is unmeasured",
			  count->why);
}

static void note_absence(struct readings *readings, struct growing_reading *entry, const struct count *count)
{
	/* What the machine gave in an earlier repeat, it does not lack. */
	entry->reading.state = entry->samples.count ? READING_UNMEASURED : count->state;
	entry->reading.why =
		arena_printf(&readings->arena, "%s%s%s", count->why ?: "the counter gave nothing",
			     count->hint ? "; " : "", count->hint ?: "");
}

static int note_value(struct readings *readings, struct growing_reading *entry, const struct count *count,
		      struct diag *diag)
{
	struct reading *reading = &entry->reading;
	quantity value = count->value;

	if (!reading->unit) {
		reading->unit = count->unit;
		arena_keep(&readings->arena, &reading->unit);
	}
	if (!unit_convert(&value, count->unit, reading->unit))
		return diag_fail(diag, -EINVAL, NULL, "%s comes both in %s and in %s", reading->metric,
				 reading->unit, count->unit);
	if (count->state == READING_SCALED)
		reading->state = READING_SCALED;
	reading->user_only |= count->user_only;
	ARRAY_PUSH(&entry->samples, value);
	return 0;
}

static int note(struct readings *readings, struct growing_reading *entry, const struct count *count,
		struct diag *diag)
{
	if (!reading_has_samples(&entry->reading))
		return 0;
	warn(readings, entry->reading.metric, count);
	if (count_has_value(count))
		return note_value(readings, entry, count, diag);
	note_absence(readings, entry, count);
	return 0;
}

int readings_add(struct readings *readings, const char *name, const char *suffix, const struct count *count,
		 struct diag *diag)
{
	struct growing_reading *entry;
	TRY(find_entry(readings, name, suffix, true, &entry, diag));
	return note(readings, entry, count, diag);
}

int readings_add_statistic(struct readings *readings, const char *name, const struct count *count,
			   struct diag *diag)
{
	struct growing_reading *entry;
	TRY(find_entry(readings, name, "", false, &entry, diag));
	return note(readings, entry, count, diag);
}

void readings_finish(struct readings *readings, struct run *run)
{
	struct reading *finished = arena_alloc(&readings->arena, readings->entries.count, sizeof(*finished));
	run->readings = finished;
	run->n_readings = readings->entries.count;

	ARRAY_FOREACH(entry, &readings->entries) {
		*finished = entry->reading;
		if (reading_has_samples(finished)) {
			finished->samples = entry->samples.items;
			finished->n_samples = entry->samples.count;
		}
		finished++;
	}
}

void readings_free(struct readings *readings)
{
	ARRAY_FOREACH(entry, &readings->entries)
		array_free(&entry->samples);
	array_free(&readings->entries);
	keyset_free(&readings->metrics);
	keyset_free(&readings->warnings);
	arena_free(&readings->arena);
}
