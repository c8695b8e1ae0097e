/* rust_words.h: reading the command line of a Rust test binary, and what it lists. Criterion follows libtest
 * in both, so that cargo can start either. */
#pragma once

#include "harness/harness.h"

/* Whether one of the command's arguments is this word. */
bool rust_has_word(const struct harness_call *call, const char *word);

/* Whether the command asks for a list or for help, and so runs nothing. */
bool rust_is_only_asked(const struct harness_call *call);

/* Adds the command's arguments, less those that match a pattern. One that ends in "=*" stands for an option
 * that may also have its value in the next word. */
void rust_copy_words(struct harness_call *call, const char *const *left_out, string_list *ret);

/* Runs a command that prints lines of "NAME: KIND", and adds the names of the lines that match a pattern. */
int rust_ask_names(struct harness_call *call, const struct harness_command *command,
		   const char *const *patterns, string_list *ret, struct diag *diag);
