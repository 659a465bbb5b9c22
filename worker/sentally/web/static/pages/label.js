// Shows one review of the shared queue at a time.

import { request, session } from "../client.js";
import { capitalized, empty, failure, fill, h, heading, languageOptions, loading, number, select } from "../dom.js";
import { facts, markedText, tone, verdict } from "../review.js";

const LABEL_KEYS = "123456789abcdefghijklmnoprtvwxyz"; // as in the terminal
const POLL_MILLISECONDS = 3000;
const decisions = []; // they outlast a visit to another page

export function labelPage(page, _, signal) {
  const [stage, problem, tally] = [h("div.stage", loading()), h("div"), h("p.tally.muted", { role: "status" })];
  const labelKeys = Object.keys(session.labels).map((label, at) => [LABEL_KEYS[at], label]);
  const buttons = new Map([
    ...labelKeys.map(([key, label]) => action(key, capitalized(label), `.choice.${tone(label)}`, () => decide(label))),
    action("s", "Skip", ".quiet", () => decide(null)),
    action("u", "Undo", ".quiet", undo),
  ]);
  const onchange = () => (localStorage.setItem("language", filter.value), filter.blur(), next());
  const filter = select("Language", { onchange }, languageOptions(session.languages), localStorage.getItem("language"));
  let review = null;
  let isBusy = false;
  let poll;

  function action(key, text, classes, onclick) {
    return [key, h(`button${classes}`, { type: "button", "aria-keyshortcuts": key, onclick }, h("kbd", key), text)];
  }

  const next = () => step("next", {});

  function decide(label) {
    const decision = { place: review.place, label };
    step("decide", decision, () => decisions.push(decision));
  }

  function undo() {
    step("undo", decisions.at(-1), () => decisions.pop());
  }

  /** Asks the server for a step. Keys do nothing meanwhile, so none can label a review that has not been seen. */
  async function step(name, body, onDone) {
    if (isBusy || signal.aborted) return;
    clearTimeout(poll);
    setBusy(true);
    try {
      const turn = await request(`v1/queue/${name}`, {
        ...body,
        labeler: session.labeler,
        language: filter.value || null,
      });
      onDone?.();
      fill(problem);
      show(turn);
      setBusy(false);
    } catch (error) {
      setBusy(false);
      if (error.status === 410) {
        if (name === "undo") decisions.pop();
        await next();
      } else if (!review) {
        fill(stage);
        poll = setTimeout(next, POLL_MILLISECONDS);
      }
      fill(problem, failure(error, error.status !== 410 && (() => step(name, body, onDone))));
    }
  }

  function setBusy(value) {
    isBusy = value;
    stage.ariaBusy = String(value && review !== null);
    for (const [key, button] of buttons) button.disabled = key === "u" ? !decisions.length : !review;
    filter.disabled = value && review !== null;
  }

  function show(turn) {
    review = turn.review;
    const skipped = decisions.filter((it) => it.label === null).length;
    const last = decisions.length > 0 && ` · last: ${decisions.at(-1).label ?? "skipped"}`;
    const waiting = !filter.value && turn.waiting > 0 && ` · about ${number(turn.waiting)} waiting`;
    fill(tally, `${number(decisions.length - skipped)} labelled · ${number(skipped)} skipped`, last, waiting);
    fill(stage, review ? card(review) : allDone(filter.value));
    if (review) scrollTo(0, 0);
    else poll = setTimeout(next, POLL_MILLISECONDS);
  }

  function onKey(event) {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target === filter) return;
    const digit = event.code.match(/^Digit(\d)$/)?.[1]; // on some keyboards, a digit needs Shift
    buttons.get(digit ?? event.key.toLowerCase())?.click();
  }

  addEventListener("keydown", onKey, { signal });
  const bar = h("div.bar", problem, h("div.keys", [...buttons.values()]), tally);
  fill(page, heading("Label", "Say how the writer feels. The model learns from each answer.", filter), stage, bar);
  next();
}

function card(review) {
  const hidden = "A spot check: the model’s opinion is hidden, so that your answer can measure its accuracy.";
  const footer = review.prediction ? verdict(review.prediction) : h("p.muted", hidden);
  return h(
    "article.card.review",
    facts(review, review.language),
    markedText(review.text, review.language),
    h("div.opinions", footer),
  );
}

const allDone = (language) =>
  empty(language ? "Nothing to label in this language" : "Nothing to label", "New reviews appear here as they arrive.");
