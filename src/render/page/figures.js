/* global Scene, formatChange, formatCount, formatDifference, formatPercent, formatWeight */
/* exported Figures */
"use strict";

/** Puts a scene's costs into words. Shares are always of the whole selection, whatever the zoom. */
class Figures {
    constructor(scene) {
        const {costs, event, isComparison} = scene.selection;
        Object.assign(this, {scene, costs, unit: event.unit, isComparison});
        this.sides = scene.profile.isDiff ? ["old", "new"] : ["A", "B"];
        this.sideNames = scene.profile.isDiff ? ["the old runs", "the new runs"] : ["range A", "range B"];
    }

    weigh(weight) {
        return formatWeight(weight, this.unit);
    }

    /** For a cell of a table. */
    brief([first, second]) {
        return this.isComparison ? formatDifference(second - first, this.unit) :
            formatPercent(first, this.costs[0].whole);
    }

    describe([first, second]) {
        if (this.isComparison) {
            return `${this.weigh(first)} → ${this.weigh(second)}, ${formatChange(first, second, this.unit)}`;
        }
        const isCount = this.costs[0].whole === this.costs[1].whole;
        return `${this.brief([first])}, ${isCount ? "" : `${this.weigh(first)}, `}${formatCount(second, "sample")}`;
    }

    /** `sums` is "functionSelf" or "functionTotal". */
    describeFunction({id}, sums) {
        return this.describe(this.costs.map(costs => costs[sums][id]));
    }

    static nameOf(frame) {
        if (frame.part) return formatCount(frame.children.length, "narrow frame");
        return frame.function ? frame.function.label : "all";
    }

    describeFrame(frame) {
        const place = frame.function ? ` (${frame.function.image}), this frame and those below it` : "";
        return `${Figures.nameOf(frame)}${place}: ${this.describe(frame.measures)}`;
    }

    /** A verdict is of a function's own cost and a frame's width is of its total, so a picked one has both. */
    describeMarks() {
        const {picked, search, marks, zoomed, zoomedCosts, selection, profile} = this.scene;
        if (!marks) return search ? "Not a regular expression" : "";
        if (picked) {
            const waits = profile.grownWaits.get(picked.id);
            return `${picked.label}: ${waits ? `${waits}, ` : ""}` +
                `self ${this.describeFunction(picked, "functionSelf")}; ` +
                `with what it calls ${this.describeFunction(picked, "functionTotal")}`;
        }
        const found = Scene.present(search.found, this.costs);
        const images = search.imagesBehind(found);
        const source = images.length > 2 ? formatCount(images.length, "image") : images.join(" and ");
        const holds = selection.stacks.holding(marks);
        const costOf = both => this.describe(both.map(costs => costs.sumOf(holds)));
        return `${formatCount(found.length, "function")}${source && `, with all of ${source}`}: ` +
            `${costOf(this.costs)}${zoomed.parent ? `; in the zoom ${costOf(zoomedCosts)}` : ""}` +
            search.hintFor(profile.threads);
    }

    describeTable() {
        const {listed, search, zoomed} = this.scene;
        const count = formatCount(listed.length, search && !search.isMalformed ? "matching function" : "function");
        if (!zoomed.parent) return `${count}, in the whole selection`;
        const shares = this.isComparison ? "" : "; shares are of the whole selection";
        return `${count}, in the stacks through the zoom on ${Figures.nameOf(zoomed)}${shares}`;
    }

    /** A comparison's picture has no width for what only the other side has. */
    describeOtherSide() {
        const {profile, widthMeasure} = this.scene;
        if (!this.isComparison) return "";
        const other = this.costs[1 - widthMeasure];
        const unseen = other.absentFrom(this.costs[widthMeasure]);
        const manner = profile.isDiff ? "Costs are means for one run." :
            "Nothing here tests a difference against noise; kprof diff does that for repeated runs.";
        return unseen === 0 ? manner : `${manner} ${this.weigh(unseen)} (${formatPercent(unseen, other.whole)}) is ` +
            `in stacks that are only in ${this.sideNames[1 - widthMeasure]}; choose those widths to see it.`;
    }

    /**
     * The table's columns of figures, and the `key` of each, which the address sorts by. `room` says how wide a table
     * must be to show one.
     */
    columns() {
        const costs = this.scene.zoomedCosts;
        const columnsFor = (title, sums, room) => {
            const key = title.toLowerCase();
            const [first, second] = costs.map(side => ({id}) => side[sums][id]);
            const weighed = value => ({value, text: entry => this.weigh(value(entry))});
            const main = {key, text: entry => this.brief([first(entry), second(entry)]), room: ""};
            if (!this.isComparison) {
                return [
                    {...main, title, value: first},
                    {key: `${key}-cost`, title: `${title} cost`, room: "medium", ...weighed(first)},
                ];
            }
            return [
                {key: `${key}-old`, title: `${title} ${this.sides[0]}`, room, ...weighed(first)},
                {key: `${key}-new`, title: `${title} ${this.sides[1]}`, room, ...weighed(second)},
                {...main, title: `${title} change`, value: entry => second(entry) - first(entry)},
            ];
        };
        return [...columnsFor("Self", "functionSelf", "medium"), ...columnsFor("Total", "functionTotal", "wide")];
    }
}
