// One hand's pose in the base's axes. It changes only while squeezed, and each squeeze goes on from where the last one
// ended, so a runtime that missed a brief unclutching sees no jump.

import { inverse, product, quaternion, toBase, unit, vector } from "./geometry.js";

export class Clutch {
  #position = [0, 0, 0];
  #rotation = [0, 0, 0, 1];
  #last = null;

  letGo() {
    this.#last = null;
  }

  // Forward is where the operator faced when the squeeze began. Returns x y z qx qy qz qw.
  follow(transform, facingNow) {
    const [position, rotation] = [vector(transform.position), quaternion(transform.orientation)];
    const last = this.#last ?? { position, rotation, facing: facingNow };
    const step = toBase(position.map((value, axis) => value - last.position[axis]), last.facing);
    const turn = product(rotation, inverse(last.rotation));
    this.#position = this.#position.map((value, axis) => value + step[axis]);
    this.#rotation = unit(product([...toBase(turn.slice(0, 3), last.facing), turn[3]], this.#rotation));
    this.#last = { position, rotation, facing: last.facing };
    return [...this.#position, ...this.#rotation];
  }
}
