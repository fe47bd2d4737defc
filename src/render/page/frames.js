/* exported CalleeTree, CallerTree */
"use strict";

/**
 * The frames of a graph, made only when they come into view. A frame has its function (null at the root), both
 * `measures`, and a `weight`, which is the measure that decides its width.
 */
class FrameTree {
    constructor(stacks, costs, widthMeasure) {
        Object.assign(this, {stacks, costs, widthMeasure});
    }

    /** `source` is whatever findChildren() needs. */
    createFrame(parent, functionId, measures, source) {
        return {
            parent,
            depth: parent ? parent.depth + 1 : 0,
            function: parent ? this.stacks.functions[functionId] : null,
            measures,
            weight: measures[this.widthMeasure],
            source,
            children: null,
        };
    }

    createRoot(source) {
        return this.createFrame(null, 0, this.costs.map(costs => costs.whole), source);
    }

    /** Heaviest first. */
    childrenOf(frame) {
        if (!frame.children) {
            frame.children = this.findChildren(frame).filter(child => child.weight > 0);
            frame.children.sort((a, b) => b.weight - a.weight || a.function.id - b.function.id);
            frame.source = null;
        }
        return frame.children;
    }
}

/** From the roots of the stacks inwards. */
class CalleeTree extends FrameTree {
    constructor(stacks, costs, widthMeasure) {
        super(stacks, costs, widthMeasure);
        this.root = this.createRoot(0);
    }

    findChildren(frame) {
        const {firstCallee, nextSibling, leaves} = this.stacks;
        const children = [];
        for (let stack = firstCallee[frame.source]; stack !== 0; stack = nextSibling[stack]) {
            children.push(this.createFrame(frame, leaves[stack], this.costs.map(costs => costs.total[stack]), stack));
        }
        return children;
    }
}

/** From the innermost frames outwards. A frame's source pairs each sampled stack with what is left of it. */
class CallerTree extends FrameTree {
    constructor(stacks, costs, widthMeasure) {
        super(stacks, costs, widthMeasure);
        const pairs = [];
        for (let stack = 1; stack < stacks.count; ++stack) {
            if (costs[0].self[stack] > 0 || costs[1].self[stack] > 0) pairs.push(stack, stack);
        }
        this.root = this.createRoot(pairs);
    }

    findChildren(frame) {
        const {callers, leaves} = this.stacks;
        const groups = new Map();
        for (let at = 0; at < frame.source.length; at += 2) {
            const sampled = frame.source[at];
            const rest = frame.source[at + 1];
            let group = groups.get(leaves[rest]);
            if (!group) {
                group = {measures: [0, 0], pairs: []};
                groups.set(leaves[rest], group);
            }
            group.measures[0] += this.costs[0].self[sampled];
            group.measures[1] += this.costs[1].self[sampled];
            if (callers[rest] !== 0) group.pairs.push(sampled, callers[rest]);
        }
        return Array.from(groups, ([id, group]) => this.createFrame(frame, id, group.measures, group.pairs));
    }
}
