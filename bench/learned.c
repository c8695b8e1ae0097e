/* Runs src/stats on numbers from bench/learned.py.
 *
 * Standard input is a stream of tables of native doubles: rows, columns, then the values row by row.
 *   bands    takes each table as a suite whose last column is the judged code, and prints a line for
 *            it with the lower and upper edge of every row
 *   changes  prints a line for each table with the number of change points of every row
 * The last line is the CPU time that the statistics took, in seconds. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "stats/changes.h"
#include "stats/learned.h"
#include "util/cleanup.h"
#include "util/clock.h"

struct table {
	const double *values;
	size_t rows;
	size_t columns;
};

static int64_t cpu_ns(void)
{
	return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static int print_bands(const struct table *table, int64_t *spent_ns)
{
	AUTO_FREE const double **history = calloc(table->rows, sizeof(*history));
	AUTO_FREE double *current = calloc(table->rows, sizeof(*current));
	AUTO_FREE struct learned_bounds *bands = calloc(table->rows, sizeof(*bands));
	if (!history || !current || !bands)
		return -ENOMEM;

	struct learned_group suite = { history, current, table->rows, table->columns - 1 };
	for (size_t i = 0; i < table->rows; i++) {
		history[i] = table->values + i * table->columns;
		current[i] = history[i][suite.commits];
	}

	int64_t started_ns = cpu_ns();
	learned_find_bounds(&suite, bands);
	*spent_ns += cpu_ns() - started_ns;

	for (size_t i = 0; i < table->rows; i++)
		printf("%.17g %.17g ", bands[i].lower, bands[i].upper);
	return 0;
}

static int print_changes(const struct table *table, int64_t *spent_ns)
{
	for (size_t i = 0; i < table->rows; i++) {
		AUTO_FREE struct change_point *changes = NULL;
		size_t count;

		int64_t started_ns = cpu_ns();
		changes_find(table->values + i * table->columns, table->columns, &changes, &count);
		*spent_ns += cpu_ns() - started_ns;
		printf("%zu ", count);
	}
	return 0;
}

int main(int argc, char **argv)
{
	bool bands = argc == 2 && strcmp(argv[1], "bands") == 0;
	int64_t spent_ns = 0;
	double shape[2];

	if (!bands && !(argc == 2 && strcmp(argv[1], "changes") == 0)) {
		fputs("usage: bench-learned bands|changes < TABLES\n", stderr);
		return 1;
	}
	while (fread(shape, sizeof(shape), 1, stdin) == 1) {
		struct table table = { .rows = (size_t)shape[0], .columns = (size_t)shape[1] };
		size_t count = table.rows * table.columns;
		AUTO_FREE double *values = calloc(count, sizeof(*values));

		table.values = values;
		if (!values || fread(values, sizeof(*values), count, stdin) != count ||
		    (bands ? print_bands : print_changes)(&table, &spent_ns) < 0) {
			fputs("bench-learned: a table is cut short or too large\n", stderr);
			return 1;
		}
		putchar('\n');
	}
	printf("%.9f\n", (double)spent_ns / NS_PER_SECOND);
	return 0;
}
