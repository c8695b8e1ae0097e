/* go.c: the harness of Go's testing package. A Go program loads no hook, so each test, example, fuzz target
 * and benchmark is measured apart. Only the binary can read Go's regular expressions, so it is also asked
 * which cases the user's filters leave. */
#include <ctype.h>
#include <string.h>

#include "harness/go_flags.h"
#include "harness/harness.h"
#include "harness/program.h"
#include "util/cleanup.h"
#include "util/keyset.h"
#include "util/text.h"
#include "util/variables.h"

/* Only the main package that "go test" writes may import this one. */
#define TEST_MAIN_MARK "testing/internal/testdeps.TestDeps.MatchString"

#define DIGITS "0123456789"
#define NOTHING "^$"

/* The flags that choose cases, repeat them or write reports. The extra executions go without the user's. */
static const char *const replaced_flags[] = { "run",       "bench",       "benchtime",  "count",    "cpu",
					      "v",         "shuffle",     "fuzz*",      "*profile", "trace",
					      "artifacts", "testlogfile", "gocoverdir", NULL };

/* One thread has no other to wake or to spin for, and the collector's pace goes by the clock, so it had best
 * run seldom. The parallel subtests of a case may wait for each other, so several still start at once. */
static const char *const quiet_flags[] = { "-test.v=true", "-test.cpu=1", "-test.parallel=4", NULL };
static const char *const quiet_variables[] = { "GOMAXPROCS=1", NULL };
static const char *const quiet_defaults[][2] = { { "GOGC", "3200" }, { "GOMEMLIMIT", "1GiB" } };

struct go_test {
	size_t n_leading; /* the words up to the binary, which may follow a program of the user's -exec */
	const char *run, *bench, *skip, *list;
};

/* One of the alternatives of a filter, as "TestA/x" is of "TestA/x|TestB". */
struct alternative {
	const char *top;   /* the expression for a case */
	const char *below; /* those for its subtests, each with a slash before it */
};
typedef ARRAY(struct alternative) alternative_list;

/* Whether the flags of the binary go on at this word. A plain word ends them, unless it may be the value of
 * one of the user's own flags. */
static bool read_flag(struct harness_call *call, const char *const *word, struct go_flag *ret)
{
	return go_flag_read(word, GO_READER_BINARY, &call->arena, ret) &&
	       (**word == '-' || (*word[-1] == '-' && !strchr(word[-1], '=') && !strstr(word[-1], "-test.")));
}

/* Under its driver, the binary is the word before the first flag that go gives it. Returns 0 if there is
 * none.
 */
static size_t count_leading(struct harness_call *call)
{
	for (size_t i = 1; call->command[i] && text_equal(call->plan->driver_name, "go"); i++)
		if (text_after_prefix(call->command[i], "-test."))
			return i;
	if (!program_has_section(call, ".go.buildinfo"))
		return 0;
	for (const char *const *section = WORDS(".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro");
	     *section; section++)
		if (program_mentions(call, *section, TEST_MAIN_MARK))
			return 1;
	return 0;
}

static bool recognise(struct harness_call *call)
{
	struct go_test test = { count_leading(call), "", "", "", "" };
	const struct {
		const char *name, **value;
	} kept[] = {
		{ "run", &test.run }, { "bench", &test.bench }, { "skip", &test.skip }, { "list", &test.list }
	};
	struct go_flag flag;

	if (test.n_leading == 0)
		return false;
	for (const char *const *word = call->command + test.n_leading; read_flag(call, word, &flag);
	     word += flag.n_words)
		for (size_t i = 0; i < LENGTH(kept); i++)
			if (text_equal(flag.name, kept[i].name) && flag.value)
				*kept[i].value = flag.value;
	call->state = arena_copy(&call->arena, &test, 1, sizeof(test));
	return !*test.list;
}

/* The flag is looked for first, since that spares nearly every test the search of its program. */
static bool times_benchmarks(struct harness_call *call)
{
	for (const char *const *word = call->command; *word; word++)
		if (strstr(*word, "-test.bench"))
			return recognise(call) && *((struct go_test *)call->state)->bench;
	return false;
}

/* Makes an empty command that of an extra execution, with these flags. */
static void build_command(struct harness_call *call, const char *const *flags,
			  struct harness_command *command)
{
	const struct go_test *test = call->state;
	const char *const *word = call->command;

	while (word < call->command + test->n_leading)
		string_list_add(&command->words, *word++);
	string_list_extend(&command->words, quiet_flags);
	string_list_extend(&command->words, flags);
	for (struct go_flag flag; read_flag(call, word, &flag); word += flag.n_words)
		for (size_t i = 0; i < flag.n_words && !text_matches_any(replaced_flags, flag.name); i++)
			string_list_add(&command->words, word[i]);
	string_list_extend(&command->words, word);

