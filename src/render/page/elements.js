/* exported byId, createButton, createElement, fillList, onRedraw, prepareCanvas, showTooltip */
"use strict";

const byId = id => document.getElementById(id);

/** Names only ever enter the page as text. */
function createElement(tag, textContent = "", className = "") {
    return Object.assign(document.createElement(tag), {textContent, className});
}

function createButton(text, onClick, title = "") {
    const button = Object.assign(createElement("button", text), {title});
    button.addEventListener("click", onClick);
    return button;
}

function fillList(list, sentences) {
    list.replaceChildren(...sentences.map(sentence => createElement("li", sentence)));
    list.hidden = sentences.length === 0;
}

/** Beside the pointer of a mouse event. Without lines it goes away. */
function showTooltip(lines = [], {clientX, clientY} = {}) {
    const tooltip = byId("tooltip");
    fillList(tooltip, lines);
    if (tooltip.hidden) return;
    const gap = 14;
    const view = document.documentElement;
    const fitsBelow = clientY + gap + tooltip.offsetHeight < view.clientHeight;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + gap, view.clientWidth - tooltip.offsetWidth - gap))}px`;
    tooltip.style.top = `${fitsBelow ? clientY + gap : Math.max(0, clientY - gap - tooltip.offsetHeight)}px`;
}

/** Clears and sizes it. Returns its context, which draws in CSS pixels, and a look-up of the style sheet's colours. */
function prepareCanvas(canvas, width, height) {
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    context.font = `${style.fontSize} ${style.fontFamily}`;
    const known = {};
    return {context, colour: name => known[name] || (known[name] = style.getPropertyValue(`--${name}`))};
}

/** A canvas follows neither its size nor the theme by itself. */
function onRedraw(element, draw) {
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
    new ResizeObserver(draw).observe(element);
}
