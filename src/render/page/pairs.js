/* exported Pairs */
"use strict";

/** Numbers pairs of whole numbers, from 1. A Map takes several times as long, and there can be millions. */
class Pairs {
    constructor() {
        Object.assign(this, {firsts: [0], seconds: [0], slots: new Uint32Array(1024)});
    }

    numberOf(first, second) {
        const slot = this.slotFor(first, second);
        if (this.slots[slot] !== 0) return this.slots[slot];
        const number = this.firsts.length;
        this.firsts.push(first);
        this.seconds.push(second);
        this.slots[slot] = number;
        if (2 * number > this.slots.length) this.grow();
        return number;
    }

    slotFor(first, second) {
        const {firsts, seconds, slots} = this;
        const mask = slots.length - 1;
        let slot = Math.imul(Math.imul(first, 0x85ebca6b) + second, 0x9e3779b1) >>> Math.clz32(mask);
        while (slots[slot] !== 0 && (firsts[slots[slot]] !== first || seconds[slots[slot]] !== second)) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }

    grow() {
        this.slots = new Uint32Array(4 * this.slots.length);
        for (let number = 1; number < this.firsts.length; ++number) {
            this.slots[this.slotFor(this.firsts[number], this.seconds[number])] = number;
        }
    }
}
