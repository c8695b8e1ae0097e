/* row_json.c: spells one sample row as a JSON object, and reads it back. A cell that JSON cannot hold exactly
 * is also given in hexadecimal, so that an export loses nothing. */
#include <string.h>

#include "format/row.h"
#include "util/text.h"

#define RAW_KEY "raw"
#define HEX_DIGITS "0123456789abcdef"

static json_t *hex_of(const char *text)
{
	size_t length = strlen(text);
	AUTO_FREE char *hex = memory_alloc(length + 1, 2);
	for (size_t i = 0; i < length; i++)
		sprintf(hex + 2 * i, "%02x", (unsigned char)text[i]);
	return json_string(hex);
}

static json_t *json_of_cell(const struct sample_row *row, enum column column, bool *ret_exact)
{
	const char *cell = row->cells[column];
	quantity value = 0;

	*ret_exact = true;
	if (!cell)
		return json_null();
	switch (columns[column].type) {
	case CELL_NUMBER:
		number_parse(cell, &value);
		json_t *json = json_of_quantity(value);
		*ret_exact = json_to_quantity(json) == value;
		return json;
	case CELL_FLAG:
		return json_boolean(strcmp(cell, "true") == 0);
	case CELL_JSON:
		return json_incref(row->not_measured);
	default:
		*ret_exact = text_is_utf8(cell);
		return json_of_text(cell);
	}
}

json_t *row_to_json(const struct sample_row *row, enum column first, enum column last)
{
	json_t *object = json_object(), *raw = NULL;
	for (enum column column = first; column <= last; column++) {
		const char *name = columns[column].name;
		bool exact;
		if (column == COLUMN_CONDITIONS && !row->cells[column])
			continue;
		json_with(object, name, json_of_cell(row, column, &exact));
		if (!exact)
			raw = json_with(raw ?: json_object(), name, hex_of(row->cells[column]));
	}
	return raw ? json_with(object, RAW_KEY, raw) : object;
}

static int cell_of_hex(const char *hex, struct arena *arena, const char **ret, struct diag *diag)
{
	size_t length = strlen(hex);
	if (length % 2 || strspn(hex, HEX_DIGITS) != length)
		return diag_fail(diag, -EINVAL, NULL, "'%.60s' under \"" RAW_KEY "\" is not hexadecimal",
				 hex);

	char *text = arena_alloc(arena, length / 2 + 1, 1);
	for (size_t i = 0; i < length; i++)
		text[i / 2] =
			(char)((unsigned char)text[i / 2] * 16 + (strchr(HEX_DIGITS, hex[i]) - HEX_DIGITS));
	*ret = text;
	return 0;
}

static int cell_of_json(const json_t *json, enum column column, struct arena *arena, const char **ret,
			struct diag *diag)
{
	char number[NUMBER_TEXT_MAX];

	if (json_is_string(json)) {
		*ret = json_string_value(json);
	} else if (json_is_null(json)) {
		*ret = "";
	} else if (json_is_boolean(json)) {
		*ret = json_is_true(json) ? "true" : "false";
	} else if (json_is_number(json)) {
		*ret = arena_strdup(arena, number_format(number, json_to_quantity(json)));
	} else if (columns[column].type == CELL_JSON) {
		AUTO_FREE char *text = json_to_text(json, JSON_COMPACT);
		*ret = arena_strdup(arena, text);
	} else {
		return diag_fail(diag, -EINVAL, NULL, "the %s is a list or an object", columns[column].name);
	}
	return 0;
}

int row_from_json(const json_t *object, struct arena *arena, struct sample_row *ret, struct diag *diag)
{
	if (!json_is_object(object))
		return diag_fail(diag, -EINVAL, NULL, "a sample is not a JSON object");

	const json_t *raw = json_object_get(object, RAW_KEY);
	const char *key;
	json_t *member;
	*ret = (struct sample_row){ 0 };
	json_object_foreach((json_t *)object, key, member) {
		int column = column_find(key);
		if (column < 0)
			continue;
		if (ret->cells[column])
			return diag_fail(diag, -EINVAL, "rename or drop one", "the object names '%s' twice",
					 columns[column].name);
		ret->value_is_json |= column == COLUMN_VALUE && json_is_number(member);
		const char *hex = json_text_at(raw, key);
		if (hex)
			TRY(cell_of_hex(hex, arena, &ret->cells[column], diag));
		else
			TRY(cell_of_json(member, column, arena, &ret->cells[column], diag));
	}
	return 0;
}
