/* global Pairs */
/* exported CalleeTree, CallerTree */
"use strict";

/**
 * The frames of a graph, made only when they come into view. A frame has its function (null at the root), both
 * `measures`, and a `weight`, which is the measure that decides its width. A `part` is a frame that stands for a run
 * of its parent's children.
 *
 * Each kind of tree has these too, in which `marks` has a flag for each function:
 *   stacksIn(frame)          a flag for each stack whose cost is in the frame
 *   weigherFor(marks)        a function that gives how much of a frame has a mark in it or beneath it
 *   matches(marks, frame)    the marked frames in it or beneath it, the heaviest first, each with a `path()`
 */
class FrameTree {
    constructor(stacks, costs, widthMeasure) {
        Object.assign(this, {stacks, costs, widthMeasure});
    }

    /** `source` is whatever the kind of tree needs to find the frame's stacks. */
    createFrame(parent, functionId, measures, source) {
        return {
            parent,
            depth: parent ? parent.depth + 1 : 0,
            function: functionId === null ? null : this.stacks.functions[functionId],
            measures,
            weight: measures[this.widthMeasure],
            source,
            children: null,
            part: null,
        };
    }

    createRoot(source) {
        return this.createFrame(null, null, this.costs.map(costs => costs.whole), source);
    }

    /** It has its parent's depth, since the children that it stands for keep theirs. */
    createPart(parent, from, until) {
        const children = this.childrenOf(parent).slice(from, until);
        const measures = [0, 1].map(measure => children.reduce((sum, child) => sum + child.measures[measure], 0));
        return {...this.createFrame(parent, null, measures, null), depth: parent.depth, children, part: {from, until}};
    }

    /** Heaviest first. */
    childrenOf(frame) {
        if (!frame.children) {
            frame.children = this.findChildren(frame).filter(child => child.weight > 0);
            frame.children.sort((a, b) => b.weight - a.weight || a.function.id - b.function.id);
        }
        return frame.children;
    }

    /** `path` has the function of each frame below the root. */
    frameAt(path) {
        return path.reduce((frame, id) => this.childrenOf(frame).find(child => child.function.id === id), this.root);
    }
}

/** From the roots of the stacks inwards. A frame's source is its stack. */
class CalleeTree extends FrameTree {
    constructor(stacks, costs, widthMeasure) {
        super(stacks, costs, widthMeasure);
        this.root = this.createRoot(0);
    }

    findChildren(frame) {
        const {firstCallee, nextSibling, leaves} = this.stacks;
        const [first, second] = this.costs.map(costs => costs.total);
        const children = [];
        for (let stack = firstCallee[frame.source]; stack !== 0; stack = nextSibling[stack]) {
            children.push(this.createFrame(frame, leaves[stack], [first[stack], second[stack]], stack));
        }
        return children;
    }

    stacksIn(frame) {
        const {callers, count} = this.stacks;
        const flags = new Uint8Array(count);
        for (const {source} of frame.part ? frame.children : [frame]) flags[source] = 1;
        for (let stack = 1; stack < count; ++stack) flags[stack] |= flags[callers[stack]];
        return flags;
    }

    weigherFor(marks) {
        const {callers, leaves, count} = this.stacks;
        const {total} = this.costs[this.widthMeasure];
        const marked = new Float64Array(count);
        for (let stack = count - 1; stack > 0; --stack) {
            if (marks[leaves[stack]]) marked[stack] = total[stack];
            marked[callers[stack]] += marked[stack];
        }
        return frame => marked[frame.source];
    }

    /** A function that calls itself is one match. */
    matches(marks, frame) {
        const {callers, leaves, count} = this.stacks;
        const {total} = this.costs[this.widthMeasure];
        const isInside = this.stacksIn(frame);
        const pathTo = innermost => () => {
            const path = [];
            for (let stack = innermost; stack !== 0; stack = callers[stack]) path.push(leaves[stack]);
            return path.reverse();
        };
        const found = [];
        for (let stack = 1; stack < count; ++stack) {
            if (!marks[leaves[stack]] || !isInside[stack] || total[stack] === 0) continue;
            const caller = callers[stack];
            if (caller !== 0 && isInside[caller] && leaves[caller] === leaves[stack]) continue;
            found.push({weight: total[stack], path: pathTo(stack)});
        }
        return found.sort((a, b) => b.weight - a.weight);
    }
}

/**
 * From the innermost frames outwards, but with groups still on top. A frame's source is a stretch of `order`, which
 * lists the sampled stacks, and `reached` has for each of them the stack whose leaf is the deepest frame made so far.
 */
