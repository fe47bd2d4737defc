/* exported formatChange, formatCount, formatDifference, formatPercent, formatSeconds, formatWeight */
"use strict";

// Figures read exactly as they do in `kprof report` and `kprof diff`, so that they can be held against them.

const COUNT_FORMAT = new Intl.NumberFormat("en", {maximumFractionDigits: 3});

/** As printf rounds: an exact half goes to the even digit. */
function formatFixed(number, decimals) {
    const isHalf = Math.abs(number * 2 ** (decimals + 1)) % 2 === 1;
    const scale = 10 ** decimals;
    return (isHalf ? 2 * Math.round(number * scale / 2) / scale : number).toFixed(decimals);
}

function formatCount(count, noun = "", plural = `${noun}s`) {
    return COUNT_FORMAT.format(count) + (noun && ` ${count === 1 ? noun : plural}`);
}

function formatPercent(part, whole, decimals = 2) {
    return `${formatFixed(whole > 0 ? 100 * part / whole : 0, decimals)}%`;
}

function formatDuration(nanoseconds) {
    if (nanoseconds >= 999.95e6) return `${formatFixed(nanoseconds / 1e9, 2)} s`;
    if (nanoseconds >= 1e6 || nanoseconds === 0) return `${formatFixed(nanoseconds / 1e6, 1)} ms`;
    return `${formatFixed(nanoseconds / 1e3, 1)} us`;
}

function formatSize(bytes) {
    const [size, symbol] = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([least]) => bytes >= least) || [];
    return size ? `${formatFixed(bytes / size, 1)} ${symbol}` : formatCount(Math.round(bytes), "byte");
}

function formatWeight(weight, unit) {
    if (unit === "nanoseconds") return formatDuration(weight);
    if (unit === "bytes") return formatSize(weight);
    return formatCount(weight >= 1000 ? Math.round(weight) : weight) + (unit && unit !== "count" ? ` ${unit}` : "");
}

function formatDifference(difference, unit) {
    return ["-", "", "+"][Math.sign(difference) + 1] + formatWeight(Math.abs(difference), unit);
}

function formatChange(before, after, unit) {
    if (before === 0) return after === 0 ? "no change" : "new";
    if (after === 0) return "gone";
    const ratio = after / before;
    if (ratio >= 10) return formatDifference(after - before, unit);
    return `${ratio < 1 ? "-" : "+"}${formatFixed(Math.abs(100 * (ratio - 1)), ratio >= 2 ? 0 : 1)}%`;
}

/** A time on the axis, without its unit. */
function formatSeconds(microseconds) {
    return String(microseconds / 1e6);
}