	string_list_extend(&command->changes, quiet_variables);
	for (size_t i = 0; i < LENGTH(quiet_defaults); i++)
		if (!variables_get(call->variables, quiet_defaults[i][0]))
			words_add(&command->changes, &call->arena, "%s=%s", quiet_defaults[i][0],
				  quiet_defaults[i][1]);

	/* The heap profiler samples allocations at random, and walks the stack for each. */
	harness_prepend(call, command, "GODEBUG", "memprofilerate=0", ',');

	/* The race detector would sleep for a second at each end. */
	harness_prepend(call, command, "GORACE", "atexit_sleep_ms=0", ' ');

	/* An instrumented program that a test starts writes its coverage there. */
	if (variables_get(call->variables, "GOCOVERDIR"))
		words_add(&command->changes, &call->arena, "GOCOVERDIR=%s", call->scratch);
}

/* Gives what the binary prints with these flags, in the arena. */
static int ask(struct harness_call *call, const char *const *flags, char **ret, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	build_command(call, flags, &command);
	TRY(harness_ask(call, command.words.items, command.changes.items, &answer, diag));

	/* The test's own output may hold a NUL, which must not end the text. */
	*ret = arena_strndup(&call->arena, answer.out, answer.out_size);
	for (char *nul = *ret; (nul = memchr(nul, '\0', *ret + answer.out_size - nul));)
		*nul = '\n';
	return 0;
}

/* The first of these characters in a filter that is not escaped or in brackets, or else its end. */
static const char *find_outside_brackets(const char *at, const char *wanted)
{
	for (int squares = 0, rounds = 0; *at && (squares || rounds || !strchr(wanted, *at)); at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '[' || (*at == ']' && squares))
			squares += *at == '[' ? 1 : -1;
		else if (!squares)
			rounds += (*at == '(') - (*at == ')');
	}
	return at;
}

/* Parts a filter as the testing package does, to which a blank is an underscore. Alternatives that agree
 * about the subtests become one, since each takes a start of the binary. */
static void split_filter(const char *filter, struct arena *arena, alternative_list *ret)
{
	const char *at = arena_replace(arena, filter, " ", "_");

	do {
		const char *slash = find_outside_brackets(at, "/|"), *end = find_outside_brackets(slash, "|");
		struct alternative next = { arena_printf(arena, "(?:%.*s)", (int)(slash - at), at),
					    arena_strndup(arena, slash, end - slash) };
		struct alternative *last = ret->count ? &ret->items[ret->count - 1] : NULL;

		if (last && text_equal(last->below, next.below))
			last->top = arena_printf(arena, "%s|%s", last->top, next.top);
		else
			ARRAY_PUSH(ret, next);
		at = end;
	} while (*at++);
}

/* The name of a test, example or fuzz target with which a line ends, or NULL. TestMain may print lines too,
 * and may leave its last one open. */
static const char *find_case_name(const char *line)
{
	const char *start = strchr(line, '\0');

	while (start > line && (isalnum((unsigned char)start[-1]) || start[-1] == '_' || start[-1] & 0x80))
		start--;
	for (const char *const *kind = WORDS("Test", "Example", "Fuzz"); *kind; kind++) {
		const char *rest = text_after_prefix(start, *kind);
		if (rest && !islower((unsigned char)*rest))
			return start;
	}
	return NULL;
}

/* A case's detail lists what follows its name in each alternative that takes it. */
static void add_test(struct harness_call *call, struct keyset *names, const char *name, const char *below)
{
	size_t index;

	if (keyset_add(names, name, &index))
		harness_add_case(call, name);

	const char *const *old = call->cases.items[index].detail ?: WORDS(NULL);
	size_t count = 0;
	while (old[count])
		count++;

	const char **all = arena_alloc(&call->arena, count + 2, sizeof(*all));
	memcpy(all, old, count * sizeof(*all));
	all[count] = below;
	call->cases.items[index].detail = all;
}

static int list_tests(struct harness_call *call, struct diag *diag)
{
	const struct go_test *test = call->state;
	AUTO_ARRAY alternative_list alternatives = { 0 };
	AUTO_KEYSET struct keyset names = { 0 };

	split_filter(test->run, &call->arena, &alternatives);
	ARRAY_FOREACH(alternative, &alternatives) {
		char *lines;
		TRY(ask(call, WORDS(arena_printf(&call->arena, "-test.list=%s", alternative->top)), &lines,
			diag));
		for (const char *line; (line = strsep(&lines, "\n"));)
			if (find_case_name(line))
				add_test(call, &names, find_case_name(line), alternative->below);
	}
	return 0;
}

