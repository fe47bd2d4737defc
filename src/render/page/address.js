/* exported Address, FILTER_KINDS */
"use strict";

const VIEW_FIELDS = ["benchmark", "event", "thread", "group", "time", "against", "span", "widths", "inverted", "zoom",
    "invertedZoom", "search", "function", "match", "sort"];
const FILTER_KINDS = ["focus", "exclude", "hide"];

/**
 * Keeps the view, which is all that the reader has chosen, after the "#". Its fields are strings that are empty by
 * default, and a list of strings for each kind of filter.
 */
class Address {
    constructor(onChange) {
        this.onChange = onChange;
        this.read();
        addEventListener("popstate", () => {
            this.read();
            onChange();
        });
    }

    read() {
        const fields = new URLSearchParams(location.hash.slice(1));
        this.view = Object.fromEntries([
            ...VIEW_FIELDS.map(name => [name, fields.get(name) || ""]),
            ...FILTER_KINDS.map(name => [name, fields.getAll(name)]),
        ]);
        this.gesture = "";
    }

    /** Changes that follow one another with the same `gesture`, such as the letters of a word, are one step. */
    change(changes, gesture = "") {
        const before = this.spell();
        this.view = {...this.view, ...changes};
        if (this.spell() !== before) {
            this.write(gesture && gesture === this.gesture ? "replaceState" : "pushState");
            this.gesture = gesture;
        }
        this.onChange();
    }

    spell() {
        const fields = new URLSearchParams();
        for (const [name, values] of Object.entries(this.view)) {
            for (const value of [values].flat().filter(Boolean)) fields.append(name, value);
        }
        return fields.toString().replace(/%2C|%3A/g, decodeURIComponent);
    }

    write(method) {
        try {
            history[method](null, "", Object.assign(new URL(location.href), {hash: this.spell()}));
        } catch (error) {
            // A sandboxed frame may have no history, and a key held down can exceed what browsers allow.
            if (error.name !== "SecurityError") throw error;
        }
    }
}
