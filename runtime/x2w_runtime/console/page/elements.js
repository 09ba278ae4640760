// Text reaches the page only through these, as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function keyed(button, label, key) {
  const keyName = { " ": "Space", Backspace: "⌫", Enter: "↵" }[key] ?? key.toUpperCase();
  button.append(element("span", "", label), element("kbd", "", keyName));
  button.tabIndex = -1;
  return button;
}
