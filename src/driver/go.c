/* go.c: the driver for go test, which puts the wrapper in with -exec. A test is the binary of one package,
 * and its name is the package's import path. go keeps no result of a run under -exec, so its cache never
 * stands in for a test. */
#include <math.h>
#include <string.h>

#include "driver/driver.h"
#include "harness/go_flags.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define BLANKS " \t\r\n"
#define DEFAULT_TIMEOUT "10m"
#define LONGEST_TIMEOUT_S 1e9 /* Go's durations end at 292 years */
#define FOLDER_FILE "go-folder"

/* The flags that name a file which the run writes. */
static const char *const report_flags[] = { "coverprofile", "cpuprofile", "memprofile", "blockprofile",
					    "mutexprofile", "trace",      "o",          NULL };

/* The flags that decide what code is built. */
static const char *const build_flags[] = { "asan",       "asmflags", "buildmode", "compiler",   "cover",
					   "covermode",  "coverpkg", "gcflags",   "gccgoflags", "ldflags",
					   "linkshared", "mod",      "modfile",   "msan",       "overlay",
					   "pgo",        "race",     "tags",      "toolexec",   "trimpath",
					   NULL };

/* The settings of "go env" that do. GOVERSION is that of the toolchain which go.mod asks for. */
static const char *const build_settings[] = { "GOVERSION",    "GOARCH",      "GOAMD64",    "GOARM64",
					      "GOEXPERIMENT", "CGO_ENABLED", "CGO_CFLAGS", NULL };

/* Where "test" stands in argv, or 0. */
static size_t find_subcommand(struct driver_call *call)
{
	struct go_flag flag;
	size_t at = 1;

	if (go_flag_read(call->argv.items + at, GO_READER_COMMAND, &call->arena, &flag) &&
	    text_equal(flag.name, "C"))
		at += flag.n_words;
	return text_equal(call->argv.items[at], "test") ? at : 0;
}

/* The last value that the words give a flag, or "true" for a bare switch; else the fallback. */
static const char *find_value(struct driver_call *call, const char *const *words, const char *name,
			      const char *fallback)
{
	for (struct go_flag flag; go_flag_read(words, GO_READER_COMMAND, &call->arena, &flag);
	     words += flag.n_words)
		if (text_equal(flag.name, name))
			fallback = flag.value ?: "true";
	return fallback;
}

/* Runs "go env" where the tests are built, since a file of the user's can hold settings too. Each answer is a
 * line, and there are none if go fails. */
static char *ask_settings(struct driver_call *call, const char *const *names)
{
	const char *folder = find_value(call, call->argv.items + 1, "C", NULL);
	AUTO_ARRAY string_list question = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	string_list_extend(&question, folder ? WORDS(call->argv.items[0], "env", "-C", folder)
					     : WORDS(call->argv.items[0], "env"));
	string_list_extend(&question, names);
	bool has_answer =
		driver_ask(call, question.items, &answer, &(struct diag){ 0 }) >= 0 && !answer.status;
	return arena_strdup(&call->arena, has_answer ? answer.out : "");
}

/* Adds the words of GOFLAGS. A word may stand in quotes of either kind, and nothing is escaped. */
static void read_goflags(struct driver_call *call, string_list *ret)
{
	const char *at = ask_settings(call, WORDS("GOFLAGS"));

	while (*(at += strspn(at, BLANKS))) {
		bool is_quoted = *at == '"' || *at == '\'';
		size_t length = strcspn(at + is_quoted, !is_quoted ? BLANKS : *at == '"' ? "\"" : "'");

		at += is_quoted;
		string_list_add(ret, arena_strndup(&call->arena, at, length));
		at += length + (at[length] != '\0');
	}
}

/* Fills an empty list with all that go reads flags from. A later flag wins. */
static void list_flags(struct driver_call *call, string_list *ret)
{
	read_goflags(call, ret);
	string_list_extend(ret, call->argv.items + 1);
}

