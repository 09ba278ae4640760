// The connection to the console's server. Each state that arrives is answered from the page's main thread, so the
// answers stop when the tab freezes.

const QUIET_MS = 600; // without a state, nothing on the page counts as live
const REDIAL_MS = 3000;
const RETRY_MS = 1000;
const NOTICE_MS = 4000;
const UNREACHABLE = "x2w-runtime does not answer.";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Link {
  controls = null;
  state = null;
  problem = "Connecting…";
  #socket = null;
  #stamp = null;
  #heardAt = 0;
  #drawn = 0;
  #notice = { text: "", until: 0 };
  #page;

  // `page` has build(controls), input(), render() and showPictures(bitmaps). A camera that is not live has no bitmap.
  constructor(page) {
    this.#page = page;
  }

  get notice() {
    return performance.now() < this.#notice.until ? this.#notice.text : "";
  }

  get isDriving() {
    const view = this.state?.view;
    return this.state?.seat === "yours" && view?.holder === "operator" && view.device === this.controls.device;
  }

  async run() {
    addEventListener("hashchange", () => location.reload());
    addEventListener("pagehide", () => this.#socket?.close());
    document.addEventListener("visibilitychange", () => this.send());
    this.#page.render();
    for (;;) {
      this.#lose(await this.#connect().catch(() => UNREACHABLE));
      await pause(RETRY_MS);
    }
  }

  tell(text, ms = NOTICE_MS) {
    this.#notice = { text, until: performance.now() + ms };
  }

  press(button) {
    this.tell("");
    this.send({ presses: [button] });
  }

  // A press goes out even on a quiet link: the server takes a stop at any age, and refuses what else is late.
  send(action) {
    if (this.#socket?.readyState !== WebSocket.OPEN || this.#stamp === null || !(this.state || action)) return;
    this.#socket.send(JSON.stringify({ stamp: this.#stamp, pictures: this.#drawn, ...this.#page.input(), ...action }));
  }

  // Resolves to why the connection ended.
  async #connect() {
    const token = location.hash.slice(1).replace(/[^\w-]/g, "");
    const options = { headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(REDIAL_MS) };
    const response = await fetch("/controls", options);
    if (!response.ok) return response.text();
    if (!this.controls) this.#page.build((this.controls = await response.json()));
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket`, token);
    [this.#socket, this.#stamp, this.#drawn, this.#heardAt] = [socket, null, 0, performance.now()];
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#hear(JSON.parse(data)) : this.#draw(data));
    let ending = null;
    socket.onclose = ({ reason }) => (ending = reason ? `A message was refused: ${reason}.` : UNREACHABLE);
    while (!ending && performance.now() - this.#heardAt < REDIAL_MS) {
      if (this.state && performance.now() - this.#heardAt > QUIET_MS) this.#lose(UNREACHABLE);
      await pause(QUIET_MS / 6);
    }
    socket.close();
    return ending ?? UNREACHABLE;
  }

  #hear(state) {
    [this.state, this.#stamp, this.#heardAt] = [state, state.stamp, performance.now()];
    if (state.refusal) this.tell(`Nothing was done: ${state.refusal}.`);
    this.#page.render();
    this.send();
  }

  #lose(problem) {
    [this.state, this.problem] = [null, problem];
    this.#page.render();
  }

  // The server sends no more pictures until these are counted as drawn.
  async #draw(buffer) {
    const [socket, lengths, decoding] = [this.#socket, new DataView(buffer), []];
    for (let at = 0; at < buffer.byteLength; at += 4 + lengths.getUint32(at, true)) {
      const jpeg = new Blob([new Uint8Array(buffer, at + 4, lengths.getUint32(at, true))]);
      decoding.push(jpeg.size ? createImageBitmap(jpeg).catch(() => null) : null);
    }
    this.#page.showPictures(await Promise.all(decoding));
    while (this.#page.input().away === "hidden") await pause(QUIET_MS / 3);
    if (socket !== this.#socket) return;
    this.#drawn += 1;
    this.send();
  }
}
