// Talks to the server. The token is sent as a header and never as a cookie, so no other site can borrow it.

/** Holds the answer of /v1/status, and `labeler`, the name under which labels are given. */
export const session = {};

/** Returns the answer to a GET, or with a body to a POST. A failure has a message for people, and `status`. */
export async function request(path, body) {
  const token = localStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const options = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server cannot be reached. Check your connection.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401 && session.role) dispatchEvent(new Event("signedout"));
  const message = answer?.detail ?? `The server answered with an error (${response.status}).`;
  throw Object.assign(new Error(message), { status: response.status });
}
