// The types of the page's data, which `data.rs` writes. Only the type checker reads this file.

/**
 * @typedef {object} Page
 * @property {string} id Empty where a server has no review to show.
 * @property {string} selectionHash
 * @property {string} title
 * @property {Heading} heading
 * @property {{name: string, commit: ?string, tests: ?string}[]} sides
 * @property {string} intent
 * @property {string} summary
 * @property {string} scope
 * @property {?string} noGaps
 * @property {{who: string, key: ?string, subject: ?string, text: string}[]} notes
 * @property {Section[]} sections
 * @property {?string} leftOut
 * @property {?string} live
 */

/** @typedef {{verdict: string, sign: string, headline: string, approval: string[]}} Heading */

/**
 * @typedef {object} Section
 * @property {string} kind
 * @property {string} title
 * @property {number} count
 * @property {boolean} needsLook
 * @property {boolean} isDisclosure
 * @property {Entry[]} entries
 */

/**
 * @typedef {object} Entry
 * @property {string} tone
 * @property {string} label
 * @property {?string} name
 * @property {string} context
 * @property {string} text
 * @property {string} [quotation]
 * @property {number} count
 * @property {Item[]} items
 */

/**
 * @typedef {object} Item
 * @property {string} key
 * @property {string} name
 * @property {string} [check]
 * @property {string} [project]
 * @property {string} [text]
 * @property {string} [test]
 * @property {boolean} [isTest]
 * @property {boolean} [needsApproval]
 * @property {Ruling} [decision]
 * @property {string} [decidedBy]
 * @property {string} [decisionComment]
 * @property {{title: string, text: string}[]} [blocks]
 * @property {boolean} [hasDiff]
 * @property {string} [diff]
 * @property {ValueChange[]} [values]
 * @property {Images} [images]
 * @property {string} [leftOut]
 * @property {Original[]} [originals]
 */

/** @typedef {"approved" | "rejected"} Ruling */
/** @typedef {{place: string, base: ?string, head: ?string}} ValueChange */
/** @typedef {{x: number, y: number, width: number, height: number}} Region */
/** @typedef {{caption: string, path: string}} Picture */
/** @typedef {{base: ?Picture, head: ?Picture, diff: ?Picture, regions: Region[], places: Region[]}} Images */

/**
 * @typedef {object} Original
 * @property {string} name
 * @property {string} [side]
 * @property {number} [attempt]
 * @property {string} sourceId
 * @property {string} blobId
 * @property {string} contentType
 * @property {boolean} isText
 * @property {number} bytes
 */

/**
 * An entry in its place in the list.
 * @typedef {{id: string, section: Section, entry: Entry}} Row
 */

export {};
