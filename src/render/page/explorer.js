/* global Controls, Details, FILTER_KINDS, Figures, FunctionTable, Graph, Keeper, SampleSelection, Scene, Timeline */
/* global byId, describeSelection, fillList */
/* exported Explorer */
"use strict";

/** Shows the scene of each view in all the parts of the page, and turns what the reader does into the next view. */
class Explorer {
    constructor(address) {
        Object.assign(this, {address, keeper: new Keeper(), details: new Details()});
        const change = (changes, gesture) => this.change(changes, gesture);
        this.controls = new Controls(change);
        this.timeline = new Timeline(change);
        this.table = new FunctionTable(change, () => this.markRows());
        this.graph = new Graph(byId("graph"), this);
        const onClick = (id, action) => byId(id).addEventListener("click", action);
        onClick("reset", () => this.graph.zoom(this.scene.tree.root));
        onClick("previous", () => this.step(-1));
        onClick("next", () => this.step(1));
        onClick("unmark", () => this.unmark());
        for (const kind of FILTER_KINDS) onClick(kind, () => this.filter(kind));
        document.addEventListener("keydown", event => this.press(event));
        document.addEventListener("click", ({target, detail}) => {
            const row = target.closest("[data-function]");
            if (row && detail <= 1) this.pick(this.scene.profile.functions[row.dataset.function]);
        });
    }

    /** `section` is the element that has the profile's heading. */
    show(section, profile) {
        this.scene = new Scene(profile, this.address.view, this.keeper);
        const {scene, scene: {selection}} = this;
        this.figures = new Figures(scene);
        if (!profile.isDiff) {
            this.keeper.keep("facts", [selection],
                () => fillList(section.querySelector(".facts"), describeSelection(selection)));
        }
        fillList(byId("notices"), scene.notices);
        fillList(byId("cautions"), selection.event.cautions || []);
        this.blamed = [...section.querySelectorAll(".verdicts td.regression")].map(
            cell => profile.functions[cell.parentElement.dataset.function]);
        byId("elsewhere").textContent = this.figures.describeOtherSide();
        this.controls.show(scene, this.figures);
        this.timeline.show(scene);
        this.table.show(scene, this.figures);
        this.graph.show(scene);
    }

    /** Matches and the frames of a bar are numbered by weight, so after a change a number may mean another frame. */
    change(changes, gesture) {
        const {view} = this.address;
        const next = {...view, match: "", ...changes};
        if (SampleSelection.inputsOf(next) !== SampleSelection.inputsOf(view) || next.widths !== view.widths) {
            for (const field of ["zoom", "invertedZoom"]) next[field] = next[field].replace(/(^|\.)\d+-\d+$/, "");
        }
        this.address.change(next, gesture);
    }

    /** Goes to the first match: inside the zoom if there is one, else outside, else on the other side's widths. */
    goToFirstMatch(changes) {
        const {profile, view, zoomField, selection} = this.scene;
        const unzoomed = {...changes, [zoomField]: ""};
        const tries = [changes, unzoomed];
        if (selection.isComparison) tries.push({...unzoomed, widths: view.widths === "old" ? "" : "old"});
        const found = tries.find(tried => new Scene(profile, {...view, ...tried}, this.keeper).matches.length > 0);
        this.change(found ? {...found, match: "1"} : unzoomed);
        byId("graph").scrollIntoView({block: "nearest"});
    }

    step(direction) {
        const {marks, matches: {length}, matchNumber} = this.scene;
        if (length > 0) {
            const index = matchNumber === 0 ? Math.min(direction, 0) : matchNumber - 1 + direction;
            this.change({match: String((index + length) % length + 1)});
            this.graph.settleOn(this.scene.match);
        } else if (marks) {
            this.goToFirstMatch({});
        }
    }

    pick(entry) {
        if (entry === this.scene.picked) {
            this.change({function: ""});
        } else {
            this.goToFirstMatch({function: this.scene.keyOf(entry)});
        }
    }

    unmark() {
        this.change({search: "", function: ""});
        byId("graph").focus();
    }

    filter(kind) {
        if (this.subject) this.change(this.controls.withFilter(kind, this.scene.keyOf(this.subject)));
    }

    press(event) {
        const {target} = event;
        if (event.ctrlKey || event.altKey || event.metaKey || target.matches("select, [type=text]")) return;
        const enter = () => {
            this.step(event.shiftKey ? -1 : 1);
            if (this.scene.match) byId("graph").focus();
        };
        const actions = target === byId("search") ? {Enter: enter, Escape: () => this.unmark()} : {
            "/": () => {
                byId("search").focus();
                byId("search").select();
            },
            "i": () => byId("invert").click(),
            "n": () => this.step(1),
            "N": () => this.step(-1),
            "p": () => this.step(-1),
            "f": () => this.filter("focus"),
            "x": () => this.filter("exclude"),
            "h": () => this.filter("hide"),
            "Escape": () => (this.graph.lens.parent ? byId("reset").click() : this.unmark()),
        };
        if (!actions[event.key]) return;
        event.preventDefault();
        actions[event.key]();
    }

    /** The function that a verdict blames, or that with the most cost of its own, or with the most growth of that. */
    findHottest() {
        const {listed, zoomedCosts, selection: {isComparison}} = this.scene;
        const blamed = this.blamed.find(entry => listed.includes(entry));
        if (blamed) return blamed;
        const [first, second] = zoomedCosts.map(costs => costs.functionSelf);
        const size = ({id}) => (isComparison ? second[id] - first[id] : first[id]);
        return listed.reduce((best, entry) => (size(entry) > size(best) ? entry : best), listed[0]);
    }

    markRows() {
        const {profile, picked} = this.scene;
        for (const row of document.querySelectorAll("section:not([hidden]) [data-function], main [data-function]")) {
            const entry = profile.functions[row.dataset.function];
            row.classList.toggle("picked", entry === picked);
            row.classList.toggle("current", entry === this.subject);
        }
    }

    onZoom(frame) {
        this.change({[this.scene.zoomField]: this.scene.spell(frame)});
    }

    onMove(frame) {
        const {scene, figures} = this;
        byId("current").value = figures.describeFrame(frame);
        byId("reset").disabled = !this.graph.lens.parent;
        const isFunction = frame.function && frame.function.kind !== "group";
        this.subject = (isFunction ? frame.function : scene.picked) || this.findHottest();
        this.details.show(scene, figures, this.subject);
        this.markRows();
    }

    linesFor(frame) {
        const entry = frame.function;
        const place = frame.part ? ["too narrow to draw; click to see them"] : [];
        if (entry) place.push(entry.kind === "group" ? entry.image : `${entry.image} · ${entry.kind}`);
        return [entry ? entry.fullName : Figures.nameOf(frame), ...place, this.figures.describe(frame.measures)];
    }
}
