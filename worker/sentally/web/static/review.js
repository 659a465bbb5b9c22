// Draws a review: its text, what the model and people say of it, and the buttons that correct it.

import { request, session } from "./client.js";
import { button, capitalized, failure, fill, h, languageName, moment, percent, sleep } from "./dom.js";

const TONES = { "-1": "negative", 0: "neutral", 1: "positive" };
const LONG_TEXT = 600;
const SLIGHT_WEIGHT = 0.35; // of the weightiest phrase's. Below it come words such as "and"

/** Returns the class that colours a label. Labels of one polarity still differ. */
export function tone(label) {
  const labels = Object.keys(session.labels);
  if (!labels.includes(label)) return "tone-none";
  const isFirst = labels.find((it) => session.labels[it] === session.labels[label]) === label;
  return isFirst ? `tone-${TONES[session.labels[label]]}` : `tone-${labels.indexOf(label) % 4}`;
}

export const badge = (label) => h(`span.badge.${tone(label)}`, capitalized(label ?? "no opinion"));

export function facts(review, language) {
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const field = ([name, value]) => h("span.fact", h("span.muted", name.replaceAll("_", " ")), h("bdi", shown(value)));
  return h(
    "div.facts",
    Object.entries(review.fields).map(field),
    h("span.fact", languageName(language)),
    h("span.place.muted", h("bdi", { title: review.id }, review.id), review.time && moment(review.time)),
  );
}

/** Returns the text. With a prediction, the phrases that decided that are marked in it. */
export function markedText(text, language, prediction) {
  const found = phrases(prediction).map((it) => ({ ...it, start: indexOfPhrase(text, it.phrase) }));
  const parts = [];
  let done = 0;
  for (const { phrase, start, toneClass } of found.sort((a, b) => a.start - b.start)) {
    if (start < done) continue;
    parts.push(text.slice(done, start), h(`mark.${toneClass}`, phrase));
    done = start + phrase.length;
  }
  return h("p.text", { dir: "auto", lang: language }, parts, text.slice(done));
}

/** Prefers a whole word, so that "ok" is not marked in "broken". */
function indexOfPhrase(text, phrase) {
  const escaped = phrase.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const whole = text.search(new RegExp(`(?<!\\p{L})${escaped}(?!\\p{L})`, "u"));
  return whole < 0 ? text.indexOf(phrase) : whole;
}

function phrases(prediction) {
  if (!prediction?.label) return [];
  const [[runnerUp]] = Object.entries(prediction.probabilities)
    .filter(([label]) => label !== prediction.label)
    .sort((a, b) => b[1] - a[1]);
  const side = (list, label) => list.map((it) => ({ ...it, label, toneClass: tone(label) }));
  const all = [
    ...side(prediction.explanation.for, prediction.label),
    ...side(prediction.explanation.against, runnerUp),
  ];
  const least = SLIGHT_WEIGHT * Math.max(...all.map((it) => Math.abs(it.weight)));
  return all.filter((it) => Math.abs(it.weight) >= least);
}

export function verdict(prediction) {
  const chips = (list) => list.map((it) => h(`mark.${it.toneClass}`, { title: `Speaks for ${it.label}` }, it.phrase));
  const all = phrases(prediction);
  const [pro, contra] = [true, false].map((isFor) => all.filter((it) => (it.label === prediction.label) === isFor));
  return h(
    "div.opinion.model",
    h("span.who", "Model"),
    badge(prediction.label),
    h(
      "span.muted",
      prediction.label ? `${percent(Math.min(prediction.confidence, 0.99))} sure` : "It knows none of these words.",
    ),
    pro.length > 0 && h("span.phrases", h("span.muted", "because of"), chips(pro)),
    contra.length > 0 && h("span.phrases", h("span.muted", "despite"), chips(contra)),
  );
}

const opinion = ({ labeler, label, labeled_at }, index) =>
  h(
    "div.opinion.person",
    h("bdi.who", labeler),
    badge(label),
    h("span.muted", moment(labeled_at), index ? " · outranked" : " · counts"),
  );

/** Returns a card on which one click gives the review a label. `model` replaces the row of the model's opinion. */
export function reviewCard(review, model) {
  const card = h("article.card.review");
  const ownLabel = () => review.labels.find((it) => it.labeler === session.labeler)?.label ?? null;
  // A spot check stays one. People revisit those that the model got wrong, so dropping them would flatter it.
  const audit = review.labels.some((it) => it.labeler === session.labeler && it.audit);
  let isSaving = false;

  function draw(status) {
    const language = review.prediction.language;
    const text = markedText(review.text, language, model ? null : review.prediction);
    const isLong = review.text.length > LONG_TEXT || review.text.split("\n").length > 6;
    const unfold = (event) => (text.classList.remove("folded"), event.target.remove());
    text.classList.toggle("folded", isLong);
    const choice = (label) => {
      const attributes = { type: "button", "aria-pressed": String(label === ownLabel()), onclick: () => give(label) };
      return h(`button.choice.${tone(label)}`, attributes, capitalized(label));
    };
    fill(
      card,
      facts(review, language),
      text,
      isLong && button("Show all", unfold, ".link"),
      h("div.opinions", model ?? verdict(review.prediction), review.labels.map(opinion)),
      h(
        "div.actions",
        h("span.who", "Your label"),
        Object.keys(session.labels).map(choice),
        ownLabel() && button("Take mine back", () => give(null), ".quiet"),
        h("span.status.muted", { role: "status" }, status),
      ),
    );
  }

  async function give(label) {
    if (isSaving) return;
    isSaving = true;
    draw("Saving…");
    try {
      await request("v1/feedback", { id: review.id, text: review.text, label, audit, labeler: session.labeler });
      draw((await isLearned(label)) ? "Saved" : "Saved, and waiting for the model to learn it.");
    } catch (error) {
      draw();
      card.append(failure(error, () => give(label)));
    }
    isSaving = false;
  }

  async function isLearned(label) {
    for (let pause = 100; pause < 4000; pause *= 1.5) {
      await sleep(pause);
      const now = await request(`v1/reviews/${encodeURIComponent(review.id)}`).catch((error) => error);
      review = now.status === 404 ? { ...review, labels: [] } : now.labels ? now : review;
      if (label ? review.labels[0]?.label === label && ownLabel() === label : !ownLabel()) return true;
    }
    return false;
  }

  draw();
  return card;
}
