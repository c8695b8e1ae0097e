/* perf.c: imports a perf stat file as one test's run, with a sample for each run of perf in it. The parser
 * itself is in perfstat/. */
#include <string.h>

#include "format/importer.h"
#include "input/json.h"
#include "perfstat/line.h"
#include "perfstat/perf_stat.h"
#include "util/keyset.h"
#include "util/text.h"

static bool is_row(const char *text)
{
	AUTO_FIELDS struct fields fields = { 0 };
	struct perf_dialect dialect = { 0 };
	struct perf_line line;
	struct diag ignored;

	if (json_opens_with(text, "{"))
		return json_mentions_key(text, "counter-value");
	return perf_line_from_csv(text, &dialect, &fields, &line, &ignored) == 0 && line.event;
}

static bool recognise(const char *head)
{
	for (;; head += strcspn(head, "\r\n")) {
		head += strspn(head, " \t\r\n");
		if (text_after_prefix(head, "# started on"))
			return true;
		if (*head != '#')
			break;
	}
	char first[NAME_MAX_BYTES];
	snprintf(first, sizeof(first), "%.*s", (int)strcspn(head, "\r\n"), head);
	return is_row(first);
}

static struct reading reading_of(const struct perf_total *total)
{
	struct reading reading = { .metric = total->event, .unit = total->unit };

	if (total->status == PERF_COUNTED || total->status == PERF_SCALED) {
		reading.state = total->status == PERF_SCALED ? READING_SCALED : READING_COUNTED;
		reading.samples = &total->value;
		reading.n_samples = 1;
	} else {
		reading.state = READING_UNMEASURED;
		reading.why = total->status == PERF_NOT_COUNTED ? "perf printed " PERF_NOT_COUNTED_TEXT
								: "perf printed " PERF_NOT_SUPPORTED_TEXT;
	}
	return reading;
}

struct giving {
	const struct source *source;
	struct run piece;
	const char *phase;
	struct keyset given; /* events */
};

/* The gaps go last, and only for an event that no run counted. */
static int give_totals(struct giving *giving, const struct perf_file *file, bool gaps, struct diag *diag)
{
	ARRAY_FOREACH(run, &file->runs) {
		for (size_t i = 0; i < run->n_totals; i++) {
			const struct perf_total *total = &run->totals[i];
			struct reading reading = reading_of(total);
			if (total->repeated)
				return diag_fail(
					diag, -EINVAL,
					"ask perf for each event once, and append runs with --append -o FILE",
					"'%s' is printed more than once in a run", total->event);
			if (gaps ? keyset_find(&giving->given, total->event, NULL) : reading.n_samples == 0)
				continue;
			keyset_add(&giving->given, total->event, NULL);
			TRY(source_give(giving->source, giving->piece, giving->phase, reading, diag));
		}
	}
	return 0;
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_PERF_FILE struct perf_file file = { 0 };
	AUTO_FREE char *test = NULL;
	struct giving giving = { .source = source };

	TRY(perf_file_read(source->in, source->name, &file, diag));
	TRY(source_name_test(source, &test, &giving.phase, diag));
	giving.piece = source_piece(source, test);
	giving.piece.counter = PERF_STAT_COUNTER;

	int result = give_totals(&giving, &file, false, diag);
	if (result == 0)
		result = give_totals(&giving, &file, true, diag);
	keyset_free(&giving.given);
	if (result < 0)
		diag_prefix(diag, "%s", source->name);
	return result;
}

const struct importer importer_perf = { recognise, read_source };
