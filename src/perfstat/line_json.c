/* line_json.c: finds the columns in a line of `perf stat -j`. The line is first mended into valid JSON in
 * which every value is a string. */
#include <ctype.h>
#include <string.h>

#include "input/json.h"
#include "perfstat/line.h"

/* The end of the string that starts at text. */
static const char *after_string(const char *text)
{
	for (text++; *text && *text != '"'; text++)
		if (*text == '\\' && text[1])
			text++;
	return *text ? text + 1 : text;
}

static const char *after_bare_value(const char *text)
{
	text += strcspn(text, ",} \t");
	return *text == ',' && isdigit((unsigned char)text[1]) ? text + strcspn(text + 1, ",} \t") + 1 : text;
}

/* Perf's JSON is not always JSON: it has the locale's decimal comma, nan, and a comma before the brace.
 * Quoting each bare value mends the first two, and keeps every digit. to needs twice the room of from. */
static void mend(char *to, const char *from)
{
	bool wants_value = false;

	while (*from) {
		bool blank = isspace((unsigned char)*from);
		bool bare = wants_value && !blank && !strchr("\"{[,}:", *from);
		const char *end = from + 1;
		if (bare)
			end = after_bare_value(from);
		else if (*from == '"')
			end = after_string(from);

		if (bare)
			*to++ = '"';
		if (*from != ',' || end[strspn(end, " ")] != '}')
			to = mempcpy(to, from, end - from);
		if (bare)
			*to++ = '"';
		wants_value = *from == ':' || (wants_value && blank);
		from = end;
	}
	*to = '\0';
}

static const char *member(const json_t *object, const char *key)
{
	const char *text = json_text_at(object, key);
	return text && *text ? text : NULL;
}

int perf_line_from_json(const char *text, json_t **object, struct perf_line *ret, struct diag *diag)
{
	static const char *const cpu_keys[] = { "cpu", "core", "cache", "cluster", "die", "socket", "node" };

	AUTO_FREE char *mended = memory_alloc(1, strlen(text) * 2 + 1);
	mend(mended, text);

	json_decref(TAKE(*object));
	if (json_read_text(mended, object, diag) < 0)
		return diag_fail(diag, -EINVAL, NULL, "not a whole row of perf stat -j: %s", diag->cause);

	*ret = (struct perf_line){
		.time = member(*object, "interval") ?: member(*object, "timestamp"),
		.place = member(*object, "thread"),
		.value = member(*object, "counter-value"),
		.unit = member(*object, "unit"),
		.event = member(*object, "event"),
		.cgroup = member(*object, "cgroup"),
		.percent = member(*object, "pcnt-running"),
		.padded = true,
		.whole = true,
	};
	for (size_t i = 0; i < LENGTH(cpu_keys) && !ret->place; i++) {
		ret->place = member(*object, cpu_keys[i]);
		ret->per_cpu = ret->place != NULL;
	}
	if (ret->event && !ret->value)
		return diag_fail(diag, -EINVAL, NULL, "the event '%.100s' has no counter-value", ret->event);
	return 0;
}
