/* exported Stacks, Costs */
"use strict";

/*
 * The page's data:
 *   functions        [label, full name or "", image, kind] for each function
 *   leaves           the innermost function of each stack; stack 0 is the root and has none
 *   callerDistances  how far before each stack that of its caller is
 *   events           {name, unit, threads: [{name, tid, costs}]}
 * `costs` is a flat list of triples: a stack and its two measures. These are its weight and its samples or, where
 * `isDiff` is set, its mean weight in an old and in a new run.
 *
 * Stacks can be thousands of frames deep, so nothing that walks them recurses.
 */
class Stacks {
    constructor(data) {
        this.functions = data.functions.map(([label, fullName, image, kind], id) => (
            {id, label, fullName: fullName || label, image, kind}));
        this.count = data.leaves.length;
        this.leaves = Uint32Array.from(data.leaves);
        this.callers = Uint32Array.from(data.callerDistances).map((distance, stack) => stack - distance);
        // In both, 0 stands for none.
        this.firstCallee = new Uint32Array(this.count);
        this.nextSibling = new Uint32Array(this.count);
        for (let stack = this.count - 1; stack > 0; --stack) {
            this.nextSibling[stack] = this.firstCallee[this.callers[stack]];
            this.firstCallee[this.callers[stack]] = stack;
        }
        this.isOutermost = this.findOutermost();
    }

    /** Marks the stacks whose innermost function isn't also among its callers. */
    findOutermost() {
        const isOutermost = new Uint8Array(this.count);
        const openCalls = new Uint32Array(this.functions.length);
        for (let stack = this.firstCallee[0]; stack !== 0;) {
            isOutermost[stack] = openCalls[this.leaves[stack]]++ === 0;
            let next = this.firstCallee[stack];
            for (; next === 0 && stack !== 0; stack = this.callers[stack]) {
                --openCalls[this.leaves[stack]];
                next = this.nextSibling[stack];
            }
            stack = next;
        }
        return isOutermost;
    }
}

/** One measure of some threads, summed by stack and by function. */
class Costs {
    constructor(stacks, threads, measure) {
        this.stacks = stacks;
        this.self = new Float64Array(stacks.count);
        for (const {costs} of threads) {
            for (let at = 0; at < costs.length; at += 3) this.self[costs[at]] += costs[at + 1 + measure];
        }
        this.total = this.self.slice();
        this.functionSelf = new Float64Array(stacks.functions.length);
        this.functionTotal = new Float64Array(stacks.functions.length);
        for (let stack = stacks.count - 1; stack > 0; --stack) {
            this.total[stacks.callers[stack]] += this.total[stack];
            this.functionSelf[stacks.leaves[stack]] += this.self[stack];
            if (stacks.isOutermost[stack]) this.functionTotal[stacks.leaves[stack]] += this.total[stack];
        }
        this.whole = this.total[0];
    }

    /** The cost of the stacks that hold a marked function. Each counts once, however many it holds. */
    through(marks) {
        const {count, callers, leaves} = this.stacks;
        const holdsMark = new Uint8Array(count);
        let sum = 0;
        for (let stack = 1; stack < count; ++stack) {
            holdsMark[stack] = holdsMark[callers[stack]] | marks[leaves[stack]];
            if (holdsMark[stack]) sum += this.self[stack];
        }
        return sum;
    }

    /** The cost of the stacks that `other` doesn't have. */
    absentFrom(other) {
        return this.self.reduce((sum, cost, stack) => (other.total[stack] === 0 ? sum + cost : sum), 0);
    }
}
