/* global CalleeTree, CallerTree, Costs, FunctionTable, Graph, Stacks */
/* global createElement, formatChange, formatCount, formatDifference, formatPercent, formatWeight */
"use strict";

const byId = id => document.getElementById(id);

/** A test for names: text in any case, or a /regular expression/. Throws if the latter is malformed. */
function parseQuery(query) {
    const expression = /^\/(.+)\/(i?)$/.exec(query);
    if (!expression) {
        const lowered = query.toLowerCase();
        return name => name.toLowerCase().includes(lowered);
    }
    const pattern = new RegExp(expression[1], expression[2]);
    return name => pattern.test(name);
}

/** All the threads, those that share a name, and each alone; the heaviest first. */
function threadChoices(threads) {
    const weightOf = ({costs}) => costs.reduce((sum, cost, at) => (at % 3 === 1 ? sum + cost : sum), 0);
    const byName = new Map();
    const choices = threads.map(thread => {
        const name = thread.name || "unnamed";
        const weight = weightOf(thread);
        if (!byName.has(name)) byName.set(name, {threads: [], weight: 0});
        byName.get(name).threads.push(thread);
        byName.get(name).weight += weight;
        return {label: thread.tid < 0 ? name : `${name} ${thread.tid}`, threads: [thread], weight};
    });
    const whole = choices.reduce((sum, {weight}) => sum + weight, 0);
    const groups = Array.from(byName, ([name, group]) => ({...group, label: `every ${name}`}))
        .filter(group => group.threads.length > 1 && byName.size > 1);
    const parts = [...groups, ...choices].sort((a, b) => b.weight - a.weight);
    for (const part of parts) part.label += ` (${formatPercent(part.weight, whole)})`;
    return [{label: `all ${formatCount(threads.length, "thread")}`, threads}, ...parts];
}

function offer(select, labels, isWorthShowing) {
    select.replaceChildren();
    for (const label of labels) select.append(createElement("option", label));
    select.parentElement.hidden = !isWorthShowing;
}

/** Ties the controls, the graph and the table together. */
class Page {
    constructor(data) {
        Object.assign(this, {events: data.events, isDiff: data.isDiff, stacks: new Stacks(data), picked: null});
        document.body.classList.toggle("diff", this.isDiff);
        byId("python-swatch").hidden = !this.stacks.functions.some(({kind}) => kind === "python");
        this.graph = new Graph(byId("graph"), this.isDiff, this);
        const [figures, order] = this.isDiff ? [this.diffFigures(), "Self change"] : [this.profileFigures(), "Self"];
        this.table = new FunctionTable(byId("functions"), byId("more"), figures, order, () => this.markRows());
        offer(byId("event"), this.events.map(({name}) => name), this.events.length > 1);
        this.listen();
        this.showEvent();
        this.graph.shrinkToFit();
    }

    listen() {
        byId("event").addEventListener("change", () => this.showEvent());
        byId("thread").addEventListener("change", () => this.showThreads());
        byId("side").addEventListener("change", () => this.showThreads());
        byId("invert").addEventListener("change", () => this.showTree());
        byId("reset").addEventListener("click", () => this.graph.zoom(this.graph.tree.root));
        byId("search").addEventListener("input", () => {
            this.picked = null;
            this.search();
        });
        document.addEventListener("keydown", event => this.press(event));
        document.addEventListener("click", ({target}) => {
            const row = target.closest("[data-function]");
            if (row) this.pick(this.stacks.functions[row.dataset.function]);
        });
    }

    press(event) {
        if (event.ctrlKey || event.altKey || event.metaKey || event.target.tagName === "SELECT") return;
        const nextMatch = () => {
            byId("graph").focus();
            this.graph.moveToNextMatch();
        };
        const actions = event.target === byId("search") ? {Enter: nextMatch, Escape: () => this.clearSearch()} : {
            "/": () => {
                byId("search").focus();
                byId("search").select();
            },
            "i": () => byId("invert").click(),
            "n": nextMatch,
            "Escape": () => (this.graph.zoomed.parent ? byId("reset").click() : this.clearSearch()),
        };
        if (!actions[event.key]) return;
        event.preventDefault();
        actions[event.key]();
    }

    get widthMeasure() {
        return this.isDiff ? Number(byId("side").value) : 0;
    }

    weigh(weight) {
        return formatWeight(weight, this.event.unit);
    }

    profileFigures() {
        const pair = (title, sums) => {
            const value = ({id}) => this.costs[0][sums][id];
            return [
                {title, value, text: entry => formatPercent(value(entry), this.costs[0].whole)},
                {title: `${title} cost`, value, text: entry => this.weigh(value(entry))},
            ];
        };
        return [...pair("Self", "functionSelf"), ...pair("Total", "functionTotal")];
    }

