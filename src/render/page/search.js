/* exported Search */
"use strict";

/**
 * The functions that a query finds: text in any case, or a /regular expression/, in the name of a function or of its
 * image. "name:" or "image:" in front looks in one of them alone.
 */
class Search {
    constructor(functions, query) {
        const [, place, pattern] = /^(?:(name|image):(?!:)\s*)?(.*)$/s.exec(query.trim());
        Object.assign(this, {found: [], images: new Set(), isMalformed: false, place, pattern});
        let test;
        try {
            test = pattern === "" ? () => false : Search.testFor(pattern);
        } catch (error) {
            if (!(error instanceof SyntaxError)) throw error;
            this.isMalformed = true;
            return;
        }
        if (place !== "name") this.images = new Set([...new Set(functions.map(({image}) => image))].filter(test));
        // The label of code without a name of its own tells its image.
        this.isByName = ({label, fullName, image}) => place !== "image" && (
            test(fullName) || (fullName !== label && !label.endsWith(` in ${image}`) && test(label)));
        this.found = functions.filter(entry => this.images.has(entry.image) || this.isByName(entry));
    }

    static testFor(pattern) {
        const expression = /^\/(.+)\/(i?)$/.exec(pattern);
        if (!expression) {
            const lowered = pattern.toLowerCase();
            return name => name.toLowerCase().includes(lowered);
        }
        const compiled = new RegExp(expression[1], expression[2]);
        return name => compiled.test(name);
    }

    /** For a query that may have been meant otherwise. */
    hintFor(threads) {
        const isGlob = this.found.length === 0 && /^[^/]*\*/.test(this.pattern);
        if (isGlob) return ". A search is text or a /regex/, not a glob.";
        const names = new Set(threads.flatMap(({name, program}) => [name, program]));
        const name = !this.place && names.size > 1 && this.pattern.replace(/^comm:/, "");
        return names.has(name) ? `. For all that ${name} runs, choose it under Thread.` : "";
    }

    /** The images that brought in some of these functions, whose own names don't match. */
    imagesBehind(functions) {
        const brought = functions.filter(entry => this.images.has(entry.image) && !this.isByName(entry));
        return [...new Set(brought.map(({image}) => image))];
    }
}
