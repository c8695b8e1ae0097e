/* command.c: finds out whether a command of the user's gives the same count each time. It measures the
 * command through the real perfward run, into a scratch store: first as gate would, and then, if there is
 * reason to, under --steady. */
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
	const char *why; /* the instructions were not counted; may be NULL */
};

static int take_count(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct probe_reader *reader = context;
	struct probe *probe = reader->probe;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		if (!metric_counts_instructions(reading->metric))
			continue;
		reader->why = reading->why ? arena_strdup(reader->arena, reading->why) : NULL;
		if (reading->n_samples == 0)
			continue;
		spread_add(&probe->spread, reading->samples[0]);
		probe->metric = arena_strdup(reader->arena, reading->metric);
		const char *counter = run->counter;
		arena_keep(reader->arena, &counter);
		if (!noise_was_met(probe->conditions))
			probe->conditions = conditions_keep(counter, &run->machine, reader->arena);
	}
	return 0;
}

static int read_counts(const char *path, struct probe *probe, struct arena *arena, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	struct probe_reader reader = { probe, arena };

	probe->spread = (struct spread){ 0 };
	TRY(store_open(path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ 0 }, &(struct run_sink){ take_count, &reader },
			   diag));
	if (probe->spread.count > 0)
		return 0;
	return diag_fail(diag, -ENODATA, reader.why ?: "'perfward doctor' says what this machine can count",
			 "no instructions were counted");
}

static int run_once(const struct prober *prober, const char *path, const char *counter, bool steady,
		    struct diag *diag)
{
	const struct command_options *options = prober->options;
	AUTO_ARRAY string_list argv = { 0 };

	doctor_start_run_line(&argv, prober->self, path, counter, "command");
	words_add(&argv, prober->arena, "--expect-exit=%d", options->expect_exit);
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

/* Whether the window would hold a spread that is so many times as wide. */
static bool fits_window(const struct probe *probe, quantity times)
{
	const struct spread *spread = &probe->spread;
	return window_judge(window_rules_default(&(struct window_rules){ 0 }, probe->metric),
			    &(struct window_basis){ spread->low, true },
			    spread->low + times * spread_width(*spread))
		.pass;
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
		TRY(read_counts(path, &probe, prober->arena, diag));
		probe.diagnosis = noise_diagnose(probe.metric, &(struct value_form){ 0 }, probe.conditions,
						 prober->arena);
		probe.is_unsteady = !fits_window(&probe, MARGIN);
		if (i < runs && !probe.is_unsteady && noise_is_of_clock(probe.conditions) &&
		    (i <= PACED_RUNS || !fits_window(&probe, FAR_MARGIN)))
			noise_wait_for_new_seed();
	}
	probe.window = window_rules_default(&(struct window_rules){ 0 }, probe.metric)->spec;
	*ret = probe;
	return 0;
}

double probe_fraction(const struct probe *probe)
{
	return change_fraction(probe->spread.low, probe->spread.high);
}

static const char *describe_spread(const struct probe *probe, struct arena *arena)
{
	const struct spread *spread = &probe->spread;
	if (spread_width(*spread) == 0)
		return arena_printf(arena, "all %zu runs gave %s %s", spread->count, HUMAN_COUNT(spread->low),
				    metric_name(probe->metric));
	return arena_printf(arena,
			    "%zu runs gave %s to %s %s, a spread of %s, which is %s the default window %s",
			    spread->count, HUMAN_COUNT(spread->low), HUMAN_COUNT(spread->high),
			    metric_name(probe->metric),
			    human_percent((char[HUMAN_TEXT_MAX]){ 0 }, probe_fraction(probe)) + 1,
			    !probe->is_unsteady     ? "well inside"
			    : fits_window(probe, 1) ? "over half of"
						    : "wider than",
			    probe->window);
}

static void add_plain_findings(struct diagnosis *diagnosis)
{
	const struct probe *plain = &diagnosis->plain;
	const char *spread = describe_spread(plain, &diagnosis->arena);

	if (plain->is_unsteady)
		doctor_add(diagnosis, "command", plain->diagnosis.cure,
			   "it is unsteady: %s; likely cause: %s", spread, plain->diagnosis.cause);
	else
		doctor_add(diagnosis, "command", NULL, "it is steady: %s", spread);
	if (!plain->is_unsteady && *plain->diagnosis.causes)
		doctor_add(diagnosis, "causes of noise", NULL, "%s, but that did no harm in these runs",
			   plain->diagnosis.cause);
}

/* Where gate would count with a PMU, only the exact counter can show the causes. */
static int look_for_causes(struct prober *prober, struct probe *plain, struct diag *diag)
{
	struct probe exact;
	if (noise_was_met(plain->conditions) || noise_is_ruled_out(plain->conditions))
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
			   describe_spread(steadied, prober->arena), steadied->diagnosis.cause);
	else
		doctor_add(diagnosis, "--steady", NULL, "it cures it: %s",
			   describe_spread(steadied, prober->arena));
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
