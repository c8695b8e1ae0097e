/* annotations.h: the failures of an outline as annotations, for a CI service to show on the lines of a diff.
 * All the failures whose cause lies on one line make one annotation. */
#pragma once

#include "report/outline.h"
#include "report/wording.h"

struct annotation {
	/* What it tells of. Its lead is the worst series with this place, and alike has the other tests. */
	struct outline_entry entry;
	const struct cause *place; /* NULL if no cause lies in the repository */
};

/* Start from a zeroed one. It borrows from the outline. */
typedef ARRAY(struct annotation) annotation_list;

/* Those with a place come first, each kind with the worst first. */
void annotations_make(annotation_list *annotations, const struct outline *outline);

/* Adds the lines of its message: the series and its change, then the paragraph. */
void annotation_add_lines(struct wording *wording, const struct outline_entry *entry);

void annotations_free(annotation_list *annotations);
#define AUTO_ANNOTATIONS __attribute__((cleanup(annotations_free)))
