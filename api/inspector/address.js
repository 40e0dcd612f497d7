// The whole view is in the address, after the "#", which browsers do not send to the server.
import { $, announce } from "./dom.js";

export const FILTERS = ["search", "show", "since", "until", "speaker", "conversation"];
export const LIST = ["tab", "name", ...FILTERS];
export const QUESTION = ["question", "mode", "effort"];
export const OPEN_ITEM = ["open", "id"];
const FIELDS = ["tenant", "space", ...LIST, ...QUESTION, ...OPEN_ITEM];

export const view = {};
export const cleared = (fields) => Object.fromEntries(fields.map((field) => [field, ""]));

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const field of FIELDS) view[field] = given.get(field) ?? "";
}

// Each change is a step that Back undoes, unless it is to `replace` the last one.
export function go(changes, { replace = false } = {}) {
  const wanted = { ...view, ...changes };
  if (FIELDS.some((field) => wanted[field] !== view[field])) {
    const address = `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;
    history[replace ? "replaceState" : "pushState"](null, "", address);
    read();
  }
  announce("moved");
}

export const goToSpace = (space, tenant = view.tenant) => go({ ...cleared(FIELDS), tenant, space });

// Shows the space that was filled, unless the user has gone elsewhere since `from`.
export function reveal(space, from) {
  if (view.tenant === from.tenant && view.space === from.space && space !== view.space) goToSpace(space);
  announce("changed");
}

// On a narrow screen the open item covers the list, so it closes when the list is asked for.
export function goToList(changes) {
  const covered = matchMedia("(max-width: 940px)").matches;
  go({ ...cleared(LIST), ...(covered && cleared(OPEN_ITEM)), ...changes });
  if (covered) $("browse").scrollIntoView();
}

export function openItem(open, id = "") {
  go({ open, id });
  announce("opened");
}

read();
addEventListener("popstate", () => {
  read();
  announce("moved");
});
