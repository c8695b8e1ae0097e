// What an open series shows: its chart, the details of the chosen point, and the events of its history.

const MOST_EVENTS = 6;

class Panel {
	// place is that of the point to start at, or undefined for the last. onChoose is given each later one.
	constructor(series, place, onChoose) {
		const points = pointsOf(series);
		Object.assign(this, { series, points, onChoose });
		this.chart = points.some(hasValue) ? new Chart(series, points, (point) => this.choose(point)) : undefined;
		this.details = html("div", { class: "details", "aria-live": "polite" });
		const mover = (by, label, sign) =>
			button({ "aria-label": label, title: label, onclick: () => this.choose(points[points.indexOf(this.chosen) + by] ?? this.chosen) }, sign);
		this.link = html("span", {});
		const controls = html("div", { class: "controls" }, points.length > 1 && [mover(-1, "Earlier commit", "‹"), mover(1, "Later commit", "›")], this.link);
		const card = html("div", { class: "point" }, controls, this.details);
		this.node = html("div", { class: "panel" }, this.chart?.node, this.chart?.legend, card, this.eventList(), this.footnote());

		// A link to a commit that was not measured leads to the point that includes its change.
		this.show(points.find((point) => point.place >= place) ?? points.at(-1));
	}

	eventList() {
		const listed = this.points.filter((point) => point.isNotable);
		if (listed.every((point) => point.judged)) return null;
		const itemOf = (point) => {
			const { event } = point;
			const choose = () => {
				this.choose(point);
				this.details.scrollIntoView({ block: "nearest" });
			};
			const parts = [html("b", {}, percent(event.change)), html("span", {}, eventWords(event)), html("span", { class: "origin" }, originText(event))];
			return html("li", {}, button({ class: event.fails ? "failed" : "", onclick: choose }, parts));
		};
		return [html("h3", {}, "In this history"), shortList({ class: "events" }, listed.reverse(), itemOf, MOST_EVENTS)];
	}

	footnote() {
		const noise = Number(this.series.history?.noise);
		const text = joined([counted(this.points.filter(hasValue).length, "point"), Number.isFinite(noise) && `noise ${digits(noise * 100, 2)}%`]);
		return html("p", { class: "remarks" }, text);
	}

	show(point) {
		this.chosen = point;
		this.chart?.mark(point);
		this.details.replaceChildren();
		fill(this.details, {}, pointDetails(point, this.points, this.series.unit));
		const address = addressOf({ series: this.series, place: point.place });
		this.link.replaceChildren(copyButton("Copy a link to this series and commit", address, "Copy link"));
	}

	choose(point) {
		this.show(point);
		this.onChoose(point.place);
	}
}
