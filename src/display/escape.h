/* escape.h: users' text in Markdown, XML and HTML, where it must stay text whatever its bytes.
 *
 * Control characters and invalid UTF-8 come out as \xNN, as text_write_safe() spells them for a terminal.
 * Only the functions for lines and blocks keep a line feed. */
#pragma once

#include <stdio.h>

/* For XML and HTML: the content of an element, or of an attribute in either kind of quotes. */
void xml_write_text(FILE *out, const char *text);
void xml_write_lines(FILE *out, const char *text);

/* Prose, for a paragraph or a table's cell. It makes no link, and mentions nobody. */
void markdown_write_text(FILE *out, const char *text);

/* A name, set as code, for the same places. */
void markdown_write_code(FILE *out, const char *text);

/* A fenced block that no line of text can end. Call it at the start of a line. */
void markdown_write_block(FILE *out, const char *text);

/* For a GitHub workflow command: its message, and the value of a property such as the title. */
void workflow_write_text(FILE *out, const char *text);
void workflow_write_property(FILE *out, const char *text);
