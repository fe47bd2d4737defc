/* global createElement, formatCount */
/* exported FunctionTable */
"use strict";

const ROWS_AT_ONCE = 100;
const NAME_COLUMNS = [
    {title: "Image", className: "image", value: ({image}) => image},
    {title: "Function", className: "name", value: ({label}) => label},
];

/** The sortable list of functions. Each row names its function in `data-function`. */
class FunctionTable {
    /** A figure has a `title`, the `value` of a function to sort by, and its `text`. */
    constructor(element, moreButton, figures, firstOrder, onRender) {
        Object.assign(this, {element, moreButton, onRender, functions: [], limit: ROWS_AT_ONCE});
        this.columns = [...figures.map(figure => ({...figure, className: "number"})), ...NAME_COLUMNS];
        this.order = {column: this.columns.find(({title}) => title === firstOrder), descending: true};
        for (const column of this.columns) {
            column.heading = element.tHead.rows[0].appendChild(createElement("th", "", column.className));
            column.heading.append(createElement("button", column.title));
            column.heading.addEventListener("click", () => this.sortBy(column));
        }
        moreButton.addEventListener("click", () => {
            this.limit *= 4;
            this.render();
        });
    }

    show(functions) {
        this.functions = functions;
        this.limit = ROWS_AT_ONCE;
        this.render();
    }

    sortBy(column) {
        const descending = column === this.order.column ? !this.order.descending : column.className === "number";
        this.order = {column, descending};
        this.render();
    }

    render() {
        const {column, descending} = this.order;
        for (const {heading} of this.columns) heading.removeAttribute("aria-sort");
        column.heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
        const ascending = (a, b) => Number(a.value > b.value) - Number(a.value < b.value);
        const entries = this.functions.map(entry => ({entry, value: column.value(entry)}));
        entries.sort(descending ? (a, b) => ascending(b, a) : ascending);
        const rows = document.createDocumentFragment();
        for (const {entry} of entries.slice(0, this.limit)) rows.append(this.createRow(entry));
        this.element.tBodies[0].replaceChildren(rows);
        this.moreButton.hidden = entries.length <= this.limit;
        this.moreButton.textContent = `Show more of the ${formatCount(entries.length, "function")}`;
        this.onRender();
    }

    createRow(entry) {
        const row = createElement("tr", "", entry.kind);
        row.dataset.function = entry.id;
        for (const {className, text, value} of this.columns.slice(0, -1)) {
            row.append(createElement("td", (text || value)(entry), className));
        }
        const name = row.appendChild(createElement("td", "", "name"));
        name.title = entry.fullName;
        name.append(createElement("button", entry.label));
        return row;
    }
}
