/* paragraph.h: the lines that tell of one entry of an outline, for the reports that people read. They hold
 * names, which Markdown sets as code, so each format lends its pen. */
#pragma once

#include "report/blame.h"
#include "report/outline.h"
#include "report/wording.h"

/* Leaves all text as it is, for a format that escapes whole lines. */
extern const struct pen pen_plain;

/* Adds a line for each cause of a result, or without all for the few that matter, and then their remark. */
void paragraph_add_causes(struct wording *wording, const struct pen *pen, const struct result *result,
			  bool all);

/* Adds all that there is to say of an entry but for the figures and basis of its lead: its other metrics,
 * its causes, the remarks on its series, and the entries for which it speaks. That is often nothing. */
void paragraph_add(struct wording *wording, const struct pen *pen, const struct outline_entry *entry,
		   bool verbose);
