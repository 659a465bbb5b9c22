// Shows the server's OpenAPI description, and sends a request to try a route out.

import { request } from "../client.js";
import { failure, fill, h, heading, loading } from "../dom.js";

export async function apiPage(page) {
  const top = heading("API", "JSON in, JSON out.", h("a", { href: "openapi.json" }, "openapi.json"));
  fill(page, top, loading());
  try {
    const { paths, components } = await request("openapi.json");
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, route]) => ({ path, method, ...route })),
    );
    const group = (tag) => [
      h("h2", tag),
      routes.filter((it) => it.tags[0] === tag).map((it) => routeCard(it, components.schemas)),
    ];
    fill(page, top, [...new Set(routes.map((it) => it.tags[0]))].map(group));
  } catch (error) {
    fill(
      page,
      top,
      failure(error, () => apiPage(page)),
    );
  }
}

function routeCard({ path, method, description, parameters = [], requestBody, responses }, schemas) {
  const [[status, response]] = Object.entries(responses);
  const [takes, gives] = [requestBody, response].map((it) => it?.content["application/json"].schema);
  const [summary, ...more] = description.split("\n\n");
  const parameter = (it) => h("li", h("code", it.name), " ", it.description && prose(it.description));
  return h(
    "details.card",
    h(
      "summary",
      h("span.route", h("span.badge.tone-0", method.toUpperCase()), h("code", path)),
      h("span.muted", prose(summary)),
    ),
    more.map((text) => h("p", prose(text))),
    parameters.length > 0 && [h("h3", "Parameters"), h("ul", parameters.map(parameter))],
    takes && [h("h3", "Takes"), h("pre", outline(takes, schemas))],
    [h("h3", `Gives ${status}`), h("pre", outline(gives, schemas))],
    takes?.examples && trial(path, takes.examples[0]),
  );
}

const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

/** Returns a schema in the notation of a type. */
function outline(schema, schemas, indent = "") {
  const inner = (part, more = "") => outline(part, schemas, indent + more);
  if (schema.$ref) return inner(schemas[schema.$ref.split("/").at(-1)]);
  if (schema.anyOf) return schema.anyOf.map((part) => inner(part)).join(" | ");
  if (schema.items) return `[${inner(schema.items)}]`;
  if (schema.additionalProperties?.constructor === Object) return `{ name: ${inner(schema.additionalProperties)} }`;
  if (!schema.properties) return [schema.type ?? "any"].flat().join(" | ");
  const line = ([name, part]) => {
    const optional = schema.required?.includes(name) ? "" : "?";
    return `${indent}  ${name}${optional}: ${inner(part, "  ")}${part.description ? `  // ${part.description}` : ""}\n`;
  };
  return `{\n${Object.entries(schema.properties).map(line).join("")}${indent}}`;
}

function trial(path, example) {
  const [body, answer] = [h("textarea", { "aria-label": "Body", rows: 3 }, JSON.stringify(example)), h("div")];
  async function onsubmit(event) {
    event.preventDefault();
    try {
      fill(answer, h("pre.answer", JSON.stringify(await request(`.${path}`, JSON.parse(body.value)), null, 2)));
    } catch (error) {
      fill(answer, failure(error));
    }
  }
  return h("form.trial", { onsubmit }, h("h3", "Try it, for real"), body, h("button.primary", "Send"), answer);
}
