/* watch.c: collects the counts of a watch. It turns the names of ratios into the events of the machine's CPU,
 * and then either reads a saved file, or runs perf on the target and reads its file while that grows. */
#include "watch/watch.h"

#include <math.h>
#include <string.h>

#include "counter/raw_events.h"
#include "input/lines.h"
#include "util/cpuinfo.h"
#include "util/file.h"
#include "util/text.h"

#define DEFAULT_RATIO "ipc"
#define DEFAULT_TIME_S 60
#define LEAST_INTERVAL_S 0.01
#define MOST_INTERVAL_S 86400
#define LEAST_TICK_S 0.1
#define SOFTWARE_HINT                                                                   \
	"virtual machines often have no hardware counters; --list shows what this one " \
	"offers, and software events work anywhere: --custom 'page-faults|task-clock|1e6'"

enum {
	CPUINFO_MAX_BYTES = 16 << 20
};

/* Reads perf's file on the target while it grows, as tail -f would. */
struct follower {
	struct watch *watch;
	struct target *target;
	const char *path;
	size_t offset;
	struct perf_reader *reader;
	FILE *live;
};

/* Takes the CPU from the file that options name, if they do, and else from facts. */
static int recognise_cpu(const struct watch_options *options, const struct target_facts *facts,
			 struct arena *arena, struct ratio_table *ret, struct diag *diag)
{
	AUTO_FREE char *given = NULL;
	if (options->cpuinfo)
		TRY(file_read(options->cpuinfo, CPUINFO_MAX_BYTES, &given, NULL, diag));
	*ret = ratio_recognise_cpu(given ? text_after_bom(given) : facts->cpuinfo, facts->pmus, arena);
	return 0;
}

int watch_connect(const struct watch_options *options, struct arena *arena, struct target **ret_target,
		  struct watched_machine *ret, struct diag *diag)
{
	TRY(target_open(&options->target, ret_target, diag));
	TRY(target_describe(*ret_target, arena, &ret->facts, diag));
	return recognise_cpu(options, &ret->facts, arena, &ret->cpu, diag);
}

static int add_ratio(struct watch *watch, const struct ratio *ratio, struct diag *diag)
{
	ARRAY_FOREACH(watched, &watch->ratios)
		if (text_equal(watched->ratio.name, ratio->name))
			return diag_fail(diag, -EINVAL, NULL, "the ratio '%s' is asked for twice",
					 ratio->name);
	if (watch->ratios.count == WATCH_MAX_RATIOS)
		return diag_fail(diag, -E2BIG, NULL, "there can be at most %d ratios", WATCH_MAX_RATIOS);
	ARRAY_PUSH(&watch->ratios, (struct watched_ratio){ *ratio });
	return 0;
}

static bool is_in_file(const struct watch *watch, const struct ratio *ratio)
{
	struct event_match match;
	return intervals_find(&watch->intervals, ratio->numerator, &match) &&
	       intervals_find(&watch->intervals, ratio->denominator, &match);
}

/* cpu is NULL for a file from an unknown machine. The first table whose events the file has is then used. */
static int add_named_ratio(struct watch *watch, const struct ratio_table *cpu, const char *name,
			   struct diag *diag)
{
	struct ratio ratio;
	int found;

	if (cpu) {
		TRY(found = ratio_find(cpu, name, &watch->arena, &ratio, diag));
		if (found)
			return add_ratio(watch, &ratio, diag);
		return diag_fail(diag, -ENOTSUP, "see --list, or give the events with --custom",
				 "no events are known for '%s' on this CPU (%s)", name, cpu->name);
	}
	for (cpu = ratio_tables; cpu->name; cpu++) {
		TRY(found = ratio_find(cpu, name, &watch->arena, &ratio, diag));
		if (found && is_in_file(watch, &ratio))
			return add_ratio(watch, &ratio, diag);
	}
	return diag_fail(diag, -ENODATA, "give the file's events with --custom",
			 "the file does not have the events of '%s' for any known CPU", name);
}

