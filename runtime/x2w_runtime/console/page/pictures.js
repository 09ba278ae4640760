// The latest picture of each camera, for as long as it counts as live.

const LIVE_MS = 700;

export class Pictures {
  #bitmaps = [];
  #cameAt = -Infinity;

  replace(bitmaps) {
    for (const old of this.#bitmaps) old?.close();
    [this.#bitmaps, this.#cameAt] = [bitmaps, performance.now()];
  }

  live(camera) {
    return performance.now() - this.#cameAt < LIVE_MS ? this.#bitmaps[camera] : null;
  }
}
