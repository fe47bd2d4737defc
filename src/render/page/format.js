/* exported formatCount, formatPercent, formatWeight, formatDifference, formatChange, createElement */
"use strict";

const UNIT_STEPS = new Map([
    ["nanoseconds", [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]]],
    ["bytes", [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]]],
]);
const COUNT_FORMAT = new Intl.NumberFormat("en", {maximumFractionDigits: 2});

function formatCount(count, noun) {
    return COUNT_FORMAT.format(count) + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}

function formatPercent(part, whole) {
    return `${(whole > 0 ? 100 * part / whole : 0).toFixed(2)}%`;
}

function formatWeight(weight, unit) {
    if (weight === 0) return "0";
    const steps = UNIT_STEPS.get(unit);
    if (!steps) return formatCount(weight) + (unit && unit !== "count" ? ` ${unit}` : "");
    const [size, symbol] = steps.find(([least]) => weight >= least) || steps[steps.length - 1];
    return `${Number((weight / size).toPrecision(3))} ${symbol}`;
}

function signOf(number) {
    return ["-", "", "+"][Math.sign(number) + 1];
}

function formatDifference(difference, unit) {
    return signOf(difference) + formatWeight(Math.abs(difference), unit);
}

function formatChange(before, after) {
    if (before === after) return "0.0%";
    if (before === 0) return "new";
    if (after === 0) return "gone";
    return `${signOf(after - before)}${Math.abs(100 * (after / before - 1)).toFixed(1)}%`;
}

/** Names only ever enter the page as text. */
function createElement(tag, textContent = "", className = "") {
    return Object.assign(document.createElement(tag), {textContent, className});
}
