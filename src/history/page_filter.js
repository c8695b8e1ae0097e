// Which series to show. A word of the filter may be part of a name, any word that the page says about a series,
// the hash of a commit at which something happened to it, or a function among its causes.

const LEAST_PREFIX = 4; // letters of one of the page's words, or of a hash

// A group asks about a series, or about any of its events.
const GROUPS = {
	all: { label: "All", series: () => true },
	failed: { label: "Failed", series: (series) => series.standing === "failed" },
	noted: { label: "Worth a look", series: (series) => series.standing === "noted" },
	steps: { label: "With steps", event: (event) => event.step },
	allowed: { label: "Allowed", event: isAllowed },
	conditions: { label: "Conditions changed", event: (event) => event.differences },
	causes: { label: "With causes", event: (event) => event.causes },
};

// The other forms in which the heading, the totals and the buttons say the same.
const VERDICT_WORDS = { increase: "increased", decrease: "decreased", drift: "drifted" };
const STANDING_WORDS = { failed: "failed fails failures", noted: "passed worth a look", quiet: "passed" };

const wordsOf = (text) => text.toLowerCase().split(/[\s,·]+/).filter(Boolean);
const isAmong = (word, words) => words.some((one) => one === word || (word.length >= LEAST_PREFIX && one.startsWith(word)));

function seriesWords({ verdict, standing, higher_is_better }) {
	if (!verdict) return "history only";
	const isTimed = verdict.timing && (verdict.name === "increase" || verdict.name === "decrease");
	return joined([
		verdict.words,
		verdict.gated || verdict.name !== "unchanged" ? (VERDICT_WORDS[verdict.name] ?? verdict.name) : null,
		STANDING_WORDS[standing],
		isTimed && (verdict.change > 0 !== higher_is_better ? "slower" : "faster"),
	]);
}

// Old verdicts have no words here, so that "failed" and "increased" count what the heading counts.
function filterWordsOf(event) {
	return joined([
		event.step && `with steps${Number.isNaN(event.step.own) ? "" : " gradual"}`,
		isAllowed(event) && "allowed",
		(isAllowed(event) || event.allowances.length > 0) && "allowances",
		event.differences && "conditions changed changes of environment",
		event.causes && "with causes",
	]);
}

// The commits that may have made an event, and those that allowed it.
function commitsBehind(event) {
	const spanned = commits.slice(Math.max(0, event.place + 1 - (event.isDrift ? 1 : event.span || 1)), event.place + 1);
	const allowing = [event.allowedBy, ...event.allowances.map(({ source }) => source)].flatMap((text) => text?.match(/^commit (\w+)$/)?.[1] ?? []);
	return [...[...spanned, ...event.allowances.map(({ place }) => commits[place])].map(({ commit }) => commit), ...allowing];
}

function eventHasWord(event, word) {
	event.words ??= wordsOf(filterWordsOf(event));
	if (isAmong(word, event.words) || event.causes?.functions.some((cause) => cause.function.toLowerCase() === word)) return true;
	return /^[0-9a-f]+$/.test(word) && word.length >= LEAST_PREFIX && isAmong(word.slice(0, 10), commitsBehind(event));
}

function seriesHasWord(series, word) {
	series.names ??= [series.test, series.metric, series.way, series.env].join("\n").toLowerCase();
	series.words ??= wordsOf(seriesWords(series));
	return series.names.includes(word) || isAmong(word, series.words);
}

const isInGroup = (series, group) => (group.event ? series.events.some(group.event) : group.series(series));

class Filter {
	constructor(query, group) {
		this.words = wordsOf(query);
		this.group = GROUPS[group];
	}

	takes(series) {
		const hasWord = (word) => seriesHasWord(series, word) || series.events.some((event) => eventHasWord(event, word));
		return isInGroup(series, this.group) && this.words.every(hasWord);
	}

	// The newest event for whose sake the series is shown, if there is one.
	soughtEvent(series) {
		const words = this.words.filter((word) => !seriesHasWord(series, word));
		if (!this.group.event && words.length === 0) return undefined;
		const isSought = (event) => (this.group.event?.(event) || !this.group.event) && words.every((word) => eventHasWord(event, word));
		return series.events.findLast(isSought);
	}
}
