/* report.c: finds a format by its name, and hands it the digest of the judgement, which every format writes
 * from. */
#include "report/report.h"

#include "report/digest.h"
#include "util/text.h"

#define DECLARE(name) extern const struct report_format report_##name;
REPORT_FORMATS(DECLARE)

#define ADDRESS(name) &report_##name,
static const struct report_format *const formats[] = { REPORT_FORMATS(ADDRESS) };

int report_find(const char *name, const struct report_format **ret, struct diag *diag)
{
	struct nearest_word nearest = { .typed = name };

	for (size_t i = 0; i < LENGTH(formats); i++) {
		if (!name || text_equal(name, formats[i]->name)) {
			*ret = formats[i];
			return 0;
		}
		text_offer_word(&nearest, formats[i]->name);
	}
	diag_set(diag, NULL, "there is no report format '%s'", name);
	diag_hint(diag, "did you mean '%s'? The formats are %s", nearest.best, REPORT_FORMAT_NAMES);
	return -EINVAL;
}

int report_write(const char *format, FILE *out, const struct judgement *judgement,
		 const struct report_options *options, struct diag *diag)
{
	const struct report_format *found;
	TRY(report_find(format, &found, diag));

	AUTO_DIGEST struct digest digest = { 0 };
	digest_make(&digest, judgement);
	return found->write(out, &digest, options ?: &(struct report_options){ 0 }, diag);
}
