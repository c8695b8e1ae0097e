/* raw_events.c: compares the number of a raw event with those that Arm's kernel driver lists, each as a file
 * that holds "event=0x0011". */
#include "counter/raw_events.h"

#include <glob.h>
#include <string.h>

#include "counter/encoding.h"
#include "target/target.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define NUMBER_TERM "event="

/* The common events that the kernel has names for, and so lists if the PMU has them. */
static const struct {
	uint64_t first, last;
} listable[] = { { 0x01, 0x1d }, { 0x1f, 0x3f }, { 0x4000, 0x4006 } };

static bool find_number(const char *event, uint64_t *ret)
{
	struct perf_event_attr attr;
	const char *term = strstr(event, "/" NUMBER_TERM);

	if (term) {
		*ret = strtoull(term + strlen("/" NUMBER_TERM), NULL, 0);
		return true;
	}
	if (!encoding_parse(event, &attr) || attr.type != PERF_TYPE_RAW)
		return false;
	*ret = attr.config;
	return true;
}

bool raw_event_is_raw(const char *event)
{
	uint64_t number;
	return find_number(event, &number);
}

bool raw_event_is_lacking(const char *event, const char *listed)
{
	uint64_t number;
	bool is_of_core = !strchr(event, '/') || text_after_prefix(event, "armv");
	if (!is_of_core || !strstr(listed, NUMBER_TERM) || !find_number(event, &number))
		return false;

	for (const char *term = listed; (term = strstr(term, NUMBER_TERM)); term++)
		if (strtoull(term + strlen(NUMBER_TERM), NULL, 0) == number)
			return false;
	for (size_t i = 0; i < LENGTH(listable); i++)
		if (number >= listable[i].first && number <= listable[i].last)
			return true;
	return false;
}

const char *raw_events_list(struct arena *arena)
{
	AUTO(globfree) glob_t found = { 0 };
	const char *listed = "";

	if (glob(ARM_EVENT_FILES, 0, NULL, &found) != 0)
		return listed;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *text = NULL;
		struct diag ignored;
		if (file_read(found.gl_pathv[i], NUMBER_TEXT_MAX, &text, NULL, &ignored) < 0)
			return "";
		listed = arena_printf(arena, "%s%s", listed, text);
	}
	return listed;
}
