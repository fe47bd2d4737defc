/* exported Bins */
"use strict";

/** The weight of each track in equal stretches of a `span` of time, in three layers: all, selected and marked. */
class Bins {
    /** `levels` has, for each cell, the last layer that it is in. */
    constructor(event, tracks, levels, span, mostBins) {
        const length = span.end - span.start;
        // With few samples in each, the bins would show the sampling and not the work.
        const shortest = Math.max(event.hasDurations ? 0 : 4 * Bins.typicalGap(event), event.step);
        const count = Math.max(1, Math.min(Math.max(Math.floor(length / shortest), 20), mostBins));
        Object.assign(this, {span, count, duration: length / count});
        this.layers = new Map(tracks.map(track => [track, [0, 1, 2].map(() => new Float64Array(count))]));
        this.addSamples(event, tracks, levels);
        for (const track of [...tracks].reverse().filter(({parent}) => parent)) {
            this.layers.get(track).forEach((layer, level) => Bins.add(layer, this.layers.get(track.parent)[level]));
        }
        for (const [all, selected, marked] of this.layers.values()) {
            Bins.add(marked, selected);
            Bins.add(selected, all);
        }
        this.peakOfOneThread = Math.max(0, ...tracks.filter(({size}) => size === 1).map(track => this.peakOf(track)));
    }

    static typicalGap({samples: {gaps}, step}) {
        const some = Array.from({length: 101}, (unused, index) => gaps[Math.floor(index * gaps.length / 101)] || 0);
        return step * some.sort((a, b) => a - b)[50];
    }

    static add(more, sums) {
        for (let bin = 0; bin < sums.length; ++bin) sums[bin] += more[bin];
    }

    /** Each goes to one layer of the last track that has its thread. */
    addSamples({times, hasDurations, samples: {cells, first}, cells: {threads}}, tracks, levels) {
        const {span: {start}, count, duration} = this;
        const layersOf = [];
        for (const track of tracks) {
            for (const {id} of track.threads) layersOf[id] = this.layers.get(track);
        }
        for (let at = 0; at < times.length; ++at) {
            if (first[at] === 0) continue;
            const layer = layersOf[threads[cells[at]]][levels[cells[at]]];
            const from = (times[at] - start) / duration;
            if (!hasDurations) {
                if (from >= 0 && from < count) layer[Math.floor(from)] += first[at];
                continue;
            }
            const until = Math.min(from + first[at] / 1000 / duration, count);
            for (let bin = Math.max(0, Math.floor(from)); bin < until; ++bin) {
                layer[bin] += (Math.min(until, bin + 1) - Math.max(from, bin)) * duration * 1000;
            }
        }
    }

    peakOf(track) {
        return Math.max(...this.layers.get(track)[0]);
    }

    /** What fills a track's height: the same for every single thread, and more only where several exceed that. */
    scaleOf(track) {
        return Math.max(this.peakOf(track), this.peakOfOneThread);
    }
}
