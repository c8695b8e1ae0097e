/* help.c: builds the help from the same tables of verbs and options that the parser reads, so the two cannot
 * disagree. */
#include <string.h>

#include "options.h"

enum {
	HELP_COLUMN = 28,
	PAGE_WIDTH = 80
};

void help_overview(FILE *out)
{
	fputs("Usage: perfward VERB [OPTION…] [ARGUMENT…]\n\n"
	      "Makes performance a tested property: measures tests, stores the values by\n"
	      "commit, and passes or fails each one against its baseline.\n\nVerbs:\n",
	      out);
	for (const struct verb *const *verb = verbs; *verb; verb++)
		fprintf(out, "  %-12s%s\n", (*verb)->name, (*verb)->summary);
	fputs("\nExamples:\n"
	      "  perfward gate -- meson test -C build\n"
	      "  perfward run -n parse -- ./parser big.json && perfward check\n\n"
	      "'perfward VERB --help' explains a verb; 'perfward --version' names this release.\n",
	      out);
}

/* Continues a line that has reached column, folding text between words. */
static void write_folded(FILE *out, int column, const char *text)
{
	while (*text) {
		int length = (int)strcspn(text, " ");
		if (column > HELP_COLUMN && column + 1 + length > PAGE_WIDTH)
			column = fprintf(out, "\n%*s", HELP_COLUMN - 1, "") - 1;
		column += fprintf(out, " %.*s", length, text);
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
}

static void write_option(FILE *out, const struct option_spec *option)
{
	int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
	column += fprintf(out, "--%s", option->name);
	if (option->argument)
		column += fprintf(out, " %s", option->argument);
	if (column >= HELP_COLUMN - 1)
		column = fprintf(out, "\n") - 1;
	column += fprintf(out, "%*s", HELP_COLUMN - 1 - column, "");

	char text[1024];
	int used = snprintf(text, sizeof(text), "%s", option->help);
	if (option->choices)
		used += snprintf(text + used, sizeof(text) - used, " (%s)", option->choices);
	if (option->env)
		snprintf(text + used, sizeof(text) - used, " [%s]", option->env);
	write_folded(out, column, text);
}

void help_verb(FILE *out, const struct verb *verb)
{
	struct option_list options;
	options_list(verb, &options);

	fprintf(out, "Usage: perfward %s [OPTION…] %s\n\n%s\nOptions:\n", verb->name, verb->operands ?: "",
		verb->description);
	for (size_t i = 0; i < options.count; i++)
		write_option(out, &options.items[i]);
	write_option(out, &(struct option_spec){ "help", 'h', NULL, "show this help" });

	fputs("\nExamples:\n", out);
	for (const char *line = verb->examples; *line; line += *line == '\n') {
		int length = (int)strcspn(line, "\n");
		fprintf(out, "%s%.*s\n", length ? "  " : "", length, line);
		line += length;
	}
}
