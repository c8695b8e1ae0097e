/* counts.c: what perf and GHC's runtime write, what a test reports, and lists of events. */
#include <math.h>
#include <string.h>

#include "counter/events.h"
#include "flame/stacks.h"
#include "format/statistics.h"
#include "input/lines.h"
#include "perfstat/perf_stat.h"
#include "target.h"

static void check_run(const struct perf_run *run, FILE *found)
{
	REQUIRE(run->n_totals > 0);
	for (size_t i = 0; i < run->n_totals; i++) {
		const struct perf_total *total = &run->totals[i];
		bool counted = total->status == PERF_COUNTED || total->status == PERF_SCALED;
		REQUIRE(*total->event && perf_run_find(run, total->event) == total);
		REQUIRE(counted ? isfinite(total->value) && total->value >= 0 : isnan(total->value));
		REQUIRE(counted == (strcmp(total->text, "-") != 0));
		fprintf(found, "%s %d\n", total->unit ?: "", total->repeated);
	}
}

int try_perf(const struct trial *trial, struct diag *diag)
{
	AUTO_PERF_FILE struct perf_file file = { 0 };
	TRY(target_located(perf_file_parse(trial->bytes, trial->size, INPUT_NAME, &file, diag), diag));
	REQUIRE(file.runs.count > 0);
	ARRAY_FOREACH(run, &file.runs)
		check_run(run, trial->found);
	perf_file_write_totals(&file, trial->found);
	return 0;
}

int try_statistics(const struct trial *trial, struct diag *diag)
{
	AUTO_STATISTICS struct statistics statistics = { 0 };
	AUTO_FCLOSE FILE *in = open_bytes(trial->bytes, trial->size);

	bool is_rts = strchr(trial->bytes, '[');
	int result =
		(is_rts ? statistics_read_rts : statistics_read_pairs)(&statistics, in, INPUT_NAME, diag);
	TRY(target_located(result, diag));
	REQUIRE(!is_rts || statistics.list.count > 0);
	ARRAY_FOREACH(statistic, &statistics.list) {
		char number[NUMBER_TEXT_MAX];
		quantity again;
		REQUIRE(*statistic->name && isfinite((double)statistic->value));
		REQUIRE(number_parse(number_format(number, statistic->value), &again) == 0);
		REQUIRE((double)again == (double)statistic->value);
		fprintf(trial->found, "%s=%s %s\n", statistic->name, number, statistic->unit ?: "");
	}
	return 0;
}

int try_stacks(const struct trial *trial, struct diag *diag)
{
	AUTO_STACKS struct stacks stacks = { 0 };
	AUTO_FCLOSE FILE *in = open_bytes(trial->bytes, trial->size);
	TRY(stacks_read_perf_script(&stacks, in, diag));
	REQUIRE(stacks.costs.count == stacks.paths.keys.count);
	ARRAY_FOREACH(path, &stacks.paths.keys)
		REQUIRE(!strpbrk(path->bytes, "\n\r\033"));
	stacks_write_folded(&stacks, trial->found);
	return 0;
}

int try_events(const struct trial *trial, struct diag *diag)
{
	AUTO_EVENTS struct event_list list = { 0 };
	TRY(event_list_add(&list, trial->bytes, false, diag));
	REQUIRE(list.events.count > 0 && list.events.count <= EVENTS_MAX);
	ARRAY_FOREACH(event, &list.events) {
		REQUIRE(*event->name);
		fprintf(trial->found, "%s %d %d\n", event->name, event->group,
			event_is_instructions(event->name));
	}
	ARRAY_FOREACH(term, &list.terms)
		fprintf(trial->found, "%s\n", *term);
	return 0;
}
