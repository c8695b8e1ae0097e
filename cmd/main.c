/* main.c: the program's entry. It finds the verb, parses the verb's options and runs it. It is the one place
 * that prints a verb's error and turns it into the status 125. */
#include <string.h>

#include "options.h"
#include "process/inherited.h"
#include "process/interrupt.h"
#include "util/cleanup.h"
#include "util/text.h"

extern const struct verb verb_run, verb_check, verb_accept, verb_gate, verb_comment, verb_time, verb_init,
	verb_compare, verb_log, verb_replay, verb_report, verb_parse, verb_import, verb_export, verb_push,
	verb_pull, verb_prune, verb_explain, verb_bisect, verb_profile, verb_watch, verb_doctor, verb_wrap,
	verb_complete;

const struct verb *const verbs[] = {
	&verb_run,     &verb_check, &verb_accept,   &verb_gate,    &verb_comment, &verb_time,    &verb_init,
	&verb_compare, &verb_log,   &verb_replay,   &verb_report,  &verb_parse,   &verb_import,  &verb_export,
	&verb_push,    &verb_pull,  &verb_prune,    &verb_explain, &verb_bisect,  &verb_profile, &verb_watch,
	&verb_doctor,  &verb_wrap,  &verb_complete, NULL,
};

static int find_verb(const char *name, const struct verb **ret, struct diag *diag)
{
	struct nearest_word nearest = { .typed = name };
	for (const struct verb *const *verb = verbs; *verb; verb++) {
		if (strcmp(name, (*verb)->name) == 0) {
			*ret = *verb;
			return 0;
		}
		text_offer_word(&nearest, (*verb)->name);
	}
	diag_set(diag, NULL, "'%s' is not a verb", name);
	diag_hint(diag, "the nearest is '%s'; see 'perfward --help'", nearest.best);
	return -EINVAL;
}

static int dispatch(int argc, char **argv, struct diag *diag)
{
	if (argc < 2) {
		help_overview(stderr);
		return EXIT_OURS;
	}
	if (text_equal(argv[1], "--version") || text_equal(argv[1], "-V")) {
		puts("perfward " PERFWARD_VERSION);
		return 0;
	}

	const struct verb *verb;
	if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") || text_equal(argv[1], "help")) {
		if (argc == 2) {
			help_overview(stdout);
			return 0;
		}
		TRY(find_verb(argv[2], &verb, diag));
		help_verb(stdout, verb);
		return 0;
	}

	AUTO(options_free) struct invocation invocation = { 0 };
	TRY(find_verb(argv[1], &verb, diag));
	TRY(options_parse(verb, argc - 1, argv + 1, &invocation, diag));
	if (invocation.wants_help) {
		help_verb(stdout, verb);
		return 0;
	}
	if (verb->defers_interrupts)
		interrupt_defer();
	int result = verb->main(invocation.arguments, invocation.operands, diag);
	interrupt_resume();
	return result;
}

int main(int argc, char **argv)
{
	struct diag diag = { 0 };

	int result = inherited_secure(&diag);
	if (result >= 0)
		result = dispatch(argc, argv, &diag);
	if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		result = diag_errno(&diag, NULL, "cannot write to standard output");
	if (result >= 0)
		return result;
	diag_print(&diag);
	return EXIT_OURS;
}
