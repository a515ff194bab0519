// What a person has typed or chosen outlives a reload, and a visit to another page.

/** Makes `owner[property]` live in the tab's storage. Its present value is the default. */
export function keepAcrossReloads(owner, property, name) {
  const [key, initial] = [`devloop-${name}`, owner[property]];
  const stored = sessionStorage.getItem(key);
  let value = stored === null ? initial : JSON.parse(stored);
  const set = (next) => {
    value = next;
    if (next === initial) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(next));
  };
  return Object.defineProperty(owner, property, { get: () => value, set });
}

/** Gives the props of an input or a checkbox whose state is kept. Resetting its form forgets it. */
export function keptField(name) {
  const key = `devloop-field-${name}`;
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  return {
    drawn: (field, isNew) => {
      if (!isNew) return;
      field[property(field)] = JSON.parse(sessionStorage.getItem(key)) ?? "";
      field.form.addEventListener("reset", () => sessionStorage.removeItem(key));
    },
    oninput: ({ target }) => sessionStorage.setItem(key, JSON.stringify(target[property(target)])),
  };
}
