/* global byId, createButton, createElement, formatCount */
/* exported FunctionTable, createFunctionRow */
"use strict";

const ROWS_AT_ONCE = 200;

/** A click on it picks the function. `cells` go before the name. */
function createFunctionRow(entry, cells) {
    const row = createElement("tr", "", entry.kind);
    row.dataset.function = entry.id;
    const name = Object.assign(createElement("td", "", "name"), {title: entry.fullName});
    name.dataset.image = entry.label.endsWith(` in ${entry.image}`) ? "" : entry.image;
    name.append(createElement("button", entry.label));
    row.append(...cells, name);
    return row;
}

/** The sortable list of functions. The view's `sort` is a column's key, with "-" after it for the reverse order. */
class FunctionTable {
    /** `change` takes changes to the view, and `onRows` is called when there are new ones. */
    constructor(change, onRows) {
        Object.assign(this, {change, onRows, element: byId("functions"), listed: null, sort: null});
        byId("more").addEventListener("click", () => this.addRows());
    }

    /** It stays as it is, scrolled as it is, unless its rows change. */
    show({listed, view: {sort}}, figures) {
        byId("caption").textContent = figures.describeTable();
        if (listed === this.listed && sort === this.sort) return;
        Object.assign(this, {listed, sort});
        const imageRoom = figures.isComparison ? "wide" : "medium";
        this.element.dataset.imageRoom = imageRoom;
        this.columns = [
            ...figures.columns().map(column => ({...column, className: `number ${column.room}`, isFigure: true})),
            {key: "image", title: "Image", className: `image ${imageRoom}`, value: ({image}) => image},
            {key: "function", title: "Function", className: "name", value: ({label}) => label},
        ];
        const columnFor = wanted => this.columns.find(({key}) => key === wanted);
        const order = columnFor(sort.replace(/-$/, "")) || columnFor("self");
        const isReversed = sort.endsWith("-");
        const sign = Boolean(order.isFigure) === isReversed ? 1 : -1;
        this.showHeadings(order, isReversed, sign);
        this.sorted = listed.map(entry => ({entry, value: order.value(entry), total: columnFor("total").value(entry)}))
            .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)) || b.total - a.total);
        this.element.tBodies[0].replaceChildren();
        this.addRows();
        this.element.parentElement.scrollTop = 0;
    }

    showHeadings(order, isReversed, sign) {
        const row = this.element.tHead.rows[0];
        const focused = [...row.cells].findIndex(cell => cell.contains(document.activeElement));
        row.replaceChildren(...this.columns.map(column => {
            const heading = createElement("th", "", column.className);
            const sort = column.key + (column === order && !isReversed ? "-" : "");
            heading.append(createButton(column.title, () => this.change({sort})));
            if (column === order) heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
            return heading;
        }));
        if (row.cells[focused]) row.cells[focused].firstChild.focus();
    }

    addRows() {
        const [body] = this.element.tBodies;
        const cellsFor = entry => this.columns.slice(0, -1).map(
            ({className, text, value}) => createElement("td", (text || value)(entry), className));
        body.append(...this.sorted.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(
            ({entry}) => createFunctionRow(entry, cellsFor(entry))));
        const left = this.sorted.length - body.rows.length;
        Object.assign(byId("more"), {hidden: left === 0, textContent: `Show more (${formatCount(left)} left)`});
        this.onRows();
    }
}
