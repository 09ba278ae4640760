// The headset's page. It counts as lost unless its session is visible, and gives fresh frames with everything tracked.

import { Board } from "./board.js";
import { Confirmation } from "./confirmation.js";
import { Controllers } from "./controllers.js";
import { byId, setText } from "./elements.js";
import { Link } from "./link.js";
import { Pictures } from "./pictures.js";
import { Screen } from "./screen.js";

const STALE_MS = 200; // without a frame, the last poses no longer count
const SEND_MS = 12;
const REDRAW_MS = 100; // while no pictures come

const link = new Link({ build, render, showPictures, input });
const [board, pictures, confirmation] = [new Board(byId("board")), new Pictures(), new Confirmation(link)];
const presses = [];
const controllers = new Controllers(link, (button) => presses.push(button));
let [session, screen] = [null, null];
let [latest, readAt, sentAt, drawnAt] = [{ away: "outside" }, 0, 0, -Infinity];

function input() {
  if (!session) return { away: document.hidden ? "hidden" : "outside" };
  return latest.away || performance.now() - readAt < STALE_MS ? latest : { away: "tracking" };
}

function lose(away) {
  latest = controllers.lose(away);
  link.send();
}

async function build() {
  byId("enter").addEventListener("click", () => enter().catch(failToEnter));
  byId("stop").addEventListener("pointerdown", () => link.press("stop"));
  addEventListener("keydown", (event) => {
    if (event.key !== link.controls.buttons.stop) return;
    event.preventDefault();
    link.press("stop");
  });
  const isSupported = await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false);
  byId("enter").disabled = !isSupported;
  setText("support", isSupported ? "Hold both controllers." : "This browser has no VR. Open this page in a headset.");
}

function render() {
  document.body.dataset.kind = link.state ? "online" : "offline";
  if (!session) redraw();
}

function showPictures(bitmaps) {
  pictures.replace(bitmaps);
  drawnAt = -Infinity;
}

function redraw() {
  board.draw(link, pictures, controllers, input());
  drawnAt = performance.now();
}

async function enter() {
  byId("enter").disabled = true;
  session = await navigator.xr.requestSession("immersive-vr");
  session.addEventListener("end", leave);
  // A hidden session gets no frames, so this can't wait for one.
  session.addEventListener("visibilitychange", () => lose("blurred"));
  byId("board").hidden = true;
  screen ??= new Screen(byId("board"));
  screen.recentre();
  const layer = new XRWebGLLayer(session, screen.gl);
  session.updateRenderState({ baseLayer: layer });
  const space = await session.requestReferenceSpace("local");
  space.addEventListener("reset", () => {
    lose("tracking"); // every pose jumps when the operator recentres
    screen.recentre();
  });
  session.requestAnimationFrame(function onFrame(_, frame) {
    frame.session.requestAnimationFrame(onFrame);
    step(frame, space, layer);
  });
}

function failToEnter(error) {
  setText("support", `VR did not start: ${error.message}`);
  session?.end();
  leave();
}

function leave() {
  session = null;
  byId("enter").disabled = byId("board").hidden = false;
  lose("outside");
}

function step(frame, space, layer) {
  const [head, now] = [frame.getViewerPose(space), performance.now()];
  if (!latest.away && now - readAt >= STALE_MS) lose("tracking");
  const wasAway = latest.away;
  [latest, readAt] = [controllers.read(frame, space, head), now];
  for (const button of presses.splice(0)) {
    // The headset has no button for taking the controls, so each of its presses asks for them.
    if (!link.controls.halts.includes(button)) link.send({ claim: true });
    confirmation.press(button);
  }
  if (latest.away !== wasAway || now - sentAt >= SEND_MS) {
    link.send();
    sentAt = now;
  }
  if (now - drawnAt >= REDRAW_MS) {
    redraw();
    screen.upload();
  }
  if (head) screen.draw(layer, head);
}

byId("back").href = `/${location.hash}`;
link.run();
