/* global formatSeconds */
/* exported TimeRange */
"use strict";

/** A stretch of a profile's axis, in microseconds. */
class TimeRange {
    /** FROM,TO in seconds, as --time takes it. Returns null for anything else. It grows to multiples of `step`. */
    static parse(text, axis, step) {
        const ends = /^\s*(\d+\.?\d*|\.\d+)?\s*,\s*(\d+\.?\d*|\.\d+)?\s*$/.exec(text);
        if (!ends) return null;
        const [from, until] = [ends[1] || 0, ends[2] || Infinity].map(end => Math.round(end * 1e6) / step);
        return from < until ? new TimeRange(Math.floor(from) * step, Math.ceil(until) * step, axis) : null;
    }

    static all(axis) {
        return new TimeRange(0, Infinity, axis);
    }

    /** `start` and `end` are as much of it as lies on the axis. */
    constructor(from, until, axis) {
        const [start, end] = [from, until].map(time => Math.min(Math.max(time, axis.from), axis.until));
        const paused = axis.pauses.reduce(
            (sum, pause) => sum + Math.max(0, Math.min(pause[1], end) - Math.max(pause[0], start)), 0);
        Object.assign(this, {from, until, start, end, recorded: end - start - paused});
    }

    spell() {
        return `${formatSeconds(this.from)},${this.until === Infinity ? "" : formatSeconds(this.until)}`;
    }

    describe() {
        const [from, until] = this.start < this.end ? [this.start, this.end] : [this.from, this.until];
        return `${formatSeconds(from)} s to ${until === Infinity ? "the end" : `${formatSeconds(until)} s`}`;
    }
}
