/* global Bins, Keeper, TimeRange, byId, createButton, createElement, formatPercent, formatSeconds, formatWeight */
/* global onRedraw, prepareCanvas, showTooltip, tracksOf */
/* exported Timeline */
"use strict";

/** As in the style sheet. */
const TRACK_HEIGHT = 22;

/** The largest of 1, 2, 5, 10 and so on that isn't above the limit. */
function roundStep(limit) {
    const power = 10 ** Math.floor(Math.log10(Math.max(limit, 1)));
    return power * ([5, 2].find(factor => factor * power <= limit) || 1);
}

/** The tracks over time, on which a range is dragged. */
class Timeline {
    /** `change` takes changes to the view. */
    constructor(change) {
        Object.assign(this, {change, plot: byId("plot"), keeper: new Keeper(), drag: null});
        this.plot.addEventListener("pointerdown", event => this.startDrag(event));
        this.plot.addEventListener("pointermove", event => (this.drag ? this.moveDrag(event) : this.hover(event)));
        this.plot.addEventListener("pointerup", event => this.endDrag(event));
        this.plot.addEventListener("pointercancel", () => {
            this.drag = null;
            this.draw();
        });
        this.plot.addEventListener("pointerleave", () => showTooltip());
        onRedraw(this.plot, () => this.draw());
    }

    show(scene) {
        const {profile: {axis, threads}, selection: {event}, view} = scene;
        this.scene = axis && event.times.length > 0 ? scene : null;
        byId("timeline").hidden = !this.scene;
        if (!this.scene) return;
        this.span = this.keeper.keep("span", [event, view.span], () => {
            const span = TimeRange.parse(view.span, axis, event.step);
            return span && span.start < span.end ? span : TimeRange.all(axis);
        });
        this.tracks = this.keeper.keep("tracks", [event], () => this.label(tracksOf(threads, event.threadWeights)));
        for (const {key, button} of this.tracks) {
            button.setAttribute("aria-pressed", key !== "" && key === view.thread);
        }
        this.draw();
    }

    label(tracks) {
        for (const track of tracks) {
            const choose = () => this.change({thread: this.scene.view.thread === track.key ? "" : track.key});
            const title = `${track.label}: ${formatPercent(track.weight, tracks[0].weight)}`;
            track.button = Object.assign(createButton(track.label, choose, title), {disabled: track.key === null});
            track.button.classList.toggle("thread", Boolean(track.isThread));
        }
        byId("tracks").replaceChildren(...tracks.map(({button}) => button));
        return tracks;
    }

    /** As Bins takes them. */
    levelsOfCells() {
        const {selection: {passes, stacks, cellStacks}, marks} = this.scene;
        const holds = marks && stacks.holding(marks);
        return holds ? passes.map((passed, cell) => passed * (1 + holds[cellStacks[cell]])) : passes;
    }

    draw() {
        const {scene, tracks, span, plot: {clientWidth}} = this;
        if (!scene || clientWidth === 0) return;
        const {selection, marks} = scene;
        this.bins = this.keeper.keep("bins", [selection, marks, span, clientWidth],
            () => new Bins(selection.event, tracks, this.levelsOfCells(), span, Math.ceil(clientWidth / 3)));
        const {context, colour} = prepareCanvas(this.plot.firstElementChild, clientWidth, tracks.length * TRACK_HEIGHT);
        context.fillStyle = colour("narrow");
        for (const pause of scene.profile.axis.pauses) {
            const [left, right] = pause.map(time => this.fractionAt(time) * clientWidth);
            context.fillRect(left, 0, right - left, tracks.length * TRACK_HEIGHT);
        }
        tracks.forEach((track, index) => this.drawTrack(context, colour, track, (index + 1) * TRACK_HEIGHT - 1));
        this.drawAxis();
        this.place(byId("range"), selection.range);
        this.place(byId("other-range"), selection.against);
        byId("range").textContent = selection.against ? "B" : "";
    }

