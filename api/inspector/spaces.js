// A tenant's spaces: the list on the first page, and the menu in the header.
import { goToSpace, view } from "./address.js";
import { caller, everyItem, inTenant } from "./client.js";
import { $, button, count, el, localTime, tag } from "./dom.js";
import { list, only } from "./panels.js";

const IN_MENU = 200;

export function spaceList(parked, shown) {
  function card({ name, turns, facts, last_activity: active }) {
    const about = el(
      "span.meta",
      el("span", `${count(turns, "turn")} · ${count(facts, "fact")}`),
      active && el("span", `last active ${localTime(active)}`),
      Object.hasOwn(parked, name) && tag("parked", "bad"),
    );
    const node = button([el("bdi.who", name), about], () => goToSpace(name), ".card");
    node.dataset.id = name;
    return node;
  }
  const search = view.search.trim().toLowerCase();
  const spaces = only(everyItem(caller(""), "spaces"), ({ name }) => name.toLowerCase().includes(search));
  return list(spaces, card, search ? "No space has such a name." : "There are no spaces yet.", shown);
}

export const firstSpaces = async () =>
  (await inTenant("spaces", { limit: IN_MENU })).items.map(({ name }) => name);

export function showMenu(names) {
  const choices = [...new Set(["", view.space, ...names])];
  const menu = $("space");
  // Replacing the options would close the menu under the user's hand.
  if (JSON.stringify(choices) !== JSON.stringify([...menu.options].map(({ value }) => value))) {
    menu.replaceChildren(...choices.map((value) => el("option", { value }, value || "All spaces")));
  }
  menu.value = view.space;
}

$("space").onchange = () => goToSpace($("space").value);