static int choose_ratios(const struct watch_options *options, const struct ratio_table *cpu,
			 struct watch *watch, struct diag *diag)
{
	ARRAY_FOREACH(names, &options->stats) {
		char *rest = arena_strdup(&watch->arena, *names);
		while (rest)
			TRY(add_named_ratio(watch, cpu, text_trim(strsep(&rest, ",")), diag));
	}
	ARRAY_FOREACH(spec, &options->customs) {
		struct ratio ratio;
		TRY(ratio_parse(*spec, &watch->arena, &ratio, diag));
		TRY(add_ratio(watch, &ratio, diag));
	}
	return watch->ratios.count ? 0 : add_named_ratio(watch, cpu, DEFAULT_RATIO, diag);
}

static void update_ratios(struct watch *watch)
{
	ARRAY_FOREACH(watched, &watch->ratios)
		watched_ratio_update(watched, &watch->intervals);
}

static int refuse_event(const char *event, const struct ratio *ratio, struct diag *diag)
{
	return diag_fail(diag, -ENOTSUP, SOFTWARE_HINT, "the machine cannot count '%s', which '%s' needs",
			 event, ratio->name);
}

/* Refuses an event that the machine lacks and, once all rows are in, one that has no row. */
static int check_events(const struct watch *watch, bool complete, struct diag *diag)
{
	for (size_t i = 0; i < 2 * watch->ratios.count; i++) {
		const struct ratio *ratio = &watch->ratios.items[i / 2].ratio;
		const char *event = i % 2 ? ratio->denominator : ratio->numerator;
		struct event_match match;
		bool found = intervals_find(&watch->intervals, event, &match);
		if (!found && complete)
			return diag_fail(diag, -ENODATA, "spell it as perf prints it",
					 "perf's output has no event '%s', which '%s' needs", event,
					 ratio->name);
		if (found && !match.supported)
			return refuse_event(event, ratio, diag);
	}
	return 0;
}

static int refuse_lacking(const struct watch *watch, const struct target_facts *facts, struct diag *diag)
{
	for (size_t i = 0; i < 2 * watch->ratios.count; i++) {
		const struct ratio *ratio = &watch->ratios.items[i / 2].ratio;
		const char *event = i % 2 ? ratio->denominator : ratio->numerator;
		if (raw_event_is_lacking(event, facts->arm_events))
			return refuse_event(event, ratio, diag);
	}
	return 0;
}

static int read_file(const struct watch_options *options, struct watch *watch, struct diag *diag)
{
	const struct target_scope *scope = &options->scope;
	if (scope->command || scope->pids || scope->cpus || scope->all || scope->time_s > 0 ||
	    options->interval_s > 0 || options->target.url)
		return diag_fail(
			diag, -EINVAL,
			"leave out the command, --pid, --cpu, --all, --time, --interval and --target",
			"--from measures nothing");

	AUTO_FCLOSE FILE *in = NULL;
	AUTO_PERF_READER struct perf_reader *reader = NULL;
	const char *name = input_name(options->from);
	TRY(open_input(options->from, &in, diag));
	reader = perf_reader_new(name, intervals_sink(&watch->intervals));
	TRY(perf_reader_stream(reader, in, diag));
	if (watch->intervals.stamps.count == 0)
		return diag_fail(diag, -ENODATA, "make it with perf stat -I 1000 -x';'",
				 "'%s' has no intervals", name);

	struct ratio_table cpu;
	if (options->cpuinfo)
		TRY(recognise_cpu(options, &(struct target_facts){ .pmus = "" }, &watch->arena, &cpu, diag));
	return choose_ratios(options, options->cpuinfo ? &cpu : NULL, watch, diag);
}

/* Takes the whole lines that have come since the last call. Returns whether there were any. */
static int read_on(struct follower *follower, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	TRY(target_fetch_text(follower->target, follower->path, follower->offset, &text, diag));

	char *line = text;
	for (char *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		TRY(perf_reader_line(follower->reader, line, diag));
	}
	follower->offset += line - text;
	return line > text;
}

static int follow(void *context, struct diag *diag)
{
	struct follower *follower = context;
	int has_news;

	TRY(has_news = read_on(follower, diag));
	TRY(check_events(follower->watch, false, diag));
	if (has_news && follower->live) {
		update_ratios(follower->watch);
		watch_draw(follower->watch, follower->live);
	}
	return 0;
}

