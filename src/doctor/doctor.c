/* doctor.c: the findings that need no measurement. They come from asking the kernel for a counter, from a few
 * files in /proc, and from a look at the programs, the store and the repository. */
#include "doctor/doctor.h"

#include <libgen.h>
#include <stdarg.h>
#include <string.h>

#include "counter/encoding.h"
#include "store/store.h"
#include "util/file.h"
#include "util/text.h"

enum {
	PROC_FILE_MAX_BYTES = 64 * 1024
};

void doctor_add(struct diagnosis *diagnosis, const char *topic, const char *remedy, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&diagnosis->arena, format, arguments);
	va_end(arguments);

	struct finding finding = { topic, text, remedy };
	arena_keep(&diagnosis->arena, &finding.remedy);
	ARRAY_PUSH(&diagnosis->findings, finding);
}

static void add_problem(struct diagnosis *diagnosis, const char *topic, const struct diag *problem)
{
	doctor_add(diagnosis, topic, *problem->hint ? problem->hint : "mend the cause", "%s", problem->cause);
}

/* NULL if it cannot be read. */
static char *read_small(const char *path)
{
	struct diag ignored;
	char *text = NULL;
	file_read(path, PROC_FILE_MAX_BYTES, &text, NULL, &ignored);
	return text;
}

static void examine_pmu(struct diagnosis *diagnosis)
{
	struct diag problem;
	int result = counter_probe_pmu(&problem);
	if (result < 0 && !encoding_is_refusal(result))
		diag_hint(
			&problem,
			"--counter exact needs none; for hardware events, turn on the virtual machine's PMU");
	if (result < 0)
		add_problem(diagnosis, "PMU", &problem);
	else
		doctor_add(diagnosis, "PMU", NULL, "counts instructions");
}

static void examine_rights(struct diagnosis *diagnosis)
{
	static const char topic[] = "perf_event_paranoid";
	AUTO_FREE char *text = read_small(PARANOID_FILE);
	if (!text) {
		doctor_add(diagnosis, topic, "use --counter exact, which needs none",
			   "absent: this kernel has no perf events");
		return;
	}

	/* The kernel is asked, as levels above 2 mean one thing on Debian, another on Ubuntu, and 2
	 * elsewhere. */
	struct diag ignored;
	long level = strtol(text, NULL, 10);
	bool refused = counter_probe_rights(&ignored) < 0;
	if (refused && level > PARANOID_USER_ONLY)
		doctor_add(diagnosis, topic, "sudo sysctl kernel.perf_event_paranoid=2",
			   "%ld: you may count nothing", level);
	else if (refused)
		doctor_add(diagnosis, topic, "allow perf_event_open, or use --counter exact",
			   "%ld, but a sandbox or a security module lets you count nothing", level);
	else if (geteuid() == 0)
		doctor_add(diagnosis, topic, NULL, "%ld, and you are root", level);
	else
		doctor_add(diagnosis, topic, NULL, "%ld: you may count your own commands%s", level,
			   level >= PARANOID_USER_ONLY ? ", in user space" : ", in the kernel too");
}

static void examine_container(struct diagnosis *diagnosis)
{
	AUTO_FREE char *status = read_small("/proc/self/status");
	bool contained = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
			 text_getenv("container") || text_getenv("KUBERNETES_SERVICE_HOST");
	bool filtered = status && strstr(status, "\nSeccomp:\t2");

	struct diag ignored;
	bool refused = (contained || filtered) && encoding_is_refusal(counter_probe_pmu(&ignored));
	doctor_add(diagnosis, "container",
		   refused ? "start it with --cap-add PERFMON, or use --counter exact" : NULL, "%s%s",
		   contained ? "yes" : "none seen", filtered ? ", with a seccomp filter" : "");
}

static void examine_program(struct diagnosis *diagnosis, const char *topic, const char *program,
			    const char *remedy)
{
	struct diag problem;
	AUTO_CAPTURE struct capture answer = { 0 };
	if (capture_run(&answer, &(struct spawn){ .argv = WORDS(program, "--version") }, &problem) < 0) {
		doctor_add(diagnosis, topic, remedy, "%s", problem.cause);
		return;
	}

	const char *line = answer.status == 0 ? answer.out : answer.err;
	doctor_add(diagnosis, topic, answer.status == 0 ? NULL : remedy, "%.*s", (int)strcspn(line, "\n"),
		   line);
}

static void examine_store(struct diagnosis *diagnosis, const char *path)
{
	struct diag problem;
	struct store_summary summary;
	AUTO_STORE struct store *store = NULL;
	if (store_open(path, STORE_READ, &store, &problem) < 0 || store_verify(store, &problem) < 0 ||
	    store_summarise(store, &summary, &problem) < 0) {
		add_problem(diagnosis, "store", &problem);
		return;
	}

	/* To write the store we must be allowed to change the file, and the nearest folder that exists. */
	AUTO_FREE char *copy = text_copy(path);
	char *folder = dirname(copy);
	while (access(folder, F_OK) < 0 && errno == ENOENT)
		folder = dirname(folder);
	bool exists = access(path, F_OK) == 0;
	if (access(folder, W_OK) < 0 || (exists && access(path, W_OK) < 0))
		doctor_add(diagnosis, "store", "choose another place with --db or PERFWARD_DB",
			   "%s cannot be written: %s", path, strerror(errno));
	else if (!exists)
		doctor_add(diagnosis, "store", NULL, "%s, not yet created", path);
	else
		doctor_add(diagnosis, "store", NULL, "%s: whole, %zu run%s in %zu kB", path,
			   (size_t)summary.runs, text_plural(summary.runs), (size_t)summary.bytes / 1000);
}

static void examine_repository(struct diagnosis *diagnosis, struct project *project)
{
	struct diag problem;
	if (project_revision(project, &problem) < 0)
		add_problem(diagnosis, "repository", &problem);
	else if (!project->git)
		doctor_add(diagnosis, "repository", NULL, "none: 'perfward accept' pins the baseline");
	else if (git_is_shallow(project->git))
		doctor_add(diagnosis, "repository", "perfward gate --pull, or git fetch --unshallow",
			   "a shallow clone, which may end before the baseline");
	else
		doctor_add(diagnosis, "repository", NULL, "full history, at %.*s%s",
			   GIT_SHOWN(project->revision.commit),
			   project->revision.changes ? " with modified files" : "");
}

void doctor_examine(struct diagnosis *diagnosis, struct project *project)
{
	examine_pmu(diagnosis);
	examine_rights(diagnosis);
	examine_container(diagnosis);
	examine_program(
		diagnosis, "perf", text_getenv("PERFWARD_PERF") ?: "perf",
		"sudo apt-get install linux-perf (Ubuntu: linux-tools-$(uname -r)); the native counter needs none");
	examine_program(diagnosis, "Valgrind", "valgrind",
			COUNTER_EXACT_IS_PORTED ? "sudo apt-get install valgrind, then build perfward again"
						: "sudo apt-get install valgrind");
	examine_program(diagnosis, "git", "git", "sudo apt-get install git");
	examine_store(diagnosis, project->store_path);
	examine_repository(diagnosis, project);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	array_free(&diagnosis->findings);
	array_free(&diagnosis->trials);
	arena_free(&diagnosis->arena);
}
