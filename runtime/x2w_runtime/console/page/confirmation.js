// A discard can't be undone, so it takes two presses in a row.

export class Confirmation {
  #until = 0;
  #link;

  constructor(link) {
    this.#link = link;
  }

  get isAsking() {
    return performance.now() < this.#until;
  }

  press(button) {
    const ms = this.#link.controls.confirmed_within_s * 1000;
    const mustAsk = button === "discard" && !this.isAsking;
    this.#until = mustAsk ? performance.now() + ms : 0;
    if (mustAsk) this.#link.tell("Press Discard again to throw this episode away.", ms);
    else this.#link.press(button);
  }
}
