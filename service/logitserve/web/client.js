// Every call to the service goes through here.

const SERVICE = new URL("..", import.meta.url);
const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const ANSWER_SECONDS = 10;
const TABLE_SECONDS = 300;
const UNAUTHORIZED_MESSAGE = "The key is missing or has changed. Enter the current key.";

/** `status` is 0 when no reply came. `faults` are the service's `{loc, msg, type, field?, reason?, option?}`. */
export class ServiceError extends Error {
  constructor(message, status = 0, faults = []) {
    super(message);
    this.status = status;
    this.faults = faults;
  }
}

export class Client {
  constructor(key = null) {
    this.key = key;
  }

  /** `{models, default}` */
  models() {
    return this.json("models");
  }

  /** The model that the service scores with when none is named. */
  async defaultModelName() {
    return (await this.models()).default;
  }

  model(name) {
    return this.json(`models/${encodeURIComponent(name)}`);
  }

  metrics(name) {
    return this.json(`models/${encodeURIComponent(name)}/metrics`);
  }

  explain(model, features, signal) {
    return this.json("explain", { method: "POST", body: { model, features }, signal });
  }

  /** A workbook comes back as a workbook, and anything else as CSV. `options` are query pairs. */
  async scoreTable(model, file, options, signal) {
    const start = await file.slice(0, 4).text().catch(() => {
      // A browser lets go of a file once it has been edited.
      throw new ServiceError("The file has changed, or cannot be read. Choose it again.");
    });
    const isWorkbook = start === "PK\x03\x04";
    const headers = {
      accept: isWorkbook ? XLSX : "text/csv",
      "content-type": isWorkbook ? XLSX : "text/csv",
    };
    const path = `predict_proba?${new URLSearchParams([["model", model], ["dialect", "upload"], ...options])}`;
    const request = { method: "POST", body: file, headers, signal };
    return this.#send(path, request, TABLE_SECONDS, async (reply) => ({
      table: await reply.blob(),
      extension: isWorkbook ? "xlsx" : "csv",
      unusedColumns: columnNames(reply.headers.get("unused-columns")),
      notices: columnNames(reply.headers.get("table-notices")),
      warned: Number(reply.headers.get("rows-with-warnings")),
    }));
  }

  saveCase(id, model, features) {
    return this.json("cases", { method: "POST", body: { id, model, features } });
  }

  cases(query) {
    return this.json(`cases?${new URLSearchParams(query)}`);
  }

  /** Null if there is none. */
  async findCase(id) {
    // No case has such an id, and its URL would lead to another route or another case.
    if (id === "metrics" || id.split("/").some((part) => /^\.{0,2}$/.test(part))) return null;
    return this.json(casePath(id)).catch((error) => {
      if (error.status === 404 && error.faults.length > 0) return null;
      throw error;
    });
  }

  setOutcome(id, outcome) {
    return this.json(`${casePath(id)}/outcome`, { method: "PUT", body: { outcome } });
  }

  deleteCase(id) {
    return this.json(casePath(id), { method: "DELETE" });
  }

  liveFigures(model, period) {
    return this.json(`cases/metrics?${new URLSearchParams({ model, ...(period && { period }) })}`);
  }

  exportCases(model, format) {
    const path = `cases?${new URLSearchParams({ model, format })}`;
    return this.#send(path, {}, TABLE_SECONDS, (reply) => reply.blob());
  }

  /** Any JSON route. `path` has no leading slash, so that it stays behind a proxy's prefix. */
  json(path, { method = "GET", body, signal } = {}) {
    const headers = body ? { "content-type": "application/json" } : {};
    const request = { method, headers, signal, body: body && JSON.stringify(body) };
    const read = (reply) => (reply.status === 204 ? null : reply.json());
    return this.#send(path, request, ANSWER_SECONDS, read);
  }

  async #send(path, request, seconds, read) {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), seconds * 1000);
    request.signal?.addEventListener("abort", () => stop.abort());
    const headers = { ...request.headers };
    if (this.key) headers.authorization = `Bearer ${this.key}`;
    try {
      const url = new URL(path, SERVICE);
      const reply = await fetch(url, { ...request, headers, signal: stop.signal });
      if (!reply.ok) throw await refusal(reply);
      return await read(reply);
    } catch (error) {
      if (error instanceof ServiceError) throw error;
      throw new ServiceError(stop.signal.aborted ? "The service took too long." : unreachable());
    } finally {
      clearTimeout(timer);
    }
  }
}

// Slashes stay as they are, since some proxies refuse an escaped one.
const casePath = (id) => `cases/${id.split("/").map(encodeURIComponent).join("/")}`;

function unreachable() {
  if (SERVICE.origin === location.origin) return "The service could not be reached.";
  // A browser does not tell a script which of the two it was.
  return (
    "The service could not be reached, or its LOGITSERVE_CORS_ORIGINS " +
    `does not name ${location.origin}.`
  );
}

async function refusal(reply) {
  const body = await reply.json().catch(() => null); // a proxy's error page is not JSON
  const faults = Array.isArray(body?.detail) ? body.detail : [];
  const message = reply.status === 401 ? UNAUTHORIZED_MESSAGE : faults.map((fault) => fault.msg).join("; ");
  const fallback = `The service failed (status ${reply.status}).`;
  return new ServiceError(message || fallback, reply.status, faults);
}

function columnNames(header) {
  return (header ? header.split(",") : []).map((name) => {
    try {
      return decodeURIComponent(name);
    } catch {
      return name; // a long header is cut, perhaps within an escape
    }
  });
}
