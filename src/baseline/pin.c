/* pin.c: the baseline outside git. It is a copy, because later runs go under the same label. */
#include "baseline/baseline.h"
#include "baseline/route.h"
#include "store/revisions.h"
#include "store/scan.h"
#include "util/clock.h"

/* One run for each series, since a test's values may come from several runs. */
static int pin_series(struct store *store, const struct pair *pair, uint64_t id, struct diag *diag)
{
	bool is_measured = pair->actual.state == ACTUAL_MEASURED;
	const struct provenance *from = is_measured ? &pair->actual.from : &pair->baseline.from;
	struct reading reading = {
		.metric = pair->series.metric,
		.unit = pair->unit,
		.state = from->scaled ? READING_SCALED : READING_COUNTED,
		.user_only = pair->user_only,
		.samples = is_measured ? pair->actual.samples : &pair->baseline.value,
		.n_samples = is_measured ? from->n_samples : 1,
	};
	struct run run = {
		.id = id,
		.revision = STORE_PIN,
		.env = pair->series.env,
		.test = pair->series.test,
		.way = pair->series.way,
		.time_ms = clock_unix_ms(),
		.counter = from->counter,
		.machine.cpu = from->cpu,
		.readings = &reading,
		.n_readings = 1,
	};
	return store_add(store, &run, STORE_AS_DATED, diag);
}

static int drop_measured_envs(struct store *store, const struct revision *label, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stored_revision pin, measured;
	TRY(store_find_revision(store, &STORE_PIN, &arena, &pin, diag));
	TRY(store_find_revision(store, label, &arena, &measured, diag));

	int64_t env = 0;
	int more;
	while ((more = store_next_env(store, measured.id, &env, diag)) > 0)
		TRY(store_drop_env(store, pin.id, env, diag));
	return more;
}

static int replace_pin(struct store *store, const struct revision *label, size_t *ret_count,
		       struct diag *diag)
{
	AUTO_COMPARISON struct comparison comparison = { 0 };
	TRY(baseline_compare(store, NULL, label, NULL, &comparison, diag));
	TRY(drop_measured_envs(store, label, diag));

	*ret_count = 0;
	ARRAY_FOREACH(pair, &comparison.pairs) {
		bool is_measured = pair->actual.state == ACTUAL_MEASURED;
		if (is_measured || (pair->actual.state != ACTUAL_MISSING && pair->baseline.commit))
			TRY(pin_series(store, pair, pair - comparison.pairs.items, diag));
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
