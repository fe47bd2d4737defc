/* global FILTER_KINDS, Keeper, SampleSelection, byId, createButton, createElement, formatCount, formatPercent */
/* global threadChoices */
/* exported Controls */
"use strict";

/** `choices` are pairs of a value and a label. */
function offer(select, choices) {
    select.replaceChildren();
    for (const [value, label] of choices) select.append(Object.assign(createElement("option", label), {value}));
}

/** The inputs. They keep nothing themselves: each changes the view, and is then set from the scene like all else. */
class Controls {
    /** `change` takes changes to the view, and the gesture that makes them. */
    constructor(change) {
        Object.assign(this, {change, keeper: new Keeper()});
        const on = (id, type, changesFor) => byId(id).addEventListener(
            type, ({target}) => change(changesFor(target), type === "input" ? id : ""));
        for (const field of ["event", "thread", "widths"]) on(field, "change", ({value}) => ({[field]: value}));
        for (const field of ["time", "against"]) on(field, "change", ({value}) => ({[field]: value.trim()}));
        on("group", "change", ({value}) => ({group: value, zoom: "", invertedZoom: ""}));
        on("invert", "change", ({checked}) => ({inverted: checked ? "1" : ""}));
        on("search", "input", ({value}) => ({search: value, function: ""}));
        on("compare", "click", () => {
            const {time, against} = this.scene.view;
            return against ? {time: time || against, against: "", widths: ""} : {time: "", against: time};
        });
        on("magnify", "click", () => ({span: this.spanToGoTo()}));
        for (const kind of FILTER_KINDS) {
            on(`${kind}-found`, "click", () => (
                {...this.withFilter(kind, SampleSelection.termFor(this.scene.view.search)), search: ""}));
        }
    }

    withFilter(kind, term) {
        return {[kind]: [...new Set([...this.scene.view[kind], term])], function: ""};
    }

    spanToGoTo() {
        const {view: {span}, selection: {range}} = this.scene;
        return range && range.spell() !== span ? range.spell() : "";
    }

    show(scene, figures) {
        this.scene = scene;
        this.showChoices(scene, figures);
        this.showRanges(scene);
        this.showFilters(scene);
        const {view, search, marks, picked, matches, matchNumber} = scene;
        byId("invert").checked = scene.isInverted;
        // Setting it would move the caret.
        if (byId("search").value !== view.search) byId("search").value = view.search;
        byId("marked").hidden = !marks && !search;
        byId("matched").value = figures.describeMarks();
        byId("stepper").hidden = matches.length === 0;
        byId("position").value = matchNumber > 0 ? `${formatCount(matchNumber)} of ${formatCount(matches.length)}` :
            formatCount(matches.length, "frame");
        byId("found-filters").hidden = !marks || Boolean(picked) || search.found.length === 0;
    }

    showChoices({profile: {events, threads, functions}, selection, widthMeasure}, figures) {
        const {event, isComparison} = selection;
        this.keeper.keep("offers", [event], () => {
            offer(byId("event"), events.map(({key}) => [key, key]));
            const whole = event.threadWeights.reduce((sum, weight) => sum + weight, 0);
            offer(byId("thread"), [["", "all"], ...threadChoices(threads, event.threadWeights).map(
                ({key, label, weight}) => [key, `${label} (${formatPercent(weight, whole)})`])]);
            const kinds = new Set(functions.map(({kind}) => kind));
            for (const swatch of byId("legend").querySelectorAll(".python, .kernel, .module")) {
                swatch.hidden = !kinds.has(swatch.className);
            }
        });
        offer(byId("widths"), [["", figures.sideNames[1]], ["old", figures.sideNames[0]]]);
        const set = (id, value, isWorthShowing) => {
            byId(id).value = value;
            // An address may choose threads in a way that the list doesn't offer.
            if (byId(id).selectedIndex < 0) byId(id).append(new Option(value, value, false, true));
            byId(id).parentElement.hidden = !isWorthShowing;
        };
        set("event", event.key, events.length > 1);
        set("thread", selection.threads ? selection.threads.key : "", threads.length > 1);
        set("group", selection.grouping, threads.length > 1);
        set("widths", isComparison && widthMeasure === 0 ? "old" : "", isComparison);
        document.body.classList.toggle("comparison", isComparison);
    }

    showRanges({profile: {axis}, view, selection: {range, against}}) {
        byId("ranges").hidden = !axis;
        byId("time").value = view.time;
        byId("time").previousElementSibling.textContent = view.against ? "Range B" : "Range";
        byId("against").value = view.against;
        byId("against").parentElement.hidden = !view.against;
        byId("compare").textContent = view.against ? "Stop comparing" : "Compare with…";
        byId("compare").disabled = !range && !view.against;
        byId("magnify").textContent = view.span && !this.spanToGoTo() ? "Show all time" : "Magnify";
        byId("magnify").disabled = !range && !view.span;
        byId("prompt").textContent = range ? "" : `Drag on the timeline to choose ${against ? "range B" : "a range"}`;
    }

    showFilters({profile, view, selection: {filters}}) {
        byId("filters").replaceChildren(...filters.map(({kind, term, label}) => createButton(`${kind}: ${label}`,
            () => this.change({[kind]: view[kind].filter(other => other !== term)}), "Remove this filter")));
        if (profile.isDiff) byId("filters").append(createElement("span", "The verdict is of all the stacks.", "note"));
        byId("filters").hidden = filters.length === 0 && !(profile.isDiff && view.thread);
    }
}
