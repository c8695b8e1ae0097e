/* exact_attribution.c: keeps the ledger's label up to date, and the counter's total for each case. */
#include "counter/exact_attribution.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

int attributing_open(struct attributing *attributing, const char *parent, struct ledger *ledger,
		     struct diag *diag)
{
	TRY(file_make_dirs(parent, diag));

	/* The command's processes have other working directories. */
	AUTO_FREE char *absolute = realpath(parent, NULL);
	AUTO_FREE char *folder = absolute ? text_printf("%s/XXXXXX", absolute) : NULL;
	if (!folder || !mkdtemp(folder))
		return diag_errno(diag, NULL, "cannot create a folder in '%s'", parent);

	/* The kernel has taken the path, so it fits. */
	snprintf(ledger->attribution.folder, sizeof(ledger->attribution.folder), "%s", folder);
	*attributing = (struct attributing){ TAKE(folder), ledger, .is_wanted = true };
	return 0;
}

void attributing_switch(struct attributing *attributing, bool on)
{
	uint32_t label = on && attributing->is_wanted ? attributing->case_number + 1 : LABEL_OFF;

	if (attributing->folder)
		__atomic_store_n(&attributing->ledger->attribution.label, label, __ATOMIC_SEQ_CST);
}

void attributing_release(struct attributing *attributing)
{
	if (attributing->folder)
		syscall(SYS_futex, &attributing->ledger->channel.marks[true].fresh, FUTEX_WAKE, INT_MAX);
}

void attributing_choose(struct attributing *attributing, unsigned case_number, bool is_wanted,
			bool forgets_past)
{
	attributing->case_number = case_number;
	attributing->is_wanted = is_wanted;
	if (forgets_past)
		attributing->totals.count = 0;
}

void attributing_add(struct attributing *attributing, const struct tally *tally)
{
	if (!attributing->folder || !attributing->is_wanted)
		return;
	while (attributing->totals.count <= attributing->case_number)
		ARRAY_PUSH(&attributing->totals, (struct case_total){ 0 });

	struct case_total *total = &attributing->totals.items[attributing->case_number];
	total->is_attributed = true;
	total->of[ATTRIBUTED_INSTRUCTIONS] += tally->instructions;
	for (size_t i = 0; i < COSTS_SYSCALLS; i++)
		total->of[ATTRIBUTED_SYSCALLS] += tally->syscalls.of[i];
	total->of[ATTRIBUTED_COPIED_BYTES] += tally->costs.copied_bytes;
	total->of[ATTRIBUTED_ALLOCATIONS] += tally->costs.allocations;
	total->of[ATTRIBUTED_ALLOCATED_BYTES] += tally->costs.allocated_bytes;
}

int attributing_finish(const struct attributing *attributing, struct diag *diag)
{
	if (!attributing->folder)
		return 0;

	struct totals_header header = { attributing->ledger->attribution.n_files,
					attributing->ledger->n_gaps };
	AUTO_FREE char *path = text_printf("%s/" TOTALS_FILE, attributing->folder);
	AUTO_OUTPUT struct output output = { 0 };

	TRY(output_open(&output, path, diag));
	fwrite(&header, sizeof(header), 1, output.stream);
	ARRAY_FOREACH(total, &attributing->totals)
		fwrite(total, sizeof(*total), 1, output.stream);
	return output_commit(&output, diag);
}

void attributing_close(struct attributing *attributing)
{
	free(attributing->folder);
	array_free(&attributing->totals);
}
