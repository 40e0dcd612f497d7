// A row of buttons. One that changes memory unfolds a form first, so that no stray click changes anything.
import { openItem } from "./address.js";
import { announce, button, el, errorLine } from "./dom.js";

// A choice is a ready button, or says what its form holds. Its `run` returns the fact to show afterwards.
export function actions(...choices) {
  const place = el("");
  function unfold({ verb, warning, field, more, run, danger }, opener) {
    const problem = el("");
    const cancel = button("Cancel", () => {
      place.replaceChildren();
      opener.focus();
    });
    const buttons = el(".actions", el(danger ? "button.danger" : "button.primary", verb), cancel);
    const fields = el("fieldset", el("p", warning), field, more, problem, buttons);
    async function onsubmit(event) {
      event.preventDefault();
      fields.disabled = true;
      try {
        const fact = await run();
        if (place.isConnected) openItem("fact", fact.id);
        place.replaceChildren();
        announce("changed");
      } catch (error) {
        problem.replaceChildren(errorLine(error));
        fields.disabled = false;
      }
    }
    place.replaceChildren(el("form.confirm", { onsubmit }, fields));
    (field ?? cancel).focus();
  }
  const opener = (choice) => button(choice.label, (event) => unfold(choice, event.currentTarget));
  const buttons = choices.filter(Boolean).map((choice) => (choice instanceof Node ? choice : opener(choice)));
  return [el(".actions", buttons), place];
}
