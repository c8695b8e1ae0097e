/* command.c: finds out whether a command of the user's gives the same counts each time. It measures the
 * command through the real perfward run, into a scratch store: first as gate would, and then, if there is
 * reason to, under --steady. */
#include <string.h>

#include "baseline/unsteady.h"
#include "counter/counter.h"
#include "display/human.h"
#include "doctor/doctor.h"
#include "process/interrupt.h"
#include "store/store.h"
#include "util/file.h"
#include "util/text.h"
#include "window/rules.h"

enum {
	DEFAULT_RUNS = 10,

	/* The hundreds of runs that a project makes spread about twice as far as ten do. */
	MARGIN = 2,

	/* A command that reads the clock gets a new second for so many runs, and for the others too unless
	 * the window is then so many times as wide as its spread. */
	PACED_RUNS = 3,
	FAR_MARGIN = 20,
};

struct prober {
	const struct command_options *options;
	struct arena *arena;
	char *self; /* the path of perfward */
	char *scratch;
	int n_probes;
};

static void prober_free(struct prober *prober)
{
	free(prober->self);
	file_remove_scratch(&prober->scratch);
}

struct probe_reader {
	struct probe *probe;
	struct arena *arena;
	ARRAY(struct probed_metric) costs;
	const char *why; /* the instructions were not counted; may be NULL */
};

static void probe_reader_free(struct probe_reader *reader)
{
	array_free(&reader->costs);
}

static void take_instructions(struct probe_reader *reader, const struct run *run,
			      const struct reading *reading)
{
	struct probe *probe = reader->probe;
	reader->why = reading->why ? arena_strdup(reader->arena, reading->why) : NULL;
	if (reading->n_samples == 0)
		return;
	spread_add(&probe->instructions.spread, reading->samples[0]);
	probe->instructions.name = arena_strdup(reader->arena, reading->metric);
	if (!noise_was_met(probe->conditions))
		probe->conditions = conditions_keep(run->counter, &run->machine, reader->arena);
}

static void take_cost(struct probe_reader *reader, const struct reading *reading)
{
	struct probe *probe = reader->probe;
	if (reading->n_samples == 0) {
		if (probe->why_absent && !probe->lacks_only_heap)
			return;
		probe->why_absent =
			arena_strdup(reader->arena, reading->why ?: "the counter gave nothing usable");
		probe->lacks_only_heap = reading->state == READING_UNAVAILABLE;
		return;
	}

	size_t i = 0;
	while (i < reader->costs.count && !text_equal(reader->costs.items[i].name, reading->metric))
		i++;
	if (i == reader->costs.count)
		ARRAY_PUSH(&reader->costs,
			   ((struct probed_metric){ arena_strdup(reader->arena, reading->metric) }));
	spread_add(&reader->costs.items[i].spread, reading->samples[0]);
}

static int take_counts(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		if (metric_counts_instructions(reading->metric))
			take_instructions(context, run, reading);
		else if (metric_is_cost(reading->metric))
			take_cost(context, reading);
	}
	return 0;
}

/* Whether the default window would hold a spread that is so many times as wide. */
static bool fits_window(const struct probed_metric *metric, quantity times)
{
	const struct spread *spread = &metric->spread;
	return window_judge(window_rules_default(&(struct window_rules){ 0 }, metric->name, false),
			    &(struct window_basis){ spread->low, true },
			    spread->low + times * spread_width(*spread))
		.pass;
}

static bool all_fit_windows(const struct probe *probe, quantity times)
{
	for (size_t i = 0; i < probe->n_costs; i++)
		if (!fits_window(&probe->costs[i], times))
			return false;
	return fits_window(&probe->instructions, times);
}

static void judge_metric(struct probed_metric *metric)
{
	metric->window = window_rules_default(&(struct window_rules){ 0 }, metric->name, false)->spec;
	metric->is_unsteady = !fits_window(metric, MARGIN);
}

