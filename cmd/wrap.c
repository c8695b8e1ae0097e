/* wrap.c: `perfward wrap`, the wrapper that gate puts before each test. It takes its plan from gate's spool
 * and leaves its run there. Under a driver it never changes a test's status or output: if it cannot measure
 * the test, it tells gate and runs the test all the same. */
#include "driver/driver.h"
#include "suite/spool.h"
#include "suite/workers.h"
#include "suite/wrapper.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "wrapping.h"

struct arguments {
	const char *spool;
	const char *target;
	bool is_worker;
	struct plan plan;
	struct project_options project; /* accepted, but gate alone says where a run belongs */
};

static const struct option_spec options[] = {
	{ "gate", 0, "DIR", "the folder in which gate left its plan", OPTION_FIELD(struct arguments, spool) },
	{ "line-of", 0, "TARGET", "only print a shell line of make's, with its tests wrapped",
	  OPTION_FIELD(struct arguments, target) },
	{ "worker", 0, NULL, "the command runs some cases of a test, whose wrapper left that plan",
	  OPTION_FIELD(struct arguments, is_worker) },
	{ 0 },
};

static int print_line(const struct arguments *arguments, const char *line, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE char *self = NULL;

	TRY(file_own_path(&self, diag));
	puts(driver_wrap_line(
		arguments->spool,
		WORDS(self, "wrap", "--gate", arguments->spool, "--name", arguments->target, "--"), line,
		&arena));
	return 0;
}

static int wrap_main(void *context, const char *const *command, struct diag *diag)
{
	const struct arguments *arguments = context;
	AUTO(wrapper_close) struct wrapper wrapper = { 0 };
	const struct plan *plan = &wrapper.plan;
	struct run_end end = { 0 };

	if (!arguments->spool)
		return diag_fail(diag, -EINVAL, "use 'perfward run' for one command",
				 "wrap is for gate to call");
	if (arguments->target)
		return print_line(arguments, command[0], diag);
	int result = wrapper_open(&wrapper, arguments->spool, &arguments->plan, command, diag);
	bool is_driven = result < 0 || plan->driver_name || arguments->is_worker;
	if (wrapper.left_out)
		return 0;

	struct run_request request = { plan,
				       wrapper.command.items,
				       { spool_add_run, (void *)arguments->spool } };
	struct cases_report report = { .may_leave_out = wrapper.may_leave_out };
	if (result >= 0 && arguments->is_worker) {
		workers_join(&request, &wrapper.plan);
		result = cases_measure(&request, &end, &report, diag);
	} else if (result >= 0 && plan->name) {
		result = workers_measure(&request, &end, &report, diag);
	}
	if (plan->driver_name && plan->name)
		spool_note_ended(arguments->spool);
	if (report.has_left_out)
		spool_note_left_out(arguments->spool);
	if (report.has_chosen)
		spool_note_chosen(arguments->spool);
	if (*report.warning.cause)
		spool_add_warning(arguments->spool, &report.warning);
	if (result < 0)
		spool_add_error(arguments->spool, plan->name ?: command[0], diag);
	if (report.is_left_out)
		return is_driven ? 0 : plan->expect_exit;
	if (end.ended)
		return wrapping_conclude(&end, is_driven ? 0 : result, diag);
	return is_driven ? wrapping_become(wrapper.command.items, plan->variables.items, diag) : result;
}

const struct verb verb_wrap = {
	.name = "wrap",
	.operands = "-- COMMAND…",
	.summary = "measure one test of a driver (gate calls this)",
	.description = "Like run, but the status is always the command's own: trouble goes to gate.\n",
	.examples = "perfward wrap --gate DIR --name parse -- ./test-parse\n",
	.groups = {
		{ options, 0 },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.plan_use = PLAN_RUN,
	.plan_offset = offsetof(struct arguments, plan),
	.arguments_size = sizeof(struct arguments),
	.least_operands = 1,
	.takes_command = true,
	.main = wrap_main,
};
