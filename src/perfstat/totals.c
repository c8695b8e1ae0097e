/* totals.c: sums the rows of each run of perf into one total for each event. On a hybrid CPU, the rows of
 * each kind of core are weighted by their share of the time, unless the run was system-wide. */
#include <math.h>
#include <string.h>

#include "input/lines.h"
#include "model/unit.h"
#include "perfstat/perf_stat.h"
#include "util/keyset.h"
#include "util/text.h"

/* One task's time is split among the kinds of core, so its shares make 100 but for rounding. */
#define SHARES_OF_ONE_TASK (110 * DECIMAL_ONE)

struct sum {
	struct perf_total total;
	decimal plain;
	decimal weighted; /* hybrid rows by their share of the time */
};

/* The rows of one interval, or of a run without intervals. */
struct moment {
	double time_s;
	struct keyset rows;    /* by printed event, place and cgroup */
	struct keyset hybrids; /* by folded event, place and cgroup */
	ARRAY(decimal) shares; /* indexed like hybrids */
};

struct summing {
	struct perf_file *file;
	size_t run;
	bool timed;
	bool system_wide; /* a share under 100 means multiplexing, which perf has made up for already */
	struct keyset events;
	ARRAY(struct sum) sums; /* indexed like events */
	struct moment moment;
};

static void forget_moment(struct moment *moment)
{
	keyset_free(&moment->rows);
	keyset_free(&moment->hybrids);
	array_free(&moment->shares);
	*moment = (struct moment){ 0 };
}

static void forget_run(struct summing *summing)
{
	keyset_free(&summing->events);
	array_free(&summing->sums);
	forget_moment(&summing->moment);
	*summing = (struct summing){ .file = summing->file, .run = summing->run };
}

static bool has_number(enum perf_status status)
{
	return status == PERF_COUNTED || status == PERF_SCALED;
}

static void finish_run(struct summing *summing)
{
	struct arena *arena = &summing->file->arena;
	struct perf_total *totals = arena_alloc(arena, summing->sums.count, sizeof(*totals));

	for (size_t i = 0; i < summing->sums.count; i++) {
		const struct sum *sum = &summing->sums.items[i];
		decimal value = summing->system_wide ? sum->plain : sum->weighted;
		if (!sum->total.unit || strcmp(sum->total.unit, UNIT_NS) == 0)
			value = decimal_round(value);

		char text[NUMBER_TEXT_MAX];
		bool counted = has_number(sum->total.status);
		totals[i] = sum->total;
		totals[i].value = counted ? decimal_to_quantity(value) : NAN;
		totals[i].text = counted ? decimal_format(text, value) : "-";
		arena_keep(arena, &totals[i].text);
		arena_keep(arena, &totals[i].event);
	}
	struct perf_run run = { totals, summing->sums.count };
	forget_run(summing);
	ARRAY_PUSH(&summing->file->runs, run);
}

/* Returns whether the key is new. */
static bool add_key(struct keyset *set, const char *event, const struct perf_row *row, size_t *ret_index)
{
	AUTO_FREE char *key = text_printf("%s\n%s\n%s", event, row->place ?: "", row->cgroup ?: "");
	return keyset_add(set, key, ret_index);
}

static void add_share(struct summing *summing, const struct perf_row *row)
{
	struct moment *moment = &summing->moment;
	size_t index;

	if (add_key(&moment->hybrids, row->event, row, &index))
		ARRAY_PUSH(&moment->shares, 0);
	moment->shares.items[index] += row->exact_percent;
	if (row->per_cpu || moment->shares.items[index] > SHARES_OF_ONE_TASK)
		summing->system_wide = true;
}

static int add_value(struct summing *summing, struct sum *sum, const struct perf_row *row, struct diag *diag)
{
	if (!has_number(sum->total.status)) {
		sum->total.status = row->status;
		sum->total.unit = row->unit;
		arena_keep(&summing->file->arena, &sum->total.unit);
	} else if (!text_equal(sum->total.unit, row->unit)) {
		return diag_fail(diag, -EINVAL, NULL, "'%s' is in '%s' here, and in '%s' above", row->event,
				 row->unit ?: "", sum->total.unit ?: "");
	}
	if (row->status == PERF_SCALED)
		sum->total.status = PERF_SCALED;

	/* Half of the range, which leaves room to round. */
	if (row->exact_value > (decimal)-1 / 2 - sum->plain)
		return diag_fail(diag, -EINVAL, NULL, "the total of '%s' is too large", row->event);
	sum->plain += row->exact_value;
	sum->weighted += row->hybrid ? decimal_share(row->exact_value, row->exact_percent) : row->exact_value;
	return 0;
}

