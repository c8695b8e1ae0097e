/* page.h: what the files that write the HTML page share. page_data.js reads what they write. Only this room
 * includes it. */
#pragma once

#include "history/views.h"
#include "report/digest.h"

/* page_series.c. One series, with its verdict and its history, either of which may be NULL. What many series
 * have in common, such as a remark, is given as an index of shared, which gathers the JSON text of each. */
json_t *page_series_json(const struct ranked *ranked, const struct history_series *series,
			 const struct history *history, struct keyset *shared);

/* page_rows.c. The numbers of a series' points, each kind packed into a string. */
json_t *page_rows_json(const struct history_series *series);
