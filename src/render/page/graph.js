/* exported Graph */
"use strict";

const ROW_HEIGHT = 18;
const NARROWEST = 1.5;
const LABEL_PADDING = 4;
/** Rows are laid out this far below the view, so that a very deep stack costs nothing until it is scrolled to. */
const ROWS_AHEAD = 200;
const COLOURS = ["ink", "faint", "python", "user", "kernel", "module", "unknown", "narrow", "match", "same", "slower",
    "faster"];

/** Draws a FrameTree from the top down, and lets the reader move about in it. */
class Graph {
    /** `listener` has onMove(frame) and onHover(frame, mouseEvent); the latter's frame may be null. */
    constructor(element, isDiff, listener) {
        Object.assign(this, {element, isDiff, listener, tree: null, zoomed: null, current: null, marks: null});
        this.canvas = element.querySelector("canvas");
        this.context = this.canvas.getContext("2d");
        this.canvas.addEventListener("mousemove", event => this.hover(this.frameAt(event), event));
        this.canvas.addEventListener("mouseleave", event => this.hover(null, event));
        this.canvas.addEventListener("click", event => this.zoom(this.frameAt(event)));
        element.addEventListener("keydown", event => this.press(event));
        for (const type of ["scroll", "focus", "blur"]) element.addEventListener(type, () => this.draw());
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
        new ResizeObserver(() => this.draw()).observe(element);
    }

    /** Stays zoomed in on the same calls, as far as the new tree has them. */
    show(tree) {
        const path = [];
        const isAlike = this.tree && this.tree.constructor === tree.constructor;
        for (let frame = this.zoomed; isAlike && frame.parent; frame = frame.parent) path.push(frame.function);
        let target = tree.root;
        for (const step of path.reverse()) {
            const next = tree.childrenOf(target).find(child => child.function === step);
            if (!next) break;
            target = next;
        }
        this.tree = tree;
        this.zoom(target);
    }

    /** `marks` has a flag for each function, or is null. */
    highlight(marks) {
        this.marks = marks;
        this.draw();
    }

    zoom(frame) {
        if (!frame) return;
        this.zoomed = frame;
        this.moveTo(frame, this.element.clientHeight / 2);
    }

