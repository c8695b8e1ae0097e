/* json.h: quantities and users' text as jansson values. Constructors return NULL when memory runs out. */
#pragma once

#include <jansson.h>

#include "util/cleanup.h"
#include "util/diag.h"
#include "util/number.h"

#define AUTO_JSON AUTO(json_decrefp)

/* An integer where the value is whole, and null where it is absent or infinite. */
json_t *json_of_quantity(quantity value);

/* null for NULL. Text that is not UTF-8 comes out as text_escape() spells it. */
json_t *json_of_text(const char *text);

/* The value of a JSON number, or NAN for anything else. */
quantity json_to_quantity(const json_t *json);

/* Writes json and releases it. NULL means that memory ran out. Write errors stay in the stream, for whoever
 * closes it. */
void json_write(FILE *out, json_t *json, size_t flags);

/* Gives the JSON as a string for free(). NULL means that memory ran out. */
char *json_to_text(const json_t *json, size_t flags);

/* The string under key, or NULL if there is none. object may be NULL. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Each takes over its values, and gives NULL if one is NULL or memory runs out. */
json_t *json_appended(json_t *array, json_t *item);
json_t *json_merged(json_t *object, json_t *more);