/* Makes a probe of all the runs in a store. */
static int read_probe(const char *path, struct arena *arena, struct probe *ret, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	struct probe probe = { 0 };
	AUTO(probe_reader_free) struct probe_reader reader = { &probe, arena };

	TRY(store_open(path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ 0 }, &(struct run_sink){ take_counts, &reader },
			   diag));
	if (probe.instructions.spread.count == 0)
		return diag_fail(diag, -ENODATA,
				 reader.why ?: "'perfward doctor' says what this machine can count",
				 "no instructions were counted");

	judge_metric(&probe.instructions);
	ARRAY_FOREACH(cost, &reader.costs)
		judge_metric(cost);
	probe.n_costs = reader.costs.count;
	probe.costs = arena_copy(arena, reader.costs.items, probe.n_costs, sizeof(*probe.costs));
	probe.is_unsteady = !all_fit_windows(&probe, MARGIN);
	probe.diagnosis =
		noise_diagnose(probe.instructions.name, &(struct value_form){ 0 }, probe.conditions, arena);
	*ret = probe;
	return 0;
}

static int run_once(const struct prober *prober, const char *path, const char *counter, bool steady,
		    struct diag *diag)
{
	const struct command_options *options = prober->options;
	AUTO_ARRAY string_list argv = { 0 };

	doctor_start_run_line(&argv, prober->self, path, counter, "command");
	words_add(&argv, prober->arena, "--expect-exit=%d", options->expect_exit);
	if (options->costs)
		string_list_add(&argv, "--costs");
	if (options->stdin_path)
		string_list_extend(&argv, WORDS("--stdin", options->stdin_path));
	string_list_extend(&argv, steady ? WORDS("--steady", "--") : WORDS("--"));
	string_list_extend(&argv, options->command);

	int status =
		interrupt_run(&(struct spawn){ .argv = argv.items, .env = doctor_unset_variables }, diag);
	if (status < 0 || status == options->expect_exit)
		return status < 0 ? status : 0;
	return diag_fail(
		diag, -ENOEXEC,
		"'perfward run -- COMMAND' shows what it prints; if it is meant to fail, give --expect-exit N",
		"the command ended with status %d", status);
}

static int take_probe(struct prober *prober, const char *counter, bool steady, struct probe *ret,
		      struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%d.db", prober->scratch, prober->n_probes++);
	int runs = prober->options->runs ?: DEFAULT_RUNS;
	struct probe probe = { 0 };

	fprintf(stderr, "Running the command %d times%s\n", runs, steady ? " under --steady" : "");
	for (int i = 1; i <= runs; i++) {
		TRY(run_once(prober, path, counter, steady, diag));
		TRY(read_probe(path, prober->arena, &probe, diag));
		if (i < runs && !probe.is_unsteady && noise_is_of_clock(probe.conditions) &&
		    (i <= PACED_RUNS || !all_fit_windows(&probe, FAR_MARGIN)))
			noise_wait_for_new_seed();
	}
	*ret = probe;
	return 0;
}

double probe_fraction(const struct probed_metric *metric)
{
	return change_fraction(metric->spread.low, metric->spread.high);
}

static const char *describe_spread(const struct probed_metric *metric, struct arena *arena)
{
	const struct spread *spread = &metric->spread;
	if (spread_width(*spread) == 0)
		return arena_printf(arena, "all %zu runs gave %s %s", spread->count, HUMAN_COUNT(spread->low),
				    metric_name(metric->name));

	/* A spread from zero has no percentage. */
	char size[HUMAN_TEXT_MAX];
	return arena_printf(
		arena, "%zu runs gave %s to %s %s, a spread of %s, which is %s the default window %s",
		spread->count, HUMAN_COUNT(spread->low), HUMAN_COUNT(spread->high), metric_name(metric->name),
		spread->low == 0 ? HUMAN_COUNT(spread->high)
				 : human_percent(size, probe_fraction(metric)) + strlen("+"),
		!metric->is_unsteady     ? "well inside"
		: fits_window(metric, 1) ? "over half of"
					 : "wider than",
		metric->window);
}

