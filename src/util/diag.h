/* diag.h: why a call failed and what the user can do next.
 *
 * A function that can fail returns 0 or a negative errno and fills a diag. Only cmd/ prints it. */
#pragma once

#include <errno.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum {
	EXIT_OURS = 125 /* the status when perfward could not do its job */
};

/* Fixed buffers, so that running out of memory can be reported too. */
struct diag {
	char cause[1024];
	char hint[512]; /* empty when there is none */
};

/* Returns from the calling function with the result of call, if that is negative. */
#define TRY(call)                           \
	do {                                \
		int try_result_ = (call);   \
		if (try_result_ < 0)        \
			return try_result_; \
	} while (0)

/* Fills diag. hint may be NULL. */
void diag_set(struct diag *diag, const char *hint, const char *format, ...) PRINTF_LIKE(3);

/* The same, followed by ": " and the description of errno, which is left as it was. */
void diag_set_errno(struct diag *diag, const char *hint, const char *format, ...) PRINTF_LIKE(3);

/* Puts "TEXT: " before the cause, to say where it arose. */
void diag_prefix(struct diag *diag, const char *format, ...) PRINTF_LIKE(2);

/* Replaces the hint. */
void diag_hint(struct diag *diag, const char *format, ...) PRINTF_LIKE(2);

/* -errno, and negative even if errno was never set. */
static inline int negative_errno(void)
{
	int error = -errno;
	return error < 0 ? error : -EIO;
}

/* These fill diag and yield the error, in a way that static analysis can follow:
 * return diag_fail(diag, -EINVAL, hint, format, ...). */
#define diag_fail(diag, error, ...) (diag_set(diag, __VA_ARGS__), (error))
#define diag_errno(diag, ...) (diag_set_errno(diag, __VA_ARGS__), negative_errno())

/* Writes "perfward: CAUSE" and "hint: HINT" to stderr, with control characters made harmless. */
void diag_print(const struct diag *diag);

/* Tells the user of something that does not stop the job, in the form of diag_print(). */
void diag_warn(const char *hint, const char *format, ...) PRINTF_LIKE(2);
