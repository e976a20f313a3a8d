// What the analyzer writes into the page. Long lists come as columns, and refer to each other by
// index. Every text may hold anything, and so only ever becomes a text node.

/** @typedef {"ns" | "bytes" | "count"} Unit */

/**
 * @typedef {object} FunctionInfo
 * @property {string} name
 * @property {string} short
 * @property {string} module
 * @property {"user" | "system" | "generated" | "none" | "state"} kind
 * @property {number} file -1 if unknown
 * @property {number} line 0 if unknown
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string} [note] why its text is missing or may be wrong
 * @property {[number, string][]} [lines] the lines near any cost, with their numbers
 */

/**
 * Node 0 is above all roots. A node's parent is `up` places before it.
 * @typedef {object} StackData
 * @property {{up: number[], site: number[]}} nodes
 * @property {{function: number[], file: number[], line: number[]}} sites
 * @property {FunctionInfo[]} functions
 * @property {SourceFile[]} files
 */

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} title
 * @property {Unit} unit
 * @property {number[]} node
 * @property {number[]} thread
 * @property {number[]} bucket
 * @property {number[]} value
 * @property {number[]} samples
 */

/** @typedef {{name: string, short: string, file: number, line: number}} Place */
/** @typedef {{label: string, value: string, detail: string}} Fact */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {number} share
 * @property {string} share_of
 * @property {string} text
 * @property {string | null} advice
 * @property {Place} place
 */

/**
 * @typedef {object} FaultPair
 * @property {Place} toucher
 * @property {Place} owner
 * @property {string | null} detail
 * @property {number} faults
 * @property {number} major a part of those
 * @property {number} inferred the part whose owner was not measured
 */

/**
 * @typedef {object} Overview
 * @property {string} title
 * @property {string[]} commands
 * @property {Fact[]} facts
 * @property {string[]} warnings
 * @property {string} [started]
 */

/**
 * One program that a process ran.
 * @typedef {object} ProcessImage
 * @property {number} process the index of that process's first image; -1 if a filter dropped it
 * @property {number} pid
 * @property {string} name
 * @property {string} command
 * @property {number} last_bucket
 */

/**
 * The heap over time. Bucket -1 is all that came before the page's first.
 * @typedef {object} HeapHistory
 * @property {number[][]} changes node, thread and bucket; then bytes and samples gained since the
 *   bucket began, at its end and at the image's peak within it
 * @property {number[][]} lifetimes node, thread, bucket, the bucket of the free, bytes and samples
 * @property {number[][]} heights image, bucket, and the most bytes in it
 */

/**
 * @typedef {object} ProfileParts
 * @property {"profile"} kind
 * @property {Series[]} series
 * @property {string} metric the name of the one that is shown first
 * @property {{label: string, image: number}[]} threads
 * @property {ProcessImage[]} images
 * @property {HeapHistory} history
 * @property {number} start_ns of the first bucket
 * @property {number} bucket_ns
 * @property {number} bucket_count
 * @property {number[]} heap bytes in each bucket; 0 if not recorded
 * @property {number[]} resident
 * @property {Finding[]} findings
 * @property {FaultPair[]} pairs
 * @property {string} [fault_method]
 */

/** @typedef {{before: number, after: number, error: number, significant: boolean}} Compared */

/**
 * @typedef {object} Change
 * @property {string} name
 * @property {string} module
 * @property {Compared} self
 * @property {Compared} total
 */

/**
 * @typedef {object} DiffParts
 * @property {"diff"} kind
 * @property {Unit} unit
 * @property {{value: number[], variance: number[]}[]} sides before and after: each node's self cost
 * @property {Change[]} changes
 */

/** @typedef {Overview & StackData & ProfileParts} ProfileData */
/** @typedef {Overview & StackData & DiffParts} DiffData */

/** @returns {ProfileData | DiffData} */
export function readData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "");
}
