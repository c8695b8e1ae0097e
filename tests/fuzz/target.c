#include "target.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/hash.h"
#include "util/text.h"

static const struct target targets[] = {
	{ "allowances", try_allowances }, { "config", try_config }, { "events", try_events },
	{ "ghc-notes", try_ghc_notes },   { "notes", try_notes },   { "perf", try_perf },
	{ "reports", try_reports },       { "rows", try_rows },     { "stacks", try_stacks },
	{ "statistics", try_statistics }, { "tools", try_tools },   { "windows", try_windows },
};

const struct target *target_find(const char *name)
{
	for (size_t i = 0; i < LENGTH(targets); i++)
		if (text_equal(name, targets[i].name))
			return &targets[i];
	target_fail("there is no target '%s'", name ?: "");
}

void target_fail(const char *format, ...)
{
	/* Not through stderr, which libFuzzer is told to close: parsers warn there. */
	va_list arguments;
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
	abort();
}

int target_located(int result, const struct diag *diag)
{
	if (result < 0 && result != -ENOMEM && !text_after_prefix(diag->cause, INPUT_NAME ":"))
		target_fail("the message does not say where: %s", diag->cause);
	return result;
}

static ssize_t hash_written(void *hash, const char *bytes, size_t size)
{
	*(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, bytes, size);
	return (ssize_t)size;
}

struct outcome target_try(const struct target *target, const char *bytes, size_t size, bool round_trips)
{
	static uint64_t hash;
	static char buffer[BUFSIZ];
	static FILE *found;
	if (!found) {
		found = fopencookie(&hash, "w", (cookie_io_functions_t){ .write = hash_written });
		REQUIRE(found && setvbuf(found, buffer, _IOFBF, sizeof(buffer)) == 0);
	}

	struct outcome outcome = { 0 };
	hash = HASH_START;
	outcome.result = target->read(&(struct trial){ bytes, size, found, round_trips }, &outcome.diag);
	fflush(found);
	outcome.found = hash;
	REQUIRE(outcome.result >= 0 || *outcome.diag.cause);
	return outcome;
}

FILE *draft_begin(struct draft *draft)
{
	draft->out = open_memstream(&draft->text, &draft->size);
	REQUIRE(draft->out);
	return draft->out;
}

void draft_end(struct draft *draft)
{
	REQUIRE(fflush(draft->out) == 0);
}

void draft_free(struct draft *draft)
{
	if (draft->out)
		fclose(draft->out);
	free(draft->text);
}