static struct sum *find_sum(struct summing *summing, const char *event)
{
	size_t index;
	if (keyset_add(&summing->events, event, &index)) {
		struct sum sum = { .total.event = summing->events.keys.items[index].bytes,
				   .total.status = PERF_NOT_SUPPORTED };
		ARRAY_PUSH(&summing->sums, sum);
	}
	return &summing->sums.items[index];
}

static int take_row(void *context, const struct perf_row *row, struct diag *diag)
{
	struct summing *summing = context;

	if (row->run != summing->run)
		finish_run(summing);
	summing->run = row->run;

	/* Beside intervals, rows without a time only repeat their total. */
	if (summing->timed && !row->timed)
		return 0;
	if (!summing->timed && row->timed)
		forget_run(summing);
	summing->timed = row->timed;
	if (row->time_s != summing->moment.time_s)
		forget_moment(&summing->moment);
	summing->moment.time_s = row->time_s;

	struct sum *sum = find_sum(summing, row->event);
	if (!has_number(row->status)) {
		if (row->status == PERF_NOT_COUNTED && sum->total.status == PERF_NOT_SUPPORTED)
			sum->total.status = PERF_NOT_COUNTED;
		return 0;
	}

	bool is_new = add_key(&summing->moment.rows, row->printed, row, NULL);
	sum->total.repeated |= !is_new;
	if (row->hybrid && is_new)
		add_share(summing, row);
	return add_value(summing, sum, row, diag);
}

int perf_file_read(FILE *in, const char *name, struct perf_file *ret, struct diag *diag)
{
	AUTO(forget_run) struct summing summing = { .file = ret };
	AUTO_PERF_READER struct perf_reader *reader =
		perf_reader_new(name, (struct perf_row_sink){ take_row, &summing });
	TRY(perf_reader_stream(reader, in, diag));
	finish_run(&summing);
	return 0;
}

int perf_file_load(const char *path, struct perf_file *ret, struct diag *diag)
{
	AUTO_FCLOSE FILE *in = NULL;
	TRY(open_input(path, &in, diag));
	return perf_file_read(in, input_name(path), ret, diag);
}

int perf_file_parse(const char *bytes, size_t size, const char *name, struct perf_file *ret,
		    struct diag *diag)
{
	AUTO_FCLOSE FILE *in = open_bytes(bytes, size);
	return perf_file_read(in, name, ret, diag);
}

void perf_file_free(struct perf_file *file)
{
	array_free(&file->runs);
	arena_free(&file->arena);
}

const struct perf_total *perf_run_find(const struct perf_run *run, const char *event)
{
	for (size_t i = 0; i < run->n_totals; i++)
		if (strcmp(run->totals[i].event, event) == 0)
			return &run->totals[i];
	return NULL;
}

static int compare_totals(const void *left, const void *right)
{
	const struct perf_total *a = left;
	const struct perf_total *b = right;
	return strcmp(a->event, b->event) ?:
		       strcmp(a->text, b->text) ?: strcmp(perf_status_name(a->status), perf_status_name(b->status));
}

void perf_file_write_totals(const struct perf_file *file, FILE *out)
{
	AUTO_ARRAY ARRAY(struct perf_total) totals = { 0 };

	ARRAY_FOREACH(run, &file->runs)
		for (size_t i = 0; i < run->n_totals; i++)
			ARRAY_PUSH(&totals, run->totals[i]);
	ARRAY_SORT(&totals, compare_totals);
	ARRAY_FOREACH(total, &totals) {
		if (total->repeated)
			diag_warn("ask perf for each event once, and append runs with --append -o FILE",
				  "'%s' is printed more than once in a run, and its rows were added up",
				  total->event);
		fprintf(out, "%s\t%s\t%s\n", total->event, total->text, perf_status_name(total->status));
	}
}
