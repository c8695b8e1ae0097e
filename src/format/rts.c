/* rts.c: imports the statistics that GHC's runtime writes as one test's run, named after the file. The parser
 * is in statistics.c. */
#include <string.h>

#include "format/importer.h"
#include "format/statistics.h"
#include "util/cleanup.h"

static bool recognise(const char *head)
{
	return strstr(head, "[(\"") && strstr(head, "\"bytes allocated\"");
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_STATISTICS struct statistics statistics = { 0 };
	AUTO_FREE char *test = NULL;
	const char *phase;

	TRY(statistics_read_rts(&statistics, source->in, source->name, diag));
	TRY(source_name_test(source, &test, &phase, diag));
	ARRAY_FOREACH(statistic, &statistics.list)
		TRY(source_give_value(source, source_piece(source, test), phase, statistic->name,
				      statistic->unit, statistic->value, diag));
	return 0;
}

const struct importer importer_rts = { recognise, read_source };