/* Describes each metric that is unsteady or, if none is, the instructions. */
static const char *describe_probe(const struct probe *probe, struct arena *arena)
{
	const char *text = NULL;
	if (probe->instructions.is_unsteady || !probe->is_unsteady)
		text = describe_spread(&probe->instructions, arena);
	if (!probe->is_unsteady && probe->n_costs > 0)
		return arena_printf(arena, "%s, and its %zu costs stay well inside their default windows",
				    text, probe->n_costs);

	for (const struct probed_metric *cost = probe->costs; cost < probe->costs + probe->n_costs; cost++)
		if (cost->is_unsteady)
			text = arena_printf(arena, "%s%s%s", text ?: "", text ? "; " : "",
					    describe_spread(cost, arena));
	return text;
}

static void add_plain_findings(struct diagnosis *diagnosis)
{
	const struct probe *plain = &diagnosis->plain;
	const char *spread = describe_probe(plain, &diagnosis->arena);
	bool has_costs = plain->n_costs > 0 || plain->why_absent;

	if (plain->is_unsteady)
		doctor_add(diagnosis, "command", plain->diagnosis.cure,
			   "it is unsteady: %s; likely cause: %s", spread, plain->diagnosis.cause);
	else
		doctor_add(diagnosis, "command", NULL, "it is steady: %s", spread);
	if (!plain->is_unsteady && *plain->diagnosis.causes)
		doctor_add(diagnosis, "causes of noise", NULL, "%s, but that did no harm in these runs%s",
			   plain->diagnosis.cause,
			   has_costs ? "" : "; --costs tries its system calls and its heap too");
	if (plain->why_absent && plain->lacks_only_heap)
		doctor_add(diagnosis, "costs", NULL, "its heap is absent: %s", plain->why_absent);
	else if (plain->why_absent)
		doctor_add(diagnosis, "costs", "mend the cause, or gate it without --costs",
			   "some went unmeasured: %s", plain->why_absent);
}

/* Where gate would count with a PMU, only the exact counter can show the causes. */
static int look_for_causes(struct prober *prober, struct probe *plain, struct diag *diag)
{
	struct probe exact;
	if (!noise_is_out_of_sight(plain->conditions))
		return 0;
	TRY(take_probe(prober, counter_exact.name, false, &exact, diag));
	plain->diagnosis = exact.diagnosis;
	plain->diagnosis.cure =
		arena_printf(prober->arena, "%s, under --counter exact", exact.diagnosis.cure);
	return 0;
}

static int try_cure(struct prober *prober, struct diagnosis *diagnosis, struct diag *diag)
{
	struct probe *steadied = &diagnosis->steadied;
	struct diag failure = { 0 };

	int result = counter_exact.available(&(struct counter_request){ 0 }, &failure);
	if (result >= 0)
		result = look_for_causes(prober, &diagnosis->plain, &failure);
	if (result >= 0)
		result = take_probe(prober, counter_exact.name, true, steadied, &failure);
	TRY(interrupt_check(diag));

	add_plain_findings(diagnosis);
	if (result == -ENOEXEC)
		doctor_add(diagnosis, "--steady",
			   "--keep-env NAME keeps a variable, and --steady-except leaves out a part",
			   "with it, %s", failure.cause);
	else if (result < 0)
		doctor_add(diagnosis, "--steady", *failure.hint ? failure.hint : "mend the cause",
			   "it could not be tried: %s", failure.cause);
	else if (steadied->is_unsteady)
		doctor_add(diagnosis, "--steady", steadied->diagnosis.cure,
			   "it does not cure it: %s; likely cause: %s",
			   describe_probe(steadied, prober->arena), steadied->diagnosis.cause);
	else
		doctor_add(diagnosis, "--steady", NULL, "it cures it: %s",
			   describe_probe(steadied, prober->arena));
	return 0;
}

int doctor_examine_command(struct diagnosis *diagnosis, const struct command_options *options,
			   struct diag *diag)
{
	AUTO(prober_free) struct prober prober = { options, &diagnosis->arena };
	TRY(file_own_path(&prober.self, diag));
	TRY(file_make_scratch(&prober.scratch, diag));
	TRY(take_probe(&prober, options->counter ?: "auto", false, &diagnosis->plain, diag));
	if (diagnosis->plain.is_unsteady)
		return try_cure(&prober, diagnosis, diag);
	add_plain_findings(diagnosis);
	return 0;
}
