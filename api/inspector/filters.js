// The tabs, search boxes and filters. They write to the address, and show what it holds.
import { cleared, FILTERS, go, view } from "./address.js";
import { currentTab, FACT_FILTERS, TABS } from "./browse.js";
import { $, button, el } from "./dom.js";

const TYPING_PAUSE_MS = 250;
const fields = [...document.querySelectorAll("#filters [name], #spaces [name]")];
let typing;
let lastTyped;

function apply(field) {
  clearTimeout(typing);
  typing = undefined;
  // Back undoes a whole search, and not each of its letters.
  const replace = lastTyped === field && field.tagName === "INPUT";
  go({ [field.name]: field.value }, { replace });
  lastTyped = field;
}

for (const field of fields) {
  field.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => apply(field), TYPING_PAUSE_MS);
  };
  field.onchange = () => typing && apply(field);
}
$("filters").onsubmit = (event) => event.preventDefault();
$("filters").elements.show.append(
  ...Object.entries(FACT_FILTERS).map(([value, { label }]) => el("option", { value }, label)),
);
$("clear-filters").onclick = () => go(cleared(FILTERS));
$("tabs").append(
  ...Object.entries(TABS).map(([tab, { label }]) =>
    button([label, { value: tab }], () => go({ tab, name: "" })),
  ),
);

export function showFilters() {
  const tab = currentTab();
  const { filters } = TABS[tab];
  clearTimeout(typing);
  typing = lastTyped = undefined;
  for (const one of $("tabs").children) one.ariaCurrent = String(one.value === tab);
  for (const field of fields) {
    if (field.value !== view[field.name]) field.value = view[field.name];
    if (field.form) (field.closest("label") ?? field).hidden = !filters.includes(field.name);
    // A filter that is in force is never folded away.
    if (field.value && $("more-filters").contains(field)) $("more-filters").open = true;
  }
  $("filters").hidden = filters.length === 0;
  $("more-filters").hidden = !filters.includes("since");
}
