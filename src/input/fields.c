/* fields.c: keeps the fields of a row end to end in one block, which is reused for the next row. That spares
 * an allocation for each field, and lets neighbours be joined in place. */
#include "input/fields.h"

#include <string.h>

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t';
}

int fields_split(struct fields *fields, const char *line, size_t length, char separator, struct diag *diag)
{
	fields_clear(fields);
	for (const char *start = line, *next; start <= line + length; start = next) {
		const char *end = memchr(start, separator, line + length - start) ?: line + length;
		next = end + 1;
		while (start < end && is_blank(*start))
			start++;
		while (start < end && is_blank(end[-1]))
			end--;
		TRY(fields_add(fields, start, end - start, diag));
	}
	return 0;
}

int fields_add(struct fields *fields, const char *text, size_t length, struct diag *diag)
{
	size_t start = fields->text.count;
	size_t end = start + length + 1;

	if (fields->starts.count == FIELDS_MAX)
		return diag_fail(diag, -EINVAL, NULL, "the row is over the limit of %d fields", FIELDS_MAX);
	ARRAY_RESERVE(&fields->text, end);
	ARRAY_PUSH(&fields->starts, start);
	if (length > 0)
		memcpy(fields->text.items + start, text, length);
	fields->text.items[end - 1] = '\0';
	fields->text.count = end;
	return 0;
}

bool fields_are_empty(const struct fields *fields, size_t first)
{
	for (size_t i = first; i < fields_count(fields); i++)
		if (*fields_at(fields, i))
			return false;
	return true;
}

const char *fields_join(struct fields *fields, size_t first, size_t count, char separator)
{
	for (size_t i = first + 1; i < first + count; i++)
		fields->text.items[fields->starts.items[i] - 1] = separator;
	return fields_at(fields, first);
}

char *field_unquote(char *text)
{
	size_t length = strlen(text);
	if (length < 2 || text[0] != '"' || text[length - 1] != '"')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

void fields_clear(struct fields *fields)
{
	fields->text.count = 0;
	fields->starts.count = 0;
}

void fields_free(struct fields *fields)
{
	array_free(&fields->text);
	array_free(&fields->starts);
}