class CallerTree extends FrameTree {
    constructor(stacks, costs, widthMeasure) {
        super(stacks, costs, widthMeasure);
        const {callers, leaves, functions, count} = stacks;
        const sampled = [];
        /** The stack that is only the group, or 0. */
        this.groups = new Uint32Array(count);
        for (let stack = 1; stack < count; ++stack) {
            if (costs[0].self[stack] > 0 || costs[1].self[stack] > 0) sampled.push(stack);
            const isGroup = callers[stack] === 0 && functions[leaves[stack]].kind === "group";
            this.groups[stack] = isGroup ? stack : this.groups[callers[stack]];
        }
        this.order = new Uint32Array(sampled);
        this.reached = new Uint32Array(count);
        this.root = this.createRoot(this.order);
    }

    /** 0 at the end. */
    stepFrom(reached, sampled) {
        const group = this.groups[sampled];
        if (reached === group) return sampled;
        if (reached === 0) return group;
        const caller = this.stacks.callers[reached];
        return caller === group ? 0 : caller;
    }

    findChildren(frame) {
        const byFunction = new Map();
        const ended = [];
        for (const sampled of frame.source) {
            const next = this.stepFrom(this.reached[sampled], sampled);
            const id = this.stacks.leaves[next];
            if (next !== 0 && !byFunction.has(id)) byFunction.set(id, []);
            (next === 0 ? ended : byFunction.get(id)).push(sampled);
            this.reached[sampled] = next;
        }
        frame.source.set(ended);
        let end = ended.length;
        return Array.from(byFunction, ([id, members]) => {
            frame.source.set(members, end);
            end += members.length;
            const measures = this.costs.map(({self}) => members.reduce((sum, sampled) => sum + self[sampled], 0));
            return this.createFrame(frame, id, measures, frame.source.subarray(end - members.length, end));
        });
    }

    stacksIn(frame) {
        const flags = new Uint8Array(this.stacks.count);
        for (const {source} of frame.part ? frame.children : [frame]) {
            for (const sampled of source) flags[sampled] = 1;
        }
        return flags;
    }

    /** The depth in this tree of the frame that `caller` gives the sampled stack. */
    depthOf(caller, sampled) {
        const {depths} = this.stacks;
        return depths[sampled] - depths[caller] + (this.groups[sampled] === 0 ? 1 : 2);
    }

    weigherFor(marks) {
        const {callers, leaves, count} = this.stacks;
        const {self} = this.costs[this.widthMeasure];
        const outermost = new Uint32Array(count);
        for (let stack = 1; stack < count; ++stack) {
            outermost[stack] = outermost[callers[stack]] || (marks[leaves[stack]] ? stack : 0);
        }
        const reach = sampled => (outermost[sampled] === 0 ? 0 : this.depthOf(outermost[sampled], sampled));
        return ({source, depth}) => source.reduce((sum, stack) => sum + (reach(stack) >= depth ? self[stack] : 0), 0);
    }

    /** Only the first mark on each way down: to make every frame would take as long as all the stacks are together. */
    matches(marks, frame) {
        const {callers, leaves, count} = this.stacks;
        const {self} = this.costs[this.widthMeasure];
        const isInside = this.stacksIn(frame);
        const paths = new Pairs();
        const [innermost, pathOf] = [new Uint32Array(count), new Uint32Array(count)];
        const pathTo = (mark, sampled) => () => {
            const path = this.groups[sampled] === 0 ? [] : [leaves[this.groups[sampled]]];
            for (let stack = sampled; stack !== callers[mark]; stack = callers[stack]) path.push(leaves[stack]);
            return path;
        };
        const found = new Map();
        for (let stack = 1; stack < count; ++stack) {
            innermost[stack] = marks[leaves[stack]] ? stack : innermost[callers[stack]];
            if (innermost[stack] === 0) continue;
            const before = innermost[stack] === stack ? paths.numberOf(0, this.groups[stack]) : pathOf[callers[stack]];
            pathOf[stack] = paths.numberOf(before, leaves[stack]);
            if (!isInside[stack] || self[stack] === 0) continue;
            let [mark, key] = [innermost[stack], pathOf[stack]];
            // A mark above the frame doesn't count, but a later one does.
            while (mark !== 0 && this.depthOf(mark, stack) < frame.depth) mark = innermost[callers[mark]];
            if (mark === 0) continue;
            if (mark !== innermost[stack]) key = pathTo(mark, stack)().join();
            if (!found.has(key)) found.set(key, {weight: 0, path: pathTo(mark, stack)});
            found.get(key).weight += self[stack];
        }
        return [...found.values()].sort((a, b) => b.weight - a.weight);
    }
}