/* Finds the next result of a benchmark, which is its name, blanks, a tab and its number of iterations. Moves
 * *text past that, and returns the name, or NULL at the end. */
static const char *next_result(const char **text, struct arena *arena)
{
	for (const char *name; (name = strstr(*text, "Benchmark"));) {
		const char *end = name + strcspn(name, " \t\n"), *tab = end + strspn(end, " ");

		*text = end;
		if (*tab != '\t')
			continue;

		const char *number = tab + 1 + strspn(tab + 1, " "), *after = number + strspn(number, DIGITS);
		if (after > number && (*after == '\t' || *after == '\n'))
			return arena_strndup(arena, name, end - name);
	}
	return NULL;
}

/* Nothing but running a benchmark tells its sub-benchmarks. */
static int list_benchmarks(struct harness_call *call, struct diag *diag)
{
	const struct go_test *test = call->state;
	const char *filter = arena_printf(&call->arena, "-test.bench=%s", test->bench);
	AUTO_KEYSET struct keyset names = { 0 };
	char *output;

	TRY(ask(call, WORDS("-test.run=" NOTHING, filter, "-test.benchtime=1x"), &output, diag));
	for (const char *rest = output, *name; (name = next_result(&rest, &call->arena));)
		if (keyset_add(&names, name, NULL))
			harness_add_case(call, name)->is_benchmark = true;
	return 0;
}

static int list(struct harness_call *call, struct diag *diag)
{
	const struct go_test *test = call->state;

	TRY(harness_scratch(call, diag));
	TRY(list_tests(call, diag));
	return *test->bench ? list_benchmarks(call, diag) : 0;
}

/* The filter that takes this name and no other. Each part between slashes has an expression of its own. */
static const char *exact_filter(const char *name, struct arena *arena)
{
	for (const char *special = "\\.+*?()|[]{}^$"; *special; special++)
		name = arena_replace(arena, name, (char[]){ *special, '\0' },
				     (char[]){ '\\', *special, '\0' });
	return arena_printf(arena, "^%s$", arena_replace(arena, name, "/", "$/^"));
}

static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	struct arena *arena = &call->arena;
	const char *filter = exact_filter(item->name, arena);

	(void)diag;
	command->words.count = 0;
	if (item->is_benchmark) {
		/* Go calls a benchmark with b.N = 1, and once more only if it is to run more often than that.
		 * One more iteration makes every execution call it twice, so that its set-up is the same in
		 * all. */
		build_command(call,
			      WORDS("-test.run=" NOTHING, arena_printf(arena, "-test.bench=%s", filter),
				    arena_printf(arena, "-test.benchtime=%ux", times + 1)),
			      command);
		return 0;
	}

	/* The binary tries a filter on the name of every case, at a cost that depends on both. The blank's
	 * filter fails only at its very end, so that it pays for the other cases as this one's does. */
	if (times == 0)
		filter = arena_printf(arena, "^%s^$", item->name);

	const char *flag = NULL;
	for (const char *const *below = item->detail; *below; below++)
		flag = arena_printf(arena, "%s%s%s%s", flag ?: "-test.run=", flag ? "|" : "", filter, *below);
	build_command(call, WORDS(flag), command);
	return 0;
}

/* The filter for "BenchmarkA/b" also takes a sub-benchmark that is named "b/c". */
static enum harness_outcome benchmark_outcome(const struct harness_case *item, const char *output)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = next_result(&output, &arena);

	return text_equal(name, item->name) && !next_result(&output, &arena) ? HARNESS_RAN : HARNESS_MISSED;
}

static enum harness_outcome outcome(struct harness_call *call, const struct harness_case *item,
				    const char *output)
{
	const struct go_test *test = call->state;
	AUTO_FREE char *started = text_printf("=== RUN   %s\n", item->name);
	AUTO_FREE char *skipped = text_printf("--- SKIP: %s (", item->name);

	if (item->is_benchmark)
		return benchmark_outcome(item, output);
	if (!strstr(output, started))
		return *test->skip ? HARNESS_SKIPPED : HARNESS_MISSED;
	return strstr(output, skipped) ? HARNESS_SKIPPED : HARNESS_RAN;
}

const struct harness harness_go = {
	.name = "go",
	.slack = 10000,
	.noise = 250000,
	.recognise = recognise,
	.times_benchmarks = times_benchmarks,
	.list = list,
	.isolate = isolate,
	.outcome = outcome,
};
