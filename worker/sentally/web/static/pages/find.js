// Finds recent reviews. The search is in the address, so it can be bookmarked or sent to somebody.

import { request, session } from "../client.js";
import {
  button,
  capitalized,
  count,
  empty,
  failure,
  fill,
  h,
  heading,
  languageOptions,
  loading,
  select,
} from "../dom.js";
import { reviewCard } from "../review.js";

export function findPage(page, query) {
  const results = h("div.results");
  const form = searchForm(query, () => search());
  let latest;

  function search() {
    const filled = [...new FormData(form)].filter(([name, value]) => value && (name !== "field" || form.value.value));
    latest = new URLSearchParams(filled);
    history.replaceState(null, "", `#/find${filled.length ? `?${latest}` : ""}`);
    load(latest, results);
  }

  /** Fills an element with a page of results, and with a place for the next. */
  async function load(asked, place, before) {
    fill(place, loading());
    try {
      const found = await request(`v1/reviews?${asked}${before ? `&before=${before}` : ""}`);
      if (asked !== latest) return;
      const rest = h("div.results");
      fill(
        place,
        !before && summary(found, asked),
        found.reviews.map((review) => reviewCard(review)),
        rest,
      );
      if (found.more) rest.append(button("Look further back", () => load(asked, rest, found.more), ".more"));
      else if (before && !found.reviews.length) rest.append(h("p.muted", "No older review matches."));
    } catch (error) {
      if (asked === latest)
        fill(
          place,
          failure(error, () => load(asked, place, before)),
        );
    }
  }

  fill(
    page,
    heading("Find and correct", "A correction teaches the model, and reaches the apps that show the review."),
    form,
    results,
  );
  search();
}

function searchForm(query, search) {
  const input = (name, about, more) =>
    h("input", { name, value: query.get(name), "aria-label": about, placeholder: about, maxlength: 1024, ...more });
  const choice = (name, about, options) => select(about, { name, onchange: search }, options, query.get(name));
  const labels = [["", "Any label"], ...Object.keys(session.labels).map((label) => [label, capitalized(label)])];
  const fields = session.fields.map((name) => [name, capitalized(name.replaceAll("_", " "))]);
  return h(
    "form.search",
    { role: "search", onsubmit: (event) => (event.preventDefault(), search()) },
    h("div.row", input("q", "An id, or some words", { type: "search" }), h("button.primary", "Search")),
    h(
      "div.row.filters",
      choice("label", "Label", labels),
      choice("language", "Language", languageOptions(session.languages)),
      fields.length > 0 && h("div.joined", choice("field", "Field", fields), input("value", "is exactly…")),
    ),
  );
}

function summary({ reviews, more, kept, reading }, asked) {
  const among = `the newest ${count(kept, "review")}`;
  const partial = reading ? " More are still being read." : "";
  if (reviews.length) return h("p.muted", `${asked.size ? `Matches among ${among}` : capitalized(among)}.${partial}`);
  if (more) return empty("No match so far", "None of the very newest reviews matches, but an older one may.");
  if (!kept) return empty("No reviews yet", "They can be found here as soon as they arrive.");
  return empty("No review matches", `An id must be exact, and words must be whole. This looked at ${among}.${partial}`);
}
