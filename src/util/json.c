/* json.c: the helpers of json.h. They use only those functions of jansson's that report a failed
 * allocation. */
#include "util/json.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

json_t *json_of_quantity(quantity value)
{
	if (!isfinite((double)value))
		return json_null();
	if (number_is_whole(value) && fabsl(value) < 0x1p63L)
		return MEMORY_CHECK(json_integer((json_int_t)value));
	return MEMORY_CHECK(json_real((double)value));
}

json_t *json_of_text(const char *text)
{
	if (!text)
		return json_null();
	if (text_is_utf8(text))
		return MEMORY_CHECK(json_string_nocheck(text));

	size_t size = strlen(text) * TEXT_ESCAPE_GROWTH + 1;
	AUTO_FREE char *escaped = memory_alloc(1, size);
	return MEMORY_CHECK(json_string(text_escape(escaped, size, text)));
}

quantity json_to_quantity(const json_t *json)
{
	if (json_is_integer(json))
		return json_integer_value(json);
	return json_is_real(json) ? json_real_value(json) : NAN;
}

void json_write(FILE *out, json_t *json, size_t flags)
{
	AUTO_JSON json_t *owned = json;
	if (!owned || (json_dumpf(owned, out, flags | JSON_ENCODE_ANY) < 0 && !ferror(out)))
		memory_exhausted();
}

char *json_to_text(const json_t *json, size_t flags)
{
	/* json_dumps() can drop part of a key and report success when memory runs out. */
	size_t size = json_dumpb(json, NULL, 0, flags);
	char *text = memory_alloc(size + 1, 1);
	if (size == 0 || json_dumpb(json, text, size, flags) != size)
		memory_exhausted();
	return text;
}

json_t *json_appended(json_t *array, json_t *item)
{
	return MEMORY_CHECK(json_array_append_new(array, item) == 0 ? array : NULL);
}

json_t *json_merged(json_t *object, json_t *more)
{
	return MEMORY_CHECK(json_object_update_new(object, more) == 0 ? object : NULL);
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
	return MEMORY_CHECK(json_object_set_new_nocheck(object, key, value) == 0 ? object : NULL);
}
