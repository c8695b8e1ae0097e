/* print_attribution.c: measures a command with the exact counter, and prints what attribution_read() gives,
 * for test_exact_attribution.py and bench/exact.py.
 *
 *     print-attribution [SETTING=VALUE]... -- COMMAND...
 *
 * A setting is a field of the plan, or one of these: folder, in which the attribution is kept; case, the only
 * one that is wanted; number, of the case to read; and brief, to leave out all but the sums. */
#include <err.h>
#include <glob.h>
#include <string.h>

#include "config/config.h"
#include "counter/attribution.h"
#include "run/run.h"
#include "util/cleanup.h"
#include "util/text.h"

static int print_run(void *context, const struct run *run, struct diag *diag)
{
	(void)context, (void)diag;
	for (const struct reading *each = run->readings; each < run->readings + run->n_readings; each++)
		if (reading_has_samples(each))
			printf("reading\t%s\t%s\t%.0Lf\n", run->test, each->metric, each->samples[0]);
	return 0;
}

static bool is_named(void *context, const char *name)
{
	return text_equal(context, name);
}

static void print_place(struct code_place place)
{
	printf("\t%u:%llu", place.object, (unsigned long long)place.offset);
}

static void print_amounts(const quantity *amounts)
{
	for (size_t i = 0; i < N_ATTRIBUTED; i++)
		printf("\t%.0Lf", amounts[i]);
	printf("\n");
}

static void print_items(const struct attribution *attribution)
{
	ARRAY_FOREACH(object, &attribution->objects)
		printf("object\t%s\t%d\n", object->path ?: "", object->pid);
	ARRAY_FOREACH(block, &attribution->blocks) {
		printf("block");
		for (size_t i = 0; i < block->count; i++)
			print_place(block->instructions[i]);
		printf("\n");
	}
	ARRAY_FOREACH(frame, &attribution->frames) {
		printf("frame\t%d\t%.0Lf", (int)frame->parent, frame->calls);
		print_place(frame->site);
		print_place(frame->entry);
		printf("\n");
	}
	ARRAY_FOREACH(cost, &attribution->costs) {
		printf("cost\t%u\t%u", cost->frame, cost->block);
		print_amounts(cost->of);
	}
}

static void print_sums(const struct attribution *attribution)
{
	quantity placed[N_ATTRIBUTED] = { 0 }, unplaced[N_ATTRIBUTED] = { 0 };

	ARRAY_FOREACH(cost, &attribution->costs) {
		uint32_t index = attribution->blocks.items[cost->block].instructions->object;
		const struct code_object *object = &attribution->objects.items[index];

		for (size_t i = 0; i < N_ATTRIBUTED; i++)
			(object->path || object->pid ? placed : unplaced)[i] += cost->of[i];
	}
	printf("sizes\t%zu\t%zu\t%zu\t%d\nplaced", attribution->frames.count, attribution->costs.count,
	       attribution->n_lost, attribution->has_cut_chains);
	print_amounts(placed);
	printf("unplaced");
	print_amounts(unplaced);
}

static void print_folder(const char *parent, unsigned number, bool is_brief)
{
	AUTO_FREE char *pattern = text_printf("%s/*/", parent);
	struct attribution attribution = { 0 };
	struct diag diag = { 0 };
	glob_t folders = { 0 };

	glob(pattern, 0, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++)
		if (attribution_read(&attribution, folders.gl_pathv[i], number, 1, &diag) < 0)
			errx(1, "%s", diag.cause);
	if (!is_brief)
		print_items(&attribution);
	print_sums(&attribution);
	attribution_free(&attribution);
	globfree(&folders);
}

int main(int argc, char **argv)
{
	AUTO_PLAN struct plan plan = { .name = "t", .counter = "exact" };
	struct run_request request = { &plan, .sink.take = print_run, .keeps_pipes = true };
	struct run_end end = { 0 };
	struct diag diag = { 0 };
	unsigned number = ATTRIBUTION_WHOLE;
	bool is_brief = false;
	int next = 1;

	for (char *value; next < argc && (value = strchr(argv[next], '=')); next++) {
		*value++ = '\0';
		if (text_equal(argv[next], "folder"))
			plan.attribution = value;
		else if (text_equal(argv[next], "case"))
			request.cases = (struct case_filter){ is_named, value };
		else if (text_equal(argv[next], "number"))
			number = strtoul(value, NULL, 10);
		else if (text_equal(argv[next], "brief"))
			is_brief = true;
		else if (plan_set(&plan, argv[next], value, &diag) < 0)
			errx(2, "%s", diag.cause);
	}

	/* Without a command, it reads what an earlier call has left. */
	request.command = (const char *const *)argv + next + 1;
	config_complete(&(struct config){ 0 }, &plan);
	if (next + 1 < argc && run_measure(&request, &end, &diag) < 0)
		errx(1, "%s", diag.cause);
	if (plan.attribution)
		print_folder(plan.attribution, number, is_brief);
	return end.status;
}
