// Talking to the server. A refusal is thrown as a `Refusal`, whose message is for the user.

const CONFLICT = 409;
const NO_ANSWER =
  "deltarad does not answer. If it was stopped, start it again and open the address it prints.";

export class Refusal extends Error {
  constructor(problems, status) {
    super(problems.join(" "));
    this.problems = problems;
    this.status = status;
  }

  /** Whether the edit was made on content that has changed since. */
  get isOutdated() {
    return this.status === CONFLICT;
  }
}

/** As `fetch`, but it throws unless the answer is a success. */
export async function request(address, options = {}) {
  let response;
  try {
    response = await fetch(address, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Refusal([NO_ANSWER], 0);
  }
  if (!response.ok) {
    const answer = await response.json().catch(() => ({}));
    throw new Refusal(answer.problems ?? [NO_ANSWER], response.status);
  }
  return response;
}

/** The address with these parameters, less those that are null or undefined. */
export function addressOf(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== null && value !== undefined);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function get(path, parameters = {}, options = {}) {
  return (await request(addressOf(path, parameters), options)).json();
}

/** Sends a `FormData` as it is, and anything else as JSON. */
export async function post(path, body = {}) {
  const json = { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return (await request(path, { method: "POST", ...(body instanceof FormData ? { body } : json) })).json();
}
