/* make.c: the driver for make check or make test in a plain Makefile, which has no list of tests. A test is
 * taken to be a program or script of the project that is started by a target whose name speaks of testing,
 * and which makes no file.
 *
 * Every make of the call reads a makefile of ours first. That has the shell of such a target pass each line
 * through `perfward wrap --line-of`, which puts the wrapper before the commands that may be tests. */
#include <string.h>
#include <sys/stat.h>

#include "driver/driver.h"
#include "driver/shell_line.h"
#include "driver/test_index.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/shell.h"
#include "util/text.h"

#define MAKEFILE "tests.mk"
#define TOP_LINK "top"         /* to the folder in which make starts */
#define ROOT_LINK "root"       /* to the checkout */
#define TARGETS_FILE "targets" /* for each test: its target's path, a line feed and its name */
#define SEEN_FILE "seen"       /* each line, after a + if it was understood and else a - */

/* Programs from outside the project that start one of its files as a test. */
static const char *const starters[] = { "sh",     "bash", "dash", "python*", "pytest*",
					"perl",   "ruby", "node", "lua*",    "php",
					"tclsh*", "java", "env",  "timeout", NULL };

static bool asks_for_tests(const struct driver_call *call)
{
	ARRAY_FOREACH(word, &call->argv)
		if (text_matches_any(WORDS("check", "test", "tests", "check[-_]*", "test[-_]*", "*[-_]check",
					   "*[-_]test", "*[-_]tests"),
				     *word))
			return true;
	return false;
}

/* Under .ONESHELL, make before 4.4 passes the quotes in a shell's flags on as text. */
static int make_recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	if (!driver_runs(call, "make") && !driver_runs(call, "gmake"))
		return 0;
	driver_take_build_dir(call, WORDS("-C", "--directory"));
	return asks_for_tests(call) && !driver_has_file(call->build_dir, "CMakeCache.txt") &&
	       !driver_files_match(call, "^\\.ONESHELL", WORDS("*[Mm]akefile*", "*.mk")) &&
	       !driver_is_wired_by_hand(call, WORDS("*[Mm]akefile*", "*.mk", "*.sh", "*.py"));
}

static void make_describe(struct driver_call *call, struct build_facts *ret)
{
	AUTO_FREE char *line = text_shell_join(call->argv.items);

	string_list_add(&ret->commands, arena_strdup(&call->arena, line));
	ret->folder = NULL;
	ret->source = call->cwd;
}

static int link_to(const char *folder, const char *spool, const char *name, struct diag *diag)
{
	AUTO_FREE char *link = text_printf("%s/%s", spool, name);
	return symlink(folder, link) < 0 ? diag_errno(diag, NULL, "cannot make the link '%s'", link) : 0;
}

/* The flags are appended to those of the project, so its own shell runs the line as ever. A makefile may look
 * for itself at the start of MAKEFILE_LIST. */
static const char makefile_text[] =
	"perfward_words := test check run\n"
	"perfward_may_test = $(and $(filter %%sh,$(SHELL)),$(strip $(foreach w,$(perfward_words),$(findstring $w,$(@F)))))\n"
	"perfward_flags = 'eval \"set --; $$(. \"$$2\")\"' $(lastword $(SHELL)) '$(subst ',,$(abspath $@))' '%s'\n"
	"%%: private .SHELLFLAGS += $(if $(perfward_may_test),$(perfward_flags))\n"
	"MAKEFILE_LIST :=\n";

static int make_wire(struct driver_call *call, struct diag *diag)
{
	struct arena *arena = &call->arena;
	AUTO_FREE char *wrapper = text_shell_join(call->wrapper.items);

	if (strpbrk(call->spool, " \t\n'$#"))
		return diag_fail(diag, -EINVAL, "set TMPDIR to a folder with a plain name",
				 "make cannot read a makefile in '%s'", call->spool);
	TRY(link_to(call->build_dir, call->spool, TOP_LINK, diag));
	TRY(link_to(checkout_path(call->checkout, call->checkout->project->root), call->spool, ROOT_LINK,
		    diag));
	TRY(driver_write(call, "line.sh",
			 arena_printf(arena, "%s --line-of \"$1\" -- \"$3\" || echo exit 125\n", wrapper),
			 diag));
	TRY(driver_write(call, MAKEFILE,
			 arena_printf(arena, makefile_text, arena_printf(arena, "%s/line.sh", call->spool)),
			 diag));
	words_add(&call->changes, arena, "MAKEFILES=%s %s/" MAKEFILE,
		  driver_variable(call, "MAKEFILES") ?: "", call->spool);
	if (!text_equal(call->cwd, call->build_dir))
		driver_insert(call, 1, WORDS("-C", call->build_dir));
	return 0;
}

/* Adds a text to a file of the spool folder, with the NUL that ends it. */
static void add_to(const char *spool, const char *name, const char *text)
{
	AUTO_FCLOSE FILE *out = NULL;
	if (driver_create(spool, name, &out, &(struct diag){ 0 }) >= 0)
		fwrite(text, 1, strlen(text) + 1, out);
}

const char *driver_wrap_line(const char *spool, const char *const *wrapper, const char *line,
			     struct arena *arena)
{
	AUTO_FREE char *prefix = text_shell_join(wrapper);
	const char *wrapped = shell_line_prefix(line, prefix, starters, arena);

	add_to(spool, SEEN_FILE, arena_printf(arena, "%c%s", wrapped ? '+' : '-', line));
	return wrapped ?: line;
}

static const char *resolve(const char *folder, const char *name, struct arena *arena)
{
	AUTO_FREE char *path = realpath(folder ? arena_printf(arena, "%s/%s", folder, name) : name, NULL);
	return path ? arena_strdup(arena, path) : "";
}

