/* exported Archive */
"use strict";

/** What PageArchive packed: `data` is its JSON, in which columns are described but not held. */
class Archive {
    static async unpack(base64) {
        const text = atob(base64);
        const packed = new Uint8Array(text.length);
        for (let at = 0; at < text.length; ++at) packed[at] = text.charCodeAt(at);
        const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
        return new Archive(new Uint8Array(await new Response(stream).arrayBuffer()));
    }

    constructor(bytes) {
        const end = bytes.indexOf("\n".charCodeAt(0));
        this.data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
        this.planes = bytes.subarray(end + 1);
    }

    /** A column holds the lowest byte of each value, then the next of each, and so on. Values of 8 bytes are reals. */
    column({offset, length, width}) {
        const values = width === 8 ? new Float64Array(length) : new Uint32Array(length);
        const bytes = new Uint8Array(values.buffer);
        const size = values.BYTES_PER_ELEMENT;
        for (let byte = 0; byte < width; ++byte) {
            const plane = this.planes.subarray(offset + byte * length);
            for (let at = 0; at < length; ++at) bytes[at * size + byte] = plane[at];
        }
        return values;
    }

    columns(descriptions) {
        return Object.fromEntries(Object.entries(descriptions).map(([name, column]) => [name, this.column(column)]));
    }
}
