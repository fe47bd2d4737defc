/* exported Layout */
"use strict";

/** In pixels. Narrower frames go together into a bar. */
const NARROWEST = 1.5;

/**
 * Where the frames go when one, the `lens`, fills the width. Each row is a list of boxes: {frame, left, width}. Rows
 * are made on demand, so that a very deep stack costs nothing until it is scrolled to.
 */
class Layout {
    constructor(tree, lens, width) {
        Object.assign(this, {tree, lens, width, rows: [], scale: width / lens.weight});
        for (let frame = lens.part ? lens.parent : lens; frame; frame = frame.parent) {
            this.rows.push([{frame, left: 0, width}]);
        }
        this.rows.reverse();
        this.next = this.boxesIn({frame: lens, left: 0});
    }

    extendTo(rowCount) {
        while (this.rows.length < rowCount && this.next.length > 0) {
            this.rows.push(this.next);
            this.next = this.next.flatMap(box => (box.frame.part ? [] : this.boxesIn(box)));
        }
    }

    boxesIn({frame, left}) {
        const children = this.tree.childrenOf(frame);
        const [parent, offset] = frame.part ? [frame.parent, frame.part.from] : [frame, 0];
        // A bar that was zoomed to is split, or frames that are all alike could never be reached.
        const widestBar = frame.part ? this.width / 10 : Infinity;
        const boxes = [];
        for (let from = 0, edge = left; from < children.length;) {
            let width = children[from].weight * this.scale;
            let until = from + 1;
            const isNarrow = width < NARROWEST;
            for (; isNarrow && until < children.length && width < widestBar; ++until) {
                width += children[until].weight * this.scale;
            }
            const shown = isNarrow ? this.tree.createPart(parent, offset + from, offset + until) : children[from];
            boxes.push({frame: shown, left: edge, width});
            edge += width;
            from = until;
        }
        return boxes;
    }

    frameAt(x, row) {
        const box = (this.rows[row] || []).find(({left, width}) => x >= left && x < left + width);
        return box ? box.frame : null;
    }

    draws(frame) {
        this.extendTo(frame.depth + 1);
        return (this.rows[frame.depth] || []).some(box => box.frame === frame);
    }

    /** The outermost lens, from `zoomed` inwards, under which the frame is wide enough for its name. */
    static lensFor(frame, zoomed, width) {
        const readable = Math.min(120, width / 3);
        const fits = lens => frame.weight * width >= readable * lens.weight;
        if (fits(zoomed)) return zoomed;
        let lens = frame;
        while (lens.depth > zoomed.depth + 1 && fits(lens.parent)) lens = lens.parent;
        return lens;
    }
}
