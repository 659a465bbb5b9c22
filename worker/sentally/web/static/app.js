// Signs people in, and shows the page that the address names.

import { request, session } from "./client.js";
import { button, empty, failure, fill, h, loading } from "./dom.js";
import { apiPage } from "./pages/api.js";
import { findPage } from "./pages/find.js";
import { insightsPage } from "./pages/insights.js";
import { labelPage } from "./pages/label.js";
import { qualityPage } from "./pages/quality.js";

// A page is a function of its element, the address's parameters, and a signal that aborts when the page is left.
const PAGES = [
  { path: "label", title: "Label", role: "label", show: labelPage },
  { path: "find", title: "Find", role: "label", show: findPage },
  { path: "insights", title: "Insights", role: "label", show: insightsPage },
  { path: "quality", title: "Quality", role: "admin", show: qualityPage },
  { path: "api", title: "API", role: null, show: apiPage },
];
const ROLES = [null, "predict", "label", "admin"];

const [main, nav, account] = ["main", "nav", ".account"].map((selector) => document.querySelector(selector));
let visit = new AbortController();

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const asked = PAGES.find((page) => page.path === path);
  if (!session.labeler) fill(main, loading());
  const problem = session.labeler ? null : await identify().catch((error) => error);
  if (signal.aborted) return;

  const allowed = PAGES.filter(
    (page) => ROLES.indexOf(page.role) <= ROLES.indexOf(session.labeler ? session.role : null),
  );
  const page = asked ?? (session.labeler && allowed[0]);
  const link = (it) => h("a", { href: `#/${it.path}`, "aria-current": it === page && "page" }, it.title);
  fill(nav, session.labeler && allowed.map(link));
  fill(account, session.labeler && [h("bdi", session.labeler), canSignOut() && button("Sign out", signOut, ".quiet")]);
  document.title = page ? `${page.title} · Sentally` : "Sentally";

  if (page && (!page.role || allowed.includes(page))) {
    fill(main, h(`div.page.${page.path}`));
    page.show(main.firstChild, new URLSearchParams(query), signal);
  } else if (session.labeler) {
    fill(
      main,
      empty("This page is not yours to see", `It needs the role “${page.role}”. Ask whoever gave you access.`),
    );
  } else if (problem && problem.status !== 401) {
    fill(main, failure(problem, route));
    if (problem.status === 503) setTimeout(() => signal.aborted || route(), 2000);
  } else {
    signIn(problem);
  }
}

async function identify() {
  Object.assign(session, await request("v1/status"));
  session.labeler = session.name ?? localStorage.getItem("name");
}

/** Asks for a token, or for a name alone where the server has no logins. */
function signIn(refusal) {
  const [key, prompt, about] = refusal
    ? ["token", "Your token", "Paste the token that you were given. Your labels go under its name."]
    : ["name", "Your name", "Your labels go under this name, so use the same one each time."];
  const limits = refusal ? { type: "password", pattern: "\\s*[!-~]+\\s*" } : { maxlength: 200, pattern: ".*\\S.*" };
  const input = h("input", { id: "who", required: true, ...limits });
  const onsubmit = (event) => {
    event.preventDefault();
    localStorage.setItem(key, input.value.trim());
    route();
  };
  const wasWrong = refusal && localStorage.getItem("token") !== null;
  localStorage.removeItem("token");
  const fields = [
    h("label", { for: "who" }, prompt),
    input,
    wasWrong && failure(refusal),
    h("button.primary", "Continue"),
  ];
  fill(main, h("form.card.sign-in", { onsubmit }, h("h1", "Welcome"), h("p.muted", about), fields));
  input.focus();
}

const canSignOut = () => !session.name || localStorage.getItem("token") !== null;

function signOut() {
  for (const key of ["token", "name"]) localStorage.removeItem(key);
  location.reload();
}

addEventListener("hashchange", route);
addEventListener("signedout", () => location.reload());
route();
