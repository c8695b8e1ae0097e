// The header, the filter and the list. Rows are made as they scroll into view, and charts as they are opened.

const BATCH = 40;
const OPEN_AT_FIRST = 2;
const byId = (id) => document.getElementById(id);
const standingOf = (series) => series.verdict?.standing ?? "quiet";
const GROUPS = {
	All: () => true,
	Failed: (series) => standingOf(series) === "failed",
	"Worth a look": (series) => standingOf(series) === "noted",
	"With steps": (series) => series.history?.steps.length > 0,
};
const LEGEND = {
	band: ["■", "window"],
	step: ["┆", "step"],
	environment: ["┆", "step of the environment"],
	allowance: ["◆", "allowance"],
	failure: ["●", "fails"],
};
const view = { group: "All", matches: [], shown: 0 };

function showHeader() {
	const outcome = summary.outcome[0].toUpperCase() + summary.outcome.slice(1);
	document.title = `${outcome} · perfward`;
	fill(byId("outcome"), { class: summary.state }, [outcome]);
	byId("subject").append(summary.subject, summary.totals && ` ${summary.totals}.`);
	for (const standing of ["failed", "noted", "quiet"]) {
		const count = allSeries.filter((series) => series.verdict?.standing === standing).length;
		const tone = standing === "quiet" ? "passed" : standing;
		if (count > 0) byId("shares").append(html("span", { class: tone, style: `flex: ${count}` }));
	}
	for (const { text, hint, warning } of summary.notices)
		byId("notices").append(html("li", { class: warning ? "noted" : "quiet" }, text, hint && html("small", {}, hint)));

	const advice = [
		["If the change is intended, put this in the commit message:", summary.allowance],
		["To find the functions behind it:", summary.explain],
	];
	for (const [lead, text] of advice.filter(([, given]) => given)) {
		byId("advice").append(html("p", {}, lead), html("pre", {}, text));
		byId("advice").hidden = false;
	}
}

function panelOf(series, points) {
	const { verdict, history, unit } = series;
	const figures = [
		["Actual", verdict && quantity(verdict.actual, unit)],
		["Expected", verdict && quantity(verdict.expected, unit)],
		["Window", verdict && windowText(verdict, unit)],
		["Noise", Number.isFinite(history?.noise) && `${digits(history.noise * 100, 2)}%`],
		["Points", String(points.filter(hasValue).length)],
	].filter(([, text]) => text);
	const keys = Object.entries(LEGEND).map(([kind, [sign, name]]) => html("span", {}, html("i", { class: kind }, sign), name));
	const drawable = points.some(hasValue);
	return html(
		"div",
		{ class: "panel" },
		drawable && new Chart(series, points).node,
		drawable && html("div", { class: "legend", "aria-hidden": true }, ...keys),
		html("dl", { class: "figures" }, ...figures.map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text)))),
		html("div", { class: "remarks" }, ...(verdict?.remarks ?? []).map((line) => html("p", {}, line))),
	);
}

function rowOf(series, open) {
	const { verdict } = series;
	const points = pointsOf(series);
	const place = [series.metric, series.way !== "normal" && series.way, series.env !== "local" && series.env];
	const head = html(
		"summary",
		{},
		html("span", { class: "badge" }, verdict?.words ?? "history only"),
		html("span", { class: "name" }, html("b", {}, series.test), html("small", {}, place.filter(Boolean).join(" · "))),
		sparkline(points),
		html("span", { class: "value" }, quantity(verdict ? verdict.actual : points.findLast(hasValue)?.value, series.unit)),
		html("span", { class: "change" }, verdict?.change),
	);
	const tone = standingOf(series) === "noted" && verdict.good ? "good" : standingOf(series);
	const row = html("details", { class: `series ${tone}` }, head);
	const addPanel = () => {
		if (row.children.length === 1) row.append(panelOf(series, points));
	};
	head.onclick = row.ontoggle = addPanel;
	if (open) addPanel();
	row.open = open;
	return row;
}

function showMore() {
	const { matches } = view;
	const opens = (series, index) => index === 0 || (index < OPEN_AT_FIRST && standingOf(series) === "failed");
	byId("series").append(...matches.slice(view.shown, view.shown + BATCH).map((series, i) => rowOf(series, opens(series, view.shown + i))));
	view.shown = Math.min(matches.length, view.shown + BATCH);
	byId("more").hidden = view.shown === matches.length;
	byId("count").textContent = matches.length > 0 ? `${digits(matches.length, 9)} of ${digits(allSeries.length, 9)} series` : "No series matches";
}

function applyFilter() {
	const words = byId("filter").value.toLowerCase().split(/\s+/);
	const textOf = (series) => [series.test, series.metric, series.way, series.env, series.verdict?.words].join("\n").toLowerCase();
	view.matches = allSeries.filter((series) => GROUPS[view.group](series) && words.every((word) => textOf(series).includes(word)));
	view.shown = 0;
	for (const button of byId("groups").children) button.setAttribute("aria-pressed", button.value === view.group);
	byId("series").replaceChildren();
	showMore();
}

function showGroups() {
	for (const [name, includes] of Object.entries(GROUPS)) {
		const count = allSeries.filter(includes).length;
		const button = html("button", { type: "button", value: name }, name, html("span", {}, digits(count, 9)));
		button.onclick = () => {
			view.group = name;
			applyFilter();
		};
		if (count > 0) byId("groups").append(button);
	}
}

function moveFocus(event) {
	const filter = byId("filter");
	const row = event.target.closest(".series");
	let target;
	if (event.ctrlKey || event.metaKey || event.altKey) return;
	if (event.key === "/" && event.target !== filter) target = filter;
	if (event.key === "ArrowUp" && row) target = row.previousSibling?.firstChild ?? filter;
	if (event.key === "ArrowDown" && event.target === filter) target = byId("series").firstChild?.firstChild;
	if (event.key === "ArrowDown" && row) {
		if (!row.nextSibling) showMore();
		target = row.nextSibling?.firstChild;
	}
	if (!target) return;
	event.preventDefault();
	target.focus();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => document.documentElement.classList.toggle("dark", prefersDark.matches);
prefersDark.onchange();
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("filter").oninput = applyFilter;
byId("more").onclick = showMore;
document.onkeydown = moveFocus;
showHeader();
showGroups();
applyFilter();
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore(), { rootMargin: "400px" }).observe(byId("more"));
