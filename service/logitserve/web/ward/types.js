// The response bodies that the ward modules read.

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} type
 * @property {string} unit
 * @property {boolean} unused
 * @property {boolean} carries_weight
 * @property {[number, number] | null} normal
 * @property {{name: string, label: string}[]} levels
 */

/**
 * @typedef {object} Model
 * @property {string} name
 * @property {string} subjects
 * @property {string} meaning
 * @property {string} intended_use
 * @property {[string, string]} classes
 * @property {string} outcome
 */

/** @typedef {{field: string, value: number | string | null, abnormal?: boolean | null}} Contribution */

/**
 * @typedef {object} Case
 * @property {string} id
 * @property {string} version
 * @property {string} observed_at
 * @property {Record<string, number | string>} features
 * @property {Record<string, number>} probabilities
 * @property {[number, number] | null} interval
 * @property {Contribution[]} contributions
 * @property {string[]} warnings
 * @property {unknown} warning_details
 * @property {Record<string, unknown>} metadata
 * @property {{replaced_at: string}[]} revisions
 */

/** @typedef {{subject_id: string, model: string, outcome: string | null, cases: Case[]}} Subject */

/**
 * @typedef {object} SubjectSummary
 * @property {string} subject_id
 * @property {number} case_count
 * @property {Case} latest_case
 * @property {{observed_at: string, probability: number, recorded_fields: string[]}[]} probabilities
 */

export {};