    /** Scrolls so that the frame is in view, with `room` pixels below it. */
    moveTo(frame, room = ROW_HEIGHT) {
        if (!frame) return;
        this.current = frame;
        if (frame.depth < this.zoomed.depth) this.zoomed = frame;
        if (frame.weight * this.element.clientWidth < NARROWEST * this.zoomed.weight) this.zoomed = frame.parent;
        if (frame.weight * this.element.clientWidth < NARROWEST * this.zoomed.weight) this.zoomed = frame;
        const top = frame.depth * ROW_HEIGHT;
        const {scrollTop, clientHeight} = this.element;
        const wanted = Math.max(0, Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT + room - clientHeight)));
        this.layOut(wanted);
        this.element.scrollTop = wanted;
        this.draw();
        this.listener.onMove(frame);
    }

    /** Goes through the highlighted frames that are wide enough to be drawn, the widest first. */
    moveToNextMatch() {
        const matches = this.rows.slice(this.zoomed.depth).flat().map(box => box.frame);
        const ordered = matches.filter(frame => frame && this.isMarked(frame)).sort((a, b) => b.weight - a.weight);
        this.moveTo(ordered[(ordered.indexOf(this.current) + 1) % ordered.length]);
    }

    /** For a graph so shallow that most of its space would be blank. */
    shrinkToFit() {
        const leastRows = 12;
        const needed = Math.max(this.rows.length + 2, leastRows) * ROW_HEIGHT;
        if (needed < this.element.clientHeight) this.element.style.height = `${needed}px`;
    }

    press(event) {
        if (event.ctrlKey || event.altKey || event.metaKey) return;
        const actions = {
            ArrowUp: () => this.moveTo(this.current.parent),
            ArrowDown: () => this.moveTo(this.tree.childrenOf(this.current)[0]),
            ArrowLeft: () => this.moveSideways(-1),
            ArrowRight: () => this.moveSideways(1),
            Enter: () => this.zoom(this.current),
            Backspace: () => this.zoom(this.zoomed.parent),
        };
        if (!actions[event.key]) return;
        event.preventDefault();
        actions[event.key]();
    }

    /** Siblings come first, even those too narrow to draw, so that every frame can be reached. */
    moveSideways(step) {
        const neighbour = frames => frames[frames.indexOf(this.current) + step];
        const sibling = this.current.parent && neighbour(this.tree.childrenOf(this.current.parent));
        if (sibling && this.current === this.zoomed) {
            this.zoom(sibling);
        } else {
            const row = this.rows[this.current.depth] || [];
            this.moveTo(sibling || neighbour(row.map(box => box.frame).filter(Boolean)));
        }
    }

    hover(frame, event) {
        this.canvas.style.cursor = frame ? "pointer" : "";
        this.listener.onHover(frame, event);
    }

    frameAt({offsetX, offsetY}) {
        const row = this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT)] || [];
        const box = row.find(({left, width}) => offsetX >= left && offsetX < left + width);
        return box ? box.frame : null;
    }

    isMarked(frame) {
        return Boolean(this.marks && frame.function && this.marks[frame.function.id]);
    }

    /** A box without a frame stands for siblings that are too narrow to draw. */
    layOut(scrollTop) {
        const {clientWidth, clientHeight} = this.element;
        this.rows = [];
        for (let frame = this.zoomed; frame; frame = frame.parent) {
            this.rows.push([{frame, left: 0, width: clientWidth}]);
        }
        this.rows.reverse();
        const lastRow = Math.max((scrollTop + clientHeight) / ROW_HEIGHT, this.current.depth) + ROWS_AHEAD;
        while (this.rows.length < lastRow) {
            const row = this.rowBelow(this.rows[this.rows.length - 1], clientWidth / this.zoomed.weight);
            if (row.length === 0) break;
            this.rows.push(row);
        }
        this.canvas.parentElement.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, clientHeight)}px`;
        this.canvas.style.width = `${clientWidth}px`;
        this.canvas.style.height = `${clientHeight}px`;
    }

    rowBelow(parents, scale) {
        const row = [];
        for (const parent of parents.filter(box => box.frame)) {
            let left = parent.left;
            const rest = {frame: null, width: 0, isMarked: false};
            for (const frame of this.tree.childrenOf(parent.frame)) {
                const width = frame.weight * scale;
                if (width >= NARROWEST) {
                    row.push({frame, left, width});
                    left += width;
                } else {
                    rest.width += width;
                    rest.isMarked = rest.isMarked || this.isMarked(frame);
                }
            }
            if (rest.width > 0) row.push({...rest, left});
        }
        return row;
    }

    draw() {
        const {canvas, context, element} = this;
        this.layOut(element.scrollTop);
        canvas.width = Math.round(element.clientWidth * devicePixelRatio);
        canvas.height = Math.round(element.clientHeight * devicePixelRatio);
        context.scale(devicePixelRatio, devicePixelRatio);
        const style = getComputedStyle(canvas);
        this.colours = Object.fromEntries(COLOURS.map(name => [name, style.getPropertyValue(`--${name}`)]));
        context.font = `${style.fontSize} ${style.fontFamily}`;
        this.columnWidth = context.measureText("m").width;
        const scrollTop = Math.round(element.scrollTop);
        const firstRow = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT));
        this.rows.slice(firstRow, firstRow + element.clientHeight / ROW_HEIGHT + 2).forEach((row, index) => {
            for (const box of row) this.drawBox(box, (firstRow + index) * ROW_HEIGHT - scrollTop);
        });
    }

    drawBox({frame, left, width, isMarked}, top) {
        const {context, colours} = this;
        const inner = width - Math.min(1, width / 4);
        const fill = (colour, opacity, height = ROW_HEIGHT - 1) => {
            context.fillStyle = colours[colour];
            context.globalAlpha = opacity;
            context.fillRect(left, top + ROW_HEIGHT - 1 - height, inner, height);
        };
        if (!frame) {
            fill(isMarked ? "match" : "narrow", 1);
            return;
        }
        const recedes = frame.depth < this.zoomed.depth || this.marks !== null;
        const opacity = recedes ? 0.4 : 1;
        const kind = frame.function ? frame.function.kind : "unknown";
        if (this.isMarked(frame)) {
            fill("match", 1);
        } else if (this.isDiff) {
            fill("same", opacity);
            fill(frame.measures[1] > frame.measures[0] ? "slower" : "faster", opacity * this.strengthOfChange(frame));
            fill(kind, opacity, 2);
        } else {
            // Neighbours differ a little, so that they don't run together.
            fill(kind, opacity * (1 - 0.16 * (frame.function ? frame.function.id % 3 : 0)));
        }
        context.globalAlpha = 1;
        context.fillStyle = recedes && !this.isMarked(frame) ? colours.faint : colours.ink;
        this.drawLabel(frame.function ? frame.function.label : "all", left, top, width);
        if (frame === this.current && document.activeElement === this.element) {
            Object.assign(context, {strokeStyle: colours.ink, lineWidth: 2});
            context.strokeRect(left + 1, top + 1, Math.max(inner - 2, 1), ROW_HEIGHT - 3);
        }
    }

    /** From 0 to 1. A change must be large both for the frame and for the whole, or noise would be loudest. */
    strengthOfChange({measures: [before, after]}) {
        const [loudInFrame, loudInWhole] = [0.4, 0.05];
        const difference = Math.abs(after - before);
        if (difference === 0) return 0;
        const inFrame = difference / Math.max(before, after) / loudInFrame;
        const inWhole = difference / Math.max(...this.tree.root.measures) / loudInWhole;
        return Math.sqrt(Math.min(inFrame, 1) * Math.min(inWhole, 1));
    }

    drawLabel(label, left, top, width) {
        const room = width - 2 * LABEL_PADDING;
        const columns = Math.floor(room / this.columnWidth);
        if (columns < 3) return;
        const text = label.length <= columns ? label : `${label.slice(0, columns - 1)}…`;
        this.context.fillText(text, left + LABEL_PADDING, top + ROW_HEIGHT - 6, room);
    }
}
