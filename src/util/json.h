/* json.h: building and writing JSON with jansson.
 *
 * jansson's own constructors, such as json_pack(), give NULL when memory runs out. Pass that on unchecked:
 * these functions end perfward when they are given a NULL value, and never return one. */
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

/* Writes json and releases it. Write errors stay in the stream, for whoever closes it. */
void json_write(FILE *out, json_t *json, size_t flags);

/* Gives an array or an object as a string for free(). */
char *json_to_text(const json_t *json, size_t flags);

/* The string under key, or NULL if there is none. object may be NULL. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* These add to the array or object, and return it. They take over the reference to what is added. */
json_t *json_appended(json_t *array, json_t *item);
json_t *json_merged(json_t *object, json_t *more);
json_t *json_with(json_t *object, const char *key, json_t *value);
