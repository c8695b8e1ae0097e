/* command.c: a line's output is dropped, but for the end of its errors, which is shown if it fails. */
#include "explain/command.h"

#include "process/interrupt.h"
#include "suite/spool.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

int command_run_after(string_list *prefix, const char *line, struct arena *arena, struct diag *diag)
{
	TRY(spawn_add_command(line, NULL, arena, prefix, diag));
	AUTO_CLOSE int log = spawn_memory_file(NULL, 0, diag);
	TRY(log);
	int status = interrupt_run(&(struct spawn){ .argv = prefix->items, .err = SPAWN_TO(log) }, diag);
	if (status <= 0)
		return status;

	char said[sizeof(diag->cause) / 2] = "";
	off_t start = lseek(log, 0, SEEK_END) - (off_t)sizeof(said) + 1;
	bool has_said = pread(log, said, sizeof(said) - 1, start > 0 ? start : 0) > 0;
	return diag_fail(diag, -ENOEXEC, "if that is as it should be, end the command with '|| true'",
			 "ended with status %d%s%s", status, has_said ? ": " : "", text_trim(said));
}

int command_attribute(const char *line, const struct plan *plan, const struct run_sink *sink,
		      struct diag *diag)
{
	const char *spool = plan->attribution;
	AUTO_PLAN struct plan named = { .name = "command", .env = DEFAULT_ENV, .way = DEFAULT_WAY };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list words = { 0 };
	AUTO_FREE char *self = NULL;

	plan_inherit(&named, plan, PLAN_ANY);
	TRY(file_own_path(&self, diag));
	TRY(spool_write_plan(spool, &named, diag));
	string_list_extend(&words, WORDS(self, "wrap", "--gate", spool, "--"));
	TRY(command_run_after(&words, line, &arena, diag));
	TRY(spool_take_troubles(spool, diag));
	return spool_take_runs(spool, sink, diag);
}
