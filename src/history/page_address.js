// What the reader has chosen is a "view", and is kept in the fragment of the address, so that a link, a reload and
// the Back button all restore it. A view has the filter's query and group, a series, and the place of a commit in it.
// It also has the keys of the open rows, which only the browser's history keeps, as it does how far the page was
// scrolled.

const MODIFIED = "modified";

function addressOf({ query, group = "all", series, place }) {
	const commit = commits[place];
	const parts = {
		q: query,
		show: group !== "all" && group,
		test: series?.test,
		metric: series?.metric,
		way: series?.way !== USUAL.way && series?.way,
		env: series?.env !== USUAL.env && series?.env,
		at: commit && (commit.modified ? MODIFIED : shortCommit(commit.commit)),
	};
	const encode = (text) => encodeURIComponent(text).replace(/%2F|%3A/g, decodeURIComponent);
	const fields = Object.entries(parts).filter(([, text]) => text);
	return `${location.href.split("#")[0]}#${fields.map(([name, text]) => `${name}=${encode(text)}`).join("&")}`;
}

// What a link leaves out is the usual way and env if there is such a series, and else any. The name of a test
// also stands for its cases, and a metric needs no phase.
function findSeries(parts) {
	const { test, metric, way, env } = Object.fromEntries(parts);
	const fits = (series) =>
		(series.test === test || series.owner === test) &&
		(!metric || series.metric === metric || series.metric.endsWith(`/${metric}`)) &&
		(way ?? series.way) === series.way &&
		(env ?? series.env) === series.env;
	const misfit = (series) => (series.test !== test) + (series.way !== (way ?? USUAL.way)) + (series.env !== (env ?? USUAL.env));
	return allSeries.filter(fits).sort((a, b) => misfit(a) - misfit(b))[0];
}

function findPlace(name) {
	const place = placeOf(name) ?? commits.findIndex(({ commit, modified }) => (modified ? name === MODIFIED : isHash(commit) && commit.startsWith(name)));
	return place < 0 ? undefined : place;
}

// "lacks" says what the link names and this page does not have.
function readView() {
	const parts = new URLSearchParams(location.hash.slice(1));
	const view = { query: parts.get("q") ?? "", group: Object.hasOwn(GROUPS, parts.get("show")) ? parts.get("show") : "all" };
	if (parts.get("test")) {
		view.series = findSeries(parts);
		view.place = view.series && parts.get("at") ? findPlace(parts.get("at")) : undefined;
		if (!view.series) view.lacks = `the series ${joined(["test", "metric", "way", "env"].map((name) => parts.get(name)))}`;
		else if (parts.get("at") && view.place === undefined) view.lacks = `the commit ${parts.get("at")}`;
	}
	if (view.series && !new Filter(view.query, view.group).takes(view.series)) Object.assign(view, { query: "", group: "all" });
	if (history.state?.opened) view.opened = new Set([...history.state.opened, ...(view.series ? [view.series.key] : [])]);
	return view;
}

// A sandboxed frame refuses these calls, and so does any browser when they come too fast. The page then works on
// with an address that lags.
function saveView(view, isNewEntry) {
	try {
		if (isNewEntry) history.replaceState({ ...history.state, scrolled: scrollY }, "");
		history[isNewEntry ? "pushState" : "replaceState"]({ opened: [...view.opened] }, "", addressOf(view));
	} catch (error) {
		if (error.name !== "SecurityError") throw error;
	}
}
