// The jog pads. The robot moves only while a key or a pad is held, and only by one that was pressed in this takeover.

import { byId, element, keyed } from "./elements.js";
import { capital } from "./wording.js";

const FINE = 0.3; // of full speed
const DIRECTIONS = {
  x: ["Forward", "Back"],
  y: ["Left", "Right"],
  z: ["Up", "Down"],
  roll: ["Roll right", "Roll left"],
  pitch: ["Pitch down", "Pitch up"],
  yaw: ["Yaw left", "Yaw right"],
  grip: ["Close", "Open"],
  forward: ["Forward", "Back"],
  left: ["Left", "Right"],
  turn: ["Turn left", "Turn right"],
  rise: ["Rise", "Sink"],
  lean: ["Lean in", "Lean back"],
  twist: ["Twist left", "Twist right"],
  look_left: ["Look left", "Look right"],
  look_up: ["Look up", "Look down"],
};

export class Jog {
  #link;
  #part;
  #speed = 1;
  #pads = new Map(); // by key
  #tabs = new Map();
  #held = new Map(); // a pad, by the key's code or the pointer's id that holds it

  constructor(link) {
    this.#link = link;
    for (const part of link.controls.parts) {
      const tab = keyed(element("button", ""), capital(part.name), part.key);
      tab.addEventListener("click", () => this.#choose(part));
      this.#tabs.set(part, tab);
    }
    byId("parts").append(...this.#tabs.values());
    link.controls.jog_keys.forEach((keys, axis) => keys.forEach((key, side) => this.#addPad(key, axis, side)));
    byId("fine").addEventListener("click", ({ currentTarget: button }) => {
      this.#speed = this.#speed === 1 ? FINE : 1;
      button.ariaPressed = this.#speed === FINE;
    });
    this.#choose(link.controls.parts[0]);
  }

  get motion() {
    const rates = {};
    for (const { axis, side } of new Set(this.#held.values())) {
      const name = this.#part.axes[axis];
      rates[name] = (rates[name] ?? 0) + (side ? -this.#speed : this.#speed);
    }
    return { part: this.#part.name, rates };
  }

  keyDown(key, code) {
    const part = this.#link.controls.parts.find((each) => each.key === key);
    if (part) this.#choose(part);
    else if (this.#pads.has(key)) this.#hold(code, this.#pads.get(key));
  }

  letGo(holder) {
    if (this.#held.delete(holder)) this.#changed();
  }

  letGoOfAll() {
    if (!this.#held.size) return;
    this.#held.clear();
    this.#changed();
  }

  #addPad(key, axis, side) {
    const pad = { axis, side, button: keyed(element("button", `pad axis${axis} side${side}`), "", key) };
    pad.button.addEventListener("pointerdown", (event) => event.button === 0 && this.#hold(event.pointerId, pad));
    for (const ending of ["pointerup", "pointercancel", "pointerleave"]) {
      pad.button.addEventListener(ending, (event) => this.letGo(event.pointerId));
    }
    this.#pads.set(key, pad);
    byId("pads").append(pad.button);
  }

  #choose(part) {
    this.letGoOfAll();
    this.#part = part;
    for (const [each, tab] of this.#tabs) tab.ariaPressed = each === part;
    for (const { axis, side, button } of this.#pads.values()) {
      button.disabled = !part.axes[axis];
      button.firstChild.textContent = DIRECTIONS[part.axes[axis]]?.[side] ?? "";
    }
  }

  #hold(holder, pad) {
    if (pad.button.disabled) return;
    if (!this.#link.isDriving) return this.#link.tell("Take over first, then jog.");
    this.#held.set(holder, pad);
    this.#changed();
  }

  #changed() {
    const held = new Set(this.#held.values());
    for (const pad of this.#pads.values()) pad.button.classList.toggle("held", held.has(pad));
    this.#link.send();
  }
}
