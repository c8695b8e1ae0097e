// The list: tests, the cases of each, and the series of each of those, worst first at every level. A test or case
// with a single series is just that series' row. Rows are made as they are needed, except on paper.

const FIRST_ROWS = 40;
const FIRST_NESTED_ROWS = 12;
const MORE_ROWS = 40;
const PAPER = { chartWidth: 700, mostCharts: 20 };

// Pairs of a key and its series, in the order of the series that their rows show.
function groupedBy(list, keyOf) {
	const groups = new Map(list.map((series) => [keyOf(series), []]));
	for (const series of list) groups.get(keyOf(series)).push(series);
	return [...groups].sort(([, a], [, b]) => leadOf(a).rank - leadOf(b).rank);
}

const testKey = (series) => `test ${series.owner}`;
const caseKey = (series) => `case ${series.test}`;

// The keys of the rows that must be open for a series to show.
const pathTo = (series) => [testKey(series), caseKey(series), series.key];

// An entry is a row to be: a series, or a group whose children() are entries. describe() gives the small print that
// tells a series from others of the entry.
function entryOf(key, title, members, describe, children) {
	return members.length === 1 ? { key: members[0].key, title, members, describe } : { key, title, members, describe, children };
}

const metricEntries = (members) => members.map((series) => entryOf(series.key, metricText(series), [series], () => ""));

function caseEntries(members) {
	const cases = groupedBy(members, caseKey);
	if (cases.length === 1 && !caseText(members[0])) return metricEntries(members);
	return cases.map(([key, own]) => entryOf(key, caseText(own[0]) || "the whole test", own, metricText, () => metricEntries(own)));
}

function testEntries(matches) {
	const describe = (series) => joined([caseText(series), metricText(series)]);
	return groupedBy(matches, testKey).map(([key, own]) => entryOf(key, own[0].owner, own, describe, () => caseEntries(own)));
}

// A group's row shows its worst series or, if none needs a look, its instructions.
function leadOf(members) {
	return members.find((series) => series.standing !== "quiet" || series.metric.startsWith("runtime/instructions")) ?? members[0];
}

function tallyOf(members) {
	const count = (standing) => members.filter((series) => series.standing === standing).length;
	const cases = new Set(members.map((series) => series.test).filter((test) => test !== members[0].owner)).size;
	const parts = [
		counted(members.length, "series", "series") + (cases > 1 ? ` of ${counted(cases, "case")}` : ""),
		count("failed") > 0 && `${digits(count("failed"), 9)} failed`,
		count("noted") > 0 && `${digits(count("noted"), 9)} worth a look`,
	];
	return joined(parts, ", ");
}

// view is as in page_address.js. The list tells onToggle and onChoose what the reader does.
class List {
	constructor(view, listeners) {
		Object.assign(this, { view, ...listeners });
		this.filter = new Filter(view.query, view.group);
		this.matches = allSeries.filter((series) => this.filter.takes(series));
	}

	isOpen(entry) {
		return this.view.opened.has(entry.key);
	}

	headOf(entry) {
		const series = leadOf(entry.members);
		const { verdict } = series;
		const sought = this.filter.soughtEvent(series);
		const note = sought ? eventText(sought) : verdictNote(series) || historyNote(series);
		const title = html("b", {}, entry.title, entry.children && html("span", { class: "tally" }, tallyOf(entry.members)));
		const small = (kind, text) => text && html("small", { class: kind }, text);
		// A link scrolls the rows above its series out of sight.
		const whose = entry.key === this.view.series?.key && entry.title !== series.owner && small("whose", series.test);
		return html(
			"summary",
			{ class: series.standing === "noted" && verdict.good ? "good" : series.standing },
			html("span", { class: "badge" }, badgeText(series)),
			html("span", { class: "name" }, title, small("which", entry.describe(series)), whose, small("note", note)),
			sparkline(series),
			html("span", { class: "value" }, quantity(verdict ? verdict.actual : valuesOf(series).at(-1)?.value, series.unit)),
			html("span", { class: "change" }, verdict && percent(verdict.drift?.change ?? verdict.change), small("", intervalText(verdict?.timing))),
		);
	}

	panelOf(series) {
		const place = (series === this.view.series ? this.view.place : undefined) ?? this.filter.soughtEvent(series)?.place;
		return new Panel(series, place, (chosen) => this.onChoose(series, chosen));
	}

	bodyOf(entry) {
		return entry.children ? this.rowsOf(entry.children(), FIRST_NESTED_ROWS) : this.panelOf(entry.members[0]).node;
	}

	rowOf(entry) {
		const head = this.headOf(entry);
		const row = html("details", { class: entry.children ? "group" : "series" }, head);
		const show = () => {
			row.open = this.isOpen(entry);
			if (row.open) row.append(this.bodyOf(entry));
			else head.nextSibling?.remove();
		};
		head.onclick = (event) => {
			event.preventDefault();
			const opened = new Set(this.view.opened);
			if (!opened.delete(entry.key)) opened.add(entry.key);
			this.onToggle(opened, entry.children ? undefined : entry.members[0]);
			show();
		};
		if (entry.key === this.view.series?.key) this.chosenRow = row;
		show();
		return row;
	}

	// A button that stands for some entries, and turns them into rows a few at a time.
	moreOf(entries) {
		const more = button({ class: "more" });
		const showSome = (count) => {
			const added = entries.splice(0, count).map((entry) => this.rowOf(entry));
			more.before(...added);
			more.textContent = `Show more of the other ${digits(entries.length, 9)}`;
			if (document.activeElement === more) added[0].firstChild.focus();
			more.hidden = entries.length === 0;
		};
		more.onclick = () => showSome(MORE_ROWS);
		showSome(0);
		return more;
	}

	// The first rows, and as many from each open one on. So a link to the last of thousands opens at once.
	rowsOf(entries, first) {
		const rows = html("div", { class: "rows" });
		const skipped = [];
		let end = first;
		for (const [index, entry] of entries.entries()) {
			if (index >= end && this.isOpen(entry)) end = index + first;
			if (index >= end) skipped.push(entry);
			else fill(rows, {}, [skipped.length > 0 && this.moreOf(skipped.splice(0)), this.rowOf(entry)]);
		}
		return fill(rows, {}, [this.moreOf(skipped)]);
	}

	draw() {
		return this.rowsOf(testEntries(this.matches), FIRST_ROWS);
	}
}

// Nobody can click on paper, so it has every row, and the charts of the worst failures beside those that are open.
class PaperList extends List {
	constructor(view) {
		super(view, {});
		const failed = this.matches.filter((series) => series.standing === "failed");
		this.charted = new Set(failed.slice(0, PAPER.mostCharts).map((series) => series.key));
	}

	isOpen(entry) {
		return Boolean(entry.children) || this.charted.has(entry.key) || super.isOpen(entry);
	}

	panelOf(series) {
		const panel = super.panelOf(series);
		panel.chart?.draw(PAPER.chartWidth);
		for (const rest of panel.node.querySelectorAll(".rest button")) rest.click();
		return panel;
	}

	rowsOf(entries) {
		return super.rowsOf(entries, Infinity);
	}
}