/* A command that runs no test is none of ours, and nor is one that the user has wired by hand. */
static int go_recognise(struct driver_call *call, struct diag *diag)
{
	AUTO_ARRAY string_list flags = { 0 };

	(void)diag;
	if (!driver_runs(call, "go") || !find_subcommand(call))
		return 0;
	list_flags(call, &flags);
	return !find_value(call, flags.items, "c", NULL) &&
	       !text_matches("*perfward* run *", find_value(call, flags.items, "exec", "")) &&
	       !driver_is_wired_by_hand(call, WORDS("*_test.go"));
}

static void go_describe(struct driver_call *call, struct build_facts *ret)
{
	AUTO_ARRAY string_list flags = { 0 };
	char *answers = ask_settings(call, build_settings);

	for (const char *const *name = build_settings; *name; name++) {
		const char *value = strsep(&answers, "\n");
		if (value && *value)
			words_add(&ret->options, &call->arena, "%s=%s", *name, value);
	}

	/* Asking for a cover profile instruments the code as -cover does. */
	list_flags(call, &flags);
	for (const char *const *name = build_flags; *name; name++) {
		bool is_implied =
			text_equal(*name, "cover") && find_value(call, flags.items, "coverprofile", NULL);
		const char *value = find_value(call, flags.items, *name, is_implied ? "true" : NULL);
		if (value)
			words_add(&ret->options, &call->arena, "%s=%s", *name, value);
	}
	string_list_add(&ret->commands, call->argv.items[0]);
	ret->source = call->cwd;
}

/* Gives a flag its value in each place where the command has it, or else adds it. -C must stay the first. */
static void set_flag(struct driver_call *call, const char *name, const char *value)
{
	const char *word = arena_printf(&call->arena, "-%s=%s", name, value);
	size_t first = find_subcommand(call) + 1;
	bool is_set = false;
	struct go_flag flag;

	for (size_t at = first;
	     go_flag_read(call->argv.items + at, GO_READER_COMMAND, &call->arena, &flag);) {
		if (text_equal(flag.name, "C") && at == first)
			first += flag.n_words;
		if (text_equal(flag.name, name)) {
			driver_remove(call, at, flag.n_words - 1);
			call->argv.items[at++] = word;
			is_set = true;
		} else {
			at += flag.n_words;
		}
	}
	if (!is_set)
		driver_insert(call, first, WORDS(word));
}

/* The seconds of a duration such as "1h30m", or NAN. */
static double parse_duration(const char *text)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "ns", 1e-9 }, { "us", 1e-6 }, { "µs", 1e-6 }, { "ms", 1e-3 },
		      { "s", 1 },     { "m", 60 },    { "h", 3600 } };
	double seconds = 0;

	while (*text) {
		char *unit;
		double number = strtod(text, &unit);
		size_t i = 0;

		while (i < LENGTH(units) && !text_after_prefix(unit, units[i].name))
			i++;
		if (unit == text || i == LENGTH(units))
			return NAN;
		seconds += number * units[i].seconds;
		text = unit + strlen(units[i].name);
	}
	return seconds;
}

/* go splits the value of -exec as it does GOFLAGS. The user's own program stays, behind the wrapper. */
static int set_exec(struct driver_call *call, const char *own, struct diag *diag)
{
	const char *line = "";

	ARRAY_FOREACH(word, &call->wrapper) {
		char quote = strchr(*word, '\'') ? '"' : '\'';
		if (strchr(*word, quote))
			return diag_fail(
				diag, -EINVAL, "keep perfward and TMPDIR in folders with plainer names",
				"go cannot be given the path '%s', which has quotes of both kinds", *word);
		line = arena_printf(&call->arena, "%s%c%s%c ", line, quote, *word, quote);
	}
	set_flag(call, "exec", arena_printf(&call->arena, "%s-- %s", line, own));
	return 0;
}

