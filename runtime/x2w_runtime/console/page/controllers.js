// From a headset's two controllers to the console's input. Indices are those of the "xr-standard" gamepad mapping.

import { Clutch } from "./clutch.js";
import { heading } from "./geometry.js";

const [TRIGGER, SQUEEZE, STICK, LOWER, UPPER] = [0, 1, 3, 4, 5]; // the last two are A and B, or X and Y
const SIDES = ["left", "right"];
const DEAD_ZONE = 0.15;
const FLICK = 0.6;
// The axes that a push to the left and a push forward drive: the left stick's, then the right's.
const STICK_AXES = { base: ["left", "forward", "turn", "rise"], body: ["twist", "lean", "look_left", "look_up"] };
export const MENU = ["hold", "next", "retry", "success", "failure", "save", "discard", "clear", "home"];

function pastDeadZone(value) {
  return Math.sign(value) * Math.min(Math.max(Math.abs(value) - DEAD_ZONE, 0) / (1 - DEAD_ZONE), 1);
}

export class Controllers {
  mode = "base";
  isMenuOpen = false;
  choice = 0;
  #link;
  #press;
  #clutches = { left: new Clutch(), right: new Clutch() };
  #wasDown = { left: null, right: null };
  #sticksCount = false;
  #wasFlicked = false;

  constructor(link, press) {
    [this.#link, this.#press] = [link, press];
  }

  // Returns the input, and what was pressed goes to `press`. `head` is the viewer's pose, if it is tracked.
  read(frame, space, head) {
    const sources = Array.from(frame.session.inputSources).filter((each) => each.gamepad?.mapping === "xr-standard");
    const [left, right] = SIDES.map((side) => sources.find((each) => each.handedness === side && each.gripSpace));
    const pressed = { left: this.#newlyDown("left", left), right: this.#newlyDown("right", right) };
    if (pressed.right[UPPER]) this.#press("stop");
    if (frame.session.visibilityState !== "visible") return this.lose("blurred");
    if (!left || !right) return this.lose("controller");
    const poses = [left, right].map((source) => frame.getPose(source.gripSpace, space));
    if ([head, ...poses].some((pose) => !pose || pose.emulatedPosition)) return this.lose("tracking");

    const sticks = [left, right].flatMap(({ gamepad }) => [2, 3].map((at) => pastDeadZone(-(gamepad.axes[at] ?? 0))));
    this.#workButtons(pressed, left.gamepad.buttons[UPPER]?.pressed ?? false, sticks[2]);
    return { ...this.#hands([left, right], poses, heading(head.transform.orientation)), rates: this.#rates(sticks) };
  }

  lose(away) {
    for (const side of SIDES) this.#clutches[side].letGo();
    this.#sticksCount = this.isMenuOpen = false;
    if (away !== "tracking" && away !== "controller") this.#wasDown = { left: null, right: null };
    return { away };
  }

  // A button that is already down when its controller appears is not a press.
  #newlyDown(side, source) {
    const [before, down] = [this.#wasDown[side], source?.gamepad.buttons.map((button) => button.pressed) ?? null];
    this.#wasDown[side] = down;
    return before && down ? down.map((isDown, button) => isDown && !before[button]) : [];
  }

  #workButtons({ left, right }, isMenuOpen, pushLeft) {
    const isFlicked = Math.abs(pushLeft) > FLICK;
    if (isMenuOpen && !this.isMenuOpen) this.choice = 0;
    else if (isMenuOpen && isFlicked && !this.#wasFlicked) {
      this.choice = (this.choice - Math.sign(pushLeft) + MENU.length) % MENU.length;
    }
    [this.isMenuOpen, this.#wasFlicked] = [isMenuOpen, isFlicked];
    if (right[LOWER]) this.#press(isMenuOpen ? MENU[this.choice] : "take_over");
    if (left[LOWER] && !isMenuOpen) this.#press(this.#link.isDriving ? "release" : "go");
    if (left[STICK] || right[STICK]) [this.mode, this.#sticksCount] = [this.mode === "base" ? "body" : "base", false];
  }

  #hands(sources, poses, facing) {
    const [{ hands }, clutched, grips] = [this.#link.controls, {}, {}];
    // A robot's only hand is worked by the right controller.
    [hands.length > 1 && hands[0], hands.at(-1)].forEach((hand, side) => {
      const [clutch, { buttons }] = [this.#clutches[SIDES[side]], sources[side].gamepad];
      if (hand) grips[hand] = buttons[TRIGGER].value;
      if (hand && buttons[SQUEEZE]?.pressed) clutched[hand] = clutch.follow(poses[side].transform, facing);
      else clutch.letGo();
    });
    return { clutched, grips };
  }

  // The sticks drive only once they have been centred, after a takeover, the menu or a change of mode.
  #rates(sticks) {
    if (this.isMenuOpen || !this.#link.isDriving) this.#sticksCount = false;
    else if (sticks.every((value) => value === 0)) this.#sticksCount = true;
    return this.#sticksCount ? Object.fromEntries(STICK_AXES[this.mode].map((axis, at) => [axis, sticks[at]])) : {};
  }
}
