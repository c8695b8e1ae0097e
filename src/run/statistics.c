/* statistics.c: the numbers of a run that come from no counter: those of --stat, a file's size, a command's
 * output, and what the command reports itself, through PERFWARD_STATS or GHC's runtime. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "format/statistics.h"
#include "model/unit.h"
#include "run/job.h"
#include "util/cleanup.h"
#include "util/text.h"

#define RTS_MAIN_METRIC "bytes allocated"

enum {
	SEARCHED_WORDS = 3, /* as in "python3 -u test.py" */
	SEARCH_MAX_BYTES = 1 << 20,
	SEARCH_CHUNK_BYTES = 1 << 14,
};

/* Measures what source names, and adds it to statistics under name. */
typedef int source_reader(struct job *job, const char *name, const char *source,
			  struct statistics *statistics, struct diag *diag);

static int check_sources(const char *option, const char *form, const string_list *sources, struct diag *diag)
{
	ARRAY_FOREACH(source, sources) {
		const char *equals = strchr(*source, '=');
		if (!equals || equals == *source || !equals[1])
			return diag_fail(diag, -EINVAL, NULL, "%s: '%s' is not %s", option, *source, form);
	}
	return 0;
}

static int add_given(struct job *job, struct statistics *statistics, struct diag *diag)
{
	ARRAY_FOREACH(pair, &job->plan->stat_values) {
		int result = statistics_add_pair(statistics, *pair, diag);
		if (result < 0) {
			diag_prefix(diag, "--stat");
			return result;
		}
	}
	return 0;
}

