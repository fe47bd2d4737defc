/* global Costs, FILTER_KINDS, Profile, Search, TimeRange, chooseThreads, groupsOf */
/* exported SampleSelection */
"use strict";

/** A filter's term is the key of a function, or this and a query. */
const QUERY_SIGN = "?";

/**
 * The samples that a view chooses, as `costs`: two measures over `stacks`, which are grouped and lack what is hidden.
 * What the view asks for and the profile doesn't have is left aside, and said in `notices`.
 */
class SampleSelection {
    /** The part of a view that a selection depends on. */
    static inputsOf({event, thread, group, time, against, focus, exclude, hide}) {
        return JSON.stringify([event, thread, group, time, against, focus, exclude, hide]);
    }

    static termFor(query) {
        return QUERY_SIGN + query.trim();
    }

    constructor(profile, view, keeper) {
        Object.assign(this, {profile, notices: []});
        this.event = this.resolve("event", view.event, key => profile.events.find(event => event.key === key)) ||
            profile.events[0];
        this.threads = this.resolve("thread", view.thread,
            key => chooseThreads(profile.threads, this.event.threadWeights, key));
        [this.range, this.against] = [view.time, view.against].map(text => this.readRange(text));
        this.filters = FILTER_KINDS.flatMap(kind => view[kind].map(term => this.readFilter(kind, term)))
            .filter(Boolean);
        this.hidden = profile.marksFor(this.filtersOf("hide").flatMap(({functions}) => functions));
        this.hidden[profile.cut.id] = 0;
        this.defaultGrouping = new Set(groupsOf(profile.threads, "program")).size > 1 ? "program" : "none";
        this.grouping = this.resolve("grouping", view.group, key => (groupsOf([], key) || key === "none") && key) ||
            this.defaultGrouping;
        [this.stacks, this.cellStacks] = keeper.keep(
            "stacks", [this.event, this.grouping, JSON.stringify(view.hide)], () => this.arrange());
        this.isComparison = profile.isDiff || Boolean(this.against);
        this.isNarrowed = Boolean(this.threads || this.range || this.against) || this.filters.length > 0;
        this.judgeCells();
        // A profile's heading has their number.
        if (profile.isDiff && this.isUndecided.includes(1)) {
            this.notices.push("Some stacks are cut short, so Focus and Exclude judge them without their outer frames.");
        }
        this.sum();
    }

    resolve(noun, key, find) {
        const found = key ? find(key) : null;
        if (key && !found) this.notices.push(`This profile has no ${noun} "${key}", so that choice is left out.`);
        return found;
    }

    readRange(text) {
        if (!text) return null;
        const {axis} = this.profile;
        const range = axis && TimeRange.parse(text, axis, this.event.step);
        if (!range) {
            const reason = axis ? "a range is FROM,TO in seconds, such as 0.5,1.5" : "the samples have no times";
            this.notices.push(`The range "${text}" is left out: ${reason}.`);
        } else if (range.recorded <= 0) {
            this.notices.push(`This page has nothing from ${range.describe()}.`);
        }
        return range;
    }

    readFilter(kind, term) {
        if (term.startsWith(QUERY_SIGN)) {
            const query = term.slice(QUERY_SIGN.length);
            const {found, isMalformed} = new Search(this.profile.functions, query);
            if (isMalformed) this.notices.push(`${query} is not a regular expression, so that filter is left out.`);
            return isMalformed ? null : {kind, term, label: `"${query}"`, functions: found};
        }
        const entry = this.resolve("function", term, key => this.profile.functionFor(key));
        return entry && {kind, term, label: entry.label, functions: [entry]};
    }

    filtersOf(kind) {
        return this.filters.filter(filter => filter.kind === kind);
    }

    get hidesFrames() {
        return this.filtersOf("hide").length > 0;
    }

    /** A group is a function of its own, at the root of the stacks of its threads or of its context. */
    arrange() {
        const {profile, event: {cells}} = this;
        const labels = groupsOf(profile.threads, this.grouping);
        if (!labels && !this.hidesFrames && !cells.contexts.some(Boolean)) return [profile.stacks, cells.stacks];
        const groups = new Map();
        const tops = Int32Array.from(cells.threads, (thread, cell) => {
            const [context, codeKind] = profile.contexts[cells.contexts[cell]];
            // An interrupt isn't its thread's own, but a guest is.
            const owner = labels && codeKind === null ? labels[thread] : null;
            const label = context && owner ? `${context} ${owner}` : context || owner;
            if (!label) return -1;
            if (!groups.has(label)) {
                const [id, key] = [profile.functions.length + groups.size, Profile.hash(label).toString(36)];
                const image = context ? "context" : this.grouping;
                groups.set(label, {id, key, label, fullName: label, image, kind: "group"});
            }
            return groups.get(label).id;
        });
        return profile.stacks.rearrange(cells.stacks, {
            functions: [...profile.functions, ...groups.values()],
            hidden: this.hidden,
            standIn: profile.hidden.id,
            tops,
        });
    }

    /** As on the command line, focus and exclude see the frames that are hidden. */
    judgeCells() {
        const {profile, event: {cells, cellCount}} = this;
        const holding = ({functions}) => profile.stacks.holding(profile.marksFor(functions));
        const [focused, excluded] = ["focus", "exclude"].map(kind => this.filtersOf(kind).map(holding));
        const chosen = new Uint8Array(profile.threads.length);
        for (const {id} of this.threads ? this.threads.threads : profile.threads) chosen[id] = 1;
        this.isCut = this.isNarrowed ? holding({functions: [profile.cut]}) : null;
        this.passes = new Uint8Array(cellCount);
        /** The frames that a cut has lost could have changed the answer. */
        this.isUndecided = new Uint8Array(cellCount);
        for (let cell = 0; cell < cellCount; ++cell) {
            const stack = cells.stacks[cell];
            if (!chosen[cells.threads[cell]] || excluded.some(holds => holds[stack])) continue;
            const isFocused = focused.every(holds => holds[stack]);
            this.passes[cell] = isFocused ? 1 : 0;
            this.isUndecided[cell] = (!isFocused || excluded.length > 0) && this.isCut[stack] ? 1 : 0;
        }
    }

    /** Two ranges are compared by their rates: the first is scaled to the length of the second. */
    sum() {
        this.sums = this.event.sumByCell(this.passes, this.range);
        this.measures = this.sums;
        if (this.against) {
            const {recorded} = this.range || TimeRange.all(this.profile.axis);
            this.scale = this.against.recorded > 0 && recorded > 0 ? recorded / this.against.recorded : 1;
            this.sumsAgainst = this.event.sumByCell(this.passes, this.against);
            this.measures = [this.sumsAgainst[0].map(weight => weight * this.scale), this.sums[0]];
        }
        this.costs = this.measures.map(amounts => Costs.of(this.stacks, this.cellStacks, amounts));
    }

    /** Both measures over the stacks of source lines. */
    costsByLine() {
        if (this.lineCosts) return this.lineCosts;
        let [stacks, listed] = [this.profile.source.stacks, this.event.cells.lineStacks];
        if (this.hidesFrames) {
            const hidden = stacks.functions.map(({owner}) => this.hidden[owner]);
            [stacks, listed] = stacks.rearrange(listed, {hidden, standIn: hidden.length - 1});
        }
        this.lineCosts = this.measures.map(amounts => Costs.of(stacks, listed, amounts));
        return this.lineCosts;
    }
}
