/* intervals.c: each count is kept under its interval and its event, summed over CPUs or threads. Events are
 * matched by a normalised name, because perf does not always print an event as it was asked for. */
#include "watch/intervals.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "counter/events.h"
#include "stats/basic.h"
#include "util/text.h"

enum {
	EVENT_MAX_BYTES = 512
};

const char *const summary_names[N_SUMMARIES] = { "geomean", "p50", "p90", "p99" };
const char *const point_state_names[N_POINT_STATES] = { "counted", "scaled", "zero", "uncounted" };
static const double summary_shares[N_SUMMARIES] = {
	[SUMMARY_P50] = 0.5, [SUMMARY_P90] = 0.9, [SUMMARY_P99] = 0.99
};

struct count_key {
	size_t stamp, event;
};

/* Gives one spelling to all the ways in which a user can write an event and perf can print it. */
static const char *normalise(const char *event, char buffer[EVENT_MAX_BYTES])
{
	const char *renamed = strchr(event, '/') ? strstr(event, "name=") : NULL;
	const char *end = event + strlen(event);
	if (renamed) {
		event = renamed + strlen("name=");
		end = event + strcspn(event, ",/");
	}

	size_t length = 0;
	if (text_after_prefix(event, "armv8") && strchr(event, '/')) {
		length = stpcpy(buffer, "armv8") - buffer;
		event = strchr(event, '/');
	}
	bool in_modifiers = false;
	for (; event < end && length < EVENT_MAX_BYTES - 1; event++) {
		bool after_0x = length >= 2 && buffer[length - 2] == '0' && buffer[length - 1] == 'x';
		if (after_0x && *event == '0' && isxdigit((unsigned char)event[1]))
			continue;
		/* :p and :P differ. */
		in_modifiers |= *event == ':';
		buffer[length++] = (char)(in_modifiers ? *event : tolower((unsigned char)*event));
	}
	buffer[length] = '\0';
	return buffer;
}

static void add_count(struct intervals *intervals, size_t stamp, const char *name, const struct perf_row *row,
		      double weight)
{
	struct count_key key = { .stamp = stamp };
	size_t index;

	keyset_add(&intervals->event_names, name, &key.event);
	if (key.event == intervals->supported.count)
		ARRAY_PUSH(&intervals->supported, false);
	intervals->supported.items[key.event] |= row->status != PERF_NOT_SUPPORTED;
	keyset_add_bytes(&intervals->count_keys, &key, sizeof(key), &index);
	if (index == intervals->counts.count)
		ARRAY_PUSH(&intervals->counts, (struct interval_count){ 0 });

	struct interval_count *count = &intervals->counts.items[index];
	if (isnan(row->value)) {
		/* On a hybrid CPU, a kind of core on which nothing ran is not missing from the sum. */
		count->n_uncounted += !row->hybrid;
		return;
	}
	count->value += row->value * weight;
	count->n_counted++;
	count->scaled |= row->status == PERF_SCALED;
}

static int take_row(void *context, const struct perf_row *row, struct diag *diag)
{
	(void)diag;
	struct intervals *intervals = context;
	struct interval_stamp stamp = { row->run, row->time_s };
	size_t index;

	if (!row->timed)
		return 0;
	keyset_add_bytes(&intervals->stamp_keys, &stamp, sizeof(stamp), &index);
	if (index == intervals->stamps.count)
		ARRAY_PUSH(&intervals->stamps, stamp);

	char printed[EVENT_MAX_BYTES];
	char folded[EVENT_MAX_BYTES];
	normalise(row->printed, printed);
	AUTO_FREE char *key =
		text_printf("%zu\n%s\n%s\n%s", index, printed, row->place ?: "", row->cgroup ?: "");
	if (!keyset_add(&intervals->rows, key, NULL))
		return 0;
	if (row->hybrid)
		add_count(intervals, index, normalise(row->event, folded), row, row->percent / 100);
	add_count(intervals, index, printed, row, 1);
	return 0;
}

struct perf_row_sink intervals_sink(struct intervals *intervals)
{
	return (struct perf_row_sink){ take_row, intervals };
}

