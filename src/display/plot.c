/* plot.c: the points are placed in a grid of cells, which is then written row by row with the labels of the y
 * axis before it. */
#include "display/plot.h"

#include <math.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

#define DOT "●"
#define COLOURED_DOT "\033[36m" DOT "\033[0m"
#define LEVEL "┈"

enum {
	LEAST_COLUMNS = 8,
	LEAST_LABEL_WIDTH = 7,
	LABEL_MAX_BYTES = 128,
	MOST_DECIMALS = 9
};

struct axis_range {
	quantity least, most;
};

struct canvas {
	struct axis_range x, y;
	int columns, rows, label_width;
	const char **cells; /* row by row from the top, and then the axis; NULL is empty */
};

static void widen(struct axis_range *range, quantity value)
{
	if (!isfinite(value))
		return;
	range->least = fminl(range->least, value);
	range->most = fmaxl(range->most, value);
}

/* Which of steps equal places value falls on; the middle one if the range is a single value. */
static int place(struct axis_range range, quantity value, int steps)
{
	if (range.most <= range.least)
		return (steps - 1) / 2;
	return (int)lroundl((value - range.least) / (range.most - range.least) * (steps - 1));
}

static const char **row_of(const struct canvas *canvas, quantity y)
{
	return canvas->cells + (canvas->rows - 1 - place(canvas->y, y, canvas->rows)) * canvas->columns;
}

/* The top, middle and bottom rows have one, with enough digits to tell them apart. */
static const char *row_label(const struct canvas *canvas, int row, char buffer[NUMBER_TEXT_MAX])
{
	quantity span = canvas->y.most - canvas->y.least;
	int step = canvas->rows - 1 - row;
	bool is_middle = step == (canvas->rows - 1) / 2;
	if (span < 0 || !(is_middle || (span > 0 && (row == 0 || step == 0))))
		return "";

	quantity value = canvas->y.least + span * step / (canvas->rows - 1);
	int decimals = span > 0 ? 2 - (int)floorl(log10l(span)) : 0;
	if (span == 0 || decimals <= 0)
		return number_format_grouped(buffer, span > 0 ? roundl(value) : value);
	snprintf(buffer, NUMBER_TEXT_MAX, decimals > MOST_DECIMALS ? "%.*Lg" : "%.*Lf",
		 decimals > MOST_DECIMALS ? 4 : decimals, value);
	return buffer;
}

static void measure(const struct plot *plot, struct canvas *canvas)
{
	canvas->x = canvas->y = (struct axis_range){ INFINITY, -INFINITY };
	for (size_t i = 0; i < plot->n_points; i++) {
		widen(&canvas->x, plot->points[i].x);
		widen(&canvas->y, plot->points[i].y);
	}
	for (size_t i = 0; i < plot->n_levels; i++)
		widen(&canvas->y, plot->levels[i]);

	char buffer[NUMBER_TEXT_MAX];
	canvas->rows = plot->height;
	canvas->label_width = LEAST_LABEL_WIDTH;
	for (int row = 0; row < canvas->rows; row++)
		canvas->label_width =
			(int)fmax(canvas->label_width, (double)strlen(row_label(canvas, row, buffer)));
	/* The labels need a space and the axis, and some terminals wrap unless the last column is free. */
	canvas->columns = (int)fmax(LEAST_COLUMNS, plot->width - canvas->label_width - 3);
}

static void draw(const struct plot *plot, struct canvas *canvas)
{
	for (size_t i = 0; i < plot->n_levels; i++)
		for (int column = 0; isfinite(plot->levels[i]) && column < canvas->columns; column++)
			row_of(canvas, plot->levels[i])[column] = LEVEL;

	for (const struct plot_point *point = plot->points; point < plot->points + plot->n_points; point++) {
		int column = place(canvas->x, point->x, canvas->columns);
		if (isfinite(point->y))
			row_of(canvas, point->y)[column] = plot->colour ? COLOURED_DOT : DOT;
		if (point->mark)
			canvas->cells[canvas->rows * canvas->columns + column] = point->mark;
	}
}

static void write_row(FILE *out, const struct canvas *canvas, int row)
{
	char buffer[NUMBER_TEXT_MAX];
	bool is_axis = row == canvas->rows;
	const char *label = is_axis ? "" : row_label(canvas, row, buffer);
	const char **cells = canvas->cells + row * canvas->columns;

	int used = canvas->columns;
	while (!is_axis && used > 0 && !cells[used - 1])
		used--;
	fprintf(out, "%*s %s", canvas->label_width, label, is_axis ? "└" : *label ? "┤" : "│");
	for (int column = 0; column < used; column++)
		fputs(cells[column] ?: is_axis ? "─" : " ", out);
	fputc('\n', out);
}

void plot_write(FILE *out, const struct plot *plot)
{
	struct canvas canvas;
	measure(plot, &canvas);
	AUTO_FREE const char **cells =
		memory_alloc((size_t)(canvas.rows + 1) * canvas.columns, sizeof(*cells));
	canvas.cells = cells;
	draw(plot, &canvas);
	for (int row = 0; row <= canvas.rows; row++)
		write_row(out, &canvas, row);

	char first[LABEL_MAX_BYTES];
	char last[LABEL_MAX_BYTES];
	size_t room = (size_t)fmin(LABEL_MAX_BYTES, canvas.columns / 2.0);
	text_escape(first, room, plot->first_label ?: "");
	text_escape(last, room, plot->last_label ?: "");
	fprintf(out, "%*s%s%*s\n", canvas.label_width + 2, "", first, canvas.columns - (int)strlen(first),
		last);
}
