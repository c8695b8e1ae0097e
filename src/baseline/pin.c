/* pin.c: the baseline outside git, which accept makes from a label's values. It is a copy, stored as runs of
 * a revision of its own, because later runs go under the same label. */
#include "baseline/baseline.h"
#include "store/revisions.h"
#include "util/clock.h"

/* One run for each series, since a test's values may come from several runs. */
static int pin_series(struct store *store, const struct comparison *comparison, uint64_t id,
		      struct diag *diag)
{
	bool is_measured = comparison->actual.state == ACTUAL_MEASURED;
	const struct provenance *from = is_measured ? &comparison->actual.from : &comparison->baseline.from;
	quantity value = is_measured ? comparison->actual.value : comparison->baseline.value;

	/* Bounds are rounded if all samples are whole, which their median does not show. Where it would
	 * mislead, two neighbours with that median take its place. */
	bool misleads = from->whole != number_is_whole(value);
	quantity samples[] = { misleads ? value - 0.5L : value, value + 0.5L };
	struct reading reading = {
		.metric = comparison->series.metric,
		.unit = comparison->form.unit,
		.state = from->scaled ? READING_SCALED : READING_COUNTED,
		.user_only = comparison->form.user_only,
		.samples = samples,
		.n_samples = misleads ? 2 : 1,
	};
	struct run run = {
		.id = id,
		.revision = STORE_PIN,
		.env = comparison->series.env,
		.test = comparison->series.test,
		.way = comparison->series.way,
		.time_ms = clock_unix_ms(),
		.counter = from->counter,
		.command = from->command,
		.machine = from->conditions ? from->conditions->machine : (struct machine){ 0 },
		.readings = &reading,
		.n_readings = 1,
	};
	return store_add(store, &run, STORE_AS_DATED, diag);
}

static int drop_measured_envs(struct store *store, const struct ancestry *ancestry, struct diag *diag)
{
	int64_t env = 0;
	int more;
	while ((more = store_next_env(store, ancestry->runs.id, &env, diag)) > 0)
		TRY(store_drop_env(store, ancestry->label.runs.id, env, diag));
	return more;
}

static int replace_pin(struct store *store, const struct revision *label, size_t *ret_count,
		       struct diag *diag)
{
	AUTO_ANCESTRY struct ancestry ancestry = { 0 };
	AUTO_CANDIDATES struct candidates old_pin = { 0 };
	AUTO_COMPARISONS struct comparisons comparisons = { 0 };
	TRY(ancestry_open(store, NULL, label, &(struct ancestry_options){ 0 }, &ancestry, diag));
	candidates_set(&old_pin, ancestry.label);
	TRY(baseline_compare(store, &(struct baseline_query){ ancestry.runs.id, old_pin.measured },
			     &comparisons, diag));
	TRY(drop_measured_envs(store, &ancestry, diag));

	*ret_count = 0;
	ARRAY_FOREACH(comparison, &comparisons.list) {
		bool is_measured = comparison->actual.state == ACTUAL_MEASURED;
		if (is_measured || (comparison->actual.state != ACTUAL_MISSING && comparison->baseline.at))
			TRY(pin_series(store, comparison, comparison - comparisons.list.items, diag));
		*ret_count += is_measured;
	}
	if (*ret_count == 0)
		return diag_fail(diag, -ENOENT, "measure a test first, with perfward run",
				 "nothing to pin: '%s' has no measured value", label->commit);
	return store_set(store, MEMO_PIN, label->commit, diag);
}

int baseline_pin(struct store *store, const struct revision *label, size_t *ret_count, struct diag *diag)
{
	TRY(store_begin(store, diag));
	return store_end(store, replace_pin(store, label, ret_count, diag), diag);
}
