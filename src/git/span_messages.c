/* span_messages.c: lists the commits of a span with their parents and messages. It then walks that graph from
 * each baseline, to find which baselines each commit came after. */
#include <string.h>

#include "git/span.h"
#include "util/cleanup.h"
#include "util/keyset.h"
#include "util/text.h"

struct node {
	const char *parents; /* names, each after a space */
	const char *message;
	size_t first_baseline;
	bool in_baseline, in_head;
};

struct graph {
	struct keyset names;
	ARRAY(struct node) nodes; /* indexed like names */
	ARRAY(size_t) pending;
};

static void graph_free(struct graph *graph)
{
	keyset_free(&graph->names);
	array_free(&graph->nodes);
	array_free(&graph->pending);
}

/* Each record is "commit NAME PARENT…", a newline, the message, a NUL and a newline. */
static void read_graph(struct graph *graph, struct capture *output)
{
	char *end = output->out + output->out_size;
	for (char *record = output->out; record < end;) {
		char *message = record + strspn(record, "\n");
		record += strlen(record) + 1;
		const char *name = text_after_prefix(strsep(&message, "\n"), "commit ");
		if (!name || !message)
			continue;

		struct node node = { .parents = strchrnul(name, ' '), .message = message };
		if (keyset_add_bytes(&graph->names, name, node.parents - name, NULL))
			ARRAY_PUSH(&graph->nodes, node);
	}
}

static void visit_later(struct graph *graph, const char *name, size_t length)
{
	size_t index;
	if (keyset_find_bytes(&graph->names, name, length, &index))
		ARRAY_PUSH(&graph->pending, index);
}

/* Marks the ancestors of tip that are not marked yet: as head's, or else as new to first_baseline. */
static void mark(struct graph *graph, const char *tip, bool is_head, size_t first_baseline)
{
	visit_later(graph, tip, strlen(tip));
	while (graph->pending.count > 0) {
		struct node *node = &graph->nodes.items[graph->pending.items[--graph->pending.count]];
		bool *seen = is_head ? &node->in_head : &node->in_baseline;
		if (*seen)
			continue;
		*seen = true;
		if (!is_head)
			node->first_baseline = first_baseline;

		for (const char *parent = node->parents; *parent++;) {
			size_t length = strcspn(parent, " ");
			visit_later(graph, parent, length);
			parent += length;
		}
	}
}

static int list_commits(const struct git *git, const struct git_span *span, struct capture *ret,
			struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	string_list_extend(&words, WORDS("rev-list", "--ignore-missing", "--parents", "--encoding=UTF-8",
					 "--format=%B%x00", span->head));
	if (span->n_baselines == 0)
		string_list_add(&words, "--max-count=1");
	else
		string_list_extend(
			&words, WORDS(span->baselines[0], "--not", span->baselines[span->n_baselines - 1]));
	string_list_add(&words, "--");
	return git_run(git, &(struct git_call){ .words = words.items }, ret, diag);
}

int git_span_messages(const struct git *git, const struct git_span *span, struct git_texts *texts,
		      struct diag *diag)
{
	if (span->n_baselines == 1 && text_equal(span->head, span->baselines[0]))
		return 0;

	AUTO_CAPTURE struct capture output = { 0 };
	AUTO(graph_free) struct graph graph = { 0 };
	TRY(list_commits(git, span, &output, diag));
	read_graph(&graph, &output);

	/* Oldest first, so that a commit is claimed by the oldest baseline that has it. */
	for (size_t i = span->n_baselines; i-- > 0;)
		mark(&graph, span->baselines[i], false, i + 1);
	mark(&graph, span->head, true, 0);

	for (size_t i = 0; i < graph.nodes.count; i++) {
		const struct node *node = &graph.nodes.items[i];
		if (!node->in_head)
			continue;
		struct git_text text = {
			.commit = arena_strdup(&texts->arena, graph.names.keys.items[i].bytes),
			.text = arena_strdup(&texts->arena, node->message),
			.size = strlen(node->message),
			.first_baseline = node->first_baseline,
		};
		ARRAY_PUSH(&texts->list, text);
	}
	return 0;
}

void git_texts_free(struct git_texts *texts)
{
	array_free(&texts->list);
	arena_free(&texts->arena);
}
