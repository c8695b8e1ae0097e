/* target.h: one parser, as libFuzzer and the replay of its corpus drive it. See docs/testing.md. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/diag.h"

/* How the parsers are told to name their input in messages. */
#define INPUT_NAME "input"

struct trial {
	const char *bytes; /* followed by a NUL */
	size_t size;
	FILE *found;      /* takes a description of all that was read; writing to it allocates nothing */
	bool round_trips; /* memory is plentiful, so whatever is written back must read the same */
};

/* To add one, write its function, list it in target.c and give it a folder under corpus/. */
struct target {
	const char *name;
	int (*read)(const struct trial *trial, struct diag *diag);
};

struct outcome {
	int result;
	struct diag diag;
	uint64_t found; /* a hash of the description */
};

/* Ends the program if there is none of that name. */
const struct target *target_find(const char *name);

/* Aborts if a check fails. What the target finds is hashed, so that two tries can be compared. */
struct outcome target_try(const struct target *target, const char *bytes, size_t size, bool round_trips);

/* Aborts, which makes libFuzzer save the input. */
_Noreturn void target_fail(const char *format, ...) PRINTF_LIKE(1);
#define REQUIRE(condition) ((condition) ? (void)0 : target_fail("%s:%d: %s", __FILE__, __LINE__, #condition))

/* Returns result, after requiring that a refusal says where in the input it arose. */
int target_located(int result, const struct diag *diag);

/* Text that a target writes in order to read it again. */
struct draft {
	FILE *out;
	char *text; /* after draft_end() */
	size_t size;
};

FILE *draft_begin(struct draft *draft);
void draft_end(struct draft *draft);
void draft_free(struct draft *draft);
#define AUTO_DRAFT __attribute__((cleanup(draft_free)))

int try_allowances(const struct trial *trial, struct diag *diag);
int try_config(const struct trial *trial, struct diag *diag);
int try_events(const struct trial *trial, struct diag *diag);
int try_ghc_notes(const struct trial *trial, struct diag *diag);
int try_notes(const struct trial *trial, struct diag *diag);
int try_perf(const struct trial *trial, struct diag *diag);
int try_reports(const struct trial *trial, struct diag *diag);
int try_rows(const struct trial *trial, struct diag *diag);
int try_stacks(const struct trial *trial, struct diag *diag);
int try_statistics(const struct trial *trial, struct diag *diag);
int try_tools(const struct trial *trial, struct diag *diag);
int try_windows(const struct trial *trial, struct diag *diag);