    drawTrack(context, colour, track, bottom) {
        const {bins, plot: {clientWidth}} = this;
        const scale = (TRACK_HEIGHT - 4) / bins.scaleOf(track);
        const edge = bin => Math.round(bin * clientWidth / bins.count);
        context.fillStyle = colour("narrow");
        context.fillRect(0, bottom, clientWidth, 1);
        bins.layers.get(track).forEach((layer, level) => {
            context.fillStyle = colour(["unknown", "user", "accent"][level]);
            layer.forEach((weight, bin) => {
                const height = Math.max(weight * scale, 1);
                if (weight > 0) context.fillRect(edge(bin), bottom - height, edge(bin + 1) - edge(bin), height);
            });
        });
    }

    drawAxis() {
        const {span: {start, end}, plot: {clientWidth}} = this;
        const step = roundStep((end - start) * 180 / clientWidth);
        const ticks = [];
        const last = end - (end - start) * 50 / clientWidth;
        for (let time = Math.ceil(start / step) * step; time < last; time += step) {
            ticks.push(createElement("span", `${formatSeconds(time)} s`));
            ticks[ticks.length - 1].style.left = `${100 * this.fractionAt(time)}%`;
        }
        byId("axis").replaceChildren(...ticks);
    }

    place(element, range) {
        element.hidden = !range;
        if (!range) return;
        const [left, right] = [range.start, range.end].map(time => 100 * this.fractionAt(time));
        Object.assign(element.style, {left: `${left}%`, width: `${right - left}%`});
    }

    fractionAt(time) {
        const {start, end} = this.span;
        return Math.min(Math.max((time - start) / (end - start), 0), 1);
    }

    /** With no more digits than a pixel is worth. Past either edge it is that edge, so no sample there is missed. */
    timeAt({clientX}) {
        const {start, end} = this.span;
        const {left, width} = this.plot.getBoundingClientRect();
        const step = roundStep((end - start) / width);
        const time = Math.round((start + (clientX - left) / width * (end - start)) / step) * step;
        return Math.min(Math.max(time, start), end);
    }

    startDrag(event) {
        if (event.button !== 0) return;
        this.plot.setPointerCapture(event.pointerId);
        this.drag = {x: event.clientX, time: this.timeAt(event)};
    }

    /** Null for what is only a click. */
    dragged(event) {
        const ends = [this.drag.time, this.timeAt(event)].sort((a, b) => a - b);
        const isDrag = Math.abs(event.clientX - this.drag.x) >= 3 && ends[0] < ends[1];
        return isDrag ? new TimeRange(...ends, this.scene.profile.axis) : null;
    }

    moveDrag(event) {
        const range = this.dragged(event);
        if (range) this.place(byId("range"), range);
        showTooltip(range ? [range.describe()] : [], event);
    }

    endDrag(event) {
        if (!this.drag) return;
        const range = this.dragged(event);
        const {time, against} = this.scene.view;
        this.drag = null;
        if (!range) {
            this.change({time: "", against: "", widths: ""});
        } else {
            this.change({time: range.spell(), against: against || (event.shiftKey ? time : "")});
        }
    }

    hover(event) {
        const {left, top, width} = this.plot.getBoundingClientRect();
        const {bins, scene: {selection: {event: {unit}}, marks, profile: {axis}}} = this;
        const track = this.tracks[Math.floor((event.clientY - top) / TRACK_HEIGHT)];
        const bin = Math.floor((event.clientX - left) / width * bins.count);
        if (!track || bin < 0 || bin >= bins.count) return;
        const [from, until] = [bin, bin + 1].map(edge => Math.round(bins.span.start + edge * bins.duration));
        const [all, selected, marked] = bins.layers.get(track).map(sums => formatWeight(sums[bin], unit));
        const parts = [all, selected !== all && `${selected} selected`, marks && `${marked} marked`];
        const isPaused = axis.pauses.some(pause => pause[0] < until && pause[1] > from);
        showTooltip([track.label, new TimeRange(from, until, axis).describe() + (isPaused ? ", recording paused" : ""),
            parts.filter(Boolean).join(", ")], event);
    }
}
