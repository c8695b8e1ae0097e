/* cachegrind.c: the counter that runs the command under stock Valgrind, for where our own tool is not built.
 * Each process leaves a log when it starts and a file of counts when it ends. docs/exact.md says how their
 * sum differs from the exact count. */
#include <signal.h>
#include <string.h>

#include "counter/valgrind.h"
#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/number.h"
#include "util/text.h"

#define LOG_PREFIX "log."
#define COUNTS_PREFIX "counts."

static const char *const fixed_options[] = {
	"--tool=cachegrind",
	"--command-line-only=yes",
	"--vex-guest-chase=no",
	"--trace-children=yes",
	"--vgdb=no",
	NULL,
};

/* Left alone, cachegrind would simulate the caches of whichever CPU it runs on. Each has its size, its ways
 * and the size of a line. */
static const char *const cache_options[] = { "--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64",
					     "--LL=8388608,16,64", NULL };

enum {
	INSTRUCTIONS,
	CACHE_MISSES,
	BRANCH_MISSES,
	N_METRICS,
};

static const struct counter_metric metrics[N_METRICS + 1] = {
	[INSTRUCTIONS] = { "instructions:cachegrind" },
	[CACHE_MISSES] = { "cache-misses:cachegrind", .on_request = true, .event = "cache-misses" },
	[BRANCH_MISSES] = { "branch-misses:cachegrind", .on_request = true, .event = "branch-misses" },
};

/* The columns of cachegrind's files that each metric is the sum of. As in perf, a cache miss is one in the
 * last level. */
static const struct {
	const char *name;
	int metric;
} columns[] = {
	{ "Ir", INSTRUCTIONS },   { "ILmr", CACHE_MISSES }, { "DLmr", CACHE_MISSES },
	{ "DLmw", CACHE_MISSES }, { "Bcm", BRANCH_MISSES }, { "Bim", BRANCH_MISSES },
};

/* What Valgrind's log says when a part of the command did not run as it should. */
static const struct {
	const char *text;
	enum count_gap gap;
} symptoms[] = {
	{ "Can't execute setuid", GAP_PRIVILEGED },
	{ "unhandled instruction", GAP_INSTRUCTION },
	{ "'impossible' happened", GAP_FAILURE },
	{ "Assertion '", GAP_FAILURE },
};

struct cachegrind {
	struct counter counter;
	struct handoff handoff; /* only for its record of gaps */
	char *valgrind;
	char *scratch;
	char *log_option;
	char *counts_option;
	bool simulates_caches, simulates_branches;
	char version[64];
};

static int find_valgrind(char **ret, struct diag *diag)
{
	AUTO_FREE char *found = NULL;

	if (spawn_find("valgrind", &found) < 0)
		return diag_fail(diag, -ENOENT, "install valgrind", "valgrind is not in PATH");

	/* Debian's valgrind is a script around valgrind.bin that changes the environment. */
	AUTO_FREE char *binary = text_printf("%s.bin", found);
	*ret = realpath(access(binary, X_OK) == 0 ? binary : found, NULL);
	return *ret ? 0 : diag_errno(diag, NULL, "cannot find '%s'", found);
}

static int cachegrind_available(const struct counter_request *request, struct diag *diag)
{
	AUTO_FREE char *valgrind = NULL;

	(void)request;
	return find_valgrind(&valgrind, diag);
}

/* OPTION=FOLDER/PREFIX%p, with the folder's own percent signs doubled. */
static char *file_option(const char *option, const char *folder, const char *prefix)
{
	AUTO_FREE char *escaped = memory_alloc(2, strlen(folder) + 1);

	for (char *to = escaped; *folder; folder++) {
		*to++ = *folder;
		if (*folder == '%')
			*to++ = '%';
	}
	return text_printf("%s=%s/%s%%p", option, escaped, prefix);
}

static void cachegrind_close(struct counter *counter)
{
	struct cachegrind *cachegrind = (struct cachegrind *)counter;

	valgrind_ledger_close(&cachegrind->handoff);
	file_remove_scratch(&cachegrind->scratch);
	free(cachegrind->valgrind);
	free(cachegrind->log_option);
	free(cachegrind->counts_option);
	free(cachegrind);
}

