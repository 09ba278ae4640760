// An emulated WebXR headset with two controllers. A test changes `window.headset`, and each frame reports it.
// Both eyes are drawn side by side on the page's own WebGL canvas.

const EYE = { width: 160, height: 160 };
const FRAME_MS = 25;
const SLOWED = 4; // the page's clock, so that a loaded machine seldom passes for a frozen headset

const realNow = performance.now.bind(performance);
performance.now = () => realNow() / SLOWED;

const controller = (position) => ({
  position,
  orientation: [0, 0, 0, 1],
  tracking: "tracked", // or "emulated", or "lost"
  connected: true,
  buttons: [0, 0, 0, 0, 0, 0],
  stick: [0, 0],
});

const headset = (window.headset = {
  eye: EYE,
  head: { position: [0, 0, 0], yaw: 0, tracking: "tracked" },
  left: controller([-0.2, -0.4, -0.3]),
  right: controller([0.2, -0.4, -0.3]),
  isFrozen: false,
  frames: 0,
  async nextFrames(count = 2) {
    const last = this.frames + count;
    while (this.frames < last) await new Promise((resolve) => setTimeout(resolve, 5));
  },
  async click(side, button) {
    for (const value of [1, 0]) {
      this[side].buttons[button] = value;
      await this.nextFrames();
    }
  },
  show(visibilityState) {
    this.session.visibilityState = visibilityState;
    this.session.dispatchEvent(new Event("visibilitychange"));
  },
  // The colour at a place in the left eye, in shares of its size from the top left.
  colourAt(x, y) {
    const [gl, pixel] = [this.session.renderState.baseLayer.gl, new Uint8Array(4)];
    gl.readPixels(x * this.eye.width, (1 - y) * this.eye.height, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return [...pixel.slice(0, 3)];
  },
});

function pose({ position, orientation, tracking }) {
  const transform = { position: new DOMPointReadOnly(...position), orientation: new DOMPointReadOnly(...orientation) };
  return tracking === "lost" ? null : { transform, emulatedPosition: tracking === "emulated" };
}

function view(eye, offset) {
  const { position, yaw } = headset.head;
  const placed = new DOMMatrix().translate(...position).rotate(0, (yaw * 180) / Math.PI, 0).translate(offset);
  const rightAngle = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, -1, 0, 0, -0.2, 0];
  const transform = { inverse: { matrix: placed.inverse().toFloat32Array() } };
  return { eye, transform, projectionMatrix: new Float32Array(rightAngle) };
}

class Session extends EventTarget {
  visibilityState = "visible";
  renderState = {};
  #hasEnded = false;

  get inputSources() {
    return ["left", "right"]
      .filter((side) => headset[side].connected)
      .map((handedness) => {
        const { buttons, stick } = headset[handedness];
        const states = buttons.map((value) => ({ value, pressed: value > 0.5 }));
        const gamepad = { mapping: "xr-standard", buttons: states, axes: [0, 0, ...stick] };
        return { handedness, gripSpace: headset[handedness], gamepad };
      });
  }

  updateRenderState(state) {
    this.renderState = state;
  }

  async requestReferenceSpace(kind) {
    if (kind !== "local" && kind !== "viewer") throw new DOMException("not requested", "NotSupportedError");
    return (headset.space = new EventTarget());
  }

  requestAnimationFrame(callback) {
    setTimeout(() => {
      if (this.#hasEnded) return;
      if (headset.isFrozen || this.visibilityState === "hidden") return this.requestAnimationFrame(callback);
      const { yaw } = headset.head;
      const head = pose({ ...headset.head, orientation: [0, Math.sin(yaw / 2), 0, Math.cos(yaw / 2)] });
      const viewer = head && { ...head, views: [view("left", -0.032), view("right", 0.032)] };
      callback(performance.now(), { session: this, getViewerPose: () => viewer, getPose: pose });
      headset.frames += 1;
    }, FRAME_MS);
  }

  async end() {
    this.#hasEnded = true;
    this.dispatchEvent(new Event("end"));
  }
}

window.XRWebGLLayer = class {
  framebuffer = null;

  constructor(_, gl) {
    this.gl = gl;
    Object.assign(gl.canvas, { width: 2 * headset.eye.width, height: headset.eye.height });
  }

  getViewport({ eye }) {
    return { x: eye === "left" ? 0 : headset.eye.width, y: 0, ...headset.eye };
  }
};

const xr = {
  isSessionSupported: async (mode) => mode === "immersive-vr",
  async requestSession() {
    if (!navigator.userActivation.isActive) throw new DOMException("no user activation", "SecurityError");
    return (headset.session = new Session());
  },
};
Object.defineProperty(navigator, "xr", { value: xr });