    diffFigures() {
        const triple = (title, sums) => {
            const [before, after] = [0, 1].map(side => ({id}) => this.costs[side][sums][id]);
            const change = entry => after(entry) - before(entry);
            const changeText = entry => formatDifference(change(entry), this.event.unit);
            return [
                {title: `${title} old`, value: before, text: entry => this.weigh(before(entry))},
                {title: `${title} new`, value: after, text: entry => this.weigh(after(entry))},
                {title: `${title} change`, value: change, text: changeText},
            ];
        };
        return [...triple("Self", "functionSelf"), ...triple("Total", "functionTotal")];
    }

    showEvent() {
        const chosen = byId("event").selectedIndex;
        this.event = this.events[chosen];
        document.querySelectorAll(".event").forEach((facts, index) => {
            facts.hidden = index !== chosen;
        });
        this.choices = threadChoices(this.event.threads);
        offer(byId("thread"), this.choices.map(({label}) => label), this.event.threads.length > 1);
        this.showThreads();
    }

    showThreads() {
        const {threads} = this.choices[byId("thread").selectedIndex];
        this.costs = [0, 1].map(measure => new Costs(this.stacks, threads, measure));
        if (this.isDiff) this.describeOtherSide();
        this.showTree();
        this.search();
    }

    describeOtherSide() {
        const other = 1 - this.widthMeasure;
        const unseen = this.costs[other].absentFrom(this.costs[this.widthMeasure]);
        byId("elsewhere").textContent = "Costs are means for one run." + (unseen === 0 ? "" : (
            ` ${this.weigh(unseen)} (${formatPercent(unseen, this.costs[other].whole)}) is in stacks that only the ` +
            `${["old", "new"][other]} runs have; choose their widths to see it.`));
    }

    showTree() {
        const Tree = byId("invert").checked ? CallerTree : CalleeTree;
        this.graph.show(new Tree(this.stacks, this.costs, this.widthMeasure));
    }

    search() {
        const query = byId("search").value;
        let listed = this.stacks.functions.filter(({id}) => this.costs.some(costs => costs.functionTotal[id] > 0));
        try {
            const test = parseQuery(query);
            this.found = query ? listed.filter(({label, fullName}) => test(label) || test(fullName)) : null;
            listed = this.found || listed;
            this.highlight();
        } catch (error) {
            if (!(error instanceof SyntaxError)) throw error;
            this.found = null;
            this.highlight();
            byId("matched").value = "Not a regular expression";
        }
        this.table.show(listed);
    }

    clearSearch() {
        byId("search").value = "";
        this.picked = null;
        this.search();
        byId("graph").focus();
    }

    pick(entry) {
        this.picked = entry === this.picked ? null : entry;
        this.highlight();
        if (!this.picked) {
            this.markRows();
            return;
        }
        this.graph.zoom(this.graph.tree.root);
        this.graph.moveToNextMatch();
        byId("graph").scrollIntoView({block: "nearest"});
    }

    highlight() {
        const chosen = this.picked ? [this.picked] : this.found;
        const marks = chosen && new Uint8Array(this.stacks.functions.length);
        for (const {id} of chosen || []) marks[id] = 1;
        this.graph.highlight(marks);
        byId("matched").value = chosen ? `${formatCount(chosen.length, "function")}: ` +
            this.describeCost(this.costs.map(costs => costs.through(marks))) : "";
    }

    describeCost([first, second]) {
        if (this.isDiff) return `${this.weigh(first)} → ${this.weigh(second)}, ${formatChange(first, second)}`;
        const weight = first === second ? "" : `${this.weigh(first)}, `;
        return `${formatPercent(first, this.costs[0].whole)}, ${weight}${formatCount(second, "sample")}`;
    }

    markRows() {
        for (const row of document.querySelectorAll("[data-function]")) {
            const entry = this.stacks.functions[row.dataset.function];
            row.classList.toggle("picked", entry === this.picked);
            row.classList.toggle("current", entry === this.graph.current.function);
        }
    }

    onMove(frame) {
        const name = frame.function ? `${frame.function.label} (${frame.function.image})` : "all";
        byId("current").value = `${name}: ${this.describeCost(frame.measures)}`;
        byId("reset").disabled = !this.graph.zoomed.parent;
        byId("tooltip").hidden = true;
        this.markRows();
    }

    onHover(frame, {clientX, clientY}) {
        const tooltip = byId("tooltip");
        tooltip.hidden = !frame;
        if (!frame) return;
        const entry = frame.function;
        const lines = entry ? [entry.fullName, `${entry.image} · ${entry.kind}`] : ["all"];
        lines.push(this.describeCost(frame.measures));
        tooltip.replaceChildren(...lines.map(line => createElement("div", line)));
        const gap = 14;
        const view = document.documentElement;
        const fitsBelow = clientY + gap + tooltip.offsetHeight < view.clientHeight;
        tooltip.style.left = `${Math.max(0, Math.min(clientX + gap, view.clientWidth - tooltip.offsetWidth - gap))}px`;
        tooltip.style.top = `${fitsBelow ? clientY + gap : Math.max(0, clientY - gap - tooltip.offsetHeight)}px`;
    }
}

window.page = new Page(JSON.parse(byId("data").textContent));