void intervals_free(struct intervals *intervals)
{
	keyset_free(&intervals->stamp_keys);
	keyset_free(&intervals->event_names);
	keyset_free(&intervals->count_keys);
	keyset_free(&intervals->rows);
	array_free(&intervals->stamps);
	array_free(&intervals->supported);
	array_free(&intervals->counts);
}

bool intervals_find(const struct intervals *intervals, const char *event, struct event_match *ret)
{
	char wanted[EVENT_MAX_BYTES];
	bool found = false;

	normalise(event, wanted);
	for (size_t i = 0; i < intervals->supported.count; i++) {
		const char *printed = intervals->event_names.keys.items[i].bytes;
		bool narrowed = event_is_narrowed(wanted, printed);
		if (!narrowed && !text_equal(printed, wanted))
			continue;
		*ret = (struct event_match){ i, intervals->supported.items[i], narrowed };
		found = true;
		if (!narrowed)
			break;
	}
	return found;
}

static struct interval_count count_at(const struct intervals *intervals, size_t stamp, size_t event)
{
	struct count_key key = { stamp, event };
	struct interval_count count = { 0 };
	size_t index;

	if (keyset_find_bytes(&intervals->count_keys, &key, sizeof(key), &index))
		count = intervals->counts.items[index];
	if (count.n_counted == 0)
		count.value = NAN;
	return count;
}

static void divide(struct interval_count over, struct interval_count under, quantity scale,
		   struct ratio_point *point)
{
	point->numerator = over.value;
	point->denominator = under.value;
	point->value = NAN;
	/* If one side lacks CPUs or threads that the other has, their sums do not belong together. */
	if (!over.n_counted || !under.n_counted || over.n_uncounted != under.n_uncounted) {
		point->state = POINT_UNCOUNTED;
	} else if (over.value <= 0 || under.value <= 0) {
		point->state = POINT_ZERO;
	} else {
		point->state = over.scaled || under.scaled ? POINT_SCALED : POINT_COUNTED;
		point->value = (double)(over.value / under.value * scale);
	}
}

static int compare_points(const void *a, const void *b)
{
	const struct ratio_point *x = a;
	const struct ratio_point *y = b;
	if (x->run != y->run)
		return x->run < y->run ? -1 : 1;
	return (x->time_s > y->time_s) - (x->time_s < y->time_s);
}

static void order_points(struct watched_ratio *watched)
{
	double run_start_s = 0;

	ARRAY_SORT(&watched->points, compare_points);
	for (size_t i = 1; i < watched->points.count; i++) {
		struct ratio_point *point = &watched->points.items[i];
		if (point->run != point[-1].run)
			run_start_s = point[-1].time_s;
		point->time_s += run_start_s;
	}
}

static void summarise(struct watched_ratio *watched)
{
	AUTO_ARRAY ARRAY(quantity) values = { 0 };
	quantity logarithms = 0;

	memset(watched->n_points, 0, sizeof(watched->n_points));
	ARRAY_FOREACH(point, &watched->points) {
		watched->n_points[point->state]++;
		if (isnan(point->value))
			continue;
		ARRAY_PUSH(&values, point->value);
		logarithms += logl(point->value);
	}
	watched->summary[SUMMARY_GEOMEAN] = values.count ? (double)expl(logarithms / values.count) : NAN;
	for (int i = SUMMARY_P50; i < N_SUMMARIES; i++)
		watched->summary[i] = (double)stats_quantile(values.items, values.count, summary_shares[i]);
}

void watched_ratio_update(struct watched_ratio *watched, const struct intervals *intervals)
{
	struct event_match over = { .index = SIZE_MAX };
	struct event_match under = { .index = SIZE_MAX };
	intervals_find(intervals, watched->ratio.numerator, &over);
	intervals_find(intervals, watched->ratio.denominator, &under);
	watched->narrowed = over.narrowed || under.narrowed;

	watched->points.count = 0;
	for (size_t i = 0; i < intervals->stamps.count; i++) {
		struct ratio_point point = { intervals->stamps.items[i].run,
					     intervals->stamps.items[i].time_s };
		divide(count_at(intervals, i, over.index), count_at(intervals, i, under.index),
		       watched->ratio.scale, &point);
		ARRAY_PUSH(&watched->points, point);
	}
	order_points(watched);
	summarise(watched);
}
