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
const char *const sample_state_names[N_SAMPLE_STATES] = { "counted", "scaled", "zero", "uncounted" };
static const double summary_shares[N_SUMMARIES] = {
	[SUMMARY_P50] = 0.5, [SUMMARY_P90] = 0.9, [SUMMARY_P99] = 0.99
};

struct count_key {
	size_t stamp, event;
};

/* One spelling for the ways to write an event, and for what perf prints when it was asked for it. */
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
	if (key.event == intervals->events.count)
		ARRAY_PUSH(&intervals->events, (struct interval_event){ 0 });
	intervals->events.items[key.event].supported |= row->status != PERF_NOT_SUPPORTED;
	keyset_add_bytes(&intervals->count_keys, &key, sizeof(key), &index);
	if (index == intervals->counts.count)
		ARRAY_PUSH(&intervals->counts, (struct interval_count){ 0 });

	struct interval_count *count = &intervals->counts.items[index];
	if (isnan(row->value)) {
		/* A kind of core that ran nothing is no gap. */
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
	int is_new;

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
	TRY(is_new = keyset_add(&intervals->rows, key, NULL));
	if (!is_new)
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
	array_free(&intervals->events);
	array_free(&intervals->counts);
}

bool intervals_find(const struct intervals *intervals, const char *event, struct event_match *ret)
{
	char wanted[EVENT_MAX_BYTES];
	bool found = false;

	normalise(event, wanted);
	for (size_t i = 0; i < intervals->events.count; i++) {
		const char *printed = intervals->event_names.keys.items[i].bytes;
		bool narrowed = event_is_narrowed(wanted, printed);
		if (!narrowed && !text_equal(printed, wanted))
			continue;
		*ret = (struct event_match){ i, intervals->events.items[i].supported, narrowed };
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
		   struct ratio_sample *sample)
{
	sample->numerator = over.value;
	sample->denominator = under.value;
	sample->value = NAN;
	/* If one side lacks CPUs or threads that the other has, their sums do not belong together. */
	if (!over.n_counted || !under.n_counted || over.n_uncounted != under.n_uncounted) {
		sample->state = SAMPLE_UNCOUNTED;
	} else if (over.value <= 0 || under.value <= 0) {
		sample->state = SAMPLE_ZERO;
	} else {
		sample->state = over.scaled || under.scaled ? SAMPLE_SCALED : SAMPLE_COUNTED;
		sample->value = (double)(over.value / under.value * scale);
	}
}

static int compare_samples(const void *a, const void *b)
{
	const struct ratio_sample *x = a;
	const struct ratio_sample *y = b;
	if (x->run != y->run)
		return x->run < y->run ? -1 : 1;
	return (x->time_s > y->time_s) - (x->time_s < y->time_s);
}

static void order_samples(struct ratio_series *series)
{
	double run_start_s = 0;

	ARRAY_SORT(&series->samples, compare_samples);
	for (size_t i = 1; i < series->samples.count; i++) {
		struct ratio_sample *sample = &series->samples.items[i];
		if (sample->run != sample[-1].run)
			run_start_s = sample[-1].time_s;
		sample->time_s += run_start_s;
	}
}

static void summarise(struct ratio_series *series)
{
	AUTO_ARRAY ARRAY(quantity) values = { 0 };
	quantity logarithms = 0;

	memset(series->tally, 0, sizeof(series->tally));
	ARRAY_FOREACH(sample, &series->samples) {
		series->tally[sample->state]++;
		if (isnan(sample->value))
			continue;
		ARRAY_PUSH(&values, sample->value);
		logarithms += logl(sample->value);
	}
	series->summary[SUMMARY_GEOMEAN] = values.count ? (double)expl(logarithms / values.count) : NAN;
	for (int i = SUMMARY_P50; i < N_SUMMARIES; i++)
		series->summary[i] = (double)stats_quantile(values.items, values.count, summary_shares[i]);
}

void ratio_series_update(struct ratio_series *series, const struct intervals *intervals)
{
	struct event_match over = { .index = SIZE_MAX };
	struct event_match under = { .index = SIZE_MAX };
	intervals_find(intervals, series->ratio.numerator, &over);
	intervals_find(intervals, series->ratio.denominator, &under);
	series->narrowed = over.narrowed || under.narrowed;

	series->samples.count = 0;
	for (size_t i = 0; i < intervals->stamps.count; i++) {
		struct ratio_sample sample = { intervals->stamps.items[i].run,
					       intervals->stamps.items[i].time_s };
		divide(count_at(intervals, i, over.index), count_at(intervals, i, under.index),
		       series->ratio.scale, &sample);
		ARRAY_PUSH(&series->samples, sample);
	}
	order_samples(series);
	summarise(series);
}
