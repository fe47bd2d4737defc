/* global Pairs */
/* exported Costs, Stacks */
"use strict";

/**
 * Each stack is its caller's stack, which comes before it, and a leaf: a position in `functions`, or for the stacks of
 * source lines in their sites. Stack 0 is the root. They can be thousands deep, so nothing that walks them recurses.
 */
class Stacks {
    constructor(functions, callers, leaves) {
        Object.assign(this, {functions, callers, leaves, count: leaves.length});
        // In both, 0 stands for none.
        this.firstCallee = new Uint32Array(this.count);
        this.nextSibling = new Uint32Array(this.count);
        for (let stack = this.count - 1; stack > 0; --stack) {
            this.nextSibling[stack] = this.firstCallee[callers[stack]];
            this.firstCallee[callers[stack]] = stack;
        }
        this.depths = new Uint32Array(this.count);
        for (let stack = 1; stack < this.count; ++stack) this.depths[stack] = this.depths[callers[stack]] + 1;
        this.isOutermost = this.outermostBy(leaves, functions.length);
    }

    /** Flags the stacks whose key isn't also that of one of their callers, so that recursion can count once. */
    outermostBy(keys, keyCount) {
        const {callers, firstCallee, nextSibling} = this;
        const isOutermost = new Uint8Array(this.count);
        const open = new Uint32Array(keyCount);
        for (let stack = firstCallee[0]; stack !== 0;) {
            isOutermost[stack] = open[keys[stack]]++ === 0 ? 1 : 0;
            let next = firstCallee[stack];
            for (; next === 0 && stack !== 0; stack = callers[stack]) {
                --open[keys[stack]];
                next = nextSibling[stack];
            }
            stack = next;
        }
        return isOutermost;
    }

    /** Flags the stacks that hold a marked function. */
    holding(marks) {
        const {callers, leaves, count} = this;
        const holds = new Uint8Array(count);
        for (let stack = 1; stack < count; ++stack) holds[stack] = holds[callers[stack]] | marks[leaves[stack]];
        return holds;
    }

    /**
     * Makes the `listed` stacks anew, without the functions that `hidden` flags, and each beneath its entry in `tops`
     * unless that is absent or -1. One that loses all its frames gets `standIn`. Returns them, and the list in them.
     */
    rearrange(listed, {functions = this.functions, hidden, standIn, tops}) {
        const {callers, leaves} = this;
        const pairs = new Pairs();
        const made = new Uint32Array(this.count);
        const madeBeneath = new Int32Array(this.count).fill(-1);
        const missing = [];
        const relisted = listed.map((old, index) => {
            const top = tops && tops[index] >= 0 ? pairs.numberOf(0, tops[index]) : 0;
            let known = old;
            for (; known !== 0 && madeBeneath[known] !== top; known = callers[known]) missing.push(known);
            let stack = known === 0 ? top : made[known];
            while (missing.length > 0) {
                const next = missing.pop();
                if (!hidden[leaves[next]]) stack = pairs.numberOf(stack, leaves[next]);
                made[next] = stack;
                madeBeneath[next] = top;
            }
            return stack === top ? pairs.numberOf(top, standIn) : stack;
        });
        return [new Stacks(functions, new Uint32Array(pairs.firsts), new Uint32Array(pairs.seconds)), relisted];
    }
}

/** One measure, summed by stack and by function. */
class Costs {
    static of(stacks, listed, amounts) {
        const self = new Float64Array(stacks.count);
        for (let index = 0; index < listed.length; ++index) self[listed[index]] += amounts[index];
        return new Costs(stacks, self);
    }

    constructor(stacks, self) {
        const {callers, leaves, isOutermost} = stacks;
        const total = self.slice();
        const functionSelf = new Float64Array(stacks.functions.length);
        const functionTotal = new Float64Array(stacks.functions.length);
        for (let stack = stacks.count - 1; stack > 0; --stack) {
            total[callers[stack]] += total[stack];
            functionSelf[leaves[stack]] += self[stack];
            if (isOutermost[stack]) functionTotal[leaves[stack]] += total[stack];
        }
        Object.assign(this, {stacks, self, total, functionSelf, functionTotal, whole: total[0]});
    }

    /** `flags` has one for each stack. */
    only(flags) {
        return new Costs(this.stacks, this.self.map((cost, stack) => cost * flags[stack]));
    }

    sumOf(flags) {
        return this.self.reduce((sum, cost, stack) => sum + cost * flags[stack], 0);
    }

    /** The cost of the stacks that `other` doesn't have. */
    absentFrom(other) {
        return this.self.reduce((sum, cost, stack) => (other.total[stack] === 0 ? sum + cost : sum), 0);
    }
}
