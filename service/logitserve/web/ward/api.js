// The requests for subjects and their cases.

/** @import { Client } from "../client.js" */
/** @import { Case, Subject, SubjectSummary } from "./types.js" */
import { ServiceError } from "../client.js";

export const MAX_SUBJECT_COUNT = 200;

// Slashes are not escaped, because some proxies reject %2F.
const encodeId = (/** @type {string} */ id) => id.split("/").map(encodeURIComponent).join("/");

/** @type {(client: Client, path: string, options?: object) => Promise<any>} */
const requestJson = (client, path, options) => client.json(path, options);

/** @type {(error: unknown) => number} The HTTP status, or 0 if there was no response. */
export const getErrorStatus = (error) => (error instanceof ServiceError ? error.status : 0);

/** @type {(error: unknown) => boolean} Whether the request is known to have changed nothing. */
export const isRejected = (error) => getErrorStatus(error) >= 400 && getErrorStatus(error) < 500;

/** @type {(client: Client, model: string) => Promise<{subjects: SubjectSummary[], next: number | null}>} */
export function listOpenSubjects(client, model) {
  const query = new URLSearchParams({ model, awaiting: "true", limit: String(MAX_SUBJECT_COUNT) });
  return requestJson(client, `subjects?${query}`);
}

/** @type {(client: Client, id: string) => Promise<Subject | null>} */
export async function findSubject(client, id) {
  // URL normalization would turn such an id into another subject's path.
  if (id.split("/").some((segment) => /^\.{0,2}$/.test(segment))) return null;
  try {
    return await requestJson(client, `subjects/${encodeId(id)}`);
  } catch (error) {
    if (error instanceof ServiceError && error.status === 404 && error.faults.length > 0) return null;
    throw error;
  }
}

/** @type {(client: Client, body: object) => Promise<Case>} */
export const addCase = (client, body) => requestJson(client, "cases", { method: "POST", body });

/** @type {(client: Client, id: string, features: object) => Promise<Case>} */
export const updateCase = (client, id, features) =>
  requestJson(client, `cases/${encodeId(id)}`, { method: "PATCH", body: { features } });

/** @type {(client: Client, id: string, outcome: string | null) => Promise<Subject>} */
export const setOutcome = (client, id, outcome) =>
  requestJson(client, `subjects/${encodeId(id)}/outcome`, { method: "PUT", body: { outcome } });
