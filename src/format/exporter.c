#include "format/exporter.h"

#include "util/array.h"
#include "util/text.h"

static const struct exporter *const formats[] = { &exporter_csv, &exporter_json, &exporter_ghc_notes };

const struct exporter *exporter_find(const char *name, const char *path)
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		if (name ? text_equal(name, formats[i]->name)
			 : path && text_ends_with(path, formats[i]->extension))
			return formats[i];
	return &exporter_csv;
}
