/* global Figures, prepareCanvas */
/* exported Painter, ROW_HEIGHT */
"use strict";

const ROW_HEIGHT = 18;
const LABEL_PADDING = 4;

/** Paints the boxes of a Layout, for one refresh of the graph's canvas. */
class Painter {
    /** `weighMarked` is from the tree's weigherFor(), or null without marks. */
    constructor(canvas, height, {tree, marks, selection}, layout, weighMarked) {
        Object.assign(this, prepareCanvas(canvas, layout.width, height), {tree, marks, layout, weighMarked});
        this.isComparison = selection.isComparison;
        this.columnWidth = this.context.measureText("m").width;
    }

    paint(box, top) {
        Object.assign(this, {box, top, inner: box.width - Math.min(1, box.width / 4)});
        const ink = box.frame.part ? this.paintBar(box.frame) : this.paintFrame(box.frame);
        this.context.globalAlpha = 1;
        this.context.fillStyle = this.colour(ink);
        this.write(Figures.nameOf(box.frame));
    }

    /** Around the box that was painted last. */
    outline() {
        Object.assign(this.context, {strokeStyle: this.colour("ink"), lineWidth: 2});
        this.context.strokeRect(this.box.left + 1, this.top + 1, Math.max(this.inner - 2, 1), ROW_HEIGHT - 3);
    }

    fill(colour, opacity, width = this.inner, height = ROW_HEIGHT - 1) {
        this.context.fillStyle = this.colour(colour);
        this.context.globalAlpha = opacity;
        this.context.fillRect(this.box.left, this.top + ROW_HEIGHT - 1 - height, width, height);
    }

    /** Just as much of it is marked as of the frames in it and beneath them. These two return the ink for the name. */
    paintBar(part) {
        this.fill("narrow", 1);
        if (this.weighMarked) {
            const marked = part.children.reduce((sum, child) => sum + this.weighMarked(child), 0);
            this.fill("match", 1, marked * this.layout.scale);
        }
        return "faint";
    }

    paintFrame(frame) {
        const {id, kind} = frame.function || {kind: "group"};
        if (this.marks && this.marks[id]) {
            this.fill("match", 1);
            return "ink";
        }
        const {lens} = this.layout;
        const recedes = Boolean(this.marks) || frame.depth < lens.depth + (lens.part ? 1 : 0);
        const opacity = recedes ? 0.4 : 1;
        if (this.isComparison) {
            const [before, after] = frame.measures;
            this.fill("same", opacity);
            this.fill(after > before ? "slower" : "faster", opacity * this.strengthOfChange(before, after));
            this.fill(kind, opacity, this.inner, 2);
        } else {
            // Neighbours differ a little, so that they don't run together.
            this.fill(kind, opacity * (1 - 0.16 * (kind === "group" ? 0 : id % 3)));
        }
        return recedes ? "faint" : "ink";
    }

    /** From 0 to 1. A change must be large both for the frame and for the whole, or noise would be loudest. */
    strengthOfChange(before, after) {
        const [loudInFrame, loudInWhole] = [0.4, 0.05];
        const difference = Math.abs(after - before);
        if (difference === 0) return 0;
        const inFrame = difference / Math.max(before, after) / loudInFrame;
        const inWhole = difference / Math.max(...this.tree.root.measures) / loudInWhole;
        return Math.sqrt(Math.min(inFrame, 1) * Math.min(inWhole, 1));
    }

    write(label) {
        const room = this.box.width - 2 * LABEL_PADDING;
        const columns = Math.floor(room / this.columnWidth);
        if (columns < 3) return;
        const text = label.length <= columns ? label : `${label.slice(0, columns - 1)}…`;
        this.context.fillText(text, this.box.left + LABEL_PADDING, this.top + ROW_HEIGHT - 6, room);
    }
}