DEFINE_CLEANUP(struct counter *, cachegrind_close)

static int cachegrind_open(const struct counter_request *request, struct counter **ret, struct diag *diag)
{
	struct cachegrind *cachegrind = memory_alloc(1, sizeof(*cachegrind));
	AUTO(cachegrind_closep) struct counter *counter = &cachegrind->counter;

	counter->kind = &counter_cachegrind;
	cachegrind->simulates_caches = counter_is_asked_for(&metrics[CACHE_MISSES], request);
	cachegrind->simulates_branches = counter_is_asked_for(&metrics[BRANCH_MISSES], request);
	TRY(find_valgrind(&cachegrind->valgrind, diag));
	TRY(valgrind_ledger_open(1, &cachegrind->handoff, diag));
	TRY(file_make_scratch(&cachegrind->scratch, diag));
	cachegrind->log_option = file_option("--log-file", cachegrind->scratch, LOG_PREFIX);
	cachegrind->counts_option = file_option("--cachegrind-out-file", cachegrind->scratch, COUNTS_PREFIX);
	*ret = TAKE(counter);
	return 0;
}

/* The name that Valgrind is given becomes the program's argv[0]. So it gets the name that the user wrote,
 * provided that its own search of PATH would find the same file. */
static const char *name_for_valgrind(const char *path, const char *name, char *const envp[])
{
	AUTO_FREE char *found = NULL;
	const char *search = NULL;

	for (; *envp && !search; envp++)
		search = text_after_prefix(*envp, "PATH=");
	if (search && text_equal(search, getenv("PATH")) && spawn_find(name, &found) == 0 &&
	    text_equal(found, path))
		return name;
	return path;
}

static int exec_valgrind(const struct cachegrind *cachegrind, const char *path, char *const argv[],
			 char *const envp[])
{
	AUTO_ARRAY string_list words = { 0 };
	const char *name = name_for_valgrind(path, argv[0], envp);

	string_list_add(&words, cachegrind->valgrind);
	string_list_extend(&words, fixed_options);
	string_list_extend(&words, cachegrind->simulates_caches ? cache_options : WORDS("--cache-sim=no"));
	string_list_add(&words, cachegrind->simulates_branches ? "--branch-sim=yes" : "--branch-sim=no");
	string_list_extend(&words, WORDS(cachegrind->log_option, cachegrind->counts_option, "--", name));
	string_list_extend(&words, (const char *const *)argv + 1);
	execve(cachegrind->valgrind, (char *const *)words.items, envp);
	return negative_errno();
}

static int cachegrind_exec(struct counter *counter, const char *path, char *const argv[], char *const envp[])
{
	struct cachegrind *cachegrind = (struct cachegrind *)counter;
	struct program program;

	TRY(program_open(path, envp, &program));
	closep(&program.fd);
#if !defined(__x86_64__) && !defined(__aarch64__)
	if (program.gap == GAP_FOREIGN)
		program.gap = GAP_NONE;
#endif
	if (program.gap != GAP_NONE)
		return handoff_exec(&cachegrind->handoff, &program, path, argv, envp);
	return exec_valgrind(cachegrind, path, argv, envp);
}

static FILE *open_result(const struct cachegrind *cachegrind, const char *prefix, const char *pid)
{
	AUTO_FREE char *path = text_printf("%s/%s%s", cachegrind->scratch, prefix, pid);

	return fopen(path, "re");
}

