// Shows how good the model and the labels are, and lets an administrator revoke a labeler's work.

import { timelineChart } from "../chart.js";
import { request } from "../client.js";
import {
  button,
  count,
  empty,
  failure,
  fill,
  h,
  heading,
  loading,
  number,
  percent,
  select,
  sleep,
  sum,
} from "../dom.js";
import { badge, reviewCard } from "../review.js";

const HOUR = 3_600_000;
const PERIODS = [
  ["", "All their labels"],
  [HOUR, "The last hour"],
  [24 * HOUR, "The last day"],
  [168 * HOUR, "The last week"],
];
const FEW = 10; // a share of fewer labels says little

export function qualityPage(page, _, signal) {
  const [problem, updating, notice] = [h("div"), h("span.muted", { role: "status" }), h("div")];
  const sections = [
    section(({ labels }) => labels && { ...labels, suspects: null, labelers: null }, tiles),
    h(
      "div.pair",
      section(({ mix }) => mix, mixCard),
      section(({ labels }) => labels?.timeline, labelsCard),
    ),
    notice,
    section(
      ({ labels }) => labels && [labels.labelers, labels.labeler_count],
      (data) => labelersCard(...data, onRevoked),
    ),
    section(
      ({ labels }) => labels?.suspects,
      suspectList,
      (suspects) => suspects.map((it) => it.review.id),
    ),
  ];
  let poll;

  async function refresh() {
    let pause = 5000;
    try {
      const quality = await request("v1/quality");
      for (const element of page.querySelectorAll("section")) element.update(quality);
      fill(problem);
      fill(updating, !quality.up_to_date && "Updating…");
      if (!quality.up_to_date) pause = 1000;
    } catch (error) {
      fill(problem, failure(error, refresh));
    }
    clearTimeout(poll);
    if (!signal.aborted) poll = setTimeout(refresh, pause);
  }

  async function onRevoked(labeler) {
    fill(
      notice,
      h(
        "div.notice.done",
        { role: "status" },
        h("span", "The labels of ", h("bdi", labeler), " are being taken back."),
      ),
    );
    await sleep(500);
    refresh();
  }

  fill(
    page,
    heading("Quality", "How well the model does, and how far each label can be trusted.", updating),
    problem,
    sections,
  );
  refresh();
}

/** Returns an element that shows one part of the figures. It is drawn again only if `identity` of that part changes. */
function section(pick, draw, identity = (data) => data) {
  const element = h("section", loading());
  let drawn;
  element.update = (quality) => {
    const data = pick(quality);
    if (data && drawn !== (drawn = JSON.stringify(identity(data)))) fill(element, draw(data));
  };
  return element;
}

function tiles({ accuracy, labels, labeler_count, disagreements }) {
  const tile = (title, figure, about) => h("div.card.tile", h("h2", title), h("p.figure", figure), h("p.muted", about));
  const margin = accuracy && h("small", ` ± ${(100 * accuracy.margin).toFixed(1)}`);
  return h(
    "div.tiles",
    accuracy
      ? tile(
          "Live accuracy",
          [percent(accuracy.share, 1), margin],
          `on ${count(accuracy.reviews, "spot check")}, with a 95% margin`,
        )
      : tile("Live accuracy", "–", "Shown once spot checks are labelled."),
    tile("Labelled reviews", number(sum(Object.values(labels))), `by ${count(labeler_count, "labeler")}`),
    tile("Disagreements", number(disagreements), "reviews on which labelers differ"),
  );
}

const titled = (title, about) => h("div.title", h("h2", title), h("p.muted", about));
const chartCard = (title, about, none) => (timeline) =>
  h("div.card", titled(title, about), timeline.steps ? timelineChart(timeline) : h("p.nothing.muted", none));
const mixCard = chartCard("Reviews over time", "By the model’s answer when each came in.", "No reviews yet.");
const labelsCard = chartCard("Labels over time", "Those that people gave and that still stand.", "No labels yet.");

