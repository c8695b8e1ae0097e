/* script.c: a script is a file in the rehearsal's private folder, named after its run. */
#include "run/script.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "run/job.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

enum {
	SCRIPT_MAX_BYTES = 64 << 20
};

static char *path_of(const char *folder, uint64_t run_id)
{
	return text_printf("%s/%016" PRIx64, folder, run_id);
}

/* A `perfward run` leaves none, since the command that calls it may prepare anything for each call. Nor does
 * a test whose input is a pipe, which cannot be read twice. */
int job_write_script(struct job *job, struct diag *diag)
{
	const struct plan *plan = job->plan;
	AUTO_FREE char *input = realpath(plan->stdin_path ?: "/dev/stdin", NULL);
	AUTO_FREE char *cwd = realpath(plan->cwd ?: ".", NULL);
	struct stat status;
	if (job->request->project || !cwd || !input || stat(input, &status) < 0 || S_ISFIFO(status.st_mode))
		return 0;

	AUTO_PLAN struct plan script = { .cwd = cwd,
					 .stdin_path = input,
					 .timeout_s = plan->timeout_s,
					 .in_turns = plan->in_turns,
					 .has_setup = plan->has_setup };
	string_list_extend(&script.driver, job->argv.items);
	variables_copy(&script.variables, job->envp.items);
	if (job->pairs_fd >= 0)
		variables_change(&script.variables, WORDS(STATS_VARIABLE "=/dev/null"));

	AUTO_OUTPUT struct output output = { 0 };
	AUTO_FREE char *path = path_of(plan->rehearsal, job->run.id);
	AUTO_FREE char *text = plan_to_text(&script, PLAN_ANY);
	TRY(output_open(&output, path, diag));
	fputs(text, output.stream);
	return output_commit(&output, diag);
}

int script_read(const char *folder, uint64_t run_id, struct arena *arena, struct plan *ret, struct diag *diag)
{
	AUTO_FREE char *path = path_of(folder, run_id);
	AUTO_FREE char *text = NULL;
	if (access(path, F_OK) < 0)
		return 0;
	TRY(file_read(path, SCRIPT_MAX_BYTES, &text, NULL, diag));
	TRY(plan_from_text(ret, text, arena, diag));
	return 1;
}
