/* global Address, Archive, Explorer, Profile, byId, fillList */
"use strict";

/** Opens the section that the address names: a gate's page has one for each benchmark, and others have one in all. */
class Page {
    constructor() {
        this.sections = [...document.querySelectorAll("section")];
        this.profiles = new Map();
        this.address = new Address(() => this.show());
        this.show();
    }

    async show() {
        const {benchmark} = this.address.view;
        const named = this.sections.find(({id}) => id === `benchmark=${benchmark}`);
        const section = named || this.sections[0];
        try {
            if (!this.profiles.has(section)) {
                byId("explorer").ariaBusy = "true";
                this.profiles.set(section, new Profile(await Archive.unpack(section.querySelector("script").text)));
                // The address may have moved on meanwhile.
                this.show();
                return;
            }
            fillList(byId("faults"), benchmark && !named ? [`This page has no benchmark "${benchmark}".`] : []);
            this.reveal(section);
            this.explorer = this.explorer || new Explorer(this.address);
            this.explorer.show(section, this.profiles.get(section));
        } catch (error) {
            this.fallBack(error);
        }
    }

    reveal(chosen) {
        for (const section of this.sections) section.hidden = section !== chosen;
        for (const link of document.querySelectorAll("#benchmarks a")) {
            link.closest("tr").classList.toggle("current", link.getAttribute("href") === `#${chosen.id}`);
        }
        Object.assign(byId("explorer"), {hidden: false, ariaBusy: "false"});
        document.documentElement.classList.add("live");
    }

    /** A picture that is half drawn could be wrong, so the still one takes its place. */
    fallBack(error) {
        for (const section of this.sections) section.hidden = false;
        byId("explorer").hidden = true;
        document.documentElement.classList.remove("live");
        fillList(byId("faults"),
            [`The profile can't be explored: the file is damaged, or this browser is too old. ${error}`]);
    }
}

// At once, so that the still picture isn't laid out first.
document.documentElement.classList.add("live");
document.addEventListener("DOMContentLoaded", () => new Page());