static void ask_for_events(const struct watch *watch, string_list *words)
{
	for (size_t i = 0; i < 2 * watch->ratios.count; i++) {
		const struct ratio *ratio = &watch->ratios.items[i / 2].ratio;
		const char *event = i % 2 ? ratio->denominator : ratio->numerator;
		if (!string_list_contains(words, event))
			string_list_extend(words, WORDS("-e", event));
	}
}

static int run_perf(const struct watch_options *options, struct follower *follower, struct diag *diag)
{
	double interval_s = options->interval_s > 0 ? options->interval_s : 1;
	char interval_ms[NUMBER_TEXT_MAX];
	snprintf(interval_ms, sizeof(interval_ms), "%.0f", interval_s * 1000);

	AUTO_ARRAY string_list words = { 0 };
	string_list_extend(&words, WORDS("-x;", "-I", interval_ms));
	ask_for_events(follower->watch, &words);

	struct target_perf perf = { .name = "watch", .verb = "stat", .words = words.items };
	struct target_job job = { .scope = options->scope,
				  .perfs = &perf,
				  .n_perfs = 1,
				  .tick = follow,
				  .context = follower,
				  .tick_s = fmax(interval_s, LEAST_TICK_S) };
	if (!job.scope.command && !job.scope.pids && job.scope.time_s == 0)
		job.scope.time_s = DEFAULT_TIME_S;
	follower->path = target_perf_file(follower->target, &perf, "data");

	int result = target_measure(follower->target, &job, &follower->watch->outcome, diag);
	if (follower->live)
		watch_draw(NULL, follower->live);
	if (result == -ENOTSUP)
		diag_hint(diag, SOFTWARE_HINT);
	TRY(result);
	if (perf.status != 0)
		return target_perf_blame(follower->target, &perf, diag);
	TRY(read_on(follower, diag));
	if (follower->watch->intervals.stamps.count == 0)
		return diag_fail(diag, -ENODATA, "choose a shorter --interval",
				 "perf ended before its first interval");
	return 0;
}

static int measure(const struct watch_options *options, FILE *live, struct watch *watch, struct diag *diag)
{
	TRY(target_scope_check(&options->scope, diag));
	if (options->interval_s > 0 &&
	    (options->interval_s < LEAST_INTERVAL_S || options->interval_s > MOST_INTERVAL_S))
		return diag_fail(diag, -EINVAL, NULL, "--interval must be from %g to %d seconds",
				 LEAST_INTERVAL_S, MOST_INTERVAL_S);

	AUTO_TARGET struct target *target = NULL;
	struct watched_machine machine;
	const struct target_facts *facts = &machine.facts;
	TRY(watch_connect(options, &watch->arena, &target, &machine, diag));
	TRY(choose_ratios(options, &machine.cpu, watch, diag));
	TRY(refuse_lacking(watch, facts, diag));
	watch->machine =
		(struct machine){ cpuinfo_model(facts->cpuinfo, &watch->arena), facts->kernel, facts->tools };

	AUTO_PERF_READER struct perf_reader *reader =
		perf_reader_new("perf's output", intervals_sink(&watch->intervals));
	return run_perf(
		options,
		&(struct follower){ .watch = watch, .target = target, .reader = reader, .live = live }, diag);
}

int watch_collect(const struct watch_options *options, FILE *live, struct watch *watch, struct diag *diag)
{
	TRY(options->from ? read_file(options, watch, diag) : measure(options, live, watch, diag));
	TRY(check_events(watch, true, diag));
	update_ratios(watch);
	return 0;
}

int watch_check_counted(const struct watch *watch, struct diag *diag)
{
	ARRAY_FOREACH(watched, &watch->ratios)
		if (watched->n_points[POINT_UNCOUNTED] == watched->points.count)
			return diag_fail(diag, -ENODATA, "a process is counted only while it runs",
					 "'%s' was counted in no interval", watched->ratio.name);
	return 0;
}

void watch_free(struct watch *watch)
{
	ARRAY_FOREACH(watched, &watch->ratios)
		array_free(&watched->points);
	array_free(&watch->ratios);
	intervals_free(&watch->intervals);
	arena_free(&watch->arena);
}
