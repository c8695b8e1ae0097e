/* parse.c: `perfward parse`, which prints the totals of a perf stat file as the parser in perfstat/ reads
 * them. It needs neither a store nor a repository. */
#include "perfstat/perf_stat.h"
#include "verb.h"

static int parse_main(void *arguments, const char *const *operands, struct diag *diag)
{
	(void)arguments;
	AUTO_PERF_FILE struct perf_file file = { 0 };
	TRY(perf_file_load(operands[0], &file, diag));
	perf_file_write_totals(&file, stdout);
	return 0;
}

const struct verb verb_parse = {
	.name = "parse",
	.operands = "FILE",
	.summary = "print the totals of a perf stat file",
	.description = "Reads what `perf stat -x SEP` or `perf stat -j` wrote, and prints a line of\n"
		       "event, value and status for each event of each run. Intervals, CPUs, threads\n"
		       "and cgroups are summed, and times are in ns. A FILE of - is standard input.\n",
	.examples = "perf stat -x, -o counts.csv -- make && perfward parse counts.csv\n"
		    "perf stat -j -I 100 -- sleep 1 2>&1 | perfward parse -\n",
	.least_operands = 1,
	.main = parse_main,
};
