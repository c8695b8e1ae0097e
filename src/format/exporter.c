#include "format/exporter.h"

#include "util/array.h"
#include "util/text.h"

static const struct writer_format *const formats[] = { &writer_csv, &writer_json, &writer_notes };

const struct writer_format *writer_format_find(const char *name, const char *path)
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		if (name ? text_equal(name, formats[i]->name)
			 : path && text_ends_with(path, formats[i]->extension))
			return formats[i];
	return &writer_csv;
}
