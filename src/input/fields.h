/* fields.h: the fields of one line or row, as separate strings. The readers of CSV and of perf's output both
 * work on these. Start from a zeroed one. */
#pragma once

#include "util/array.h"

enum {
	FIELDS_MAX = 1024
};

struct fields {
	ARRAY(char) text; /* each field, and a NUL after it */
	ARRAY(size_t) starts;
};

/* Replaces the fields with those of a line in which nothing is quoted. Blanks around a field go. */
int fields_split(struct fields *fields, const char *line, size_t length, char separator, struct diag *diag);

/* -EINVAL past FIELDS_MAX. */
int fields_add(struct fields *fields, const char *text, size_t length, struct diag *diag);

static inline size_t fields_count(const struct fields *fields)
{
	return fields->starts.count;
}

/* "" past the last one. */
static inline const char *fields_at(const struct fields *fields, size_t index)
{
	return index < fields->starts.count ? fields->text.items + fields->starts.items[index] : "";
}

/* Whether no field from first on has any text. */
bool fields_are_empty(const struct fields *fields, size_t first);

/* Makes one field of count of them, with separator between, and returns it. The indexes stay as they are. */
const char *fields_join(struct fields *fields, size_t first, size_t count, char separator);

/* Takes the quotes off text, in place, if they stand around all of it. */
char *field_unquote(char *text);

void fields_clear(struct fields *fields);
void fields_free(struct fields *fields);
#define AUTO_FIELDS __attribute__((cleanup(fields_free)))