function labelersCard(labelers, total, onRevoked) {
  const columns = ["Labeler", "Labels", "Agrees with others", "Agrees with the model"];
  const row = ([name, them]) => {
    const labels = sum(Object.values(them.labels));
    const cells = [
      number(labels),
      agreement(them.shared - them.disputed, them.shared),
      agreement(them.confirmed, them.judged),
    ];
    return h(
      "tr",
      h("th", { scope: "row" }, h("bdi", name)),
      cells.map((cell, at) => h("td", { "data-title": columns[at + 1] }, cell)),
      h("td", labels > 0 && button("Revoke…", () => revokeDialog(name, onRevoked), ".quiet")),
    );
  };
  const size = ([, them]) => sum(Object.values(them.labels));
  const rows = Object.entries(labelers)
    .sort((a, b) => size(b) - size(a))
    .map(row);
  const about =
    "The model is asked without that labeler’s reviews. A low share can also mean that they only correct its mistakes.";
  return h(
    "div.card",
    titled("Labelers", about),
    total
      ? h(
          "table",
          h(
            "thead",
            h(
              "tr",
              columns.map((it) => h("th", { scope: "col" }, it)),
              h("td"),
            ),
          ),
          h("tbody", rows),
        )
      : h("p.nothing.muted", "Nobody has given a label yet."),
    total > rows.length && h("p.muted", `These are the ${rows.length} with the most labels, of ${number(total)}.`),
  );
}

function agreement(agreed, all) {
  if (!all) return h("span.muted", "–");
  const meter = h("span.meter", h("span", { style: { width: percent(agreed / all) } }));
  const classes = all < FEW ? ".few" : agreed / all < 0.5 ? ".low" : "";
  return h(`span.agreement${classes}`, meter, h("b", percent(agreed / all)), h("span.muted", `of ${number(all)}`));
}

function suspectList(suspects) {
  const card = ({ review, predicted, probability }) => {
    const chance = probability < 0.01 ? "under 1%" : percent(probability);
    const doubt = h("span.muted", `It gives “${review.labels[0].label}” a chance of ${chance}.`);
    return reviewCard(review, h("div.opinion.model", h("span.who", "Model"), badge(predicted), doubt));
  };
  return h(
    "div.results",
    titled(
      "Labels most likely wrong",
      "A model that has not learned these reviews disagrees most with their labels. Correct or confirm each.",
    ),
    suspects.length
      ? suspects.map(card)
      : empty("No label looks wrong", "The model is checked against every label as it arrives."),
  );
}

function revokeDialog(labeler, onRevoked) {
  const effect = h("div.effect");
  const period = select("Which labels", { onchange: preview }, PERIODS, "");
  const confirm = button("Revoke", revoke, ".danger");
  const dialog = h(
    "dialog.card",
    { "aria-label": "Revoke labels", onclose: () => dialog.remove() },
    h("h2", "Revoke the labels of ", h("bdi", labeler), "?"),
    h("p.muted", "The model unlearns them, and other labelers’ labels count again. This cannot be undone."),
    period,
    effect,
    h(
      "div.actions",
      button("Cancel", () => dialog.close()),
      confirm,
    ),
  );
  let previewed;

  async function preview() {
    const asked = (previewed = { labeler, since: period.value ? Date.now() - period.value : null });
    confirm.disabled = true;
    fill(effect, loading());
    const found = await request("v1/revoke/preview", asked).catch((error) => error);
    if (asked !== previewed) return;
    if (found instanceof Error) return fill(effect, failure(found, preview));
    const change = ({ before, after, reviews }) =>
      h("li", h("b", count(reviews, "review")), " from ", badge(before), " to ", after ? badge(after) : "no label");
    fill(
      effect,
      h("p", h("b", count(found.labels, "label")), " would be taken back."),
      h("ul", found.changes.map(change)),
    );
    confirm.disabled = !found.labels;
  }

  async function revoke() {
    confirm.disabled = true;
    try {
      await request("v1/revoke", previewed);
      dialog.close();
      onRevoked(labeler);
    } catch (error) {
      fill(effect, failure(error, preview));
    }
  }

  document.querySelector(".page").append(dialog);
  dialog.showModal();
  preview();
}
