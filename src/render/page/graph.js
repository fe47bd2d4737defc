/* global Keeper, Layout, Painter, ROW_HEIGHT, onRedraw, showTooltip */
/* exported Graph */
"use strict";

/** Rows are laid out this far below the view, so that the scroll bar is true of all but very deep stacks. */
const ROWS_AHEAD = 200;

/**
 * Shows a scene's tree from the top down, and lets the reader move about in it. The `lens` is the frame that fills the
 * width: the scene's zoom, or one inside it while the `current` frame would otherwise be too thin to see.
 */
class Graph {
    /** `listener` has onZoom(frame), onMove(frame), and linesFor(frame) for a tooltip. */
    constructor(element, listener) {
        Object.assign(this, {element, listener, canvas: element.querySelector("canvas"), keeper: new Keeper()});
        this.canvas.addEventListener("mousemove", event => {
            const frame = this.frameAt(event);
            this.canvas.style.cursor = frame ? "pointer" : "";
            showTooltip(frame ? listener.linesFor(frame) : [], event);
        });
        this.canvas.addEventListener("mouseleave", () => showTooltip());
        // The second click of a double one would land on whatever the first has brought there.
        this.canvas.addEventListener("click", event => event.detail <= 1 && this.zoom(this.frameAt(event)));
        element.addEventListener("keydown", event => this.press(event));
        for (const type of ["scroll", "focus", "blur"]) element.addEventListener(type, () => this.draw());
        onRedraw(element, () => this.draw());
    }

    show(scene) {
        const old = this.scene || {};
        this.scene = scene;
        if (scene.profile !== old.profile) this.shrinkToFit(scene.profile.stacks);
        if (scene.zoomed === old.zoomed && scene.match === old.match) {
            this.refresh();
        } else {
            this.settleOn(scene.match || scene.zoomed);
        }
    }

    get layout() {
        const {scene: {tree}, lens, element: {clientWidth}} = this;
        return this.keeper.keep("layout", [lens, clientWidth], () => new Layout(tree, lens, clientWidth));
    }

    settleOn(frame) {
        this.lens = Layout.lensFor(frame, this.scene.zoomed, this.element.clientWidth);
        this.moveTo(frame, this.element.clientHeight / 2);
    }

    zoom(frame) {
        if (!frame) return;
        this.listener.onZoom(frame);
        this.settleOn(this.scene.zoomed);
    }

    /** Scrolls so that the frame is in view, with `room` pixels below it. */
    moveTo(frame, room = ROW_HEIGHT) {
        if (!frame) return;
        const {scene: {zoomed}, element} = this;
        this.current = frame;
        if (frame !== this.lens && (frame.depth <= this.lens.depth || !this.layout.draws(frame))) {
            this.lens = Layout.lensFor(frame, zoomed, element.clientWidth);
        }
        const top = frame.depth * ROW_HEIGHT;
        const wanted = Math.min(top, Math.max(element.scrollTop, top + ROW_HEIGHT + room - element.clientHeight));
        this.extendTo(wanted);
        element.scrollTop = wanted;
        this.refresh();
    }

    refresh() {
        this.draw();
        showTooltip();
        this.listener.onMove(this.current);
    }

    /** With shallow stacks most of its space would be blank. */
    shrinkToFit({depths}) {
        const [leastRows, spareRows] = [12, 3];
        const rows = depths.reduce((most, depth) => Math.max(most, depth + spareRows), leastRows);
        this.element.style.setProperty("--needed", `${rows * ROW_HEIGHT}px`);
    }

    press(event) {
        if (event.ctrlKey || event.altKey || event.metaKey) return;
        const {current, scene: {tree, zoomed}} = this;
        const actions = {
            ArrowUp: () => this.moveUp(),
            ArrowDown: () => this.moveTo(tree.childrenOf(current)[0]),
            ArrowLeft: () => this.moveSideways(-1),
            ArrowRight: () => this.moveSideways(1),
            Enter: () => this.zoom(current),
            Backspace: () => this.zoom(this.lens.parent || zoomed),
        };
        if (!actions[event.key]) return;
        event.preventDefault();
        actions[event.key]();
    }

    moveUp() {
        const {current, scene: {zoomed}} = this;
        if (current === zoomed) {
            this.zoom(current.parent);
        } else {
            this.moveTo(current.depth === zoomed.depth + 1 ? zoomed : current.parent);
        }
    }

    /** Siblings come first, even those too narrow to draw, so that every frame can be reached. */
    moveSideways(step) {
        const {current, scene: {tree, zoomed}} = this;
        if (!current.function) return;
        const neighbour = frames => frames[frames.indexOf(current) + step];
        const sibling = neighbour(tree.childrenOf(current.depth === zoomed.depth + 1 ? zoomed : current.parent));
        if (current === zoomed) {
            this.zoom(sibling);
        } else {
            const row = this.layout.rows[current.depth].map(box => box.frame).filter(frame => !frame.part);
            this.moveTo(sibling || neighbour(row));
        }
    }

    frameAt({offsetX, offsetY}) {
        return this.layout.frameAt(offsetX, Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT));
    }

    extendTo(scrollTop) {
        const {layout, element: {clientHeight}} = this;
        layout.extendTo((scrollTop + clientHeight) / ROW_HEIGHT + ROWS_AHEAD);
        this.canvas.parentElement.style.height = `${Math.max(layout.rows.length * ROW_HEIGHT, clientHeight)}px`;
    }

    draw() {
        const {scene, element} = this;
        if (!scene) return;
        this.extendTo(element.scrollTop);
        const {tree, marks} = scene;
        const weighMarked = this.keeper.keep("weigher", [tree, marks], () => marks && tree.weigherFor(marks));
        const painter = new Painter(this.canvas, element.clientHeight, scene, this.layout, weighMarked);
        const showsCurrent = document.activeElement === element || this.current === scene.match;
        const scrollTop = Math.round(element.scrollTop);
        const firstRow = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT));
        this.layout.rows.slice(firstRow, firstRow + element.clientHeight / ROW_HEIGHT + 2).forEach((row, index) => {
            for (const box of row) {
                painter.paint(box, (firstRow + index) * ROW_HEIGHT - scrollTop);
                if (showsCurrent && box.frame === this.current) painter.outline();
            }
        });
    }
}
