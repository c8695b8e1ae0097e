/* unit.c: one table lists the spellings that other tools use. A unit such as "ns/iter" converts by the part
 * before its slash, and the rest must be the same on both sides. */
#include "model/unit.h"

#include <string.h>

#include "util/array.h"

enum dimension {
	TIME,
	SIZE
};

static const struct unit {
	const char *name;
	enum dimension dimension;
	quantity factor; /* in nanoseconds or bytes */
} units[] = {
	{ "ns", TIME, 1 },          { "nsec", TIME, 1 },           { "nanoseconds", TIME, 1 },
	{ "us", TIME, 1e3 },        { "µs", TIME, 1e3 },           { "μs", TIME, 1e3 },
	{ "usec", TIME, 1e3 },      { "microseconds", TIME, 1e3 }, { "ms", TIME, 1e6 },
	{ "msec", TIME, 1e6 },      { "milliseconds", TIME, 1e6 }, { "s", TIME, 1e9 },
	{ "sec", TIME, 1e9 },       { "second", TIME, 1e9 },       { "seconds", TIME, 1e9 },
	{ "min", TIME, 60e9 },      { "minutes", TIME, 60e9 },     { "B", SIZE, 1 },
	{ "byte", SIZE, 1 },        { "bytes", SIZE, 1 },          { "kB", SIZE, 1e3 },
	{ "MB", SIZE, 1e6 },        { "GB", SIZE, 1e9 },           { "kilobytes", SIZE, 1e3 },
	{ "megabytes", SIZE, 1e6 }, { "gigabytes", SIZE, 1e9 },    { "KiB", SIZE, 0x1p10 },
	{ "MiB", SIZE, 0x1p20 },    { "GiB", SIZE, 0x1p30 },
};

static const struct unit *find(const char *name, size_t length)
{
	for (size_t i = 0; i < LENGTH(units); i++)
		if (strlen(units[i].name) == length && strncasecmp(units[i].name, name, length) == 0)
			return &units[i];
	return NULL;
}

bool unit_convert(quantity *value, const char *from, const char *to)
{
	if (!from || !to || strcasecmp(from, to) == 0)
		return true;

	const char *from_per = strchrnul(from, '/');
	const char *to_per = strchrnul(to, '/');
	const struct unit *source = find(from, from_per - from);
	const struct unit *target = find(to, to_per - to);
	if (!source || !target || source->dimension != target->dimension || strcasecmp(from_per, to_per) != 0)
		return false;

	/* A fraction has a double's precision; rounding back to that makes 0.001 s exactly 1 ms. */
	quantity converted = *value * source->factor / target->factor;
	*value = number_is_whole(converted) ? converted : (double)converted;
	return true;
}