static bool file_mentions_variable(struct job *job, const char *path)
{
	const size_t length = strlen(STATS_VARIABLE);
	int folder_fd = job->cwd_fd >= 0 ? job->cwd_fd : AT_FDCWD;
	char chunk[SEARCH_CHUNK_BYTES];
	struct stat status;

	/* Merely opening a FIFO or a device can do something. */
	if (fstatat(folder_fd, path, &status, 0) < 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
	for (off_t at = 0; at < status.st_size && at < SEARCH_MAX_BYTES; at += sizeof(chunk) - length) {
		ssize_t size = pread(fd, chunk, sizeof(chunk), at);
		if (size > 0 && memmem(chunk, size, STATS_VARIABLE, length))
			return true;
	}
	return false;
}

static bool program_mentions_variable(struct job *job, const char *program)
{
	AUTO_FREE char *path = NULL;
	return !strchr(program, '/') && spawn_find(program, &path) == 0 && file_mentions_variable(job, path);
}

/* A command's environment is its own, so only one that knows of the variable gets it. */
static bool wants_pairs(struct job *job, const char *const *command)
{
	if (job->plan->stats || text_getenv(STATS_VARIABLE))
		return true;
	if (!job->plan->compile && program_mentions_variable(job, command[0]))
		return true;
	for (size_t i = 0; command[i]; i++) {
		bool may_be_program = i < SEARCHED_WORDS && !job->plan->compile;
		if (strstr(command[i], STATS_VARIABLE) ||
		    (may_be_program && file_mentions_variable(job, command[i])))
			return true;
	}
	return false;
}

int job_prepare_statistics(struct job *job, struct diag *diag)
{
	const struct plan *plan = job->plan;
	AUTO_STATISTICS struct statistics given = { 0 };

	TRY(add_given(job, &given, diag));
	TRY(check_sources("--stat-size", "NAME=FILE", &plan->stat_sizes, diag));
	TRY(check_sources("--stat-command", "NAME=COMMAND", &plan->stat_commands, diag));
	if (wants_pairs(job, job->request->command))
		TRY(job->pairs_fd = spawn_memory_file(NULL, 0, diag));
	if (plan->rts)
		TRY(job->rts_fd = spawn_memory_file(NULL, 0, diag));
	return 0;
}

static int read_size(struct job *job, const char *name, const char *path, struct statistics *statistics,
		     struct diag *diag)
{
	struct stat status;

	if (fstatat(job->cwd_fd >= 0 ? job->cwd_fd : AT_FDCWD, path, &status, 0) < 0)
		return diag_errno(diag, NULL, "cannot take the size of '%s'", path);
	if (!S_ISREG(status.st_mode))
		return diag_fail(diag, -EINVAL, NULL, "'%s' is not a plain file", path);
	ARRAY_PUSH(&statistics->list, ((struct statistic){ name, UNIT_BYTES, status.st_size }));
	return 0;
}

static int read_output(struct job *job, const char *name, const char *line, struct statistics *statistics,
		       struct diag *diag)
{
	AUTO_CAPTURE struct capture capture = { 0 };
	quantity value;

	TRY(job_capture(job, line, &capture, diag));
	const char *output = text_trim(capture.out);
	if (number_parse(output, &value) < 0)
		return diag_fail(diag, -EINVAL, "it must print one number and nothing else",
				 "'%s' printed '%.80s', which is not a number", line, output);
	ARRAY_PUSH(&statistics->list, ((struct statistic){ name, NULL, value }));
	return 0;
}

static int add_unmeasured(struct job *job, const char *name, const struct diag *why, struct diag *diag)
{
	const struct count count = { READING_UNMEASURED, .why = why->cause,
				     .hint = *why->hint ? why->hint : NULL };
	return readings_add_statistic(&job->readings, name, &count, diag);
}

static int add_sources(struct job *job, const string_list *sources, source_reader *reader,
		       struct statistics *statistics, struct diag *diag)
{
	ARRAY_FOREACH(source, sources) {
		size_t length = strcspn(*source, "=");
		const char *name = arena_strndup(&statistics->arena, *source, length);
		struct diag why;
		if (reader(job, name, *source + length + 1, statistics, &why) < 0)
			TRY(add_unmeasured(job, name, &why, diag));
	}
	return 0;
}

/* Reads what the command wrote to the file, and empties it for the next repeat. */
static int read_report(int fd, const char *name, typeof(statistics_read_pairs) *reader,
		       struct statistics *statistics, struct diag *diag)
{
	AUTO_CLOSE int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	AUTO_FCLOSE FILE *in = copy < 0 || lseek(copy, 0, SEEK_SET) < 0 ? NULL : fdopen(copy, "r");
	if (!in)
		return diag_errno(diag, NULL, "cannot read %s", name);
	take_fd(&copy);

	int result = reader(statistics, in, name, diag);
	if (ftruncate(fd, 0) < 0)
		return diag_errno(diag, NULL, "cannot empty %s", name);
	return result;
}

static bool is_about_time(const struct statistic *statistic)
{
	const char *name = statistic->name;
	return strstr(name, "_seconds") || strstr(name, "_percent") || strstr(name, "_rate");
}

static int add_rts(struct job *job, struct diag *diag)
{
	AUTO_STATISTICS struct statistics statistics = { 0 };
	struct diag why;

	if (read_report(job->rts_fd, "the RTS statistics", statistics_read_rts, &statistics, &why) < 0) {
		diag_hint(&why, "--rts needs a Haskell program that was linked with -rtsopts");
		return add_unmeasured(job, RTS_MAIN_METRIC, &why, diag);
	}
	ARRAY_FOREACH(statistic, &statistics.list) {
		const struct count count = { READING_COUNTED, statistic->value, statistic->unit };
		if (!job->kind->slows || !is_about_time(statistic))
			TRY(readings_add_statistic(&job->readings, statistic->name, &count, diag));
	}
	return 0;
}

int job_add_unmeasured_statistics(struct job *job, struct diag *diag)
{
	AUTO_STATISTICS struct statistics given = { 0 };
	const struct diag why = { .cause = "the command failed" };
	const string_list *sources[] = { &job->plan->stat_sizes, &job->plan->stat_commands };

	TRY(add_given(job, &given, diag));
	ARRAY_FOREACH(statistic, &given.list)
		TRY(add_unmeasured(job, statistic->name, &why, diag));
	for (size_t i = 0; i < LENGTH(sources); i++) {
		ARRAY_FOREACH(source, sources[i]) {
			AUTO_FREE char *name = text_copy_n(*source, strcspn(*source, "="));
			TRY(add_unmeasured(job, name, &why, diag));
		}
	}
	return job->rts_fd >= 0 ? add_unmeasured(job, RTS_MAIN_METRIC, &why, diag) : 0;
}

int job_collect_statistics(struct job *job, struct diag *diag)
{
	AUTO_STATISTICS struct statistics statistics = { 0 };

	TRY(add_given(job, &statistics, diag));
	TRY(add_sources(job, &job->plan->stat_sizes, read_size, &statistics, diag));
	TRY(add_sources(job, &job->plan->stat_commands, read_output, &statistics, diag));
	if (job->rts_fd >= 0)
		TRY(add_rts(job, diag));

	/* The lines before a malformed one are still good. */
	int result = 0;
	if (job->pairs_fd >= 0)
		result = read_report(job->pairs_fd, STATS_VARIABLE, statistics_read_pairs, &statistics, diag);
	ARRAY_FOREACH(statistic, &statistics.list) {
		const struct count count = { READING_COUNTED, statistic->value, statistic->unit };
		TRY(readings_add_statistic(&job->readings, statistic->name, &count, diag));
	}
	return result;
}
