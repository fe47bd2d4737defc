/* global byId, createElement, createFunctionRow, formatCount */
/* exported Details */
"use strict";

const MOST_NEIGHBOURS = 100;

/** One function in the whole selection: its costs, its callers and callees, and its source lines. */
class Details {
    /** `subject` may be null. */
    show({selection, profile, zoomed}, figures, subject) {
        byId("details").hidden = !subject;
        byId("scope").textContent = zoomed.parent ? "In the whole selection, not just the zoom" : "";
        if (!subject || (subject === this.subject && selection === this.selection)) return;
        Object.assign(this, {selection, figures, subject});
        Object.assign(byId("subject"), {textContent: subject.label, title: subject.fullName});
        byId("subject-image").textContent = subject.image;
        byId("self").textContent = figures.describeFunction(subject, "functionSelf");
        byId("total").textContent = figures.describeFunction(subject, "functionTotal");
        const {callers, leaves, functions} = selection.stacks;
        const callerOf = stack => (callers[stack] === 0 ? null : functions[leaves[callers[stack]]]);
        const calleeOf = stack => functions[leaves[stack]];
        this.list(byId("callers"), stack => (calleeOf(stack) === subject ? callerOf(stack) : null));
        this.list(byId("callees"), stack => (callerOf(stack) === subject ? calleeOf(stack) : null));
        byId("source").hidden = !profile.source;
        byId("no-source").hidden = Boolean(profile.source) || profile.isDiff;
        if (profile.source) byId("lines").replaceChildren(...this.sourceRows(profile.source.files));
        const hottest = byId("lines").querySelector(".picked");
        byId("source").scrollTop = hottest ? hottest.offsetTop - byId("source").clientHeight / 2 : 0;
        byId("details").scrollTop = 0;
    }

    createFigure(measures) {
        const isNothing = measures.every(measure => measure === 0);
        const cell = createElement("td", isNothing ? "" : this.figures.brief(measures), "number");
        return Object.assign(cell, {title: isNothing ? "" : this.figures.describe(measures)});
    }

    static createRemark(text, className = "note") {
        const row = createElement("tr");
        row.append(Object.assign(createElement("td", text, className), {colSpan: 4}));
        return row;
    }

    /** `neighbourAt` gives the function, if any, that a stack's innermost call has beside the subject. */
    list(body, neighbourAt) {
        const {stacks, costs, isComparison} = this.selection;
        const keys = new Uint32Array(stacks.count);
        for (let stack = 1; stack < stacks.count; ++stack) {
            const neighbour = neighbourAt(stack);
            if (neighbour && neighbour.kind !== "group") keys[stack] = neighbour.id + 1;
        }
        // A sample counts once for a call, however often recursion repeats it.
        const isOutermost = stacks.outermostBy(keys, stacks.functions.length + 1);
        const sums = new Map();
        for (let stack = 1; stack < stacks.count; ++stack) {
            if (keys[stack] === 0 || !isOutermost[stack] || costs.every(({total}) => total[stack] === 0)) continue;
            const sum = sums.get(keys[stack]) || [0, 0];
            sums.set(keys[stack], costs.map(({total}, measure) => sum[measure] + total[stack]));
        }
        const size = ([, [first, second]]) => (isComparison ? Math.abs(second - first) : first);
        const rows = [...sums].sort((a, b) => size(b) - size(a)).slice(0, MOST_NEIGHBOURS)
            .map(([key, measures]) => createFunctionRow(stacks.functions[key - 1], [this.createFigure(measures)]));
        const left = sums.size - rows.length;
        if (left > 0) rows.push(Details.createRemark(`and ${formatCount(left)} more`));
        body.replaceChildren(...(rows.length > 0 ? rows : [Details.createRemark("none")]));
    }

    sourceRows(files) {
        const costs = this.selection.costsByLine();
        const sites = costs[0].stacks.functions.filter(
            ({id, owner}) => owner === this.subject.id && costs.some(({functionTotal}) => functionTotal[id] > 0));
        const weigh = ({id}) => costs[this.selection.isComparison ? 1 : 0].functionTotal[id];
        const hottest = sites.reduce((best, site) => (weigh(site) > weigh(best) ? site : best), sites[0]);
        const createLine = (site, number, text) => {
            const row = createElement("tr", "", site ? "" : "context");
            row.classList.toggle("picked", site === hottest);
            const figures = ["functionSelf", "functionTotal"].map(
                sums => this.createFigure(costs.map(side => (site ? side[sums][site.id] : 0))));
            row.append(...figures, createElement("td", number || "", "number line"), createElement("td", text, "code"));
            return row;
        };
        return [...new Set(sites.map(({file}) => file))].sort((a, b) => b - a).flatMap(file => {
            const siteAt = new Map(sites.filter(site => site.file === file).map(site => [site.line, site]));
            if (file === 0) return [createLine(siteAt.get(0), 0, "(no line is known)")];
            const texts = new Map(files[file].lines);
            const isNear = number => [-3, -2, -1, 1, 2, 3].some(distance => siteAt.has(number + distance));
            const numbers = [...new Set([...siteAt.keys(), ...[...texts.keys()].filter(isNear)])].sort((a, b) => a - b);
            const lines = numbers.flatMap((number, index) => [
                ...(number > numbers[index - 1] + 1 ? [createLine(null, 0, "⋯")] : []),
                createLine(siteAt.get(number), number, texts.get(number) || ""),
            ]);
            const lack = texts.size === 0 ? " (its text wasn't found)" : "";
            return [Details.createRemark(files[file].path + lack, "file"), ...lines];
        });
    }
}
