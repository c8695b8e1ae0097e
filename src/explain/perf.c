/* perf.c: the profiler that samples with perf record, for where Valgrind is missing or cannot run the test.
 * It samples instructions if there is a PMU, and CPU time if not. */
#include <string.h>

#include "counter/counter.h"
#include "explain/costs.h"
#include "process/spawn.h"
#include "target/measure.h"
#include "util/cleanup.h"
#include "util/text.h"

/* The samples are named at once, as a scratch worktree's programs will soon be gone. */
static const char script[] =
	"perf=$1 folder=$2 event=$3 graph=$4; shift 4\n"
	"\"$perf\" record -q -N -F 5000 -e \"$event\" $graph -o \"$folder/data\" -- \"$@\"\n"
	"status=$?\n"
	"exec </dev/null 2>/dev/null\n"
	"\"$perf\" script -f -i \"$folder/data\" -G -F period,ip,sym,dso >\"$folder/functions\"\n"
	"[ -z \"$graph\" ] ||\n"
	"  \"$perf\" script -f -i \"$folder/data\" -F " STACKS_PERF_FIELDS " >\"$folder/stacks\"\n"
	"exit $status\n";

/* perf record has its command's status, so a failure of its own would later pass for the test's. */
static int try_perf(const char *program, const char *event, struct diag *diag)
{
	AUTO_CAPTURE struct capture trial = { 0 };
	struct spawn spawn = { .argv = WORDS(program, "record", "-N", "-B", "-e", event, "-o", "/dev/null",
					     "--", "/bin/sh", "-c", ":") };
	TRY(capture_run(&trial, &spawn, diag));
	if (trial.status == 0)
		return 0;
	return diag_fail(diag, -ENOTSUP,
			 "install valgrind, which needs no rights; 'perfward doctor' tells what perf lacks",
			 "perf record does not work here: %s", target_perf_condense(trial.err));
}

static int perf_prepare(struct profiling *profiling, const char *program, bool wants_stacks,
			struct diag *diag)
{
	bool has_pmu = counter_probe_pmu(diag) >= 0;
	profiling->unit = has_pmu ? "instructions" : "ns of CPU time";
	const char *event = has_pmu ? "instructions:u" : "cpu-clock:u";
	TRY(try_perf(program, event, diag));
	string_list_extend(&profiling->prefix,
			   WORDS("/bin/sh", "-c", script, "sh", program, profiling->folder, event,
				 wants_stacks ? "-g --user-callchains" : ""));
	return 0;
}

/* line is "PERIOD ADDRESS SYMBOL (OBJECT)". */
static void read_sample(char *line, struct costs *costs)
{
	char *symbol;
	quantity period = strtoull(line, &symbol, 10);
	strtoull(symbol, &symbol, 16);

	char *object = strstr(symbol, " (/") ?: strstr(symbol, " ([");
	if (!object || !text_ends_with(text_trim(object + 1), ")"))
		return;
	object[strlen(object) - 1] = '\0';
	*object = '\0';
	costs_add(costs, object + strlen(" ("), "", text_trim(symbol), period);
}

static int read_stacks(const char *folder, struct costs *costs, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	TRY(costs_read_text(folder, "stacks", &text, diag));
	AUTO_FCLOSE FILE *in = MEMORY_CHECK(fmemopen(text, strlen(text), "r"));
	AUTO_STACKS struct stacks named = { 0 };
	TRY(stacks_read_perf_script(&named, in, diag));

	/* The outermost frame is the command's name, which may differ between the sides. */
	for (size_t i = 0; i < named.costs.count; i++) {
		AUTO_ARRAY string_list frames = { 0 };
		AUTO_FREE char *path = text_copy(named.paths.keys.items[i].bytes);
		char *rest = path;
		for (strsep(&rest, ";"); rest;)
			string_list_add(&frames, symbols_tidy_name(strsep(&rest, ";")));
		stacks_add(&costs->stacks, frames.items, frames.count, named.costs.items[i]);
	}
	return 0;
}

static int perf_read(struct profiling *profiling, struct costs *costs, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	int result = costs_read_text(profiling->folder, "functions", &text, diag);
	if (result != -ENOENT)
		TRY(result);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		read_sample(line, costs);
	if (costs->total == 0)
		return diag_fail(
			diag, -ENODATA,
			"the command may be too short to sample: install valgrind, which counts exactly",
			"perf record took no sample");
	return costs->wants_stacks ? read_stacks(profiling->folder, costs, diag) : 0;
}

const struct profiler profiler_perf = {
	.name = "perf",
	.sampled = true,
	.prepare = perf_prepare,
	.read = perf_read,
};