/* Records the version and any symptom, and gives the process's command line. */
static void read_log(struct cachegrind *cachegrind, const char *pid, char command[LEDGER_TEXT])
{
	AUTO_FCLOSE FILE *log = open_result(cachegrind, LOG_PREFIX, pid);
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	while (log && getline(&line, &room, log) > 0) {
		const char *version = strstr(line, "== Using Valgrind-");
		const char *words = strstr(line, "== Command: ");

		if (version) {
			version = strchr(version, '-') + 1;
			snprintf(cachegrind->version, sizeof(cachegrind->version), "valgrind %.*s",
				 (int)strcspn(version, " "), version);
			cachegrind->counter.version = cachegrind->version;
		}
		if (words) {
			words = strchr(words, ':') + 2;
			snprintf(command, LEDGER_TEXT, "%.*s", (int)strcspn(words, "\n"), words);
			continue;
		}
		for (size_t i = 0; i < LENGTH(symptoms); i++) {
			if (!strstr(line, symptoms[i].text))
				continue;
			const char *name =
				symptoms[i].gap == GAP_PRIVILEGED ? strrchr(text_trim(line), ' ') : NULL;
			handoff_record_gap(cachegrind->handoff.ledger, symptoms[i].gap,
					   name ? name + 1 : command, "");
		}
	}
	/* The rest may hold a symptom. */
	if (!log || !feof(log))
		handoff_record_gap(cachegrind->handoff.ledger, GAP_FAILURE, command,
				   "its log cannot be read");
}

/* Takes two lines of as many words, and cuts them up. */
static bool add_columns(char *names, char *values, quantity totals[N_METRICS])
{
	for (const char *name; (name = strtok_r(names, " ", &names));) {
		const char *text = strtok_r(values, " ", &values);
		quantity value;
		if (!text || number_parse(text, &value) < 0)
			return false;
		for (size_t i = 0; i < LENGTH(columns); i++)
			if (text_equal(columns[i].name, name))
				totals[columns[i].metric] += value;
	}
	return true;
}

static bool add_summary(const struct cachegrind *cachegrind, const char *pid, quantity totals[N_METRICS])
{
	AUTO_FCLOSE FILE *file = open_result(cachegrind, COUNTS_PREFIX, pid);
	AUTO_FREE char *line = NULL;
	AUTO_FREE char *names = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		if (!text_ends_with(line, "\n"))
			break;

		char *text = text_trim(line);
		if (!names && text_after_prefix(text, "events: "))
			names = text_copy(strchr(text, ' '));
		if (names && text_after_prefix(text, "summary: "))
			return add_columns(names, strchr(text, ' '), totals);
	}
	return false;
}

static int cachegrind_read(struct counter *counter, struct count *counts, struct arena *arena,
			   struct diag *diag)
{
	struct cachegrind *cachegrind = (struct cachegrind *)counter;
	AUTO_CLOSEDIR DIR *folder = opendir(cachegrind->scratch);
	struct count count = { .state = READING_COUNTED };
	quantity totals[N_METRICS] = { 0 };

	if (!folder)
		return diag_errno(diag, NULL, "cannot read cachegrind's files in '%s'", cachegrind->scratch);

	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *pid = text_after_prefix(entry->d_name, LOG_PREFIX);
		char command[LEDGER_TEXT] = "";

		/* Valgrind puts its core files beside its logs, as log.PID.core.PID. */
		if (!pid || strchr(pid, '.'))
			continue;
		read_log(cachegrind, pid, command);

		/* The caller tells of processes that still run. */
		if (add_summary(cachegrind, pid, totals) || kill((pid_t)strtol(pid, NULL, 10), 0) == 0)
			continue;
		count.state = READING_UNMEASURED;
		count.hint = counter_hint_beyond_cachegrind();
		count.why =
			arena_printf(arena, "cachegrind left no count for '%s', which was killed", command);
	}
	if (count.state == READING_COUNTED && totals[INSTRUCTIONS] == 0)
		count = (struct count){
			.state = READING_UNMEASURED,
			.why = "cachegrind left no count",
			.hint = "see whether 'valgrind --tool=cachegrind' can run the command"
		};
	valgrind_explain(cachegrind->handoff.ledger, &count, arena);
	for (size_t i = 0; i < N_METRICS; i++) {
		counts[i] = count;
		counts[i].value = totals[i];
	}
	return 0;
}

const struct counter_kind counter_cachegrind = {
	.name = "cachegrind",
	.metrics = metrics,
	.awaits_orphans = true,
	.slows = true,
	.available = cachegrind_available,
	.open = cachegrind_open,
	.exec = cachegrind_exec,
	.read = cachegrind_read,
	.close = cachegrind_close,
};
