/* global CalleeTree, CallerTree, SampleSelection, Search */
/* exported Keeper, Scene */
"use strict";

/** Keeps one value by each name, for as long as what it was made from stays the same. */
class Keeper {
    constructor() {
        this.kept = new Map();
    }

    keep(name, inputs, make) {
        const old = this.kept.get(name);
        if (old && inputs.every((input, index) => input === old.inputs[index])) return old.value;
        const value = make();
        this.kept.set(name, {inputs, value});
        return value;
    }
}

/** All that is shown of a profile, worked out from the view alone, so that no two parts of the page can disagree. */
class Scene {
    constructor(profile, view, keeper) {
        const keep = (...args) => keeper.keep(...args);
        const selection = keep("selection", [profile, SampleSelection.inputsOf(view)],
            () => new SampleSelection(profile, view, keeper));
        Object.assign(this, {profile, view, selection, keeper, notices: [...selection.notices]});
        this.isInverted = view.inverted !== "";
        this.widthMeasure = selection.isComparison && view.widths !== "old" ? 1 : 0;
        const Tree = this.isInverted ? CallerTree : CalleeTree;
        this.tree = keep("tree", [selection, Tree, this.widthMeasure],
            () => new Tree(selection.stacks, selection.costs, this.widthMeasure));

        const zoom = view[this.zoomField];
        const {frame, isWhole} = keep("zoom", [this.tree, zoom], () => this.follow(zoom));
        if (!isWhole) this.notices.push("The frame that was zoomed to isn't here, so the zoom stops short of it.");
        this.zoomed = frame;
        this.zoomedCosts = keep("zoomedCosts", [frame], () => {
            const flags = frame.parent && this.tree.stacksIn(frame);
            return flags ? selection.costs.map(costs => costs.only(flags)) : selection.costs;
        });

        const query = view.search.trim();
        this.search = keep("search", [profile, query], () => (query ? new Search(profile.functions, query) : null));
        this.picked = view.function ? profile.functionFor(view.function) : null;
        if (view.function && !this.picked) this.notices.push(`This profile has no function "${view.function}".`);
        this.marks = keep("marks", [this.picked, this.search], () => {
            if (this.picked) return profile.marksFor([this.picked]);
            return this.search && !this.search.isMalformed ? profile.marksFor(this.search.found) : null;
        });
        this.matches = keep("matches", [frame, this.marks],
            () => (this.marks ? this.tree.matches(this.marks, frame) : []));
        /** From 1; 0 if the reader isn't at a match. */
        this.matchNumber = this.matches[view.match - 1] ? Number(view.match) : 0;
        this.match = this.matchNumber === 0 ? null : this.tree.frameAt(this.matches[this.matchNumber - 1].path());
    }

    /** Each direction has a zoom of its own, since a frame of one has no counterpart in the other. */
    get zoomField() {
        return this.isInverted ? "invertedZoom" : "zoom";
    }

    keyOf(entry) {
        return entry.kind === "group" ? entry.key : this.profile.keyOf(entry);
    }

    /** The keys of the functions down to the frame, and for a part the positions of its children. */
    spell(innermost) {
        const steps = [];
        for (let frame = innermost; frame.parent; frame = frame.parent) {
            steps.push(frame.part ? `${frame.part.from}-${frame.part.until}` : this.keyOf(frame.function));
        }
        return steps.reverse().join(".");
    }

    /** Goes down a spelt path for as far as the tree has it. */
    follow(path) {
        const {tree, profile, selection} = this;
        let frame = tree.root;
        for (const step of path ? path.split(".") : []) {
            const [, from, until] = (/^(\d+)-(\d+)$/.exec(step) || []).map(Number);
            const children = tree.childrenOf(frame);
            if (from < Math.min(until, children.length)) {
                return {frame: tree.createPart(frame, from, until), isWhole: true};
            }
            const named = profile.functionFor(step);
            if (named && selection.hidden[named.id]) continue;
            const next = children.find(child => this.keyOf(child.function) === step);
            if (!next) return {frame, isWhole: false};
            frame = next;
        }
        return {frame, isWhole: true};
    }

    /** Of these functions, those that have a cost. */
    static present(functions, [first, second]) {
        return functions.filter(({id}) => first.functionTotal[id] > 0 || second.functionTotal[id] > 0);
    }

    /** The functions that the table lists. */
    get listed() {
        const {search, zoomedCosts} = this;
        return this.keeper.keep("listed", [search, zoomedCosts],
            () => Scene.present(search && !search.isMalformed ? search.found : this.profile.functions, zoomedCosts));
    }
}
