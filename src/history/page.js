// Puts the page together: the header, the filter, the list, and what the keys, the Back button and printing do.

let view;
let isTyping = false; // the newest entry of the browser's history was made by the words that are being typed

function showHeader() {
	const outcome = capitalised(summary.outcome);
	document.title = `${outcome} · perfward`;
	fill(byId("outcome"), { class: summary.state }, [outcome]);
	fill(byId("subject"), {}, [withCommits(summary.subject), summary.totals && ` ${summary.totals}.`]);
	for (const standing of ["failed", "noted", "quiet"]) {
		const count = allSeries.filter((series) => series.verdict?.standing === standing).length;
		const tone = standing === "quiet" ? "passed" : standing;
		if (count > 0) byId("shares").append(html("span", { class: tone, style: `flex: ${count}` }));
	}
	for (const { text, hint, warning } of summary.notices)
		byId("notices").append(html("li", { class: warning ? "noted" : "quiet" }, withCommits(text), hint && html("small", {}, hint)));

	const advice = [
		["If the change is intended, put this in the commit message:", summary.allowance],
		["To find the functions behind it:", summary.explain],
	];
	for (const [lead, text] of advice.filter(([, given]) => given)) {
		byId("advice").append(html("p", {}, lead, copyButton("Copy this text", text)), html("pre", {}, text));
		byId("advice").hidden = false;
	}
}

function showGroups() {
	for (const [name, group] of Object.entries(GROUPS)) {
		const count = allSeries.filter((series) => isInGroup(series, group)).length;
		const onclick = () => name !== view.group && narrow({ group: name }, true);
		byId("groups").append(button({ value: name, "data-count": count, onclick }, group.label, html("span", {}, digits(count, 9))));
	}
}

function changeView(changes, isNewEntry) {
	saveView(Object.assign(view, changes), isNewEntry);
	isTyping = false;
}

// Opening a series, or closing the one that the address names, is a step that Back undoes.
const listeners = {
	onToggle(opened, series) {
		if (series && opened.has(series.key)) changeView({ opened, series, place: undefined }, true);
		else if (view.series && pathTo(view.series).some((key) => view.opened.has(key) && !opened.has(key)))
			changeView({ opened, series: undefined, place: undefined }, true);
		else changeView({ opened }, false);
	},
	onChoose: (series, place) => changeView({ series, place }, series !== view.series),
};

// The top of the list opens by itself, unless that would only unfold a test in which nothing happened.
function openedAtFirst({ matches, filter }) {
	if (view.series) return pathTo(view.series);
	const members = testEntries(matches)[0]?.members;
	const lead = members && leadOf(members);
	return lead && (members.length === 1 || lead.standing !== "quiet" || filter.soughtEvent(lead)) ? pathTo(lead) : [];
}

const moreRows = () => byId("series").firstChild.lastChild;
const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && moreRows().click(), { rootMargin: "400px" });

function showList() {
	const list = new List(view, listeners);
	const count = list.matches.length;
	view.opened ??= new Set(openedAtFirst(list));
	byId("series").replaceChildren(list.draw());
	byId("series").hidden = count === 0;
	nearEnd.disconnect();
	nearEnd.observe(moreRows());

	byId("count").textContent = count > 0 ? `${digits(count, 9)} of ${digits(allSeries.length, 9)} series` : "No series matches";
	byId("lacks").textContent = view.lacks ? `The link names ${view.lacks}, which this page does not have.` : "";
	for (const node of byId("groups").children) {
		node.setAttribute("aria-pressed", node.value === view.group);
		node.hidden = node.dataset.count === "0" && node.value !== view.group;
	}
	return list;
}

function narrow(changes, isNewEntry) {
	view = { query: view.query, group: view.group, ...changes };
	showList();
	changeView({}, isNewEntry);
}

function restoreView() {
	view = readView();
	isTyping = false;
	byId("filter").value = view.query;
	const { chosenRow } = showList();
	const scrolled = history.state?.scrolled;
	while (document.documentElement.scrollHeight < scrolled + innerHeight && !moreRows().hidden) moreRows().click();
	chosenRow?.firstChild.focus({ preventScroll: true });
	if (chosenRow && scrolled === undefined) chosenRow.scrollIntoView();
	else scrollTo(0, scrolled ?? 0);
}

function moveFocus(event) {
	const filter = byId("filter");
	if (event.ctrlKey || event.metaKey || event.altKey) return;
	const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
	const from = event.target.closest("#filter, .more") ?? event.target.closest("#series details")?.firstChild;
	const next = () => {
		const stops = [filter, ...byId("series").querySelectorAll("summary, .more:not([hidden])")];
		return stops[stops.indexOf(from) + by];
	};
	if (from && next() === moreRows()) moreRows().click();
	const target = event.key === "/" && event.target !== filter ? filter : from && next();
	if (!target) return;
	event.preventDefault();
	target.focus();
}

function showPaper() {
	const narrowed = joined([view.group !== "all" && GROUPS[view.group].label, view.query.trim() && `“${view.query.trim()}”`], ", ");
	const lead = html("p", {}, joined([byId("count").textContent, narrowed], ": "));
	byId("paper").replaceChildren(lead, new PaperList(view).draw());
	byId("advice").open = true;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => document.documentElement.classList.toggle("dark", prefersDark.matches);
prefersDark.onchange();
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("filter").oninput = () => {
	narrow({ query: byId("filter").value }, !isTyping);
	isTyping = true;
};
byId("filter").onchange = () => (isTyping = false);
document.onkeydown = moveFocus;
history.scrollRestoration = "manual";
onpopstate = restoreView;
onbeforeprint = showPaper;
onafterprint = () => byId("paper").replaceChildren();
showHeader();
showGroups();
restoreView();
