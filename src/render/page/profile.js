/* global Stacks */
/* exported Profile */
"use strict";

/*
 * The data of a section, where a name in angle brackets is a column of the archive:
 *   isDiff     whether it compares runs; then an event has only a name and a unit beside its samples
 *   grownWaits in a diff, [function, its blocked time on each side] for each wait in the verdict
 *   functions  [label, full name or "", image, kind, position in codeKinds]; `cut` is the one for a cut stack's root
 *   stacks     {<leaves>, <callerDistances>}
 *   threads    [pid, tid, name, program], with -1 for a number that isn't known
 *   waits      [key, phrase] for each cause
 *   contexts   [label, position in codeKinds] for each, with null where the thread or the function tells
 *   axis       {from, until, pauses}, in microseconds; absent if samples have no times
 *   source     {sites: [function, file, line], files: {path, lines: [number, text]}, stacks}; only with --source
 *   events     see Samples, and heading.js for the rest
 */

/**
 * One event's samples, by thread and then by time. All that tells them apart but their time is in their cell:
 *   cells    {<threads>, <stackSteps>, <lineStacks>, <waits>, <contexts>}
 *   samples  {<cells>, <gaps>, <first>, <second>}
 * A cell's stack is the last one's plus its step, modulo 2^32. A gap is the time since the thread's last sample, in
 * `step`s. The two measures are weight and count or, in a diff, the mean weight in an old and a new run. With
 * `hasDurations` a sample lasts for as long as its weight.
 */
class Samples {
    constructor(archive, event, threadCount) {
        Object.assign(this, event, {cells: archive.columns(event.cells), samples: archive.columns(event.samples)});
        let stack = 0;
        this.cells.stacks = this.cells.stackSteps.map(step => (stack += step));
        this.cellCount = this.cells.stacks.length;
        const {threads} = this.cells;
        const {cells, gaps, first} = this.samples;
        const times = new Float64Array(gaps.length);
        const threadWeights = new Float64Array(threadCount);
        for (let at = 0; at < times.length; ++at) {
            const thread = threads[cells[at]];
            times[at] = gaps[at] * event.step + (at > 0 && threads[cells[at - 1]] === thread ? times[at - 1] : 0);
            threadWeights[thread] += first[at];
        }
        Object.assign(this, {times, threadWeights});
    }

    /** Both measures of each cell that `passes` flags. Of a sample that lasts, the part inside the range counts. */
    sumByCell(passes, range) {
        const {from, until} = range || {from: 0, until: Infinity};
        const {times, hasDurations} = this;
        const {cells, first, second} = this.samples;
        const [firstSums, secondSums] = [0, 1].map(() => new Float64Array(this.cellCount));
        for (let at = 0; at < times.length; ++at) {
            const time = times[at];
            if (!passes[cells[at]] || time >= until) continue;
            let weight = first[at];
            if (hasDurations && range) {
                weight = Math.min(weight, (until - time) * 1000) - Math.max(from - time, 0) * 1000;
                if (weight <= 0) continue;
            } else if (time < from) {
                continue;
            }
            firstSums[cells[at]] += weight;
            secondSums[cells[at]] += second[at];
        }
        return [firstSums, secondSums];
    }
}

class Profile {
    constructor(archive) {
        const {data} = archive;
        const {isDiff, axis, codeKinds, waits, contexts} = data;
        Object.assign(this, {isDiff, axis, codeKinds, waits, contexts, byKey: null});
        this.grownWaits = new Map(data.grownWaits);
        this.functions = [...data.functions, ["[hidden]", "", "[unknown]", "unknown", -1]].map(
            ([label, fullName, image, kind, codeKind], id) => (
                {id, label, fullName: fullName || label, image, kind, codeKind, key: ""}));
        Profile.tellOverloadsApart(this.functions);
        this.cut = this.functions[data.cut];
        this.hidden = this.functions[data.functions.length];
        this.threads = data.threads.map(([pid, tid, name, program], id) => (
            {id, pid, tid, name: name || "unnamed", program}));
        this.events = data.events.map(event => new Samples(archive, event, this.threads.length));
        this.events.forEach((event, index) => {
            const isFirst = data.events.findIndex(({name}) => name === event.name) === index;
            event.key = isFirst ? event.name : `${event.name} ${index + 1}`;
        });
        this.stacks = Profile.readStacks(archive, data.stacks, this.functions);
        if (!data.source) return;
        const sites = [...data.source.sites, [this.hidden.id, 0, 0]].map(([owner, file, line], id) => (
            {id, owner, file, line}));
        this.source = {files: data.source.files, stacks: Profile.readStacks(archive, data.source.stacks, sites)};
    }

    static tellOverloadsApart(functions) {
        const firsts = new Map();
        const overloads = functions.flatMap(entry => {
            const key = `${entry.image}\n${entry.label}`;
            if (!firsts.has(key)) firsts.set(key, entry);
            return firsts.get(key).fullName === entry.fullName ? [] : [entry, firsts.get(key)];
        });
        // The arguments of a template can fill a page.
        for (const entry of overloads.filter(({fullName}) => fullName.length <= 100)) entry.label = entry.fullName;
    }

    static readStacks(archive, description, functions) {
        const {callerDistances, leaves} = archive.columns(description);
        return new Stacks(functions, callerDistances.map((distance, stack) => stack - distance), leaves);
    }

    /** FNV-1a. */
    static hash(text) {
        let hash = 0x811c9dc5;
        for (let at = 0; at < text.length; ++at) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
        return hash >>> 0;
    }

    /** A key comes from the name, so an address used on another recording finds the same function or none. */
    assignKeys() {
        if (this.byKey) return;
        this.byKey = new Map();
        for (const entry of this.functions) {
            entry.key = Profile.hash(`${entry.fullName}\n${entry.image}`).toString(36);
            while (this.byKey.has(entry.key)) entry.key += "_";
            this.byKey.set(entry.key, entry);
        }
    }

    keyOf(entry) {
        this.assignKeys();
        return entry.key;
    }

    functionFor(key) {
        this.assignKeys();
        return this.byKey.get(key);
    }

    /** A flag for each function. */
    marksFor(functions) {
        const marks = new Uint8Array(this.functions.length);
        for (const {id} of functions) marks[id] = 1;
        return marks;
    }
}
