/* global TimeRange, formatCount, formatPercent, formatWeight */
/* exported describeSelection */
"use strict";

// An event comes with the `facts` of all its samples. These are the same lines for a part of them.

const sumOf = amounts => amounts.reduce((sum, amount) => sum + amount, 0);

function describeTotals({unit, isTimed}, sums) {
    const [weight, samples] = sums.map(sumOf);
    const cost = `, ${formatWeight(weight, unit)}${unit === "count" ? " events" : ""}`;
    return formatCount(samples, isTimed ? "call" : "sample") + (weight === samples ? "" : cost);
}

function describeRanges({profile, event, range, against, sumsAgainst, scale}) {
    const grain = (range || against) && event.step > 1 ? `, in steps of ${event.step / 1000} ms` : "";
    if (!against) return range ? [`Time: ${range.describe()}${grain}`] : [];
    return [
        `Time, as range B: ${(range || TimeRange.all(profile.axis)).describe()}${grain}`,
        `Against range A: ${against.describe()}, ${describeTotals(event, sumsAgainst)}` +
            (scale === 1 ? "" : `; its costs are scaled to B's length, ×${Number(scale.toPrecision(3))}`),
    ];
}

/** The weight of the cells, by the number that `keyOf` gives each. */
function splitBy(weights, keyCount, keyOf) {
    const sums = new Array(keyCount).fill(0);
    weights.forEach((weight, cell) => {
        if (keyOf(cell) >= 0) sums[keyOf(cell)] += weight;
    });
    return sums;
}

function describeWaits({profile, event, sums: [weights]}, percentOf) {
    const sums = splitBy(weights, profile.waits.length, cell => event.cells.waits[cell]);
    const running = sums.pop();
    if (!event.isElapsed && sumOf(sums) === 0) return null;
    const whole = running + sumOf(sums);
    const parts = sums.map((weight, cause) => [weight, ...profile.waits[cause]])
        .filter(([weight, key]) => weight >= 0.0005 * whole || (key === "cpu" && (event.isElapsed || weight > 0)))
        .sort((a, b) => b[0] - a[0]).map(([weight, , phrase]) => `${phrase} ${percentOf(weight)}`).join(", ");
    return event.isElapsed ? `Elapsed: running ${percentOf(running)}; waiting ${parts}` : `Waiting: ${parts}`;
}

function describeCodeKinds({profile, event, sums: [weights], stacks, cellStacks, hidesFrames}, percentOf) {
    const {codeKinds, contexts} = profile;
    const kindOf = cell => (
        contexts[event.cells.contexts[cell]][1] || stacks.functions[stacks.leaves[cellStacks[cell]]].codeKind);
    const parts = splitBy(weights, codeKinds.length, kindOf)
        .flatMap((weight, kind) => (weight > 0 ? [`${codeKinds[kind]} ${percentOf(weight)}`] : []));
    if (event.isTimed || parts.every(part => part.startsWith("unknown"))) return null;
    return `${hidesFrames || event.hidesFrames ? "Charged to" : "Spent in"}: ${parts.join(", ")}`;
}

function describeGaps({event, sums: [, counts], isCut, isUndecided, range}) {
    const cut = sumOf(counts.filter((count, cell) => isCut[event.cells.stacks[cell]]));
    const undecided = isUndecided.includes(1) ? sumOf(event.sumByCell(isUndecided, range)[1]) : 0;
    const gaps = event.losses.length === 0 ? [] : [`in the whole recording, ${event.losses.join(" and ")}`];
    if (cut > 0) {
        gaps.push(`${formatCount(cut, "stack")} cut short of the root (${formatPercent(cut, sumOf(counts), 1)})`);
    }
    if (undecided > 0) gaps.push(`the outer frames of ${formatCount(undecided, "stack")} that focus or exclude judged`);
    return gaps.length === 0 ? null : `Missing: ${gaps.join("; ")}`;
}

function describeSelection(selection) {
    const {event, sums, threads} = selection;
    if (!selection.isNarrowed) return event.facts;
    const weight = sumOf(sums[0]);
    const percentOf = part => formatPercent(part, weight, 1);
    const [wholeWeight, wholeSamples] = event.whole || [];
    return [
        `${event.name}: ${describeTotals(event, sums)}${event.scope}`,
        threads && threads.description,
        ...describeRanges(selection),
        event.options && `With: ${event.options}`,
        weight < wholeWeight && `Selected: ${formatPercent(weight, wholeWeight)} of the whole ` +
            `(${formatCount(wholeSamples, "sample")}); percentages are of the selection`,
        weight > 0 && (describeWaits(selection, percentOf) || describeCodeKinds(selection, percentOf)),
        event.parallelism,
        describeGaps(selection),
    ].filter(Boolean);
}
