// Shows the report of `sentally insights` on the recent reviews.

import { request } from "../client.js";
import { button, empty, failure, fill, h, heading, loading, moment, sleep } from "../dom.js";

export function insightsPage(page, _, signal) {
  const [status, problem, content] = [h("span.muted", { role: "status" }), h("div"), h("div.results", loading())];
  let shown;

  /** Asks until an analysis is up to date, or is at least newer than the one that the server had at first. */
  async function refresh() {
    fill(problem);
    fill(status, "Updating…");
    try {
      for (let first; !signal.aborted; await sleep(1000)) {
        const { analysis, up_to_date } = await request("v1/insights");
        if (analysis && analysis.time !== shown) fill(content, report(analysis));
        shown = analysis?.time;
        first ??= shown ?? "";
        if (analysis && (up_to_date || shown !== first)) break;
      }
      fill(status, shown && ["As of ", moment(shown), " ", button("Refresh", refresh, ".link")]);
    } catch (error) {
      fill(status);
      if (!shown) fill(content);
      fill(problem, failure(error, refresh));
    }
  }

  fill(page, heading("Insights", "What people complain about, and what is rising.", status), problem, content);
  refresh();
}

/** The server has escaped the reviews' text. A shadow root keeps the report's style rules apart from ours. */
function report({ title, insights, html }) {
  if (!insights.reviews) return empty("No reviews yet", "Their complaints are counted here once they arrive.");
  const host = h("div.report", { hidden: true });
  const root = host.attachShadow({ mode: "open" });
  root.innerHTML = html;
  root.prepend(h("link", { rel: "stylesheet", href: "report.css", onload: () => (host.hidden = false) }));
  return h("div.card", h("h2", title), host);
}