static int go_wire(struct driver_call *call, struct diag *diag)
{
	AUTO_ARRAY string_list flags = { 0 };

	list_flags(call, &flags);
	TRY(set_exec(call, find_value(call, flags.items, "exec", ""), diag));

	double timeout_s = parse_duration(find_value(call, flags.items, "timeout", DEFAULT_TIMEOUT));
	if (timeout_s > 0 && call->timeout_scale != 1)
		set_flag(call, "timeout",
			 arena_printf(&call->arena, "%.3fs",
				      fmin(timeout_s * call->timeout_scale, LONGEST_TIMEOUT_S)));

	/* Such a flag changes the build or the work, so it stays, and only its file goes elsewhere. */
	for (const char *const *name = report_flags; *name && call->is_extra; name++) {
		const char *path = find_value(call, flags.items, *name, "");
		if (*path)
			set_flag(call, *name,
				 arena_printf(&call->arena, "%s/go-reports/%s", call->spool, basename(path)));
	}
	TRY(file_make_dirs(arena_printf(&call->arena, "%s/go-reports", call->spool), diag));

	/* go strips a binary that it does not keep, by flags that come before these. */
	if (call->is_profiled)
		set_flag(call, "ldflags",
			 arena_printf(&call->arena, "%s -s=false -w=false",
				      find_value(call, flags.items, "ldflags", "")));

	/* go would remove each binary as soon as it has run. */
	if (call->rehearsal) {
		set_flag(call, "work", "true");
		words_add(&call->changes, &call->arena, "GOTMPDIR=%s", call->rehearsal);
	}

	AUTO_FREE char *cwd = realpath(call->cwd, NULL);
	return driver_write(call, FOLDER_FILE, cwd ?: call->cwd, diag);
}

/* The path that the go.mod of a folder gives its module, or NULL. It may stand in quotes, and in brackets. */
static const char *read_module_path(const char *folder, struct arena *arena)
{
	AUTO_FREE char *text = NULL;
	bool is_next = false;

	if (driver_read(folder, "go.mod", &text, &(struct diag){ 0 }) < 0)
		return NULL;
	for (char *lines = text, *line; (line = strsep(&lines, "\n"));) {
		*(strstr(line, "//") ?: strchr(line, '\0')) = '\0';

		const char *word = strtok_r(line, BLANKS "\"`(", &line);
		if (!is_next && text_equal(word, "module")) {
			is_next = true;
			word = strtok_r(NULL, BLANKS "\"`(", &line);
		}
		if (is_next && word)
			return arena_strdup(arena, word);
	}
	return NULL;
}

/* go starts each binary in its package's folder. A package outside any module has an import path only by the
 * place of its checkout, so it is named by the way from the command's folder. */
static int go_identify(const char *spool, const char *const *command, struct arena *arena,
		       const char **ret_name, struct diag *diag)
{
	*ret_name = NULL;
	for (struct go_flag flag; go_flag_read(command, GO_READER_BINARY, arena, &flag);
	     command += flag.n_words)
		if (text_equal(flag.name, "list") && flag.value && *flag.value)
			return 0;

	AUTO_FREE char *here = getcwd(NULL, 0);
	if (!here)
		return diag_errno(diag, NULL, "cannot tell the folder of a package");
	for (const char *end = strchr(here, '\0'); end; end = memrchr(here, '/', end - here)) {
		const char *module = read_module_path(arena_strndup(arena, here, end - here), arena);
		if (module) {
			*ret_name = arena_printf(arena, "%s%s", module, end);
			return 0;
		}
	}

	AUTO_FREE char *top = NULL;
	TRY(driver_read(spool, FOLDER_FILE, &top, diag));
	*ret_name = arena_strdup(arena, text_from_folder(here, top) ?: here);
	return 0;
}

const struct driver driver_go = {
	.name = "go",
	.independent = true,
	.own_variables = (const char *const[]){ "GOCOVERDIR", NULL },
	.recognise = go_recognise,
	.describe = go_describe,
	.wire = go_wire,
	.identify = go_identify,
};
