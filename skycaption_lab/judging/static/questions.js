// The two kinds of question. Each is shown only once all its pictures have come.

import { call } from "/static/scripts/shell/api.js";
import { h } from "/static/scripts/shell/dom.js";

const STATEMENTS = {
  grammar: ["Grammar", "It is correct English."],
  main_aspects: ["Main aspects", "It covers what matters most in the image."],
  correctness: ["Correctness", "It says nothing that is not there."],
  order: ["Order", "It names things in a sensible order."],
  human_likeness: ["Human-likeness", "A person could have written it."],
};
const POINTS = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"];

async function picture(number, alt) {
  try {
    const src = URL.createObjectURL(await call(`pictures/${number}`, { as: "blob" }));
    return h("img", { src, alt, onload: () => URL.revokeObjectURL(src) });
  } catch (error) {
    if (error.reason === "DOWN") throw error;
    // One damaged file must not bar the way to the other questions.
    return h("p.unreadable", null, error.message);
  }
}

export async function comparison({ query, example, left, right, answer }, save) {
  const side = async (name, numbers) => h("section.side", { "aria-label": `Ranking ${name}` },
    h("h2", null, name),
    h("ol", null, await Promise.all(numbers.map(async (number, index) =>
      h("li", null, await picture(number, `Result ${index + 1}`), h("span", null, index + 1))))));
  const choice = (value, label, key) =>
    h("button", { "aria-keyshortcuts": key, "aria-pressed": String(answer === value), onclick: () => save(value) },
      label, h("kbd", { "aria-hidden": "true" }, key));
  return [
    h("div.asked", null, h("p.label", null, "Which ranking answers this query better?"),
      example === null ? h("h1", null, query) : await picture(example, "The query")),
    h("div.sides", null, await Promise.all([side("A", left), side("B", right)])),
    h("div.choices", null, choice("left", "A is better", "1"), choice("same", "No difference", "2"), choice("right", "B is better", "3")),
  ];
}

export async function rating({ picture: number, caption, answer }, save) {
  function submit(event) {
    event.preventDefault();
    save(Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, Number(value)])));
  }
  function typed({ key, target, ctrlKey, metaKey, altKey }) {
    const scale = target.closest("fieldset");
    if (!scale || !/^[1-5]$/.test(key) || ctrlKey || metaKey || altKey) return;
    scale.elements[key - 1].checked = true;
    (scale.nextElementSibling.querySelector("input") ?? scale.form.querySelector("button")).focus();
  }
  const scale = ([name, [title, statement]]) => h("fieldset", null,
    h("legend", null, h("strong", null, title), " ", statement),
    h("div.points", null, POINTS.map((meaning, index) => h("label", { title: meaning },
      h("input", { type: "radio", name, value: index + 1, required: true, checked: answer?.[name] === index + 1, "aria-label": `${index + 1}: ${meaning}` }),
      index + 1))));
  return h("div.rating", null,
    h("figure", null, await picture(number, "The image that the caption is about"), h("figcaption", null, caption)),
    h("form", { onsubmit: submit, onkeydown: typed },
      h("div", null, h("h1", null, "How good is this caption?"),
        h("p.faint", null, "From 1, strongly disagree, to 5, strongly agree. You can type the numbers.")),
      Object.entries(STATEMENTS).map(scale),
      h("button.primary", null, "Save and go on")));
}