/* The program may be a link to a file of the project, or a link of the project's to any file. */
static bool is_of_project(const char *word, const char *root, struct arena *arena)
{
	const char *folder =
		strchr(word, '/') ? arena_strndup(arena, word, strrchr(word, '/') - word + 1) : ".";
	struct stat status;

	return stat(word, &status) == 0 && S_ISREG(status.st_mode) &&
	       text_below_folder(resolve(NULL, folder, arena), root);
}

static bool is_test(const char *const *command, const char *root, struct arena *arena)
{
	bool is_starter = text_matches_any(starters, basename(command[0]));

	if (strchr(command[0], '/') && is_of_project(command[0], root, arena))
		return true;
	for (; is_starter && *command && !text_matches("*make", *command); command++)
		if (is_of_project(*command, root, arena) ||
		    text_matches_any(WORDS("pytest*", "unittest", "--test"), basename(*command)))
			return true;
	return false;
}

/* A program that a loop feeds one file after another is a test for each. */
static const char *spell_command(const char *const *command, const char *root, struct arena *arena)
{
	AUTO_FREE char *words = text_shell_join(command);
	const char *input = resolve(NULL, "/dev/stdin", arena);

	return is_of_project(input, root, arena) ? arena_printf(arena, "%s < %s", words, input)
						 : arena_strdup(arena, words);
}

/* What a pipe or a variable tells a command cannot be seen in its name, so no two starts share a series. */
static const char *claim_name(const char *spool, const char *name, struct arena *arena)
{
	const char *numbered = name;

	for (int number = 2; !test_index_claim(spool, numbered) && errno == EEXIST; number++)
		numbered = arena_printf(arena, "%s #%d", name, number);
	return numbered;
}

/* A test is named by its command, as it would be typed in the folder where make started if that is possible.
 */
static int make_identify(const char *spool, const char *const *command, struct arena *arena,
			 const char **name, struct diag *diag)
{
	const char *target = TAKE(*name);
	const char *root = resolve(spool, ROOT_LINK, arena), *top = resolve(spool, TOP_LINK, arena);
	const char *here = resolve(NULL, ".", arena);

	(void)diag;
	if (!target || !is_test(command, root, arena))
		return 0;

	const char *line = arena_replace(arena, spell_command(command, root, arena),
					 arena_printf(arena, "%s/", here), "");
	const char *folder = text_from_folder(here, top) ?: text_from_folder(here, root) ?: ".";
	line = arena_replace(arena, text_after_prefix(line, "./") ?: line, root, ".");
	*name = claim_name(spool, text_equal(folder, ".") ? line : arena_printf(arena, "%s/%s", folder, line),
			   arena);
	add_to(spool, TARGETS_FILE, arena_printf(arena, "%s%c%s", target, '\n', *name));
	return 0;
}

/* The entries that add_to() has written, which live as long as the call. */
static void read_entries(struct driver_call *call, const char *name, string_list *ret)
{
	AUTO_FREE char *path = text_printf("%s/%s", call->spool, name);
	AUTO_FCLOSE FILE *in = fopen(path, "re");
	AUTO_FREE char *entry = NULL;

	for (size_t size = 0; in && getdelim(&entry, &size, '\0', in) > 0;)
		string_list_add(ret, arena_strdup(&call->arena, entry));
}

/* The line of a makefile that measures a shell line as one test. */
static const char *advise(const char *line, struct arena *arena)
{
	const char *joined = arena_replace(arena, arena_replace(arena, line, "\\\n", " "), "\t", " ");
	AUTO_FREE char *words =
		shell_is_plain(joined) ? text_copy(joined) : text_shell_join(WORDS("sh", "-c", joined));

	return arena_printf(
		arena,
		"in the Makefile, start each test through perfward, with a line such as: perfward run -n NAME -- %.200s",
		arena_replace(arena, words, "$", "$$"));
}

/* What has made its target's file was a step of the build. */
static void make_finish(struct driver_call *call)
{
	AUTO_ARRAY string_list tests = { 0 };
	AUTO_ARRAY string_list lines = { 0 };
	const char *unwrapped = NULL, *numbered = NULL;
	struct stat status;

	read_entries(call, TARGETS_FILE, &tests);
	ARRAY_FOREACH(test, &tests) {
		const char *end = strchrnul(*test, '\n');
		if (*end && stat(arena_strndup(&call->arena, *test, end - *test), &status) == 0 &&
		    S_ISREG(status.st_mode))
			outcomes_add(&call->outcomes, end + 1, OUTCOME_SKIPPED);
		else if (*end && text_matches("* #*[0-9]", end))
			numbered = numbered ?: end + 1;
	}
	if (numbered && !call->is_extra)
		diag_warn(
			"they must start in the same order every time; a word of its own, or '< FILE', tells each apart",
			"the Makefile starts a command more than once, so the later ones are numbered, as in '%s'",
			numbered);
	read_entries(call, SEEN_FILE, &lines);
	ARRAY_FOREACH(line, &lines)
		unwrapped = **line == '-' && strstr(*line, "./") ? *line + 1 : unwrapped;

	call->hint = advise(unwrapped
				    ?: lines.count > 0 ? lines.items[lines.count - 1] + 1
						       : "./PROGRAM",
			    &call->arena);
	if (unwrapped && tests.count > 0 && !call->is_extra)
		diag_warn(
			"move that line into a script of its own, which is then one test",
			"a line of the Makefile has a case, a function or a here-document, so any tests in it were not measured");
}

const struct driver driver_make = {
	.name = "make",
	.nests = true,
	.recognise = make_recognise,
	.describe = make_describe,
	.wire = make_wire,
	.finish = make_finish,
	.outcome = driver_outcome_by_status,
	.identify = make_identify,
};
