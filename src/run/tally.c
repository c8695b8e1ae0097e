#include "run/tally.h"

#include "model/unit.h"
#include "util/cleanup.h"
#include "util/text.h"

static bool has_value(enum reading_state state)
{
	return state == READING_COUNTED || state == READING_SCALED;
}

static int find_entry(struct tally *tally, const char *name, const char *suffix, bool counted_by_us,
		      struct tally_entry **ret, struct diag *diag)
{
	AUTO_FREE char *metric = text_printf("%s/%s%s", tally->phase, name, suffix);
	size_t index;

	TRY(name_check("metric", metric, diag));
	ARRAY_RESERVE(&tally->entries, tally->entries.count + 1);
	bool is_new = keyset_add(&tally->metrics, metric, &index);
	if (is_new)
		tally->entries.items[tally->entries.count++] = (struct tally_entry){
			.reading.metric = tally->metrics.keys.items[index].bytes,
			.counted_by_us = counted_by_us,
		};

	*ret = &tally->entries.items[index];
	if ((*ret)->counted_by_us != counted_by_us)
		return diag_fail(diag, -EINVAL, "give the statistic another name",
				 "'%s' is measured by perfward", name);
	return 0;
}

static int warn(struct tally *tally, const char *metric, const struct count *count)
{
	if (!count->why || count->state == READING_UNAVAILABLE || tally->quiet)
		return 0;
	int is_new = keyset_add(&tally->warnings, count->why, NULL);
	if (is_new > 0)
		diag_warn(count->hint, "%s%s: %s", metric, has_value(count->state) ? "" : " is unmeasured",
			  count->why);
	return is_new;
}

static void note_absence(struct tally *tally, struct tally_entry *entry, const struct count *count)
{
	/* What the machine gave in an earlier repeat, it does not lack. */
	entry->reading.state = entry->samples.count ? READING_UNMEASURED : count->state;
	entry->reading.why = arena_printf(&tally->arena, "%s%s%s", count->why ?: "the counter gave nothing",
					  count->hint ? "; " : "", count->hint ?: "");
}

static int note_value(struct tally *tally, struct tally_entry *entry, const struct count *count,
		      struct diag *diag)
{
	struct reading *reading = &entry->reading;
	quantity value = count->value;

	if (!reading->unit) {
		reading->unit = count->unit;
		arena_keep(&tally->arena, &reading->unit);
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

static int note(struct tally *tally, struct tally_entry *entry, const struct count *count, struct diag *diag)
{
	if (!has_value(entry->reading.state))
		return 0;
	TRY(warn(tally, entry->reading.metric, count));
	if (has_value(count->state))
		return note_value(tally, entry, count, diag);
	note_absence(tally, entry, count);
	return 0;
}

int tally_add(struct tally *tally, const char *name, const char *suffix, const struct count *count,
	      struct diag *diag)
{
	struct tally_entry *entry;
	TRY(find_entry(tally, name, suffix, true, &entry, diag));
	return note(tally, entry, count, diag);
}

int tally_add_statistic(struct tally *tally, const char *name, const struct count *count, struct diag *diag)
{
	struct tally_entry *entry;
	TRY(find_entry(tally, name, "", false, &entry, diag));
	return note(tally, entry, count, diag);
}

void tally_finish(const struct tally *tally, struct arena *arena, struct run *run)
{
	struct reading *readings = arena_alloc(arena, tally->entries.count, sizeof(*readings));

	for (size_t i = 0; i < tally->entries.count; i++) {
		const struct tally_entry *entry = &tally->entries.items[i];
		struct reading *reading = &readings[i];

		*reading = entry->reading;
		arena_keep(arena, &reading->metric);
		arena_keep(arena, &reading->unit);
		arena_keep(arena, &reading->why);
		if (!has_value(reading->state))
			continue;
		reading->n_samples = entry->samples.count;
		reading->samples =
			arena_copy(arena, entry->samples.items, reading->n_samples, sizeof(quantity));
	}
	run->readings = readings;
	run->n_readings = tally->entries.count;
}

void tally_free(struct tally *tally)
{
	ARRAY_FOREACH(entry, &tally->entries)
		array_free(&entry->samples);
	array_free(&tally->entries);
	keyset_free(&tally->metrics);
	keyset_free(&tally->warnings);
	arena_free(&tally->arena);
}
